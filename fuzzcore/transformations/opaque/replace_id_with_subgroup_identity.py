from typing import Literal, get_args

from fuzzcore.analysis.definedness import is_defined
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Capability, Op
from fuzzcore.spirv.instruction import Id, Instruction, Place
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.opaque._reductions import CLUSTERED_REDUCE, Reduction, reduction_opcode
from fuzzcore.transformations.opaque._subgroups import (
    SubgroupCode,
    can_add_subgroup_operation,
    is_in_fragment_shader,
    is_subgroup_type,
    permitted,
)
from fuzzcore.transformations.opaque._uses import Use, find_use, sample_uses

Operation = Literal[
    "shuffle", "shuffle_xor", "shuffle_up", "shuffle_down", "cluster", "ballot",
    "swap_horizontal", "swap_vertical", "swap_diagonal",
]  # fmt: skip

_CAPABILITIES: dict[Operation, int] = {
    "shuffle": Capability.GroupNonUniformShuffle,
    "shuffle_xor": Capability.GroupNonUniformShuffle,
    "shuffle_up": Capability.GroupNonUniformShuffleRelative,
    "shuffle_down": Capability.GroupNonUniformShuffleRelative,
    "cluster": Capability.GroupNonUniformClustered,
    "ballot": Capability.GroupNonUniformBallot,
    "swap_horizontal": Capability.GroupNonUniformQuad,
    "swap_vertical": Capability.GroupNonUniformQuad,
    "swap_diagonal": Capability.GroupNonUniformQuad,
}
_BY_ZERO: dict[Operation, int] = {
    "shuffle_xor": Op.GroupNonUniformShuffleXor,
    "shuffle_up": Op.GroupNonUniformShuffleUp,
    "shuffle_down": Op.GroupNonUniformShuffleDown,
}
#: In the order of their directions' numbers.
_SWAPS = ("swap_horizontal", "swap_vertical", "swap_diagonal")


class ReplaceIdWithSubgroupIdentity(Transformation, kind="replace_id_with_subgroup_identity"):
    """Pass one operand through a subgroup operation that gives each invocation its own value back.

    It is a shuffle from the invocation itself, a reduction in clusters of one, the invocation's own bit of
    a ballot, or a swap within the quad and back.
    """

    user: Place
    slot: int
    operation: Operation
    #: Of a cluster.
    reduction: Reduction = "or"

    def applicable(self, ctx: Context) -> bool:
        use = find_use(ctx, self.user, self.slot)
        return (
            use is not None
            and is_subgroup_type(use.type)
            and can_add_subgroup_operation(ctx, use.before)
            and self._suits(ctx, use)
        )

    def _suits(self, ctx: Context, use: Use) -> bool:
        if self.operation == "cluster":
            return reduction_opcode(self.reduction, use.type) != 0
        if self.operation == "ballot":
            # One invocation's undefined bit might spoil the ballot for all.
            return use.type.is_bool and is_defined(ctx, use.value)
        return self.operation not in _SWAPS or _is_whole_quad_active(ctx, use.before)

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_capability(_CAPABILITIES[self.operation])
        code = SubgroupCode(ctx, self.user, self.slot)
        code.replace_use(self._same(code))

    def _same(self, code: SubgroupCode) -> Id:
        operation, type_, value = self.operation, code.type, code.value
        if operation == "shuffle":
            return code.across(Op.GroupNonUniformShuffle, type_, value, code.own_index())
        if operation == "cluster":
            opcode = reduction_opcode(self.reduction, type_)
            return code.across(opcode, type_, CLUSTERED_REDUCE, value, code.uint(1))
        if operation == "ballot":
            return code.across(
                Op.GroupNonUniformBallotBitExtract, type_, code.ballot(value), code.own_index()
            )
        if operation in _BY_ZERO:
            return code.across(_BY_ZERO[operation], type_, value, code.uint(0))
        direction = code.uint(_SWAPS.index(operation))
        swapped = code.across(Op.GroupNonUniformQuadSwap, type_, value, direction)
        return code.across(Op.GroupNonUniformQuadSwap, type_, swapped, direction)


def _is_whole_quad_active(ctx: Context, before: Instruction) -> bool:
    """In a fragment shader, until the first branch or call. Later steps keep it so, as for a derivative."""
    block = before.owner
    return (
        block is block.function.entry
        and ctx.calls.is_entry_point(block.function)
        and is_in_fragment_shader(ctx, before)
        and not any(i.opcode == Op.FunctionCall and i.order < before.order for i in block.instructions)
    )


@fuzzer_pass(chance=(20, 70), recommends=("make_values_divergent", "outline_functions"))
def add_subgroup_identities(run: PassRun) -> None:
    """Pass conditions, indices, stored values and other operands through shuffles, clusters and ballots."""
    operations = permitted(run, _CAPABILITIES)
    for use in sample_uses(run) if operations else ():
        reductions: list[Reduction] = [
            name for name in get_args(Reduction) if reduction_opcode(name, use.type)
        ]
        for operation in run.rng.shuffled(operations):
            reduction: Reduction = (
                run.rng.choice(reductions) if operation == "cluster" and reductions else "or"
            )
            if run.attempt(ReplaceIdWithSubgroupIdentity(use.user, use.slot, operation, reduction)):
                break
