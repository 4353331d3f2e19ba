"""Fills a module's uniform and storage blocks from a job and from facts, by the module's own layout."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from fuzzcore import InputError, UniformFact
from fuzzcore.analysis.index import Index
from fuzzcore.analysis.layout import Scalar, byte_size, laid_out
from fuzzcore.facts.uniforms import Slot, facts_from_data
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.types import Type
from harness.model import elements, limits
from harness.model.elements import Number
from harness.model.shader import Buffer
from harness.readers.given import Job
from harness.readers.pipelines.guesses import Guess, put
from harness.readers.reflection import PUSH_CONSTANT, Resource, name_of, number_kind, used_members

#: The length that a runtime array gets when nothing gives it one: a workgroup's worth.
_MADE_UP_LENGTH = 1024
#: The same in a uniform block, where a specialisation constant gives the length.
_UNIFORM_LENGTH = 128
_LARGEST_WALKED = 1 << 20


class Filled(NamedTuple):
    buffer: Buffer
    facts: list[UniformFact]
    #: What the files gave no value.
    made_up: list[str]


def fill(
    index: Index, block: Resource, job: Job | None, facts: Sequence[UniformFact], guess: Guess | None = None
) -> Filled:
    """What the files do not give comes from the guess, or else is zero."""
    slot = slot_of(block)
    title = block.name or name_of(index, block.type.id) or f"binding {block.binding}"
    length = _UNIFORM_LENGTH if guess and block.kind != "STORAGE_BUFFER" else _MADE_UP_LENGTH
    size = byte_size(index, block.type, length)
    limits.check(f"the size of {title}", size * block.length, limits.BUFFER_BYTES)
    if block.kind == "STORAGE_BUFFER" and job and slot == (0, job.storage_binding):
        return Filled(_storage(index, block, job), [], [])
    data = bytearray(max(4, size))
    if guess:
        guess.fill(data, index, block.type, length)
    if block.kind == "STORAGE_BUFFER" or not block.is_single or block.type.size > _LARGEST_WALKED:
        return Filled(_buffer(data, block.type), [], [title])
    scalars = {scalar.path: scalar for scalar in laid_out(index, block.type)}
    known = _put_uniforms(data, index, block, slot, list(scalars.values()), job) if job else set()
    for fact in facts:
        scalar = scalars.get(fact.indices) if fact.slot == slot else None
        if scalar and len(fact.words) == (scalar.type.width + 31) // 32:
            put(data, scalar.offset, scalar.type, scalar.type.decode(fact.words))
            known.add(scalar.path)
    used = used_members(index, block)
    missing = {path[0] for path in scalars if path not in known}
    missing |= {n for n, member in enumerate(block.type.members) if member.is_array and not member.count}
    found = (
        [fact for fact in facts_from_data(index, slot, bytes(data)) if fact.indices in known] if known else []
    )
    names = [name_of(index, block.type.id, n) or title for n in sorted(missing & used)]
    return Filled(_buffer(data, block.type), found, names)


def slot_of(block: Resource) -> Slot:
    return None if block.kind == PUSH_CONSTANT else (block.set, block.binding)


def _put_uniforms(
    data: bytearray, index: Index, block: Resource, slot: Slot, scalars: list[Scalar], job: Job
) -> set[tuple[int, ...]]:
    known = set()
    for member, group in itertools.groupby(scalars, lambda scalar: scalar.path[0]):
        name, parts = name_of(index, block.type.id, member), list(group)
        if name not in job.uniforms and block.type.count == 1:
            name = job.slots.get(slot, name)
        numbers = job.uniforms.get(name, ())
        if numbers and len(numbers) != len(parts) and not block.type.members[member].is_array:
            cause = f"{len(numbers)} numbers are given, and the shader's uniform has {len(parts)}"
            raise InputError(cause, file=job.file, place=name)
        _put_all(data, parts, numbers, job.file, name)
        known |= {scalar.path for scalar in parts[: len(numbers)]}
    return known


def _storage(index: Index, block: Resource, job: Job) -> Buffer:
    """One field for each member. Otherwise the fields' numbers fill the block in order."""
    fields, last = job.storage_fields, block.type.members[-1]
    by_member = len(fields) == block.type.count
    groups = fields if by_member else [[number for numbers in fields for number in numbers]]
    length = 0
    if last.opcode == Op.TypeRuntimeArray:
        left = len(groups[-1]) - (0 if by_member else block.type.size)
        length = max(0, -(-left // max(1, last.element.size)))
    limits.check("the number of values in the storage buffer", block.type.size, _LARGEST_WALKED * 4)
    data = bytearray(byte_size(index, block.type, length))
    scalars = laid_out(index, block.type, length)
    for n, group in itertools.groupby(scalars, lambda scalar: scalar.path[0] if by_member else 0):
        parts, place = list(group), f"$compute.buffer.fields[{n}]"
        if len(groups[n]) > len(parts):
            cause = f"{len(groups[n])} numbers are given, and the shader has room for {len(parts)}"
            raise InputError(cause, file=job.file, place=place)
        _put_all(data, parts, groups[n], job.file, place)
    return _buffer(data, block.type)


def _put_all(
    data: bytearray, scalars: list[Scalar], numbers: Sequence[Number], file: str, place: str
) -> None:
    try:
        for scalar, number in zip(scalars, numbers, strict=False):
            put(data, scalar.offset, scalar.type, number)
    except InputError as error:
        raise InputError(error.cause, file=file, place=place) from None


def _buffer(data: bytearray, block: Type) -> Buffer:
    """Its elements take the type of the block's last scalar, which is how differences are shown."""
    while block.members or block.element is not block:
        block = block.members[-1] if block.members else block.element
    element = elements.scalars(number_kind(block), block.width or 32)
    return Buffer(bytes(data) + bytes(-len(data) % 4), element)
