"""Integer and boolean instructions."""

import operator

from fuzzcore.interpreter.site import GLSL, PURE, Meaning, Site, means, on_known
from fuzzcore.interpreter.values import Cause, Unknown, Value, scalars, signed, tainted, typical
from fuzzcore.spirv.enums import Decoration, Glsl, Op

_WRAPPING: dict[int, Meaning] = {
    Op.IAdd: operator.add,
    Op.ISub: operator.sub,
    Op.IMul: int.__mul__,  # `operator.mul` would repeat an ill-typed vector until memory ran out.
    Op.SNegate: operator.neg,
    Op.Not: operator.invert,
    Op.BitwiseAnd: operator.and_,
    Op.BitwiseOr: operator.or_,
    Op.BitwiseXor: operator.xor,
}
_UNSIGNED_TESTS: dict[int, Meaning] = {
    **dict.fromkeys((Op.IEqual, Op.LogicalEqual), operator.eq),
    **dict.fromkeys((Op.INotEqual, Op.LogicalNotEqual), operator.ne),
    Op.LogicalNot: operator.not_,
    Op.ULessThan: operator.lt,
    Op.ULessThanEqual: operator.le,
    Op.UGreaterThan: operator.gt,
    Op.UGreaterThanEqual: operator.ge,
}
_SIGNED_TESTS: dict[int, Meaning] = {
    Op.SLessThan: operator.lt,
    Op.SLessThanEqual: operator.le,
    Op.SGreaterThan: operator.gt,
    Op.SGreaterThanEqual: operator.ge,
}
_UNSIGNED_GLSL: dict[int, Meaning] = {
    Glsl.UMin: min,
    Glsl.UMax: max,
    Glsl.FindILsb: lambda a: (a & -a).bit_length() - 1,
    Glsl.FindUMsb: lambda a: a.bit_length() - 1,
}
_SIGNED_GLSL: dict[int, Meaning] = {
    Glsl.SMin: min,
    Glsl.SMax: max,
    Glsl.SAbs: abs,
    Glsl.SSign: lambda a: (a > 0) - (a < 0),
    Glsl.FindSMsb: lambda a: max(a, ~a).bit_length() - 1,
}
#: Whether each vector's components are signed.
_DOT_PRODUCTS = {
    **dict.fromkeys((Op.SDot, Op.SDotAccSat), (True, True)),
    **dict.fromkeys((Op.UDot, Op.UDotAccSat), (False, False)),
    **dict.fromkeys((Op.SUDot, Op.SUDotAccSat), (True, False)),
}
_PROMISES = (Decoration.NoSignedWrap, Decoration.NoUnsignedWrap)


def _width_and_mask(site: Site) -> tuple[int, int]:
    width = site.operand_type(0).scalar.width
    return width, (1 << width) - 1


def _keeping_promises(site: Site, wrapped: Meaning, exact: Meaning) -> Meaning:
    """`exact` takes and gives numbers of any size."""
    width, mask = _width_and_mask(site)
    no_signed, no_unsigned = map(site.is_decorated, _PROMISES)

    def checked(*operands: int) -> Value:
        result = wrapped(*operands)
        if result.__class__ is int and (
            (no_unsigned and not 0 <= exact(*operands) <= mask)
            or (no_signed and exact(*(signed(a, width) for a in operands)) != signed(result, width))
        ):
            return site.undefined(result, "an overflow that a decoration rules out")
        return result

    return checked if no_signed or no_unsigned else wrapped


@means(PURE, *_WRAPPING)
def wrapping(site: Site) -> Meaning:
    exact, (_, mask) = _WRAPPING[site.opcode], _width_and_mask(site)
    general = on_known(_keeping_promises(site, lambda *operands: exact(*operands) & mask, exact))
    if len(site.arguments) == 1 or any(map(site.is_decorated, _PROMISES)):
        return site.each(general)
    absorbing = {Op.IMul: 0, Op.BitwiseAnd: 0, Op.BitwiseOr: mask}.get(site.opcode, -1)

    def compute(a: Value, b: Value) -> Value:
        if a.__class__ is int is b.__class__:
            return exact(a, b) & mask
        return absorbing if absorbing in (a, b) else general(a, b)

    return site.each(compute)


