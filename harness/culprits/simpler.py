"""The expressions that are a step simpler than one. The simplest that still fails stands for its bug.

So what does not matter to a bug is left out of its key by trying: a vector becomes a scalar, another width
becomes 32 bits, a constant becomes a load, an opcode becomes the first of its siblings, and the use of a
value becomes a comparison.
"""

from collections.abc import Callable, Iterator
from itertools import repeat

from fuzzcore.expressions.evaluation import evaluate
from fuzzcore.expressions.tree import (
    BOOL,
    Bits,
    DataType,
    Expression,
    Kind,
    Leaf,
    Operation,
    Source,
    is_global,
    is_loaded,
    leaves,
    operations,
    subtrees,
)
from fuzzcore.interpreter.values import signed

#: Each from the simplest.
_SOURCES: tuple[Source, ...] = ("uniform", "varying", "constant", "null", "spec", "undef")
_WIDTHS = (0, 32, 16, 64, 8)
_ORDERS = ("LessThan", "GreaterThan", "LessThanEqual", "GreaterThanEqual")
#: Opcodes that compilers tend to handle with one piece of code, and that take the same types.
_SIBLINGS = (
    ("SMin", "SMax", "UMin", "UMax"),
    ("SClamp", "UClamp"),
    ("FMin", "FMax", "NMin", "NMax"),
    ("FClamp", "NClamp"),
    ("IAdd", "ISub"),
    ("FAdd", "FSub"),
    ("SRem", "SMod"),
    ("FRem", "FMod"),
    ("BitwiseAnd", "BitwiseOr", "BitwiseXor"),
    ("LogicalAnd", "LogicalOr"),
    ("LogicalEqual", "LogicalNotEqual"),
    ("ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic"),
    ("IEqual", "INotEqual", *(sign + order for sign in "SU" for order in _ORDERS)),
    tuple(f"F{way}{order}" for way in ("Ord", "Unord") for order in ("Equal", "NotEqual", *_ORDERS)),
    ("BitFieldUExtract", "BitFieldSExtract"),
    ("ConvertSToF", "ConvertUToF"),
    ("IAddCarry", "ISubBorrow"),
    ("Any", "All"),
)
_EARLIER = {name: family[:n] for family in _SIBLINGS for n, name in enumerate(family)}
_CLAMPS = {f"{kind}Clamp": (f"{kind}Max", f"{kind}Min") for kind in "SUFN"}
#: These take a vector as more than its components one by one.
_ACROSS_COMPONENTS = ("Vector", "Composite", "Cross", "Normalize", "Reflect", "Refract", "FaceForward")
_CONVERSIONS = ("UConvert", "SConvert", "FConvert")
#: These take only some widths.
_FIXED_WIDTHS = ("Pack", "Unpack", "Find", "BitField", "BitCount", "BitReverse", "Quantize", "Frexp", "Ldexp")
_FIXED_SIGNS = ("UDiv", "UMod", "UConvert", "ConvertFToU", "IAddCarry", "ISubBorrow", "UMulExt", "Bitcast")
_DOT_PRODUCTS = ("SDot", "UDot", "SUDot")


def complexity(expression: Expression) -> tuple[int, ...]:
    """What "simpler" means."""
    nodes, inner = list(subtrees(expression)), operations(expression)
    return (
        len(inner),
        len(inner) > 1 and inner[-1].name != "IEqual",
        sum(len(node.operands) for node in inner),
        sum(len(node.type.scalars) - 1 for node in nodes),
        sum(is_global(node) + len(node.decorations) for node in inner),
        sum(_SOURCES.index(leaf.source) for leaf in _uses(expression)),
        sum(_WIDTHS.index(node.type.scalar.width) for node in nodes),
        sum(len(_EARLIER.get(node.name, ())) for node in inner),
        sum(leaf.default is not None for leaf in leaves(expression)),
    )


def _uses(expression: Expression) -> Iterator[Leaf]:
    return (leaf for node in operations(expression) for leaf in node.operands if isinstance(leaf, Leaf))


def rebuilt(expression: Expression, change: Callable[[Expression, Expression], Expression]) -> Expression:
    """`change` is given each node as it was, and with its operands changed."""
    made: dict[Expression, Expression] = {}
    for node in subtrees(expression):
        if isinstance(node, Operation):
            made[node] = change(node, node._replace(operands=tuple(made[part] for part in node.operands)))
        else:
            made[node] = change(node, node)
    return made[expression]


