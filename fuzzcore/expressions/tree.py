"""An expression is a tree of operations on known values. Equal subtrees are one value."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from fuzzcore.interpreter.storage import Codec
from fuzzcore.interpreter.values import Value, typical
from fuzzcore.spirv.types import Type

Kind = Literal["bool", "uint", "sint", "float", "vector", "matrix", "array", "struct"]
#: What the compiler knows of a leaf. A "uniform" is loaded, and a "varying" is loaded by each invocation.
Source = Literal["uniform", "varying", "constant", "null", "spec", "undef"]
#: A scalar's bits, or a tuple of the parts' bits. As floats, 0 and -0 would be equal and NaNs would not.
Bits = Any


class DataType(NamedTuple):
    kind: Kind
    width: int = 0
    parts: tuple[DataType, ...] = ()

    @staticmethod
    def of(type_: Type) -> DataType:
        if type_.is_composite:
            kind: Kind = "vector" if type_.is_vector else "matrix" if type_.is_matrix else "array"
            parts = tuple(DataType.of(type_.component(n)) for n in range(type_.count))
            return DataType("struct" if type_.is_struct else kind, 0, parts)
        if type_.is_int:
            return DataType("sint" if type_.signed else "uint", type_.width)
        return DataType("float", type_.width) if type_.is_float else BOOL

    @property
    def scalar(self) -> DataType:
        """The first that is in it."""
        return self.parts[0].scalar if self.parts else self

    @property
    def scalars(self) -> list[DataType]:
        return [scalar for part in self.parts for scalar in part.scalars] if self.parts else [self]

    @property
    def is_int(self) -> bool:
        return self.kind in ("uint", "sint")

    @property
    def is_scalar_or_vector(self) -> bool:
        return self.kind == "vector" or not self.parts

    @property
    def has_floats(self) -> bool:
        return any(part.has_floats for part in self.parts) if self.parts else self.kind == "float"

    def times(self, count: int) -> DataType:
        """A vector of this scalar, or the scalar itself for a count below 2."""
        return DataType("vector", 0, (self,) * count) if count > 1 else self

    def value_of(self, bits: Bits) -> Value:
        """As the interpreter holds it."""
        if self.parts:
            return tuple(map(DataType.value_of, self.parts, bits))
        if self.kind == "float":
            return Codec(True, self.width // 8).decode(bits.to_bytes(self.width // 8, "little"))
        return bool(bits) if self.kind == "bool" else bits

    def bits_of(self, value: Value) -> Bits:
        """Of the typical value."""
        if self.parts:
            return tuple(map(DataType.bits_of, self.parts, value))
        if self.kind == "float":
            return int.from_bytes(Codec(True, self.width // 8).encode(typical(value)), "little")
        return int(typical(value))

    def nested(self, numbers: Iterator[int]) -> Bits:
        """From the bits of its scalars in a row."""
        return tuple(part.nested(numbers) for part in self.parts) if self.parts else next(numbers)


BOOL, UINT = DataType("bool"), DataType("uint", 32)


class Leaf(NamedTuple):
    type: DataType
    bits: Bits
    source: Source
    #: Tells apart leaves that the compiler cannot know to be equal.
    number: int = 0
    #: What the module says of a specialisation constant, where the pipeline gives it another value.
    default: Bits = None


class Operation(NamedTuple):
    #: An opcode's name without "Op", or that of an instruction of GLSL.std.450.
    name: str
    type: DataType
    operands: tuple[Expression, ...]
    literals: tuple[int, ...] = ()
    decorations: tuple[int, ...] = ()
    #: Whether it stands among the constants, as it can if all its operands do.
    is_global: bool = False


Expression = Leaf | Operation


def subtrees(expression: Expression) -> Iterator[Expression]:
    """Each once, and operands before their users."""
    seen: dict[Expression, None] = {}

    def visit(node: Expression) -> None:
        if node not in seen:
            for operand in node.operands if isinstance(node, Operation) else ():
                visit(operand)
            seen[node] = None

    visit(expression)
    return iter(seen)


def operations(expression: Expression) -> list[Operation]:
    return [node for node in subtrees(expression) if isinstance(node, Operation)]


def leaves(expression: Expression) -> list[Leaf]:
    return [node for node in subtrees(expression) if isinstance(node, Leaf)]


def is_loaded(expression: Expression) -> bool:
    return isinstance(expression, Leaf) and expression.source in ("uniform", "varying")


def is_global(expression: Expression) -> bool:
    """Whether it is declared outside any function."""
    if isinstance(expression, Leaf):
        return not is_loaded(expression)
    return expression.is_global and all(map(is_global, expression.operands))
