"""The table of operations that expressions are made of. A new one is a row here.

A row says which types an operation gives and takes, and where to draw its operands from. What it computes
is the interpreter's business alone.
"""

import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fuzzcore.generator import domains, signatures
from fuzzcore.generator.domains import Domain, floats_between
from fuzzcore.generator.signatures import Shape, any_signs, fixed, of_floats, of_integers, of_vectors, same
from fuzzcore.generator.types import BASIC_TYPES, BOOL, FLOAT, INT, UINT, floating, vector
from fuzzcore.spirv.enums import Glsl, Op
from fuzzcore.spirv.types import Type

Gives = Callable[[Type], bool]


class Rounding(enum.Enum):
    """How a driver that reorders float operations may combine this one with its neighbours."""

    NONE = enum.auto()
    SUM = enum.auto()
    PRODUCT = enum.auto()
    POLYNOMIAL = enum.auto()
    COMPARISON = enum.auto()


@dataclass(frozen=True, eq=False)
class Operation:
    #: As in the grammar, without "Op".
    name: str
    opcode: int
    is_glsl: bool
    family: str
    gives: Gives
    shape: Shape
    #: Of the first operands. One with no domain may have any value.
    domains: tuple[Domain | None, ...]
    rounding: Rounding
    #: Whether it may take floats whose values we do not know: it is defined for all, and never jumps.
    is_continuous: bool
    #: The feature of a device that it needs, beyond those of its types.
    feature: str
    #: The scalar, vector and matrix types that it gives.
    results: tuple[Type, ...]

    @property
    def is_only_a_root(self) -> bool:
        """Whether its result has bounds only if it is stored as it is."""
        return self.name.startswith(("PackSnorm", "PackUnorm"))

    def domain(self, n: int) -> Domain | None:
        return self.domains[n] if n < len(self.domains) else None


def _rows(
    family: str,
    names: str,
    gives: Gives,
    shape: Shape,
    *operands: Domain | None,
    rounding: Rounding = Rounding.NONE,
    is_continuous: bool = False,
    feature: str = "",
) -> Iterator[Operation]:
    results = tuple(filter(gives, BASIC_TYPES))
    for name in names.split():
        is_glsl = not hasattr(Op, name)
        opcode = getattr(Glsl if is_glsl else Op, name)
        yield Operation(
            name, opcode, is_glsl, family, gives, shape, operands, rounding, is_continuous, feature, results
        )


def _scalars(test: Gives) -> Gives:
    """Of scalars and vectors."""
    return lambda type_: type_.is_scalar_or_vector and test(type_.scalar)


def _only(*types: Type) -> Gives:
    return types.__contains__


_BOOLS, _INTS, _FLOATS = (
    _only(*(vector(BOOL, n) for n in range(1, 5))),
    _scalars(lambda t: t.is_int),
    _scalars(lambda t: t.is_float),
)
_UNSIGNED, _WORDS = _scalars(lambda t: t.is_int and not t.signed), _scalars(_only(INT, UINT))
_SINGLES, _NO_DOUBLES = _scalars(_only(FLOAT)), _scalars(_only(FLOAT, floating(16)))
_VEC2, _VEC4, _WORD = vector(FLOAT, 2), vector(FLOAT, 4), _only(INT, UINT)
_UNIT, _ABOVE_ZERO = floats_between(-0.95, 0.95), floats_between(2.0**-10, 2.0**15)
_SMALL, _MODEST = floats_between(-3.125, 3.125), floats_between(-12, 12)


def _is_float_vector(type_: Type) -> bool:
    return type_.is_vector and type_.has_floats


def _is_matrix(type_: Type) -> bool:
    return type_.is_matrix


