"""`repro.sh`, which shows a tool's bug with the bare tools. An issue's text has the same commands."""

import hashlib
import itertools
import shlex
from collections.abc import Collection, Sequence

from fuzzcore.spirv.binary import HEADER_WORDS
from harness.bundles.amber_features import amber_command
from harness.model.shader import Shader
from harness.system.config import Tools
from harness.system.environment import HIDDEN
from harness.targets.base import Command
from harness.targets.translation import INPUT, LINKER, OUTPUT, validating
from harness.triage.case import Case

TEST_FILE = "reduced.shadefuzz"
#: The script that runs whatever a tool now makes of the reduced test, and the listing that it reads.
OUTPUT_SCRIPT, OUTPUT_LISTING = "output.amber", "output.spvasm"
#: The kind and the phase of an output that the validator passes, and that cannot be run.
_VALID_BUT_BROKEN = ("invalid_output", "run")
_CANNOT_TELL = 'echo "cannot tell: shadefuzz repro can check what it now writes" >&2\nexit 125'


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


def wrong_output(case: Case) -> bytes | None:
    """What the commands write for the smallest module. Its bindings may be others than the test gives."""
    last = sum(step.writes is not None for step in case.setup.steps) - 1
    written = [a.data for a in case.reduced.artifacts if (a.step, a.language) == (last, "spirv")]
    return written[0] if len(written) == 1 else case.reduced.translated or case.reduced.from_variant


def commands_of(case: Case, tools: Tools = Tools()) -> list[Command]:  # noqa: B008
    """With these helpers. A module is validated only if the bug is that it is invalid."""
    found = []
    for command in case.setup.commands:
        if command != validating(command[-1]):
            found.append((tools.linker, *command[1:]) if command[0] == LINKER else command)
        elif case.failure.kind == "invalid_output":
            found.append((tools.validator, *command[1:]))
    return found


def output_test(case: Case) -> Shader | None:
    """The smallest test, on what the commands write. None if running that would show nothing."""
    made, is_proven = wrong_output(case), case.failure.kind == "wrong_result" and case.test is not None
    is_drivers = (
        case.setup.driver
        and case.failure.kind != "wrong_result"
        and case.failure.step + 1 == len(case.setup.steps)
    )
    if not (made and (is_proven or is_drivers)) or case.reduced.translated not in (None, made):
        return None
    return case.smallest_test.with_spirv(made)


def showing(case: Case, commands: Sequence[str], checks: Sequence[str]) -> list[str]:
    """Lines that fail while the bug is there, under `set -e`. `checks` judge an output that is new."""
    failure = case.failure
    lines = [f"timeout 60 {command}" if failure.kind == "hang" else command for command in commands]
    if failure.kind == "crash" and case.reduced.fail_on:
        searches = (
            f"grep -Pzq -e {shlex.quote(f'(?m){pattern}')} said.txt" for pattern in case.reduced.fail_on
        )
        return [
            "status=0",
            f"{{ {' && '.join(lines)}; }} >said.txt 2>&1 || status=$?",
            "cat said.txt >&2",
            *(f"if {search}; then exit 1; fi" for search in searches),
            'exit "$status"',
        ]
    if case.setup.driver and checks:
        return [*lines, *checks, _CANNOT_TELL]
    if failure.kind != "wrong_result" and (failure.kind, failure.phase) != _VALID_BUT_BROKEN:
        return lines
    if not case.setup.driver and (wrong := wrong_output(case)):
        digest, said = hashlib.sha256(wrong[4 * HEADER_WORDS :]).hexdigest(), case.reduced.outcome
        said = f"it writes the module that {said}" if said else "it writes the same wrong module"
        lines += [
            "# This very output has been seen to be wrong.",
            f"if tail -c +{4 * HEADER_WORDS + 1} {OUTPUT} | sha256sum | grep -q ^{digest[:16]}; then",
            f"  echo {shlex.quote(f'wrong result: {said}')} >&2",
            "  exit 1",
            "fi",
        ]
    unchanged = [f"if cmp -s {INPUT} {OUTPUT}; then exit 0; fi"] * (not case.setup.driver)
    return [*lines, *unchanged, *checks, _CANNOT_TELL]


def _if_installed(program: str, *lines: str) -> str:
    return "\n".join(
        [f"if command -v {program} >/dev/null; then", *(f"  {line}" for line in lines), "  exit", "fi"]
    )


def running_output(case: Case, disassembler: str) -> list[str]:
    """The checks of an output by `OUTPUT_SCRIPT`. The interpreter goes first, since a driver has bugs too."""
    test, target = output_test(case), shlex.quote(case.setup.driver or "reference")
    amber = test and amber_command(test, OUTPUT_SCRIPT)
    return [
        f"{shlex.quote(disassembler)} --raw-id {OUTPUT} -o {OUTPUT_LISTING}",
        _if_installed("shadefuzz", f"shadefuzz run {OUTPUT_SCRIPT} --target {target}"),
        *([_if_installed("amber", amber)] if amber else []),
    ]


def shell_script(case: Case, tools: Tools, files: Collection[str]) -> str:
    """The module is copied to the name that the commands use, so no path is put into a command."""
    commands, checks = commands_of(case, tools), list[str]()
    if OUTPUT_SCRIPT in files:
        checks = [f'cp "$here/{OUTPUT_SCRIPT}" .', *running_output(case, tools.disassembler)]
    elif TEST_FILE in files and output_test(case) and not case.setup.driver:
        checks = [
            _if_installed("shadefuzz", f'shadefuzz run "$here/{TEST_FILE}" --spv {OUTPUT} --target reference')
        ]
    hidden = (name for name, value in case.setup.env.items() if value == HIDDEN)
    lines = [
        "#!/bin/sh",
        "# Fails while the bug is there. Give it another module to try that one.",
        "set -e",
        *(needing(name, f"set {name}, whose value is not in this bundle") for name in hidden),
        *map(_having, dict.fromkeys(map(program_of, commands))),
        'here=$(realpath -- "$(dirname -- "$0")")',
        f'module=$(realpath -- "${{1:-$here/{module_file(case)}}}")',
        "work=$(mktemp -d)",
        "trap 'rm -rf \"$work\"' EXIT",
        'cd "$work"',
        f'cp "$module" {INPUT} || exit 125',
        *showing(case, list(map(shlex.join, commands)), checks),
    ]
    return "\n".join(lines) + "\n"


def program_of(command: Command) -> str:
    """Behind any `env` and its settings."""
    words = (word for word in command[1:] if "=" not in word) if command[0] == "env" else iter(command)
    return next(words, command[0])


def _having(program: str) -> str:
    return _cannot_tell_unless(f"command -v -- {shlex.quote(program)}", f"{program} is not installed")


def needing(variable: str, why: str) -> str:
    """Without its licence key, say, the tool would fail as if the bug were there."""
    return _cannot_tell_unless(f"printenv -- {shlex.quote(variable)}", why)


def _cannot_tell_unless(command: str, why: str) -> str:
    message = shlex.quote(f"cannot tell: {why}")
    return f"{command} >/dev/null || {{ printf '%s\\n' {message} >&2; exit 125; }}"
