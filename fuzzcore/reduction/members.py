"""Cuts what nothing uses out of a buffer's struct. The rest keeps its offsets."""

import functools

from fuzzcore.reduction.cuts import Cut
from fuzzcore.reduction.repair import Repair, body_of, make
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.opcodes import ACCESS_CHAINS

_OF_A_MEMBER = (Op.MemberDecorate, Op.MemberName)
#: An access chain, and the slot of its index into a struct.
_Access = tuple[Instruction, int]


def drop_members(repair: Repair) -> list[Cut]:
    """A struct that is ever a value, or is copied whole, keeps all its members."""
    module, definitions, accesses = repair.module, repair.definitions, _accesses(repair)
    decorations = (a.operands for a in module.annotations if a.opcode == Op.MemberDecorate)
    laid_out = dict.fromkeys(words[0] for words in decorations if words[2] == Decoration.Offset)
    whole = [instruction.type_id for instruction in module]
    whole += (
        _pointee(repair, i.operands[0])
        for i in body_of(repair)
        if i.opcode in (Op.CopyMemory, Op.ArrayLength)
    )
    for id_ in whole:
        if id_ in definitions and definitions[id_].opcode in (Op.TypeStruct, Op.TypeArray):
            whole += definitions[id_].ids
    found: list[Cut] = []
    for struct in (definitions[id_] for id_ in laid_out if id_ not in whole):
        own = accesses.get(struct.result, [])
        kept = sorted({definitions[chain.operands[slot]].operands[0] for chain, slot in own}) or [0]
        if len(kept) < len(struct.operands):
            found.append(functools.partial(_keep, repair, struct, kept, own))
    return found


def flatten_buffers(repair: Repair) -> list[Cut]:
    """A buffer that is only reached by constant indices becomes a struct of the numbers that are used."""
    found: list[Cut] = []
    notes = {note.operands[:-1]: note.operands[-1] for note in repair.module.annotations}
    for variable in (v for v in repair.module.globals if v.opcode == Op.Variable):
        users = [instruction for instruction in body_of(repair) if variable.result in instruction.ids]
        places = {chain: place for chain in users if (place := _place_of(repair, notes, chain))}
        if len(places) == len(users) and any(len(chain.indices) > 1 for chain in users):
            block = repair.definitions[_pointee(repair, variable.result)]
            found += [functools.partial(_flatten, repair, block, places)] * (block.opcode == Op.TypeStruct)
    return found


def _place_of(repair: Repair, notes: dict[tuple[int, ...], int], chain: Instruction) -> tuple[int, Id] | None:
    """The offset and the type of the scalar or the vector that it leads to, if that is known."""
    if chain.opcode not in ACCESS_CHAINS:
        return None
    offset, type_ = 0, repair.definitions[_pointee(repair, chain.pointer)]
    for index in (repair.definitions[id_] for id_ in chain.indices):
        is_struct, n = (
            type_.opcode == Op.TypeStruct,
            index.operands[0] if index.opcode == Op.Constant else None,
        )
        step = notes.get(
            (type_.result, n or 0, Decoration.Offset) if is_struct else (type_.result, Decoration.ArrayStride)
        )
        if n is None or step is None:
            return None
        offset += step if is_struct else n * step
        type_ = repair.definitions[type_.operands[n if is_struct else 0]]
    return (offset, type_.result) if type_.opcode in (Op.TypeInt, Op.TypeFloat, Op.TypeVector) else None


def _flatten(repair: Repair, block: Instruction, places: dict[Instruction, tuple[int, Id]]) -> None:
    module, members = repair.module, sorted(set(places.values()))
    block.operands, block.id_slots = tuple(type_ for _, type_ in members), tuple(range(len(members)))
    notes = (i for i in (*module.preamble, *module.annotations) if i.opcode in _OF_A_MEMBER)
    repair.remove([note for note in notes if note.operands[0] == block.result])
    module.annotations += (
        make(Op.MemberDecorate, 0, 0, block.result, n, Decoration.Offset, offset)
        for n, (offset, _) in enumerate(members)
    )
    for chain, place in places.items():
        old = repair.definitions[chain.indices[0]]
        index = repair.declare(Op.Constant, old.type_id, (members.index(place), *old.operands[1:]))
        chain.operands, chain.id_slots = (chain.pointer, index), (0, 1)


def _pointee(repair: Repair, pointer: Id) -> Id:
    return repair.definitions[repair.definitions[pointer].type_id].operands[-1]


def _accesses(repair: Repair) -> dict[Id, list[_Access]]:
    found: dict[Id, list[_Access]] = {}
    for chain in (instruction for instruction in body_of(repair) if instruction.opcode in ACCESS_CHAINS):
        type_ = repair.definitions[_pointee(repair, chain.operands[0])]
        for slot in range(1, len(chain.operands)):
            member = 0
            if type_.opcode == Op.TypeStruct:
                found.setdefault(type_.result, []).append((chain, slot))
                member = repair.definitions[chain.operands[slot]].operands[0]
            type_ = repair.definitions[type_.operands[member]]
    return found


def _keep(repair: Repair, struct: Instruction, kept: list[int], accesses: list[_Access]) -> None:
    module = repair.module
    struct.operands, struct.id_slots = tuple(struct.operands[n] for n in kept), tuple(range(len(kept)))
    for chain, slot in accesses:
        old = repair.definitions[chain.operands[slot]]
        new = repair.declare(Op.Constant, old.type_id, (kept.index(old.operands[0]), *old.operands[1:]))
        chain.operands = (*chain.operands[:slot], new, *chain.operands[slot + 1 :])
    notes = (i for i in (*module.preamble, *module.annotations) if i.opcode in _OF_A_MEMBER)
    own = [note for note in notes if note.operands[0] == struct.result]
    repair.remove([note for note in own if note.operands[1] not in kept])
    for note in (note for note in own if note.operands[1] in kept):
        note.operands = (struct.result, kept.index(note.operands[1]), *note.operands[2:])
