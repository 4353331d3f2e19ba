"""Whether edges can come or go, with every use and every block still after what dominates it."""

from collections.abc import Sequence

from fuzzcore.analysis.flow import Flow
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.module import Block

Edge = tuple[Block, Block]


def uses_stay_dominated(flow: Flow, edges: Sequence[Edge]) -> bool:
    """For edges within one function, each given as (source, target).

    False if an edge would make an unreachable block reachable, since nothing is known of the uses there.
    Otherwise blocks only lose dominators, so their order stays valid. The operands that the targets' phis
    need for the new edges are the caller's to find.
    """
    if not edges:
        return True
    tree = flow.dominators(edges[0][0].function)
    added: dict[Block, list[Block]] = {}
    bypassed: dict[Block, list[Block]] = {}
    for source, target in edges:
        if not tree.reaches(source):
            continue
        if target not in tree.parent:
            return False
        added.setdefault(source, []).append(target)
        if not tree.survives_edge(source, target):
            for block in tree.above(target):
                if tree.dominates(block, source):
                    break
                bypassed.setdefault(block, []).append(target)
    return not any(
        _reaches_a_use(flow, block.instructions, targets, added) for block, targets in bypassed.items()
    )


def uses_stay_dominated_from(flow: Flow, before: Instruction, target: Block) -> bool:
    """`uses_stay_dominated`, for one edge that leaves a block in front of an instruction."""
    block = before.owner
    if not uses_stay_dominated(flow, [(block, target)]):
        return False
    skipped = block.instructions[block.instructions.index(before) :]
    return not (flow.dominates(block, target) and _reaches_a_use(flow, skipped, [target], {}))


def can_lose_edge(flow: Flow, block: Block) -> bool:
    """Whether a reachable block's `OpBranch` may go.

    The successor has to stay reachable, and a block may gain a dominator only from those above it.
    """
    tree, (successor,) = flow.dominators(block.function), flow.successors(block)
    old = tree.parent[successor]
    new = tree.parent_given(
        successor, [source for source in flow.predecessors(successor) if source is not block]
    )
    if new is None or new is old:
        return new is old
    # Only joins next to the successor in the tree can gain dominators, and none below `new`.
    joins = [b for b in tree.children(old) if len(flow.predecessors(b)) > 1 and not tree.dominates(b, new)]
    blocks = block.function.blocks
    return all(blocks.index(new) < blocks.index(join) for join in joins)


def _reaches_a_use(
    flow: Flow, skipped: list[Instruction], targets: list[Block], added: dict[Block, list[Block]]
) -> bool:
    """Whether a path from the targets avoids some instructions of a block and comes to a use of one."""
    bypassed = skipped[0].owner
    needing = _blocks_that_need(flow, skipped) - {bypassed}
    if not needing:
        return False
    tree = flow.dominators(bypassed.function)
    seen, pending = {bypassed, *targets}, list(targets)
    while pending:
        block = pending.pop()
        if block in needing:
            return True
        for successor in flow.successors(block) + added.get(block, []):
            if successor not in seen and tree.dominates(bypassed, successor):
                seen.add(successor)
                pending.append(successor)
    return False


def _blocks_that_need(flow: Flow, instructions: list[Instruction]) -> set[Block]:
    """The blocks in which one of their values has to be available."""
    found: set[Block] = set()
    for instruction in instructions:
        for user in flow.users(instruction.result):
            if user.opcode == Op.Phi:
                labels = [label for label, value in user.incoming.items() if value == instruction.result]
                found.update(map(flow.block_at, labels))
            elif user.block is not None:
                found.add(user.block)
    return found
