"""The case constructs of a switch, which of them falls into which, and the order that this asks for."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from fuzzcore.analysis.flow import Flow
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction, Place
from fuzzcore.spirv.module import Block
from fuzzcore.spirv.types import Type


@dataclass
class Switch:
    """A copy of what an `OpSwitch` says. Change it, and rewrite the instruction with its `operands`."""

    header: Block
    merge: Block
    selector: Id
    type: Type
    default: Block
    #: By literal, read as unsigned.
    cases: dict[int, Block]
    #: For each case that falls through, the one that it falls into.
    falls: dict[Block, Block]

    @property
    def targets(self) -> list[Block]:
        """With repeats, and with the default last."""
        return [*self.cases.values(), self.default]

    def is_free(self, literal: int) -> bool:
        """Whether the selector's type has this value, and no case does."""
        return literal < 1 << self.type.width and literal not in self.cases

    def can_fall_into(self, target: Block) -> bool:
        """Only one case may fall into another."""
        return target is not self.merge and target in self.targets and target not in self.falls.values()

    def chain(self, case: Block) -> list[Block]:
        """A case, and those that it falls through in turn."""
        found = [case]
        while found[-1] in self.falls:
            found.append(self.falls[found[-1]])
        return found

    def operands(self) -> list[int]:
        """A case comes just before the one that it falls into. A default with no literal is passed over."""
        literals: dict[Block, list[int]] = {target: [] for target in self.targets}
        for literal, target in self.cases.items():
            literals[target].append(literal)
        words = [self.selector, self.default.id]
        for first in literals:
            for target in () if first in self.falls.values() else self.chain(first):
                for literal in literals[target]:
                    words += [*self.type.encode(literal), target.id]
        return words


def find_switch(flow: Flow, place: Place) -> Switch | None:
    """None unless the place is that of a reachable, structured `OpSwitch`."""
    branch = flow.in_body(place)
    if branch is None or branch.opcode != Op.Switch:
        return None
    header, type_ = branch.owner, flow.type_of(branch.condition)
    if header.merge is None or not type_.is_plain or not flow.is_reachable(header):
        return None
    words, slots = branch.operands, branch.target_slots
    cases = {
        int(type_.decode(words[previous + 1 : slot])) % (1 << type_.width): flow.block_at(words[slot])
        for previous, slot in pairwise(slots)
    }
    merge, default = flow.block_at(header.merge.merge_block), flow.block_at(words[slots[0]])
    falls = fall_throughs(flow, header, [case for case in flow.successors(header) if case is not merge])
    return Switch(header, merge, branch.condition, type_, default, cases, falls)


def fall_throughs(flow: Flow, header: Block, cases: list[Block]) -> dict[Block, Block]:
    """For each of these successors of a header that leads to another, that other."""
    return {
        origin: case
        for case in cases
        for source in flow.predecessors(case)
        if source is not header and (origin := case_of(flow, header, source)) and origin is not case
    }


def case_of(flow: Flow, header: Block, block: Block) -> Block | None:
    """The first block of the case that holds a block of the header's construct."""
    function = header.function
    tree = flow.dominators(function) if flow.is_reachable(block) else flow.structural_dominators(function)
    return next((above for above in (block, *tree.above(block)) if tree.parent.get(above) is header), None)


def code_from(flow: Flow, header: Block, case: Block) -> Iterator[Instruction]:
    """What may run from the start of a case until the header's construct is left."""
    constructs = flow.constructs(header.function)
    seen, pending = {case}, [case]
    while pending:
        block = pending.pop()
        if constructs.headed_by[header] in constructs.around(block):
            yield from block.instructions
            pending += [successor for successor in flow.successors(block) if successor not in seen]
            seen.update(flow.successors(block))