def replaced(expression: Expression, old: Expression, new: Expression) -> Expression:
    return rebuilt(expression, lambda before, after: new if before == old else after)


def simpler(expression: Operation, widths: tuple[int, ...]) -> list[Operation]:
    """The simplest first. `widths` are those that the target is known to have."""
    found: list[Expression | None] = [*operations(expression), _loaded(expression)]
    number = 1 + max(leaf.number for leaf in leaves(expression))
    for node in subtrees(expression):
        found += (replaced(expression, node, other) for other in _stand_ins(node, number))
    found += _comparisons(expression)
    found += (_component(expression, n) for n in range(len(expression.type.parts)))
    for old in dict.fromkeys(s._replace(kind="uint") if s.is_int else s for s in _scalars(expression)):
        for width in widths:
            if _WIDTHS.index(width) < _WIDTHS.index(old.width):
                found += (_at_width(expression, old, width, resize) for resize in _RESIZINGS)
    if len(operations(expression)) == 1:
        # A fold that goes by types, not by its opcode, may need other signs for a sibling or a width.
        found += [_with_sign(c, kind) for c in found if isinstance(c, Operation) for kind in ("uint", "sint")]
    limit = complexity(expression)
    ranked = {c: complexity(c) for c in found if isinstance(c, Operation) and evaluate(c) is not None}
    return sorted((c for c in ranked if ranked[c] < limit), key=ranked.__getitem__)


def _comparisons(expression: Operation) -> Iterator[Operation]:
    """Each integer inside it, compared with its own value.

    A compiler that misjudges the range of one instruction's result gets many kinds of use of it wrong.
    """
    for node in operations(expression)[:-1]:
        if node.type.is_int:
            value = Leaf(node.type, node.type.bits_of(evaluate(node)), "constant")
            yield Operation("IEqual", BOOL, (node, value))


def _scalars(expression: Expression) -> list[DataType]:
    return [scalar for node in subtrees(expression) for scalar in node.type.scalars]


def _loaded(expression: Expression) -> Expression:
    numbers = {leaf: n for n, leaf in enumerate(leaves(expression))}
    return rebuilt(
        expression,
        lambda old, new: Leaf(old.type, old.bits, "uniform", numbers[old]) if isinstance(old, Leaf) else new,
    )


def _stand_ins(node: Expression, number: int) -> Iterator[Expression]:
    bits = node.type.bits_of(evaluate(node))
    yield Leaf(
        node.type, bits, "uniform", node.number if isinstance(node, Leaf) and is_loaded(node) else number
    )
    if not is_loaded(node):
        yield Leaf(node.type, bits, "constant")
    if isinstance(node, Leaf):
        yield node._replace(default=None)
        return
    if any(leaf.source == "varying" for leaf in leaves(node)):
        yield Leaf(node.type, bits, "varying", number)
    if not node.type.parts and any(leaf.source == "spec" for leaf in leaves(node)):
        yield Leaf(node.type, bits, "spec", number)
    yield from (operand for operand in node.operands if operand.type == node.type)
    for n, operand in enumerate(node.operands):
        if node.operands.count(operand) > 1:
            apart = Leaf(operand.type, operand.type.bits_of(evaluate(operand)), "uniform", number)
            yield node._replace(operands=(*node.operands[:n], apart, *node.operands[n + 1 :]))
    yield node._replace(decorations=())
    yield node._replace(is_global=False)
    for name in _EARLIER.get(node.name, ()):
        yield node._replace(name=name)
        if len({operand.type for operand in node.operands}) == 1 and len(node.operands) == 2:
            yield node._replace(name=name, operands=node.operands[::-1])
    for name, bound in zip(_CLAMPS.get(node.name, ()), node.operands[1:], strict=False):
        yield node._replace(name=name, operands=(node.operands[0], bound))
    if node.name in _CLAMPS:
        yield node._replace(name=_CLAMPS[node.name][1], operands=node.operands[1:])


def retyped(type_: DataType, change: Callable[[DataType], DataType]) -> DataType:
    if type_.parts:
        return type_._replace(parts=tuple(retyped(part, change) for part in type_.parts))
    return change(type_)


