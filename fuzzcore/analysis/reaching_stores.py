"""Which store each read of a local variable sees, and the blocks where several stores meet."""

from collections.abc import Container, Sequence

from fuzzcore.analysis.flow import Flow
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.module import Block

#: Where a value comes from: a store, the variable itself before any store, or a join at the top of a block.
Origin = Instruction | Block


class ReachingStores:
    """Finds a join only where the value is read later, and differs between the predecessors.

    `accesses` are all the loads and stores, in reachable blocks, and in order within each block.
    `reading` are those that need the earlier value: loads, and stores to a part.
    """

    def __init__(
        self,
        flow: Flow,
        variable: Instruction,
        accesses: Sequence[Instruction],
        reading: Container[Instruction],
    ) -> None:
        self._last_store: dict[Block, Instruction] = {}
        #: The origin at the top of each block that is no join. It may be another such block.
        self._same_as: dict[Origin, Origin] = {variable.owner: variable}
        seen: dict[Instruction, Origin] = {}
        for access in accesses:
            if access in reading:
                seen[access] = self._last_store.get(access.owner, access.owner)
            if access.opcode == Op.Store:
                self._last_store[access.owner] = access
        live = self._live_blocks(flow, [origin for origin in seen.values() if isinstance(origin, Block)])
        self._drop_needless_joins(live)
        self.seen_by = {access: self._resolve(origin) for access, origin in seen.items()}
        #: For each join, the origin by way of each predecessor. An unreachable one has the variable's.
        self.joins = {
            block: {
                source: self._at_end(source) if source in sources else variable
                for source in sorted(flow.predecessors(block), key=lambda source: source.id)
            }
            for block, sources in live.items()
            if block not in self._same_as
        }

    def _live_blocks(self, flow: Flow, pending: list[Block]) -> dict[Block, list[Block]]:
        """The blocks at whose top the value is needed, by label, each with its reachable predecessors."""
        live: dict[Block, list[Block]] = {}
        while pending:
            block = pending.pop()
            if block not in live:
                live[block] = list(filter(flow.is_reachable, flow.predecessors(block)))
                pending += [source for source in live[block] if source not in self._last_store]
        return {block: live[block] for block in sorted(live, key=lambda block: block.id)}

    def _drop_needless_joins(self, live: dict[Block, list[Block]]) -> None:
        """A block that gets one value, or else its own round a loop, has that value."""
        joins, before = list(live), 0
        while len(joins) != before:
            before = len(joins)
            for block in joins:
                origins = {self._at_end(source) for source in live[block]} - {block}
                if len(origins) == 1:
                    self._same_as[block] = origins.pop()
            joins = [block for block in joins if block not in self._same_as]

    def _at_end(self, block: Block) -> Origin:
        return self._last_store.get(block) or self._resolve(block)

    def _resolve(self, origin: Origin) -> Origin:
        while origin in self._same_as:
            origin = self._same_as[origin]
        return origin
