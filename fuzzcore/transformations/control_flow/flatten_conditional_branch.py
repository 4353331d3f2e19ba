from itertools import pairwise
from typing import NamedTuple

from fuzzcore.analysis.effects import can_pass_through_phi, can_speculate, has_portable_decorations
from fuzzcore.analysis.memory import is_in_bounds, pointer_type
from fuzzcore.analysis.regions import Region, find_arm
from fuzzcore.analysis.reordering import can_speculate_load
from fuzzcore.analysis.uniformity import any_convergent, is_uniform, may_diverge
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction, Place
from fuzzcore.spirv.module import Block
from fuzzcore.spirv.opcodes import ACCESS_CHAINS
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.control_flow.guards import guard


class _Arm(NamedTuple):
    #: The value of the condition that takes this arm.
    when: bool
    #: The blocks that run whenever the arm does, in that order.
    spine: list[Block]
    #: Those, each followed by the rest of the construct that it heads.
    blocks: list[Block]

    @property
    def instructions(self) -> list[Instruction]:
        return [instruction for block in self.blocks for instruction in block.instructions]


class FlattenConditionalBranch(Transformation, kind="flatten_conditional_branch"):
    """Run both arms of a selection one after the other, and turn the phis of its merge block into selects.

    Whatever is not harmless on the other path stays under the condition, in a small selection of its own:
    side effects, loads, integer division and nested constructs.
    """

    branch: Place
    true_first: bool
    #: Whether loads that cannot fault or race go without a guard.
    speculate_loads: bool

    def applicable(self, ctx: Context) -> bool:
        branch = ctx.in_body(self.branch)
        arms = _find_arms(ctx, branch) if branch else None
        if branch is None or arms is None:
            return False
        return (may_diverge(ctx) or is_uniform(ctx, branch.condition)) and all(
            _can_flatten(ctx, arm) for arm in arms
        )

    def apply(self, ctx: Context) -> None:
        branch = ctx.places[self.branch]
        header, condition, arms = branch.owner, branch.condition, _find_arms(ctx, branch)
        assert arms is not None
        merge = ctx.block_at(header.end.merge_block)
        guarded = [(arm.when, run) for arm in arms for run in self._guarded_runs(ctx, header, arm)]
        inside = [instruction for arm in arms for instruction in arm.instructions]
        ends = [arm.spine[-1] if arm.spine else header for arm in arms]
        _select_instead_of_phis(ctx, merge, condition, *ends)
        changed = {i.result for i in inside if i.opcode in (Op.Load, Op.Phi)}
        with ctx.edit.reshaping(header, merge):
            _chain(ctx, header, arms if self.true_first else arms[::-1])
            for when, run in guarded:
                blocks = list(dict.fromkeys(instruction.owner for instruction in run))
                changed.update(
                    guard(ctx, Region(run[0], run[-1], blocks, run[:-1]), condition, when).values()
                )
        kept_under_guard = {instruction for _, run in guarded for instruction in run[:-1]}
        _drop_synonyms(ctx, [i for i in inside if i not in kept_under_guard], changed)

    def _guarded_runs(self, ctx: Context, header: Block, arm: _Arm) -> list[list[Instruction]]:
        """Each stretch of an arm that needs a guard, with the instruction that follows it at its end."""
        instructions = arm.instructions
        number = {instruction: n for n, instruction in enumerate(instructions)}
        cuttable = {block for block in arm.spine if not block.is_loop_header}
        cuts = [n for n, i in enumerate(instructions) if i.block in cuttable and ctx.can_insert_before(i)]
        runs: list[range] = []
        # The last instruction that needs a value which cannot leave its guard, such as a pointer.
        tied = -1
        for start, stop in pairwise(cuts):
            piece = instructions[start:stop]
            if start > tied and all(self._is_harmless(ctx, header, i) for i in piece):
                continue
            first = runs.pop().start if runs and runs[-1].stop == start else start
            runs.append(range(first, stop))
            for value in piece:
                if value.result and not can_pass_through_phi(ctx, value):
                    tied = max([tied, *(number.get(user, -1) for user in ctx.users(value.result))])
        return [instructions[run.start : run.stop + 1] for run in runs]

    def _is_harmless(self, ctx: Context, header: Block, instruction: Instruction) -> bool:
        opcode = instruction.opcode
        if opcode in ACCESS_CHAINS:
            return (
                pointer_type(ctx, instruction.result) is not None
                and all(ctx.integer(index) is not None for index in instruction.indices)
                and is_in_bounds(ctx, instruction.result)
            )
        if opcode == Op.Load:
            return self.speculate_loads and can_speculate_load(ctx, instruction, header.end)
        return opcode in (Op.Branch, Op.Phi) or ctx.is_debug(instruction) or can_speculate(ctx, instruction)


