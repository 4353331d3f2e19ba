from fuzzcore.analysis.memory import is_memory_object_declaration
from fuzzcore.analysis.regions import Region, draw_region, find_region
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id, Instruction, Position
from fuzzcore.spirv.module import Block, Function
from fuzzcore.spirv.opcodes import BRANCHES, EARLY_TERMINATORS
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.functions._signatures import MOST_PARAMETERS

#: The terminators that mean the same in another function.
_MAY_MOVE = BRANCHES | EARLY_TERMINATORS
_FOR_VALUES = (Decoration.RelaxedPrecision, Decoration.NonUniform)
_FOR_POINTERS = (
    *_FOR_VALUES,
    Decoration.Volatile,
    Decoration.Coherent,
    Decoration.Aliased,
    Decoration.Restrict,
    Decoration.AliasedPointer,
    Decoration.RestrictPointer,
)
#: The struct of results nests one deeper than they do.
_DEEPEST_RESULT = 16
#: How many regions one run of the pass may outline.
_MOST_PER_RUN = 8
_DRAWS_PER_BLOCK = 3


class OutlineFunction(Transformation, kind="outline_function"):
    """Move a region of whole constructs to a new function, and call that.

    What the region uses becomes parameters. What it computes for later code is returned, in a struct if
    there is more than one value.
    """

    start: Position
    stop: Position

    def applicable(self, ctx: Context) -> bool:
        region = find_region(ctx, self.start, self.stop, may_end=True)
        if region is None:
            return False
        inputs = region.inputs(ctx)
        return (
            all(b.terminator.opcode in _MAY_MOVE for b in region.blocks if b is not region.stop.block)
            and len(inputs) <= MOST_PARAMETERS
            and all(_can_pass(ctx, value) for value in inputs)
            and region.can_pass_on_outputs(ctx)
            and all(ctx.types[value.type_id].depth < _DEEPEST_RESULT for value in region.outputs(ctx))
        )

    def apply(self, ctx: Context) -> None:
        region = find_region(ctx, self.start, self.stop, may_end=True)
        assert region is not None
        inputs, outputs = region.inputs(ctx), region.outputs(ctx)
        result_type = _result_type(ctx, outputs)
        function_type = ctx.declare.function_type(result_type, [ctx.types[v.type_id] for v in inputs])
        function = ctx.edit.add_function(result_type.id, function_type.id)
        before, exit_ = _move(ctx, region, function)
        _take(ctx, function, inputs)
        arguments = [value.result for value in inputs]
        call = ctx.edit.emit(before.terminator, Op.FunctionCall, result_type.id, function.id, *arguments)
        _give(ctx, exit_, outputs, ctx.places[call])


def _can_pass(ctx: Context, value: Instruction) -> bool:
    return ctx.types[value.type_id].is_plain or is_memory_object_declaration(ctx, value.result)


def _result_type(ctx: Context, outputs: list[Instruction]) -> Type:
    types = [ctx.types[value.type_id] for value in outputs]
    if len(types) > 1:
        return ctx.declare.struct_type(types)
    return types[0] if types else ctx.declare.void_type()


def _move(ctx: Context, region: Region, function: Function) -> tuple[Block, Block]:
    """Gives the block that now branches past the region, and the region's exit, which returns nothing."""
    before, blocks, after = ctx.edit.isolate(region)
    (entry,), (exit_,) = ctx.successors(before), ctx.predecessors(after)
    ctx.edit.rewrite(exit_.terminator, Op.Return)
    ctx.edit.retarget(before, entry, after)
    for block in dict.fromkeys((entry, *blocks)):
        ctx.edit.move_block(block, function)
    return before, exit_


def _take(ctx: Context, function: Function, inputs: list[Instruction]) -> None:
    parameters = [ctx.edit.new(Op.FunctionParameter, v.type_id, result=ctx.fresh(v.result)) for v in inputs]
    ctx.edit.set_parameters(function, parameters)
    for value, parameter in zip(inputs, parameters, strict=True):
        _stand_in(ctx, value, parameter.result, function)


def _give(ctx: Context, exit_: Block, outputs: list[Instruction], call: Instruction) -> None:
    caller, return_ = call.owner.function, exit_.terminator
    if len(outputs) == 1:
        _stand_in(ctx, outputs[0], call.result, caller)
        ctx.edit.rewrite(return_, Op.ReturnValue, outputs[0].result)
    elif outputs:
        for n, value in enumerate(outputs):
            member = ctx.fresh(value.result)
            ctx.edit.emit(call.owner.end, Op.CompositeExtract, value.type_id, call.result, n, result=member)
            _stand_in(ctx, value, member, caller)
        members, struct = [value.result for value in outputs], ctx.fresh("results")
        ctx.edit.emit(return_, Op.CompositeConstruct, call.type_id, *members, result=struct)
        ctx.edit.rewrite(return_, Op.ReturnValue, struct)


def _stand_in(ctx: Context, value: Instruction, new: Id, function: Function) -> None:
    """Make a new id take a value's place, with its facts, in the function that no longer defines it."""
    old = value.result
    ctx.edit.replace_uses(old, new, lambda user, _: user.owner.function is function)
    if ctx.types[value.type_id].is_pointer:
        ctx.edit.copy_decorations(old, new, *_FOR_POINTERS)
        if ctx.facts.is_pointee_irrelevant(old):
            ctx.facts.mark_pointee_irrelevant(new)
    else:
        ctx.edit.copy_decorations(old, new, *_FOR_VALUES)
        ctx.facts.add_synonym(new, old)
    ctx.facts.inherit(new, old)


@fuzzer_pass(
    chance=(20, 80),
    recommends=(
        "add_parameters",
        "replace_parameters_with_globals",
        "replace_params_with_structs",
        "add_function_calls",
        "inline_functions",
    ),
)
def outline_functions(run: PassRun) -> None:
    """Move regions to functions of their own."""
    run.quota = min(run.quota, len(run.steps) + _MOST_PER_RUN)
    for block in run.sample(run.ctx.blocks() * _DRAWS_PER_BLOCK):
        if ends := draw_region(run.ctx, run.rng, block, may_end=True):
            run.attempt(OutlineFunction(*ends))
