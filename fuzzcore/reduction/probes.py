"""Shows a value from inside a fragment shader as its colour.

Many shaders end by testing what they computed. Almost any cut then fails that test on every driver, which
hides the bug. With the tested value on show, it does not.
"""

from collections.abc import Iterator

from fuzzcore.context import Context
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import Decoration, ExecutionModel, Glsl, Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.opcodes import DERIVES_POINTER

#: Odd and large, so that integers which differ by one get very different colours.
_SPREAD = 0x9E3779B1
_SHOWN = (Op.Load, Op.Phi, Op.FunctionCall, Op.ExtInst, Op.Select)


def probed(spirv: bytes) -> Iterator[bytes]:
    """One module for each value, starting from the end of the entry point."""
    ctx = Context(spirv)
    if not _output(ctx):
        return
    main = ctx.entry_points[0].entry_function
    values = [i for i in ctx.instructions() if i.opcode in _SHOWN and _can_show(ctx, i)]
    for value in sorted(values, key=lambda value: value.owner.function.id == main)[::-1]:
        yield _showing(Context(spirv), value.result)


def _output(ctx: Context) -> Id:
    """The one vector of four floats that a fragment shader writes, or 0."""
    outputs = [
        v for v in ctx.module.globals if v.opcode == Op.Variable and v.storage_class == StorageClass.Output
    ]
    if len(outputs) != 1 or [entry.execution_model for entry in ctx.entry_points] != [
        ExecutionModel.Fragment
    ]:
        return 0
    type_, is_placed = (
        ctx.type_of(outputs[0].result).pointee,
        ctx.is_decorated(outputs[0].result, Decoration.Location),
    )
    is_color = is_placed and type_.count == 4 and type_.scalar.is_float and type_.scalar.width == 32
    return outputs[0].result if is_color else 0


def _can_show(ctx: Context, value: Instruction) -> bool:
    type_ = ctx.types[value.type_id]
    return type_.is_scalar and type_.width == 32


def _showing(ctx: Context, id_: Id) -> bytes:
    output, edit, value = _output(ctx), ctx.edit, ctx.places[id_]
    pointers = [output]
    for pointer in pointers:
        for user in list(ctx.users(pointer)):
            if user.opcode in DERIVES_POINTER:
                pointers.append(user.result)
            elif user.opcode == Op.Store:
                edit.remove(user)
    listed, type_, color = value.owner.instructions, ctx.type_of(id_), ctx.type_of(output).pointee
    before = next(later for later in listed[listed.index(value) + 1 :] if ctx.can_insert_before(later))
    if type_.is_float:
        shown = edit.emit(before, Op.CompositeConstruct, color.id, id_, id_, id_, id_)
    else:
        spread = edit.emit(before, Op.IMul, type_.id, id_, ctx.declare.constant(type_, _SPREAD))
        shown = edit.emit(before, Op.ExtInst, color.id, edit.import_glsl(), Glsl.UnpackUnorm4x8, spread)
    edit.emit(before, Op.Store, 0, output, shown)
    return write_module(ctx.module)
