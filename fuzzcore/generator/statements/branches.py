"""Selections, switches, and the ways to leave early."""

from collections.abc import Callable

from fuzzcore.expressions import domains, types
from fuzzcore.expressions.evaluation import column, is_uniform
from fuzzcore.expressions.tree import Expression
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.scope import Scope, Target
from fuzzcore.generator.statements.registry import statement
from fuzzcore.generator.statements.variables import assign, check_local
from fuzzcore.spirv.enums import Capability, Op, SelectionControl


def write_body(g: Generation, most: int = 3) -> None:
    """Control flow shows only in what it does to locals."""
    if g.rng.percent(75):
        assign(g)
    if g.rng.percent(75):
        g.write_statements(most)


def _return(g: Generation) -> None:
    if g.scope.returns is None or g.scope.returns.is_void:
        g.builder.do(Op.Return)
    else:
        g.builder.do(Op.ReturnValue, g.emit(g.expression(g.scope.returns)))


def write_returns(g: Generation) -> None:
    """With a return, or with a selection that has one in each arm."""
    outer = g.scope
    if outer.room <= 0 or not g.mix.roll("control.unreachable"):
        _return(g)
        return
    id_, arms, merge = g.emit(g.condition()), [g.target(), g.target()], g.target()
    _header(g, merge)
    g.builder.do(Op.BranchConditional, id_, *(arm.label for arm in arms))
    for arm in arms:
        _begin(g, arm, outer.inner())
        write_body(g, 2)
        write_returns(g)
    _begin(g, merge, outer)
    g.builder.do(Op.Unreachable)


def _ways_out(g: Generation) -> list[Callable[[], None]]:
    scope, builder, mix = g.scope, g.builder, g.mix

    def terminate() -> None:
        builder.require(None, "SPV_KHR_terminate_invocation", core_from=6)
        builder.do(Op.TerminateInvocation)

    ways: list[Callable[[], None]] = [lambda target=target: g.branch_to(target) for target in scope.exits]  # type: ignore[misc]
    if not scope.may_leave:
        return ways
    # Leaving the entry point leaves the later slots unwritten, so it comes late.
    is_late = g.checks > min(mix.size, 8 if mix.stage != "COMPUTE" else 999) * 2 // 3
    if scope.returns is not None or (is_late and not g.needs_all):
        ways.append(lambda: _return(g))
    if mix.roll("control.terminate"):
        return [terminate]
    if mix.roll("control.kill"):
        return [lambda: builder.do(Op.Kill)]
    return ways


def _header(g: Generation, merge: Target) -> None:
    g.builder.do(
        Op.SelectionMerge, merge.label, g.hint(SelectionControl.Flatten, SelectionControl.DontFlatten)
    )


@statement("statement.branch")
def branch(g: Generation) -> None:
    if g.scope.room > 0:
        branch_on(g, g.condition())


def branch_on(g: Generation, condition: Expression, leaving: int = 45) -> None:
    """With this percentage one arm leaves early. The other never does, so the merge block is reached."""
    outer, rng, merge = g.scope, g.rng, g.target()
    id_, arms = g.emit(condition), [g.target(), g.target() if rng.coin() else merge]
    is_never = not any(column(condition) or [True])
    first, second = arms[::-1] if is_never or rng.percent(20) else arms
    _header(g, merge)
    g.builder.do(Op.BranchConditional, id_, g.edge_to(first), g.edge_to(second))
    for arm in arms[: 1 if arms[1] is merge else 2]:
        inner = outer.inner()
        inner.is_uniform = outer.is_uniform and is_uniform(condition)
        if g.needs_all and outer.is_uniform and not inner.is_uniform:
            inner.exits = inner.loop_exits = []
        _begin(g, arm, inner)
        write_body(g)
        ways = _ways_out(g) if arm is arms[0] and rng.percent(leaving) else []
        if ways:
            rng.choice(ways)()
        else:
            g.branch_to(merge)
    g.enter(merge, outer)
    check_local(g)


def _begin(g: Generation, target: Target, scope: Scope) -> None:
    g.builder.begin_block(target.label)
    g.scope = scope


@statement("statement.loop_exit")
def conditional_exit(g: Generation) -> None:
    """A break or a continue with no selection of its own, as an optimiser leaves it."""
    scope = g.scope
    if not scope.loop_exits or scope.room < 0 or not g.mix.allows("statement.loop_exit"):
        return
    condition = g.condition()
    if g.needs_all and scope.is_uniform and not is_uniform(condition):
        return
    id_, onward = g.emit(condition), g.builder.fresh()
    labels = [g.edge_to(g.rng.choice(scope.loop_exits)), onward]
    g.builder.do(Op.BranchConditional, id_, *g.rng.shuffled(labels))
    g.builder.begin_block(onward)
    g.mix.use("statement.loop_exit")


@statement("statement.switch")
def switch(g: Generation) -> None:
    outer, rng, type_ = g.scope, g.rng, g.mix.types.integer()
    if outer.room <= 0:
        return
    if type_.width != 32 and not g.mix.roll("control.odd_selector"):
        type_ = types.integer(32, type_.signed)
    selector = (
        g.expression(type_, must_know=True) if rng.coin() else g.trees.within(type_, domains.index_below(4))
    )
    hits = (column(selector) or range(4))[:4]
    values = list(
        rng.shuffled(dict.fromkeys([*hits, *(g.numbers.any(type_) for _ in range(rng.between(0, 2)))]))
    )
    id_, merge, cases, words = g.emit(selector), g.target(), list[Target](), list[int]()
    for value in values[: rng.between(1, 5)]:
        if not cases or rng.percent(75):
            cases.append(g.target())
            g.edge_to(cases[-1])
        words += (*type_.encode(value), cases[-1].label)
    default = g.target() if rng.percent(70) else merge
    if default is not merge:
        cases.insert(rng.between(0, len(cases)), default)
    _header(g, merge)
    g.builder.do(Op.Switch, id_, g.edge_to(default), *words)
    for n, case in enumerate(cases):
        inner = outer.inner()
        inner.is_uniform = False
        inner.loop_exits = [] if g.needs_all and outer.is_uniform else outer.loop_exits
        inner.exits = [merge, *inner.loop_exits]
        g.enter(case, inner)
        write_body(g, 2)
        if n + 1 < len(cases) and g.mix.roll("control.fall_through"):
            g.branch_to(cases[n + 1])
        elif merge.edges and rng.percent(25):
            rng.choice(_ways_out(g))()
        else:
            g.branch_to(merge)
    g.enter(merge, outer)
    check_local(g)


@statement("statement.demote")
def demote(g: Generation) -> None:
    if g.scope.room <= 0 or g.rng.percent(60):
        return
    builder, condition = g.builder, g.condition(must_know=True)
    id_, inside, merge = g.emit(condition), builder.fresh(), builder.fresh()
    builder.require(Capability.DemoteToHelperInvocation, "SPV_EXT_demote_to_helper_invocation", core_from=6)
    builder.do(Op.SelectionMerge, merge, 0)
    builder.do(
        Op.BranchConditional, id_, *((merge, inside) if all(column(condition) or ()) else (inside, merge))
    )
    builder.begin_block(inside)
    builder.do(Op.DemoteToHelperInvocation)
    builder.do(Op.Branch, merge)
    builder.begin_block(merge)
