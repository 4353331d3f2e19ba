"""Which instructions compute with floats, as opposed to moving their bits."""

from fuzzcore.spirv.enums import Glsl, Op
from tests.support.lawful.compilation import GLSL

#: Each ordered comparison and its unordered twin. They differ only for a NaN.
TWINS = {
    Op.FOrdEqual: Op.FUnordEqual,
    Op.FOrdNotEqual: Op.FUnordNotEqual,
    Op.FOrdLessThan: Op.FUnordLessThan,
    Op.FOrdLessThanEqual: Op.FUnordLessThanEqual,
    Op.FOrdGreaterThan: Op.FUnordGreaterThan,
    Op.FOrdGreaterThanEqual: Op.FUnordGreaterThanEqual,
}
TWINS |= {unordered: ordered for ordered, unordered in TWINS.items()}
#: Between these in GLSL.std.450, everything that has floats takes and gives values, and no pointers.
_GLSL_RANGES = (
    (Glsl.Round, Glsl.MatrixInverse),
    (Glsl.FMin, Glsl.Fma),
    (Glsl.Ldexp, Glsl.PackHalf2x16),
    (Glsl.UnpackSnorm2x16, Glsl.UnpackUnorm4x8),
    (Glsl.Length, Glsl.Refract),
    (Glsl.NMin, Glsl.NClamp),
)
#: With some of GLSL.std.450's that are for integers, so the types are to be checked too.
COMPUTING = frozenset(
    {
        *(Op.FNegate, Op.FAdd, Op.FSub, Op.FMul, Op.FDiv, Op.FRem, Op.FMod, Op.Dot, Op.VectorTimesScalar),
        *(Op.MatrixTimesVector, Op.VectorTimesMatrix, Op.FConvert, Op.QuantizeToF16),
        *(Op.ConvertFToS, Op.ConvertFToU, Op.ConvertSToF, Op.ConvertUToF, Op.DPdx, Op.DPdy, Op.Fwidth),
        *TWINS,
        *(GLSL + number for first, last in _GLSL_RANGES for number in range(first, last + 1)),
    }
)
