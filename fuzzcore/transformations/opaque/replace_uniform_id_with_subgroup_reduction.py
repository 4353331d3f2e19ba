from typing import Literal

from fuzzcore.analysis.definedness import is_defined
from fuzzcore.analysis.uniformity import is_uniform
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Capability, Op
from fuzzcore.spirv.instruction import Place
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.opaque._reductions import IDEMPOTENT, INCLUSIVE_SCAN, REDUCE, reduction_opcode
from fuzzcore.transformations.opaque._subgroups import (
    SubgroupCode,
    can_add_subgroup_operation,
    is_subgroup_type,
    permitted,
)
from fuzzcore.transformations.opaque._uses import find_use, sample_uses

Operation = Literal["first", "all", "any", "umin", "umax", "smin", "smax", "and", "or"]

_CAPABILITIES: dict[Operation, int] = {
    "first": Capability.GroupNonUniformBallot,
    "all": Capability.GroupNonUniformVote,
    "any": Capability.GroupNonUniformVote,
    **dict.fromkeys(IDEMPOTENT, Capability.GroupNonUniformArithmetic),
}
_VOTES: dict[Operation, int] = {"all": Op.GroupNonUniformAll, "any": Op.GroupNonUniformAny}


class ReplaceUniformIdWithSubgroupReduction(
    Transformation, kind="replace_uniform_id_with_subgroup_reduction"
):
    """Exchange an operand that all invocations share for its broadcast, minimum, vote or the like.

    A compiler that lets an inactive invocation take part, or starts from the wrong identity, gets another.
    """

    user: Place
    slot: int
    operation: Operation
    #: An inclusive scan in place of a reduction. A broadcast or a vote has none.
    scan: bool = False

    def applicable(self, ctx: Context) -> bool:
        use = find_use(ctx, self.user, self.slot)
        return (
            use is not None
            and _opcode(self.operation, use.type) != 0
            and (self.operation in IDEMPOTENT or not self.scan)
            and can_add_subgroup_operation(ctx, use.before)
            and is_uniform(ctx, use.value)
            and is_defined(ctx, use.value)
        )

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_capability(_CAPABILITIES[self.operation])
        code = SubgroupCode(ctx, self.user, self.slot)
        extent = INCLUSIVE_SCAN if self.scan else REDUCE
        operands = (extent, code.value) if self.operation in IDEMPOTENT else (code.value,)
        code.replace_use(code.across(_opcode(self.operation, code.type), code.type, *operands))


def _opcode(operation: Operation, type_: Type) -> int:
    """0 if the operation does not take the type."""
    if not is_subgroup_type(type_):
        return 0
    if operation in _VOTES:
        return _VOTES[operation] if type_.is_bool else 0
    return Op.GroupNonUniformBroadcastFirst if operation == "first" else reduction_opcode(operation, type_)


@fuzzer_pass(chance=(30, 90), recommends=("make_values_divergent",))
def add_subgroup_reductions(run: PassRun) -> None:
    """Pass constants and values from uniforms through broadcasts, votes, reductions and scans."""
    operations = permitted(run, _CAPABILITIES)
    for use in sample_uses(run) if operations else ():
        if suitable := [name for name in operations if _opcode(name, use.type)]:
            operation = run.rng.choice(suitable)
            scan = operation in IDEMPOTENT and run.rng.coin()
            run.attempt(ReplaceUniformIdWithSubgroupReduction(use.user, use.slot, operation, scan))
