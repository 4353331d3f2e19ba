"""Derivatives of what changes evenly from pixel to pixel."""

from fuzzcore.expressions.types import FLOAT, vector
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.statements.checks import check_expression, check_id
from fuzzcore.generator.statements.registry import Write, prepared_statement
from fuzzcore.spirv.enums import BuiltIn, Capability, Op


@prepared_statement("interface.derivative")
def derive(g: Generation) -> Write:
    """They come first in the entry point, where all of a quad still runs."""
    builder, rng = g.builder, g.rng
    for _ in range(rng.between(1, 3)):
        slope = g.emit(g.inputs.value(FLOAT, lambda _: rng.between(-8, 8) / 2, is_uniform=True))
        value = builder.emit(Op.FMul, FLOAT, g.stage.built_in(BuiltIn.FragCoord, vector(FLOAT, 4)), slope)
        control = rng.choice(("", "Fine", "Coarse"))
        builder.require(Capability.DerivativeControl if control else None)
        opcode = getattr(Op, rng.choice(("DPdx", "DPdx", "DPdy", "Fwidth")) + control)
        check_id(g, FLOAT, builder.emit(opcode, FLOAT, value))
    return check_expression
