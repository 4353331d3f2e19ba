"""Operations on a number, each with the range that its result lies in."""

from typing import Literal, NamedTuple

from fuzzcore.spirv.enums import Glsl, Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformations.opaque._code import ALL_BITS, SIGN_BIT, WIDTH, Code, as_signed

Name = Literal[
    "umin", "umax", "smin", "smax", "uclamp", "sclamp", "umod", "udiv", "sdiv", "and", "add", "multiply",
    "shift_left", "shift_right", "shift_arithmetic",
    "negate", "not", "abs", "sign", "bit_count", "lowest_bit", "highest_bit", "through_float",
]  # fmt: skip

_BINARY: dict[Name, int] = {
    "umod": Op.UMod,
    "udiv": Op.UDiv,
    "sdiv": Op.SDiv,
    "and": Op.BitwiseAnd,
    "add": Op.IAdd,
    "multiply": Op.IMul,
}
_SHIFTS: dict[Name, int] = {
    "shift_left": Op.ShiftLeftLogical,
    "shift_right": Op.ShiftRightLogical,
    "shift_arithmetic": Op.ShiftRightArithmetic,
}
_UNARY: dict[Name, int] = {"negate": Op.SNegate, "not": Op.Not, "bit_count": Op.BitCount}
_GLSL_BINARY: dict[Name, int] = {"umin": Glsl.UMin, "umax": Glsl.UMax, "smin": Glsl.SMin, "smax": Glsl.SMax}
_GLSL_UNARY: dict[Name, int] = {
    "abs": Glsl.SAbs,
    "sign": Glsl.SSign,
    "lowest_bit": Glsl.FindILsb,
    "highest_bit": Glsl.FindUMsb,
}
#: A float holds every integer up to this.
_EXACT_IN_FLOAT = 1 << 24


class Range(NamedTuple):
    """The low 32 bits of the whole numbers from `low` to `high`, so it may wrap."""

    low: int = 0
    high: int = ALL_BITS

    def read(self, signed: bool) -> "Range":
        """Bounds on the same words, read as signed or as unsigned."""
        least = -SIGN_BIT if signed else 0
        wraps = (self.low - least) >> WIDTH << WIDTH
        if self.high - wraps > least + ALL_BITS:
            return Range(least, least + ALL_BITS)
        return Range(self.low - wraps, self.high - wraps)


class Operation(NamedTuple):
    name: Name
    #: A word. A shift takes it modulo 32, and an operation with one operand ignores it.
    operand: int

    def range_from(self, before: Range) -> Range | None:
        """None if the operation may be undefined or inexact for a number in the range."""
        word, number, shift = self.operand & ALL_BITS, as_signed(self.operand), self.operand % WIDTH
        unsigned, signed = before.read(signed=False), before.read(signed=True)
        match self.name:
            case "umin" | "umax":
                return Range(*((min if self.name == "umin" else max)(end, word) for end in unsigned))
            case "smin" | "smax":
                return Range(*((min if self.name == "smin" else max)(end, number) for end in signed))
            case "uclamp" | "sclamp":
                low, high = self._limits
                return Range(*(min(max(end, low), high) for end in before.read(self.name == "sclamp")))
            case "umod":
                return (unsigned if unsigned.high < word else Range(0, word - 1)) if word else None
            case "udiv":
                return Range(*(end // word for end in unsigned)) if word else None
            case "sdiv":
                return Range(*(abs(end) // number * _sign(end) for end in signed)) if number > 0 else None
            case "and":
                return Range(0, min(unsigned.high, word))
            case "add":
                return Range(before.low + number, before.high + number)
            case "multiply":
                return Range(*sorted(end * number for end in before))
            case "shift_left":
                return Range(*(end << shift for end in before))
            case "shift_right" | "shift_arithmetic":
                return Range(*(end >> shift for end in before.read(self.name == "shift_arithmetic")))
            case "negate":
                return Range(-before.high, -before.low)
            case "not":
                return Range(~before.high, ~before.low)
            case "abs":
                low, high = signed
                return Range(max(0, low, -high), max(-low, high)) if low > -SIGN_BIT else None
            case "sign":
                return Range(*map(_sign, signed))
            case "bit_count":
                return Range(_sign(unsigned.low), unsigned.high.bit_length())
            case "lowest_bit":
                return Range(_sign(unsigned.low) - 1, unsigned.high.bit_length() - 1)
            case "highest_bit":
                return Range(*(end.bit_length() - 1 for end in unsigned))
            case "through_float":
                return signed if max(map(abs, signed)) <= _EXACT_IN_FLOAT else None

    def emit(self, code: Code, x: Id) -> Id:
        name = self.name
        if name in _BINARY:
            return code.with_constants(_BINARY[name], x, self.operand)
        if name in _SHIFTS:
            return code.with_constants(_SHIFTS[name], x, self.operand % WIDTH)
        if name in _UNARY:
            return code.number(_UNARY[name], x)
        if name in _GLSL_BINARY:
            return code.glsl(_GLSL_BINARY[name], x, self.operand)
        if name in _GLSL_UNARY:
            return code.glsl(_GLSL_UNARY[name], x)
        if name == "through_float":
            return code.number(Op.ConvertFToS, code.emit(Op.ConvertSToF, code.ctx.declare.float_type(), x))
        return code.glsl(Glsl.SClamp if name == "sclamp" else Glsl.UClamp, x, *self._limits)

    @property
    def _limits(self) -> list[int]:
        """Of a clamp: from half the operand to it, or if signed from its complement."""
        word, number = self.operand & ALL_BITS, as_signed(self.operand)
        return sorted((~number, number) if self.name == "sclamp" else (word // 2, word))


def _sign(number: int) -> int:
    return (number > 0) - (number < 0)