def _integer_rows() -> Iterator[Operation]:
    yield from _rows("arithmetic", "IAdd ISub IMul", _INTS, any_signs(2))
    yield from _rows("arithmetic", "SNegate", _INTS, any_signs(1))
    yield from _rows("division", "UDiv UMod", _UNSIGNED, same(2), None, domains.DIVISOR)
    yield from _rows("division", "SDiv", _INTS, any_signs(2), None, domains.DIVISOR)
    yield from _rows("division", "SRem SMod", _INTS, any_signs(2), domains.NOT_NEGATIVE, domains.POSITIVE)
    yield from _rows("bitwise", "BitwiseAnd BitwiseOr BitwiseXor", _INTS, any_signs(2))
    yield from _rows("bitwise", "Not", _INTS, any_signs(1))
    shifts = "ShiftLeftLogical ShiftRightLogical ShiftRightArithmetic"
    yield from _rows("shift", shifts, _INTS, signatures.shift, None, domains.SHIFT_COUNT)
    field = (domains.FIELD_OFFSET, domains.FIELD_COUNT)
    yield from _rows("field", "BitFieldInsert", _WORDS, signatures.bit_field(2), None, None, *field)
    yield from _rows(
        "field", "BitFieldSExtract BitFieldUExtract", _WORDS, signatures.bit_field(1), None, *field
    )
    yield from _rows("field", "BitReverse", _WORDS, same(1))
    yield from _rows("field", "BitCount", _INTS, signatures.bit_count)
    yield from _rows("field", "FindILsb FindSMsb FindUMsb", _WORDS, any_signs(1))
    yield from _rows("carry", "IAddCarry ISubBorrow UMulExtended", _UNSIGNED, signatures.two_results)
    yield from _rows("carry", "SMulExtended", _INTS, signatures.two_results)
    yield from _rows("range", "SMin SMax UMin UMax", _INTS, any_signs(2))
    yield from _rows("range", "SAbs SSign", _INTS, any_signs(1))
    yield from _rows("range", "UClamp", _INTS, any_signs(3), None, *domains.bounds())
    yield from _rows("range", "SClamp", _INTS, any_signs(3), None, *domains.bounds(is_signed=True))
    orders = [
        f"{sign}{way}Than{equal}" for sign in "US" for way in ("Less", "Greater") for equal in ("", "Equal")
    ]
    yield from _rows("comparison", " ".join(("IEqual INotEqual", *orders)), _BOOLS, of_integers(2))
    yield from _rows("resize", "UConvert", _UNSIGNED, signatures.resize)
    yield from _rows("resize", "SConvert", _INTS, signatures.resize)
    yield from _rows("resize", "Bitcast", _INTS, signatures.bitcast(is_from_floats=False))
    for name, signs in (("SDot", (True, True)), ("UDot", (False, False)), ("SUDot", (True, False))):
        gives, feature = (lambda t, s=signs[0]: t.is_int and (s or not t.signed)), "shaderIntegerDotProduct"
        plain, saturating = (signatures.integer_dot(signs, accumulates) for accumulates in (False, True))
        yield from _rows("dot", name, gives, plain, feature=feature)
        yield from _rows(
            "dot", f"{name}AccSat", gives, saturating, *[domains.SMALL_FACTOR] * 2, feature=feature
        )


