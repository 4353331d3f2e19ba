"""What a module declares, read without its code, which is most of a variant."""

import functools
import struct

from fuzzcore.analysis.index import Index
from fuzzcore.spirv.binary import HEADER_WORDS, read_module
from fuzzcore.spirv.enums import Decoration, ExecutionMode, Op, StorageClass
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.opcodes import VARIABLES

_STORAGE_IMAGE = 2


@functools.lru_cache(8)
def without_code(spirv: bytes) -> bytes:
    """The module with an empty function for each entry point. It can be read, but is not valid."""
    words = memoryview(spirv).cast("I")
    at = HEADER_WORDS
    entries: dict[int, None] = {}
    while words[at] & 0xFFFF != Op.Function:
        if words[at] & 0xFFFF == Op.EntryPoint:
            entries[words[at + 2]] = None
        at += words[at] >> 16
    result_type, function_type = words[at + 1], words[at + 4]
    head = (5 << 16 | Op.Function, result_type)
    stubs = (struct.pack("<6I", *head, id_, 0, function_type, 1 << 16 | Op.FunctionEnd) for id_ in entries)
    return spirv[: 4 * at] + b"".join(stubs)


@functools.lru_cache(8)
def declarations(spirv: bytes) -> Index:
    return Index(read_module(without_code(spirv)))


def variables(index: Index, *storage_classes: int) -> list[Instruction]:
    return [v for v in index.module.globals if v.opcode in VARIABLES and v.storage_class in storage_classes]


def has_local_size_id(spirv: bytes) -> bool:
    modes = declarations(spirv).module.declared(Op.ExecutionModeId)
    return any(mode.operands[1] == ExecutionMode.LocalSizeId for mode in modes)


def may_store(index: Index) -> bool:
    """Whether it declares a storage buffer or image that is not `NonWritable`, as Vulkan's rule has it."""
    for variable in variables(
        index, StorageClass.Uniform, StorageClass.StorageBuffer, StorageClass.UniformConstant
    ):
        type_ = index.held_by(variable)
        while type_.is_array or type_.opcode == Op.TypeRuntimeArray:
            type_ = type_.element
        if index.is_decorated(variable.result, Decoration.NonWritable):
            continue
        if type_.opcode == Op.TypeImage and index.places[type_.id].operands[5] == _STORAGE_IMAGE:
            return True
        if variable.storage_class == StorageClass.StorageBuffer or index.is_decorated(
            type_.id, Decoration.BufferBlock
        ):
            if any(index.decoration(type_.id, Decoration.NonWritable, n) is None for n in range(type_.count)):
                return True
    return False
