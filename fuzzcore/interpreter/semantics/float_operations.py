"""Float instructions that are correctly rounded, or made of those that are, and comparisons."""

import math
import operator
from collections.abc import Callable
from types import MethodType

from fuzzcore.interpreter.float_controls import COMPARISONS, UNORDERED
from fuzzcore.interpreter.floats import NOT_FINITE, Arithmetic
from fuzzcore.interpreter.pointers import Address
from fuzzcore.interpreter.semantics.composites import select
from fuzzcore.interpreter.site import GLSL, PURE, Meaning, Site, means, on_known
from fuzzcore.interpreter.values import (
    Approx,
    Cause,
    Unknown,
    Value,
    doubt_in,
    joined,
    sealed,
    signed,
    tainted,
    typical,
)
from fuzzcore.spirv.enums import Glsl, Op

UNSIGNED_EXPONENT = "an unsigned exponent that may be read as negative"
_CORE: dict[int, Meaning] = {
    Op.FAdd: Arithmetic.add,
    Op.FSub: Arithmetic.subtract,
    Op.FMul: Arithmetic.multiply,
    Op.FDiv: Arithmetic.divide,
    Op.FNegate: Arithmetic.negate,
}
_EXTENDED: dict[int, Meaning] = {
    Glsl.FAbs: Arithmetic.absolute,
    Glsl.FMin: Arithmetic.minimum,
    Glsl.NMin: Arithmetic.minimum,
    Glsl.FMax: Arithmetic.maximum,
    Glsl.NMax: Arithmetic.maximum,
}
_WHOLE: dict[int, Callable[[float], int]] = {
    Glsl.Floor: math.floor,
    Glsl.Ceil: math.ceil,
    Glsl.Trunc: math.trunc,
    Glsl.RoundEven: round,
    Glsl.FSign: lambda x: (x > 0) - (x < 0),
}


@means(PURE, *_CORE)
def core(site: Site) -> Meaning:
    return site.each(MethodType(_CORE[site.opcode], site.arithmetic()))


@means(GLSL, *_EXTENDED)
def extended(site: Site) -> Meaning:
    return site.each(MethodType(_EXTENDED[site.opcode], site.arithmetic()))


def comparison(site: Site, test: Meaning, if_unordered: bool = False) -> Meaning:
    m = site.arithmetic(site.operand_type(0))

    def compare(a: Value, b: Value) -> Value:
        x, y = typical(a), typical(b)
        answer = if_unordered if math.isnan(x) or math.isnan(y) else test(x, y)
        if doubt := doubt_in((a, b)):
            return Unknown(answer, doubt)
        if not (math.isfinite(x) and math.isfinite(y)):
            return Unknown(answer, site.doubt(Cause.VARIES, NOT_FINITE))
        low, high = m.compared(a, b)
        if high < 0 or low > 0 or test(low, 0) == test(high, 0) == test(0, 0):
            return answer
        return site.choose((answer, not answer), "a comparison of floats that may go either way")

    return compare


@means(PURE, *COMPARISONS)
def compare(site: Site) -> Meaning:
    return site.each(comparison(site, COMPARISONS[site.opcode], site.opcode in UNORDERED))


@means(PURE, Op.IsNan, Op.IsInf)
def classify(site: Site) -> Meaning:
    test = math.isnan if site.opcode == Op.IsNan else math.isinf

    def compute(a: Value) -> Value:
        x = typical(a)
        return False if math.isfinite(x) else Unknown(test(x), site.doubt(Cause.VARIES, NOT_FINITE))

    return site.each(on_known(compute))


def stepped(site: Site, m: Arithmetic, whole: Callable[[float], int], a: Value) -> Value:
    """For a function that only ever jumps up, from one whole number to the next."""
    x = typical(a)
    if not math.isfinite(x):
        return a if a.__class__ is Unknown else m.varying(x, NOT_FINITE)
    value = math.copysign(whole(x), x)
    if a.__class__ is Unknown:
        return Unknown(value, a.doubt)
    low, high = map(whole, m.span(a))
    if low == high:
        return value
    if high - low > 1:
        return m.result(value, float(low), float(high))
    return site.choose((value, low + high - value), "a float that may fall on either side of a whole number")


@means(GLSL, *_WHOLE)
def to_whole(site: Site) -> Meaning:
    m, whole = site.arithmetic(), _WHOLE[site.opcode]
    return site.each(lambda a: stepped(site, m, whole, a))


@means(GLSL, Glsl.Round)
def round_either_way(site: Site) -> Meaning:
    m = site.arithmetic()

    def compute(a: Value) -> Value:
        if isinstance(a, float) and a % 1 == 0.5:
            return site.choose((float(round(a)), 2 * a - round(a)), "a half that may round either way")
        if a.__class__ is Approx and round(a.low) == round(a.high) and 0.5 in (a.low % 1, a.high % 1):
            a = Approx(a.typical, math.nextafter(a.low, -math.inf), math.nextafter(a.high, math.inf))
        return stepped(site, m, round, a)

    return site.each(compute)


@means(GLSL, Glsl.Fract)
def fract(site: Site) -> Meaning:
    m = site.arithmetic()
    return site.each(lambda a: m.subtract(sealed(a), stepped(site, m, math.floor, a)))


