"""The structured constructs of a function, and how they nest."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from fuzzcore.analysis.index import Index
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.module import Block, Function


@dataclass(eq=False)
class Construct:
    """A continue construct counts as nested in its loop, and has the loop's `header` and `merge`."""

    kind: Literal["selection", "switch", "loop", "continue"]
    header: Block
    merge: Block
    #: Of a loop or a continue construct.
    continue_target: Block | None
    parent: Construct | None


class Constructs:
    """Follows merge and continue edges too, so it places unreachable merge and continue blocks."""

    def __init__(self, index: Index, function: Function) -> None:
        #: The construct that each header starts.
        self.headed_by: dict[Block, Construct] = {}
        #: The innermost construct that holds each block, leaving out one that the block heads.
        self.innermost: dict[Block, Construct | None] = {function.entry: None}
        pending = [function.entry]
        while pending:
            block = pending.pop()
            inner = self.innermost[block]
            found = []
            if block.merge is not None:
                merge = index.block_at(block.merge.merge_block)
                found.append((merge, inner))
                if block.is_loop_header:
                    target = index.block_at(block.merge.continue_target)
                    inner = Construct("loop", block, merge, target, inner)
                    found.append((target, Construct("continue", block, merge, target, inner)))
                else:
                    is_switch = block.terminator.opcode == Op.Switch
                    inner = Construct("switch" if is_switch else "selection", block, merge, None, inner)
                self.headed_by[block] = inner
            found += [(successor, inner) for successor in index.successors(block)]
            for successor, construct in found:
                if successor not in self.innermost:
                    self.innermost[successor] = construct
                    pending.append(successor)

    def split(self, head: Block, tail: Block) -> None:
        """Follow the splitting of a block that is no loop header."""
        if head in self.innermost:
            self.innermost[tail] = self.innermost[head]
        self._hand_over(head, tail)

    def join(self, head: Block, tail: Block) -> None:
        """Follow the joining of two blocks, of which `tail` is no merge block or continue target."""
        self.innermost.pop(tail, None)
        self._hand_over(tail, head)

    def _hand_over(self, old: Block, new: Block) -> None:
        if old in self.headed_by:
            self.headed_by[new] = self.headed_by.pop(old)
            self.headed_by[new].header = new

    def around(self, block: Block) -> Iterator[Construct]:
        """The constructs that hold a block, innermost first, leaving out one that it heads."""
        construct = self.innermost.get(block)
        while construct is not None:
            yield construct
            construct = construct.parent

    def loops(self, block: Block) -> list[Construct]:
        """The loops that run a block, innermost first. A loop runs its own header."""
        own = [self.headed_by[block]] if block.is_loop_header and block in self.headed_by else []
        return own + [construct for construct in self.around(block) if construct.kind == "loop"]

    def in_continue_construct(self, block: Block) -> bool:
        """Of any loop around it. A loop that is its own continue target counts."""
        if block.is_loop_header and block.merge is not None and block.merge.continue_target == block.id:
            return True
        return any(
            construct.kind == "continue" or construct.continue_target is construct.header
            for construct in self.around(block)
        )


def header_of_merge(index: Index, block: Block) -> Block | None:
    """The header whose merge block this is."""
    for user in index.users(block.id):
        if user.opcode in (Op.SelectionMerge, Op.LoopMerge) and user.merge_block == block.id:
            return user.block
    return None


def header_of_continue(index: Index, block: Block) -> Block | None:
    """The loop header whose continue target this is."""
    for user in index.users(block.id):
        if user.opcode == Op.LoopMerge and user.continue_target == block.id:
            return user.block
    return None


def structural_successors(index: Index, block: Block) -> list[Block]:
    """The edges that structural dominance counts: branches, and merge and continue edges."""
    found = index.successors(block)
    if block.merge is not None:
        for slot in block.merge.id_slots:
            if (named := index.places[block.merge.operands[slot]].owner) not in found:
                found.append(named)
    return found
