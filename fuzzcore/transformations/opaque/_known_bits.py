"""Operations on a number, each with the bits that are known of its result."""

from typing import Literal, NamedTuple

from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformations.opaque._code import ALL_BITS, WIDTH, Code, as_signed

Name = Literal[
    "and", "or", "xor", "add", "multiply", "shift_left", "shift_right", "shift_arithmetic", "rotate",
    "extract", "extract_signed", "insert", "not", "negate", "reverse", "bit_count", "square", "times_next",
]  # fmt: skip

_BINARY: dict[Name, int] = {
    "and": Op.BitwiseAnd,
    "or": Op.BitwiseOr,
    "xor": Op.BitwiseXor,
    "add": Op.IAdd,
    "multiply": Op.IMul,
}
_SHIFTS: dict[Name, int] = {
    "shift_left": Op.ShiftLeftLogical,
    "shift_right": Op.ShiftRightLogical,
    "shift_arithmetic": Op.ShiftRightArithmetic,
}
_UNARY: dict[Name, int] = {
    "not": Op.Not,
    "negate": Op.SNegate,
    "reverse": Op.BitReverse,
    "bit_count": Op.BitCount,
}


class Bits(NamedTuple):
    """The bits that are surely set, and those that may be."""

    surely: int = 0
    maybe: int = ALL_BITS

    @property
    def known(self) -> int:
        return ALL_BITS ^ self.surely ^ self.maybe


class Operation(NamedTuple):
    name: Name
    #: A word. A shift takes it modulo 32, a bit field takes its place from it, and some ignore it.
    operand: int

    def bits_from(self, before: Bits) -> Bits:
        word = self.operand & ALL_BITS
        match self.name:
            case "xor":
                return _bits(before.surely ^ word, before.known)
            case "not":
                return _bits(~before.surely, before.known)
            case "add":
                return _plus(before, word)
            case "negate":
                return _plus(_bits(~before.surely, before.known), 1)
            case "multiply":
                return _low_bits(before.surely * word, _trailing_zeros(~before.known) + _trailing_zeros(word))
            case "square":
                count = _trailing_zeros(~before.known)
                return _low_bits(before.surely**2, count + 1) if count else _bits(0, 2)
            case "times_next":
                return _low_bits(before.surely * (before.surely + 1), max(1, _trailing_zeros(~before.known)))
            case "bit_count":
                return Bits(0, (1 << before.maybe.bit_count().bit_length()) - 1)
        return Bits(*(self._moved(end) & ALL_BITS for end in before))

    def _moved(self, x: int) -> int:
        """The result of an operation for which each bit is a constant, or a copy of one bit of x."""
        shift, (offset, count) = self.operand % WIDTH, self._field
        field = (1 << count) - 1
        match self.name:
            case "and":
                return x & self.operand
            case "or":
                return x | self.operand
            case "shift_left":
                return x << shift
            case "shift_right":
                return x >> shift
            case "shift_arithmetic":
                return as_signed(x) >> shift
            case "rotate":
                return x << shift | x >> -shift % WIDTH
            case "extract":
                return x >> offset & field
            case "extract_signed":
                return as_signed(x << WIDTH - offset - count) >> WIDTH - count
            case "insert":
                return self.operand & ~(field << offset) | (x & field) << offset
        assert self.name == "reverse"
        return int(f"{x:0{WIDTH}b}"[::-1], 2)

    def emit(self, code: Code, x: Id) -> Id:
        name, shift = self.name, self.operand % WIDTH
        if name in _BINARY:
            return code.with_constants(_BINARY[name], x, self.operand)
        if name in _SHIFTS:
            return code.with_constants(_SHIFTS[name], x, shift)
        if name in _UNARY:
            return code.number(_UNARY[name], x)
        if name == "rotate":
            left = code.with_constants(Op.ShiftLeftLogical, x, shift)
            return code.number(
                Op.BitwiseOr, left, code.with_constants(Op.ShiftRightLogical, x, -shift % WIDTH)
            )
        if name == "insert":
            return code.number(Op.BitFieldInsert, code.uint(self.operand), x, *map(code.uint, self._field))
        if name in ("extract", "extract_signed"):
            opcode = Op.BitFieldUExtract if name == "extract" else Op.BitFieldSExtract
            return code.with_constants(opcode, x, *self._field)
        return code.number(Op.IMul, x, x if name == "square" else code.with_constants(Op.IAdd, x, 1))

    @property
    def _field(self) -> tuple[int, int]:
        """An offset and a count that stay within the word."""
        offset = self.operand % WIDTH
        return offset, 1 + self.operand // 3 % (WIDTH - offset)


def _bits(value: int, known: int) -> Bits:
    return Bits(value & known & ALL_BITS, (value | ~known) & ALL_BITS)


def _low_bits(value: int, count: int) -> Bits:
    return _bits(value, (1 << count) - 1)


def _plus(before: Bits, word: int) -> Bits:
    """A carry is known where it is the same for the least number and for the greatest."""
    least, greatest = before.surely + word, before.maybe + word
    return _bits(least, before.known & ~(least ^ greatest))


def _trailing_zeros(word: int) -> int:
    word |= 1 << WIDTH
    return (word & -word).bit_length() - 1
