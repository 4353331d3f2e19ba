"""The control-flow analyses, made on demand and kept until an edit outdates them."""

from functools import partial

from fuzzcore.analysis.call_graph import CallGraph
from fuzzcore.analysis.constructs import Constructs, structural_successors
from fuzzcore.analysis.dominators import Dominators
from fuzzcore.analysis.index import Index
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Instruction, Position
from fuzzcore.spirv.module import Block, Function, Module
from fuzzcore.spirv.opcodes import EXTENDED, LINES, TERMINATORS, VARIABLES

_LEADERS = VARIABLES | {Op.Phi, Op.Label}
_MAY_BE_DEBUG = EXTENDED | LINES


class Flow(Index):
    def __init__(self, module: Module) -> None:
        super().__init__(module)
        self.known_dominators: dict[Function, Dominators] = {}
        self._structural: dict[Function, Dominators] = {}
        self.known_constructs: dict[Function, Constructs] = {}
        self._calls: CallGraph | None = None

    # For the editor

    def forget_structure(self, function: Function) -> None:
        self._structural.pop(function, None)
        self.known_constructs.pop(function, None)

    def forget_edges(self, function: Function) -> None:
        self.known_dominators.pop(function, None)
        self.forget_structure(function)

    def forget_calls(self) -> None:
        self._calls = None

    # Analyses. Ask again after an edit: one that you hold may be out of date.

    def dominators(self, function: Function) -> Dominators:
        """Ordinary dominance, which decides where an id is available."""
        found = self.known_dominators.get(function)
        if found is None:
            found = self.known_dominators[function] = Dominators(function.entry, self.successors)
        return found

    def structural_dominators(self, function: Function) -> Dominators:
        """Dominance with merge and continue edges, which the rules for constructs use."""
        found = self._structural.get(function)
        if found is None:
            found = Dominators(function.entry, partial(structural_successors, self))
            self._structural[function] = found
        return found

    def constructs(self, function: Function) -> Constructs:
        found = self.known_constructs.get(function)
        if found is None:
            found = self.known_constructs[function] = Constructs(self, function)
        return found

    @property
    def calls(self) -> CallGraph:
        if self._calls is None:
            self._calls = CallGraph(self)
        return self._calls

    def is_reachable(self, block: Block) -> bool:
        """From its function's entry. A dead block is reachable: only we know that it never runs."""
        return (self.known_dominators.get(block.function) or self.dominators(block.function)).reaches(block)

    def dominates(self, above: Block, below: Block) -> bool:
        return self.dominators(below.function).dominates(above, below)

    def reaches(self, definition: Instruction, before: Instruction) -> bool:
        """Whether a definition dominates the gap in front of `before`."""
        block, here = definition.block, before.owner
        if block is here:
            return definition.order < before.order
        if block is not None:
            return self.dominators(here.function).dominates(block, here)
        return definition.opcode != Op.FunctionParameter or (
            self.parameter_of[definition.result] is here.function
        )

    # Where code may go

    def can_insert_before(self, instruction: Instruction) -> bool:
        block, opcode = instruction.block, instruction.opcode
        return (
            block is not None
            and opcode not in _LEADERS
            and not (block.merge is not None and opcode in TERMINATORS)
            and not (opcode in _MAY_BE_DEBUG and self.is_debug(instruction))
            and self.is_reachable(block)
        )

    def insertion_point(self, position: Position) -> Instruction | None:
        """The instruction that new code at this position goes in front of, or None if none may go there."""
        for place in position:
            found = self.places.get(place)
            if found is not None:
                if found.block is not None and found.opcode in TERMINATORS:
                    found = found.block.end
                return found if self.can_insert_before(found) else None
        return None

    def site(self, position: Position) -> Instruction:
        """`insertion_point`, for a position that a precondition has checked."""
        found = self.insertion_point(position)
        assert found is not None, position
        return found

    def first_insertion_point(self, block: Block) -> Instruction:
        """The first instruction after the phis and the variables."""
        return next(i for i in block.instructions if i.opcode not in _LEADERS and not self.is_debug(i))

    def point_of_use(self, user: Instruction, slot: int) -> Instruction:
        """Where an operand has to be available, and where code that computes it goes.

        For a phi that is the end of the predecessor.
        """
        if user.opcode == Op.Phi:
            return self.block_at(user.operands[slot | 1]).end
        return user.owner.end if user.opcode in TERMINATORS else user
