"""One instruction being compiled, and the tables of what each opcode means."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NoReturn, TypeVar

from fuzzcore.interpreter.float_controls import Controlled, controls_at
from fuzzcore.interpreter.floats import Arithmetic, relaxed
from fuzzcore.interpreter.state import ProgramState
from fuzzcore.interpreter.values import (
    Cause,
    Doubt,
    StoppedError,
    Unknown,
    Value,
    doubt_in,
    sealed,
    signed,
    typical,
)
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.types import Type

Meaning = Callable[..., Any]
Maker = TypeVar("Maker", bound=Callable[["Site"], Meaning])

#: What a maker makes takes the operands' values, and gives the result.
PURE: dict[int, Callable[[Site], Meaning]] = {}
GLSL: dict[int, Callable[[Site], Meaning]] = {}
#: It takes the invocation first.
EFFECTS: dict[int, Callable[[Site], Meaning]] = {}
#: It takes the invocations that run the instruction together, and sets their results itself.
COLLECTIVE: dict[int, Callable[[Site], Meaning]] = {}


def means(table: dict[int, Callable[[Site], Meaning]], *opcodes: int) -> Callable[[Maker], Maker]:
    def register(maker: Maker) -> Maker:
        table.update(dict.fromkeys(opcodes, maker))
        return maker

    return register


class Site:
    def __init__(self, program: ProgramState, instruction: Instruction) -> None:
        self.program, self.index, self.instruction = program, program.index, instruction
        is_extended = instruction.opcode == Op.ExtInst
        #: The number in GLSL.std.450, for an extended instruction.
        self.opcode = instruction.extended_opcode if is_extended else instruction.opcode
        self.arguments: Sequence[int] = instruction.arguments if is_extended else instruction.ids

    @property
    def type(self) -> Type:
        return self.index.types[self.instruction.type_id]

    def operand_type(self, n: int) -> Type:
        return self.index.type_of(self.arguments[n])

    def glsl_maker(self, n: int) -> int:
        """The number in GLSL.std.450 of the instruction that gives an operand, or 0."""
        return self.index.glsl_opcode(self.index.places[self.arguments[n]])

    @functools.cached_property
    def where(self) -> str:
        return self.program.describe(self.instruction)

    def doubt(self, cause: Cause, text: str) -> Doubt:
        return Doubt(cause, text, self.where)

    def undefined(self, value: Value, text: str) -> Unknown:
        return Unknown(value, self.doubt(Cause.UNDEFINED, text))

    def misbehave(self, text: str) -> NoReturn:
        raise StoppedError(self.doubt(Cause.UNDEFINED, text))

    def stray(self, text: str) -> Doubt:
        """Undefined behaviour that a typical driver gets past."""
        doubt = self.doubt(Cause.UNDEFINED, text)
        self.program.choices.note_steering(doubt)
        return doubt

    def refuse(self, what: str) -> NoReturn:
        raise StoppedError(self.doubt(Cause.UNMODELLED, f"{what} is not modelled"))

    def choose(self, options: Sequence[Value], text: str) -> Value:
        return self.program.choices.choose(options, text, self.where)

    def settled(self, scalar: Value, use: str) -> Value:
        """A plain value, for a use that decides what the run does next."""
        if scalar.__class__ is not Unknown:
            return scalar
        if scalar.doubt.cause == Cause.UNDEFINED:
            raise StoppedError(scalar.doubt._replace(text=f"{use} depends on {scalar.doubt.text}"))
        self.program.choices.note_steering(scalar.doubt)
        return scalar.typical

    def is_decorated(self, decoration: int) -> bool:
        return self.index.is_decorated(self.instruction.result, decoration)

    @property
    def is_relaxed(self) -> bool:
        return self.is_decorated(Decoration.RelaxedPrecision)

    def relax(self, value: Value, type_: Type | None = None) -> Value:
        """What `RelaxedPrecision` on the result may make of a value."""
        if type_ is None:
            return self.relax(value, self.type) if self.is_relaxed else value
        if type_.is_composite:
            return tuple([self.relax(part, type_.component(n)) for n, part in enumerate(value)])
        if type_.width != 32:
            return value
        if type_.is_int and (
            value.__class__ is Unknown or signed(value, 32) >> 16 - type_.signed in (0, -type_.signed)
        ):
            return value
        doubt = self.doubt(Cause.VARIES, "a number too large for RelaxedPrecision")
        return relaxed(value, doubt) if type_.is_float else Unknown(value, doubt)

    @property
    def float_controls(self) -> tuple[int, ...]:
        """Those that hold for it."""
        return controls_at(self.index, self.program.float_controls, self.instruction)

    def decorated(self, meaning: Meaning) -> Meaning:
        """A pure instruction's meaning, as its decorations and the float controls change it."""
        free = usual = self.relaxing(meaning)
        if self.is_decorated(Decoration.NoContraction):
            usual = lambda *values: sealed(free(*map(sealed, values)))  # noqa: E731
        return Controlled(self.opcode, controls, usual) if (controls := self.float_controls) else usual

    def relaxing(self, meaning: Meaning, cuts_operands: bool = True) -> Meaning:
        """`RelaxedPrecision` may cut the operands as well as the result."""
        if not self.is_relaxed or self.type.is_pointer:
            return meaning
        relax, type_ = self.relax, self.type
        if not cuts_operands:
            return lambda *values: relax(meaning(*values), type_)
        types = [self.operand_type(n) for n in range(len(self.arguments))]
        return lambda *values: relax(meaning(*map(relax, values, types)), type_)

    def arithmetic(self, type_: Type | None = None) -> Arithmetic:
        return Arithmetic((type_ or self.type).scalar.width, self.doubt, self.is_relaxed)

    def each(self, function: Meaning) -> Meaning:
        """On each component, if the result is a vector."""
        if self.type.is_vector:
            return lambda *vectors: tuple(map(function, *vectors))
        return function


def on_known(function: Meaning) -> Meaning:
    """Lets a function of plain scalars take unknown ones, whose doubt goes to the result."""

    def lifted(*operands: Value) -> Value:
        for operand in operands:
            if operand.__class__ is Unknown:
                result = function(*map(typical, operands))
                doubt = doubt_in((*operands, result))
                assert doubt
                return Unknown(typical(result), doubt)
        return function(*operands)

    return lifted
