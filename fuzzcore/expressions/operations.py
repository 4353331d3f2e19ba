"""The table of operations. One row says all that is known of one, so a new one is a row here.

What an operation computes is the interpreter's business alone.
"""

import enum
import functools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from fuzzcore.expressions import domains, signatures
from fuzzcore.expressions.domains import Domain, floats_between
from fuzzcore.expressions.signatures import (
    Shape,
    Signature,
    any_signs,
    fixed,
    of_floats,
    of_integers,
    of_vectors,
    same,
)
from fuzzcore.expressions.types import (
    BASIC_TYPES,
    BOOL,
    FLOAT,
    INT,
    UINT,
    array,
    floating,
    vector,
    width_name,
)
from fuzzcore.spirv.enums import Glsl, Op
from fuzzcore.spirv.types import Type

Gives = Callable[[Type], bool]
Domains = tuple[Domain | None, ...]
#: The part of a name in the grammar that says how the operation reads its integers.
_SIGN_MARK = re.compile(r"(?<![A-Z])[SU](?=[A-Z])|Arithmetic|RightLogical")


class Fact(enum.Enum):
    COMMUTES = "its two operands may be swapped"
    COMMON = "compilers have more rules for it than for most"
    CONTINUOUS = "it may take floats that we do not know: it is defined for all, and never jumps"
    ROUNDS = "a driver may regroup it with its neighbours, unless it has NoContraction"
    ON_SPEC_CONSTANTS = "OpSpecConstantOp may do it"
    MAY_PROMISE_NO_WRAP = "it may have NoSignedWrap or NoUnsignedWrap"
    MAY_BE_RELAXED = "the generator gives it RelaxedPrecision"
    ONLY_A_ROOT = "its result has bounds only if it is stored as it is"
    TWO_RESULTS = "its result is a struct of two"
    STORES_SECOND = "it stores its second result through a pointer"
    MOVES = "it only moves the parts of composites"
    GLUE = "it gives a value of any type from a few others"
    ACROSS_COMPONENTS = "it takes a vector as more than its components one by one"
    RESIZES = "its result has to be of another width than its operand"
    FIXED_WIDTHS = "it takes only some widths"
    FIXED_SIGNS = "its types cannot all be given either sign"


@dataclass(frozen=True, eq=False)
class Operation:
    #: As in the grammar, without "Op".
    name: str
    family: str = ""
    gives: Gives = lambda type_: False
    shape: Shape = lambda choices, result: None
    #: Of the first operands. One with no domain may have any value.
    domains: Domains | Callable[[Signature], Domains] = ()
    facts: frozenset[Fact] = frozenset()
    #: The types of its first operand, if they are not those of its result.
    takes: Gives | None = None
    #: The first of the operations that compilers tend to handle with the same piece of code.
    kin: str = ""
    #: The feature of a device that it needs, beyond those of its types.
    needs: str = ""

    @functools.cached_property
    def is_glsl(self) -> bool:
        return hasattr(Glsl, self.name)

    @functools.cached_property
    def opcode(self) -> int:
        opcode: int = getattr(Glsl if self.is_glsl else Op, self.name)
        return opcode

    @functools.cached_property
    def is_signed(self) -> bool | None:
        """How it reads its integers. None if that makes no difference."""
        mark = _SIGN_MARK.search(self.name)
        return mark[0] in ("S", "Arithmetic") if mark else None

    @functools.cached_property
    def results(self) -> tuple[Type, ...]:
        """The scalar, vector and matrix types that it gives."""
        return tuple(filter(self.gives, BASIC_TYPES))

    @functools.cached_property
    def widths(self) -> tuple[str, ...]:
        """By `width_name`. It is a feature at each."""
        taken = filter(self.takes or self.gives, (*BASIC_TYPES, array(UINT, 2)))
        return tuple(dict.fromkeys(map(width_name, taken)))

    @functools.cached_property
    def relatives(self) -> tuple[str, ...]:
        """With itself."""
        return tuple(other.name for other in OPERATIONS if self.kin and other.kin == self.kin) or (self.name,)

    def domains_for(self, signature: Signature) -> Domains:
        """One for each operand."""
        first = self.domains if isinstance(self.domains, tuple) else self.domains(signature)
        return (*first, *[None] * len(signature.operands))[: len(signature.operands)]


