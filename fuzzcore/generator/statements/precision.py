"""Variables and phis that have `RelaxedPrecision`. They hold only what 16 bits hold exactly."""

from fuzzcore.expressions import types
from fuzzcore.expressions.types import FLOAT, INT, UINT
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.statements.checks import check_id
from fuzzcore.generator.statements.registry import statement
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type


@statement("decoration.relaxed_variable")
def relax_variable(g: Generation) -> None:
    """One of two values is kept across a selection, where an optimiser makes a phi of the variable."""
    builder, rng = g.builder, g.rng
    if g.scope.room <= 0 or not g.mix.allows("statement.branch", "decoration.relaxed"):
        return
    scalar = rng.choice((INT, UINT, *[FLOAT] * 2 * g.mix.is_drawn("type.f32")))
    type_ = types.vector(scalar, rng.choice(g.mix.types.counts))

    def draw(scalar: Type) -> float:
        return rng.between(1, 255) / 4 if scalar.is_float else rng.between(0, 2000)

    def value() -> Id:
        return g.emit(
            g.trees.constant(type_, draw) if rng.coin() else g.inputs.value(type_, draw, rng.coin())
        )

    is_phi = rng.percent(g.mix.rates.get("control.phi", 0))
    variable, first = 0 if is_phi else builder.local_variable(type_), value()
    if variable:
        builder.decorate(variable, Decoration.RelaxedPrecision)
        builder.do(Op.Store, variable, first)
    condition, before, arm, merge = g.emit(g.condition()), builder.label, builder.fresh(), builder.fresh()
    builder.do(Op.SelectionMerge, merge, 0)
    builder.do(Op.BranchConditional, condition, arm, merge)
    builder.begin_block(arm)
    second = value()
    if variable:
        builder.do(Op.Store, variable, second)
    builder.do(Op.Branch, merge)
    builder.begin_block(merge)
    words = (variable,) if variable else (first, before, second, arm)
    builder.decorate(
        kept := builder.emit(Op.Load if variable else Op.Phi, type_, *words), Decoration.RelaxedPrecision
    )
    check_id(g, type_, kept)
