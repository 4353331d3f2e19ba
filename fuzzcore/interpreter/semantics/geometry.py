"""Instructions on whole vectors and matrices of floats."""

import operator
from collections.abc import Sequence

from fuzzcore.interpreter.floats import Arithmetic
from fuzzcore.interpreter.semantics.composites import select
from fuzzcore.interpreter.semantics.elementary import inverse_sqrt, sqrt
from fuzzcore.interpreter.semantics.float_operations import comparison
from fuzzcore.interpreter.site import GLSL, PURE, Meaning, Site, means
from fuzzcore.interpreter.values import Value, doubt_in, scalars, tainted, typical
from fuzzcore.spirv.enums import Glsl, Op

Vector = Sequence[Value]


def _scale(m: Arithmetic, value: Value, factor: Value) -> Value:
    if value.__class__ is tuple:
        return tuple([_scale(m, part, factor) for part in value])
    return m.multiply(value, factor)


def _matrix_times_vector(m: Arithmetic, matrix: Vector, vector: Vector) -> Vector:
    return tuple(m.dot(row, vector) for row in zip(*matrix, strict=True))


_PRODUCTS: dict[int, Meaning] = {
    Op.VectorTimesScalar: _scale,
    Op.MatrixTimesScalar: _scale,
    Op.Dot: Arithmetic.dot,
    Op.MatrixTimesVector: _matrix_times_vector,
    Op.VectorTimesMatrix: lambda m, vector, matrix: tuple(m.dot(vector, column) for column in matrix),
    Op.MatrixTimesMatrix: lambda m, a, b: tuple(_matrix_times_vector(m, a, column) for column in b),
    Op.OuterProduct: lambda m, a, b: tuple(_scale(m, a, factor) for factor in b),
}


@means(PURE, *_PRODUCTS)
def product(site: Site) -> Meaning:
    m, function = site.arithmetic(), _PRODUCTS[site.opcode]
    return lambda a, b: function(m, a, b)


def _difference(m: Arithmetic, a: Vector, b: Vector) -> Vector:
    return tuple(map(m.subtract, a, b))


def _square(m: Arithmetic, a: Vector) -> Value:
    """No rounding makes a sum of squares negative."""
    return m.maximum(m.dot(a, a), 0.0)


def _cross(m: Arithmetic, a: Vector, b: Vector) -> Vector:
    pairs = ((1, 2), (2, 0), (0, 1))
    return tuple(m.subtract(m.multiply(a[i], b[j]), m.multiply(a[j], b[i])) for i, j in pairs)


def _refract(m: Arithmetic, is_less: Meaning, ray: Vector, normal: Vector, ratio: Vector) -> Value:
    (eta,), cosine = ratio, m.dot(normal, ray)
    k = m.subtract(1.0, m.multiply(m.multiply(eta, eta), m.subtract(1.0, m.multiply(cosine, cosine))))
    along = m.add(m.multiply(eta, cosine), sqrt(m, m.maximum(k, 0.0)))
    bent = _difference(m, _scale(m, ray, eta), _scale(m, normal, along))
    return select(is_less(k, 0.0), (0.0,) * len(ray), bent)


#: Each takes the arithmetic, a comparison, and vectors. A scalar is a vector of one.
_OF_VECTORS: dict[int, Meaning] = {
    Glsl.Length: lambda m, _, a: (sqrt(m, _square(m, a)),),
    Glsl.Distance: lambda m, _, a, b: (sqrt(m, _square(m, _difference(m, a, b))),),
    Glsl.Normalize: lambda m, _, a: _scale(m, a, inverse_sqrt(m, _square(m, a))),
    Glsl.Cross: lambda m, _, a, b: _cross(m, a, b),
    Glsl.Reflect: lambda m, _, ray, n: _difference(m, ray, _scale(m, n, m.multiply(2.0, m.dot(n, ray)))),
    Glsl.FaceForward: lambda m, is_less, n, ray, other: select(
        is_less(m.dot(other, ray), 0.0), n, tuple(map(m.negate, n))
    ),
    Glsl.Refract: _refract,
}


@means(GLSL, *_OF_VECTORS)
def of_vectors(site: Site) -> Meaning:
    m, is_less, function = site.arithmetic(), comparison(site, operator.lt), _OF_VECTORS[site.opcode]

    def compute(*operands: Value) -> Value:
        found = function(m, is_less, *(tuple(scalars(operand)) for operand in operands))
        return found if site.type.is_vector else found[0]

    return compute


def _cofactor(matrix: Sequence[Sequence[float]], column: int, row: int) -> float:
    minor = [[*c[:row], *c[row + 1 :]] for n, c in enumerate(matrix) if n != column]
    return (-1 if (column + row) % 2 else 1) * _determinant(minor)


def _determinant(matrix: Sequence[Sequence[float]]) -> float:
    return sum(x * _cofactor(matrix, 0, row) for row, x in enumerate(matrix[0])) if matrix else 1.0


@means(GLSL, Glsl.Determinant, Glsl.MatrixInverse)
def determinant_or_inverse(site: Site) -> Meaning:
    m, text = site.arithmetic(), "a determinant or an inverse, which has no promised precision"

    def compute(matrix: Value) -> Value:
        numbers = [[typical(x) for x in column] for column in matrix]
        whole, places = _determinant(numbers), range(len(matrix))
        found: Value = m.varying(whole, text)
        if site.opcode == Glsl.MatrixInverse:
            singular = m.undefined(0.0, "the inverse of a singular matrix")
            found = tuple(
                tuple(
                    m.varying(_cofactor(numbers, r, c) / whole, text) if whole else singular for r in places
                )
                for c in places
            )
        return tainted(found, doubt_in(scalars(matrix)))

    return compute
