"""What all the instructions of a program share while it runs."""

import functools
from collections.abc import Sequence

from fuzzcore.analysis.flow import Flow
from fuzzcore.analysis.layout import component_at
from fuzzcore.interpreter.choices import Budget, Choices
from fuzzcore.interpreter.float_controls import controls_of
from fuzzcore.interpreter.values import Cause, Doubt, StoppedError, Value, tainted
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.opcodes import VARIABLES
from fuzzcore.spirv.types import Type

_LARGEST_VALUE = 1 << 20


class ProgramState:
    """All that an instruction's meaning may ask about. It knows no meanings itself."""

    def __init__(self, index: Flow) -> None:
        self.index = index
        self.component_at = functools.cache(functools.partial(component_at, index))
        self.float_controls = controls_of(index)
        #: Whether invocations are promised to meet again after they have parted.
        self.reconverges = False
        #: Those of the run in progress.
        self.choices, self.budget = Choices(), Budget(0)
        #: The atomics whose results are used, on places where another invocation runs one too.
        self.contended: set[Instruction] = set()
        #: The `Region` of each buffer that has an address.
        self.addressed: Sequence[Value] = ()
        #: The null pointer.
        self.null: Value = None
        #: By id. Every invocation starts with a copy.
        self.constants: list[Value] = [None] * index.module.bound

    def filled(self, type_: Type, doubt: Doubt | None) -> Value:
        """With zeros, each in that doubt."""
        if type_.is_struct:
            return tuple(self.filled(member, doubt) for member in type_.members)
        if type_.is_composite:
            if max(type_.count, type_.size) > _LARGEST_VALUE:
                raise StoppedError(Doubt(Cause.UNMODELLED, f"a value of more than {_LARGEST_VALUE} scalars"))
            return (self.filled(type_.element, doubt),) * type_.count
        if not type_.is_scalar:
            return self.null
        return tainted(0.0 if type_.is_float else 0 if type_.is_int else False, doubt)

    def is_relaxed(self, id_: Id) -> bool:
        return self.index.decoration(id_, Decoration.RelaxedPrecision) is not None

    def describe(self, instruction: Instruction) -> str:
        """As a disassembly with raw ids shows it, with its name and its line where the module has them."""
        index, notes = self.index, []
        named = instruction.result if instruction.opcode in VARIABLES else 0
        if instruction.opcode in (Op.AccessChain, Op.InBoundsAccessChain, Op.Load, Op.Store):
            named = instruction.pointer
        notes += [user.string(1) for user in index.users(named) if user.opcode == Op.Name and user.string(1)]
        if block := instruction.block:
            before = block.instructions[: block.instructions.index(instruction)]
            notes += [f"line {line.operands[1]}" for line in before if line.opcode == Op.Line][-1:]
            names = (user.string(1) for user in index.users(block.function.id) if user.opcode == Op.Name)
            notes += [f"in {name.partition('(')[0]}" for name in names]
        return f"{instruction!r} ({', '.join(notes)})" if notes else repr(instruction)
