"""The types that an operation's operands may have, for a given result."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzzcore.expressions import types
from fuzzcore.expressions.types import BOOL, COUNTS, INT, UINT, like, matrix, vector
from fuzzcore.rng import Rng
from fuzzcore.spirv.types import Type


class Signature(NamedTuple):
    result: Type
    operands: tuple[Type, ...]
    literals: tuple[int, ...] = ()
    #: For an instruction whose result is a struct of two: which of them is wanted.
    member: int | None = None


class TypeChoices:
    """The types of one program. It prefers a few widths, so that its values meet, but may use all allowed."""

    def __init__(
        self, rng: Rng, int_widths: Sequence[int], float_widths: Sequence[int], version: int
    ) -> None:
        self.rng, self.version = rng, version
        self.int_widths, self.float_widths = int_widths, float_widths
        self.preferred_ints, self.preferred_floats = int_widths, float_widths
        #: The numbers of components that it prefers. A scalar has one.
        self.counts: Sequence[int] = (1,)
        #: The percentage of operands whose signedness is drawn anew, where it is free.
        self.mixed_signs = 30
        #: The percentage of its values that are floats.
        self.floats = 0
        #: Its matrices, arrays and structs.
        self.aggregates: list[Type] = []

    def allows(self, type_: Type) -> bool:
        scalar = type_.scalar
        return scalar.is_bool or scalar.width in (self.int_widths if scalar.is_int else self.float_widths)

    def prefers(self, type_: Type) -> bool:
        scalar = type_.scalar
        if type_.is_matrix:
            return type_ in self.aggregates
        widths = self.preferred_ints if scalar.is_int else self.preferred_floats
        return (type_.count or 1) in self.counts and (scalar.is_bool or scalar.width in widths)

    def integer(self) -> Type:
        return types.integer(self.rng.choice(self.preferred_ints), self.rng.coin())

    def index(self) -> Type:
        """For a count, an offset or an index."""
        return self.integer() if self.rng.percent(25) else self.rng.choice((UINT, INT))

    def floating(self) -> Type:
        return types.floating(self.rng.choice(self.preferred_floats))

    def count(self) -> int:
        """Of a vector."""
        count = self.rng.choice(self.counts)
        return count if count > 1 else self.rng.choice(COUNTS)

    def any_sign(self, type_: Type) -> Type:
        if type_.scalar.is_int and self.rng.percent(self.mixed_signs):
            return like(type_, types.integer(type_.scalar.width, self.rng.coin()))
        return type_

    def path(self, whole: Type, part: Type) -> tuple[int, ...]:
        """To a part of that type, which there has to be."""
        if whole is part:
            return ()
        n = self.rng.choice([n for n in range(whole.count) if types.contains(whole.component(n), part)])
        return (n, *self.path(whole.component(n), part))


#: None if the program's types allow no operands.
Shape = Callable[[TypeChoices, Type], Signature | None]


def same(count: int) -> Shape:
    return lambda choices, result: Signature(result, (result,) * count)


def any_signs(count: int) -> Shape:
    return lambda choices, result: Signature(result, tuple([choices.any_sign(result) for _ in range(count)]))


def fixed(*operands: Type) -> Shape:
    return lambda choices, result: Signature(result, operands) if all(map(choices.allows, operands)) else None


def of_integers(count: int) -> Shape:
    """With as many components as the result, and one width of their own."""

    def shape(choices: TypeChoices, result: Type) -> Signature:
        operand = like(result, choices.integer())
        return Signature(result, tuple([choices.any_sign(operand) for _ in range(count)]))

    return shape


def of_floats(count: int) -> Shape:
    return lambda choices, result: Signature(result, (like(result, choices.floating()),) * count)


def of_vectors(count: int, may_be_scalars: bool = False) -> Shape:
    def shape(choices: TypeChoices, result: Type) -> Signature:
        length = choices.rng.choice(choices.counts) if may_be_scalars else choices.count()
        return Signature(result, (vector(result, length),) * count)

    return shape


def shift(choices: TypeChoices, result: Type) -> Signature:
    count = like(result, choices.index()) if choices.rng.coin() else choices.any_sign(result)
    return Signature(result, (choices.any_sign(result), count))


def bit_field(bases: int) -> Shape:
    return lambda choices, result: Signature(result, (*(result,) * bases, choices.index(), choices.index()))


def bit_count(choices: TypeChoices, result: Type) -> Signature:
    return Signature(result, (choices.any_sign(like(result, UINT)),))


def two_results(choices: TypeChoices, result: Type) -> Signature:
    return Signature(types.struct((result, result)), (result, result), (), choices.rng.below(2))


def modf(choices: TypeChoices, result: Type) -> Signature:
    return Signature(types.struct((result, result)), (result,), (), choices.rng.below(2))


def frexp(choices: TypeChoices, result: Type) -> Signature:
    if result.has_floats:
        return Signature(types.struct((result, like(result, INT))), (result,), (), 0)
    operand = like(result, choices.floating())
    return Signature(types.struct((operand, result)), (operand,), (), 1)


def ldexp(choices: TypeChoices, result: Type) -> Signature:
    return Signature(result, (result, like(result, choices.index())))


def resize(choices: TypeChoices, result: Type) -> Signature | None:
    is_int = result.scalar.is_int
    preferred = choices.preferred_ints if is_int else choices.preferred_floats
    allowed = choices.int_widths if is_int else choices.float_widths
    for widths in (preferred, allowed):
        if others := [width for width in widths if width != result.scalar.width]:
            width = choices.rng.choice(others)
            scalar = types.integer(width, choices.rng.coin()) if is_int else types.floating(width)
            return Signature(result, (like(result, scalar),))
    return None


def bitcast(choices: TypeChoices, result: Type) -> Signature | None:
    bits, rng = result.size * result.scalar.width, choices.rng
    is_from_floats = rng.percent(min(50, choices.floats))
    for width in rng.shuffled(choices.float_widths if is_from_floats else choices.int_widths):
        if bits % width or bits // width > 4:
            continue
        count = bits // width
        scalar = types.floating(width) if is_from_floats else types.integer(width, rng.coin())
        if vector(scalar, count) is result and not is_from_floats:
            scalar = types.integer(width, not scalar.signed)
        if vector(scalar, count) is not result and max(count, result.size) % min(count, result.size) == 0:
            return Signature(result, (vector(scalar, count),))
    return None


def integer_dot(signs: tuple[bool, bool], accumulates: bool) -> Shape:
    def shape(choices: TypeChoices, result: Type) -> Signature:
        rng, accumulator = choices.rng, (result,) if accumulates else ()
        widths = [width for width in choices.int_widths if width <= result.width]
        if rng.percent(35) or not widths:
            return Signature(result, (UINT, UINT, *accumulator), (0,))
        width = rng.choice(widths)
        count = 4 if width == 8 and rng.coin() else choices.count()
        return Signature(result, (*(vector(types.integer(width, s), count) for s in signs), *accumulator))

    return shape


def with_scalar(count: int) -> Shape:
    """Some like the result, and then a scalar."""
    return lambda choices, result: Signature(result, (*(result,) * count, result.scalar))


def matrix_times_vector(choices: TypeChoices, result: Type) -> Signature:
    count = choices.count()
    return Signature(result, (matrix(result, count), vector(result.scalar, count)))


def vector_times_matrix(choices: TypeChoices, result: Type) -> Signature:
    column = vector(result.scalar, choices.count())
    return Signature(result, (column, matrix(column, result.count)))


def matrix_times_matrix(choices: TypeChoices, result: Type) -> Signature:
    n = choices.count()
    return Signature(result, (matrix(result.element, n), matrix(vector(result.scalar, n), result.count)))


def outer_product(choices: TypeChoices, result: Type) -> Signature:
    return Signature(result, (result.element, vector(result.scalar, result.count)))


def transpose(choices: TypeChoices, result: Type) -> Signature:
    return Signature(result, (matrix(vector(result.scalar, result.count), result.element.count),))


def select(choices: TypeChoices, result: Type) -> Signature | None:
    if choices.version >= 4 and (not result.is_vector or choices.rng.percent(30)):
        return Signature(result, (BOOL, result, result))
    return Signature(result, (like(result, BOOL), result, result)) if result.is_scalar_or_vector else None


def construct(choices: TypeChoices, result: Type) -> Signature:
    if not result.is_vector or choices.rng.coin():
        return Signature(result, tuple(map(result.component, range(result.count))))
    first = choices.rng.between(1, result.count - 1)
    return Signature(result, (vector(result.scalar, first), vector(result.scalar, result.count - first)))


def extract(choices: TypeChoices, result: Type) -> Signature | None:
    wholes = [whole for whole in choices.aggregates if whole is not result and types.contains(whole, result)]
    if result.is_scalar:
        wholes.append(vector(result, choices.count()))
    if not wholes:
        return None
    whole = choices.rng.choice(wholes)
    return Signature(result, (whole,), choices.path(whole, result))


def insert(choices: TypeChoices, result: Type) -> Signature:
    part, path = result, list[int]()
    while not path or (part.is_composite and choices.rng.percent(60)):
        path.append(choices.rng.below(part.count))
        part = part.component(path[-1])
    return Signature(result, (part, result), tuple(path))


def shuffle(choices: TypeChoices, result: Type) -> Signature:
    first, second = (vector(result.scalar, choices.count()) for _ in range(2))
    picks = [choices.rng.below(first.count + second.count) for _ in range(result.count)]
    return Signature(result, (first, second), tuple(picks))


def extract_dynamic(choices: TypeChoices, result: Type) -> Signature:
    return Signature(result, (vector(result, choices.count()), choices.index()))


def insert_dynamic(choices: TypeChoices, result: Type) -> Signature:
    return Signature(result, (result, result.scalar, choices.index()))
