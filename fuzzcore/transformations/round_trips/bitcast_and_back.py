from functools import partial

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.round_trips._builder import Builder, Number, allowed_numbers
from fuzzcore.transformations.round_trips._uses import Use, draw_uses

_LONGEST_ROUTE = 3


class BitcastAndBack(Transformation, kind="bitcast_and_back"):
    """Cast an operand through other scalars and vectors with as many bits, and back to its own type.

    For a stay in a float its bits are made those of a normal number, which is negated. Both are then undone
    on the bits.
    """

    use: Use
    #: The component of each type on the way.
    route: tuple[Number, ...]

    def applicable(self, ctx: Context) -> bool:
        type_ = self.use.type(ctx)
        if type_ is None or not _is_numeric(type_) or not 0 < len(self.route) <= _LONGEST_ROUTE:
            return False
        if not all(_can_hold(ctx, number, type_) for number in self.route):
            return False
        if all(_is_own(number, type_) for number in self.route):
            return False
        # An undefined component would spoil the others that share a wider one with it.
        return all(number.width <= type_.scalar.width for number in self.route) or self.use.is_defined(ctx)

    def apply(self, ctx: Context) -> None:
        self.use.reroute(ctx, self._trip)

    def _trip(self, code: Builder, value: Id) -> Id:
        ctx, type_ = code.ctx, code.ctx.type_of(value)
        for number in self.route:
            count = _count(number, type_)
            if number.is_float:
                bits = code.cast(value, Number("unsigned", number.width).declare(ctx, count))
                # An exponent that starts with 01 is neither that of a denormal nor that of a NaN.
                negated = partial(_negate_twice, code, number.declare(ctx, count))
                value = code.with_bits_forced(bits, 1 << number.width - 3, 1 << number.width - 2, negated)
            else:
                value = code.cast(value, number.declare(ctx, count))
        return code.cast(value, type_)


def _negate_twice(code: Builder, floats: Type, bits: Id) -> Id:
    negated = code.cast(code.like(Op.FNegate, code.cast(bits, floats)), code.ctx.type_of(bits))
    return code.with_constant(Op.BitwiseXor, negated, 1 << floats.scalar.width - 1)


def _is_numeric(type_: Type) -> bool:
    return type_.is_scalar_or_vector and not type_.scalar.is_bool


def _is_own(number: Number, type_: Type) -> bool:
    """Whether the cast would be to the type itself, and so none."""
    scalar = type_.scalar
    return scalar.is_int and number == ("signed" if scalar.signed else "unsigned", scalar.width)


def _count(number: Number, type_: Type) -> int:
    """0 if no whole number of components has as many bits as the type."""
    count, rest = divmod(type_.size * type_.scalar.width, number.width)
    return 0 if rest else count


def _can_hold(ctx: Context, number: Number, type_: Type) -> bool:
    return (
        number.is_allowed(ctx)
        and Number("unsigned", number.width).is_allowed(ctx)
        and 1 <= _count(number, type_) <= 4
    )


@fuzzer_pass(chance=(10, 40), recommends=("obfuscate_constants", "apply_id_synonyms"))
def bitcast_operands_and_back(run: PassRun) -> None:
    """Send operands through casts, to every shape that the module's capabilities allow."""
    ctx, rng, numbers = run.ctx, run.rng, allowed_numbers(run.ctx)
    for use, type_ in draw_uses(run, _is_numeric):
        if stops := [number for number in numbers if _can_hold(ctx, number, type_)]:
            route = tuple(rng.choice(stops) for _ in range(rng.between(1, _LONGEST_ROUTE)))
            run.attempt(BitcastAndBack(use, route))
