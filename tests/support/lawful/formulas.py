"""An operation whose precision is "inherited from" a formula may be computed by that formula."""

import functools
import math
import operator
from collections.abc import Callable, Iterable

from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Glsl, Op
from fuzzcore.spirv.instruction import Instruction
from tests.support.lawful.algebra import fused
from tests.support.lawful.code import Value
from tests.support.lawful.compilation import GLSL, Compilation


def _sum(rng: Rng, terms: Iterable[Value]) -> Value:
    return functools.reduce(operator.add, rng.shuffled(terms))


def _dot(rng: Rng, a: Value, b: Value) -> Value:
    return _sum(rng, (a * b).parts())


def _matrix_times_vector(rng: Rng, matrix: Value, vector: Value) -> Value:
    return _sum(rng, map(operator.mul, matrix.parts(), vector.parts()))


def _sqrt(x: Value) -> Value:
    return x.glsl(Glsl.Sqrt)


def _exp(x: Value) -> Value:
    return x.glsl(Glsl.Exp)


def _mix(rng: Rng, x: Value, y: Value, a: Value) -> Value:
    return x * (1 - a) + y * a if rng.coin() else x + (y - x) * a


def _smooth_step(rng: Rng, low: Value, high: Value, x: Value) -> Value:
    t = ((x - low) / (high - low)).glsl(Glsl.FClamp, 0, 1)
    return t * t * (3 - t * 2)


def _cross(rng: Rng, a: Value, b: Value) -> list[Value]:
    x, y = a.parts(), b.parts()
    return [x[i] * y[j] - y[i] * x[j] for i, j in ((1, 2), (2, 0), (0, 1))]


def _refract(rng: Rng, incident: Value, normal: Value, eta: Value) -> Value:
    cosine, eta = _dot(rng, normal, incident), eta.as_width(incident.width)
    k = 1 - eta * eta * (1 - cosine * cosine)
    return (incident * eta - normal * (eta * cosine + _sqrt(k))).unless(k < 0, 0)


#: Each takes the random source and the operands, and gives the result or its parts.
_FORMULAS: dict[int, Callable[..., Value | list[Value]]] = {
    Op.Dot: _dot,
    Op.MatrixTimesVector: _matrix_times_vector,
    Op.VectorTimesMatrix: lambda rng, v, m: [_dot(rng, v, column) for column in m.parts()],
    Op.MatrixTimesMatrix: lambda rng, m, n: [_matrix_times_vector(rng, m, column) for column in n.parts()],
    Op.MatrixTimesScalar: lambda rng, m, s: [column * s for column in m.parts()],
    Op.OuterProduct: lambda rng, a, b: [a * part for part in b.parts()],
    Op.FRem: lambda rng, x, y: x - y * (x / y).glsl(Glsl.Trunc),
    Op.FMod: lambda rng, x, y: x - y * (x / y).glsl(Glsl.Floor),
    GLSL + Glsl.Fma: lambda rng, a, b, c: a * b + c,
    GLSL + Glsl.Fract: lambda rng, x: x - x.glsl(Glsl.Floor),
    GLSL + Glsl.Pow: lambda rng, x, y: (y * x.glsl(Glsl.Log2)).glsl(Glsl.Exp2).unless(x.equals(0), 0),
    GLSL + Glsl.Sqrt: lambda rng, x: (1 / x.glsl(Glsl.InverseSqrt)).unless(x.equals(0), 0),
    GLSL + Glsl.Radians: lambda rng, x: x * (math.pi / 180),
    GLSL + Glsl.Degrees: lambda rng, x: x * (180 / math.pi),
    GLSL + Glsl.Tan: lambda rng, x: x.glsl(Glsl.Sin) / x.glsl(Glsl.Cos),
    GLSL + Glsl.Asin: lambda rng, x: x.glsl(Glsl.Atan2, _sqrt(1 - x * x)),
    GLSL + Glsl.Acos: lambda rng, x: _sqrt(1 - x * x).glsl(Glsl.Atan2, x),
    GLSL + Glsl.Sinh: lambda rng, x: (_exp(x) - _exp(-x)) * 0.5,
    GLSL + Glsl.Cosh: lambda rng, x: (_exp(x) + _exp(-x)) * 0.5,
    GLSL + Glsl.Tanh: lambda rng, x: x.glsl(Glsl.Sinh) / x.glsl(Glsl.Cosh),
    GLSL + Glsl.Asinh: lambda rng, x: (x + _sqrt(x * x + 1)).glsl(Glsl.Log),
    GLSL + Glsl.Acosh: lambda rng, x: (x + _sqrt(x * x - 1)).glsl(Glsl.Log),
    GLSL + Glsl.Atanh: lambda rng, x: ((x + 1) / (1 - x)).glsl(Glsl.Log) * 0.5,
    GLSL + Glsl.Length: lambda rng, x: _sqrt(_dot(rng, x, x)),
    GLSL + Glsl.Distance: lambda rng, x, y: (x - y).glsl(Glsl.Length, type_=x.type.scalar),
    GLSL + Glsl.Cross: _cross,
    GLSL + Glsl.Normalize: lambda rng, x: x * _dot(rng, x, x).glsl(Glsl.InverseSqrt),
    GLSL + Glsl.FaceForward: lambda rng, n, i, reference: (-n).unless(_dot(rng, reference, i) < 0, n),
    GLSL + Glsl.Reflect: lambda rng, x, y: x - y * (_dot(rng, y, x) * 2),
    GLSL + Glsl.Refract: _refract,
    GLSL + Glsl.FMix: _mix,
    GLSL + Glsl.SmoothStep: _smooth_step,
}


def expand_formula(run: Compilation, instruction: Instruction) -> bool:
    operation = run.operation(instruction)
    if operation not in _FORMULAS:
        return False
    formula, is_precise = _FORMULAS[operation], not run.may_rearrange(instruction)
    if operation == GLSL + Glsl.Fma:
        # A precise `Fma` must be computed in the same way throughout its module.
        if is_precise:
            return False
        if run.rng.coin() and run.may_choose_rounding(run.type_of(instruction)):
            run.replace(instruction, fused(*run.operands(run.before(instruction), instruction)))
            return True
    code = run.before(instruction, is_precise)
    made = formula(run.rng, *run.operands(code, instruction))
    if isinstance(made, list):
        made = code.construct(run.type_of(instruction), made)
    run.replace(instruction, made)
    return True
