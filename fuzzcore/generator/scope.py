"""What a statement may use and do, where it stands."""

from dataclasses import dataclass, field
from typing import NamedTuple

from fuzzcore.expressions.tree import Expression
from fuzzcore.generator.inputs import Pool
from fuzzcore.generator.places import Place
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type


class Edge(NamedTuple):
    """A branch from a block, with the value that each register has there."""

    label: Id
    registers: list[Expression]


class Target(NamedTuple):
    """A block that is yet to be written, and the branches to it so far."""

    label: Id
    edges: list[Edge]


@dataclass
class Scope:
    #: The function's type of result, or None in the entry point.
    returns: Type | None
    #: The invocation's number, in this function.
    number: Id
    #: How many rows an expression can have here.
    rows: int
    #: Values that are in the module and dominate this place.
    values: list[Expression] = field(default_factory=list)
    #: Memory that only this invocation uses, and may change.
    places: list[Place] = field(default_factory=list)
    #: The current values of the locals that are phis and not variables.
    registers: list[Expression] = field(default_factory=list)
    #: Where a break, a break from a switch and a continue may go.
    exits: list[Target] = field(default_factory=list)
    loop_exits: list[Target] = field(default_factory=list)
    #: Whether it may leave the function, as no continue construct may.
    may_leave: bool = True
    #: Whether the whole workgroup is here together.
    is_uniform: bool = False
    #: How many more constructs may nest.
    room: int = 3
    #: The inputs that the whole function shares.
    pool: Pool = field(default_factory=dict)

    def inner(self) -> "Scope":
        """What is declared in it is gone after it."""
        values, places, registers = self.values.copy(), self.places.copy(), self.registers.copy()
        return Scope(
            self.returns, self.number, self.rows, values, places, registers,
            self.exits, self.loop_exits, self.may_leave, self.is_uniform, self.room - 1, self.pool,
        )  # fmt: skip
