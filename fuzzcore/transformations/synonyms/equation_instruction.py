from collections.abc import Callable
from typing import Literal

from fuzzcore.analysis.definedness import is_defined
from fuzzcore.analysis.type_table import allows_arithmetic
from fuzzcore.context import Context
from fuzzcore.facts.consequences import CANCELLING
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction, Position
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.composites.composite_construct import CompositeConstruct
from fuzzcore.transformations.synonyms.recording import keep_non_uniform
from fuzzcore.transformations.synonyms.replace_id_with_synonym import use_synonym

Operation = Literal[
    "add", "sub", "xor", "negate", "not", "any", "all", "bitcast", "signed_to_float", "unsigned_to_float"
]

#: The opcode for each operation and type of scalar in its operands.
_OPCODES = {
    ("add", Op.TypeInt): Op.IAdd,
    ("sub", Op.TypeInt): Op.ISub,
    ("xor", Op.TypeInt): Op.BitwiseXor,
    ("xor", Op.TypeBool): Op.LogicalNotEqual,
    ("negate", Op.TypeInt): Op.SNegate,
    ("negate", Op.TypeFloat): Op.FNegate,
    ("not", Op.TypeInt): Op.Not,
    ("not", Op.TypeBool): Op.LogicalNot,
    ("any", Op.TypeBool): Op.Any,
    ("all", Op.TypeBool): Op.All,
    ("bitcast", Op.TypeInt): Op.Bitcast,
    ("bitcast", Op.TypeFloat): Op.Bitcast,
    ("signed_to_float", Op.TypeInt): Op.ConvertSToF,
    ("unsigned_to_float", Op.TypeInt): Op.ConvertUToF,
}


class EquationInstruction(Transformation, kind="equation_instruction"):
    """Add an operation and record it as an equation, from which synonyms such as (a + b) - b = a follow."""

    operation: Operation
    operands: tuple[Id, ...]
    #: Of the result.
    type: Id
    before: Position

    def applicable(self, ctx: Context) -> bool:
        before, result = ctx.insertion_point(self.before), ctx.types.get(self.type)
        if not (self.operands and result and result.is_plain and result.is_scalar_or_vector):
            return False
        if not all(
            ctx.available_value(id_, before) and ctx.facts.can_be_synonym(id_) for id_ in self.operands
        ):
            return False
        opcode = self._opcode(ctx)
        return (
            opcode != Op.Nop
            and len(self.operands) == 1 + (opcode in CANCELLING)
            and all(_can_give(opcode, ctx.type_of(id_), result) for id_ in self.operands)
        )

    def is_inexact(self, ctx: Context) -> bool:
        """A negation may flush a denormal."""
        return self._opcode(ctx) == Op.FNegate

    def apply(self, ctx: Context) -> None:
        opcode, synonyms = self._opcode(ctx), ctx.facts.synonyms
        result = ctx.edit.emit(ctx.site(self.before), opcode, self.type, *self.operands)
        keep_non_uniform(ctx, result, self.operands)
        for operand in self.operands if opcode in CANCELLING else ():
            if not synonyms.is_defined(operand) and is_defined(ctx, operand):
                synonyms.mark_defined(operand)
        ctx.facts.add_equation(result, opcode, self.operands)

    def _opcode(self, ctx: Context) -> int:
        return _OPCODES.get((self.operation, ctx.type_of(self.operands[0]).scalar.opcode), Op.Nop)


def _can_give(opcode: int, operand: Type, result: Type) -> bool:
    if not operand.is_scalar_or_vector:
        return False
    if opcode == Op.Bitcast:
        return operand is not result and _bits(operand) == _bits(result)
    if opcode in (Op.ConvertSToF, Op.ConvertUToF):
        return result.has_floats and operand.count == result.count
    if opcode in (Op.Any, Op.All):
        return operand.is_vector and result.is_bool
    return operand.same_but_for_sign(result)


def _bits(type_: Type) -> int:
    return type_.size * type_.scalar.width


#: Computes a value in a roundabout way, and gives the result or 0.
_Detour = Callable[[PassRun, Id, Instruction], Id]


