from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.round_trips._builder import Builder, Number, allowed_numbers, has_bits
from fuzzcore.transformations.round_trips._uses import Use, draw_uses

_MOST_PIECES = 4
#: From an unsigned integer to each encoding, and back.
_CONVERSIONS = {
    "unsigned": (Op.UConvert, Op.UConvert),
    "signed": (Op.SConvert, Op.SConvert),
    "float": (Op.ConvertUToF, Op.ConvertFToU),
}


class ConvertAndBack(Transformation, kind="convert_and_back"):
    """Convert an operand to a wider type and back, or in pieces to a narrower one.

    A boolean becomes 0 or 1. A float goes as a number through a wider float, and as bits through integers.
    """

    use: Use
    through: Number

    def applicable(self, ctx: Context) -> bool:
        type_ = self.use.type(ctx)
        if type_ is None or not self.through.is_allowed(ctx) or not _can_convert(ctx, type_, self.through):
            return False
        # Converting a float that does not fit an integer may do anything, and an undefined one may not fit.
        return not (type_.scalar.is_int and self.through.is_float) or self.use.is_defined(ctx)

    def is_inexact(self, ctx: Context) -> bool:
        """A conversion between floats may flush a denormal, and need not keep a NaN or the sign of a zero."""
        type_ = self.use.type(ctx)
        return type_ is not None and type_.has_floats and self.through.is_float

    def apply(self, ctx: Context) -> None:
        self.use.reroute(ctx, self._trip)

    def _trip(self, code: Builder, value: Id) -> Id:
        ctx, type_ = code.ctx, code.ctx.type_of(value)
        middle = self.through.declare(ctx, type_.size)
        if type_.scalar.is_bool:
            one, zero = ctx.declare.constant(middle, 1), ctx.declare.constant(middle, 0)
            differs = Op.FOrdNotEqual if self.through.is_float else Op.INotEqual
            return code.emit(differs, type_, code.emit(Op.Select, middle, value, one, zero), zero)
        if type_.has_floats and self.through.is_float:
            return code.emit(Op.FConvert, type_, code.emit(Op.FConvert, middle, value))
        return code.on_bits(value, lambda bits: self._in_pieces(code, bits, middle))

    def _in_pieces(self, code: Builder, bits: Id, middle: Type) -> Id:
        type_, size = code.ctx.type_of(bits), _exact_bits(self.through)
        there, back = _CONVERSIONS[self.through.encoding]
        is_cut, whole = size < type_.scalar.width, 0
        for offset in range(0, type_.scalar.width, size):
            piece = code.with_constant(Op.ShiftRightLogical, bits, offset) if offset else bits
            if is_cut and self.through.is_float:
                piece = code.with_constant(Op.BitwiseAnd, piece, (1 << size) - 1)
            piece = code.emit(back, type_, code.emit(there, middle, piece))
            if is_cut and middle.scalar.signed:
                piece = code.with_constant(Op.BitwiseAnd, piece, (1 << size) - 1)
            if offset:
                piece = code.like(Op.BitwiseOr, whole, code.with_constant(Op.ShiftLeftLogical, piece, offset))
            whole = piece
        return whole


def _exact_bits(number: Number) -> int:
    """Any integer of this many bits fits. The significand of a float is more than half of it."""
    return number.width // 2 if number.is_float else number.width


def _can_convert(ctx: Context, type_: Type, through: Number) -> bool:
    scalar = type_.scalar
    if not type_.is_scalar_or_vector or scalar.is_bool:
        return type_.is_scalar_or_vector
    if scalar.is_float and through.is_float:
        return through.width > scalar.width
    return (
        has_bits(ctx, type_)
        and (through.is_float or through.width != scalar.width)
        and scalar.width <= _MOST_PIECES * _exact_bits(through)
    )


@fuzzer_pass(chance=(10, 40), recommends=("obfuscate_constants", "apply_id_synonyms"))
def convert_operands_and_back(run: PassRun) -> None:
    """Send operands through the other types of number that the module's capabilities allow."""
    ctx, numbers = run.ctx, allowed_numbers(run.ctx)
    for use, type_ in draw_uses(run, lambda type_: type_.is_scalar_or_vector):
        if choices := [number for number in numbers if _can_convert(ctx, type_, number)]:
            run.attempt(ConvertAndBack(use, run.rng.choice(choices)))
