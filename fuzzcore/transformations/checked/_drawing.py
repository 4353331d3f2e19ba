"""Draws checked code with the generator, from leaves whose values are known but hidden from the compiler."""

from fuzzcore.expressions.emitting import WIDTH_CAPABILITIES
from fuzzcore.expressions.evaluation import evaluate, exact_bits
from fuzzcore.expressions.tree import BOOL, UINT, Bits, DataType, Expression, Leaf, Operation
from fuzzcore.generator import expressions as generated
from fuzzcore.generator.numbers import Numbers
from fuzzcore.generator.signatures import TypeChoices
from fuzzcore.generator.trees import Habits, Trees
from fuzzcore.generator.types import BASIC_TYPES, FLOAT_WIDTHS, INT_WIDTHS, Draw, filled
from fuzzcore.passes import PassRun
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.types import Type
from fuzzcore.transformations.checked._rules import USABLE, has_plain_floats
from fuzzcore.transformations.checked._terms import ZERO, uniform_leaf

_FLOAT = DataType("float", 32)
#: The percentage of leaves that are a uniform as it is, where one has the type and any value will do.
_BARE_UNIFORMS = 25
#: A wrong divisor or index would make their behaviour undefined, and not only their result.
_UNDEFINED_BY_LAST_OPERAND = frozenset(
    {"UDiv", "SDiv", "UMod", "SRem", "SMod", "VectorExtractDynamic", "VectorInsertDynamic"}
)


class Drawer:
    """It has its own few operations and widths, so that rare pairs of them meet."""

    def __init__(self, run: PassRun) -> None:
        self._ctx, self._rng = ctx, rng = run.ctx, run.rng
        usable = {None, *ctx.capabilities, *run.allowed_capabilities}
        ints = [width for width in INT_WIDTHS if WIDTH_CAPABILITIES.get((False, width)) in usable]
        floats = [width for width in FLOAT_WIDTHS if WIDTH_CAPABILITIES.get((True, width)) in usable]
        choices = TypeChoices(rng, ints, floats, ctx.version[1])
        choices.preferred_ints = [rng.choice(ints), rng.choice((*ints, 32))]
        choices.preferred_floats = [rng.choice((*floats, 32))]
        choices.counts = rng.choice(((1,), (1,), (1, rng.between(2, 4))))
        rows = [row for row in USABLE if any(map(choices.allows, row.results))]
        if not has_plain_floats(ctx) or rng.percent(65):
            rows = [row for row in rows if not all(type_.has_floats for type_ in row.results)]
        families = list(rng.shuffled(dict.fromkeys(row.family for row in rows)))[: rng.between(2, 5)]
        rows = [row for row in rows if row.family in families or (row.family == "arithmetic" and rng.coin())]
        self._numbers, self._constants = Numbers(rng), rng.choice((10, 40, 90))
        self._trees = Trees(choices, self._numbers, rows, self._leaf, Habits())
        self._hidden: dict[generated.Expression, Expression] = {}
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
        if has_source:
            self._zeros.append(ZERO)
        self._hidden = {}
        return self._converted(self._trees.root(self._rng.between(1, 4)))

    def _leaf(self, type_: Type, draw: Draw | None, must_know: bool) -> generated.Expression:
        rng, wanted = self._rng, DataType.of(type_)
        alike = [uniform for uniform in self._uniforms if uniform.type == wanted]
        if alike and draw is None and rng.percent(_BARE_UNIFORMS):
            hidden: Expression = rng.choice(alike)
        elif self._zeros and type_ in BASIC_TYPES and not rng.percent(self._constants):
            hidden = self._disguised(wanted, wanted.bits_of(filled(type_, draw or self._numbers.any)))
        else:
            return self._trees.constant(type_, draw)
        leaf = generated.Expression(type_, [evaluate(hidden)])
        self._hidden[leaf] = hidden
        return leaf

    def _disguised(self, type_: DataType, bits: Bits) -> Expression:
        if type_.parts:
            return Operation("CompositeConstruct", type_, tuple(map(self._disguised, type_.parts, bits)))
        zero, constant = self._rng.choice(self._zeros), Leaf(type_, bits, "constant")
        if type_ == BOOL:
            return Operation("IEqual" if bits else "INotEqual", BOOL, (zero, Leaf(UINT, 0, "constant")))
        if type_.kind == "float":
            return Operation("FAdd", type_, (Operation("ConvertUToF", type_, (zero,)), constant))
        if type_.width != 32:
            zero = Operation("SConvert", type_, (zero,))
        return Operation(self._rng.choice(("BitwiseXor", "IAdd")), type_, (zero, constant))

    def _as_leaf(self, operation: Operation) -> Expression:
        """The operation's value, with none of the drawn operations that a compiler may get wrong."""
        bits = exact_bits(operation)
        if bits is None:
            return operation  # The whole expression has no sure value, and will not be used.
        type_ = operation.type
        return self._disguised(type_, bits) if self._zeros else Leaf(type_, bits, "constant")

    def _converted(self, node: generated.Expression) -> Expression:
        type_ = DataType.of(node.type)
        if node.operation is None or node.signature is None:
            return self._hidden.get(node) or Leaf(type_, type_.bits_of(node.samples[0]), "constant")
        signature, operands = node.signature, tuple(map(self._converted, node.operands))
        if node.operation.name in _UNDEFINED_BY_LAST_OPERAND and isinstance(last := operands[-1], Operation):
            operands = (*operands[:-1], self._as_leaf(last))
        if signature.whole is None:
            return Operation(node.operation.name, type_, operands, signature.literals)
        both = Operation(node.operation.name, DataType.of(signature.whole), operands)
        return Operation("CompositeExtract", type_, (both,), (signature.member,))


def _zero_from(uniform: Leaf) -> Expression:
    known = uniform._replace(source="constant", number=0)
    if uniform.type == _FLOAT:
        return Operation("ConvertFToS", UINT, (Operation("FSub", _FLOAT, (uniform, known)),))
    return Operation("BitwiseXor", UINT, (uniform, known))
