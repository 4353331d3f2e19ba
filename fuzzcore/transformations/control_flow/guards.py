"""Putting a region under a condition, and passing its values on through phis."""

from collections.abc import Mapping

from fuzzcore.analysis.regions import Region
from fuzzcore.context import Context
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block


def guard(ctx: Context, region: Region, condition: Id, when: bool) -> dict[Id, Id]:
    """Run a region only when the condition is `when`. Gives the phi that stands for each output.

    Where the region is skipped, the phis have irrelevant values.
    """
    outputs = region.outputs(ctx)
    header, blocks, merge = ctx.edit.isolate(region)
    (exit_,) = ctx.predecessors(merge)
    phis = {}
    for value in outputs:
        unused = ctx.declare.placeholder(ctx.types[value.type_id])
        phis[value.result] = pass_on(ctx, value, blocks, merge, {exit_.id: value.result, header.id: unused})
    (entry,) = header.terminator.targets
    arms = (entry, merge.id) if when else (merge.id, entry)
    ctx.edit.make_selection(header, merge, Op.BranchConditional, condition, *arms)
    return phis


def pass_on(
    ctx: Context, value: Instruction, inside: list[Block], merge: Block, incoming: Mapping[Id, Id]
) -> Id:
    """Add a phi to the merge block, and give it the value's uses outside some blocks."""
    phi = ctx.fresh(f"phi {value.result}")
    ctx.edit.replace_uses(
        value.result, phi, lambda user, slot: ctx.point_of_use(user, slot).owner not in inside
    )
    ctx.edit.add_phi(merge, value.type_id, incoming, phi)
    ctx.edit.copy_decorations(value.result, phi, Decoration.RelaxedPrecision, Decoration.NonUniform)
    ctx.facts.inherit(phi, value.result)
    return phi
