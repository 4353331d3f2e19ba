"""Gives a value a slot of its own."""

from collections.abc import Iterator, Sequence

from fuzzcore.expressions.drawing import is_only_a_root
from fuzzcore.expressions.evaluation import column
from fuzzcore.expressions.tree import Application, Expression, splat
from fuzzcore.expressions.types import FLOAT, UINT, like, vector
from fuzzcore.generator.generation import Generation
from fuzzcore.interpreter.values import scalars
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

_PARTS_CHECKED = 2
#: The percentage of checked values that later expressions may use.
_REUSED = 25


def check_expression(g: Generation) -> None:
    """Only the root is stored, since many folds need their operands to have a single use."""
    depth = g.rng.between(max(1, g.mix.depth - 1), g.mix.depth)
    root = g.trees.root(depth, otherwise=g.mix.scalar_or_vector(bools=0))
    kept = check(g, root)
    if g.rng.percent(_REUSED) and not is_only_a_root(root):
        g.scope.values.append(kept)


def check_id(g: Generation, type_: Type, id_: Id) -> None:
    check(g, g.unknown(type_, id_))


def check(g: Generation, value: Expression, most_parts: int = _PARTS_CHECKED) -> Expression:
    """One that the program has no way to store is only computed. Gives what stands for it afterwards."""
    value, type_ = g.values.kept(value), value.type
    if not type_.is_scalar_or_vector:
        parts = [Application("CompositeExtract", part, (value,), (n,)) for n, part in enumerate(type_.parts)]
        parts = list(filter(g.mix.takes_all, g.rng.shuffled(parts)))[:most_parts]
        g.checks += not parts
        for part in parts:
            check(g, part, most_parts)
        return value
    g.checks += 1
    ways = [
        way
        for way in _conversions(g, value)
        if all(map(g.mix.takes_all, way)) and g.stage.can_store(way[0].type)
    ]
    is_stored_as_it_is = g.stage.can_store(type_) and (
        not type_.has_floats or type_.scalar is FLOAT or _has_sure_bits(value)
    )
    if is_stored_as_it_is and (type_.scalar.width == 32 or not (ways and g.mix.roll("results.widened"))):
        ways = [[value]]
    for n, stored in enumerate(g.rng.choice(ways) if ways else ()):
        g.stage.store(g.scope.number, stored.type, g.emit(stored), column(stored), is_counted=not n)
    return value


def _has_sure_bits(value: Expression) -> bool:
    return all(isinstance(x, float) and x for x in scalars(tuple(column(value) or [None])))


def _conversions(g: Generation, value: Expression) -> Iterator[Sequence[Expression]]:
    """Ways to make words of it. There are several, so that no one bug on the way spoils every slot."""
    type_, scalar, words = value.type, value.type.scalar, like(value.type, UINT)
    if scalar.is_float:
        if scalar is not FLOAT:
            yield [Application("FConvert", like(type_, FLOAT), (value,))]
    elif scalar.is_bool:
        yes, no = g.rng.choice(((1, 0), (1, 0), (0xFFFFFFFF, 0), (3, 8)))
        yield [Application("Select", words, (value, splat(words, yes), splat(words, no)))]
        if not g.mix.allows("op.Select.i32"):
            floats = like(type_, FLOAT)
            yield [Application("Select", floats, (value, splat(floats, 1.0), splat(floats, 0.0)))]
    elif scalar.width == 32:
        if scalar is not UINT:
            yield [Application("Bitcast", words, (value,))]
    elif scalar.width < 32:
        yield from ([Application(name, words, (value,))] for name in ("UConvert", "SConvert"))
    else:
        if type_.size <= 2:
            yield [Application("Bitcast", vector(UINT, 2 * type_.size), (value,))]
        shift = "ShiftRightArithmetic" if scalar.signed else "ShiftRightLogical"
        high = Application(shift, type_, (value, splat(type_, 32)))
        yield [Application("UConvert", words, (half,)) for half in (value, high)]