def _find_arms(ctx: Context, branch: Instruction) -> list[_Arm] | None:
    """The true arm and the false arm, if nothing else leads to the merge block and its phis can go."""
    header = branch.owner
    if branch.opcode != Op.BranchConditional or header.merge is None or header.is_loop_header:
        return None
    if not ctx.is_reachable(header) or ctx.facts.is_dead(header) or len(ctx.successors(header)) != 2:
        return None
    merge = ctx.block_at(header.merge.merge_block)
    if merge.is_loop_header or ctx.facts.is_dead(merge) or len(ctx.predecessors(merge)) != 2:
        return None
    if not all(_can_select(ctx, phi) for phi in merge.phis):
        return None
    arms = []
    for when, entry in zip((True, False), ctx.successors(header), strict=True):
        pieces = None if ctx.facts.is_dead(entry) else find_arm(ctx, header, entry)
        if pieces is None:
            return None
        arms.append(_Arm(when, [piece[0] for piece in pieces], [b for piece in pieces for b in piece]))
    return arms


def _can_select(ctx: Context, phi: Instruction) -> bool:
    type_ = ctx.types[phi.type_id]
    return (
        type_.is_plain
        and (type_.is_scalar_or_vector or ctx.version >= (1, 4))
        and has_portable_decorations(ctx, phi.result)
    )


def _can_flatten(ctx: Context, arm: _Arm) -> bool:
    """A guard cannot start at a loop header, and unreachable code may use values from anywhere."""
    if not arm.spine:
        return True
    instructions = arm.instructions
    users = (user for value in instructions if value.result for user in ctx.users(value.result))
    return (
        not arm.spine[0].is_loop_header
        and not any(map(ctx.facts.is_dead, arm.spine))
        and all(map(ctx.is_reachable, arm.blocks))
        and all(user.block is None or ctx.is_reachable(user.block) for user in users)
        and not any_convergent(ctx, instructions)
    )


def _select_instead_of_phis(
    ctx: Context, merge: Block, condition: Id, if_true: Block, if_false: Block
) -> None:
    conditions: dict[int, Id] = {}

    def condition_for(type_: Type, select: Instruction) -> Id:
        """Before SPIR-V 1.4 it has as many components as what it selects."""
        if not type_.is_vector or ctx.version >= (1, 4):
            return condition
        if type_.count not in conditions:
            mask = ctx.declare.vector_type(ctx.type_of(condition), type_.count)
            splat = ctx.fresh(f"condition {type_.count}")
            ctx.edit.emit(select, Op.CompositeConstruct, mask.id, *[condition] * type_.count, result=splat)
            conditions[type_.count] = splat
        return conditions[type_.count]

    for phi in merge.phis:
        values = phi.incoming[if_true.id], phi.incoming[if_false.id]
        ctx.edit.rewrite(phi, Op.Select, condition_for(ctx.types[phi.type_id], phi), *values)


def _chain(ctx: Context, header: Block, arms: list[_Arm]) -> None:
    """Lead from the header through the arms to the merge block, and put the blocks in that order."""
    ctx.edit.remove(header.end)
    last = above = header
    for arm in arms:
        if arm.spine:
            ctx.edit.rewrite(last.terminator, Op.Branch, arm.spine[0].id)
            ctx.edit.rename_predecessor(arm.spine[0], header, last)
            last = arm.spine[-1]
            members = set(arm.blocks)
            for block in [block for block in header.function.blocks if block in members]:
                ctx.edit.move_block(block, above)
                above = block


def _drop_synonyms(ctx: Context, speculated: list[Instruction], changed: set[Id]) -> None:
    """On the other path, what comes from a load or a guard no longer equals its synonyms. So rename it."""
    named = set(ctx.facts.synonyms.ids())
    for value in speculated:
        if value.result and not changed.isdisjoint(value.ids):
            changed.add(value.result)
    for value in speculated:
        if value.result in changed and value.result in named:
            ctx.edit.replace_uses(value.result, ctx.edit.clone(value, value, {}).result)
            ctx.edit.remove(value)


@fuzzer_pass(chance=(45, 95), recommends=("merge_blocks", "replace_opselects_with_conditional_branches"))
def flatten_conditional_branches(run: PassRun) -> None:
    """Turn two-way selections into straight code with selects."""
    for merge in run.sample(run.ctx.instructions(Op.SelectionMerge)):
        run.attempt(FlattenConditionalBranch(merge.owner.terminator.place, run.rng.coin(), run.rng.coin()))