def _rows(
    family: str,
    names: str,
    gives: Gives,
    shape: Shape,
    *operands: Domain | None,
    facts: str = "",
    takes: Gives | None = None,
    kin: str = "",
    needs: str = "",
) -> Iterator[Operation]:
    """`facts` has the names of those of `Fact` that hold, in lower case."""
    known = frozenset(Fact[word.upper()] for word in facts.split())
    for name in names.split():
        yield Operation(name, family, gives, shape, operands, known, takes, kin, needs)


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
_ORDERS = ("LessThan", "GreaterThan", "LessThanEqual", "GreaterThanEqual")
_SMALL, _MODEST = floats_between(-3.125, 3.125), floats_between(-12, 12)


def _is_float_vector(type_: Type) -> bool:
    return type_.is_vector and type_.has_floats


def _is_matrix(type_: Type) -> bool:
    return type_.is_matrix


def _integer_rows() -> Iterator[Operation]:
    spec, relaxed = "on_spec_constants", "may_be_relaxed"
    plain, two = f"{spec} {relaxed} common", any_signs(2)
    summing = f"{plain} may_promise_no_wrap"
    yield from _rows("arithmetic", "IAdd", _INTS, two, facts=f"{summing} commutes", kin="IAdd")
    yield from _rows("arithmetic", "ISub", _INTS, two, facts=summing, kin="IAdd")
    yield from _rows("arithmetic", "IMul", _INTS, two, facts=f"{summing} commutes")
    yield from _rows("arithmetic", "SNegate", _INTS, any_signs(1), facts=plain)
    divisor, positive = (None, domains.DIVISOR), (domains.NOT_NEGATIVE, domains.POSITIVE)
    yield from _rows("division", "SDiv", _INTS, two, *divisor, facts=spec, kin="SDiv")
    yield from _rows(
        "division", "UDiv", _UNSIGNED, same(2), *divisor, facts=f"{spec} fixed_signs", kin="SDiv"
    )
    yield from _rows("division", "SRem SMod", _INTS, two, *positive, facts=spec, kin="SRem")
    yield from _rows(
        "division", "UMod", _UNSIGNED, same(2), *divisor, facts=f"{spec} fixed_signs", kin="SRem"
    )
    yield from _rows(
        "bitwise", "BitwiseAnd BitwiseOr", _INTS, two, facts=f"{plain} commutes", kin="BitwiseAnd"
    )
    yield from _rows(
        "bitwise", "BitwiseXor", _INTS, two, facts=f"{spec} {relaxed} commutes", kin="BitwiseAnd"
    )
    yield from _rows("bitwise", "Not", _INTS, any_signs(1), facts=f"{spec} {relaxed}")
    shift, left = (_INTS, signatures.shift, None, domains.SHIFT_COUNT), "ShiftLeftLogical"
    yield from _rows("shift", left, *shift, facts=f"{spec} may_promise_no_wrap", kin=left)
    yield from _rows("shift", "ShiftRightLogical ShiftRightArithmetic", *shift, facts=spec, kin=left)
    field, words = (domains.FIELD_OFFSET, domains.FIELD_COUNT), "fixed_widths"
    yield from _rows(
        "field", "BitFieldInsert", _WORDS, signatures.bit_field(2), None, None, *field, facts=words
    )
    extract = (_WORDS, signatures.bit_field(1), None, *field)
    yield from _rows(
        "field", "BitFieldUExtract BitFieldSExtract", *extract, facts=words, kin="BitFieldUExtract"
    )
    yield from _rows("field", "BitReverse", _WORDS, same(1), facts=words)
    yield from _rows("field", "BitCount", _INTS, signatures.bit_count, facts=words, takes=_WORDS)
    yield from _rows("field", "FindILsb FindSMsb FindUMsb", _WORDS, any_signs(1), facts=words)
    both, unsigned = signatures.two_results, "two_results fixed_signs"
    yield from _rows("carry", "IAddCarry ISubBorrow", _UNSIGNED, both, facts=unsigned, kin="IAddCarry")
    yield from _rows("carry", "UMulExtended", _UNSIGNED, both, facts=unsigned)
    yield from _rows("carry", "SMulExtended", _INTS, both, facts="two_results")
    yield from _rows("range", "SMin SMax UMin UMax", _INTS, two, facts=f"{relaxed} commutes", kin="SMin")
    yield from _rows("range", "SAbs SSign", _INTS, any_signs(1), facts=relaxed)
    for name, bounds in (("SClamp", domains.bounds(is_signed=True)), ("UClamp", domains.bounds())):
        yield from _rows("range", name, _INTS, any_signs(3), None, *bounds, facts=relaxed, kin="SMin")
    orders = " ".join(f"{sign}{order}" for sign in "SU" for order in _ORDERS)
    for names, facts in (("IEqual INotEqual", f"{spec} commutes"), (orders, spec)):
        yield from _rows("comparison", names, _BOOLS, of_integers(2), facts=facts, takes=_INTS, kin="IEqual")
    for name, gives, facts in (("SConvert", _INTS, spec), ("UConvert", _UNSIGNED, f"{spec} fixed_signs")):
        yield from _rows("resize", name, gives, signatures.resize, facts=f"{facts} resizes", kin="SConvert")
    numbers = _scalars(lambda t: not t.is_bool)
    yield Operation(
        "Bitcast", "resize", numbers, signatures.bitcast, domains.of_bitcast, frozenset({Fact.FIXED_SIGNS})
    )
    for name, signs in (("SDot", (True, True)), ("UDot", (False, False)), ("SUDot", (True, False))):
        gives = functools.partial(lambda is_signed, t: t.is_int and (is_signed or not t.signed), signs[0])
        for ending, factors in (("", ()), ("AccSat", (domains.SMALL_FACTOR,) * 2)):
            shape = signatures.integer_dot(signs, accumulates=bool(ending))
            yield from _rows(
                "dot", name + ending, gives, shape, *factors, facts=words, needs="shaderIntegerDotProduct"
            )


