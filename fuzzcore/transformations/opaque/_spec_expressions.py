"""Builds an expression of specialisation constants that has a wanted value."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from fuzzcore.context import Context
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type
from fuzzcore.transformations.arithmetic.replace_boolean_constant_with_constant_binary import (
    Words,
    comparisons_giving,
)

Name = Literal[
    "select", "extract", "insert", "shuffle", "not", "and", "or", "xor", "compare",
    "negate", "add", "subtract", "multiply", "divide", "remainder", "shift_left", "shift_right",
]  # fmt: skip

#: Pipelines number the constants that they set from 0, and glslang takes none above these.
SPEC_IDS = range(1300, 2047)
#: A float is kept as its words.
Value = bool | int | Words
#: An opcode, and the values that its operands need to have.
_Split = tuple[int, tuple[int, ...]]


class Operation(NamedTuple):
    name: Name
    #: Decides the operands, of the many that would give the wanted value.
    choice: int


class SpecExpressions:
    def __init__(self, ctx: Context, spec_ids: Iterable[int]) -> None:
        """Each new constant takes one of the `spec_ids`, while they last."""
        self._ctx = ctx
        self._spec_ids = iter(spec_ids)

    def build(self, type_: Type, wanted: Value, operations: Sequence[Operation]) -> Id:
        """The first operation is the root, and its operands share the rest.

        One that cannot give this value of this type is passed over.
        """
        if not operations:
            return self._leaf(type_, wanted)
        (name, choice), rest = operations[0], operations[1:]
        if name == "select":
            truth = bool(choice & 1)
            condition = self.build(self._ctx.declare.bool_type(), truth, rest[::2])
            arms = self.build(type_, wanted, rest[1::2]), self._decoy(type_, wanted)
            return self._operation(type_, Op.Select, condition, *(arms if truth else arms[::-1]))
        if name in ("extract", "insert", "shuffle"):
            return self._through_vector(
                name, choice, self.build(type_, wanted, rest), self._decoy(type_, wanted)
            )
        split, operand_type = None, type_
        if isinstance(wanted, bool) and name == "compare":
            operand_type = self._ctx.declare.int_type(signed=bool(choice & 1))
            split = _comparison(operand_type, wanted, choice)
        elif isinstance(wanted, bool):
            split = _logic(name, wanted, bool(choice & 1))
        elif isinstance(wanted, int):
            split = _arithmetic(name, type_, int(type_.decode(type_.encode(wanted))), choice)
        if split is None:
            return self.build(type_, wanted, rest)
        opcode, values = split
        operands = [self.build(operand_type, value, rest[n :: len(values)]) for n, value in enumerate(values)]
        return self._operation(type_, opcode, *operands)

    def _through_vector(self, name: Name, choice: int, value: Id, decoy: Id) -> Id:
        ctx, type_ = self._ctx, self._ctx.type_of(value)
        vector = ctx.declare.vector_type(type_, 2 + choice % 3)
        at = choice // 3 % vector.count
        others = ctx.declare.composite(vector, [decoy] * vector.count)
        if name == "insert":
            whole = self._operation(vector, Op.CompositeInsert, value, others, at)
        else:
            parts = [value if n == at else decoy for n in range(vector.count)]
            whole = ctx.edit.add_global(Op.SpecConstantComposite, vector.id, *parts)
        if name == "shuffle":
            backwards = range(2 * vector.count - 1, vector.count - 1, -1)
            whole, at = (
                self._operation(vector, Op.VectorShuffle, others, whole, *backwards),
                vector.count - 1 - at,
            )
        return self._operation(type_, Op.CompositeExtract, whole, at)

    def _operation(self, type_: Type, opcode: int, *operands: int) -> Id:
        return self._ctx.edit.add_global(Op.SpecConstantOp, type_.id, opcode, *operands)

    def _decoy(self, type_: Type, wanted: Value) -> Id:
        return self._ctx.declare.constant(type_, not any(wanted if isinstance(wanted, tuple) else [wanted]))

    def _leaf(self, type_: Type, wanted: Value) -> Id:
        edit = self._ctx.edit
        if type_.is_bool:
            leaf = edit.add_global(Op.SpecConstantTrue if wanted else Op.SpecConstantFalse, type_.id)
        else:
            words = wanted if isinstance(wanted, tuple) else type_.encode(wanted)
            leaf = edit.add_global(Op.SpecConstant, type_.id, *words)
        if spec_id := next(self._spec_ids, None):
            edit.decorate(leaf, Decoration.SpecId, spec_id)
        return leaf


def _logic(name: Name, wanted: bool, other: bool) -> _Split | None:
    splits: dict[Name, _Split] = {
        "not": (Op.LogicalNot, (not wanted,)),
        "and": (Op.LogicalAnd, (wanted or other, wanted or not other)),
        "or": (Op.LogicalOr, (wanted and other, wanted and not other)),
        "xor": (Op.LogicalNotEqual, (wanted != other, other)),
    }
    return splits.get(name)


def _comparison(type_: Type, wanted: bool, choice: int) -> _Split:
    """Of two numbers that are equal, neighbours or of opposite signs."""
    left = choice >> 1
    right = (left, left + 1, left - 1, ~left)[choice % 7 % 4]
    names = comparisons_giving(wanted, type_, type_.encode(left), type_.encode(right))
    return getattr(Op, names[choice % len(names)]), (left, right)


def _arithmetic(name: Name, type_: Type, wanted: int, k: int) -> _Split | None:
    """Operands wrap, except those of a division or a right shift, which have to fit the type."""
    shift, divisor = k % type_.width, 1 + k % 13
    if name == "divide":
        dividend = wanted * divisor + k % divisor * (-1 if wanted < 0 else 1)
        return _fitting(type_, Op.SDiv if type_.signed else Op.UDiv, dividend, divisor)
    if name == "remainder":
        # Vulkan leaves the remainder of a negative number undefined.
        opcode, modulus = (Op.SRem, Op.SMod)[k & 1] if type_.signed else Op.UMod, wanted + divisor
        return _fitting(type_, opcode, wanted + k % 5 * modulus, modulus) if wanted >= 0 else None
    if name == "shift_right":
        opcode = Op.ShiftRightArithmetic if type_.signed else Op.ShiftRightLogical
        return _fitting(type_, opcode, wanted << shift | k % (1 << shift), shift)
    if name == "shift_left":
        shift = min(shift, (wanted & -wanted).bit_length() - 1) if wanted else shift
        return Op.ShiftLeftLogical, (wanted >> shift | k << type_.width - shift, shift)
    splits: dict[Name, _Split] = {
        "not": (Op.Not, (~wanted,)),
        "and": (Op.BitwiseAnd, (wanted | k, wanted | ~k)),
        "or": (Op.BitwiseOr, (wanted & k, wanted & ~k)),
        "xor": (Op.BitwiseXor, (wanted ^ k, k)),
        "negate": (Op.SNegate, (-wanted,)),
        "add": (Op.IAdd, (wanted - k, k)),
        "subtract": (Op.ISub, (wanted + k, k)),
        "multiply": (Op.IMul, (wanted * pow(k | 1, -1, 1 << type_.width), k | 1)),
    }
    return splits.get(name)


def _fitting(type_: Type, opcode: int, *values: int) -> _Split | None:
    return (opcode, values) if all(type_.decode(type_.encode(value)) == value for value in values) else None
