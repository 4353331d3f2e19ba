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
from harness.system import process
from harness.targets import routes
from harness.targets.steps.program import ProgramStep, result_of
from harness.targets.steps.step import Call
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


class InProcessStep(ProgramStep):
    def _execute(self, call: Call, seconds: float) -> tuple[Result, bytes]:
        start = time.monotonic()
        made = _call(self._words, call.data)
        spent = time.monotonic() - start
        if isinstance(made, bytes):
            return result_of(process.Finished(0, "", spent)), made
        over_limit = "it did not finish in time" if isinstance(made, HangError) else ""
        done = process.Finished(made.status, made.output, seconds if over_limit else spent, over_limit)
        return result_of(done), b""

    def backtrace(self, call: Call, seconds: float, is_hang: bool) -> str:
        made = _call(self._words, call.data)
        return "" if isinstance(made, bytes) else made.backtrace


def _command_step(name: str, words: Sequence[str], *rest: Any) -> ProgramStep:
    kind = InProcessStep if tuple(words[: len(_CALL)]) == _CALL else ProgramStep
    return kind(name, words, *rest)


def install() -> None:
    """Other command targets are left as they are, so there is nothing to undo."""
    vars(routes)["ProgramStep"] = _command_step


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
