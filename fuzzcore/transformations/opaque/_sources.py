"""The run-time integers that opaque values are made from."""

from typing import Literal, NamedTuple

from fuzzcore.analysis.definedness import is_defined
from fuzzcore.context import Context
from fuzzcore.passes import PassRun
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import BuiltIn, Decoration, ExecutionModel, Glsl, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.transformations.opaque._built_ins import can_load_built_in, load_built_in, sole_entry_point
from fuzzcore.transformations.opaque._code import ALL_BITS, WIDTH, Code

Input = Literal[
    "FragCoord.x",
    "FragCoord.y",
    "LocalInvocationId.x",
    "LocalInvocationId.y",
    "LocalInvocationIndex",
    "GlobalInvocationId.x",
    "GlobalInvocationId.y",
    "VertexIndex",
    "InstanceIndex",
    "InvocationId",
    "PrimitiveId",
]
#: An integer of the module, or a built-in input that differs between invocations.
Source = Id | Input

#: No device has a framebuffer, a workgroup or a patch whose size needs this many bits.
SMALL_BITS = 20
#: The chance, in percent, of a built-in where the module has an integer that would do.
_BUILT_IN = 25
_TRIES = 3


class _Input(NamedTuple):
    built_in: int
    component: int
    stages: tuple[int, ...]
    is_small: bool


_FRAGMENT, _COMPUTE, _VERTEX = (
    (ExecutionModel.Fragment,),
    (ExecutionModel.GLCompute,),
    (ExecutionModel.Vertex,),
)
_INSTANCED = (ExecutionModel.TessellationControl, ExecutionModel.Geometry)
INPUTS: dict[Input, _Input] = {
    "FragCoord.x": _Input(BuiltIn.FragCoord, 0, _FRAGMENT, True),
    "FragCoord.y": _Input(BuiltIn.FragCoord, 1, _FRAGMENT, True),
    "LocalInvocationId.x": _Input(BuiltIn.LocalInvocationId, 0, _COMPUTE, True),
    "LocalInvocationId.y": _Input(BuiltIn.LocalInvocationId, 1, _COMPUTE, True),
    "LocalInvocationIndex": _Input(BuiltIn.LocalInvocationIndex, 0, _COMPUTE, True),
    "GlobalInvocationId.x": _Input(BuiltIn.GlobalInvocationId, 0, _COMPUTE, False),
    "GlobalInvocationId.y": _Input(BuiltIn.GlobalInvocationId, 1, _COMPUTE, False),
    "VertexIndex": _Input(BuiltIn.VertexIndex, 0, _VERTEX, False),
    "InstanceIndex": _Input(BuiltIn.InstanceIndex, 0, _VERTEX, False),
    "InvocationId": _Input(BuiltIn.InvocationId, 0, _INSTANCED, True),
    "PrimitiveId": _Input(BuiltIn.PrimitiveId, 0, (ExecutionModel.TessellationEvaluation,), False),
}


def can_read(ctx: Context, source: Source, before: Instruction) -> bool:
    """Whether the source has one definite value there. Nothing holds of an undefined or a relaxed one."""
    if isinstance(source, str):
        entry, input_ = sole_entry_point(ctx, before), INPUTS[source]
        return (
            entry is not None
            and entry.execution_model in input_.stages
            and can_load_built_in(ctx, entry, input_.built_in)
        )
    return (
        ctx.available_value(source, before) is not None
        and ctx.type_of(source).is_int
        and not ctx.is_decorated(source, Decoration.RelaxedPrecision)
        and (ctx.facts.is_dead(before.block) or is_defined(ctx, source))
    )


def read(code: Code, source: Source) -> Id:
    """As a new unsigned integer of 32 bits.

    It has none of the source's synonyms, which may differ where they come from inexact floats, so all
    of its uses go on seeing the same bits.
    """
    ctx = code.ctx
    if isinstance(source, str):
        input_ = INPUTS[source]
        value = load_built_in(code, input_.built_in)
        type_ = ctx.type_of(value)
        if type_.is_vector:
            value = code.emit(Op.CompositeExtract, type_.scalar, value, input_.component)
        if type_.scalar.is_float:
            # A helper invocation may lie outside the framebuffer.
            value = code.emit(Op.ExtInst, type_.scalar, ctx.edit.import_glsl(), Glsl.FAbs, value)
            return code.number(Op.ConvertFToU, value)
        source = value
    type_ = ctx.type_of(source)
    return code.number(
        Op.UConvert if type_.width != WIDTH else Op.Bitcast if type_.signed else Op.CopyObject, source
    )


def hidden_zero(code: Code, x: Id) -> Id:
    """A zero of which a compiler knows no bit: the parity of a number's Gray code is its lowest bit."""
    gray = code.number(Op.BitwiseXor, x, code.with_constants(Op.ShiftRightLogical, x, 1))
    difference = code.number(Op.BitwiseXor, code.number(Op.BitCount, gray), x)
    return code.number(Op.SNegate, code.with_constants(Op.BitwiseAnd, difference, 1))


def draw_input(run: PassRun, before: Instruction) -> Input | None:
    entry = sole_entry_point(run.ctx, before)
    names = [name for name, input_ in INPUTS.items() if entry and entry.execution_model in input_.stages]
    return run.rng.choice(names) if names else None


def draw_source(run: PassRun, before: Instruction) -> Source | None:
    for _ in range(0 if run.rng.percent(_BUILT_IN) else _TRIES):
        found = run.pick(before, lambda value, type_: type_.is_int and value.block is not None)
        if found is None:
            break
        if can_read(run.ctx, found.result, before):
            return found.result
    return draw_input(run, before)


def draw_word(rng: Rng) -> int:
    """Most often one where analyses go wrong: small, or beside a power of two or its negative."""
    near = (1 << rng.below(WIDTH)) + rng.between(-1, 1)
    small = rng.below(WIDTH + 2)
    return rng.choice((small, small, -small, near, near, -near, rng.bits(WIDTH))) & ALL_BITS