@means(PURE, Op.FMod, Op.FRem)
def remainder(site: Site) -> Meaning:
    m, whole = site.arithmetic(), math.floor if site.opcode == Op.FMod else math.trunc

    def compute(a: Value, b: Value) -> Value:
        if typical(b) == 0:
            return m.undefined(math.nan, "a remainder by zero")
        quotient = m.divide(a, b)
        times = stepped(site, m, whole, quotient)
        # Its precision is that of any form of its formula, and one form keeps the division's error.
        forms = m.subtract(a, m.multiply(b, times)), m.multiply(b, m.subtract(quotient, times))
        return joined(forms, site.doubt(Cause.VARIES, NOT_FINITE))

    return site.each(compute)


@means(GLSL, Glsl.FClamp, Glsl.NClamp)
def clamp(site: Site) -> Meaning:
    m = site.arithmetic()

    def compute(x: Value, low: Value, high: Value) -> Value:
        found = m.minimum(m.maximum(x, low), high)
        if typical(low) > typical(high):
            return m.undefined(found, "a clamp with its bounds reversed")
        if low is not high and not doubt_in((low, high)) and m.span(low)[1] > m.span(high)[0]:
            return tainted(found, site.doubt(Cause.VARIES, "a clamp whose bounds rounding may reverse"))
        if x.__class__ is Unknown and x.doubt.cause == Cause.VARIES and math.isfinite(x.typical):
            return joined((typical(found), low, high), x.doubt)
        return found

    return site.each(compute)


@means(GLSL, Glsl.Step)
def step(site: Site) -> Meaning:
    is_below = comparison(site, operator.lt)
    return site.each(lambda edge, x: select(is_below(x, edge), 0.0, 1.0))


@means(GLSL, Glsl.Fma)
def fma(site: Site) -> Meaning:
    m = site.arithmetic()
    return site.each(lambda a, b, c: m.add(m.multiply(a, b), c))


@means(GLSL, Glsl.FMix)
def mix(site: Site) -> Meaning:
    m, doubt = site.arithmetic(), site.doubt(Cause.VARIES, NOT_FINITE)

    def compute(x: Value, y: Value, a: Value) -> Value:
        weighted = m.add(m.multiply(x, m.subtract(1.0, a)), m.multiply(y, a))
        return joined((weighted, m.add(x, m.multiply(m.subtract(y, x), a))), doubt)

    return site.each(compute)


@means(GLSL, Glsl.SmoothStep)
def smooth_step(site: Site) -> Meaning:
    m = site.arithmetic()

    def compute(low: Value, high: Value, x: Value) -> Value:
        t = m.minimum(m.maximum(m.divide(m.subtract(x, low), m.subtract(high, low)), 0.0), 1.0)
        found = m.multiply(m.multiply(t, t), m.subtract(3.0, m.multiply(2.0, t)))
        is_reversed = typical(low) >= typical(high)
        return m.undefined(found, "a smooth step whose edges are not in order") if is_reversed else found

    return site.each(compute)


@means(GLSL, Glsl.Ldexp)
def ldexp(site: Site) -> Meaning:
    m, width = site.arithmetic(), site.operand_type(1).scalar.width
    largest = math.frexp(m.format.largest)[1]

    def compute(x: Value, exponent: Value) -> Value:
        power = max(-4096, min(4096, signed(typical(exponent), width)))
        found = m.monotone(lambda number: math.ldexp(number, power), x)
        if power > largest:
            return m.undefined(found, f"an exponent of more than {largest}")
        if power < 0 and not site.operand_type(1).scalar.signed:
            found = tainted(found, site.doubt(Cause.VARIES, UNSIGNED_EXPONENT))
        elif power < 3 - largest:
            found = joined((found, 0.0), site.doubt(Cause.VARIES, NOT_FINITE))
        return tainted(found, doubt_in([exponent]))

    return site.each(compute)


def _in_two(site: Site, split: Callable[[Value], tuple[Value, Value]]) -> Meaning:
    """Gives both parts as a struct, or stores the second through a pointer."""

    def both(x: Value) -> Value:
        return tuple(zip(*map(split, x), strict=True)) if x.__class__ is tuple else split(x)

    def stored(x: Value, pointer: Value) -> Value:
        first, second = both(x)
        if pointer.__class__ is Address:
            site.refuse("a second result in shared memory")
        pointer.store(None, site, second)
        return first

    return both if len(site.arguments) == 1 else stored


@means(GLSL, Glsl.Modf, Glsl.ModfStruct)
def modf(site: Site) -> Meaning:
    m = site.arithmetic(site.operand_type(0))

    def split(x: Value) -> tuple[Value, Value]:
        whole = stepped(site, m, math.trunc, x)
        return m.subtract(sealed(x), whole), whole

    return _in_two(site, split)


@means(GLSL, Glsl.Frexp, Glsl.FrexpStruct)
def frexp(site: Site) -> Meaning:
    m = site.arithmetic(site.operand_type(0))

    def split(x: Value) -> tuple[Value, Value]:
        fraction, power = math.frexp(typical(x))
        doubt = doubt_in([x])
        if not math.isfinite(fraction):
            doubt = site.doubt(Cause.UNDEFINED, "the exponent of an infinity or a NaN")
        elif not doubt and any((end > 0, math.frexp(end)[1]) != (fraction > 0, power) for end in m.span(x)):
            doubt = site.doubt(Cause.VARIES, "an exponent that rounding may change")
        if doubt:
            return Unknown(fraction, doubt), Unknown(power & 0xFFFFFFFF, doubt)
        return m.monotone(lambda number: math.ldexp(number, -power), x), power & 0xFFFFFFFF

    return _in_two(site, split)
