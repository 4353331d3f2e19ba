"""Adding, changing, moving and removing single instructions, and their decorations."""

from collections.abc import Callable, Mapping
from itertools import takewhile

from fuzzcore.analysis.flow import Flow
from fuzzcore.analysis.index import ORDER_GAP, index_in_block, renumber
from fuzzcore.facts.facts import Facts
from fuzzcore.fresh import FreshIds
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.grammar import FORMS, SLOTS_BY_LENGTH, id_slots
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block
from fuzzcore.spirv.opcodes import ANNOTATIONS, BRANCHES, MERGES, NAMES

#: In front of an instruction, or at the end of a block that is being built.
Where = Instruction | Block

_SHAPES_FLOW = BRANCHES | MERGES | {Op.FunctionCall}


class InstructionEditor:
    def __init__(self, flow: Flow, facts: Facts, fresh: FreshIds) -> None:
        self._flow = flow
        self._facts = facts
        self._fresh = fresh

    def new(self, opcode: int, type_id: Id, *operands: int, result: Id = 0) -> Instruction:
        """An instruction that is nowhere yet. It gets a fresh result if it needs one and is given none."""
        if not result and FORMS[opcode].has_result:
            result = self._fresh()
        return Instruction(opcode, type_id, result, operands, self._id_slots(opcode, operands))

    def emit(self, where: Where, opcode: int, type_id: Id, *operands: int, result: Id = 0) -> Id:
        """Add an instruction and give its result. `type_id` is 0 for one that has no type."""
        if not result and FORMS[opcode].has_result:
            result = self._fresh()
        self.insert(where, Instruction(opcode, type_id, result, operands, self._id_slots(opcode, operands)))
        return result

    def insert(self, where: Where, instruction: Instruction) -> Instruction:
        if not instruction.place:
            instruction.place = self._fresh.place()
        if isinstance(where, Instruction) and not instruction.origin:
            instruction.origin = where.origin
        self._link(where, instruction)
        self._flow.register(instruction)
        if instruction.opcode in _SHAPES_FLOW:
            self._touched(instruction)
        return instruction

    def clone(
        self, where: Where, original: Instruction, renamed: Mapping[Id, Id], result: Id = 0
    ) -> Instruction:
        """Add a copy with its ids renamed, and with the original's decorations and facts.

        Its result is `result`, or else what the original's is renamed to, or else fresh.
        """
        operands = list(original.operands)
        for slot in original.id_slots:
            operands[slot] = renamed.get(operands[slot], operands[slot])
        if original.result:
            result = result or renamed.get(original.result) or self._fresh(original.result)
            self.copy_decorations(original.result, result)
            self._facts.inherit(result, original.result)
        copy = Instruction(original.opcode, original.type_id, result, tuple(operands), original.id_slots)
        return self.insert(where, copy)

    def move(self, instruction: Instruction, where: Where) -> None:
        """It keeps its result, its place and its decorations."""
        self._touched(instruction)
        self._unlink(instruction)
        self._link(where, instruction)
        self._touched(instruction)

    def remove(self, instruction: Instruction) -> None:
        """Remove an instruction from its block, with its names and decorations."""
        self._touched(instruction)
        self._unlink(instruction)
        self._retire(instruction)

    def rewrite(self, instruction: Instruction, opcode: int, *operands: int) -> None:
        """Change an instruction where it stands. It keeps its result, type, place and decorations."""
        flow, block = self._flow, instruction.block
        shapes_flow = opcode in _SHAPES_FLOW or instruction.opcode in _SHAPES_FLOW
        old_targets = instruction.targets if shapes_flow else ()
        was_branch = instruction.opcode in BRANCHES
        if shapes_flow and not was_branch:
            self._touched(instruction)
        flow.drop_uses(instruction)
        instruction.opcode, instruction.operands = opcode, operands
        instruction.id_slots = self._id_slots(opcode, operands)
        flow.add_uses(instruction)
        if block is None or not shapes_flow:
            return
        if not was_branch:
            self._touched(instruction)
            return
        flow.forget_structure(block.function)
        new_targets = dict.fromkeys(instruction.targets)
        tree = flow.known_dominators.get(block.function)
        if tree is not None:
            added = [flow.block(label) for label in new_targets if label not in old_targets]
            kept = all(label in new_targets for label in old_targets)
            if not (kept and all(target and tree.add_edge(block, target) for target in added)):
                flow.forget_edges(block.function)

    def set_operand(self, instruction: Instruction, slot: int, word: int) -> None:
        operands = (*instruction.operands[:slot], word, *instruction.operands[slot + 1 :])
        if instruction.opcode in BRANCHES and slot not in instruction.target_slots:
            self._flow.drop_uses(instruction)
            instruction.operands = operands
            self._flow.add_uses(instruction)
        else:
            self.rewrite(instruction, instruction.opcode, *operands)

    def replace_uses(self, old: Id, new: Id, only: Callable[[Instruction, int], bool] | None = None) -> None:
        """Make the uses of `old` in blocks, or those that `only(user, slot)` accepts, use `new`."""
        for user, slot in self._flow.uses(old):
            if only is None or only(user, slot):
                self.set_operand(user, slot, new)

    def add_capability(self, capability: int) -> None:
        """Declare it, if the module does not. `Index.capabilities` goes on giving the original's."""
        preamble = self._flow.module.preamble
        declared = [i.operands[0] for i in takewhile(lambda i: i.opcode == Op.Capability, preamble)]
        if capability not in declared:
            declaration = self.new(Op.Capability, 0, capability)
            preamble.insert(len(declared), declaration)
            self._flow.register(declaration)

    # Decorations

    def decorate(self, target: Id, decoration: int, *parameters: int) -> None:
        if self._flow.decoration(target, decoration) is None:
            self._annotate(self.new(Op.Decorate, 0, target, decoration, *parameters))

    def undecorate(self, target: Id, decoration: int) -> None:
        """Take one decoration off an id. It keeps the others of a group that gave it this one."""
        if self._flow.decoration(target, decoration) is not None:
            others = [a for a in self._flow.annotations(target) if a.operands[1] != decoration]
            self._strip(target, ANNOTATIONS)
            for annotation in others:
                self._annotate(self.new(annotation.opcode, 0, target, *annotation.operands[1:]))

    def copy_decorations(self, source: Id, target: Id, *only: int) -> None:
        """All of them, or those named."""
        for annotation in self._flow.annotations(source):
            decoration = annotation.operands[1]
            if (not only or decoration in only) and self._flow.decoration(target, decoration) is None:
                self._annotate(self.new(annotation.opcode, 0, target, *annotation.operands[1:]))

    def _annotate(self, annotation: Instruction) -> None:
        self._flow.module.annotations.append(annotation)
        self._flow.register(annotation)

    def _strip(self, id_: Id, opcodes: frozenset[int]) -> None:
        module = self._flow.module
        for user in [user for user in self._flow.users(id_) if user.opcode in opcodes]:
            if user.opcode == Op.GroupDecorate and len(user.operands) > 2:
                self.rewrite(user, user.opcode, *(word for word in user.operands if word != id_))
            else:
                (module.preamble if user.opcode in NAMES else module.annotations).remove(user)
                self._flow.unregister(user)

    # Book-keeping

    def _retire(self, instruction: Instruction) -> None:
        self._flow.unregister(instruction)
        instruction.block = None
        if instruction.result:
            self._strip(instruction.result, NAMES | ANNOTATIONS)

    def _id_slots(self, opcode: int, operands: tuple[int, ...]) -> tuple[int, ...]:
        if (slots := SLOTS_BY_LENGTH.get((opcode, len(operands)))) is not None:
            return slots
        if opcode == Op.Switch and self._flow.value(operands[0]):
            return id_slots(opcode, operands, 1 + (self._flow.type_of(operands[0]).width > 32))
        return id_slots(opcode, operands)

    def _link(self, where: Where, instruction: Instruction) -> None:
        if isinstance(where, Block):
            block, body = where, where.instructions
            instruction.order = (body[-1].order if body else 0) + ORDER_GAP
            body.append(instruction)
        else:
            block = where.owner
            body, at = block.instructions, index_in_block(where)
            previous = body[at - 1].order if at else 0
            instruction.order = (previous + where.order) // 2
            body.insert(at, instruction)
            if instruction.order == previous:
                renumber(block)
        instruction.block = block
        if instruction.opcode in MERGES:
            block.merge = instruction

    def _unlink(self, instruction: Instruction) -> None:
        block = instruction.owner
        del block.instructions[index_in_block(instruction)]
        if block.merge is instruction:
            block.merge = None

    def _touched(self, instruction: Instruction) -> None:
        """Drop the analyses that this instruction's coming or going outdates."""
        opcode, flow = instruction.opcode, self._flow
        if opcode not in _SHAPES_FLOW:
            return
        block = instruction.owner
        tree = flow.known_dominators.get(block.function)
        if opcode == Op.FunctionCall:
            flow.forget_calls()
        elif opcode in BRANCHES and tree is not None and tree.reaches(block):
            flow.forget_edges(block.function)
        else:
            flow.forget_structure(block.function)
