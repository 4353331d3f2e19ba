"""Which computations give a defined result whenever their operands are defined."""

from collections.abc import Sequence

from fuzzcore.analysis.effects import COMPUTATIONS
from fuzzcore.analysis.index import Index
from fuzzcore.spirv.enums import Decoration, Glsl, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.opcodes import BIT_FIELDS

#: The component of an `OpVectorShuffle` that selects nothing.
UNDEFINED_COMPONENT = 0xFFFFFFFF
SHIFTS = frozenset({Op.ShiftLeftLogical, Op.ShiftRightLogical, Op.ShiftRightArithmetic})

_DIVISIONS = frozenset({Op.UDiv, Op.SDiv, Op.UMod, Op.FDiv, Op.FRem, Op.FMod})
#: Vulkan leaves a signed remainder undefined for a negative operand, and a float may not fit an integer.
_NEVER_KNOWN = frozenset({Op.SRem, Op.SMod, Op.ConvertFToS, Op.ConvertFToU})
_DYNAMIC = frozenset({Op.VectorExtractDynamic, Op.VectorInsertDynamic})
_PROMISES = (Decoration.NoSignedWrap, Decoration.NoUnsignedWrap, Decoration.FPFastMathMode)
_CLAMPS = frozenset({Glsl.FClamp, Glsl.SClamp, Glsl.UClamp})
_TOTAL_GLSL = frozenset(
    {Glsl.Round, Glsl.RoundEven, Glsl.Trunc, Glsl.Floor, Glsl.Ceil, Glsl.Fract, Glsl.Step}
    | {Glsl.FAbs, Glsl.SAbs, Glsl.FSign, Glsl.SSign, Glsl.Radians, Glsl.Degrees, Glsl.Sin, Glsl.Cos}
    | {Glsl.FMin, Glsl.UMin, Glsl.SMin, Glsl.FMax, Glsl.UMax, Glsl.SMax, Glsl.NMin, Glsl.NMax}
    | {Glsl.FMix, Glsl.Fma, Glsl.Length, Glsl.Distance, Glsl.Cross}
    | {Glsl.FindILsb, Glsl.FindSMsb, Glsl.FindUMsb}
)


def is_total(index: Index, instruction: Instruction) -> bool:
    """Whether this is a computation whose result is defined, given that its operands are.

    An operand that has to be in some range has to be a constant. An infinity or a NaN counts as defined.
    """
    opcode, operands = instruction.opcode, instruction.operands
    if makes_promises(index, instruction.result):
        return False
    if glsl := index.glsl_opcode(instruction):
        return glsl in _TOTAL_GLSL or (glsl in _CLAMPS and _are_ordered(index, *instruction.arguments[1:]))
    if opcode not in COMPUTATIONS or opcode in _NEVER_KNOWN:
        return False
    width = index.types[instruction.type_id].scalar.width
    if opcode in _DIVISIONS:
        overflows = (-1, (1 << width) - 1) if opcode == Op.SDiv else ()
        divisors = _numbers(index, operands[1])
        return bool(divisors) and all(n != 0 and n not in overflows for n in divisors)
    if opcode in SHIFTS:
        return _are_below(_numbers(index, operands[1]), width)
    if opcode in BIT_FIELDS:
        field = [*_numbers(index, operands[-2]), *_numbers(index, operands[-1])]
        return len(field) == 2 and _are_below([*field, sum(field)], width + 1)
    if opcode in _DYNAMIC:
        return _are_below(_numbers(index, operands[-1]), index.type_of(operands[0]).count)
    return opcode != Op.VectorShuffle or UNDEFINED_COMPONENT not in operands[2:]


def takes_all_values(index: Index, instruction: Instruction, slot: int) -> bool:
    """Whether the computation `is_total`, and would still be with any other value as this operand."""
    opcode = instruction.opcode
    if not is_total(index, instruction):
        return False
    if index.glsl_opcode(instruction) in _CLAMPS:
        return slot == 2
    if opcode in BIT_FIELDS:
        return slot < len(instruction.operands) - 2
    has_range = opcode in _DIVISIONS or opcode in SHIFTS or opcode in _DYNAMIC
    return not has_range or slot < len(instruction.operands) - 1


def makes_promises(index: Index, id_: Id) -> bool:
    """Whether a decoration lets the driver assume that an operation meets no overflow, NaN or the like."""
    return index.is_decorated(id_, *_PROMISES)


def _numbers(index: Index, id_: Id) -> list[int | float]:
    """The components of a constant scalar or vector. Empty for anything else."""
    definition = index.places[id_]
    found = [
        index.constant(i) for i in (definition.ids if definition.opcode == Op.ConstantComposite else [id_])
    ]
    known = [number for number in found if number is not None]
    return known if len(known) == len(found) else []


def _are_below(numbers: Sequence[int | float], limit: int) -> bool:
    return bool(numbers) and all(0 <= number < limit for number in numbers)


def _are_ordered(index: Index, low: Id, high: Id) -> bool:
    """Integers have to be in order whether they are read as signed or not."""
    lows, highs, scalar = _numbers(index, low), _numbers(index, high), index.type_of(low).scalar
    if not (lows and highs) or (scalar.is_int and not _are_below(lows + highs, 1 << scalar.width - 1)):
        return False
    return all(a <= b for a, b in zip(lows, highs, strict=True))
