"""Cuts that use what a run has shown. They keep the values that lead to a bug, where a zero would not."""

import functools
from collections.abc import Mapping

from fuzzcore.expressions.types import Bits
from fuzzcore.reduction.cuts import Cut, Cutter
from fuzzcore.reduction.repair import Repair, body_of, replace_value
from fuzzcore.spirv.enums import ExecutionMode, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.opcodes import SPEC_CONSTANTS


def _constant(repair: Repair, type_id: Id, bits: Bits) -> Id:
    type_ = repair.definitions[type_id]
    if type_.opcode == Op.TypeBool:
        return repair.declare(Op.ConstantTrue if bits else Op.ConstantFalse, type_id, ())
    if type_.opcode in (Op.TypeInt, Op.TypeFloat):
        width = type_.operands[0]
        if type_.opcode == Op.TypeInt and type_.operands[1] and bits >> width - 1:
            bits -= 1 << width
        words = (bits & 0xFFFFFFFF, bits >> 32 & 0xFFFFFFFF)
        return repair.declare(Op.Constant, type_id, words if width > 32 else words[:1])
    part_types = type_.operands if type_.opcode == Op.TypeStruct else type_.operands[:1] * len(bits)
    parts = tuple(_constant(repair, *part) for part in zip(part_types, bits, strict=False))
    return repair.declare(Op.ConstantComposite, type_id, parts)


def use_values(values: Mapping[Id, Bits]) -> Cutter:
    """An instruction becomes a constant with the value that it had."""

    def cut(repair: Repair, instruction: Instruction) -> None:
        replace_value(repair, instruction, _constant(repair, instruction.type_id, values[instruction.result]))

    def cutter(repair: Repair) -> list[Cut]:
        computed = [i for i in repair.module.globals if i.opcode in SPEC_CONSTANTS] + body_of(repair)
        return [functools.partial(cut, repair, i) for i in computed if i.result in values]

    return cutter


def run_alone(inputs: Mapping[Id, Bits]) -> Cutter:
    """One invocation is left, and its loads of inputs become the values that they had in some other."""

    def cut(repair: Repair) -> None:
        for part in (*use_values(inputs)(repair), *shrink_workgroups(repair)[-1:]):
            part()

    return lambda repair: [functools.partial(cut, repair)] if shrink_workgroups(repair) else []


def shrink_workgroups(repair: Repair) -> list[Cut]:
    """To one invocation, or else to half as many along one side."""

    def cut(mode: Instruction, size: tuple[int, ...]) -> None:
        mode.operands = (*mode.operands[:2], *size)

    found: list[Cut] = []
    for mode in repair.module.declared(Op.ExecutionMode):
        size = mode.operands[2:]
        if mode.operands[1] == ExecutionMode.LocalSize and max(size) > 1:
            halves = [(*size[:n], -(-side // 2), *size[n + 1 :]) for n, side in enumerate(size) if side > 1]
            found += [functools.partial(cut, mode, smaller) for smaller in (*halves, (1, 1, 1))]
    return found