@fuzzer_pass(
    chance=(20, 70),
    recommends=(
        "apply_id_synonyms",
        "obfuscate_constants",
        "add_bit_instruction_synonyms",
        "wrap_vector_synonyms",
    ),
)
def add_equation_instructions(run: PassRun) -> None:
    """Send values that are in use through an operation and its inverse."""
    ctx = run.ctx
    for before, value in run.operands():
        type_ = ctx.type_of(value)
        if type_.is_scalar_or_vector and ctx.facts.can_be_synonym(value):
            detour = run.rng.choice(_DETOURS[type_.scalar.opcode])
            use_synonym(run, value, detour(run, value, before))


def _twice(run: PassRun, value: Id, before: Instruction) -> Id:
    type_ = run.ctx.type_of(value)
    negates = type_.has_floats or (type_.scalar.is_int and run.rng.coin())
    operation: Operation = "negate" if negates else "not"
    once = run.make(EquationInstruction(operation, (value,), type_.id, before.position))
    return run.make(EquationInstruction(operation, (once,), type_.id, before.position))


def _cancel(run: PassRun, value: Id, before: Instruction) -> Id:
    rng, type_ = run.rng, run.ctx.type_of(value)
    other = _defined_value(run, type_, before)
    pairs: list[tuple[Operation, Operation]] = [("xor", "xor")]
    if type_.scalar.is_int:
        pairs += [("add", "sub"), ("sub", "add"), ("sub", "sub")]
    first, second = rng.choice(pairs)

    def combine(operation: Operation, id_: Id) -> Id:
        is_swapped = first == second if operation == "sub" else rng.coin()
        operands = (other, id_) if is_swapped else (id_, other)
        return run.make(EquationInstruction(operation, operands, type_.id, before.position))

    return combine(second, combine(first, value))


def _defined_value(run: PassRun, type_: Type, before: Instruction) -> Id:
    for _ in range(3):
        found = run.pick_of_type(before, type_)
        if found is not None and is_defined(run.ctx, found.result):
            return found.result
    return run.declare.constant(type_, run.rng.bits(type_.scalar.width or 1))


def _cast_and_back(run: PassRun, value: Id, before: Instruction) -> Id:
    """Through integers of any width that the module allows."""
    type_, capabilities = run.ctx.type_of(value), run.ctx.capabilities
    widths = [w for w in (8, 16, 32, 64) if allows_arithmetic(capabilities, Op.TypeInt, w)]
    if type_.is_vector and not is_defined(run.ctx, value):
        # An undefined component would spoil the others that share a wider one with it.
        widths = [width for width in widths if width <= type_.scalar.width]
    shapes = [(width, count) for width in widths for count in range(1, 5) if width * count == _bits(type_)]
    if not shapes:
        return 0
    width, count = run.rng.choice(shapes)
    scalar = run.declare.int_type(width, not type_.scalar.signed if type_.scalar.is_int else run.rng.coin())
    middle = run.declare.vector_type(scalar, count) if count > 1 else scalar
    cast = run.make(EquationInstruction("bitcast", (value,), middle.id, before.position))
    return run.make(EquationInstruction("bitcast", (cast,), type_.id, before.position))


def _convert(run: PassRun, value: Id, before: Instruction) -> Id:
    """There is no exact way back, so the result is a synonym only of like conversions."""
    type_ = run.declare.shaped_like(run.ctx.type_of(value), run.declare.float_type())
    operation: Operation = "signed_to_float" if run.rng.coin() else "unsigned_to_float"
    return run.make(EquationInstruction(operation, (value,), type_.id, before.position))


def reduce_copies(run: PassRun, value: Id, before: Instruction) -> Id:
    """`OpAny` or `OpAll` of a vector that holds a boolean in every component."""
    type_, count = run.ctx.type_of(value), run.rng.between(2, 4)
    if not (type_.is_bool and run.ctx.facts.can_be_synonym(value)):
        return 0
    vector = run.declare.vector_type(type_, count)
    copies = run.make(CompositeConstruct(vector.id, (value,) * count, before.position))
    operation: Operation = "any" if run.rng.coin() else "all"
    return run.make(EquationInstruction(operation, (copies,), type_.id, before.position))


_DETOURS: dict[int, tuple[_Detour, ...]] = {
    Op.TypeInt: (_cancel, _cancel, _cancel, _cancel, _twice, _twice, _cast_and_back, _convert),
    Op.TypeFloat: (_twice, _cast_and_back, _cast_and_back),
    Op.TypeBool: (_cancel, _twice, reduce_copies),
}
