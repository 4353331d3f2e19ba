from fuzzcore.analysis import memory
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.opcodes import ACCESS_CHAINS
from fuzzcore.transformation import Transformation


class ToggleAccessChainInstruction(Transformation, kind="toggle_access_chain_instruction"):
    """Exchange `OpAccessChain` and `OpInBoundsAccessChain`, promising only what is known to hold."""

    chain: Id

    def applicable(self, ctx: Context) -> bool:
        chain = ctx.in_body(self.chain)
        if chain is None or chain.opcode not in ACCESS_CHAINS:
            return False
        return (
            chain.opcode == Op.InBoundsAccessChain
            or ctx.facts.is_dead(chain.block)
            or (memory.pointer_type(ctx, chain.pointer) is not None and memory.is_in_bounds(ctx, self.chain))
        )

    def apply(self, ctx: Context) -> None:
        chain = ctx.places[self.chain]
        other = Op.InBoundsAccessChain if chain.opcode == Op.AccessChain else Op.AccessChain
        ctx.edit.rewrite(chain, other, *chain.operands)


@fuzzer_pass(chance=(20, 90), last=True)
def toggle_access_chain_instructions(run: PassRun) -> None:
    """Add and drop the promise that access chains stay in bounds."""
    for chain in run.sample(run.ctx.instructions(*ACCESS_CHAINS)):
        run.attempt(ToggleAccessChainInstruction(chain.result))
