"""The control: a shader so plain that only a broken target fails on it. It needs no tool to be made."""

import functools
import struct

from fuzzcore.spirv.binary import MAGIC
from fuzzcore.spirv.enums import Capability, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass
from fuzzcore.spirv.instruction import string_words
from harness.model import elements
from harness.model.result import Result
from harness.model.shader import Binding, Buffer, Code, Descriptor, ExpectValues, Run, Shader, Stage

CONTROL_SECONDS = 10.0
_NUMBER = 1234


@functools.cache
def known_answer_shader() -> Shader:
    """Squares the number in a buffer."""
    main, void, function, uint, block, to_block, to_uint, data, zero, label, place, old, new = range(1, 14)
    instructions = (
        (Op.Capability, Capability.Shader),
        (Op.MemoryModel, 0, 1),
        (Op.EntryPoint, ExecutionModel.GLCompute, main, *string_words("main")),
        (Op.ExecutionMode, main, ExecutionMode.LocalSize, 1, 1, 1),
        (Op.Decorate, block, Decoration.BufferBlock),
        (Op.MemberDecorate, block, 0, Decoration.Offset, 0),
        (Op.Decorate, data, Decoration.DescriptorSet, 0),
        (Op.Decorate, data, Decoration.Binding, 0),
        (Op.TypeVoid, void),
        (Op.TypeFunction, function, void),
        (Op.TypeInt, uint, 32, 0),
        (Op.TypeStruct, block, uint),
        (Op.TypePointer, to_block, StorageClass.Uniform, block),
        (Op.TypePointer, to_uint, StorageClass.Uniform, uint),
        (Op.Variable, to_block, data, StorageClass.Uniform),
        (Op.Constant, uint, zero, 0),
        (Op.Function, void, main, 0, function),
        (Op.Label, label),
        (Op.AccessChain, to_uint, place, data, zero),
        (Op.Load, uint, old, place),
        (Op.IMul, uint, new, old, old),
        (Op.Store, place, new),
        (Op.Return,),
        (Op.FunctionEnd,),
    )
    words = [MAGIC, 0x10000, 0, new + 1, 0]
    for opcode, *operands in instructions:
        words += [(len(operands) + 1) << 16 | opcode, *operands]
    element = elements.scalars("UINT", 32)
    run = Run((Stage("COMPUTE", "control"),), (Binding(0, 0, "STORAGE_BUFFER", (Descriptor("number"),)),))
    return Shader(
        {"control": Code(struct.pack(f"<{len(words)}I", *words))},
        "control",
        {"number": Buffer(struct.pack("<I", _NUMBER), element)},
        (run, ExpectValues(0, "number", 0, element, "EQ", (_NUMBER**2,))),
    )


def complaint_about(result: Result) -> str:
    """For a result of the control. A refusal is none, since a compiler need not take compute shaders."""
    if result.status in ("crash", "hang", "invalid_output"):
        said = result.output.strip().rpartition("\n")[2][:200]
        return f"a known-good shader fails too: {result.message} {said}".strip()
    if result.failed:
        return "it accepts work, but does not compute a known answer"
    return ""
