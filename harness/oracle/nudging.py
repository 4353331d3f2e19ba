"""Rewrites a module so that each float that Vulkan lets vary does vary.

If the output stays the same under several such rewrites, no lawful difference is likely to reach it.
"""

from collections.abc import Callable

from fuzzcore.context import Context
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import Decoration, Glsl, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type

#: Correctly rounded, though in a direction and an order that a driver chooses. Exact results stay exact.
_ROUNDED = frozenset(
    {
        *(Op.FAdd, Op.FSub, Op.FMul, Op.Dot, Op.OuterProduct, Op.VectorTimesScalar, Op.MatrixTimesScalar),
        *(Op.VectorTimesMatrix, Op.MatrixTimesVector, Op.MatrixTimesMatrix, Op.ConvertSToF, Op.ConvertUToF),
        *(Op.FConvert, Op.DPdx, Op.DPdy, Op.Fwidth, Op.GroupNonUniformFAdd, Op.GroupNonUniformFMul),
        *(Op.DPdxFine, Op.DPdyFine, Op.FwidthFine, Op.DPdxCoarse, Op.DPdyCoarse, Op.FwidthCoarse),
    }
)
_ROUNDED_GLSL = frozenset({Glsl.Fma, Glsl.FMix, Glsl.Cross, Glsl.Determinant, Glsl.Reflect})
#: The error that Vulkan allows, in units of the last place.
_APPROXIMATE_GLSL = {
    **dict.fromkeys((Glsl.Sin, Glsl.Cos, Glsl.Tan, Glsl.Asin, Glsl.Acos, Glsl.Atan, Glsl.Atan2), 4096),
    **dict.fromkeys((Glsl.Sinh, Glsl.Cosh, Glsl.Tanh, Glsl.Asinh, Glsl.Acosh, Glsl.Atanh), 16),
    **dict.fromkeys((Glsl.Pow, Glsl.Exp, Glsl.Exp2, Glsl.Log, Glsl.Log2, Glsl.MatrixInverse), 16),
    **dict.fromkeys((Glsl.Sqrt, Glsl.InverseSqrt, Glsl.Length, Glsl.Distance, Glsl.Normalize), 4),
    **dict.fromkeys((Glsl.SmoothStep, Glsl.Refract, Glsl.Radians, Glsl.Degrees), 4),
    **dict.fromkeys(
        (Glsl.UnpackUnorm4x8, Glsl.UnpackSnorm4x8, Glsl.UnpackUnorm2x16, Glsl.UnpackSnorm2x16), 2
    ),
}
#: The conformance suite lets each part be off by one.
_NORMALISING = frozenset({Glsl.PackUnorm4x8, Glsl.PackSnorm4x8, Glsl.PackUnorm2x16, Glsl.PackSnorm2x16})
_DIVISIONS = frozenset({Op.FDiv, Op.FMod, Op.FRem})
_MANTISSA_BITS = {16: 10, 32: 23, 64: 52}
#: A result whose last bits are all zero was most likely not rounded.
_LAST_BITS = 4
_RELAXED_BITS = 13


def nudged(spirv: bytes, is_up: Callable[[], bool], relaxed: bool) -> bytes | None:
    """None if nothing in it may vary. With `relaxed`, `RelaxedPrecision` counts as 16 bits, as on a GPU."""
    ctx = Context(spirv)
    nudger = _Nudger(ctx, is_up)
    for instruction in ctx.instructions():
        if ctx.value(instruction.result):
            nudger.consider(
                instruction, relaxed and ctx.is_decorated(instruction.result, Decoration.RelaxedPrecision)
            )
    changed = write_module(ctx.module)
    return changed if changed != spirv else None


