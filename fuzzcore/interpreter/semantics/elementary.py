"""Roots, powers and trigonometry, by the table "Precision of GLSL.std.450 Instructions" of Vulkan."""

import math

from fuzzcore.interpreter.floats import FORMATS, NOT_FINITE, Arithmetic
from fuzzcore.interpreter.site import GLSL, Meaning, Site, means
from fuzzcore.interpreter.values import Approx, Unknown, Value, doubt_in, typical
from fuzzcore.spirv.enums import Glsl

#: A driver may go by way of other functions, as in `exp(a + b)` for `exp(a) * exp(b)`, and has their errors.
_REWRITTEN = 2
_NEVER_NEGATIVE = frozenset({Glsl.Sqrt, Glsl.InverseSqrt, Glsl.Exp, Glsl.Exp2, Glsl.Pow})


def _outside(m: Arithmetic, x: Value, name: str, is_allowed: Meaning) -> Unknown | None:
    """The result, if the operand is outside the function's domain."""
    if x.__class__ is Unknown:
        return None
    if not is_allowed(typical(x)) and not math.isnan(typical(x)):
        return m.undefined(math.nan, f"{name} of {typical(x):g}")
    return None


def sqrt(m: Arithmetic, x: Value) -> Value:
    """An inverse root of 2 ULP, whose error may double across a power of two, and then a division."""
    return _outside(m, x, "the square root", lambda n: n >= 0) or m.monotone(
        math.sqrt, x, ulps=0 if x == 0 else 6.5
    )


def inverse_sqrt(m: Arithmetic, x: Value) -> Value:
    outside = _outside(m, x, "the inverse square root", lambda n: n > 0)
    return outside or m.monotone(lambda n: 1 / math.sqrt(n) if n else math.inf, x, ulps=2)


def _exponential(m: Arithmetic, x: Value, function: Meaning = math.exp) -> Value:
    return m.monotone(function, x, ulps=(1 if m.width == 16 else 3) + 2 * min(1e4, abs(typical(x))))


def _logarithm(m: Arithmetic, x: Value, function: Meaning = math.log) -> Value:
    error = 2.0 ** (-7 if m.width == 16 else -21)
    return _outside(m, x, "the logarithm", lambda n: n > 0) or m.monotone(function, x, ulps=3, error=error)


def _power(m: Arithmetic, x: Value, y: Value) -> Value:
    if not typical(x) and typical(y) > 0 and x.__class__ is not Unknown:
        return _power_of_zero(m, x, y)
    outside = _outside(m, x, "a power", lambda n: n > 0)
    if outside or not typical(x):
        return outside or m.monotone(math.pow, x, y)
    return _exponential(m, m.multiply(y, _logarithm(m, x, math.log2)), math.exp2)


def _power_of_zero(m: Arithmetic, x: Value, y: Value) -> Value:
    """Its precision is that of `exp2(y * log2(x))`. With no infinities, zero is as the least normal."""
    if y.__class__ is Unknown:
        return Unknown(0.0, y.doubt)
    if x == 0 and m.span(y)[0] >= 1:
        return 0.0
    low, high = m.span(x)
    if low < 0:
        return m.varying(0.0, "a power of a number that may be negative")
    near_zero = Approx(0.0, low, max(high, FORMATS[m.width].least_normal))
    return m.monotone(math.pow, near_zero, y, ulps=16)


def _wave(m: Arithmetic, x: Value, function: Meaning) -> Value:
    if x.__class__ is Unknown or not math.isfinite(typical(x)):
        return m.monotone(function, x)
    (low, high), exact = m.span(x), function(typical(x))
    if max(-low, high) > 3.1416:
        return m.varying(exact, "a sine or a cosine outside -pi to pi, which has no promised precision")
    return m.result(exact, exact, exact, error=high - low + 2.0 ** (-7 if m.width == 16 else -11))


def _angle(m: Arithmetic, y: Value, x: Value = 1.0) -> Value:
    if not doubt_in((y, x)):
        (y_low, y_high), (x_low, _) = m.span(y), m.span(x)
        if typical(x) == typical(y) == 0:
            return m.undefined(0.0, "the angle of the origin")
        if x_low <= 0 and y_low <= 0 <= y_high:
            return m.varying(math.atan2(typical(y), typical(x)), "an angle that may be either pi or -pi")
    return m.monotone(math.atan2, y, x, ulps=5 if m.width == 16 else 4096)


