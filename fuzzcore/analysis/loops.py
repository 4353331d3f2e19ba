"""The parts of a loop whose blocks may be copied."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import takewhile

from fuzzcore.analysis.constructs import header_of_continue, header_of_merge, structural_successors
from fuzzcore.analysis.effects import can_pass_through_phi
from fuzzcore.analysis.flow import Flow
from fuzzcore.analysis.regions import MOST_INSTRUCTIONS, only_named_by
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Instruction, Place
from fuzzcore.spirv.module import Block
from fuzzcore.spirv.opcodes import BRANCHES, MERGES

#: No loop is added to a nest this deep. Compilers take long over deep nests, and make loops of switches.
DEEPEST_NEST = 6


@dataclass(frozen=True)
class Loop:
    """An edit outdates it."""

    #: Its `OpLoopMerge`.
    instruction: Instruction
    header: Block
    continue_target: Block
    #: The back-edge block.
    latch: Block
    merge: Block
    #: In the function's order, from the header on, with the continue construct.
    blocks: list[Block]
    #: Those of them that branch to the merge block.
    exits: list[Block]


def find_loop(flow: Flow, place: Place) -> Loop | None:
    """The loop of an `OpLoopMerge`, if it is small, can both repeat and end, and hands on plain values."""
    instruction = flow.in_body(place)
    if instruction is None or instruction.opcode != Op.LoopMerge:
        return None
    header = instruction.owner
    merge, target = flow.block_at(instruction.merge_block), flow.block_at(instruction.continue_target)
    inside = _blocks_between(flow, header, [target, *flow.successors(header)], merge)
    latches = [block for block in flow.predecessors(header) if block in inside]
    if len(latches) != 1 or not all(map(flow.is_reachable, (*latches, merge))):
        return None
    blocks = [block for block in header.function.blocks if block in inside]
    exits = [block for block in flow.predecessors(merge) if block in inside]
    loop = Loop(instruction, header, target, latches[0], merge, blocks, exits)
    is_closed = all(only_named_by(flow, block, inside, BRANCHES | MERGES) for block in blocks[1:])
    return loop if is_closed and _has_usual_form(flow, loop) and _can_pass_on_values(flow, loop) else None


def find_test(flow: Flow, loop: Loop) -> tuple[list[Block], Block] | None:
    """The blocks that run before a loop's first way out, and the last of them, which holds that branch.

    None unless they are whole constructs that neither return nor continue.
    """
    last = loop.header
    while not (last in loop.exits and last.merge in (None, loop.instruction)):
        way_on = last.terminator if last.merge in (None, loop.instruction) else last.end
        if way_on.opcode not in MERGES | {Op.Branch} or last is loop.continue_target:
            return None
        last = flow.block_at(way_on.operands[0])
    starts = [] if last is loop.header else flow.successors(loop.header)
    inside = _blocks_between(flow, loop.header, starts, last) | {last: None}
    if len(flow.successors(last)) != 2 or loop.merge in inside or loop.continue_target in inside:
        return None
    blocks = [block for block in loop.blocks if block in inside]
    is_whole = blocks[0] is loop.header and all(
        flow.is_reachable(block) and block.terminator.opcode in BRANCHES for block in blocks
    )
    return (blocks, last) if is_whole else None


def used_beyond(flow: Flow, blocks: Sequence[Block]) -> list[Instruction]:
    """The values of some blocks that have to be available in others. A phi needs its own on the edge."""
    inside = set(blocks)
    return [
        value
        for value in code_of(blocks)
        if any(flow.point_of_use(*use).owner not in inside for use in flow.uses(value.result))
    ]


def code_of(blocks: Iterable[Block]) -> list[Instruction]:
    return [instruction for block in blocks for instruction in block.instructions]


def leaves_switch(flow: Flow, loop: Loop, block: Block) -> bool:
    """Whether a break or a continue from one of a loop's blocks also leaves a switch in the loop."""
    around = () if block is loop.header else flow.constructs(block.function).around(block)
    within = takewhile(lambda construct: construct.header is not loop.header, around)
    return block.terminator.opcode == Op.Switch or any(construct.kind == "switch" for construct in within)


def can_nest_deeper(flow: Flow, blocks: Sequence[Block]) -> bool:
    constructs = flow.constructs(blocks[0].function)
    return all(
        sum(construct.kind in ("loop", "switch") for construct in constructs.around(block)) < DEEPEST_NEST
        for block in blocks
    )


def _blocks_between(flow: Flow, header: Block, starts: list[Block], stop: Block) -> dict[Block, None]:
    """A header, and what some blocks lead to without passing it or `stop`. Empty if that is too much."""
    inside, pending, size = {header: None}, starts.copy(), len(header.instructions)
    while pending and size <= MOST_INSTRUCTIONS:
        block = pending.pop()
        if block is not stop and block not in inside:
            inside[block] = None
            size += len(block.instructions)
            pending += structural_successors(flow, block)
    return inside if size <= MOST_INSTRUCTIONS else {}


def _has_usual_form(flow: Flow, loop: Loop) -> bool:
    """Older validators let through loops whose branches have no meaning outside a loop."""
    header, target, merge = loop.header, loop.continue_target, loop.merge
    return (
        loop.blocks[0] is header
        and loop.latch.terminator.opcode != Op.Switch
        and sum(block not in (target, merge) for block in flow.successors(header)) <= 1
        and (len(loop.blocks) == 1 if target is header else header_of_merge(flow, target) is None)
        and header_of_continue(flow, merge) in (None, merge)
    )


def _can_pass_on_values(flow: Flow, loop: Loop) -> bool:
    """Unreachable code may use any value above it, and that order would not hold for a copy or a stand-in."""
    inside, outputs = set(loop.blocks), used_beyond(flow, loop.blocks)
    unreachable = code_of(block for block in loop.blocks if not flow.is_reachable(block))
    inputs = [flow.places[id_] for user in unreachable for id_ in user.ids]
    points = [flow.point_of_use(*use).owner for value in outputs for use in flow.uses(value.result)]
    return (
        all(can_pass_through_phi(flow, value) for value in outputs + loop.header.phis + loop.merge.phis)
        and all(block in inside or flow.is_reachable(block) for block in points)
        and all(
            value.block in inside or flow.reaches(value, loop.instruction)
            for value in inputs
            if value.type_id
        )
    )
