"""What one instruction gives for some operands, with no module around it."""

from collections.abc import Collection, Sequence

from fuzzcore.analysis.flow import Flow
from fuzzcore.interpreter.float_controls import ARITHMETIC, TESTS, mode_and_width
from fuzzcore.interpreter.semantics import GLSL, PURE
from fuzzcore.interpreter.site import Meaning, Site
from fuzzcore.interpreter.state import ProgramState
from fuzzcore.interpreter.values import Cause, Doubt, Unknown, Value, typical
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.module import Module
from fuzzcore.spirv.types import Type

_NO_PROGRAM = ProgramState(Flow(Module((1, 0), 0, 1)))


class _LoneSite(Site):
    where = "a lone instruction"

    def __init__(self, instruction: Instruction, types: Sequence[Type], decorations: Collection[int]) -> None:
        """The result's type comes last."""
        self.program, self.instruction, self._types = _NO_PROGRAM, instruction, types
        self.opcode, self.arguments, self._decorations = (
            instruction.opcode,
            range(len(types) - 1),
            decorations,
        )

    @property
    def type(self) -> Type:
        return self._types[-1]

    def operand_type(self, n: int) -> Type:
        return self._types[n]

    def glsl_maker(self, n: int) -> int:
        return 0

    def is_decorated(self, decoration: int) -> bool:
        return decoration in self._decorations

    @property
    def float_controls(self) -> tuple[int, ...]:
        if self.opcode not in ARITHMETIC and self.opcode not in TESTS:
            return ()
        width = self._types[0].scalar.width
        return tuple(each for each in self._decorations if (mode_and_width(each) or (0, 0))[1] == width)

    def stray(self, text: str) -> Doubt:
        self.misbehave(text)

    def choose(self, options: Sequence[Value], text: str) -> Value:
        return Unknown(typical(options[0]), self.doubt(Cause.CHOICE, text))


def meaning_of(
    opcode: int,
    result: Type,
    operands: Sequence[Type],
    literals: Sequence[int] = (),
    decorations: Collection[int] = (),
    is_glsl: bool = False,
) -> Meaning:
    """It takes the operands' values. It gives an `Unknown`, or raises `StoppedError`, where a run would."""
    instruction = Instruction(opcode, 0, 0, (*range(len(operands)), *literals), ())
    site = _LoneSite(instruction, (*operands, result), decorations)
    return site.decorated((GLSL if is_glsl else PURE)[opcode](site))
