"""Fuzzes our own readers: `python -m bench.readers spirv|amber|vkscript|job|log [flags for libFuzzer]`.

Anything but an `InputError` is a bug. It needs `pip install atheris`.
"""

import contextlib
import sys
from collections.abc import Callable
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["fuzzcore", "harness"]):
    from fuzzcore import InputError, Log, Settings, fuzz, replay
    from fuzzcore.spirv.binary import read_module, write_module
    from harness.readers import given, modules
    from harness.readers.amber.amberscript import read_amberscript
    from harness.readers.amber.sources import Sources
    from harness.readers.amber.vkscript import read_vkscript
    from harness.readers.pipeline import build_shader
    from harness.system.config import Tools
    from harness.system.files import decode_text
    from harness.system.tools import scratch_folder
    from tests.support.corpora import CHECKOUT, PUBLIC

_SOURCE = "#version 450\nlayout(location = 0) out vec4 color;\nvoid main() { color = vec4(1); }\n"
_STAGES = {"FRAGMENT": modules.from_glsl(Tools(), _SOURCE, "frag")}
_STAGES |= {
    stage: modules.from_glsl(Tools(), "#version 450\nvoid main() {}", stage[:4].lower())
    for stage in ("VERTEX", "COMPUTE")
}
_RECORDS = modules.from_glsl(Tools(), (CHECKOUT / "corpus" / "records.comp").read_text(), "comp")


class _Precompiled(Sources):
    """The compilers are not ours, and would take all the time."""

    def compile(
        self, text: str, language: str, stage: str, version: int | None, first_line: int
    ) -> modules.Checked:
        return _STAGES.get(stage, _STAGES["COMPUTE"])


def _spirv(data: bytes) -> None:
    assert write_module(read_module(data)) == data


def _job(data: bytes) -> None:
    with contextlib.suppress(InputError):
        given.read_facts(data)
    build_shader({"shader": _RECORDS}, "shader", given.read_job(data, "job"), ())


def _files(folder: Path, pattern: str) -> list[bytes]:
    return [path.read_bytes() for path in sorted(folder.glob(pattern))]


def main(scratch: Path) -> None:
    sources = _Precompiled(Tools(), scratch, scratch)
    logs = [fuzz(_RECORDS.spirv, seed, Settings(max_transformations=25)).log.to_bytes() for seed in range(40)]
    readers: dict[str, tuple[Callable[[bytes], object], list[bytes]]] = {
        "spirv": (_spirv, [_RECORDS.spirv]),
        "amber": (
            lambda data: read_amberscript(decode_text(data), sources),
            _files(PUBLIC, "amber-cases/*.amber"),
        ),
        "vkscript": (
            lambda data: read_vkscript(decode_text(data), sources),
            _files(PUBLIC, "amber-cases/*.vkscript"),
        ),
        "job": (_job, _files(CHECKOUT, "corpus/*.json")),
        "log": (lambda data: replay(_RECORDS.spirv, Log.from_bytes(data)), logs),
    }
    read, seeds = readers[sys.argv[1]]
    for n, seed in enumerate(seeds):
        (scratch / str(n)).write_bytes(seed)

    def test(data: bytes) -> None:
        with contextlib.suppress(InputError):
            read(data)

    atheris.Setup([sys.argv[0], str(scratch), *sys.argv[2:]], test)
    atheris.Fuzz()


if __name__ == "__main__":
    with scratch_folder() as folder:
        main(folder)
