"""Adding, splitting, moving and removing blocks, and keeping phis in step with edges."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from fuzzcore.analysis.index import renumber
from fuzzcore.analysis.regions import Region, is_sealed
from fuzzcore.editor.instructions import InstructionEditor
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block, Function
from fuzzcore.spirv.opcodes import MERGES


class BlockEditor(InstructionEditor):
    def add_block(self, after: Block | Function, label: Id = 0) -> Block:
        """An empty block, after another or at the end of a function. Fill it with `emit`.

        Ask nothing about the function's control flow while an edge leads to a block with no terminator.
        """
        function = after if isinstance(after, Function) else after.function
        block = Block(self.new(Op.Label, 0, result=label), function)
        function.blocks.insert(_index_after(function, after), block)
        self._flow.register(block.label)
        return block

    def split_block(self, before: Instruction, label: Id = 0) -> Block:
        """Move `before` and all after it to a new block, which the old one branches to.

        The new block is dead if the old one is. `analysis.splitting` says when a split is valid.
        """
        flow, head = self._flow, before.owner
        tail = self.add_block(head, label)
        self._facts.inherit(tail.id, head.id)
        at = head.instructions.index(before)
        head.instructions, tail.instructions = head.instructions[:at], head.instructions[at:]
        for instruction in tail.instructions:
            instruction.block = tail
        if head.merge is not None and head.merge.block is tail:
            head.merge, tail.merge = None, head.merge
        renumber(tail)
        for successor in flow.successors(tail):
            self.rename_predecessor(successor, head, tail)
        tree = flow.known_dominators.pop(head.function, None)
        constructs = flow.known_constructs.get(head.function)
        self.insert(head, self.new(Op.Branch, 0, tail.id)).origin = before.origin
        if tree is not None and tree.split(head, tail):
            flow.known_dominators[head.function] = tree
        if constructs is not None and not tail.is_loop_header:
            constructs.split(head, tail)
            flow.known_constructs[head.function] = constructs
        return tail

    def join_blocks(self, head: Block, tail: Block) -> None:
        """Append a block with no phis to its only predecessor, which has to end in `OpBranch`.

        At most one of them may have a merge instruction. Those that name `tail` come to name `head`.
        """
        flow = self._flow
        tree = flow.known_dominators.pop(head.function, None)
        is_named = any(user.opcode in MERGES for user in flow.users(tail.id))
        constructs = None if is_named else flow.known_constructs.get(head.function)
        self.remove(head.terminator)
        for instruction in tail.instructions:
            instruction.block = head
        head.instructions += tail.instructions
        head.merge, tail.instructions = head.merge or tail.merge, []
        renumber(head)
        if head.merge is not None:
            self.move(head.merge, head.terminator)
        self.replace_uses(tail.id, head.id)
        self.remove_block(tail)
        if tree is not None:
            tree.join(head, tail)
            flow.known_dominators[head.function] = tree
        if constructs is not None:
            constructs.join(head, tail)
            flow.known_constructs[head.function] = constructs

    def gather_edges(self, block: Block, sources: Sequence[Block], label: Id = 0) -> Block:
        """Send the edges from some predecessors through a new block, which joins their values for the phis.

        If `block` is the merge block or the continue target of another's construct, the new one takes over.
        """
        blocks, labels = block.function.blocks, {source.id for source in sources}
        front = self.add_block(blocks[blocks.index(block) - 1], label)
        self._facts.inherit(front.id, block.id)
        for phi in block.phis:
            gathered = {at: value for at, value in phi.incoming.items() if at in labels}
            others = {at: value for at, value in phi.incoming.items() if at not in labels}
            if len(gathered) == 1:
                (joined,) = gathered.values()
            else:
                joined = self.add_phi_like(front, phi, gathered)
            self.set_incoming(phi, {front.id: joined} | others)
        self.emit(front, Op.Branch, 0, block.id)
        for source in sources:
            self.retarget(source, block, front)
        self.replace_uses(
            block.id, front.id, lambda user, _: user.opcode in MERGES and user is not block.merge
        )
        return front

    def clone_blocks(self, blocks: Sequence[Block], after: Block, renamed: Mapping[Id, Id]) -> list[Block]:
        """`clone` for whole blocks. `renamed` has all their labels and results. No edge leads in yet."""
        copies = []
        for block in blocks:
            after = self.add_block(after, renamed[block.id])
            self._facts.inherit(after.id, block.id)
            for instruction in block.instructions:
                self.clone(after, instruction, renamed)
            copies.append(after)
        return copies

    def make_selection(self, header: Block, merge: Block, opcode: int, *operands: int) -> None:
        """Turn a block's `OpBranch` into a conditional branch or a switch that merges at `merge`."""
        with self.reshaping(header, merge):
            self.emit(header.terminator, Op.SelectionMerge, 0, merge.id, 0)
            self.rewrite(header.terminator, opcode, *operands)

    @contextmanager
    def reshaping(self, header: Block, merge: Block) -> Iterator[None]:
        """Around edits of the edges between a block and one that it dominates, to save building a new tree.

        Whatever was reachable has to stay so.
        """
        known = self._flow.known_dominators
        tree = known.get(header.function)
        yield
        if tree is None or header.function in known or not tree.dominates(header, merge):
            return
        if is_sealed(self._flow, header, merge) and tree.rebuild_between(header, merge):
            known[header.function] = tree

    def leave_function(self, block: Block, opcode: int, *operands: int) -> None:
        """Turn a reachable block's `OpBranch` into an exit. Its successor has to stay reachable."""
        flow, function, (successor,) = self._flow, block.function, self._flow.successors(block)
        tree, constructs = flow.dominators(function), flow.known_constructs.get(function)
        self.drop_predecessor(successor, block)
        with self.reshaping(tree.parent[successor], successor):
            self.rewrite(block.terminator, opcode, *operands)
            if tree.parent_given(successor, flow.predecessors(successor)) is tree.parent[successor]:
                flow.known_dominators[function] = tree
        if constructs is not None:
            flow.known_constructs[function] = constructs

    def add_exit(self, block: Block, condition: Id, target: Block, when: bool) -> None:
        """Make an `OpBranch` leave for `target` when the condition is `when`. Phis are the caller's to mend.

        The target has to be the merge block or the continue target of a construct around the block.
        """
        branch, constructs = block.terminator, self._flow.known_constructs.get(block.function)
        (onward,) = branch.targets
        arms = (target.id, onward) if when else (onward, target.id)
        self.rewrite(branch, Op.BranchConditional, condition, *arms)
        if constructs is not None:
            self._flow.known_constructs[block.function] = constructs

    def isolate(self, region: Region) -> tuple[Block, list[Block], Block]:
        """Cut at both ends of a region. Gives the block before it, its blocks, and the block after it.

        The block before branches to its entry, and its exit is the only predecessor of the block after.
        """
        before = region.start.owner
        entry = self.split_block(region.start, self._fresh("entry"))
        after = self.split_block(region.stop, self._fresh("after"))
        return before, [entry if block is before else block for block in region.blocks], after

    def move_block(self, block: Block, after: Block | Function) -> None:
        """To after another block or to the end of a function, its own or not."""
        source = block.function
        function = after if isinstance(after, Function) else after.function
        entry = source.entry
        source.blocks.remove(block)
        function.blocks.insert(_index_after(function, after), block)
        block.function = function
        if function is not source or source.entry is not entry:
            self._flow.forget_edges(source)
            self._flow.forget_edges(function)
            self._flow.forget_calls()

    def remove_block(self, block: Block) -> None:
        """With whatever is still in it. The phis of its successors are the caller's to mend."""
        for instruction in reversed(block.instructions.copy()):
            self.remove(instruction)
        for line in block.leading:
            self._retire(line)
        block.function.blocks.remove(block)
        self._retire(block.label)
        self._flow.forget_edges(block.function)

    def retarget(self, block: Block, old: Block, new: Block) -> None:
        """Make every edge from `block` to `old` lead to `new`. Phis are the caller's to mend."""
        branch = block.terminator
        operands = list(branch.operands)
        for slot in branch.target_slots:
            if operands[slot] == old.id:
                operands[slot] = new.id
        self.rewrite(branch, branch.opcode, *operands)

    # Phis

    def add_phi(self, block: Block, type_id: Id, incoming: Mapping[Id, Id], result: Id = 0) -> Id:
        """After the block's other phis. `incoming` gives the value for each predecessor's label."""
        phis = block.phis
        at = block.instructions.index(phis[-1]) + 1 if phis else 0
        where = block.instructions[at] if at < len(block.instructions) else block
        return self.emit(where, Op.Phi, type_id, *_phi_operands(incoming), result=result)

    def add_phi_like(self, block: Block, phi: Instruction, incoming: Mapping[Id, Id]) -> Id:
        """One that feeds another phi, with that one's type, decorations and facts."""
        result = self.add_phi(block, phi.type_id, incoming, self._fresh(phi.result))
        self.copy_decorations(phi.result, result)
        self._facts.inherit(result, phi.result)
        return result

    def set_incoming(self, phi: Instruction, incoming: Mapping[Id, Id]) -> None:
        self.rewrite(phi, Op.Phi, *_phi_operands(incoming))

    def rename_predecessor(self, block: Block, old: Block, new: Block) -> None:
        for phi in block.phis:
            self.set_incoming(phi, {new.id if at == old.id else at: v for at, v in phi.incoming.items()})

    def drop_predecessor(self, block: Block, old: Block) -> None:
        for phi in block.phis:
            self.set_incoming(phi, {at: value for at, value in phi.incoming.items() if at != old.id})


def _index_after(function: Function, after: Block | Function) -> int:
    return function.blocks.index(after) + 1 if isinstance(after, Block) else len(function.blocks)


def _phi_operands(incoming: Mapping[Id, Id]) -> list[Id]:
    return [word for label, value in incoming.items() for word in (value, label)]
