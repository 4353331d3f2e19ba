"""A module's entry points, and which of them stand for another module's. A tool may rename them."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from fuzzcore.spirv.binary import scan
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import string_words

_BEFORE_ENTRY_POINTS = (Op.Capability, Op.Extension, Op.ExtInstImport, Op.MemoryModel)


class EntryPoint(NamedTuple):
    model: int
    name: str


def _found(spirv: bytes) -> Iterator[tuple[int, int, EntryPoint]]:
    """With the offset at which each starts, and its length in words."""
    for at, opcode, words in scan(spirv):
        if opcode == Op.EntryPoint and words:
            name = words[2:].tobytes().partition(b"\0")[0]
            yield at, len(words) + 1, EntryPoint(words[0], name.decode(errors="replace"))
        elif opcode not in _BEFORE_ENTRY_POINTS:
            return


def entry_points(spirv: bytes) -> Iterator[EntryPoint]:
    """Reads only the module's first instructions, and finds none in garbage."""
    return (entry for _, _, entry in _found(spirv))


def renamed(spirv: bytes, name: str) -> bytes:
    """With that name for its first entry point."""
    at, length, _ = next(_found(spirv))
    old, new = (spirv.index(b"\0", at + 12) - at - 12) // 4 + 1, string_words(name)
    head = struct.pack("<HH", Op.EntryPoint, length - old + len(new)) + spirv[at + 4 : at + 12]
    return spirv[:at] + head + struct.pack(f"<{len(new)}I", *new) + spirv[at + 12 + 4 * old :]


def new_names(old: bytes, new: bytes) -> dict[EntryPoint, str]:
    """The name in `new` of each entry point of `old` that it still has.

    Those of one execution model that have lost their names are matched in order, if as many are new.
    """
    before, after = list(entry_points(old)), list(entry_points(new))
    names = {entry: entry.name for entry in before if entry in after}
    for model in {entry.model for entry in before}:
        lost = [entry for entry in before if entry.model == model and entry not in after]
        gained = [entry.name for entry in after if entry.model == model and entry not in before]
        if len(lost) == len(gained):
            names |= dict(zip(lost, gained, strict=True))
    return names