@means(PURE, *_UNSIGNED_TESTS)
def unsigned_test(site: Site) -> Meaning:
    return site.each(on_known(_UNSIGNED_TESTS[site.opcode]))


@means(PURE, *_SIGNED_TESTS)
def signed_test(site: Site) -> Meaning:
    test, sign = _SIGNED_TESTS[site.opcode], 1 << site.operand_type(0).scalar.width - 1
    return site.each(on_known(lambda a, b: test(a ^ sign, b ^ sign)))


def decided_by(decisive: bool) -> Meaning:
    """`or` for true and `and` for false. One decisive operand is enough, whatever the others are."""
    general = on_known(lambda *operands: any(operands) if decisive else all(operands))
    return lambda *operands: decisive if decisive in operands else general(*operands)


@means(PURE, Op.LogicalAnd, Op.LogicalOr)
def connective(site: Site) -> Meaning:
    return site.each(decided_by(site.opcode == Op.LogicalOr))


@means(PURE, Op.Any, Op.All)
def quantifier(site: Site) -> Meaning:
    decide = decided_by(site.opcode == Op.Any)
    return lambda vector: decide(*vector)


@means(PURE, Op.UDiv, Op.UMod, Op.SDiv, Op.SRem, Op.SMod)
def division(site: Site) -> Meaning:
    opcode, (width, mask) = site.opcode, _width_and_mask(site)

    def divide(a: int, b: int) -> Value:
        if not b:
            site.misbehave("a division by zero")
        if opcode in (Op.UDiv, Op.UMod):
            return a // b if opcode == Op.UDiv else a % b
        a, b = signed(a, width), signed(b, width)
        if b == -1 and a == -(1 << width - 1):
            site.misbehave("a signed division that overflows")
        quotient = abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)
        if opcode == Op.SDiv:
            return quotient & mask
        remainder = (a % b if opcode == Op.SMod else a - b * quotient) & mask
        return (
            site.undefined(remainder, "a remainder with a negative operand") if min(a, b) < 0 else remainder
        )

    general = on_known(divide)

    def compute(a: Value, b: Value) -> Value:
        if b.__class__ is Unknown:
            site.settled(b, "a divisor")
        return general(a, b)

    return site.each(compute)


@means(PURE, Op.ShiftLeftLogical, Op.ShiftRightLogical, Op.ShiftRightArithmetic)
def shift(site: Site) -> Meaning:
    opcode, (width, mask) = site.opcode, _width_and_mask(site)

    def compute(a: int, count: int) -> Value:
        if count >= width:
            return site.undefined(compute(a, count % width), f"a shift of {width} bits by {count}")
        if opcode == Op.ShiftLeftLogical:
            return a << count & mask
        return a >> count if opcode == Op.ShiftRightLogical else signed(a, width) >> count & mask

    exact = on_known(_keeping_promises(site, compute, lambda a, count: a << count % width))
    if not site.is_relaxed:
        return site.each(exact)
    doubt = site.doubt(Cause.VARIES, "a shift too wide for RelaxedPrecision")
    return site.each(lambda a, count: tainted(exact(a, count), doubt if typical(count) >= 16 else None))


@means(PURE, Op.BitFieldInsert, Op.BitFieldSExtract, Op.BitFieldUExtract)
def bit_field(site: Site) -> Meaning:
    opcode, (width, mask) = site.opcode, _width_and_mask(site)

    @on_known
    def compute(offset: int, count: int, base: int, insert: int = 0) -> Value:
        if offset + count > width:
            return site.undefined(0, f"a field of {count} bits at bit {offset} of {width}")
        ones = (1 << count) - 1
        if opcode == Op.BitFieldInsert:
            return base & ~(ones << offset) | (insert & ones) << offset
        field = base >> offset & ones
        return signed(field, count) & mask if opcode == Op.BitFieldSExtract and count else field

    return lambda *operands: site.each(lambda *parts: compute(*operands[-2:], *parts))(*operands[:-2])