def _other_side(m: Arithmetic, x: Value) -> Value:
    return sqrt(m, m.subtract(1.0, m.multiply(x, x)))


def _sinh(m: Arithmetic, x: Value) -> Value:
    return m.multiply(m.subtract(_exponential(m, x), _exponential(m, m.negate(x))), 0.5)


def _cosh(m: Arithmetic, x: Value) -> Value:
    return m.multiply(m.add(_exponential(m, x), _exponential(m, m.negate(x))), 0.5)


def _inverse_hyperbolic(m: Arithmetic, x: Value, one: float) -> Value:
    inner = m.add(x, sqrt(m, m.add(m.multiply(x, x), one)))
    return m.monotone(math.log, inner, ulps=3, error=2.0 ** (-7 if m.width == 16 else -21))


#: The formula that each takes its precision from, and the exact function.
_FUNCTIONS: dict[int, tuple[Meaning, Meaning]] = {
    Glsl.Sqrt: (sqrt, math.sqrt),
    Glsl.InverseSqrt: (inverse_sqrt, lambda x: x**-0.5),
    Glsl.Exp: (_exponential, math.exp),
    Glsl.Exp2: (lambda m, x: _exponential(m, x, math.exp2), math.exp2),
    Glsl.Log: (_logarithm, math.log),
    Glsl.Log2: (lambda m, x: _logarithm(m, x, math.log2), math.log2),
    Glsl.Pow: (_power, math.pow),
    Glsl.Sin: (lambda m, x: _wave(m, x, math.sin), math.sin),
    Glsl.Cos: (lambda m, x: _wave(m, x, math.cos), math.cos),
    Glsl.Tan: (lambda m, x: m.divide(_wave(m, x, math.sin), _wave(m, x, math.cos)), math.tan),
    Glsl.Atan: (_angle, math.atan),
    Glsl.Atan2: (_angle, math.atan2),
    Glsl.Asin: (lambda m, x: _angle(m, x, _other_side(m, x)), math.asin),
    Glsl.Acos: (lambda m, x: _angle(m, _other_side(m, x), x), math.acos),
    Glsl.Sinh: (_sinh, math.sinh),
    Glsl.Cosh: (_cosh, math.cosh),
    Glsl.Tanh: (lambda m, x: m.divide(_sinh(m, x), _cosh(m, x)), math.tanh),
    Glsl.Asinh: (lambda m, x: _inverse_hyperbolic(m, x, 1.0), math.asinh),
    Glsl.Acosh: (
        lambda m, x: _outside(m, x, "acosh", lambda n: n >= 1) or _inverse_hyperbolic(m, x, -1.0),
        math.acosh,
    ),
    Glsl.Atanh: (
        lambda m, x: (
            _outside(m, x, "atanh", lambda n: abs(n) < 1)
            or m.multiply(_logarithm(m, m.divide(m.add(1.0, x), m.subtract(1.0, x))), 0.5)
        ),
        math.atanh,
    ),
}


@means(GLSL, *_FUNCTIONS)
def elementary(site: Site) -> Meaning:
    m, (formula, function) = site.arithmetic(), _FUNCTIONS[site.opcode]

    def compute(*operands: Value) -> Value:
        found = formula(m, *operands)
        if found.__class__ is not Approx:
            return found
        exact = m.format.nearest(function(*map(typical, operands)))
        error = _REWRITTEN * max(exact - found.low, found.high - exact)
        if abs(exact) + error > FORMATS[m.width].largest:
            return m.varying(exact, NOT_FINITE)
        low = exact - error
        return Approx(exact, max(low, 0.0) if site.opcode in _NEVER_NEGATIVE else low, exact + error)

    return site.each(compute)


@means(GLSL, Glsl.Radians, Glsl.Degrees)
def change_of_unit(site: Site) -> Meaning:
    """It is a product with a constant, and may be regrouped with the steps around it like any other."""
    m, ratio = site.arithmetic(), math.pi / 180 if site.opcode == Glsl.Radians else 180 / math.pi
    factor = m.result(ratio, ratio, ratio, ulps=_REWRITTEN)
    return site.each(lambda x: m.multiply(x, factor))
