from collections.abc import Iterable
from typing import Literal, get_args

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Glsl, Op
from fuzzcore.spirv.instruction import Id, Place
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.opaque._blending import Blend, Opaque, blended, blends_for, draw_blend
from fuzzcore.transformations.opaque._code import ALL_BITS, Code
from fuzzcore.transformations.opaque._ranges import Name, Operation, Range
from fuzzcore.transformations.opaque._sources import (
    Source,
    can_read,
    draw_source,
    draw_word,
    hidden_zero,
    read,
)
from fuzzcore.transformations.opaque._uses import find_use, sample_uses

Test = Literal["at_most", "above", "at_least", "below", "outside", "within", "min", "max", "top", "bottom"]

#: The unsigned opcode, the signed one, whether they compare with the upper bound, and the answer.
_COMPARISONS: dict[Test, tuple[int, int, bool, bool]] = {
    "at_most": (Op.ULessThanEqual, Op.SLessThanEqual, True, True),
    "above": (Op.UGreaterThan, Op.SGreaterThan, True, False),
    "at_least": (Op.UGreaterThanEqual, Op.SGreaterThanEqual, False, True),
    "below": (Op.ULessThan, Op.SLessThan, False, False),
    "top": (Op.ULessThan, Op.SLessThan, True, True),
    "bottom": (Op.UGreaterThan, Op.SGreaterThan, False, True),
}
_LONGEST = 4
_DRAWS = 12


class ReplaceIdWithRangeExpression(Transformation, kind="replace_id_with_range_expression"):
    """Make one operand depend on a test of a run-time integer whose range settles the answer.

    Operations such as min, remainder and shift bound the integer, and the test is at the very bound. "top"
    and "bottom" ask whether the bound is reached, once plainly and once of a disguised copy, so that a
    compiler whose range is too narrow gets two answers.
    """

    user: Place
    slot: int
    source: Source
    operations: tuple[Operation, ...]
    test: Test
    #: How the test reads the number.
    signed: bool
    blend: Blend

    def applicable(self, ctx: Context) -> bool:
        use = find_use(ctx, self.user, self.slot)
        return (
            use is not None
            and self.blend in blends_for(ctx, use)
            and _bounds(self.operations, self.signed) is not None
            and can_read(ctx, self.source, use.before)
        )

    def apply(self, ctx: Context) -> None:
        code = Code(ctx, self.user, self.slot)
        x = number = read(code, self.source)
        for operation in self.operations:
            number = operation.emit(code, number)
        code.replace_use(blended(code, self._tested(code, number, x), self.blend))

    def _tested(self, code: Code, number: Id, x: Id) -> Opaque:
        bounds = _bounds(self.operations, self.signed)
        assert bounds is not None
        low, high = bounds
        match self.test:
            case "outside":
                return Opaque(code.truth(Op.IEqual, number, code.uint(high + 1)), False)
            case "within":
                offset = code.with_constants(Op.ISub, number, low)
                return Opaque(code.truth(Op.ULessThanEqual, offset, code.uint(high - low)), True)
            case "min":
                return Opaque(code.glsl(Glsl.SMin if self.signed else Glsl.UMin, number, low), low & ALL_BITS)
            case "max":
                return Opaque(
                    code.glsl(Glsl.SMax if self.signed else Glsl.UMax, number, high), high & ALL_BITS
                )
        if_unsigned, if_signed, is_upper, answer = _COMPARISONS[self.test]
        opcode, bound = if_signed if self.signed else if_unsigned, code.uint(high if is_upper else low)
        truth = code.truth(opcode, number, bound)
        if self.test in ("top", "bottom"):
            disguised = code.number(Op.BitwiseXor, number, hidden_zero(code, x))
            truth = code.truth(Op.LogicalEqual, truth, code.truth(opcode, disguised, bound))
        return Opaque(truth, answer)


def _bounds(operations: Iterable[Operation], signed: bool) -> Range | None:
    """None if an operation may be undefined, or if they leave every word possible."""
    found = Range()
    for operation in operations:
        after = operation.range_from(found)
        if after is None:
            return None
        found = after
    found = found.read(signed)
    return found if found.high - found.low < ALL_BITS else None


def _draw_operations(rng: Rng, signed: bool) -> tuple[Operation, ...]:
    """Each keeps the number bounded, and leaves it more than one value."""
    found: tuple[Operation, ...] = ()
    length = rng.between(1, _LONGEST)
    for _ in range(_DRAWS):
        longer = (*found, Operation(rng.choice(get_args(Name)), draw_word(rng)))
        bounds = _bounds(longer, signed) or _bounds(longer, not signed)
        if bounds and bounds.low < bounds.high:
            found = longer
        if len(found) >= length and _bounds(found, signed):
            break
    return found


@fuzzer_pass(chance=(20, 70), recommends=("obfuscate_constants", "propagate_instructions_up"))
def add_range_expressions(run: PassRun) -> None:
    """Make conditions, indices, stored values and other operands depend on the ranges of integers."""
    rng = run.rng
    for use in sample_uses(run):
        if source := draw_source(run, use.before):
            signed, test, blend = rng.coin(), rng.choice(get_args(Test)), draw_blend(run, use)
            operations = _draw_operations(rng, signed)
            run.attempt(
                ReplaceIdWithRangeExpression(use.user, use.slot, source, operations, test, signed, blend)
            )
