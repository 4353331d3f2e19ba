"""An expression is an immutable tree of operations. Equal subtrees are one value."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

from fuzzcore.expressions.operations import Operation, operation_named
from fuzzcore.expressions.signatures import Signature
from fuzzcore.expressions.types import Bits, bits_of
from fuzzcore.interpreter.float_controls import mode_and_width
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.types import Type

#: What the compiler knows of a leaf. A "uniform" is loaded, a "varying" is loaded by each invocation, and a
#: "computed" value is one that the program around the expression has already.
Source = Literal["uniform", "varying", "computed", "constant", "null", "spec", "undef"]


class Column:
    """A value for each *row*: each invocation, in each trip of the loops around it.

    Rows are numbered with the invocation changing fastest, then the outermost loop. A column that depends on
    fewer of these is shorter, and repeats. It equals only itself, so a tree is quick to hash.
    """

    def __init__(self, values: Sequence[Value]) -> None:
        self.values = values


class Leaf(NamedTuple):
    type: Type
    #: Of its value in every row. None if it has a `column`, or if its value is not known.
    bits: Bits
    source: Source
    #: Tells apart leaves that the compiler cannot know to be equal.
    number: int = 0
    #: What the module says of a specialisation constant, where the pipeline gives it another value.
    default: Bits = None
    column: Column | None = None


class Application(NamedTuple):
    """An operation on its operands."""

    #: An opcode's name without "Op", or that of an instruction of GLSL.std.450.
    name: str
    type: Type
    operands: tuple[Expression, ...]
    literals: tuple[int, ...] = ()
    #: With the float controls that hold for it.
    decorations: tuple[int, ...] = ()
    #: Whether it stands among the constants, as it can if all its operands do.
    is_global: bool = False

    @property
    def operation(self) -> Operation:
        return operation_named(self.name)

    @property
    def signature(self) -> Signature:
        return Signature(self.type, tuple([operand.type for operand in self.operands]), self.literals)


Expression = Leaf | Application


def constant(type_: Type, value: Value) -> Leaf:
    return Leaf(type_, bits_of(type_, value), "constant")


def splat(type_: Type, value: Value) -> Leaf:
    """A constant scalar or vector."""
    return constant(type_, (value,) * type_.count if type_.is_vector else value)


def subtrees(expression: Expression) -> Iterator[Expression]:
    """Each once, and operands before their users."""
    seen: dict[Expression, None] = {}

    def visit(node: Expression) -> None:
        if node not in seen:
            for operand in node.operands if isinstance(node, Application) else ():
                visit(operand)
            seen[node] = None

    visit(expression)
    return iter(seen)


def rebuilt(expression: Expression, change: Callable[[Expression, Expression], Expression]) -> Expression:
    """`change` is given each node as it was, and with its operands changed."""
    made: dict[Expression, Expression] = {}
    for node in subtrees(expression):
        if isinstance(node, Application):
            made[node] = change(node, node._replace(operands=tuple(made[part] for part in node.operands)))
        else:
            made[node] = change(node, node)
    return made[expression]


def applications(expression: Expression) -> list[Application]:
    return [node for node in subtrees(expression) if isinstance(node, Application)]


def float_controls(expression: Expression) -> set[int]:
    return {each for node in applications(expression) for each in node.decorations if mode_and_width(each)}


def leaves(expression: Expression) -> list[Leaf]:
    return [node for node in subtrees(expression) if isinstance(node, Leaf)]


def is_known(expression: Expression) -> bool:
    """Whether we know the value of each of its leaves."""
    if isinstance(expression, Leaf):
        return expression.bits is not None or expression.column is not None
    return all(map(is_known, expression.operands))


def is_constant(expression: Expression) -> bool:
    return isinstance(expression, Leaf) and expression.source == "constant"


def is_loaded(expression: Expression) -> bool:
    return isinstance(expression, Leaf) and expression.source in ("uniform", "varying", "computed")


def is_global(expression: Expression) -> bool:
    """Whether it is declared outside any function."""
    if isinstance(expression, Leaf):
        return not is_loaded(expression)
    return expression.is_global and all(map(is_global, expression.operands))
