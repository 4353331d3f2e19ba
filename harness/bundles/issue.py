"""`issue.md`: all that someone needs who has only this text and the target."""

import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from pathlib import PurePath

from fuzzcore.version import VERSION
from harness.bundles.amber_features import amber_command
from harness.bundles.markdown import MOST_LINES, code_block, code_span, paragraphs
from harness.bundles.report import circumstances
from harness.bundles.shell_script import (
    OUTPUT_SCRIPT,
    commands_of,
    module_file,
    needing,
    running_output,
    showing,
)
from harness.bundles.story import headline_of, story_of, without_folders
from harness.system.environment import HIDDEN
from harness.targets.base import Command
from harness.targets.translation import INPUT
from harness.triage.case import Case
from harness.triage.identity import title_of

ISSUE_FILE = "issue.md"
#: What a text says that has to do without its test.
ATTACH = f"**The test is too long for this form. Attach `{ISSUE_FILE}` from the finding's bundle.**"
_NO_SCRIPT = "**Amber cannot run this test. Attach the finding's bundle, which `shadefuzz repro` runs.**"
_MODULE, _SCRIPT = "test.spvasm", "test.amber"
_FEW_LINES = 12
#: These only say where the target's files are, on the machine that found the bug.
_SEARCH_PATHS = ("PATH", "LD_LIBRARY_PATH", "PYTHONPATH", "VK_DRIVER_FILES", "VK_ICD_FILENAMES")


def issue_title(case: Case) -> str:
    return f"{headline_of(case)}: {without_folders(title_of(case))}"


def issue(case: Case, files: Mapping[str, bytes]) -> str:
    return f"# {headline_of(case)}: {code_span(without_folders(title_of(case)))}\n\n{issue_body(case, files)}"


def issue_body(case: Case, files: Mapping[str, bytes], fits: Callable[[str], bool] = bool) -> str:
    """The longest that fits. The target's output goes first, and the test last."""
    return next(filter(fits, _drafts(case, files)), ATTACH)


def needs_attachment(body: str) -> bool:
    return any(line in (ATTACH, _NO_SCRIPT) for line in body.splitlines())


def _drafts(case: Case, files: Mapping[str, bytes]) -> Iterator[str]:
    story, test, output = story_of(case), _test(case, files), without_folders(case.failure.output).strip()
    found_by = "\n".join([*circumstances(case), f"- Found by shadefuzz {VERSION}"])
    for steps in (test, [ATTACH]):
        for lines, has_extras in ((MOST_LINES, True), (_FEW_LINES, True), (_FEW_LINES, False), (0, False)):
            parts = paragraphs(paragraph for paragraph in story if has_extras or not paragraph.is_extra)
            parts += ["## To reproduce", *steps]
            parts += ["## What it printed", code_block(output, "", lines)] if output and lines else []
            yield "\n\n".join([*parts, "## Also", found_by]) + "\n"


def _saved(name: str, data: bytes) -> list[str]:
    """Without the disassembler's header and margin, which would take the room of code."""
    text = re.sub(
        r"(?m)^ +(?=%\w+ = |Op[A-Z])", "", re.sub(r"\A(?:;.*\n)+", "", data.decode(errors="replace"))
    )
    return [f"Save this as `{name}`:", code_block(text, most_lines=None)]


def _test(case: Case, files: Mapping[str, bytes]) -> list[str]:
    listing = files[module_file(case).replace(".spv", ".spvasm")]
    script = files.get("reduced.amber" if case.test else "repro.amber")
    if case.setup.commands:
        parts, lines = _saved(_MODULE, listing), _on_a_tool(case, OUTPUT_SCRIPT in files)
        parts += _saved(OUTPUT_SCRIPT, files[OUTPUT_SCRIPT]) if OUTPUT_SCRIPT in files else []
    elif script:
        parts, lines = _saved(_SCRIPT, script), _on_a_driver(case)
    else:
        return [_NO_SCRIPT, *_saved(_MODULE, listing)]
    return [*parts, "This script fails while the bug is there:", code_block("\n".join(lines), "sh", None)]


def _hidden_variables(case: Case) -> dict[str, str]:
    """Each with what the script says if it is not set."""
    return {name: f"set {name}" for name, value in case.setup.env.items() if value == HIDDEN}


def _on_a_tool(case: Case, has_script: bool) -> list[str]:
    needed = _hidden_variables(case)
    commands = [_portable(command, needed) for command in commands_of(case)]
    assembling = f"spirv-as --preserve-numeric-ids --target-env spv1.{case.smallest[5]} {_MODULE} -o {INPUT}"
    checks = running_output(case, "spirv-dis") if has_script else []
    return ["set -e", *map(needing, needed, needed.values()), assembling, *showing(case, commands, checks)]


def _on_a_driver(case: Case) -> list[str]:
    needed = _hidden_variables(case)
    settings = [f"{name}={value}" for name, value in case.setup.env.items() if value != HIDDEN]
    own = shlex.join(("shadefuzz", "run", _SCRIPT, "--target", case.target))
    if not (amber := amber_command(case.smallest_test, _SCRIPT)):
        return [own]
    amber = _portable(("env", *settings, *amber.split()), needed)
    return [
        "if command -v amber >/dev/null; then",
        *(f"  {needing(*pair)}" for pair in needed.items()),
        f"  {amber}  # VK_DRIVER_FILES chooses the driver.",
        "else",
        f"  {own}",
        "fi",
    ]


def _portable(command: Command, needed: dict[str, str]) -> str:
    """Programs and libraries are looked for where the reader's are. Any other file is added to `needed`."""

    def variable_for(path: str) -> str:
        name = "PATH_OF_" + re.sub(r"\W", "_", PurePath(path).name, flags=re.A).upper()
        needed[name] = f"set {name} to the path of your {PurePath(path).name}"
        return f'"${name}"'

    settings, words = list[str](), list(command[command[0] == "env" :])
    while command[0] == "env" and "=" in words[0]:
        name, _, value = words.pop(0).partition("=")
        if name == "LD_PRELOAD" or not value.startswith("/"):
            settings.append(shlex.quote(f"{name}={without_folders(value)}"))
        elif name not in _SEARCH_PATHS:
            settings.append(f"{shlex.quote(name)}={variable_for(value)}")
    parts = (re.fullmatch(r"(-[\w-]+=)?(/[^*^$]+)", word) for word in words[1:])
    arguments = (
        f"{found[1] or ''}{variable_for(found[2])}" if found and word != "/dev/null" else shlex.quote(word)
        for word, found in zip(words[1:], parts, strict=True)
    )
    return " ".join([*["env"] * bool(settings), *settings, shlex.quote(PurePath(words[0]).name), *arguments])
