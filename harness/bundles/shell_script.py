"""`repro.sh`, which shows a tool's bug with the bare tools."""

import shlex

from harness.targets.program import INPUT
from harness.triage.case import Case

TEST_FILE = "reduced.shadefuzz"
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
    return "reduced.spv" if case.reduced else "variant.spv"


def shell_script(case: Case) -> str:
    lines = [
        "#!/bin/sh",
        "# Fails while the bug is there. Give it another module to try that one.",
        "set -e",
        'here=$(realpath "$(dirname "$0")")',
        f'module=$(realpath "${{1:-$here/{module_file(case)}}}")',
        "work=$(mktemp -d)",
        "trap 'rm -rf \"$work\"' EXIT",
        'cd "$work"',
    ]
    for command in case.commands:
        words = [
            shlex.quote(word).replace(INPUT, "'\"$module\"'" if shlex.quote(word) != word else '"$module"')
            for word in command
        ]
        lines.append(" ".join(["timeout 60", *words] if case.failure.kind == "hang" else words))
    if case.failure.kind == "wrong_result":
        made = shlex.quote(case.commands[-1][-1])
        wrong = "reduced-translated.spv" if case.reduced_translated else "translated.spv"
        checks = [_CHECK, _INTERPRET, _CANNOT_TELL] if case.test else [_CHECK, _CANNOT_TELL]
        lines += [check.format(made=made, wrong=wrong) for check in checks]
    return "\n".join(lines) + "\n"
