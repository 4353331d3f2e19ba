from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation


class PermutePhiOperands(Transformation, kind="permute_phi_operands"):
    """List a phi's predecessors in another order, each with its value."""

    phi: Id
    #: The old position of each pair, in the new order.
    order: tuple[int, ...]

    def applicable(self, ctx: Context) -> bool:
        phi = ctx.in_body(self.phi)
        if phi is None or phi.opcode != Op.Phi:
            return False
        unchanged = list(range(len(phi.incoming)))
        return sorted(self.order) == unchanged != list(self.order)

    def apply(self, ctx: Context) -> None:
        phi = ctx.places[self.phi]
        pairs = list(phi.incoming.items())
        ctx.edit.set_incoming(phi, dict(pairs[n] for n in self.order))


@fuzzer_pass(chance=(30, 90), last=True)
def permute_phi_operands(run: PassRun) -> None:
    """Shuffle the operands of phis."""
    for phi in run.sample(phi for phi in run.ctx.instructions(Op.Phi) if len(phi.incoming) > 1):
        order = tuple(run.rng.shuffled(range(len(phi.incoming))))
        if not run.attempt(PermutePhiOperands(phi.result, order)):
            run.attempt(PermutePhiOperands(phi.result, order[::-1]))
