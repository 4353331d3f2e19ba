"""A seed and a policy in, a well-defined program out."""

from collections.abc import Sequence

from fuzzcore.expressions.features import LeftOutError
from fuzzcore.expressions.tree import Expression, is_loaded, leaves
from fuzzcore.expressions.types import VOID
from fuzzcore.generator.debugging import with_debug_info
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.mix import Mix
from fuzzcore.generator.policy import Policy
from fuzzcore.generator.resources import Generated, Slot
from fuzzcore.generator.statements import STATEMENTS
from fuzzcore.generator.statements.checks import check, check_expression
from fuzzcore.generator.statements.registry import Statement
from fuzzcore.generator.statements.variables import check_local
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Op

#: The percentage of programs that have statements, by their number of invocations. The others are
#: expressions alone, which most of a compiler's rules are about, and need no run of the interpreter.
_WITH_STATEMENTS = {"one": 70, "few": 85, "many": 15}
#: The interpreter runs each invocation of a program with statements, so that has no more than these.
_MANY_WITH_STATEMENTS = ((32, 1), (33, 1), (36, 2))
#: How many times likelier a statement is for being wanted.
_WANTED_FACTOR = 4


def generate(seed: int, policy: Policy, wanted: Sequence[str] = ()) -> Generated:
    """It has the `wanted` features if it can, and none that the policy leaves out.

    A statement or a stage may turn out to need such a feature. The program is then written again without it.
    """
    without: list[str] = []
    while True:
        g = _prepared(Mix(policy, Rng(seed), wanted, without))
        try:
            return _written(g)
        except LeftOutError:
            stage = (f"stage.{g.mix.stage.lower()}",) * (g.mix.stage != "COMPUTE")
            lost = g.writing[-1] if g.writing else stage
            if set(lost) <= set(without):
                raise
            without += lost


def _prepared(mix: Mix) -> Generation:
    kinds = [kind for kind in STATEMENTS if any(name in mix.rates for name in kind.features)]
    is_needed = "debug.scopes" in mix.rates or any(_is_wanted(kind, mix) for kind in kinds)
    if not (is_needed or mix.rng.percent(_WITH_STATEMENTS[mix.amount])):
        kinds = []
    if any(kind.needs_all for kind in kinds):
        has_lanes = any(name.startswith("subgroup.lanes.") for name in mix.rates)
        mix.invocations, mix.groups = 8 if has_lanes else 4, 1
    elif kinds and mix.amount == "many":
        splits = [split for split in _MANY_WITH_STATEMENTS if (split[1] > 1) == (mix.groups > 1)]
        (mix.invocations, mix.groups), mix.size = mix.rng.choice(splits), mix.size // 2
    if kinds:
        mix.size = max(8, mix.size // 4)
    return Generation(mix, kinds)


def _is_wanted(kind: Statement, mix: Mix) -> bool:
    return any(name in mix.wanted for name in kind.features)


def _written(g: Generation) -> Generated:
    entry = _begin(g)
    checks = g.rng.choice((1, 2, 4)) * max(1, len(g.kinds) // 2) if g.mix.operations else 1
    g.statements += [((), check_expression)] * checks
    for kind in g.kinds:
        with g.statement(kind.features):
            g.statements += [(kind.features, kind.prepare(g))] * (
                _WANTED_FACTOR if _is_wanted(kind, g.mix) else 1
            )
    check_expression(g)
    while not g.is_done:
        g.write_statements(1)
    for _ in range(min(3, len(g.scope.places) + len(g.scope.registers))):
        with g.statement(g.kinds[-1].features):
            check_local(g)
    return _finished(g, entry)


def table_of(expressions: Sequence[Expression], mix: Mix) -> tuple[Generated, dict[int, list[Slot]]]:
    """A program that checks just these, and the slots of each, by its position.

    Each of their columns has a row for each of its invocations. One that the mix rules out is not there.
    """
    g, slots = Generation(mix, ()), dict[int, list[Slot]]()
    entry = _begin(g)
    for n, expression in enumerate(expressions):
        if mix.takes_all(expression) and all(map(g.inputs.can_load, filter(is_loaded, leaves(expression)))):
            before = len(g.stage.slots)
            check(g, expression, most_parts=len(expression.type.scalars))
            slots[n] = g.stage.slots[before:]
    return _finished(g, entry), slots


def _begin(g: Generation) -> int:
    entry, _ = g.builder.begin_function(VOID, ())
    g.scope.number = g.first_number()
    g.stage.begin(g.scope.number)
    g.scope.values.append(g.own_number())
    return entry


def _finished(g: Generation, entry: int) -> Generated:
    g.stage.end()
    g.builder.do(Op.Return)
    g.builder.end_function()
    buffers = [buffer for buffer in g.buffers if buffer.members]
    resources = [buffer.finish(n, has_floats=buffer.name == "floats") for n, buffer in enumerate(buffers)]
    resources += (own for n, finish in enumerate(g.finishers, len(buffers)) for own in finish(n))
    spirv, others = g.stage.finish(entry, len(buffers) + len(g.finishers))
    mix = g.mix
    spirv = with_debug_info(spirv, mix)
    if mix.groups > 1:
        mix.use("workgroups.several")
    if "layout.scalar" in mix.used:
        g.needs.append("scalarBlockLayout")
    return Generated(
        spirv,
        mix.stage,
        g.stage.partners,
        mix.invocations,
        mix.groups,
        (*resources, *others),
        tuple(g.stage.slots),
        tuple(dict.fromkeys(g.needs)),
        tuple(sorted(mix.used)),
        is_straight=mix.stage == "COMPUTE" and not g.kinds,
    )
