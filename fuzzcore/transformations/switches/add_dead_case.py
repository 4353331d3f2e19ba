from fuzzcore.analysis.cases import Switch, find_switch
from fuzzcore.analysis.new_edges import uses_stay_dominated
from fuzzcore.analysis.possible_values import possible_values
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Place
from fuzzcore.spirv.module import Block
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.dead_code.dead_edges import can_pad_phis, pad_phis
from fuzzcore.transformations.switches._literals import Guard, can_rule_out, draw_unused, rule_out


class AddDeadCase(Transformation, kind="add_dead_case"):
    """Give a switch a dead case, for a value that its selector never has or is kept from.

    The new case may be the default, if the selector has few values. Those that took the old default are
    then listed.
    """

    switch: Place
    #: None for the default.
    literal: int | None
    guard: Guard = "swap"
    #: The case that the new one falls into. With 0 it breaks.
    falls_into: Id = 0
    #: Whether it is listed first, and not last, as far as fall-through allows.
    first: bool = False

    def applicable(self, ctx: Context) -> bool:
        switch = find_switch(ctx, self.switch)
        onward = self._onward(ctx, switch) if switch else None
        if switch is None or onward is None:
            return False
        if self.literal is None:
            listed = _with_default_listed(ctx, switch)
            is_unused = listed is not None and switch.default in listed.values()
        else:
            is_unused = can_rule_out(ctx, switch, self.literal, self.guard)
        return is_unused and can_pad_phis(ctx, onward) and uses_stay_dominated(ctx, [(switch.header, onward)])

    def apply(self, ctx: Context) -> None:
        switch = find_switch(ctx, self.switch)
        assert switch is not None
        onward = ctx.block_at(self.falls_into) if self.falls_into else switch.merge
        dead = ctx.edit.add_block(switch.header)
        ctx.facts.mark_dead(dead)
        ctx.edit.emit(dead, Op.Branch, 0, onward.id)
        pad_phis(ctx, dead, onward)
        if self.falls_into:
            switch.falls[dead] = onward
        if self.literal is None:
            listed = _with_default_listed(ctx, switch)
            assert listed is not None
            switch.cases, switch.default = listed, dead
        else:
            rule_out(ctx, switch, self.literal, self.guard)
            new = {self.literal: dead}
            switch.cases = new | switch.cases if self.first else switch.cases | new
        ctx.edit.rewrite(switch.header.terminator, Op.Switch, *switch.operands())

    def _onward(self, ctx: Context, switch: Switch) -> Block | None:
        if not self.falls_into:
            return switch.merge
        case = ctx.block(self.falls_into)
        return case if case is not None and switch.can_fall_into(case) else None


def _with_default_listed(ctx: Context, switch: Switch) -> dict[int, Block] | None:
    """The cases, with one for every value that the selector can have."""
    values = possible_values(ctx, switch.selector)
    if values is None:
        return None
    return switch.cases | {value: switch.default for value in values if value not in switch.cases}


@fuzzer_pass(
    chance=(30, 90),
    recommends=(
        "add_stores",
        "add_function_calls",
        "add_dead_fall_throughs",
        "obfuscate_constants",
        "replace_branches_from_dead_blocks_with_exits",
    ),
)
def add_dead_cases(run: PassRun) -> None:
    """Add cases that are never taken, and that break or fall into another."""
    ctx, rng = run.ctx, run.rng
    for branch in run.sample(ctx.instructions(Op.Switch) * 2):
        if switch := find_switch(ctx, branch.place):
            literal, guard = draw_unused(rng, switch)
            may_be_default = not ctx.facts.is_dead(switch.default) and rng.percent(25)
            as_default = may_be_default and possible_values(ctx, switch.selector)
            falls_into = rng.choice(switch.targets).id
            for onward in (falls_into, 0) if rng.percent(35) else (0, falls_into):
                if run.attempt(
                    AddDeadCase(branch.place, None if as_default else literal, guard, onward, rng.coin())
                ):
                    break
