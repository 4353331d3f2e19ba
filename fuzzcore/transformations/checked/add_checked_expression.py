from collections.abc import Iterable

from fuzzcore.analysis.influence import Influence
from fuzzcore.context import Context
from fuzzcore.expressions.emitting import emit_expression
from fuzzcore.expressions.tree import Application, Expression, Leaf, leaves
from fuzzcore.expressions.types import BOOL, like, nested
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction, Place
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.arithmetic.replace_constant_with_uniform import load_uniform
from fuzzcore.transformations.checked._drawing import Drawer
from fuzzcore.transformations.checked._rules import sure_value
from fuzzcore.transformations.checked._terms import ZERO, Term, expression_of, flat, terms_of
from fuzzcore.transformations.checked._writer import EditingWriter
from fuzzcore.transformations.opaque._code import Code
from fuzzcore.transformations.opaque._sources import Source, can_read, draw_source, hidden_zero, read
from fuzzcore.transformations.opaque._uses import Use, find_use

_RESULTS = (StorageClass.Output, StorageClass.StorageBuffer, StorageClass.Uniform)
#: How many expressions a pass may draw for one stored result. A shader has few of those.
_FOR_EACH_RESULT = 16


class AddCheckedExpression(Transformation, kind="add_checked_expression"):
    """Compute a fresh expression from known values, and spoil one operand unless it gives what it must.

    The operand is spoilt by as much as it can be, whichever bit is wrong: a boolean and an integer have all
    their bits flipped, and a float moves to the far end of 0 to 1. So it shows in a colour too.
    """

    user: Place
    slot: int
    terms: tuple[Term, ...]
    #: The bits of each scalar of the last term.
    expected: tuple[int, ...]
    #: What a "zero" term is computed from.
    source: Source = 0

    def applicable(self, ctx: Context) -> bool:
        use, expression = find_use(ctx, self.user, self.slot), expression_of(self.terms, ctx.facts.uniforms)
        if use is None or expression is None or not use.type.is_scalar_or_vector:
            return False
        value = sure_value(ctx, expression)
        return (
            value is not None
            and flat(value) == self.expected
            and all(self._can_load(ctx, use, leaf) for leaf in leaves(expression))
        )

    def _can_load(self, ctx: Context, use: Use, leaf: Leaf) -> bool:
        if leaf.source == "uniform":
            return ctx.is_available(ctx.facts.uniforms[leaf.number].variable, use.before)
        return leaf != ZERO or can_read(ctx, self.source, use.before)

    def apply(self, ctx: Context) -> None:
        code, expression = Code(ctx, self.user, self.slot), expression_of(self.terms, ctx.facts.uniforms)
        assert expression is not None

        def hidden(leaf: Leaf) -> Id:
            if leaf == ZERO:
                return hidden_zero(code, read(code, self.source))
            return load_uniform(ctx, code.before, ctx.facts.uniforms[leaf.number])

        is_right = emit_expression(
            EditingWriter(ctx, code.before), _compared(expression, self.expected), hidden
        )
        code.replace_use(code.select(is_right, code.value, _spoilt(code), key="checked"))


def _compared(expression: Expression, bits: tuple[int, ...]) -> Expression:
    type_ = expression.type
    name = "LogicalEqual" if type_.scalar.is_bool else "FOrdEqual" if type_.has_floats else "IEqual"
    expected = Leaf(type_, nested(type_, iter(bits)), "constant")
    equal = Application(name, like(type_, BOOL), (expression, expected))
    return Application("All", BOOL, (equal,)) if type_.parts else equal


def _spoilt(code: Code) -> Id:
    """It is never chosen, so the operand that it reads may be undefined or irrelevant."""
    declare, type_ = code.ctx.declare, code.type
    if not type_.has_floats:
        return code.emit(Op.LogicalNot if type_.scalar.is_bool else Op.Not, type_, code.value, key="spoilt")
    zero, half, one = (declare.constant(type_, number) for number in (0, 0.5, 1))
    truths = declare.shaped_like(type_, declare.bool_type())
    is_low = code.emit(Op.FOrdLessThan, truths, code.value, half, key="low")
    return code.emit(Op.Select, type_, is_low, one, zero, key="spoilt")


def _spoilable(run: PassRun, users: Iterable[Instruction]) -> list[tuple[Instruction, int]]:
    """The operands where a wrong value would show, and could cause no crash, hang or GPU fault.

    This is no part of the precondition, since older logs spoil any operand.
    """
    influence = Influence(run.ctx)
    return [
        (user, slot)
        for user in users
        for slot in user.id_slots
        if influence.is_visible(user, slot) and influence.is_harmless(user, slot)
    ]


def _check(run: PassRun, users: Iterable[Instruction], tries: int) -> None:
    ctx, drawer = run.ctx, None
    for user, slot in run.sample(_spoilable(run, users)):
        use = find_use(ctx, user.place, slot)
        if use is None or not use.type.is_scalar_or_vector:
            continue
        if ctx.facts.is_dead(use.before.block) or ctx.facts.is_irrelevant(use.value):
            continue
        drawer = drawer or Drawer(run)
        source = draw_source(run, use.before) or 0
        has_source = can_read(ctx, source, use.before)
        for _ in range(run.rng.between(1, tries)):
            expression = drawer.draw(use.before, has_source)
            value = sure_value(ctx, expression) if isinstance(expression, Application) else None
            if value is not None:
                terms = terms_of(expression, ctx.facts.uniforms)
                used = source if ZERO in leaves(expression) else 0
                run.attempt(AddCheckedExpression(use.user, use.slot, terms, flat(value), used))


@fuzzer_pass(chance=(70, 100), last=True)
def check_stored_results(run: PassRun) -> None:
    """Make what goes to outputs and buffers depend on checked code, so that any wrong bit of it shows."""
    ctx = run.ctx
    stores = [s for s in ctx.instructions(Op.Store) if ctx.type_of(s.pointer).storage_class in _RESULTS]
    _check(run, stores, _FOR_EACH_RESULT)


@fuzzer_pass(chance=(5, 25), recommends=("obfuscate_constants", "apply_id_synonyms"))
def check_operands(run: PassRun) -> None:
    """Make operands within the shader's own loops depend on checked code, where a wrong one is harmless."""
    _check(run, run.ctx.instructions(), 1)
