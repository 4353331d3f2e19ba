"""Module, function and block: plain containers that keep every instruction where it was read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.opcodes import EXTENDED, LINES, VARIABLES

_MAY_LEAD = LINES | EXTENDED | VARIABLES | {Op.Phi}


class Block:
    __slots__ = ("function", "id", "instructions", "label", "leading", "merge")

    def __init__(self, label: Instruction, function: Function) -> None:
        self.label = label
        self.id: Id = label.result
        self.function = function
        #: Everything after the label, the terminator included.
        self.instructions: list[Instruction] = []
        self.merge: Instruction | None = None
        #: Debug lines in front of the label.
        self.leading: tuple[Instruction, ...] = ()
        label.block = self

    def __repr__(self) -> str:
        return f"<block %{self.id}>"

    @property
    def terminator(self) -> Instruction:
        return self.instructions[-1]

    @property
    def end(self) -> Instruction:
        """The last instruction that others may be put in front of."""
        return self.merge or self.instructions[-1]

    @property
    def is_loop_header(self) -> bool:
        return self.merge is not None and self.merge.opcode == Op.LoopMerge

    @property
    def phis(self) -> list[Instruction]:
        return self._leaders(Op.Phi)

    @property
    def variables(self) -> list[Instruction]:
        return self._leaders(Op.Variable)

    def _leaders(self, opcode: int) -> list[Instruction]:
        found = []
        for instruction in self.instructions:
            if instruction.opcode == opcode:
                found.append(instruction)
            elif instruction.opcode not in _MAY_LEAD:
                break
        return found


class Function:
    __slots__ = ("blocks", "definition", "head", "id", "leading", "trailing")

    def __init__(self, definition: Instruction) -> None:
        self.definition = definition
        self.id: Id = definition.result
        #: The parameters, and any debug lines among them.
        self.head: list[Instruction] = []
        self.blocks: list[Block] = []
        #: Debug instructions in front of the definition, and in front of `OpFunctionEnd`.
        self.leading: tuple[Instruction, ...] = ()
        self.trailing: tuple[Instruction, ...] = ()

    def __repr__(self) -> str:
        return f"<function %{self.id}>"

    @property
    def entry(self) -> Block:
        return self.blocks[0]

    @property
    def parameters(self) -> list[Instruction]:
        return [instruction for instruction in self.head if instruction.opcode == Op.FunctionParameter]

    @property
    def return_type(self) -> Id:
        return self.definition.type_id

    @property
    def control(self) -> int:
        return self.definition.operands[0]

    @property
    def function_type(self) -> Id:
        return self.definition.operands[1]

    def body(self) -> list[Instruction]:
        """The instructions of all blocks, without the labels."""
        found: list[Instruction] = []
        for block in self.blocks:
            found += block.instructions
        return found


_FUNCTION_END = Instruction(Op.FunctionEnd, 0, 0, (), ())


@dataclass(eq=False)
class Module:
    version: tuple[int, int]
    generator: int
    bound: int
    schema: int = 0
    big_endian: bool = False
    #: Capabilities, extensions, entry points, execution modes and names.
    preamble: list[Instruction] = field(default_factory=list)
    annotations: list[Instruction] = field(default_factory=list)
    #: Types, constants and global variables.
    globals: list[Instruction] = field(default_factory=list)
    functions: list[Function] = field(default_factory=list)
    trailing: tuple[Instruction, ...] = ()

    def declared(self, opcode: int) -> list[Instruction]:
        """The preamble's instructions of one opcode."""
        return [instruction for instruction in self.preamble if instruction.opcode == opcode]

    def __iter__(self) -> Iterator[Instruction]:
        """Every instruction, in the order of the binary."""
        yield from self.preamble
        yield from self.annotations
        yield from self.globals
        for function in self.functions:
            yield from function.leading
            yield function.definition
            yield from function.head
            for block in function.blocks:
                yield from block.leading
                yield block.label
                yield from block.instructions
            yield from function.trailing
            yield _FUNCTION_END
        yield from self.trailing