def _float_rows() -> Iterator[Operation]:
    relaxed = "may_be_relaxed"
    smooth, rough = f"{relaxed} continuous rounds", f"{relaxed} rounds"
    divisor = (None, domains.NOT_ZERO)
    yield from _rows("float", "FAdd", _FLOATS, same(2), facts=f"{smooth} common commutes", kin="FAdd")
    yield from _rows("float", "FSub", _FLOATS, same(2), facts=f"{smooth} common", kin="FAdd")
    yield from _rows("float", "FMul", _FLOATS, same(2), facts=f"{smooth} common commutes")
    yield from _rows("float", "FNegate", _FLOATS, same(1), facts=f"{relaxed} continuous common")
    yield from _rows("float", "FDiv", _FLOATS, same(2), *divisor, facts=f"{rough} common")
    yield from _rows("blend", "Fma FMix", _FLOATS, same(3), facts=smooth)
    yield from _rows("blend", "FRem FMod", _FLOATS, same(2), *divisor, facts=rough, kin="FRem")
    yield from _rows("blend", "SmoothStep", _FLOATS, same(3), *domains.bounds(gap=1), facts=rough)
    yield from _rows("blend", "Step", _FLOATS, same(2), facts=relaxed)
    picking = f"{relaxed} continuous commutes"
    yield from _rows("float range", "FMin FMax NMin NMax", _FLOATS, same(2), facts=picking, kin="FMin")
    yield from _rows("float range", "FAbs", _FLOATS, same(1), facts=f"{relaxed} continuous")
    yield from _rows("float range", "FSign", _FLOATS, same(1), facts=relaxed)
    clamp = (_FLOATS, same(3), None, *domains.bounds())
    yield from _rows("float range", "FClamp NClamp", *clamp, facts=relaxed, kin="FMin")
    yield from _rows("whole", "Floor Ceil Trunc Round RoundEven Fract", _FLOATS, same(1))
    with_exponents = _scalars(lambda t: t.is_float or t is INT)
    for ending, facts in (("", "two_results stores_second"), ("Struct", "two_results")):
        yield from _rows("whole", f"Modf{ending}", _FLOATS, signatures.modf, facts=facts)
        frexp = (with_exponents, signatures.frexp)
        yield from _rows("whole", f"Frexp{ending}", *frexp, facts=f"{facts} fixed_widths", takes=_FLOATS)
    yield from _rows(
        "whole", "Ldexp", _FLOATS, signatures.ldexp, None, domains.EXPONENT, facts="fixed_widths"
    )
    for tests, facts in ((("Equal", "NotEqual"), "commutes"), (_ORDERS, "")):
        names = " ".join(f"F{way}{test}" for way in ("Ord", "Unord") for test in tests)
        yield from _rows(
            "float comparison", names, _BOOLS, of_floats(2), facts=facts, takes=_FLOATS, kin="FOrdEqual"
        )
    yield from _rows("float comparison", "IsNan IsInf", _BOOLS, of_floats(1), takes=_FLOATS)
    yield from _rows("power", "Sqrt InverseSqrt", _FLOATS, same(1), _ABOVE_ZERO, facts=relaxed)
    yield from _rows("power", "Log Log2", _NO_DOUBLES, same(1), _ABOVE_ZERO, facts=relaxed)
    yield from _rows("power", "Exp Exp2", _NO_DOUBLES, same(1), floats_between(-9, 9), facts=relaxed)
    powers = (floats_between(0.125, 12), floats_between(-3, 4))
    yield from _rows("power", "Pow", _NO_DOUBLES, same(2), *powers, facts=relaxed)
    yield from _rows("angle", "Sin Cos Tan Sinh Cosh Tanh Asinh", _NO_DOUBLES, same(1), _SMALL)
    yield from _rows("angle", "Asin Acos Atanh", _NO_DOUBLES, same(1), _UNIT)
    yield from _rows("angle", "Acosh", _NO_DOUBLES, same(1), floats_between(1.125, 60))
    yield from _rows("angle", "Atan Radians Degrees", _NO_DOUBLES, same(1))
    yield from _rows("angle", "Atan2", _NO_DOUBLES, same(2), domains.NOT_ZERO, domains.NOT_ZERO)
    across = "across_components"
    algebra: list[tuple[str, Gives, Shape, str]] = [
        ("Dot", lambda t: t.is_float, of_vectors(2), "commutes"),
        ("VectorTimesScalar", _is_float_vector, signatures.with_scalar(1), across),
        ("MatrixTimesScalar", _is_matrix, signatures.with_scalar(1), ""),
        ("MatrixTimesVector", _is_float_vector, signatures.matrix_times_vector, across),
        ("VectorTimesMatrix", _is_float_vector, signatures.vector_times_matrix, across),
        ("MatrixTimesMatrix", _is_matrix, signatures.matrix_times_matrix, ""),
        ("OuterProduct", _is_matrix, signatures.outer_product, ""),
    ]
    for name, gives, shape, facts in algebra:
        yield from _rows("matrix", name, gives, shape, facts=f"{smooth} {facts}")
    yield from _rows("matrix", "Transpose", _is_matrix, signatures.transpose, facts=f"{relaxed} continuous")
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
        yield from _rows("geometry", name, gives, shape, *[_MODEST] * 3, facts=f"{rough} {across}")


