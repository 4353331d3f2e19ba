"""Straight-line code on the bits of numbers.

None of it is relaxed, so it keeps every bit of an operand that is. A float is only ever cast to its bits
and back, and bits become another float only once they are those of a normal number: a denormal may be
flushed, a NaN changed, and a zero may lose its sign.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple, get_args

from fuzzcore.analysis.type_table import allows_arithmetic
from fuzzcore.context import Context
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type

Trip = Callable[[Id], Id]
Encoding = Literal["unsigned", "signed", "float"]


class Number(NamedTuple):
    """A scalar type, which the module need not have declared."""

    encoding: Encoding
    width: int

    @property
    def is_float(self) -> bool:
        return self.encoding == "float"

    def is_allowed(self, ctx: Context) -> bool:
        return allows_arithmetic(ctx.capabilities, Op.TypeFloat if self.is_float else Op.TypeInt, self.width)

    def declare(self, ctx: Context, count: int) -> Type:
        """A scalar if the count is 1, or else a vector."""
        if self.is_float:
            scalar = ctx.declare.float_type(self.width)
        else:
            scalar = ctx.declare.int_type(self.width, self.encoding == "signed")
        return ctx.declare.vector_type(scalar, count) if count > 1 else scalar


def allowed_numbers(ctx: Context) -> list[Number]:
    numbers = (Number(encoding, width) for encoding in get_args(Encoding) for width in (8, 16, 32, 64))
    return [number for number in numbers if number.is_allowed(ctx)]


def has_bits(ctx: Context, type_: Type) -> bool:
    """Whether it is a number or a vector of them, and the module may have integers as wide."""
    return type_.is_scalar_or_vector and allows_arithmetic(ctx.capabilities, Op.TypeInt, type_.scalar.width)


class Builder:
    def __init__(self, ctx: Context, before: Instruction) -> None:
        self.ctx = ctx
        self.before = before

    def emit(self, opcode: int, type_: Type, *operands: int) -> Id:
        return self.ctx.edit.emit(self.before, opcode, type_.id, *operands)

    def glsl(self, opcode: int, type_: Type, *arguments: Id) -> Id:
        return self.emit(Op.ExtInst, type_, self.ctx.edit.import_glsl(), opcode, *arguments)

    def like(self, opcode: int, first: Id, *others: Id) -> Id:
        """An operation whose result has the type of its first operand."""
        return self.emit(opcode, self.ctx.type_of(first), first, *others)

    def with_constant(self, opcode: int, value: Id, number: int) -> Id:
        return self.like(opcode, value, self.ctx.declare.constant(self.ctx.type_of(value), number))

    def cast(self, value: Id, type_: Type) -> Id:
        return value if self.ctx.type_of(value) is type_ else self.emit(Op.Bitcast, type_, value)

    def on_bits(self, value: Id, trip: Trip) -> Id:
        """Send a value that `has_bits` on a trip for unsigned integers."""
        type_ = self.ctx.type_of(value)
        bits = self.cast(value, Number("unsigned", type_.scalar.width).declare(self.ctx, type_.size))
        return self.cast(trip(bits), type_)

    def with_bits_forced(self, bits: Id, ones: int, zeros: int, trip: Trip) -> Id:
        """Take a trip that is exact only when some bits are set and others clear, then put those back."""
        forced = self.with_constant(Op.BitwiseOr, bits, ones)
        if zeros:
            forced = self.with_constant(Op.BitwiseAnd, forced, ~zeros)
        return self.like(Op.BitwiseXor, trip(forced), self.like(Op.BitwiseXor, forced, bits))
