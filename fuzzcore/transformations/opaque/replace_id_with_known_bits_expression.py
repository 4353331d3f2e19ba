from collections.abc import Iterable
from typing import Literal, get_args

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Place
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.opaque._blending import Blend, Opaque, blended, blends_for, draw_blend
from fuzzcore.transformations.opaque._code import ALL_BITS, Code
from fuzzcore.transformations.opaque._known_bits import Bits, Name, Operation
from fuzzcore.transformations.opaque._sources import (
    Source,
    can_read,
    draw_source,
    draw_word,
    hidden_zero,
    read,
)
from fuzzcore.transformations.opaque._uses import find_use, sample_uses

Test = Literal["mask", "fill", "impossible", "at_most", "unknown_bits"]

_LONGEST = 4
_DRAWS = 12


class ReplaceIdWithKnownBitsExpression(Transformation, kind="replace_id_with_known_bits_expression"):
    """Make one operand depend on the bits of a run-time integer that masks, shifts and products have fixed.

    "unknown_bits" compares the other bits with those of a disguised copy, so that a compiler that thinks
    it knows one of them finds a difference.
    """

    user: Place
    slot: int
    source: Source
    operations: tuple[Operation, ...]
    test: Test
    blend: Blend

    def applicable(self, ctx: Context) -> bool:
        use = find_use(ctx, self.user, self.slot)
        return (
            use is not None
            and self.blend in blends_for(ctx, use)
            and _bits_after(self.operations).known != 0
            and can_read(ctx, self.source, use.before)
        )

    def apply(self, ctx: Context) -> None:
        code = Code(ctx, self.user, self.slot)
        x = number = read(code, self.source)
        for operation in self.operations:
            number = operation.emit(code, number)
        code.replace_use(blended(code, self._tested(code, number, x), self.blend))

    def _tested(self, code: Code, number: Id, x: Id) -> Opaque:
        bits = _bits_after(self.operations)
        match self.test:
            case "mask":
                return Opaque(code.with_constants(Op.BitwiseAnd, number, bits.known), bits.surely)
            case "fill":
                return Opaque(code.with_constants(Op.BitwiseOr, number, ~bits.known), bits.maybe)
            case "impossible":
                wrong = bits.surely ^ (bits.known & -bits.known)
                return Opaque(code.truth(Op.IEqual, number, code.uint(wrong)), False)
            case "at_most":
                return Opaque(code.truth(Op.ULessThanEqual, number, code.uint(bits.maybe)), True)
            case "unknown_bits":
                both = (number, code.number(Op.IAdd, number, hidden_zero(code, x)))
                masked = [code.with_constants(Op.BitwiseAnd, id_, ~bits.known) for id_ in both]
                return Opaque(code.truth(Op.IEqual, *masked), True)


def _bits_after(operations: Iterable[Operation]) -> Bits:
    bits = Bits()
    for operation in operations:
        bits = operation.bits_from(bits)
    return bits


def _draw_operations(rng: Rng) -> tuple[Operation, ...]:
    """After each, some bits are known and some are not."""
    found: list[Operation] = []
    bits, length = Bits(), rng.between(1, _LONGEST)
    for _ in range(_DRAWS):
        operation = Operation(rng.choice(get_args(Name)), draw_word(rng))
        after = operation.bits_from(bits)
        if 0 < after.known < ALL_BITS:
            found.append(operation)
            bits = after
        if len(found) == length:
            break
    return tuple(found)


@fuzzer_pass(chance=(20, 70), recommends=("obfuscate_constants", "add_bit_instruction_synonyms"))
def add_known_bits_expressions(run: PassRun) -> None:
    """Make conditions, indices, stored values and other operands depend on known bits of integers."""
    for use in sample_uses(run):
        if source := draw_source(run, use.before):
            operations, test = _draw_operations(run.rng), run.rng.choice(get_args(Test))
            blend = draw_blend(run, use)
            run.attempt(ReplaceIdWithKnownBitsExpression(use.user, use.slot, source, operations, test, blend))