def _conversion_rows() -> Iterator[Operation]:
    for name, gives, facts in (("ConvertFToS", _INTS, ""), ("ConvertFToU", _UNSIGNED, "fixed_signs")):
        fits = domains.whole_part_fits(is_signed=gives is _INTS)
        yield from _rows("conversion", name, gives, of_floats(1), fits, facts=facts, takes=_FLOATS)
    from_ints = ("ConvertSToF ConvertUToF", _FLOATS, of_integers(1))
    yield from _rows("conversion", *from_ints, takes=_INTS, kin="ConvertSToF")
    spec = "on_spec_constants"
    yield from _rows("conversion", "FConvert", _FLOATS, signatures.resize, facts=f"{spec} continuous resizes")
    yield from _rows("conversion", "QuantizeToF16", _SINGLES, same(1), facts=f"{spec} fixed_widths")
    near_one, double, words = floats_between(-1.5, 1.5), floating(64), vector(UINT, 2)
    packing: list[tuple[str, Gives, Type, Domain | None, str]] = [
        ("PackSnorm4x8 PackUnorm4x8", _WORD, _VEC4, near_one, "only_a_root"),
        ("PackSnorm2x16 PackUnorm2x16", _WORD, _VEC2, near_one, "only_a_root"),
        ("PackHalf2x16", _WORD, _VEC2, domains.HALF, ""),
        ("PackDouble2x32", _only(double), words, domains.FLOAT_BITS, ""),
        ("UnpackSnorm4x8 UnpackUnorm4x8", _only(_VEC4), UINT, None, ""),
        ("UnpackSnorm2x16 UnpackUnorm2x16", _only(_VEC2), UINT, None, ""),
        ("UnpackHalf2x16", _only(_VEC2), UINT, domains.FLOAT_BITS, ""),
        ("UnpackDouble2x32", _only(words), double, domains.NOT_ZERO, ""),
    ]
    for names, gives, operand, domain, facts in packing:
        yield from _rows(
            "packing",
            names,
            gives,
            fixed(operand),
            domain,
            facts=f"{facts} fixed_widths",
            takes=_only(operand),
        )


