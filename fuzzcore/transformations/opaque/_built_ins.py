"""Reading built-in inputs, which a variant may do though its original does not."""

from fuzzcore.context import Context
from fuzzcore.spirv.enums import BuiltIn, Decoration, ExecutionModel, Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type
from fuzzcore.transformations.opaque._code import Code


def sole_entry_point(ctx: Context, before: Instruction) -> Instruction | None:
    """The one entry point that reaches an instruction.

    No other comes to: `may_gain_call` refuses code with a subgroup operation or another's built-in.
    """
    entries = ctx.calls.entry_points_reaching(before.owner.function)
    return entries[0] if len(entries) == 1 else None


def can_load_built_in(ctx: Context, entry: Instruction, built_in: int) -> bool:
    """For one that the stage has. An entry point may have it only once, so not if it is in a block."""
    for variable in _inputs(ctx, entry):
        type_ = ctx.type_of(variable).pointee
        if ctx.decoration(variable, Decoration.BuiltIn) == (built_in,):
            return not ctx.is_decorated(variable, Decoration.RelaxedPrecision)
        if any(
            ctx.decoration(type_.id, Decoration.BuiltIn, n) == (built_in,) for n in range(len(type_.members))
        ):
            return False
    return True


def load_built_in(code: Code, built_in: int, key: str | None = None) -> Id:
    """An integer may be signed or not, as the original has declared it."""
    ctx = code.ctx
    entry = sole_entry_point(ctx, code.before)
    assert entry is not None
    found = (id_ for id_ in _inputs(ctx, entry) if ctx.decoration(id_, Decoration.BuiltIn) == (built_in,))
    variable = next(found, 0) or _add(ctx, entry, built_in)
    return code.emit(Op.Load, ctx.type_of(variable).pointee, variable, key=key)


def _inputs(ctx: Context, entry: Instruction) -> list[Id]:
    return [id_ for id_ in entry.interface if ctx.type_of(id_).storage_class == StorageClass.Input]


def _add(ctx: Context, entry: Instruction, built_in: int) -> Id:
    type_ = _type_of(ctx, built_in)
    pointer = ctx.declare.pointer_type(StorageClass.Input, type_)
    variable = ctx.fresh(f"built-in {built_in}")
    ctx.edit.add_global(Op.Variable, pointer.id, StorageClass.Input, result=variable)
    ctx.edit.rewrite(entry, Op.EntryPoint, *entry.operands, variable)
    ctx.edit.decorate(variable, Decoration.BuiltIn, built_in)
    if type_.is_int and entry.execution_model == ExecutionModel.Fragment:
        ctx.edit.decorate(variable, Decoration.Flat)
    return variable


def _type_of(ctx: Context, built_in: int) -> Type:
    declare = ctx.declare
    if built_in == BuiltIn.FragCoord:
        return declare.vector_type(declare.float_type(), 4)
    if built_in in (BuiltIn.LocalInvocationId, BuiltIn.GlobalInvocationId):
        return declare.vector_type(declare.int_type(), 3)
    if built_in == BuiltIn.HelperInvocation:
        return declare.bool_type()
    is_unsigned = built_in in (BuiltIn.LocalInvocationIndex, BuiltIn.SubgroupLocalInvocationId)
    return declare.int_type(signed=not is_unsigned)