def _float_rows() -> Iterator[Operation]:
    def smooth(
        family: str, names: str, gives: Gives, shape: Shape, rounding: Rounding
    ) -> Iterator[Operation]:
        return _rows(family, names, gives, shape, rounding=rounding, is_continuous=True)

    product, polynomial, comparison = Rounding.PRODUCT, Rounding.POLYNOMIAL, Rounding.COMPARISON
    yield from smooth("float", "FAdd FSub", _FLOATS, same(2), Rounding.SUM)
    yield from smooth("float", "FMul", _FLOATS, same(2), product)
    yield from smooth("float", "FNegate", _FLOATS, same(1), Rounding.NONE)
    yield from _rows("float", "FDiv", _FLOATS, same(2), None, domains.NOT_ZERO, rounding=product)
    yield from smooth("blend", "Fma FMix", _FLOATS, same(3), polynomial)
    yield from _rows("blend", "FRem FMod", _FLOATS, same(2), None, domains.NOT_ZERO, rounding=polynomial)
    yield from _rows("blend", "SmoothStep", _FLOATS, same(3), *domains.bounds(gap=1), rounding=polynomial)
    yield from _rows("blend", "Step", _FLOATS, same(2), rounding=comparison)
    yield from smooth("float range", "FMin FMax NMin NMax", _FLOATS, same(2), Rounding.NONE)
    yield from smooth("float range", "FAbs", _FLOATS, same(1), Rounding.NONE)
    yield from _rows("float range", "FSign", _FLOATS, same(1))
    yield from _rows("float range", "FClamp NClamp", _FLOATS, same(3), None, *domains.bounds())
    yield from _rows("whole", "Floor Ceil Trunc Round RoundEven Fract", _FLOATS, same(1))
    yield from _rows("whole", "Modf ModfStruct", _FLOATS, signatures.modf)
    yield from _rows(
        "whole", "Frexp FrexpStruct", _scalars(lambda t: t.is_float or t is INT), signatures.frexp
    )
    yield from _rows("whole", "Ldexp", _FLOATS, signatures.ldexp, None, domains.EXPONENT)
    tests = ("Equal", "NotEqual", "LessThan", "LessThanEqual", "GreaterThan", "GreaterThanEqual")
    names = " ".join(f"F{order}{test}" for order in ("Ord", "Unord") for test in tests)
    yield from _rows("float comparison", names, _BOOLS, of_floats(2), rounding=comparison)
    yield from _rows("float comparison", "IsNan IsInf", _BOOLS, of_floats(1))
    yield from _rows("power", "Sqrt InverseSqrt", _FLOATS, same(1), _ABOVE_ZERO)
    yield from _rows("power", "Log Log2", _NO_DOUBLES, same(1), _ABOVE_ZERO)
    yield from _rows("power", "Exp Exp2", _NO_DOUBLES, same(1), floats_between(-9, 9))
    yield from _rows("power", "Pow", _NO_DOUBLES, same(2), floats_between(0.125, 12), floats_between(-3, 4))
    yield from _rows("angle", "Sin Cos Tan Sinh Cosh Tanh Asinh", _NO_DOUBLES, same(1), _SMALL)
    yield from _rows("angle", "Asin Acos Atanh", _NO_DOUBLES, same(1), _UNIT)
    yield from _rows("angle", "Acosh", _NO_DOUBLES, same(1), floats_between(1.125, 60))
    yield from _rows("angle", "Atan Radians Degrees", _NO_DOUBLES, same(1))
    yield from _rows("angle", "Atan2", _NO_DOUBLES, same(2), domains.NOT_ZERO, domains.NOT_ZERO)
    yield from smooth("matrix", "Dot", lambda t: t.is_float, of_vectors(2), polynomial)
    yield from smooth("matrix", "VectorTimesScalar", _is_float_vector, signatures.with_scalar(1), product)
    yield from smooth("matrix", "MatrixTimesScalar", _is_matrix, signatures.with_scalar(1), product)
    yield from smooth(
        "matrix", "MatrixTimesVector", _is_float_vector, signatures.matrix_times_vector, polynomial
    )
    yield from smooth(
        "matrix", "VectorTimesMatrix", _is_float_vector, signatures.vector_times_matrix, polynomial
    )
    yield from smooth("matrix", "MatrixTimesMatrix", _is_matrix, signatures.matrix_times_matrix, polynomial)
    yield from smooth("matrix", "OuterProduct", _is_matrix, signatures.outer_product, product)
    yield from smooth("matrix", "Transpose", _is_matrix, signatures.transpose, Rounding.NONE)
    geometry: list[tuple[str, Gives, Shape]] = [
        ("Length", lambda t: t.is_float, of_vectors(1, may_be_scalars=True)),
        ("Distance", lambda t: t.is_float, of_vectors(2, may_be_scalars=True)),
        ("Cross", lambda t: _is_float_vector(t) and t.count == 3, same(2)),
        ("Normalize", _FLOATS, same(1)),
        ("Reflect", _FLOATS, same(2)),
        ("FaceForward", _FLOATS, same(3)),
        ("Refract", _FLOATS, signatures.with_scalar(2)),
    ]
    for name, gives, shape in geometry:
        yield from _rows("geometry", name, gives, shape, *[_MODEST] * 3, rounding=polynomial)


