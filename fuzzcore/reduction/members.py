"""Cuts the members that nothing uses out of a buffer's struct. The others keep their offsets."""

import functools

from fuzzcore.reduction.cuts import Cut
from fuzzcore.reduction.repair import Repair, body_of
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
