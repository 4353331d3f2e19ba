"""The process that holds Slang's library: `python -m harness.runner.slang DESCRIPTOR LIBRARY LANGUAGE`.

The library takes the words of `slangc`. Loading it takes ten times as long as a compilation.
"""

import ctypes
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from harness.model.result import Result
from harness.runner.serving import Handler, serve


class _SessionDescription(ctypes.Structure):
    _fields_ = (
        *((name, ctypes.c_uint32) for name in ("size", "api_version", "least_language_version")),
        ("reads_glsl", ctypes.c_bool),
        ("reserved", ctypes.c_uint32 * 16),
    )


def start(path: str, language: str) -> tuple[dict[str, Any], Handler | None]:
    library, session = ctypes.CDLL(path), ctypes.c_void_p()
    library.spCreateCompileRequest.restype = library.spGetEntryPointCode.restype = ctypes.c_void_p
    library.spGetDiagnosticOutput.restype = ctypes.c_char_p
    description = _SessionDescription(ctypes.sizeof(_SessionDescription), 0, 2025, language == "glsl")
    if library.slang_createGlobalSession2(ctypes.byref(description), ctypes.byref(session)) < 0:
        return {"error": "Slang makes no session"}, None

    def translate(request: dict[str, Any], announce: Callable[[str], None]) -> Result:
        Path(request["input"]).write_bytes(request["data"])
        announce("compile")
        result, began = Result(phase="compile"), time.monotonic()
        job, words = ctypes.c_void_p(library.spCreateCompileRequest(session)), request["words"][1:]
        arguments = (ctypes.c_char_p * len(words))(*(word.encode() for word in words))
        if (
            library.spProcessCommandLineArguments(job, arguments, len(words)) < 0
            or library.spCompile(job) < 0
        ):
            result.status, result.message = "error", "Slang refuses the text"
        else:
            size = ctypes.c_size_t()
            code = library.spGetEntryPointCode(job, 0, ctypes.byref(size))
            result.buffers = {request["output"]: ctypes.string_at(code, size.value)}
        print(library.spGetDiagnosticOutput(job).decode(errors="replace"), end="")
        library.spDestroyCompileRequest(job)
        result.compile_seconds = time.monotonic() - began
        return result

    return {}, translate


if __name__ == "__main__":
    serve(start)
