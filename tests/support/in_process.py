"""Test targets that are Python functions, called with no process of their own.

A function takes a module's bytes and its arguments, which are strings. It returns a module, or raises
`CrashError`, `RefusalError` or `HangError` with what it prints. `target_config` defines it as an ordinary
command target, which works anywhere. After `install()`, this process and its forks call the function instead
of starting that command. `python -m tests.support.in_process WORDS` is `shadefuzz WORDS` after `install()`.
"""

import json
import os
import pkgutil
import signal
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from cli.main import main
from harness.model.result import Result
from harness.model.shader import Shader
from harness.system import process
from harness.targets import program, registry
from harness.targets.base import Options
from harness.targets.command import CommandTarget
from tests.support.corpora import CHECKOUT

MODULE = "tests.support.in_process"
_CALL = (sys.executable, "-m", MODULE, "call")


class ProgramError(Exception):
    """How a function ends without a module. `backtrace` is what a debugger would say of it."""

    #: Negative for a signal.
    status = 0

    def __init__(self, output: str = "", backtrace: str = "") -> None:
        super().__init__(output)
        self.output, self.backtrace = output, backtrace


class RefusalError(ProgramError):
    status = 1


class CrashError(ProgramError):
    def __init__(self, output: str = "", backtrace: str = "", signal: int = signal.SIGABRT) -> None:
        super().__init__(output, backtrace)
        self.status = -signal


class HangError(ProgramError):
    """In process, it is over its time limit at once."""

    status = -signal.SIGKILL


def target_config(name: str, function: Callable[..., bytes], *arguments: object, **settings: str) -> str:
    """The config file's table for a module-level function. `settings` are more keys, such as `driver`.

    The arguments are part of the target's build, and so is the content of one that names a file.
    """
    where = f"{function.__module__}:{function.__qualname__}"
    command = [*_CALL, where, *map(str, arguments), "{input}", "{output}"]
    keys = {"kind": "command", "command": command, "output": "spirv"} | settings
    lines = [f"{key} = {json.dumps(value)}" for key, value in keys.items()]
    return "\n".join([f"[targets.{name}]", *lines, f"env.PYTHONPATH = {json.dumps(str(CHECKOUT))}", ""])


def _call(words: Sequence[str], spirv: bytes) -> bytes | ProgramError:
    where, *arguments, _input, _output = words[len(_CALL) :]
    try:
        return bytes(pkgutil.resolve_name(where)(spirv, *arguments))
    except ProgramError as error:
        return error


class InProcessTarget(CommandTarget):
    def _execute(self, spirv: bytes, seconds: float, options: Options) -> tuple[Result, bytes]:
        start = time.monotonic()
        made = _call(self._words, spirv)
        spent = time.monotonic() - start
        if isinstance(made, bytes):
            return program._result_of(process.Finished(0, "", spent)), made
        over_limit = "it did not finish in time" if isinstance(made, HangError) else ""
        done = process.Finished(made.status, made.output, seconds if over_limit else spent, over_limit)
        return program._result_of(done), b""

    def backtrace(self, shader: Shader, seconds: float, options: Options) -> str:
        made = _call(self._words, shader.code.spirv)
        return "" if isinstance(made, bytes) else made.backtrace

    hang_backtrace = backtrace


def _command_target(name: str, tools: Any, words: Sequence[str], *rest: Any, **named: Any) -> CommandTarget:
    kind = InProcessTarget if tuple(words[: len(_CALL)]) == _CALL else CommandTarget
    return kind(name, tools, words, *rest, **named)


def install() -> None:
    """Other command targets are left as they are, so there is nothing to undo."""
    vars(registry)["CommandTarget"] = _command_target


def _run_as_program(arguments: Sequence[str]) -> None:
    *_, given, output = arguments
    made = _call([*_CALL, *arguments], Path(given).read_bytes())
    if isinstance(made, bytes):
        Path(output).write_bytes(made)
        return
    print(made.output, end="", flush=True)
    if isinstance(made, HangError):
        signal.pause()
    if made.status < 0:
        os.kill(os.getpid(), -made.status)
    sys.exit(made.status)


def _main() -> None:
    if sys.argv[1:2] == ["call"]:
        _run_as_program(sys.argv[2:])
    else:
        install()
        main()


if __name__ == "__main__":
    # Functions raise the errors of the imported module, which are other classes than those of `__main__`.
    pkgutil.resolve_name(f"{MODULE}:_main")()
