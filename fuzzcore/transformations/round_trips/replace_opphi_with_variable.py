from fuzzcore.analysis.effects import has_portable_decorations
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation


class ReplaceOpphiWithVariable(Transformation, kind="replace_opphi_with_variable"):
    """Turn a phi into a load from a new variable, which each predecessor stores to at its end.

    That load is the variable's only one, and the old uses keep its result. So phis that swap their values
    see no store too early, and a store on the way to another successor overwrites nothing that is needed.
    """

    phi: Id
    initialised: bool = False

    def applicable(self, ctx: Context) -> bool:
        phi = ctx.in_body(self.phi)
        if phi is None or phi.opcode != Op.Phi or not ctx.is_reachable(phi.owner):
            return False
        type_ = ctx.types[phi.type_id]
        # A debug instruction may sit among the phis, and so above the load.
        return (
            type_.is_storable
            and type_.is_small
            and has_portable_decorations(ctx, phi.result)
            and not any(map(ctx.is_debug, ctx.users(phi.result)))
        )

    def apply(self, ctx: Context) -> None:
        phi = ctx.places[self.phi]
        block, type_, incoming = phi.owner, ctx.types[phi.type_id], phi.incoming
        pointer = ctx.declare.pointer_type(StorageClass.Function, type_)
        initializer = ctx.declare.zero(type_) if self.initialised else 0
        variable = ctx.edit.add_local_variable(block.function, pointer.id, initializer)
        ctx.edit.move(phi, ctx.first_insertion_point(block))
        ctx.edit.rewrite(phi, Op.Load, variable)
        for label, value in incoming.items():
            source = ctx.block_at(label)
            if ctx.is_reachable(source):
                ctx.edit.emit(source.end, Op.Store, 0, variable, value)


@fuzzer_pass(chance=(10, 60), recommends=("add_dead_breaks", "mutate_pointers", "outline_functions"))
def replace_opphis_with_variables(run: PassRun) -> None:
    """Send the values of phis through memory."""
    for phi in run.sample(run.ctx.instructions(Op.Phi)):
        run.attempt(ReplaceOpphiWithVariable(phi.result, run.rng.coin()))
