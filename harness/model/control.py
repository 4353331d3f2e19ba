"""The control: a shader so plain that only a broken target fails on it. It needs no tool to be made."""

import functools
import struct

from fuzzcore.expressions.types import UINT, VOID
from fuzzcore.generator.builder import Builder
from fuzzcore.spirv.enums import Decoration, ExecutionMode, ExecutionModel, Op, StorageClass
from harness.model import elements
from harness.model.result import Result
from harness.model.shader import Binding, Buffer, Code, Descriptor, ExpectValues, Run, Shader, Stage

CONTROL_SECONDS = 10.0
_NUMBER = 1234


@functools.cache
def known_answer_shader() -> Shader:
    """Squares the number in a buffer."""
    builder = Builder(0)
    main, _ = builder.begin_function(VOID, ())
    block = builder.shared_type(Op.TypeStruct, builder.type(UINT))
    builder.decorate(block, Decoration.BufferBlock)
    builder.decorate_member(block, 0, Decoration.Offset, 0)
    builder.bind(data := builder.global_variable(StorageClass.Uniform, block), 0)
    place = builder.emit_typed(
        Op.AccessChain, builder.pointer(StorageClass.Uniform, UINT), data, builder.number(0)
    )
    old = builder.emit(Op.Load, UINT, place)
    builder.do(Op.Store, place, builder.emit(Op.IMul, UINT, old, old))
    builder.do(Op.Return)
    builder.end_function()
    spirv = builder.finish(ExecutionModel.GLCompute, main, [(ExecutionMode.LocalSize, 1, 1, 1)])
    element = elements.scalars("UINT", 32)
    run = Run((Stage("COMPUTE", "control"),), (Binding(0, 0, "STORAGE_BUFFER", (Descriptor("number"),)),))
    return Shader(
        {"control": Code(spirv)},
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
