"""Stretches of code with one way in and one way out, made of whole constructs."""

from collections.abc import Iterator
from dataclasses import dataclass

from fuzzcore.analysis.constructs import structural_successors
from fuzzcore.analysis.effects import can_pass_through_phi
from fuzzcore.analysis.flow import Flow
from fuzzcore.analysis.splitting import can_split_before
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Instruction, Position
from fuzzcore.spirv.module import Block
from fuzzcore.spirv.opcodes import BRANCHES, MERGES

#: The size of the largest region.
MOST_INSTRUCTIONS = 200
#: `draw_region` looks this many blocks or constructs ahead at most.
_LONGEST_DRAW = 4
_STAYS_IN_FUNCTION = BRANCHES | {Op.Unreachable}


@dataclass(frozen=True)
class Region:
    """The code from `start` up to, and without, `stop`. Both are places where a block may be split.

    `ctx.edit.isolate` cuts there, which leaves the region as whole blocks. An edit outdates a region.
    """

    start: Instruction
    stop: Instruction
    #: In the function's order, with those of `start` and `stop` and any unreachable merge or continue block.
    blocks: list[Block]
    #: Without labels.
    instructions: list[Instruction]

    def inputs(self, flow: Flow) -> list[Instruction]:
        """The parameters and the function's other values that the region uses, in order of first use."""
        inside = set(self.instructions)
        used = dict.fromkeys(flow.places[id_] for user in self.instructions for id_ in user.ids)
        return [
            value
            for value in used
            if value.type_id
            and value not in inside
            and (value.block is not None or value.opcode == Op.FunctionParameter)
        ]

    def outputs(self, flow: Flow) -> list[Instruction]:
        """The region's results that code outside it uses."""
        inside = set(self.instructions)
        return [
            value
            for value in self.instructions
            if value.result
            and any(user.block is not None and user not in inside for user in flow.users(value.result))
        ]

    def can_pass_on_outputs(self, flow: Flow) -> bool:
        """Whether every output is a plain value that is available at the region's end."""
        return all(
            can_pass_through_phi(flow, value)
            and flow.reaches(value, self.stop)
            and all(
                user.block is None or self._may_use_output(flow, user) for user in flow.users(value.result)
            )
            for value in self.outputs(flow)
        )

    def _may_use_output(self, flow: Flow, user: Instruction) -> bool:
        """An unreachable block may stand above the region's end, where an output's stand-in goes."""
        return flow.is_reachable(user.owner) or user.owner in self.blocks


def find_region(flow: Flow, start: Position, stop: Position, may_end: bool = False) -> Region | None:
    """The region between two positions, if there is one and it is not empty.

    With `may_end`, its constructs may hold returns and kills. They never break or continue out of it.
    """
    first, last = flow.insertion_point(start), flow.insertion_point(stop)
    if first is None or last is None or (first.owner is last.owner and first.order >= last.order):
        return None
    if not (can_split_before(flow, first) and can_split_before(flow, last)):
        return None
    inside: dict[Block, None] = {}
    if last.owner not in _exits(flow, first.owner, inside, may_end):
        return None
    blocks = list(inside)
    if len(blocks) > 1:
        blocks = [block for block in first.owner.function.blocks if block in inside]
    instructions = [instruction for block in blocks for instruction in block.instructions]
    instructions = [
        instruction
        for instruction in instructions
        if not (instruction.block is first.block and instruction.order < first.order)
        and not (instruction.block is last.block and instruction.order >= last.order)
    ]
    if len(instructions) > MOST_INSTRUCTIONS:
        return None
    region = Region(first, last, blocks, instructions)
    # Unreachable code may use any value, and such a use cannot follow the region elsewhere.
    if all(map(flow.is_reachable, blocks)) or all(flow.reaches(v, first) for v in region.inputs(flow)):
        return region
    return None


