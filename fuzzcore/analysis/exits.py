"""The ways out of a function."""

from fuzzcore.analysis.flow import Flow
from fuzzcore.spirv.enums import StorageClass
from fuzzcore.spirv.module import Block, Function
from fuzzcore.spirv.opcodes import BRANCHES, RETURNS
from fuzzcore.spirv.types import Type


def exits(flow: Flow, function: Function) -> list[Block]:
    """The reachable blocks that return, or that end the invocation."""
    return [
        block
        for block in function.blocks
        if block.terminator.opcode not in BRANCHES and flow.is_reachable(block)
    ]


def returns(flow: Flow, function: Function) -> list[Block]:
    """The reachable blocks that return."""
    return [block for block in exits(flow, function) if block.terminator.opcode in RETURNS]


def can_carry(type_: Type) -> bool:
    """Whether a phi, a copy and an undef may have this type: plain, but for any physical pointers in it."""
    if type_.is_pointer:
        return type_.storage_class == StorageClass.PhysicalStorageBuffer
    parts = type_.members if type_.is_struct else ([type_.element] if type_.is_array else [])
    return type_.is_plain or (bool(parts) and all(map(can_carry, parts)))


def can_carry_result(flow: Flow, function: Function) -> bool:
    """Whether the function returns nothing, or something that `can_carry` accepts."""
    type_ = flow.types[function.return_type]
    return type_.is_void or can_carry(type_)
