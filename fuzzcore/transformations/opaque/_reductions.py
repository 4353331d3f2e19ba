"""The subgroup operations that combine integers or booleans."""

from typing import Final, Literal

from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.types import Type

Reduction = Literal["umin", "umax", "smin", "smax", "and", "or", "xor", "add", "multiply"]

#: Values of the operand `GroupOperation`.
REDUCE, INCLUSIVE_SCAN, CLUSTERED_REDUCE = 0, 1, 3
#: These give x for any number of copies of x.
IDEMPOTENT: Final = ("umin", "umax", "smin", "smax", "and", "or")

_OF_INTEGERS: dict[str, int] = {
    "umin": Op.GroupNonUniformUMin,
    "umax": Op.GroupNonUniformUMax,
    "smin": Op.GroupNonUniformSMin,
    "smax": Op.GroupNonUniformSMax,
    "and": Op.GroupNonUniformBitwiseAnd,
    "or": Op.GroupNonUniformBitwiseOr,
    "xor": Op.GroupNonUniformBitwiseXor,
    "add": Op.GroupNonUniformIAdd,
    "multiply": Op.GroupNonUniformIMul,
}
_OF_BOOLEANS: dict[str, int] = {
    "and": Op.GroupNonUniformLogicalAnd,
    "or": Op.GroupNonUniformLogicalOr,
    "xor": Op.GroupNonUniformLogicalXor,
}


def reduction_opcode(name: str, type_: Type) -> int:
    """0 if there is none. Floats have none, because arithmetic may flush a denormal or lose a NaN."""
    scalar = type_.scalar
    if scalar.is_int and not (scalar.signed and name in ("umin", "umax")):
        return _OF_INTEGERS.get(name, 0)
    return _OF_BOOLEANS.get(name, 0) if scalar.is_bool else 0
