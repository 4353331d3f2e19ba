from fuzzcore.analysis.operands import takes_any_value
from fuzzcore.context import Context
from fuzzcore.spirv.enums import BuiltIn, Decoration, Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction, Place
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.arithmetic.replace_boolean_constant_with_constant_binary import (
    comparisons_giving,
)

#: For each built-in, a number that lies well to one side of every value of its x and y.
_OUT_OF_RANGE = {
    BuiltIn.FragCoord: -16,
    BuiltIn.LocalInvocationId: 1 << 20,
    BuiltIn.LocalInvocationIndex: 1 << 20,
}


class ReplaceBooleanConstantWithBuiltinComparison(
    Transformation, kind="replace_boolean_constant_with_builtin_comparison"
):
    """Exchange one use of true or false for a comparison of a built-in input with a number it never reaches.

    This hides a condition in a shader that has no uniforms. Every invocation gets the same answer, so
    control flow is as uniform as it was, but a compiler has to allow for divergence.
    """

    user: Place
    slot: int
    variable: Id
    #: 0 or 1 for a vector, and 0 for a scalar.
    component: int
    #: An opcode's name without "Op". The built-in is its first operand.
    comparison: str

    def applicable(self, ctx: Context) -> bool:
        user, variable = ctx.in_body(self.user), ctx.value(self.variable)
        if user is None or variable is None or not takes_any_value(ctx, user, self.slot):
            return False
        truth, before = ctx.constant(user.operands[self.slot]), ctx.point_of_use(user, self.slot)
        return (
            isinstance(truth, bool)
            and has_known_range(ctx, variable)
            and self.component <= ctx.type_of(self.variable).pointee.is_vector
            and self.comparison in comparisons_of(ctx, variable, truth)
            and ctx.can_insert_before(before)
            and ctx.is_available(self.variable, before)
        )

    def apply(self, ctx: Context) -> None:
        user, variable = ctx.places[self.user], ctx.places[self.variable]
        before, boolean = ctx.point_of_use(user, self.slot), ctx.type_of(user.operands[self.slot])
        type_ = ctx.type_of(self.variable).pointee
        value = ctx.edit.emit(before, Op.Load, type_.id, self.variable)
        if type_.is_vector:
            value = ctx.edit.emit(before, Op.CompositeExtract, type_.scalar.id, value, self.component)
        limit = ctx.declare.constant(type_.scalar, _limit(ctx, variable))
        result = ctx.edit.emit(before, getattr(Op, self.comparison), boolean.id, value, limit)
        ctx.edit.set_operand(user, self.slot, result)


def has_known_range(ctx: Context, variable: Instruction) -> bool:
    return (
        variable.opcode == Op.Variable
        and variable.storage_class == StorageClass.Input
        and _limit(ctx, variable) != 0
        and _scalar(ctx, variable).width == 32
    )


def comparisons_of(ctx: Context, variable: Instruction, truth: bool) -> list[str]:
    """What holds for 0 holds for the whole range, which lies on the same side of the limit."""
    type_ = _scalar(ctx, variable)
    return comparisons_giving(truth, type_, type_.encode(0), type_.encode(_limit(ctx, variable)))


def _scalar(ctx: Context, variable: Instruction) -> Type:
    return ctx.types[variable.type_id].pointee.scalar


def _limit(ctx: Context, variable: Instruction) -> int:
    built_in = ctx.decoration(variable.result, Decoration.BuiltIn)
    return _OUT_OF_RANGE.get(built_in[0], 0) if built_in else 0
