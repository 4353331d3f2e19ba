"""The addresses of buffers. We make them up, so a result that shows one may be anything."""

from fuzzcore.interpreter.values import Cause, Doubt, Unknown

ADDRESS = Doubt(Cause.VARIES, "the address of a buffer")
#: Buffers lie this far apart.
_SPACING = 1 << 40


def address_of(number: int, offset: int = 0) -> Unknown:
    """Of a byte in the nth buffer that has an address."""
    return Unknown((number + 1) * _SPACING + offset, ADDRESS)


def split(address: int) -> tuple[int, int]:
    """The number of its buffer, and the offset."""
    number, offset = divmod(address, _SPACING)
    return number - 1, offset
