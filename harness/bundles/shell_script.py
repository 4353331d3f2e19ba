"""`repro.sh`, which shows a tool's bug with the bare tools."""

import itertools
import shlex

from harness.system.environment import HIDDEN
from harness.targets.base import Command
from harness.targets.translation import INPUT
from harness.triage.case import Case

TEST_FILE = "reduced.shadefuzz"
#: A tool's own output, where that has other bindings than the test gives.
_MOVED = "reduced-output.spv"
#: The kind and the phase of an output that the validator passes, and that cannot be run.
_VALID_BUT_BROKEN = ("invalid_output", "run")
#: The module is wrong for sure if it is the one that was proven so. Any other needs the interpreter.
_CHECK = """if cmp -s {made} "$here/{wrong}"; then
  echo "wrong result: it writes the module of {wrong}" >&2
  exit 1
elif cmp -s {made} "$module"; then
  exit 0
fi"""
_INTERPRET = f"""if command -v shadefuzz >/dev/null; then
  shadefuzz run "$here/{TEST_FILE}" --spv {{made}} --target reference
  exit
fi"""
_CANNOT_TELL = """echo "cannot tell: it now writes another module, which shadefuzz repro can check" >&2
exit 125"""


def module_file(case: Case) -> str:
    return "reduced.spv" if case.reduced.spirv else "variant.spv"


def artifact_files(case: Case) -> dict[str, bytes]:
    """What each step wrote for the smallest module, but for a last module that the bundle has anyway."""
    files: dict[str, bytes] = {}
    for step, language, data in case.reduced.artifacts:
        is_last = step + 1 == len(case.setup.steps)
        if language == "spirv" and is_last and data in (case.reduced.translated, case.reduced.from_variant):
            continue
        stem, suffix = ("reduced-output" if is_last else f"reduced-step-{step + 1}"), "spv"
        stem, suffix = (stem, suffix) if language == "spirv" else ("reduced", language)
        names = (f"{stem}{f'-{n}' * (n > 1)}.{suffix}" for n in itertools.count(1))
        files[next(name for name in names if name not in files)] = data
    return files


def shell_script(case: Case) -> str:
    """The module is copied to the name that the commands use, so no path is put into a command."""
    lines = [
        "#!/bin/sh",
        "# Fails while the bug is there. Give it another module to try that one.",
        "set -e",
        *(_needing(name) for name, value in case.setup.env.items() if value == HIDDEN),
        *map(_having, dict.fromkeys(map(_program_of, case.setup.commands))),
        'here=$(realpath -- "$(dirname -- "$0")")',
        f'module=$(realpath -- "${{1:-$here/{module_file(case)}}}")',
        "work=$(mktemp -d)",
        "trap 'rm -rf \"$work\"' EXIT",
        'cd "$work"',
        f'cp "$module" {INPUT} || exit 125',
    ]
    before = "timeout 60 " if case.failure.kind == "hang" else ""
    lines += [before + shlex.join(command) for command in case.setup.commands]
    if case.failure.kind == "wrong_result" or (case.failure.kind, case.failure.phase) == _VALID_BUT_BROKEN:
        made = shlex.quote(case.setup.commands[-1][-1])
        wrong = "reduced-translated.spv" if case.reduced.translated else "translated.spv"
        checks = [_CHECK, _INTERPRET, _CANNOT_TELL] if case.test else [_CHECK, _CANNOT_TELL]
        if _MOVED in artifact_files(case):
            wrong, checks = _MOVED, [_CHECK, _CANNOT_TELL]
        lines += [check.format(made=made, wrong=wrong) for check in checks]
    return "\n".join(lines) + "\n"


def _program_of(command: Command) -> str:
    """Behind any `env` and its settings."""
    words = (word for word in command[1:] if "=" not in word) if command[0] == "env" else iter(command)
    return next(words, command[0])


def _having(program: str) -> str:
    return _cannot_tell_unless(f"command -v -- {shlex.quote(program)}", f"{program} is not installed")


def _needing(variable: str) -> str:
    """Without its licence key, say, the tool would fail as if the bug were there."""
    why = f"set {variable}, whose value is not in this bundle"
    return _cannot_tell_unless(f"printenv -- {shlex.quote(variable)}", why)


def _cannot_tell_unless(command: str, why: str) -> str:
    message = shlex.quote(f"cannot tell: {why}")
    return f"{command} >/dev/null || {{ printf '%s\\n' {message} >&2; exit 125; }}"
