from fuzzcore.analysis.effects import can_pass_through_phi
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Place
from fuzzcore.transformation import Transformation


class ReplaceOpphiIdFromDeadPredecessor(Transformation, kind="replace_opphi_id_from_dead_predecessor"):
    """Give a phi any other value for an edge from a dead block."""

    phi: Id
    #: The dead block's terminator.
    branch: Place
    replacement: Id

    def applicable(self, ctx: Context) -> bool:
        phi, branch = ctx.in_body(self.phi), ctx.in_body(self.branch)
        if phi is None or phi.opcode != Op.Phi or branch is None or phi.owner.id not in branch.targets:
            return False
        source = branch.owner
        value = ctx.available_value(self.replacement, source.end)
        return (
            ctx.facts.is_dead(source)
            and value is not None
            and value.type_id == phi.type_id
            and value.result != phi.incoming[source.id]
            and can_pass_through_phi(ctx, value)
        )

    def apply(self, ctx: Context) -> None:
        phi, source = ctx.places[self.phi], ctx.places[self.branch].owner
        ctx.edit.set_incoming(phi, phi.incoming | {source.id: self.replacement})


@fuzzer_pass(chance=(20, 90))
def replace_opphi_ids_from_dead_predecessors(run: PassRun) -> None:
    """Change the values that phis take from dead blocks."""
    ctx = run.ctx
    edges = [(dead, successor) for dead in ctx.facts.dead_blocks() for successor in ctx.successors(dead)]
    for dead, phi in run.sample((dead, phi) for dead, successor in edges for phi in successor.phis):
        if value := run.pick_of_type(dead.end, ctx.types[phi.type_id]):
            run.attempt(ReplaceOpphiIdFromDeadPredecessor(phi.result, dead.terminator.place, value.result))
