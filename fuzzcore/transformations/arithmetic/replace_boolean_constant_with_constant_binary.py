import operator
from collections.abc import Callable

from fuzzcore.analysis.operands import takes_any_value
from fuzzcore.context import Context
from fuzzcore.facts.uniforms import is_dependable
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Place
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation

Words = tuple[int, ...]

_EQUALITIES = {"Equal": operator.eq, "NotEqual": operator.ne}
_ORDERINGS = {
    "LessThan": operator.lt,
    "LessThanEqual": operator.le,
    "GreaterThan": operator.gt,
    "GreaterThanEqual": operator.ge,
}
#: By the name of the opcode, whose first letter says how it reads its operands.
_COMPARISONS: dict[str, Callable[[float, float], bool]] = {
    prefix + name: test
    for prefixes, tests in (
        (("I", "FOrd", "FUnord"), _EQUALITIES),
        (("S", "U", "FOrd", "FUnord"), _ORDERINGS),
    )
    for prefix in prefixes
    for name, test in tests.items()
}


class ReplaceBooleanConstantWithConstantBinary(
    Transformation, kind="replace_boolean_constant_with_constant_binary"
):
    """Exchange one use of true or false for a comparison of two numbers that has that result."""

    user: Place
    slot: int
    #: An opcode's name without "Op", such as "FOrdLessThan".
    comparison: str
    type: Id
    #: The words of the two constants.
    left: tuple[int, ...]
    right: tuple[int, ...]

    def applicable(self, ctx: Context) -> bool:
        user, type_ = ctx.in_body(self.user), ctx.types.get(self.type)
        if user is None or type_ is None or not takes_any_value(ctx, user, self.slot):
            return False
        truth = ctx.constant(user.operands[self.slot])
        return (
            isinstance(truth, bool)
            and all(_is_constant(type_, words) for words in (self.left, self.right))
            and self.comparison in comparisons_giving(truth, type_, self.left, self.right)
            and ctx.can_insert_before(ctx.point_of_use(user, self.slot))
        )

    def apply(self, ctx: Context) -> None:
        user = ctx.places[self.user]
        before, boolean = ctx.point_of_use(user, self.slot), ctx.type_of(user.operands[self.slot])
        operands = [ctx.declare.get(Op.Constant, self.type, words) for words in (self.left, self.right)]
        result = ctx.edit.emit(before, getattr(Op, self.comparison), boolean.id, *operands)
        ctx.edit.set_operand(user, self.slot, result)


def comparisons_giving(truth: bool, type_: Type, left: Words, right: Words) -> list[str]:
    """The comparisons of these two numbers that have this result."""
    if type_.is_float:
        readings = {"F": (type_.decode(left), type_.decode(right))}
    else:
        size = 1 << type_.width
        a, b = type_.decode(left) % size, type_.decode(right) % size
        signed_a, signed_b = (n - size if 2 * n >= size else n for n in (a, b))
        readings = {"I": (a, b), "U": (a, b), "S": (signed_a, signed_b)}
    return [
        name
        for name, test in _COMPARISONS.items()
        if name[0] in readings and test(*readings[name[0]]) == truth
    ]


def _is_constant(type_: Type, words: Words) -> bool:
    return is_dependable(type_, words) and type_.encode(type_.decode(words)) == words
