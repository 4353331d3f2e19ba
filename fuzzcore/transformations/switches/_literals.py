"""Drawing the literals of cases, and making sure that a selector never has one."""

from typing import Literal

from fuzzcore.analysis.cases import Switch
from fuzzcore.analysis.possible_values import possible_values
from fuzzcore.analysis.uniformity import keeps_convergence
from fuzzcore.context import Context
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Glsl, Op

#: How a selector that may have a literal is kept from it. Either way it gets another value that no case has:
#: "clamp" limits it to one more than the greatest literal, and "swap" exchanges that one value.
Guard = Literal["clamp", "swap"]

#: A switch with this many literals gets no more.
MOST_CASES = 48


def draw_literal(rng: Rng, width: int, others: list[int]) -> int:
    """Close ones make a jump table, far ones a search, and those at the limits overflow a range check."""
    if rng.percent(60):
        number = (rng.choice(others) if others else 0) + rng.between(-2, 4)
    elif rng.coin():
        number = (1 << rng.choice((5, 8, 16, width - 1, width))) - rng.below(2)
    else:
        number = rng.bits(width)
    return number % (1 << width)


def draw_unused(rng: Rng, switch: Switch) -> tuple[int, Guard]:
    """A literal that is most often free, and a guard that suits it."""
    for _ in range(4):
        literal = draw_literal(rng, switch.type.width, list(switch.cases))
        if switch.is_free(literal):
            break
    return literal, "clamp" if literal > _ceiling(switch) and rng.coin() else "swap"


def can_rule_out(ctx: Context, switch: Switch, literal: int, guard: Guard) -> bool:
    """A guard gives one selector value to invocations that had two, which a subgroup operation could tell.

    A swap uses the selector twice, and two uses of an irrelevant id or an undef may differ.
    """
    if not switch.is_free(literal) or len(switch.cases) >= MOST_CASES:
        return False
    if _never_has(ctx, switch, literal):
        return True
    fits = literal > _ceiling(switch) if guard == "clamp" else ctx.facts.can_be_synonym(switch.selector)
    return fits and keeps_convergence(ctx, switch.selector)


def rule_out(ctx: Context, switch: Switch, literal: int, guard: Guard) -> None:
    """Guard the selector, unless it cannot have the literal as it is. Do this before changing the cases."""
    if _never_has(ctx, switch, literal):
        return
    before, type_, old = switch.header.end, switch.type, switch.selector
    switch.selector = ctx.fresh("selector")
    if guard == "clamp":
        operands = (ctx.edit.import_glsl(), Glsl.UMin, old, ctx.declare.constant(type_, _ceiling(switch)))
        ctx.edit.emit(before, Op.ExtInst, type_.id, *operands, result=switch.selector)
        return
    other = next(n for n in range(MOST_CASES + 1) if n != literal and switch.is_free(n))
    boolean, unwanted = ctx.declare.bool_type(), ctx.declare.constant(type_, literal)
    hit = ctx.edit.emit(before, Op.IEqual, boolean.id, old, unwanted, result=ctx.fresh("hit"))
    stand_in = ctx.declare.constant(type_, other)
    ctx.edit.emit(before, Op.Select, type_.id, hit, stand_in, old, result=switch.selector)


def _never_has(ctx: Context, switch: Switch, literal: int) -> bool:
    if ctx.facts.is_dead(switch.header):
        return True
    values = possible_values(ctx, switch.selector)
    return values is not None and literal not in values


def _ceiling(switch: Switch) -> int:
    return max(switch.cases, default=-1) + 1
