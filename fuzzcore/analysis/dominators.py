"""The dominator tree of a function, with the commonest edits applied in place."""

from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from fuzzcore.spirv.module import Block

Successors = Callable[[Block], Sequence[Block]]
_GAP = 1 << 48


class Dominators:
    """Holds the blocks that `successors` reaches from the entry; pass other edges to ask "what if".

    Each block owns an interval that contains those of the blocks it dominates, so a query is two
    comparisons. No answer depends on whether the tree was built anew or updated.
    """

    def __init__(self, entry: Block, successors: Successors) -> None:
        self._successors = successors
        #: The immediate dominator of each block but the entry.
        self.parent = _immediate_dominators(entry, successors)
        self._children: dict[Block, list[Block]] = {block: [] for block in (entry, *self.parent)}
        for block, parent in self.parent.items():
            self._children[parent].append(block)
        self._start: dict[Block, int] = {}
        self._stop: dict[Block, int] = {}
        clock, pending = 0, [entry]
        while pending:
            block = pending.pop()
            if block in self._start:
                self._stop[block] = clock
            else:
                self._start[block] = clock
                clock += _GAP
                pending.append(block)
                pending += self._children[block]

    def reaches(self, block: Block) -> bool:
        return block in self._start

    def dominates(self, above: Block, below: Block) -> bool:
        """A block dominates itself. False if either is unreachable."""
        start = self._start
        return above in start and below in start and start[above] <= start[below] < self._stop[above]

    def above(self, block: Block) -> Iterator[Block]:
        """The strict dominators, nearest first."""
        while block in self.parent:
            block = self.parent[block]
            yield block

    def children(self, block: Block) -> Sequence[Block]:
        """The blocks that it dominates immediately, in no fixed order."""
        return self._children[block]

    def parent_given(self, block: Block, sources: Sequence[Block]) -> Block | None:
        """The immediate dominator of a block if these were its only predecessors, or None."""
        entering = [s for s in sources if self.reaches(s) and not self.dominates(block, s)]
        candidates = chain(entering[:1], self.above(entering[0])) if entering else ()
        return next((c for c in candidates if all(self.dominates(c, s) for s in entering)), None)

    def split(self, head: Block, tail: Block) -> bool:
        """Follow the splitting of a block. False if the tree has to be built again."""
        if head not in self._start:
            return True
        children = self._children[head]
        if not self._attach(head, tail):
            return False
        self._stop[tail] = self._stop[head]
        self._children[head], self._children[tail] = [tail], children[:-1]
        for child in self._children[tail]:
            self.parent[child] = tail
        return True

    def join(self, head: Block, tail: Block) -> None:
        """Follow the undoing of a split."""
        if head in self._start:
            self._children[head] = self._children.pop(tail)
            for child in self._children[head]:
                self.parent[child] = head
            del self.parent[tail], self._start[tail], self._stop[tail]

    def add_edge(self, source: Block, target: Block) -> bool:
        """Follow a new edge. False if the tree has to be built again."""
        if source not in self._start:
            return True
        if target in self._start:
            return self.survives_edge(source, target)
        if not target.instructions:
            return False
        onward = self._successors(target)
        return all(self.survives_edge(source, block) for block in onward) and self._attach(source, target)

    def rebuild_between(self, header: Block, merge: Block) -> bool:
        """Follow any change to the blocks that only `header` leads to, and that lead only to `merge`.

        What `merge` dominates keeps its intervals. False if the tree has to be built again.
        """
        parent = _immediate_dominators(
            header, lambda block: () if block is merge else self._successors(block)
        )
        gap = (self._start[merge] - self._start[header]) // len(parent)
        if not gap:
            return False
        self.parent.update(parent)
        above_merge, block = {merge}, merge
        while block is not header:
            block = parent[block]
            above_merge.add(block)
        self._children.update((block, []) for block in (header, *parent) if block is not merge)
        # The way to the merge block goes first among its siblings, which numbers it last.
        for block in sorted(parent, key=lambda block: block not in above_merge):
            self._children[parent[block]].append(block)
        clock, pending = self._start[header] + gap, [(child, True) for child in self._children[header]]
        while pending:
            block, is_entering = pending.pop()
            if block is merge:
                clock = self._stop[merge]
            elif is_entering:
                self._start[block] = clock
                clock += gap
                pending.append((block, False))
                pending += [(child, True) for child in self._children[block]]
            else:
                self._stop[block] = clock
        return True

    def survives_edge(self, source: Block, target: Block) -> bool:
        """Whether an edge between these blocks would leave the tree as it is."""
        return target in self.parent and self.dominates(self.parent[target], source)

    def _attach(self, parent: Block, leaf: Block) -> bool:
        """The last child always has the lowest interval, so a new one fits in below it."""
        siblings = self._children[parent]
        stop = self._start[siblings[-1]] if siblings else self._stop[parent]
        start = (self._start[parent] + stop) // 2
        if start == self._start[parent]:
            return False
        self._start[leaf], self._stop[leaf] = start, stop
        self.parent[leaf] = parent
        self._children[leaf] = []
        siblings.append(leaf)
        return True


def _immediate_dominators(entry: Block, successors: Successors) -> dict[Block, Block]:
    """Cooper, Harvey and Kennedy's iteration, on post-order numbers."""
    order: list[Block] = []
    sources: dict[Block, list[Block]] = {entry: []}
    stack = [(entry, iter(successors(entry)))]
    while stack:
        block, onward = stack[-1]
        for target in onward:
            if target in sources:
                sources[target].append(block)
            else:
                sources[target] = [block]
                stack.append((target, iter(successors(target))))
                break
        else:
            order.append(block)
            stack.pop()

    number = {block: n for n, block in enumerate(order)}
    root = len(order) - 1
    # Start from the depth-first tree. Only blocks with several predecessors can differ from it.
    parent = [number[sources[block][0]] for block in order[:root]] + [root]
    joins = [(n, sources[order[n]]) for n in reversed(range(root)) if len(sources[order[n]]) > 1]
    changed = True
    while changed:
        changed = False
        for n, incoming in joins:
            best = parent[n]
            for source in incoming:
                other = number[source]
                while other != best:
                    if other < best:
                        other = parent[other]
                    else:
                        best = parent[best]
            if best != parent[n]:
                parent[n], changed = best, True
    return {order[n]: order[parent[n]] for n in reversed(range(root))}