@means(PURE, Op.BitCount)
def bit_count(site: Site) -> Meaning:
    return site.each(on_known(int.bit_count))


@means(PURE, Op.BitReverse)
def bit_reverse(site: Site) -> Meaning:
    width = site.type.scalar.width
    return site.each(on_known(lambda a: int(f"{a:0{width}b}"[::-1], 2)))


@means(PURE, Op.IAddCarry, Op.ISubBorrow, Op.UMulExtended, Op.SMulExtended)
def extended(site: Site) -> Meaning:
    opcode, (width, mask) = site.opcode, _width_and_mask(site)

    def wide(a: int, b: int) -> int:
        if opcode in (Op.IAddCarry, Op.ISubBorrow):
            return a + b if opcode == Op.IAddCarry else (a - b) & (2 * mask + 1)
        return a * b if opcode == Op.UMulExtended else signed(a, width) * signed(b, width)

    halves = on_known(lambda a, b: wide(a, b) & mask), on_known(lambda a, b: wide(a, b) >> width & mask)
    if site.operand_type(0).is_vector:
        return lambda a, b: tuple(tuple(map(half, a, b)) for half in halves)
    return lambda a, b: tuple(half(a, b) for half in halves)


@means(PURE, *_DOT_PRODUCTS)
def dot_product(site: Site) -> Meaning:
    """A scalar operand holds four components of 8 bits."""
    signs, operand, width = _DOT_PRODUCTS[site.opcode], site.operand_type(0), site.type.width
    count, bits = (operand.count, operand.scalar.width) if operand.is_vector else (4, 8)
    least = -(1 << width - 1) if signs[0] else 0
    most, mask = least + (1 << width) - 1, (1 << width) - 1

    @on_known
    def compute(*numbers: int) -> Value:
        if not operand.is_vector:
            numbers = (*(word >> 8 * n & 0xFF for word in numbers[:2] for n in range(4)), *numbers[2:])
        a, b = (
            [signed(x, bits) if is_signed else x for x in numbers[start : start + count]]
            for start, is_signed in zip((0, count), signs, strict=True)
        )
        products = list(map(operator.mul, a, b))
        if len(numbers) == 2 * count:
            return sum(products) & mask
        accumulator = signed(numbers[-1], width) if signs[0] else numbers[-1]
        total = min(max(sum(products) + accumulator, least), most) & mask
        if sum(p for p in products if p > 0) > most or sum(p for p in products if p < 0) < least:
            return site.undefined(total, "a dot product that overflows before it is accumulated")
        return total

    return lambda *operands: compute(*scalars(operands))


@means(GLSL, *_UNSIGNED_GLSL, *_SIGNED_GLSL)
def glsl_function(site: Site) -> Meaning:
    width, mask = _width_and_mask(site)
    if function := _UNSIGNED_GLSL.get(site.opcode):
        return site.each(on_known(lambda *operands: function(*operands) & mask))
    of_signed = _SIGNED_GLSL[site.opcode]
    return site.each(on_known(lambda *operands: of_signed(*(signed(a, width) for a in operands)) & mask))


@means(GLSL, Glsl.UClamp, Glsl.SClamp)
def clamp(site: Site) -> Meaning:
    sign = (site.opcode == Glsl.SClamp) << site.type.scalar.width - 1

    def compute(x: int, low: int, high: int) -> Value:
        found = min(max(x ^ sign, low ^ sign), high ^ sign) ^ sign
        return (
            site.undefined(found, "a clamp with its bounds reversed") if low ^ sign > high ^ sign else found
        )

    return site.each(on_known(compute))
