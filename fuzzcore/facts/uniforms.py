"""Constant-uniform facts: what a uniform or a push constant holds when the shader runs."""

import hashlib
import json
import math
from collections.abc import Iterable
from typing import NamedTuple

from fuzzcore.analysis.index import Index
from fuzzcore.analysis.layout import laid_out
from fuzzcore.spirv.enums import Decoration, Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type

#: A descriptor set and a binding, or None for the push constants.
Slot = tuple[int, int] | None

_SMALLEST_NORMAL = {16: 2.0**-14, 32: 2.0**-126, 64: 2.0**-1022}
_MOST_FACTS_PER_BUFFER = 256
#: The magnitudes that a `RelaxedPrecision` number is sure to hold.
_RELAXED_RANGE = (2.0**-14, 2.0**14)


class UniformFact(NamedTuple):
    """The scalar that `indices` lead to, in the block at `slot`, holds these words."""

    slot: Slot
    indices: tuple[int, ...]
    words: tuple[int, ...]


class KnownUniform(NamedTuple):
    """A `UniformFact` matched to a variable of the module."""

    variable: Id
    indices: tuple[int, ...]
    type: Type
    words: tuple[int, ...]

    @property
    def number(self) -> int | float:
        return self.type.decode(self.words)


def digest(facts: Iterable[UniformFact]) -> str:
    """The SHA-256 that a log's header holds. The order of the facts does not matter."""
    return hashlib.sha256("\n".join(sorted(json.dumps(fact) for fact in set(facts))).encode()).hexdigest()


def resolve(index: Index, facts: Iterable[UniformFact]) -> list[KnownUniform]:
    """Leaves out facts about what the module lacks, and numbers that a driver need not preserve."""
    blocks = _blocks(index)
    known: dict[tuple[Id, tuple[int, ...]], KnownUniform] = {}
    for fact in sorted(facts, key=json.dumps):
        variable = blocks.get(fact.slot)
        type_ = variable and index.type_of(variable.result).pointee.at(fact.indices)
        if not (variable and type_ and is_dependable(type_, fact.words)):
            continue
        if _survives_relaxing(type_.decode(fact.words)) or not _is_relaxed(index, variable, fact.indices):
            words = fact.words if type_.is_float else type_.encode(type_.decode(fact.words))
            known[variable.result, fact.indices] = KnownUniform(variable.result, fact.indices, type_, words)
    return list(known.values())


def is_dependable(type_: Type, words: tuple[int, ...]) -> bool:
    """Whether these are the words of a number that every driver keeps: no NaN, infinity, denormal or -0."""
    if not (type_.is_plain and type_.width and len(words) == (type_.width + 31) // 32):
        return False
    number = type_.decode(words)
    if type_.is_int or not any(words):
        return True
    return math.isfinite(number) and abs(number) >= _SMALLEST_NORMAL[type_.width]


def facts_from_data(index: Index, slot: Slot, data: bytes) -> list[UniformFact]:
    """The facts that follow from binding these bytes, read by the module's own offsets and strides."""
    variable = _blocks(index).get(slot)
    if variable is None:
        return []
    facts = []
    scalars = laid_out(index, index.type_of(variable.result).pointee)
    for _, (indices, type_, offset) in zip(range(_MOST_FACTS_PER_BUFFER), scalars, strict=False):
        raw = data[offset : offset + type_.width // 8]
        if raw and 8 * len(raw) == type_.width:
            words = tuple(int.from_bytes(raw[n : n + 4], "little") for n in range(0, len(raw), 4))
            facts.append(UniformFact(slot, indices, words))
    return facts


def _blocks(index: Index) -> dict[Slot, Instruction | None]:
    """The read-only block at each slot. None where several variables share one."""
    found: dict[Slot, Instruction | None] = {}
    for variable in index.module.globals:
        if variable.opcode != Op.Variable:
            continue
        if not index.is_decorated(index.type_of(variable.result).pointee.id, Decoration.Block):
            continue
        slot: Slot = None
        if variable.storage_class == StorageClass.Uniform:
            group = index.decoration(variable.result, Decoration.DescriptorSet) or (0,)
            binding = index.decoration(variable.result, Decoration.Binding) or (0,)
            slot = (group[0], binding[0])
        elif variable.storage_class != StorageClass.PushConstant:
            continue
        found[slot] = None if slot in found else variable
    return found


def _is_relaxed(index: Index, variable: Instruction, indices: tuple[int, ...]) -> bool:
    type_ = index.type_of(variable.result).pointee
    for n in indices:
        if type_.is_struct and index.decoration(type_.id, Decoration.RelaxedPrecision, n) is not None:
            return True
        type_ = type_.component(n)
    return index.is_decorated(variable.result, Decoration.RelaxedPrecision)


def _survives_relaxing(number: int | float) -> bool:
    """A relaxed float keeps ten bits of its significand."""
    low, high = _RELAXED_RANGE
    is_short = isinstance(number, int) or (math.frexp(number)[0] * 1024).is_integer()
    return number == 0 or (low < abs(number) < high and is_short)
