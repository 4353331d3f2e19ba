"""Draws checked code with the generator, from leaves whose values are known but hidden from the compiler."""

from fuzzcore.expressions.drawing import Trees
from fuzzcore.expressions.evaluation import evaluate
from fuzzcore.expressions.features import Habits
from fuzzcore.expressions.numbers import Numbers
from fuzzcore.expressions.signatures import TypeChoices
from fuzzcore.expressions.tree import Application, Expression, Leaf, rebuilt
from fuzzcore.expressions.trust import Trust
from fuzzcore.expressions.types import (
    BASIC_TYPES,
    BOOL,
    FLOAT,
    FLOAT_WIDTHS,
    INT_WIDTHS,
    UINT,
    WIDTH_CAPABILITIES,
    Bits,
    Draw,
    bits_of,
    filled,
    integer,
)
from fuzzcore.generator.features import FEATURES
from fuzzcore.passes import PassRun
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.types import Type
from fuzzcore.transformations.checked._rules import USABLE, has_plain_floats
from fuzzcore.transformations.checked._terms import ZERO, uniform_leaf

#: The percentage of leaves that are a uniform as it is, where one has the type and any value will do.
_BARE_UNIFORMS = 25
#: Of the generator's features, those that a log's terms can hold.
_HABITS = ("operand.mixed_signs", "operand.repeated", "operand.guarded", "tree.chain", "tree.idiom")
_RATED = [feature for feature in FEATURES.values() if feature.name in _HABITS or feature.group == "values"]


class Drawer:
    """It has its own few operations and widths, so that rare pairs of them meet."""

    def __init__(self, run: PassRun) -> None:
        self._ctx, self._rng = ctx, rng = run.ctx, run.rng
        rates = {f.name: rng.choice(f.rates) for f in _RATED if rng.percent(f.weight)}
        usable = {None, *ctx.capabilities, *run.allowed_capabilities}
        ints = [width for width in INT_WIDTHS if WIDTH_CAPABILITIES.get(f"i{width}") in usable]
        floats = [width for width in FLOAT_WIDTHS if WIDTH_CAPABILITIES.get(f"f{width}") in usable]
        choices = TypeChoices(rng, ints, floats, ctx.version[1])
        choices.preferred_ints = [rng.choice(ints), rng.choice((*ints, 32))]
        choices.preferred_floats = [rng.choice((*floats, 32))]
        choices.counts = rng.choice(((1,), (1,), (1, rng.between(2, 4))))
        choices.mixed_signs = rates.get("operand.mixed_signs", 0)
        choices.floats = 40 if has_plain_floats(ctx) and rng.percent(35) else 0
        rows = [row for row in USABLE if any(map(choices.allows, row.results))]
        rows = [row for row in rows if choices.floats or not all(type_.has_floats for type_ in row.results)]
        families = list(rng.shuffled(dict.fromkeys(row.family for row in rows)))[: rng.between(2, 5)]
        rows = [row for row in rows if row.family in families or (row.family == "arithmetic" and rng.coin())]
        self._numbers, self._constants = Numbers(rng, rates), rng.choice((10, 40, 90))
        self._trees = Trees(choices, self._numbers, rows, self._leaf, Habits(rng, rates, ()), Trust.EXACT)
        #: What stands in the module for each leaf that the compiler is not to see through.
        self._disguises: dict[Expression, Expression] = {}
        self._uniforms: list[Leaf] = []
        self._zeros: list[Expression] = []

    def draw(self, before: Instruction, has_source: bool) -> Expression:
        """It may use `ZERO` if it `has_source`. A step's precondition has the last word on it."""
        ctx, known = self._ctx, self._ctx.facts.uniforms
        numbers = [self._rng.below(len(known)) for _ in range(3)] if known else []
        self._uniforms = [
            uniform_leaf(known, n) for n in numbers if ctx.is_available(known[n].variable, before)
        ]
        self._zeros = [_zero_from(uniform) for uniform in self._uniforms if uniform.type.width == 32]
        self._zeros += [ZERO] * has_source
        self._disguises = {}
        return rebuilt(self._trees.root(self._rng.between(1, 4)), self._as_in_the_module)

    def _leaf(self, type_: Type, draw: Draw | None, must_know: bool, key: object) -> Expression:
        alike = [uniform for uniform in self._uniforms if uniform.type is type_]
        if alike and draw is None and self._rng.percent(_BARE_UNIFORMS):
            return self._rng.choice(alike)
        if type_ not in BASIC_TYPES or self._rng.percent(self._constants):
            return self._trees.constant(type_, draw)
        bits = bits_of(type_, filled(type_, draw or self._numbers.any))
        leaf = Leaf(type_, bits, "computed", len(self._disguises))
        self._disguises[leaf] = self._disguised(type_, bits)
        return leaf

    def _disguised(self, type_: Type, bits: Bits) -> Expression:
        """A constant, if there is no way to hide it."""
        if not self._zeros:
            return Leaf(type_, bits, "constant")
        if type_.parts:
            return Application("CompositeConstruct", type_, tuple(map(self._disguised, type_.parts, bits)))
        zero, constant = self._rng.choice(self._zeros), Leaf(type_, bits, "constant")
        if type_ is BOOL:
            return Application("IEqual" if bits else "INotEqual", BOOL, (zero, Leaf(UINT, 0, "constant")))
        if type_.is_float:
            return Application("FAdd", type_, (Application("ConvertUToF", type_, (zero,)), constant))
        if type_.width != 32:
            zero = Application("UConvert", integer(type_.width, False), (zero,))
        if type_.signed:
            zero = Application("Bitcast", type_, (zero,))
        return Application(self._rng.choice(("BitwiseXor", "IAdd")), type_, (zero, constant))

    def _as_in_the_module(self, drawn: Expression, node: Expression) -> Expression:
        """A wrong divisor or index would be undefined behaviour, so none comes from drawn operations."""
        if isinstance(drawn, Leaf) or isinstance(node, Leaf):
            return self._disguises.get(drawn, node)
        domain, last = drawn.operation.domains_for(drawn.signature)[-1], drawn.operands[-1]
        if domain and domain.is_fatal and isinstance(last, Application):
            hidden = self._disguised(last.type, bits_of(last.type, evaluate(last)))
            return node._replace(operands=(*node.operands[:-1], hidden))
        return node


def _zero_from(uniform: Leaf) -> Expression:
    known = uniform._replace(source="constant", number=0)
    if uniform.type is FLOAT:
        return Application("ConvertFToU", UINT, (Application("FSub", FLOAT, (uniform, known)),))
    difference = Application("BitwiseXor", uniform.type, (uniform, known))
    return difference if uniform.type is UINT else Application("Bitcast", UINT, (difference,))
