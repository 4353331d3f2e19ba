"""Which values a new branch may depend on."""

from collections.abc import Iterable

from fuzzcore.analysis.definedness import is_defined
from fuzzcore.analysis.uniformity import keeps_convergence
from fuzzcore.context import Context
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction


def can_branch_on(
    ctx: Context, value: Id, before: Instruction, controlled: Iterable[Instruction] = ()
) -> bool:
    """Whether a new selection in front of `before` may depend on an available value.

    A branch on an undefined value may do anything, even if both ways do the same.
    """
    if ctx.facts.is_dead(before.block):
        return True
    return keeps_convergence(ctx, value, controlled) and (
        _was_branched_on(ctx, value, before) or is_defined(ctx, value)
    )


def _was_branched_on(ctx: Context, value: Id, before: Instruction) -> bool:
    return not ctx.facts.is_irrelevant(value) and any(
        user.opcode == Op.BranchConditional and ctx.reaches(user, before) for user in ctx.users(value)
    )
