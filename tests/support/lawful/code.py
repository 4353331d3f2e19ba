"""Writes SPIR-V with Python's operators. Arithmetic and ordering are on floats, and `&` and `|` on bools."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from fuzzcore.context import Context
from fuzzcore.spirv.enums import Decoration, Glsl, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type

_ARITHMETIC = frozenset({Op.FAdd, Op.FSub, Op.FMul, Op.FDiv})


@dataclass(frozen=True)
class Code:
    """A place for new instructions. A driver may not rearrange the arithmetic of precise code."""

    ctx: Context
    before: Instruction
    is_precise: bool

    def value(self, id_: Id) -> Value:
        return Value(self, id_)

    def emit(self, opcode: int, type_: Type, *operands: int) -> Value:
        result = self.ctx.edit.emit(self.before, opcode, type_.id, *operands)
        if self.is_precise and opcode in _ARITHMETIC:
            self.ctx.edit.decorate(result, Decoration.NoContraction)
        return Value(self, result)

    def construct(self, type_: Type, parts: Sequence[Value]) -> Value:
        return self.emit(Op.CompositeConstruct, type_, *(part.id for part in parts))


@dataclass(frozen=True)
class Value:
    code: Code
    id: Id

    @property
    def type(self) -> Type:
        return self.code.ctx.type_of(self.id)

    @property
    def width(self) -> int:
        return self.type.scalar.width

    def like(self, other: Value | float) -> Value:
        """A number as a constant of this value's type, or a scalar spread to this value's shape."""
        declare = self.code.ctx.declare
        if not isinstance(other, Value):
            return Value(self.code, declare.constant(self.type, other))
        if self.type.is_vector and not other.type.is_vector:
            return self.code.construct(declare.shaped_like(self.type, other.type), [other] * self.type.count)
        return other

    def apply(self, opcode: int, *others: Value | float) -> Value:
        """An instruction whose result has this value's type, or that of a vector among the others."""
        first = next((o.like(self) for o in others if isinstance(o, Value) and o.type.is_vector), self)
        return self.code.emit(opcode, first.type, first.id, *(first.like(other).id for other in others))

    def glsl(self, number: int, *others: Value | float, type_: Type | None = None) -> Value:
        ids = [self.id, *(self.like(other).id for other in others)]
        return self.code.emit(Op.ExtInst, type_ or self.type, self.code.ctx.edit.import_glsl(), number, *ids)

    def test(self, opcode: int, *others: Value | float) -> Value:
        ids = [self.id, *(self.like(other).id for other in others)]
        declare = self.code.ctx.declare
        return self.code.emit(opcode, declare.shaped_like(self.type, declare.bool_type()), *ids)

    def convert(self, opcode: int, scalar: Type) -> Value:
        return self.code.emit(opcode, self.code.ctx.declare.shaped_like(self.type, scalar), self.id)

    def as_width(self, width: int) -> Value:
        if width == self.width:
            return self
        return self.convert(Op.FConvert, self.code.ctx.declare.float_type(width))

    def unless(self, condition: Value, other: Value | float) -> Value:
        """This value, but `other` where the condition holds."""
        return self.code.emit(Op.Select, self.type, self.like(condition).id, self.like(other).id, self.id)

    def parts(self) -> list[Value]:
        """The components of a vector or the columns of a matrix. A scalar is its only part."""
        type_ = self.type
        if type_.is_scalar:
            return [self]
        return [self.code.emit(Op.CompositeExtract, type_.element, self.id, n) for n in range(type_.count)]

    def equals(self, other: Value | float) -> Value:
        return self.test(Op.FOrdEqual, other)

    def __add__(self, other: Value | float) -> Value:
        return self.apply(Op.FAdd, other)

    def __sub__(self, other: Value | float) -> Value:
        return self.apply(Op.FSub, other)

    def __mul__(self, other: Value | float) -> Value:
        return self.apply(Op.FMul, other)

    def __truediv__(self, other: Value | float) -> Value:
        return self.apply(Op.FDiv, other)

    def __rsub__(self, other: float) -> Value:
        return self.like(other) - self

    def __rtruediv__(self, other: float) -> Value:
        return self.like(other) / self

    def __neg__(self) -> Value:
        return self.apply(Op.FNegate)

    def __abs__(self) -> Value:
        return self.glsl(Glsl.FAbs)

    def __lt__(self, other: Value | float) -> Value:
        return self.test(Op.FOrdLessThan, other)

    def __le__(self, other: Value | float) -> Value:
        return self.test(Op.FOrdLessThanEqual, other)

    def __gt__(self, other: Value | float) -> Value:
        return self.test(Op.FOrdGreaterThan, other)

    def __ge__(self, other: Value | float) -> Value:
        return self.test(Op.FOrdGreaterThanEqual, other)

    def __and__(self, other: Value) -> Value:
        return self.apply(Op.LogicalAnd, other)

    def __or__(self, other: Value) -> Value:
        return self.apply(Op.LogicalOr, other)
