"""The expressions that are a step simpler than one. The simplest that is wrong alike stands for its bug.

So what does not matter to a bug is left out of its key by trying: a vector becomes a scalar, another width
becomes 32 bits, a constant becomes a load, and an edge value becomes an ordinary one.
"""

from collections.abc import Callable, Iterator
from itertools import permutations, repeat

from fuzzcore.expressions.evaluation import evaluate
from fuzzcore.expressions.operations import Fact
from fuzzcore.expressions.tree import (
    Application,
    Expression,
    Leaf,
    Source,
    applications,
    is_global,
    is_loaded,
    leaves,
    rebuilt,
    subtrees,
)
from fuzzcore.expressions.types import (
    BOOL,
    Bits,
    bits_of,
    floating,
    integer,
    like,
    nested,
    value_of,
    vector,
    with_scalars,
)
from fuzzcore.interpreter.values import signed
from fuzzcore.spirv.types import Type

#: Each from the simplest.
_SOURCES: tuple[Source, ...] = ("uniform", "varying", "constant", "null", "spec", "undef")
_WIDTHS = (0, 32, 16, 64, 8)
#: By the kind of number: comparisons that can show a value to be misjudged. The first stands for them all.
_COMPARISONS = {
    "bool": ("LogicalEqual", "LogicalNotEqual", "LogicalOr"),
    "float": ("FOrdEqual", "FOrdNotEqual", "FOrdLessThanEqual"),
    "int": ("IEqual", "INotEqual", "SLessThanEqual", "UGreaterThanEqual"),
}
_EQUALITIES = tuple(names[0] for names in _COMPARISONS.values())
#: Numbers that no compiler treats specially, and that are easy to check in one's head.
_ORDINARY_INTEGERS, _ORDINARY_FLOATS = (7, -7, 3, 100, -100), (3.0, -3.0, 0.75, 7.0, -0.75)


def complexity(expression: Expression) -> tuple[int, ...]:
    """What "simpler" means. All but the last are part of a key."""
    nodes, inner = list(subtrees(expression)), applications(expression)
    return (
        len(inner),
        len(inner) > 1 and inner[-1].name not in _EQUALITIES,
        sum(node.name not in ("CompositeConstruct", "CopyObject") for node in inner),
        sum(len(node.operands) for node in inner),
        sum(len(node.type.scalars) - 1 for node in nodes),
        sum(is_global(node) != _is_constant_vector(node) for node in inner),
        sum(len(node.decorations) for node in inner),
        sum(map(is_loaded, _uses(expression))) - sum(map(is_loaded, leaves(expression))),
        sum(_SOURCES.index(leaf.source) for leaf in _uses(expression)),
        sum(_WIDTHS.index(node.type.scalars[0].width) for node in nodes),
        ("", "the other sign", "mixed signs").index(signs_of(expression)),
        sum(_is_out_of_order(node) for node in inner),
        sum(bool(edge_value(leaf)) + (leaf.default is not None) for leaf in leaves(expression)),
        sum(leaf.bits not in _ordinary(leaf) for leaf in leaves(expression)),
    )


def signs_of(expression: Expression) -> str:
    """How its integers differ from those that its opcodes suggest, where they could be of either sign."""
    operations = [node.operation for node in applications(expression)]
    signs = {scalar.signed for scalar in _scalars(expression) if scalar.is_int}
    if not signs or any(o.facts & {Fact.FIXED_SIGNS, Fact.FIXED_WIDTHS} for o in operations):
        return ""
    if len(signs) > 1:
        return "mixed signs"
    is_unsigned = any(operation.is_signed is False for operation in operations)
    return "" if signs.pop() != is_unsigned else "the other sign"


def edge_value(leaf: Leaf) -> str:
    """The name of its value, if a compiler may have a rule for just that. Otherwise ""."""
    scalar = leaf.type.scalar
    if not _ordinary(leaf) or len(numbers := set(leaf.bits) if leaf.type.parts else {leaf.bits}) > 1:
        return ""
    bits, top = numbers.pop(), 1 << scalar.width - 1
    if scalar.is_float:
        return {0: "0", 1: "1", -1: "-1"}.get(value_of(scalar, bits), "")
    named = {0: "0", 1: "1", 2 * top - 1: "-1", top: "min", top - 1: "max"}
    return named.get(bits, "2^n" if bits.bit_count() == 1 else "")


