from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.opcodes import MERGES
from fuzzcore.transformation import Transformation


class AddLoopPreheader(Transformation, kind="add_loop_preheader"):
    """Send every way into a loop through one new block in front of its header.

    If the header is the merge block or the continue target of another construct, the new block takes over.
    """

    header: Id

    def applicable(self, ctx: Context) -> bool:
        header = ctx.block(self.header)
        return header is not None and header.is_loop_header and ctx.is_reachable(header)

    def apply(self, ctx: Context) -> None:
        header = ctx.block_at(self.header)
        blocks, tree = header.function.blocks, ctx.structural_dominators(header.function)
        entering = {
            block.id: block for block in ctx.predecessors(header) if not tree.dominates(header, block)
        }
        preheader = ctx.edit.add_block(blocks[blocks.index(header) - 1])
        ctx.facts.inherit(preheader.id, header.id)
        for phi in header.phis:
            outside = {label: value for label, value in phi.incoming.items() if label in entering}
            back = {label: value for label, value in phi.incoming.items() if label not in entering}
            if len(outside) == 1:
                (initial,) = outside.values()
            else:
                initial = ctx.edit.add_phi(preheader, phi.type_id, outside, ctx.fresh(phi.result))
                ctx.edit.copy_decorations(phi.result, initial)
                ctx.facts.inherit(initial, phi.result)
            ctx.edit.set_incoming(phi, {preheader.id: initial} | back)
        ctx.edit.emit(preheader, Op.Branch, 0, header.id)
        for block in entering.values():
            ctx.edit.retarget(block, header, preheader)
        ctx.edit.replace_uses(
            header.id, preheader.id, lambda user, _: user.opcode in MERGES and user is not header.merge
        )


@fuzzer_pass(chance=(20, 90), recommends=("duplicate_regions_with_selections", "outline_functions"))
def add_loop_preheaders(run: PassRun) -> None:
    """Give loops preheaders."""
    for merge in run.sample(run.ctx.instructions(Op.LoopMerge)):
        run.attempt(AddLoopPreheader(merge.owner.id))
