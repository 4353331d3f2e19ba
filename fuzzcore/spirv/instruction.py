"""The one generic instruction, with names for its operands."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from typing import TYPE_CHECKING

from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.grammar import FORMS, id_slots

if TYPE_CHECKING:
    from fuzzcore.spirv.module import Block

#: A result id. 0 means none.
Id = int

#: Names an instruction for its whole life, wherever it moves: its result id, or "STEP.N" for the Nth
#: instruction with no result that a step made. Step 0 is the original.
Place = int | str

#: Names a gap between instructions by what follows it. The first place that still exists counts, so a
#: step finds its gap after the step that made its neighbour has been dropped.
Position = tuple[Place, ...]


class Instruction:
    """`operands` holds the raw words after the type and the result. Only the editor changes them."""

    __slots__ = ("block", "id_slots", "opcode", "operands", "order", "origin", "place", "result", "type_id")
    #: `block`, for an instruction known to be in one. It is the same slot, as a property would be slower.
    owner: Block

    def __init__(
        self, opcode: int, type_id: Id, result: Id, operands: tuple[int, ...], id_slots: tuple[int, ...]
    ) -> None:
        self.opcode = opcode
        self.type_id = type_id
        self.result = result
        self.operands = operands
        #: The positions in `operands` that hold ids.
        self.id_slots = id_slots
        #: None for everything global, and for functions and their parameters.
        self.block: Block | None = None
        #: Grows along the block.
        self.order = 0
        self.place: Place = result
        #: The original's instruction that this one was put in front of, directly or not.
        self.origin: Place = 0

    def __repr__(self) -> str:
        words = [f"%{w}" if n in self.id_slots else str(w) for n, w in enumerate(self.operands)]
        result = [f"%{self.result} ="] if self.result else []
        type_ = [f"%{self.type_id}"] if self.type_id else []
        return " ".join([*result, self.name, *type_, *words])

    @property
    def name(self) -> str:
        return FORMS[self.opcode].name

    @property
    def position(self) -> Position:
        """The gap just before this instruction."""
        return (self.place,) if self.origin in (0, self.place) else (self.place, self.origin)

    @property
    def ids(self) -> list[Id]:
        operands = self.operands
        return [operands[slot] for slot in self.id_slots]

    def string(self, slot: int) -> str:
        raw = struct.pack(f"<{len(self.operands) - slot}I", *self.operands[slot:])
        return raw.partition(b"\0")[0].decode(errors="replace")

    @property
    def unwrapped(self) -> Instruction:
        """The operation inside an `OpSpecConstantOp`, and otherwise the instruction itself."""
        if self.opcode != Op.SpecConstantOp:
            return self
        opcode, operands = self.operands[0], self.operands[1:]
        return Instruction(opcode, self.type_id, self.result, operands, id_slots(opcode, operands))

    # Control flow

    @property
    def target_slots(self) -> tuple[int, ...]:
        if self.opcode == Op.Branch:
            return self.id_slots
        return self.id_slots[1:] if self.opcode in (Op.BranchConditional, Op.Switch) else ()

    @property
    def targets(self) -> Sequence[Id]:
        """The labels that a terminator names, in order and with repeats."""
        opcode, operands = self.opcode, self.operands
        if opcode == Op.Branch:
            return operands
        return operands[1:3] if opcode == Op.BranchConditional else [operands[n] for n in self.target_slots]

    @property
    def condition(self) -> Id:
        """Of a conditional branch or a select; the selector of a switch."""
        return self.operands[0]

    @property
    def merge_block(self) -> Id:
        return self.operands[0]

    @property
    def continue_target(self) -> Id:
        return self.operands[1]

    @property
    def incoming(self) -> dict[Id, Id]:
        """A phi's value for each predecessor's label."""
        return dict(zip(self.operands[1::2], self.operands[::2], strict=True))

    # Functions

    @property
    def callee(self) -> Id:
        return self.operands[0]

    @property
    def arguments(self) -> tuple[Id, ...]:
        """Of a call or an extended instruction."""
        return self.operands[1:] if self.opcode == Op.FunctionCall else self.operands[2:]

    @property
    def returned(self) -> Id:
        return self.operands[0]

    @property
    def instruction_set(self) -> Id:
        return self.operands[0]

    @property
    def extended_opcode(self) -> int:
        return self.operands[1]

    @property
    def execution_model(self) -> int:
        return self.operands[0]

    @property
    def entry_function(self) -> Id:
        return self.operands[1]

    @property
    def entry_name(self) -> str:
        return self.string(2)

    @property
    def interface(self) -> list[Id]:
        return self.ids[1:]

    # Memory

    @property
    def storage_class(self) -> int:
        return self.operands[0]

    @property
    def initializer(self) -> Id:
        at = 1 + (self.opcode == Op.UntypedVariableKHR)
        return self.operands[at] if len(self.operands) > at else 0

    @property
    def pointer(self) -> Id:
        """Of a load, a store or an atomic; the base of an access chain; the target of a memory copy."""
        return self.operands[0]

    @property
    def stored(self) -> Id:
        return self.operands[1]

    @property
    def source(self) -> Id:
        """Of a memory copy."""
        return self.operands[1]

    @property
    def memory_operands(self) -> tuple[int, ...]:
        """The masks of a load, a store or a memory copy, with their parameters."""
        return self.operands[1:] if self.opcode == Op.Load else self.operands[2:]

    # Composites

    @property
    def composite(self) -> Id:
        return self.operands[1] if self.opcode == Op.CompositeInsert else self.operands[0]

    @property
    def inserted(self) -> Id:
        return self.operands[0]

    @property
    def indices(self) -> tuple[int, ...]:
        """Ids in an access chain; literals in a composite extract or insert."""
        return self.operands[2:] if self.opcode == Op.CompositeInsert else self.operands[1:]


Instruction.owner = vars(Instruction)["block"]


def string_words(text: str) -> tuple[int, ...]:
    raw = text.encode()
    count = len(raw) // 4 + 1
    return struct.unpack(f"<{count}I", raw.ljust(4 * count, b"\0"))
