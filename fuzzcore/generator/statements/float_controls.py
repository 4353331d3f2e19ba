"""Short chains of arithmetic on the floats that a program's float control makes sure."""

import math

from fuzzcore.expressions import types
from fuzzcore.expressions.evaluation import column
from fuzzcore.expressions.operations import BY_OPCODE
from fuzzcore.expressions.tree import Application, Expression, constant, splat
from fuzzcore.expressions.types import BOOL, like
from fuzzcore.generator.features import matching
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.statements.checks import check
from fuzzcore.generator.statements.registry import Write, prepared_statement
from fuzzcore.interpreter.float_controls import TESTS, mode_and_width
from fuzzcore.interpreter.floats import FORMATS
from fuzzcore.interpreter.values import scalars
from fuzzcore.spirv.enums import Decoration, ExecutionMode
from fuzzcore.spirv.types import Type

_ATTEMPTS = 12
_TESTS = [BY_OPCODE[False, opcode].name for opcode in TESTS]


def _numbers(mode: int, width: int) -> tuple[float, ...]:
    """Those that the mode is about, and some plain ones to go with them. Each may be negated."""
    least, bits = FORMATS[width].least_normal, FORMATS[min(width, 32)].bits
    if mode == ExecutionMode.SignedZeroInfNanPreserve:
        return 0.0, 0.0, math.inf, math.inf, math.nan, 1.0, 1.0, 2.0
    if mode == ExecutionMode.DenormPreserve:
        return (
            least / 2,
            least / 8,
            least * 2.0 ** (1 - bits),
            least * 0.75,
            least,
            least * 1.5,
            1.0,
            2.0,
            0.5,
        )
    if mode == ExecutionMode.DenormFlushToZero:
        return least, least * 1.25, least * 1.5, 0.25, 0.5, 1 / least
    last = 2.0 ** (1 - bits)
    return 1.0, 1 + last, 1 + 3 * last, 2 - last, last / 2, last * 0.75, 1.5, 3.0, 1.25 + last


@prepared_statement(*matching("mode.*"))
def use_float_control(g: Generation) -> Write:
    """The first chains come at once, so that no program has a mode and nothing that needs it."""
    for _ in range(2):
        _check_chain(g)
    return _check_chain


def _is_sure(expression: Expression) -> bool:
    return all(isinstance(x, int) for x in scalars(tuple(column(expression) or [None])))


def _uncontrolled(node: Expression) -> Expression:
    if not isinstance(node, Application):
        return node
    return node._replace(operands=tuple(map(_uncontrolled, node.operands)), decorations=node.decorations[:-1])


def _check_chain(g: Generation) -> None:
    """A value is seen through a test or through its bits, since a stored zero or infinity is not checked."""
    if not (parts := mode_and_width(control := g.mix.float_control)):
        return
    (mode, width), rng = parts, g.rng
    type_, numbers = (
        types.vector(types.floating(width), rng.choice(g.mix.types.counts)),
        _numbers(mode, width),
    )

    def draw(scalar: Type) -> float:
        number = rng.choice(numbers)
        return -number if rng.percent(40) else number

    def applied(name: str, *operands: Expression) -> Application:
        if name in _TESTS:
            return Application(name, like(type_, BOOL), operands, decorations=(control,))
        return Application(name, type_, operands, decorations=(Decoration.NoContraction, control))

    def tree(depth: int) -> Expression:
        if depth:
            name, first = rng.choice(("FAdd", "FSub", "FMul", "FMul", "FNegate")), tree(depth - 1)
            second = first if rng.percent(20) else tree(rng.below(depth))
            return (
                applied(name, first) if name == "FNegate" else applied(name, *rng.shuffled((first, second)))
            )
        if rng.percent(40):
            return constant(type_, types.filled(type_, draw))
        return g.inputs.value(type_, draw, is_uniform=g.mix.invocations > 4 or rng.coin())

    def seen(value: Expression) -> Application:
        if mode == ExecutionMode.SignedZeroInfNanPreserve and rng.percent(40):
            return applied("FOrdLessThan", applied("FDiv", splat(type_, 1.0), value), splat(type_, 0.0))
        if mode != ExecutionMode.SignedZeroInfNanPreserve and rng.percent(70):
            return Application("Bitcast", like(type_, types.integer(width, False)), (value,))
        name = rng.choice(_TESTS)
        return applied(name, value) if name.startswith("Is") else applied(name, value, tree(0))

    for _ in range(_ATTEMPTS):
        root = seen(tree(rng.between(1, 2)))
        if _is_sure(root) and not _is_sure(_uncontrolled(root)) and g.mix.takes_all(root):
            check(g, root)
            return