def _moving_rows() -> Iterator[Operation]:
    spec = "on_spec_constants"
    for names in ("LogicalAnd LogicalOr", "LogicalEqual LogicalNotEqual"):
        yield from _rows("logic", names, _BOOLS, same(2), facts=f"{spec} commutes", kin=names.split()[0])
    yield from _rows("logic", "LogicalNot", _BOOLS, same(1), facts=spec)
    yield from _rows("logic", "Any All", _only(BOOL), of_vectors(1), kin="Any")
    yield from _rows(
        "select", "Select", lambda t: True, signatures.select, facts=f"{spec} continuous common glue"
    )
    yield from _rows("composite", "CopyObject", lambda t: True, same(1), facts="continuous")
    index = domains.COMPONENT
    rows: list[tuple[str, Gives, Shape, Domains, str]] = [
        ("CompositeConstruct", lambda t: t.is_composite, signatures.construct, (), "glue"),
        ("CompositeExtract", lambda t: True, signatures.extract, (), f"glue common {spec}"),
        ("CompositeInsert", lambda t: t.is_composite, signatures.insert, (), f"glue {spec}"),
        ("VectorShuffle", lambda t: t.is_vector, signatures.shuffle, (), spec),
        ("VectorExtractDynamic", lambda t: t.is_scalar, signatures.extract_dynamic, (None, index), ""),
        ("VectorInsertDynamic", lambda t: t.is_vector, signatures.insert_dynamic, (None, None, index), ""),
    ]
    for name, gives, shape, operands, facts in rows:
        yield from _rows(
            "composite", name, gives, shape, *operands, facts=f"{facts} continuous moves across_components"
        )


INTEGER_OPERATIONS, FLOAT_OPERATIONS = tuple(_integer_rows()), tuple(_float_rows())
CONVERSIONS, MOVING_OPERATIONS = tuple(_conversion_rows()), tuple(_moving_rows())
OPERATIONS = (*INTEGER_OPERATIONS, *FLOAT_OPERATIONS, *CONVERSIONS, *MOVING_OPERATIONS)
NAMED = {operation.name: operation for operation in OPERATIONS}
#: By whether it is of GLSL.std.450, and its opcode.
BY_OPCODE = {(operation.is_glsl, operation.opcode): operation for operation in OPERATIONS}


@functools.cache
def operation_named(name: str) -> Operation:
    """One that has no row, as in a user's shader, gets one that knows nothing of it."""
    return NAMED.get(name) or Operation(name)