def _with_sign(operation: Operation, kind: Kind) -> Expression | None:
    """With all its integers signed, or all unsigned. None where SPIR-V may not allow that."""
    if operation.name.startswith(_FIXED_SIGNS + _FIXED_WIDTHS + _DOT_PRODUCTS):
        return None

    def change(scalar: DataType) -> DataType:
        return scalar._replace(kind=kind) if scalar.is_int else scalar

    return rebuilt(operation, lambda _, node: node._replace(type=retyped(node.type, change)))


def _component(expression: Expression, n: int) -> Expression | None:
    """The same on scalars, with the nth component of each vector. None if it does not work that way."""
    if isinstance(expression, Leaf):
        if expression.type.kind != "vector":
            return None if expression.type.parts else expression
        return expression._replace(type=expression.type.parts[n], bits=expression.bits[n])
    type_, operands = expression.type, expression.operands
    if not type_.parts:
        return expression
    if (
        expression.name == "CompositeConstruct"
        and type_.kind == "vector"
        and len(operands) == len(type_.parts)
    ):
        return operands[n]
    counts = {len(operand.type.parts) for operand in operands}
    is_alike = counts <= {0, len(type_.parts)} and counts != {0} and type_.kind == "vector"
    if expression.name.startswith(_ACROSS_COMPONENTS) or not is_alike:
        return None
    if expression.name == "Bitcast" and operands[0].type.scalar.width != type_.scalar.width:
        return None
    parts = tuple(part for operand in operands if (part := _component(operand, n)))
    return expression._replace(type=type_.parts[n], operands=parts) if len(parts) == len(operands) else None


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
    expression: Operation, old: DataType, width: int, resize: Callable[[int, int, int], int]
) -> Expression | None:
    """With another width for all the integers, or all the floats, that are as wide as `old`."""

    def change(scalar: DataType) -> DataType:
        is_chosen = (scalar.is_int, scalar.width) == (old.is_int, old.width)
        return scalar._replace(width=width) if is_chosen else scalar

    def resized(type_: DataType, bits: Bits) -> Bits:
        if type_.parts:
            return tuple(map(resized, type_.parts, bits))
        if change(type_) == type_ or bits is None:
            return bits
        return resize(bits, old.width, width) if old.is_int else change(type_).bits_of(type_.value_of(bits))

    for node in operations(expression):
        before = [part.type for part in (node, *node.operands)]
        after = [retyped(type_, change) for type_ in before]
        sizes = {sum(scalar.width for scalar in type_.scalars) for type_ in after}
        if before != after and (
            node.name.startswith(_FIXED_WIDTHS + _DOT_PRODUCTS)
            or (node.name in _CONVERSIONS and len(sizes) == 1)
            or (node.name == "Bitcast" and len(sizes) > 1)
        ):
            return None

    def changed(_: Expression, node: Expression) -> Expression:
        if isinstance(node, Leaf):
            default = None if node.default is None else resized(node.type, node.default)
            node = node._replace(bits=resized(node.type, node.bits), default=default)
        return node._replace(type=retyped(node.type, change))

    return rebuilt(expression, changed)


def plainer(expression: Operation) -> Iterator[Operation]:
    """With an easier number for one leaf, the easiest first."""
    for leaf in leaves(expression):
        if leaf.source in ("null", "undef") or leaf.default is not None:
            continue
        for bits in _easy_values(leaf.type):
            if bits == leaf.bits:
                break
            found = replaced(expression, leaf, leaf._replace(bits=bits))
            assert isinstance(found, Operation)
            yield found


def _easy_values(type_: DataType) -> list[Bits]:
    scalar = type_.scalar
    if len(set(type_.scalars)) > 1 or scalar.kind == "bool":
        return []
    if scalar.kind == "float":
        return [
            type_.nested(repeat(scalar.bits_of(number))) for number in (1.0, 2.0, 0.0, -1.0, 0.5, 3.0, -2.0)
        ]
    top = 1 << scalar.width - 1
    return [type_.nested(repeat(bits)) for bits in (1, 2, 0, 3, 2 * top - 1, 2 * top - 2, top, top - 1, 5, 8)]