def find_arm(flow: Flow, header: Block, entry: Block) -> list[list[Block]] | None:
    """An arm of a selection, as its pieces in the order in which they run. Empty if it is the merge block.

    A piece is a block, followed by the rest of the construct that it heads, if any. None unless the arm is
    made of whole constructs and comes to the selection's merge block by one `OpBranch`.
    """
    assert header.merge is not None
    merge = flow.block_at(header.merge.merge_block)
    pieces: list[list[Block]] = []
    inside, block, size = {header: None}, entry, 0
    while block is not merge:
        if block in inside or not flow.is_reachable(block):
            return None
        if block.merge is None and block.terminator.opcode != Op.Branch:
            return None
        following = flow.block_at((block.merge or block.terminator).operands[0])
        piece = [block]
        inside[block] = None
        for member in piece:
            size += len(member.instructions)
            if size > MOST_INSTRUCTIONS or member is merge:
                return None
            for successor in structural_successors(flow, member):
                if successor is not following and successor not in inside:
                    inside[successor] = None
                    piece.append(successor)
        pieces.append(piece)
        block = following
    blocks = [block for piece in pieces for block in piece]
    if not all(only_named_by(flow, block, inside, BRANCHES | MERGES) for block in blocks):
        return None
    return pieces


def is_sealed(flow: Flow, header: Block, merge: Block) -> bool:
    """Whether the few blocks from one to another are entered only at the first, and left only at the last."""
    inside, blocks = {header: None}, [header]
    for block in blocks:
        for successor in flow.successors(block):
            if successor is header or len(blocks) > MOST_INSTRUCTIONS:
                return False
            if successor is not merge and successor not in inside:
                inside[successor] = None
                blocks.append(successor)
    return all(only_named_by(flow, block, inside) for block in blocks[1:])


def draw_region(
    flow: Flow, rng: Rng, entry: Block, may_end: bool = False
) -> tuple[Position, Position] | None:
    """The ends of a random region that starts in a block. `find_region` still has the last word."""
    if entry.is_loop_header:
        return None
    exit_ = entry
    for _, block in zip(range(rng.between(1, _LONGEST_DRAW)), _exits(flow, entry, {}, may_end), strict=False):
        exit_ = block
    start = _draw_cut(flow, rng, entry, flow.first_insertion_point(entry))
    stop = _draw_cut(flow, rng, exit_, exit_.end)
    if exit_ is entry and start.order > stop.order:
        start, stop = stop, start
    return None if start is stop else (start.position, stop.position)


def _draw_cut(flow: Flow, rng: Rng, block: Block, usual: Instruction) -> Instruction:
    """Best where a statement begins, since few values and hardly any pointers are live across there."""
    at = rng.below(len(block.instructions))
    if rng.percent(75):
        while at and block.instructions[at - 1].result:
            at -= 1
    found = block.instructions[at]
    return found if flow.can_insert_before(found) else usual


def _exits(flow: Flow, entry: Block, inside: dict[Block, None], may_end: bool) -> Iterator[Block]:
    """Each block where a region from `entry` may stop. `inside` then holds that region's blocks."""
    block, size = entry, 0
    inside[entry] = None
    unchecked: list[Block] = []
    while True:
        if not block.is_loop_header:
            if not all(only_named_by(flow, other, inside) for other in unchecked):
                return
            unchecked.clear()
            yield block
        if block.merge is None and block.terminator.opcode != Op.Branch:
            return
        following = flow.block_at((block.merge or block.terminator).operands[0])
        pending = [block]
        while pending:
            for successor in structural_successors(flow, pending.pop()):
                if successor in inside:
                    continue
                inside[successor] = None
                if not only_named_by(flow, successor, inside, MERGES):
                    return
                unchecked.append(successor)
                if successor is not following:
                    size += len(successor.instructions)
                    ends = successor.terminator.opcode not in _STAYS_IN_FUNCTION
                    if size > MOST_INSTRUCTIONS or (ends and not may_end):
                        return
                    pending.append(successor)
        if following not in unchecked:
            return
        block = following


def only_named_by(
    flow: Flow, block: Block, inside: dict[Block, None], opcodes: frozenset[int] = BRANCHES
) -> bool:
    """Whether the branches to a block, or the instructions of other opcodes that name it, are all inside."""
    return not [user for user in flow.users(block.id) if user.opcode in opcodes and user.block not in inside]