def _ordinary(leaf: Leaf) -> list[Bits]:
    """The values that it may be given."""
    type_, scalar = leaf.type, leaf.type.scalar
    if leaf.source in ("null", "undef") or scalar.is_bool or not type_.is_scalar_or_vector:
        return []
    if scalar.is_float:
        return [nested(type_, repeat(bits_of(scalar, number))) for number in _ORDINARY_FLOATS]
    return [nested(type_, repeat(number % (1 << scalar.width))) for number in _ORDINARY_INTEGERS]


def _is_constant_vector(node: Application) -> bool:
    return node.name == "CompositeConstruct" and all(map(is_global, node.operands))


def _is_out_of_order(node: Application) -> bool:
    ranks = [_SOURCES.index(o.source) if isinstance(o, Leaf) else -1 for o in node.operands]
    is_free = Fact.COMMUTES in node.operation.facts
    return (is_free or _is_constant_vector(node)) and ranks != sorted(ranks)


def _uses(expression: Expression) -> Iterator[Leaf]:
    return (leaf for node in applications(expression) for leaf in node.operands if isinstance(leaf, Leaf))


def replaced(expression: Expression, old: Expression, new: Expression) -> Expression:
    return rebuilt(expression, lambda before, after: new if before == old else after)


def simpler(expression: Application, widths: tuple[int, ...]) -> list[Application]:
    """The simplest first. `widths` are those that the target is known to have."""
    found: list[Expression | None] = [*applications(expression), _loaded(expression)]
    found += (Application("CopyObject", leaf.type, (leaf,)) for leaf in filter(is_global, leaves(expression)))
    number = 1 + max(leaf.number for leaf in leaves(expression))
    for node in subtrees(expression):
        found += (replaced(expression, node, other) for other in _stand_ins(node, number))
    count = len(expression.type.parts)
    found += (_components(expression, picks) for n in (1, 2) for picks in permutations(range(count), n))
    for old in dict.fromkeys(integer(s.width, False) if s.is_int else s for s in _scalars(expression)):
        for width in widths:
            if _WIDTHS.index(width) < _WIDTHS.index(old.width):
                found += (_at_width(expression, old, width, resize) for resize in _RESIZINGS)
    found += (compared[0] for compared in comparisons(expression))
    if signs_of(expression):
        found += (_with_sign(expression, is_signed) for is_signed in (False, True))
    limit = complexity(expression)
    ranked = {c: complexity(c) for c in dict.fromkeys(found) if isinstance(c, Application)}
    return sorted((c for c in ranked if ranked[c] < limit), key=ranked.__getitem__)


def comparisons(expression: Application) -> Iterator[list[Application]]:
    """For each value inside it: that value, compared with what it should be in several ways.

    A compiler that misjudges one value gets many kinds of use of it wrong.
    """
    for node in applications(expression)[:-1] if expression.name not in _EQUALITIES else ():
        if (type_ := node.type).is_scalar_or_vector and (value := evaluate(node)) is not None:
            operands = (node, Leaf(type_, bits_of(type_, value), "constant"))
            names = _COMPARISONS["int" if type_.scalar.is_int else "float" if type_.has_floats else "bool"]
            yield [Application(name, like(type_, BOOL), operands) for name in names]


def _scalars(expression: Expression) -> list[Type]:
    return [scalar for node in subtrees(expression) for scalar in node.type.scalars]


def _loaded(expression: Expression) -> Expression:
    numbers = {leaf: n for n, leaf in enumerate(leaves(expression))}
    return rebuilt(
        expression,
        lambda old, new: Leaf(old.type, old.bits, "uniform", numbers[old]) if isinstance(old, Leaf) else new,
    )


def _stand_ins(node: Expression, number: int) -> Iterator[Expression]:
    bits = bits_of(node.type, evaluate(node))
    yield Leaf(
        node.type, bits, "uniform", node.number if isinstance(node, Leaf) and is_loaded(node) else number
    )
    if not is_loaded(node):
        yield Leaf(node.type, bits, "constant")
    if isinstance(node, Leaf):
        yield node._replace(default=None)
        yield from (node._replace(bits=other) for other in _ordinary(node) if node.default is None)
        return
    if any(leaf.source == "varying" for leaf in leaves(node)):
        yield Leaf(node.type, bits, "varying", number)
    if not node.type.parts and any(leaf.source == "spec" for leaf in leaves(node)):
        yield Leaf(node.type, bits, "spec", number)
    yield from (operand for operand in node.operands if operand.type == node.type)
    for n, operand in enumerate(node.operands):
        if is_loaded(operand) or node.operands.count(operand) > 1:
            apart = Leaf(operand.type, bits_of(operand.type, evaluate(operand)), "uniform", number)
            yield node._replace(operands=(*node.operands[:n], apart, *node.operands[n + 1 :]))
    if node.type.is_vector and {leaf.source for leaf in leaves(node)} == {"null", "constant"}:
        parts = tuple(Leaf(node.type.scalar, part, "constant" if part else "null") for part in bits)
        yield Application("CompositeConstruct", node.type, parts, is_global=True)
    yield node._replace(decorations=())
    yield node._replace(is_global=_is_constant_vector(node))
    if _is_out_of_order(node) and not _is_constant_vector(node):
        yield node._replace(operands=node.operands[::-1])


