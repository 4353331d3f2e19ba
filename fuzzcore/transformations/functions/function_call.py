from itertools import islice

from fuzzcore.analysis import memory
from fuzzcore.analysis.definedness import is_defined
from fuzzcore.analysis.new_calls import may_gain_call
from fuzzcore.analysis.uniformity import may_diverge
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction, Position
from fuzzcore.spirv.module import Function
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.dead_code.add_dead_block import AddDeadBlock

_PASSED_MEMORY = (*memory.OWN_MEMORY, StorageClass.Workgroup, StorageClass.UniformConstant)
_SITES_TRIED = 6


class FunctionCall(Transformation, kind="function_call"):
    """Call any function from a dead block, or a livesafe one from anywhere. The result is irrelevant.

    For each parameter that has no argument that will do, the step makes a zero or a new variable.
    """

    callee: Id
    arguments: tuple[Id, ...]
    before: Position

    def applicable(self, ctx: Context) -> bool:
        before, callee = ctx.insertion_point(self.before), ctx.functions.get(self.callee)
        if before is None or callee is None:
            return False
        if not (ctx.facts.is_dead(before.block) or (ctx.facts.is_livesafe(callee) and may_diverge(ctx))):
            return False
        returns = ctx.types[callee.return_type]
        return (
            (returns.is_void or returns.is_plain)
            and all(
                _can_make(type_) or _can_pass(ctx, id_, type_, before) for type_, id_ in self._passed(ctx)
            )
            and may_gain_call(ctx, before.owner.function, callee)
            and ctx.work.affords(ctx.work.of_call(callee, before.owner))
        )

    def apply(self, ctx: Context) -> None:
        before, callee = ctx.site(self.before), ctx.functions[self.callee]
        ctx.work.spend(ctx.work.of_call(callee, before.owner))
        arguments = [
            id_ if _can_pass(ctx, id_, type_, before) else _make(ctx, type_, before, position)
            for position, (type_, id_) in enumerate(self._passed(ctx))
        ]
        ctx.facts.mark_irrelevant(
            ctx.edit.emit(before, Op.FunctionCall, callee.return_type, callee.id, *arguments)
        )

    def _passed(self, ctx: Context) -> list[tuple[Type, Id]]:
        given = dict(enumerate(self.arguments))
        return [
            (ctx.types[p.type_id], given.get(n, 0))
            for n, p in enumerate(ctx.functions[self.callee].parameters)
        ]


def _can_pass(ctx: Context, argument: Id, type_: Type, before: Instruction) -> bool:
    """Livesafe code branches on its arguments and on what they point at, so those have to be defined."""
    if not ctx.is_available(argument, before) or ctx.type_of(argument) is not type_:
        return False
    if not ctx.facts.is_dead(before.block):
        return is_defined(ctx, argument)
    return not type_.is_pointer or (
        type_.storage_class in _PASSED_MEMORY and memory.is_memory_object_declaration(ctx, argument)
    )


def _can_make(type_: Type) -> bool:
    if type_.is_pointer:
        return type_.storage_class in memory.OWN_MEMORY and type_.pointee.is_storable
    return type_.is_plain


def _make(ctx: Context, type_: Type, before: Instruction, position: int) -> Id:
    if not type_.is_pointer:
        return ctx.declare.zero(type_, irrelevant=ctx.facts.is_dead(before.block))
    zero, variable = ctx.declare.zero(type_.pointee), ctx.fresh(f"argument {position}")
    ctx.edit.add_variable(before.owner.function, type_.id, zero, variable)
    ctx.facts.mark_pointee_irrelevant(variable)
    return variable


@fuzzer_pass(chance=(10, 50), recommends=("inline_functions", "replace_irrelevant_ids", "add_stores"))
def add_function_calls(run: PassRun) -> None:
    """Call functions from dead blocks, and livesafe functions from live code."""
    ctx = run.ctx
    callees = [f for f in ctx.module.functions if f.blocks and not ctx.calls.is_entry_point(f)]
    for callee in islice(run.sample(callees * 3), 6):
        call_somewhere(run, callee)


def call_somewhere(run: PassRun, callee: Function) -> None:
    """Try a few sites in functions that an entry point reaches, adding a dead block if it takes one."""
    ctx, rng = run.ctx, run.rng
    below = ctx.calls.reachable_from(callee)
    reached = {
        f: None for e in ctx.entry_points for f in ctx.calls.reachable_from(ctx.functions[e.entry_function])
    }
    blocks = [block for function in reached if function not in below for block in function.blocks]
    if blocks and not (ctx.facts.is_livesafe(callee) and may_diverge(ctx)):
        dead = [block for block in blocks if ctx.facts.is_dead(block)]
        if not dead and (label := run.make(AddDeadBlock(rng.choice(blocks).end.position, rng.coin()))):
            dead = [ctx.block_at(label)]
        blocks = dead
    for block in islice(rng.shuffled(blocks), _SITES_TRIED):
        before = rng.choice(block.instructions)
        before = before if ctx.can_insert_before(before) else block.end
        arguments = tuple(_pick(run, ctx.types[parameter.type_id], before) for parameter in callee.parameters)
        if run.attempt(FunctionCall(callee.id, arguments, before.position)):
            return


def _pick(run: PassRun, type_: Type, before: Instruction) -> Id:
    if type_.is_pointer and not run.ctx.facts.is_dead(before.block):
        return 0
    found = run.pick_of_type(before, type_, lambda value: _can_pass(run.ctx, value.result, type_, before))
    return found.result if found else 0
