"""Seed and features in, a well-defined program out."""

from collections.abc import Collection, Sequence

from fuzzcore.generator.generation import Generation
from fuzzcore.generator.policy import BASELINE, Policy
from fuzzcore.generator.resources import Generated
from fuzzcore.generator.statements import STATEMENTS
from fuzzcore.generator.statements.checks import check_expression
from fuzzcore.generator.statements.variables import check_local
from fuzzcore.generator.types import VOID
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Op

#: The percentage of programs that are expressions alone, which most of a compiler's rules are about.
_STRAIGHT = 45


def generate(seed: int, features: Collection[str] | None = None, avoided: Collection[str] = ()) -> Generated:
    """`features` has Vulkan's names for what the device offers. With none, it needs only Vulkan 1.1."""
    policy = Policy(Rng(seed), BASELINE if features is None else frozenset(features), avoided)
    rng, kinds = policy.rng, sorted(STATEMENTS.items())
    chosen = [name for name, kind in kinds if rng.percent(kind.share) and kind.suits(policy)]
    return write_program(policy, [] if rng.percent(_STRAIGHT) else chosen)


def write_program(policy: Policy, statements: Sequence[str]) -> Generated:
    """With these kinds of statement, besides checked expressions."""
    kinds, rng = [STATEMENTS[name] for name in statements], policy.rng
    if any(kind.needs_all for kind in kinds) and policy.local_size < 4:
        policy.invocations, policy.groups = 4, 1
    if kinds:
        policy.size = max(8, policy.size // 4)
    g = Generation(policy)
    g.needs_all = any(kind.needs_all for kind in kinds)
    entry, _ = g.builder.begin_function(VOID, ())
    g.scope.number = g.first_number()
    g.stage.begin(g.scope.number)
    g.scope.values.append(g.own_number())
    g.statements += [check_expression] * rng.choice((1, 2, 4)) * max(1, len(kinds) // 2)
    g.statements += [kind.prepare(g) for kind in kinds]
    check_expression(g)
    while not g.is_done:
        g.write_statements(1)
    for _ in range(min(3, len(g.scope.places) + len(g.scope.registers))):
        check_local(g)
    g.stage.end()
    g.builder.do(Op.Return)
    g.builder.end_function()
    return _finished(g, entry)


def _finished(g: Generation, entry: int) -> Generated:
    buffers = [buffer for buffer in g.buffers if buffer.members]
    resources = [buffer.finish(n, has_floats=buffer.name == "floats") for n, buffer in enumerate(buffers)]
    resources += [finish(len(buffers) + n) for n, finish in enumerate(g.finishers)]
    if any(buffer.layout.rules == "scalar" for buffer in buffers):
        g.needs.append("scalarBlockLayout")
    spirv, others, slots = g.stage.finish(entry, len(resources))
    policy, needs = g.policy, tuple(dict.fromkeys(g.needs))
    return Generated(
        spirv,
        policy.stage,
        g.stage.partner,
        policy.invocations,
        policy.groups,
        (*resources, *others),
        tuple(slots),
        needs,
    )