def _with_sign(expression: Application, is_signed: bool) -> Expression:
    """With all its integers signed, or all unsigned."""

    def change(scalar: Type) -> Type:
        return integer(scalar.width, is_signed) if scalar.is_int else scalar

    return rebuilt(expression, lambda _, node: node._replace(type=with_scalars(node.type, change)))


def _components(expression: Expression, picks: tuple[int, ...]) -> Expression | None:
    """The same on just these components of each vector. None if it does not work that way."""
    type_ = expression.type
    if not type_.is_vector:
        return None if type_.parts else expression
    fewer = vector(type_.scalar, len(picks))
    if isinstance(expression, Leaf):
        bits = tuple(expression.bits[n] for n in picks)
        return expression._replace(type=fewer, bits=bits if fewer.parts else bits[0])
    operands = expression.operands
    if expression.name == "CompositeConstruct" and len(operands) == len(type_.parts):
        picked = tuple(operands[n] for n in picks)
        return expression._replace(type=fewer, operands=picked) if fewer.parts else picked[0]
    counts = {len(operand.type.parts) for operand in operands}
    if Fact.ACROSS_COMPONENTS in expression.operation.facts or counts - {0} != {len(type_.parts)}:
        return None
    parts = tuple(part for operand in operands if (part := _components(operand, picks)))
    return expression._replace(type=fewer, operands=parts) if len(parts) == len(operands) else None


def _by_value(bits: int, old: int, new: int) -> int:
    return signed(bits, old) & (1 << new) - 1


def _by_ends(bits: int, old: int, new: int) -> int:
    """Keeps the highest bits and the lowest, so that the least and the greatest numbers stay so."""
    if old // 2 <= bits <= old:
        return bits - old + new if bits - old + new > 0 else bits
    half = min(old, new) // 2
    high, low = bits >> old - half, bits & (1 << half) - 1
    middle = (1 << new - half) - (1 << half) if high & 1 else 0
    return high << new - half | middle | low


def _by_bits(bits: int, old: int, new: int) -> int:
    return bits & (1 << new) - 1


_RESIZINGS = (_by_value, _by_ends, _by_bits)


def _at_width(
    expression: Application, old: Type, width: int, resize: Callable[[int, int, int], int]
) -> Expression | None:
    """With another width for all the integers, or all the floats, that are as wide as `old`."""

    def change(scalar: Type) -> Type:
        is_chosen = (scalar.is_int, scalar.width) == (old.is_int, old.width)
        return (integer(width, scalar.signed) if scalar.is_int else floating(width)) if is_chosen else scalar

    def resized(type_: Type, bits: Bits) -> Bits:
        if type_.parts:
            return tuple(map(resized, type_.parts, bits))
        if change(type_) == type_ or bits is None:
            return bits
        return resize(bits, old.width, width) if old.is_int else bits_of(change(type_), value_of(type_, bits))

    for node in applications(expression):
        before = [part.type for part in (node, *node.operands)]
        after = [with_scalars(type_, change) for type_ in before]
        sizes = {sum(scalar.width for scalar in type_.scalars) for type_ in after}
        if before != after and (
            Fact.FIXED_WIDTHS in node.operation.facts
            or (Fact.RESIZES in node.operation.facts and len(sizes) == 1)
            or (node.name == "Bitcast" and len(sizes) > 1)
        ):
            return None

    def changed(_: Expression, node: Expression) -> Expression:
        if isinstance(node, Leaf):
            default = None if node.default is None else resized(node.type, node.default)
            node = node._replace(bits=resized(node.type, node.bits), default=default)
        return node._replace(type=with_scalars(node.type, change))

    return rebuilt(expression, changed)