def _conversion_rows() -> Iterator[Operation]:
    yield from _rows("conversion", "ConvertFToS", _INTS, of_floats(1), domains.whole_part_fits(True))
    yield from _rows("conversion", "ConvertFToU", _UNSIGNED, of_floats(1), domains.whole_part_fits(False))
    yield from _rows("conversion", "ConvertSToF ConvertUToF", _FLOATS, of_integers(1))
    yield from _rows("conversion", "FConvert", _FLOATS, signatures.resize, is_continuous=True)
    yield from _rows("conversion", "QuantizeToF16", _SINGLES, same(1))
    yield from _rows("packing", "Bitcast", _FLOATS, signatures.bitcast(False), domains.FLOAT_BITS)
    numbers = _scalars(lambda t: not t.is_bool)
    yield from _rows("packing", "Bitcast", numbers, signatures.bitcast(True), domains.NOT_ZERO)
    near_one, double, words = floats_between(-1.5, 1.5), floating(64), vector(UINT, 2)
    yield from _rows("packing", "PackSnorm4x8 PackUnorm4x8", _WORD, fixed(_VEC4), near_one)
    yield from _rows("packing", "PackSnorm2x16 PackUnorm2x16", _WORD, fixed(_VEC2), near_one)
    yield from _rows("packing", "PackHalf2x16", _WORD, fixed(_VEC2), domains.HALF)
    yield from _rows("packing", "PackDouble2x32", _only(double), fixed(words), domains.FLOAT_BITS)
    yield from _rows("packing", "UnpackSnorm4x8 UnpackUnorm4x8", _only(_VEC4), fixed(UINT))
    yield from _rows("packing", "UnpackSnorm2x16 UnpackUnorm2x16", _only(_VEC2), fixed(UINT))
    yield from _rows("packing", "UnpackHalf2x16", _only(_VEC2), fixed(UINT), domains.FLOAT_BITS)
    yield from _rows("packing", "UnpackDouble2x32", _only(words), fixed(double), domains.NOT_ZERO)


def _moving_rows() -> Iterator[Operation]:
    yield from _rows("logic", "LogicalAnd LogicalOr LogicalEqual LogicalNotEqual", _BOOLS, same(2))
    yield from _rows("logic", "LogicalNot", _BOOLS, same(1))
    yield from _rows("logic", "Any All", _only(BOOL), of_vectors(1))
    rows: list[tuple[str, str, Gives, Shape, tuple[Domain | None, ...]]] = [
        ("select", "Select", lambda t: True, signatures.select, ()),
        ("composite", "CopyObject", lambda t: True, same(1), ()),
        ("composite", "CompositeConstruct", lambda t: t.is_composite, signatures.construct, ()),
        ("composite", "CompositeExtract", lambda t: True, signatures.extract, ()),
        ("composite", "CompositeInsert", lambda t: t.is_composite, signatures.insert, ()),
        ("composite", "VectorShuffle", lambda t: t.is_vector, signatures.shuffle, ()),
        (
            "composite",
            "VectorExtractDynamic",
            lambda t: t.is_scalar,
            signatures.extract_dynamic,
            (None, domains.COMPONENT),
        ),
        (
            "composite",
            "VectorInsertDynamic",
            lambda t: t.is_vector,
            signatures.insert_dynamic,
            (None, None, domains.COMPONENT),
        ),
    ]
    for family, name, gives, shape, operands in rows:
        yield from _rows(family, name, gives, shape, *operands, is_continuous=True)


INTEGER_OPERATIONS, FLOAT_OPERATIONS = tuple(_integer_rows()), tuple(_float_rows())
CONVERSIONS, MOVING_OPERATIONS = tuple(_conversion_rows()), tuple(_moving_rows())
OPERATIONS = (*INTEGER_OPERATIONS, *FLOAT_OPERATIONS, *CONVERSIONS, *MOVING_OPERATIONS)
#: The first row of each name.
NAMED = {operation.name: operation for operation in reversed(OPERATIONS)}
