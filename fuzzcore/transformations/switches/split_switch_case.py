from fuzzcore.analysis.cases import Switch, code_from, find_switch
from fuzzcore.analysis.possible_values import possible_values
from fuzzcore.analysis.uniformity import keeps_convergence
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Place
from fuzzcore.spirv.module import Block
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.switches._literals import (
    MOST_CASES,
    Guard,
    can_rule_out,
    draw_literal,
    draw_unused,
    rule_out,
)


class SplitSwitchCase(Transformation, kind="split_switch_case"):
    """Give one value of a selector an empty case of its own, which falls into the case that it had.

    Invocations that come by the two ways need not meet in the old case, so if it has other values, it
    may hold nothing that depends on their meeting.
    """

    switch: Place
    #: One that is not listed is split from the default. None is the default itself.
    literal: int | None
    #: If the old case has nothing else, it stays a case by this literal, which the selector is kept from.
    spare: int = 0
    guard: Guard = "swap"

    def applicable(self, ctx: Context) -> bool:
        switch = find_switch(ctx, self.switch)
        if switch is None or len(switch.cases) >= MOST_CASES or (self.literal or 0) >> switch.type.width:
            return False
        old = self._old_case(switch)
        if old in switch.falls.values():
            return False
        if self._is_alone(switch):
            return old is switch.merge or can_rule_out(ctx, switch, self.spare, self.guard)
        return keeps_convergence(ctx, switch.selector, code_from(ctx, switch.header, old))

    def apply(self, ctx: Context) -> None:
        switch = find_switch(ctx, self.switch)
        assert switch is not None
        header, old = switch.header, self._old_case(switch)
        if self._is_alone(switch) and old is not switch.merge:
            rule_out(ctx, switch, self.spare, self.guard)
            switch.cases[self.spare] = old
        new = ctx.edit.add_block(header)
        ctx.edit.emit(new, Op.Branch, 0, old.id)
        for neighbour in (header, old):
            ctx.facts.inherit(new.id, neighbour.id)
        if self.literal is None:
            switch.default = new
        else:
            switch.cases[self.literal] = new
        if old is not switch.merge:
            switch.falls[new] = old
        for phi in old.phis:
            ctx.edit.set_incoming(phi, phi.incoming | {new.id: phi.incoming[header.id]})
        if old not in switch.targets:
            ctx.edit.drop_predecessor(old, header)
        ctx.edit.rewrite(header.terminator, Op.Switch, *switch.operands())

    def _old_case(self, switch: Switch) -> Block:
        return switch.default if self.literal is None else switch.cases.get(self.literal, switch.default)

    def _is_alone(self, switch: Switch) -> bool:
        """Whether all that leads to the old case moves to the new one."""
        is_listed = self.literal is None or self.literal in switch.cases
        return is_listed and switch.targets.count(self._old_case(switch)) == 1


@fuzzer_pass(
    chance=(30, 90), recommends=("add_opphi_synonyms", "add_dead_breaks", "propagate_instructions_up")
)
def split_switch_cases(run: PassRun) -> None:
    """Make live cases fall through."""
    ctx, rng = run.ctx, run.rng
    for branch in run.sample(ctx.instructions(Op.Switch) * 2):
        if switch := find_switch(ctx, branch.place):
            listed = list(switch.cases)
            likely = possible_values(ctx, switch.selector) or [
                *listed,
                draw_literal(rng, switch.type.width, listed),
            ]
            run.attempt(SplitSwitchCase(branch.place, rng.choice([*likely, None]), *draw_unused(rng, switch)))
