from fuzzcore.analysis.operands import takes_any_value
from fuzzcore.context import Context
from fuzzcore.facts.uniforms import KnownUniform
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction, Place
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation

#: Whole numbers up to this size convert exactly between integers and floats of any width.
_LARGEST_CONVERTED = 2048


class ReplaceConstantWithUniform(Transformation, kind="replace_constant_with_uniform"):
    """Exchange one use of a number for a load from a uniform that holds it at run time.

    A uniform of another type is converted, where that is exact.
    """

    user: Place
    slot: int
    variable: Id
    indices: tuple[int, ...]

    def applicable(self, ctx: Context) -> bool:
        user, known = ctx.in_body(self.user), self._known(ctx)
        if user is None or known is None or not takes_any_value(ctx, user, self.slot):
            return False
        before = ctx.point_of_use(user, self.slot)
        return (
            holds(ctx, known, user.operands[self.slot])
            and ctx.can_insert_before(before)
            and ctx.is_available(self.variable, before)
        )

    def apply(self, ctx: Context) -> None:
        user, known = ctx.places[self.user], self._known(ctx)
        assert known is not None
        before, wanted = ctx.point_of_use(user, self.slot), ctx.type_of(user.operands[self.slot])
        value = load_uniform(ctx, before, known)
        if wanted is not known.type:
            value = ctx.edit.emit(before, _conversion(known.type, wanted), wanted.id, value)
        ctx.edit.set_operand(user, self.slot, value)

    def _known(self, ctx: Context) -> KnownUniform | None:
        wanted = (self.variable, self.indices)
        return next((known for known in ctx.facts.uniforms if known[:2] == wanted), None)


def load_uniform(ctx: Context, before: Instruction, known: KnownUniform) -> Id:
    pointer = ctx.declare.pointer_type(ctx.places[known.variable].storage_class, known.type)
    indices = [ctx.declare.uint(index) for index in known.indices]
    element = ctx.edit.emit(before, Op.AccessChain, pointer.id, known.variable, *indices)
    return ctx.edit.emit(before, Op.Load, known.type.id, element)


def holds(ctx: Context, known: KnownUniform, constant: Id) -> bool:
    """Whether loading the uniform, and converting it if need be, gives the constant bit for bit."""
    type_, number = ctx.type_of(constant), ctx.constant(constant)
    if number is None or type_.is_bool or number != known.number:
        return False
    if type_.is_float and number == 0 and any(ctx.places[constant].operands):
        return False  # -0, which equals +0
    if type_.opcode == known.type.opcode:
        return type_.width == known.type.width
    return abs(number) <= _LARGEST_CONVERTED


def _conversion(source: Type, target: Type) -> int:
    if source.is_float:
        return Op.ConvertFToS if target.signed else Op.ConvertFToU
    if target.is_float:
        return Op.ConvertSToF if source.signed else Op.ConvertUToF
    return Op.Bitcast
