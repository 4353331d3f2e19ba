"""A class of values that hold the same bits, and its links to other classes."""

from __future__ import annotations

from typing import NamedTuple

from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type


class Equation(NamedTuple):
    result: ValueClass
    opcode: int
    operands: tuple[ValueClass, ...]

    @property
    def roots(self) -> list[ValueClass]:
        return [operand.root for operand in self.operands]


class ValueClass:
    """A node of a union-find. Only a `root` is up to date, and a link may lead to a class that is none."""

    __slots__ = ("components", "equations", "holders", "ids", "is_defined", "merged_into", "type", "users")

    def __init__(self, type_: Type) -> None:
        #: The type of one member. Others may differ from it in signedness.
        self.type = type_
        self.ids: list[Id] = []
        self.components: dict[int, ValueClass] = {}
        #: The classes that have this one as a component, and at which index.
        self.holders: list[tuple[ValueClass, int]] = []
        #: The equations that have this class as their result, and those that have it as an operand.
        self.equations: list[Equation] = []
        self.users: list[Equation] = []
        #: Known to be defined, so that two uses of it see the same bits.
        self.is_defined = False
        self.merged_into: ValueClass | None = None

    @property
    def root(self) -> ValueClass:
        found = self
        while found.merged_into is not None:
            found = found.merged_into
        return found

    @property
    def weight(self) -> int:
        return len(self.ids) + len(self.holders) + len(self.users)

    def made_by(self, opcode: int) -> list[list[ValueClass]]:
        """The operands of each equation with this opcode."""
        return [equation.roots for equation in self.equations if equation.opcode == opcode]

    def parts(self) -> list[ValueClass]:
        """The class of each component. Empty unless every component has one."""
        components = self.components
        if len(components) < self.type.count:
            return []
        return [components[n].root for n in range(self.type.count)]

    def absorb(self, other: ValueClass) -> None:
        """All but the components, which are the caller's to merge."""
        other.merged_into = self
        self.ids += other.ids
        self.holders += other.holders
        self.equations += other.equations
        self.users += other.users
        self.is_defined |= other.is_defined
