"""Mends a module after a cut, well enough that it is most often valid. A validator has the last word."""

from collections.abc import Collection

from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.grammar import id_slots
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block, Function, Module
from fuzzcore.spirv.opcodes import MERGES, TERMINATORS

_HAS_NULL = frozenset(
    {Op.TypeBool, Op.TypeInt, Op.TypeFloat, Op.TypeVector, Op.TypeMatrix, Op.TypeArray, Op.TypeStruct}
)
#: An index into a struct has to be an `OpConstant`.
_HAS_ZERO = frozenset({Op.TypeInt})


def make(opcode: int, type_id: Id, result: Id, *operands: int) -> Instruction:
    return Instruction(opcode, type_id, result, operands, id_slots(opcode, operands))


def substitute(instruction: Instruction, renamed: dict[Id, Id]) -> None:
    operands = list(instruction.operands)
    for slot in instruction.id_slots:
        operands[slot] = renamed.get(operands[slot], operands[slot])
    instruction.operands = tuple(operands)


def end_with(block: Block, terminator: Instruction) -> None:
    """In place of its merge instruction and its terminator."""
    block.instructions = [i for i in block.instructions if i.opcode not in MERGES | TERMINATORS] + [
        terminator
    ]
    block.merge = None


class Repair:
    """Make it before the cut, and call `finish` after."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.definitions = {instruction.result: instruction for instruction in module if instruction.result}

    def zero(self, type_id: Id) -> Id:
        """0 if the type has none."""
        declared = self.definitions.get(type_id)
        if declared is None or declared.opcode not in _HAS_NULL:
            return 0
        form = (
            (Op.ConstantNull, ())
            if declared.opcode not in _HAS_ZERO
            else (Op.Constant, (0,) * -(-declared.operands[0] // 32))
        )
        return self.declare(form[0], type_id, form[1])

    def declare(self, opcode: int, type_id: Id, operands: tuple[int, ...]) -> Id:
        """A constant, which is added if the module has none like it."""
        for instruction in self.module.globals:
            if (instruction.type_id, instruction.opcode, instruction.operands) == (type_id, opcode, operands):
                return instruction.result
        self.module.globals.append(make(opcode, type_id, self.module.bound, *operands))
        self.module.bound += 1
        return self.module.bound - 1

    def remove(self, doomed: Collection[Instruction]) -> None:
        module, gone = self.module, set(doomed)
        for section in (module.preamble, module.annotations, module.globals):
            section[:] = [instruction for instruction in section if instruction not in gone]
        module.functions = [function for function in module.functions if function.definition not in gone]
        for function in module.functions:
            function.leading = tuple(line for line in function.leading if line not in gone)
            for block in function.blocks:
                block.instructions = [
                    instruction for instruction in block.instructions if instruction not in gone
                ]

    def finish(self) -> None:
        for function in self.module.functions:
            if function.blocks:
                self._drop_unreachable(function)
                self._mend_phis(function)
        while self._mend_uses():
            pass

    def _drop_unreachable(self, function: Function) -> None:
        """A merge or a continue block that is no longer reached stays, with nothing in it."""
        blocks = {block.id: block for block in function.blocks}
        reached, pending = {function.entry.id}, [function.entry]
        while pending:
            for label in pending.pop().terminator.targets:
                if label not in reached and label in blocks:
                    reached.add(label)
                    pending.append(blocks[label])
        stubs: dict[Id, Instruction] = {}
        for block in function.blocks:
            if block.id in reached and block.merge:
                stubs[block.merge.merge_block] = make(Op.Unreachable, 0, 0)
                if block.is_loop_header:
                    stubs[block.merge.continue_target] = make(Op.Branch, 0, 0, block.id)
        function.blocks = [block for block in function.blocks if block.id in reached or block.id in stubs]
        for block in function.blocks:
            if block.id not in reached:
                block.instructions, block.merge = [stubs[block.id]], None

    def _mend_phis(self, function: Function) -> None:
        predecessors: dict[Id, dict[Id, None]] = {}
        for block in function.blocks:
            for label in block.terminator.targets:
                predecessors.setdefault(label, {})[block.id] = None
        for block in function.blocks:
            for phi in block.phis:
                incoming = phi.incoming
                if incoming.keys() != predecessors.get(block.id, {}).keys():
                    pairs = [
                        (incoming.get(label) or self.zero(phi.type_id), label)
                        for label in predecessors.get(block.id, ())
                    ]
                    phi.operands = tuple(word for pair in pairs for word in pair)
                    phi.id_slots = tuple(range(len(phi.operands)))

    def _mend_uses(self) -> bool:
        """A use of what is gone takes zero, or else its instruction goes too. Says whether any did."""
        present = {instruction.result for instruction in self.module} | {0}
        in_functions = {instruction for function in self.module.functions for instruction in function.body()}
        doomed = []
        for instruction in list(self.module):
            missing = [id_ for id_ in (instruction.type_id, *instruction.ids) if id_ not in present]
            if not missing:
                continue
            if instruction.opcode == Op.EntryPoint:
                kept = [
                    n
                    for n, word in enumerate(instruction.operands)
                    if n not in instruction.id_slots or word in present
                ]
                instruction.operands = tuple(instruction.operands[n] for n in kept)
                instruction.id_slots = tuple(
                    new for new, old in enumerate(kept) if old in instruction.id_slots
                )
                continue
            values = [self.definitions.get(id_) for id_ in missing]
            zeros = {
                value.result: self.zero(value.type_id)
                for value in values
                if instruction in in_functions
                and value
                and value.opcode != Op.Function
                and value.type_id in present
            }
            if all(zeros.get(id_) for id_ in missing):
                substitute(instruction, zeros)
                present.update(zeros.values())
            elif instruction.opcode not in MERGES | TERMINATORS | {Op.FunctionParameter}:
                doomed.append(instruction)
        before = sum(1 for _ in self.module)
        self.remove(doomed)
        return sum(1 for _ in self.module) < before


def body_of(repair: Repair) -> list[Instruction]:
    return [instruction for function in repair.module.functions for instruction in function.body()]


def replace_value(repair: Repair, old: Instruction, new: Id) -> None:
    for user in (*body_of(repair), *repair.module.globals):
        substitute(user, {old.result: new})
    repair.remove([old])
