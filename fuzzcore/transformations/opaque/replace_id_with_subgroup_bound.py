from typing import Literal

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Capability, Op
from fuzzcore.spirv.instruction import Id, Place
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.opaque._blending import Blend, Opaque, blended, blends_for, draw_blend
from fuzzcore.transformations.opaque._reductions import IDEMPOTENT, INCLUSIVE_SCAN, REDUCE, reduction_opcode
from fuzzcore.transformations.opaque._sources import Source, can_read, draw_source, read
from fuzzcore.transformations.opaque._subgroups import SubgroupCode, can_add_subgroup_operation, permitted
from fuzzcore.transformations.opaque._uses import find_use, sample_uses

Bound = Literal[
    "umin", "umax", "smin", "smax", "and", "or", "sum", "all", "any", "count", "lowest", "highest"
]  # fmt: skip

_CAPABILITIES: dict[Bound, int] = {
    **dict.fromkeys(IDEMPOTENT, Capability.GroupNonUniformArithmetic),
    "sum": Capability.GroupNonUniformArithmetic,
    "all": Capability.GroupNonUniformVote,
    "any": Capability.GroupNonUniformVote,
    "count": Capability.GroupNonUniformBallot,
    "lowest": Capability.GroupNonUniformBallot,
    "highest": Capability.GroupNonUniformBallot,
}
#: How the subgroup's number compares with the invocation's own.
_ORDERS: dict[Bound, int] = {
    "umin": Op.ULessThanEqual,
    "umax": Op.UGreaterThanEqual,
    "smin": Op.SLessThanEqual,
    "smax": Op.SGreaterThanEqual,
    "sum": Op.UGreaterThanEqual,
}
_SCANS = (*IDEMPOTENT, "sum", "count")
#: A sum of numbers up to this does not overflow.
_SMALL = 0xFFFF


class ReplaceIdWithSubgroupBound(Transformation, kind="replace_id_with_subgroup_bound"):
    """Make one operand depend on what holds of any group with this invocation in it, such as min(x) <= x.

    The invocations bring different numbers, so the compiler cannot leave the subgroup operation out.
    """

    user: Place
    slot: int
    source: Source
    bound: Bound
    blend: Blend
    #: An inclusive scan in place of a reduction, where the operation has one.
    scan: bool = False

    def applicable(self, ctx: Context) -> bool:
        use = find_use(ctx, self.user, self.slot)
        return (
            use is not None
            and self.blend in blends_for(ctx, use)
            and (self.bound in _SCANS or not self.scan)
            and can_add_subgroup_operation(ctx, use.before)
            and can_read(ctx, self.source, use.before)
        )

    def apply(self, ctx: Context) -> None:
        ctx.edit.add_capability(_CAPABILITIES[self.bound])
        code = SubgroupCode(ctx, self.user, self.slot)
        x = read(code, self.source)
        is_arithmetic = _CAPABILITIES[self.bound] == Capability.GroupNonUniformArithmetic
        truth = self._of_numbers(code, x) if is_arithmetic else self._of_votes(code, x)
        code.replace_use(blended(code, Opaque(truth, True), self.blend))

    @property
    def _extent(self) -> int:
        return INCLUSIVE_SCAN if self.scan else REDUCE

    def _of_numbers(self, code: SubgroupCode, x: Id) -> Id:
        bound, uint = self.bound, code.ctx.declare.int_type()
        if bound == "sum":
            x = code.with_constants(Op.BitwiseAnd, x, _SMALL)
        combined = code.across(
            reduction_opcode("add" if bound == "sum" else bound, uint), uint, self._extent, x
        )
        if bound in _ORDERS:
            return code.truth(_ORDERS[bound], combined, x)
        return code.truth(
            Op.IEqual, code.number(Op.BitwiseOr if bound == "and" else Op.BitwiseAnd, combined, x), x
        )

    def _of_votes(self, code: SubgroupCode, x: Id) -> Id:
        """The invocations whose number is odd vote yes."""
        bound, declare = self.bound, code.ctx.declare
        vote = code.truth(Op.INotEqual, code.with_constants(Op.BitwiseAnd, x, 1), code.uint(0))
        if bound == "all":
            return _implies(code, code.across(Op.GroupNonUniformAll, declare.bool_type(), vote), vote)
        if bound == "any":
            return _implies(code, vote, code.across(Op.GroupNonUniformAny, declare.bool_type(), vote))
        if bound == "count":
            ballot = code.ballot(vote)
            count = code.across(Op.GroupNonUniformBallotBitCount, declare.int_type(), self._extent, ballot)
            return _implies(code, vote, code.truth(Op.INotEqual, count, code.uint(0)))
        find, order = (
            (Op.GroupNonUniformBallotFindLSB, Op.ULessThanEqual)
            if bound == "lowest"
            else (Op.GroupNonUniformBallotFindMSB, Op.UGreaterThanEqual)
        )
        # An empty ballot has no lowest bit, so all vote yes.
        index = code.across(find, declare.int_type(), code.ballot(declare.boolean(True)))
        return _implies(code, vote, code.truth(order, index, code.own_index()))


def _implies(code: SubgroupCode, premise: Id, conclusion: Id) -> Id:
    return code.truth(Op.LogicalOr, code.truth(Op.LogicalNot, premise), conclusion)


@fuzzer_pass(chance=(20, 70), recommends=("make_values_divergent",))
def add_subgroup_bounds(run: PassRun) -> None:
    """Make conditions, indices, stored values and other operands depend on reductions, votes and ballots."""
    bounds = permitted(run, _CAPABILITIES)
    for use in sample_uses(run) if bounds else ():
        if source := draw_source(run, use.before):
            bound, blend = run.rng.choice(bounds), draw_blend(run, use)
            scan = bound in _SCANS and run.rng.coin()
            run.attempt(ReplaceIdWithSubgroupBound(use.user, use.slot, source, bound, blend, scan))