class _Nudger:
    def __init__(self, ctx: Context, is_up: Callable[[], bool]) -> None:
        self._ctx, self._is_up = ctx, is_up

    def consider(self, instruction: Instruction, is_relaxed: bool) -> None:
        ctx, opcode = self._ctx, instruction.opcode
        type_, glsl = ctx.type_of(instruction.result), ctx.glsl_opcode(instruction)
        if not type_.is_plain or opcode == Op.Phi:
            return
        self._before = instruction
        if type_.scalar.is_int and is_relaxed and type_.scalar.width == 32:
            extract = Op.BitFieldSExtract if type_.scalar.signed else Op.BitFieldUExtract
            self._replace(
                instruction,
                lambda v: self._emit(extract, type_, v, ctx.declare.uint(0), ctx.declare.uint(16)),
            )
        elif glsl in _NORMALISING:
            self._replace(
                instruction, lambda v: self._emit(Op.BitwiseXor, type_, v, ctx.declare.constant(type_, 1))
            )
        elif opcode == Op.Bitcast and type_.scalar.is_int and type_.scalar.width == 32:
            source = ctx.type_of(instruction.operands[0])
            if source.scalar.is_float and source.count == type_.count:
                self._replace(instruction, self._with_other_zero)
        elif not type_.scalar.is_float:
            return
        elif opcode in _DIVISIONS:
            # Every device divides by a power of two exactly. A remainder jumps where its quotient is whole.
            dividend, divisor = instruction.operands
            inexact = self._has_bits(divisor, _MANTISSA_BITS[32])
            ctx.edit.set_operand(
                instruction, 0, self._scaled(dividend, 1 << _RELAXED_BITS if is_relaxed else 2, inexact)
            )
        elif glsl in _APPROXIMATE_GLSL:
            units = max(_APPROXIMATE_GLSL[glsl], is_relaxed << _RELAXED_BITS)
            self._replace(instruction, lambda value: self._scaled(value, units, 0))
        elif is_relaxed:
            self._replace(
                instruction, lambda value: self._if_rounded(value, _RELAXED_BITS, 1 << _RELAXED_BITS)
            )
        elif opcode in _ROUNDED or glsl in _ROUNDED_GLSL:
            self._replace(instruction, lambda value: self._if_rounded(value, _LAST_BITS, 1))

    def _replace(self, instruction: Instruction, change: Callable[[Id], Id]) -> None:
        uses, listed = self._ctx.uses(instruction.result), instruction.owner.instructions
        self._before = listed[listed.index(instruction) + 1]
        changed = change(instruction.result)
        for user, slot in uses:
            self._ctx.edit.set_operand(user, slot, changed)

    def _emit(self, opcode: int, type_: Type, *operands: int) -> Id:
        return self._ctx.edit.emit(self._before, opcode, type_.id, *operands)

    def _with_other_zero(self, bits: Id) -> Id:
        """The bits of a float, with the other sign if it is a zero."""
        declare, type_ = self._ctx.declare, self._ctx.type_of(bits)
        size = self._emit(Op.BitwiseAnd, type_, bits, declare.constant(type_, (1 << 31) - 1))
        truths = declare.shaped_like(type_, declare.bool_type())
        is_zero = self._emit(Op.IEqual, truths, size, declare.zero(type_))
        flipped = self._emit(Op.BitwiseXor, type_, bits, declare.constant(type_, 1 << 31))
        return self._emit(Op.Select, type_, is_zero, flipped, bits)

    def _if_rounded(self, value: Id, bits: int, units: int) -> Id:
        type_ = self._ctx.type_of(value)
        if not type_.is_matrix:
            return self._scaled(value, units, self._has_bits(value, bits))
        columns = [self._emit(Op.CompositeExtract, type_.element, value, n) for n in range(type_.count)]
        return self._emit(Op.CompositeConstruct, type_, *(self._if_rounded(c, bits, units) for c in columns))

    def _has_bits(self, value: Id, bits: int) -> Id:
        """Whether any of the last bits is set. 0, which stands for yes, for other widths than 32."""
        declare, type_ = self._ctx.declare, self._ctx.type_of(value)
        if type_.scalar.width != 32:
            return 0
        words = declare.shaped_like(type_, declare.int_type())
        as_words = self._emit(Op.Bitcast, words, value)
        last = self._emit(Op.BitwiseAnd, words, as_words, declare.constant(words, (1 << bits) - 1))
        return self._emit(
            Op.INotEqual, declare.shaped_like(type_, declare.bool_type()), last, declare.zero(words)
        )

    def _scaled(self, value: Id, units: int, condition: Id) -> Id:
        declare, type_ = self._ctx.declare, self._ctx.type_of(value)
        step = min(0.01, units * 2.0 ** -_MANTISSA_BITS[type_.scalar.width])
        factor = 1 + step if self._is_up() else 1 - step
        if type_.is_matrix:
            return self._emit(Op.MatrixTimesScalar, type_, value, declare.constant(type_.scalar, factor))
        scaled = self._emit(Op.FMul, type_, value, declare.constant(type_, factor))
        self._ctx.edit.decorate(scaled, Decoration.NoContraction)
        return self._emit(Op.Select, type_, condition, scaled, value) if condition else scaled
