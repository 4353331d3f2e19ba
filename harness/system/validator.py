"""Asks `spirv-val`, and tells a module that is invalid from one that is newer than the validator."""

import errno
import re
from collections.abc import Sequence
from typing import NamedTuple

from fuzzcore.spirv.binary import scan
from fuzzcore.spirv.debug_info import ANY_VERSION, Debug
from fuzzcore.spirv.enums import Op
from harness.model.control import known_answer_shader
from harness.system import process
from harness.system.config import Tools
from harness.system.tools import ENVIRONMENTS, TOOL_SECONDS, scratch_folder, without_source_language

#: What a validator says of a word that its grammar lacks. Our reader has checked the opcodes by then.
_TOO_OLD = re.compile(r"Invalid (?:opcode: \d+|[\w -]+ operand: \d+|extended instruction number: \d+)")
#: Rules of layout that depend on a device's features, which the device checks when it is given the module.
LAYOUT_OPTIONS = ("--scalar-block-layout", "--workgroup-scalar-block-layout")
#: The statuses of a shell or a loader that cannot start a program.
_CANNOT_START = (126, 127)
#: No instruction uses their results, so a valid module stays valid without them.
_QUOTED = (Debug.Line, Debug.Declare, Debug.FunctionDefinition)


class Validity(NamedTuple):
    #: What is wrong with the module.
    error: str = ""
    #: Why the validator could not tell.
    unchecked: str = ""
    #: Whether that is because it died or did not start, and not because it is too old.
    has_failed: bool = False

    @property
    def is_valid(self) -> bool:
        return not (self.error or self.unchecked)


def validate(tools: Tools, spirv: bytes, layouts: Sequence[str] = LAYOUT_OPTIONS) -> Validity:
    """The module is little-endian. Raises `OSError` while the validator fails on every module."""
    validity = _ask(tools, spirv, layouts)
    if not validity.has_failed:
        return validity
    if _ask(tools, known_answer_shader().code.spirv, layouts).has_failed:
        raise OSError(errno.EIO, validity.unchecked)
    if (plainer := _without_debug_lines(spirv)) != spirv and (found := _ask(tools, plainer, layouts)).error:
        return found
    return _ask(tools, spirv, layouts)  # It may have come back meanwhile.


def _without_debug_lines(spirv: bytes) -> bytes:
    """Some validators abort as they quote the line of an error, if the module lacks its source text."""
    sets, parts, done = set[int](), list[bytes](), 0
    for at, opcode, words in scan(spirv):
        if opcode == Op.ExtInstImport and words[1:].tobytes().startswith(ANY_VERSION.encode()):
            sets.add(words[0])
        elif opcode == Op.ExtInst and len(words) > 3 and words[2] in sets and words[3] in _QUOTED:
            parts.append(spirv[done:at])
            done = at + 4 + words.nbytes
    return b"".join([*parts, spirv[done:]])


def _ask(tools: Tools, spirv: bytes, layouts: Sequence[str]) -> Validity:
    version = min(spirv[5] if len(spirv) > 5 else 0, len(ENVIRONMENTS) - 1)
    command = [tools.validator, "--target-env", ENVIRONMENTS[version], *layouts, "--allow-localsizeid", "in"]
    with scratch_folder() as scratch:
        (scratch / "in").write_bytes(without_source_language(spirv))
        done = process.run(command, scratch, TOOL_SECONDS)
    if done.over_limit or done.has_died or done.status in _CANNOT_START:
        cause = done.over_limit or process.describe_exit(done.status)
        return Validity(unchecked=f"spirv-val failed: {cause}", has_failed=True)
    if not done.status:
        return Validity()
    message = " ".join(done.output.split()).removeprefix("error: ")[:1000]
    message = re.sub(r"^line (\d+):", r"instruction \1:", message)
    if found := _TOO_OLD.search(message):
        return Validity(unchecked=f"this spirv-val is too old for the module ({found[0]})")
    return Validity(error=message or process.describe_exit(done.status))
