"""Numbers to bytes and back, for the elements of buffers and the texels of Vulkan's formats."""

import functools
import math
import re
import struct
from collections.abc import Iterable, Iterator, Sequence

from fuzzcore import InputError
from fuzzcore.spirv.types import Type
from harness.model.shader import Buffer, Element, Field

Number = int | float

_FLOATS = {16: "<e", 32: "<f", 64: "<d"}
_KINDS = "UNORM|SNORM|USCALED|SSCALED|UINT|SINT|SFLOAT|UFLOAT|SRGB"
_FORMAT = re.compile(rf"(X8_)?((?:[RGBAD]\d\d?){{1,4}})_({_KINDS})(_S8_UINT)?(_PACK(?:8|16|32))?")
_HALF = Field("SFLOAT", 16, 0)
SIGNED = frozenset({"SINT", "SNORM", "SSCALED"})
NORMALISED = frozenset({"UNORM", "SNORM", "SRGB"})


@functools.cache
def texel(format_: str) -> Element:
    """A depth and stencil texel is its depth in 2 or 4 bytes, and then its stencil in one."""
    if format_ == "S8_UINT":
        return Element((Field("UINT", 8, 0, "S"),), 1)
    match = _FORMAT.fullmatch(format_)
    if match is None:
        raise InputError(f"the format {format_} is unknown or not supported")
    _, channels, kind, stencil, packed = match.groups()
    fields, offset = [], 0
    parts = [(name, int(bits)) for name, bits in re.findall(r"(\D)(\d+)", channels)]
    for name, bits in reversed(parts) if packed else parts:
        if not 0 < bits <= 64 or bits not in {"SFLOAT": _FLOATS, "UFLOAT": (10, 11)}.get(kind, (bits,)):
            raise InputError(f"the format {format_} is unknown or not supported")
        fields.append(Field(kind, bits, offset, name))
        offset += 32 if bits == 24 else bits
    if stencil:
        fields.append(Field("UINT", 8, offset, "S"))
        offset += 8
    return Element(tuple(reversed(fields) if packed else fields), (offset + 7) // 8)


def scalars(kind: str, bits: int, count: int = 1) -> Element:
    """`count` numbers with no room between them."""
    return Element(tuple(Field(kind, bits, n * bits) for n in range(count)), count * bits // 8)


def of_scalar(type_: Type) -> Element:
    """A boolean takes a word."""
    return scalars("SFLOAT" if type_.is_float else "SINT" if type_.signed else "UINT", type_.width or 32)


def vector_format(kind: str, bits: int, count: int) -> str:
    return "".join(f"{channel}{bits}" for channel in "RGBA"[:count]) + f"_{kind}"


def to_bits(field: Field, number: Number) -> int:
    """A normalised field takes its stored integer. Integers wrap."""
    if field.kind == "UFLOAT":
        return to_bits(_HALF, max(0, number)) >> (15 - field.bits)
    if field.kind == "SFLOAT":
        try:
            raw = struct.pack(_FLOATS[field.bits], number)
        except (OverflowError, struct.error):
            raw = struct.pack(_FLOATS[field.bits], math.inf if number > 0 else -math.inf)
        return int.from_bytes(raw, "little")
    if isinstance(number, float) and not number.is_integer():
        raise InputError(f"{number} is not a whole number")
    return int(number) & ((1 << field.bits) - 1)


def from_bits(field: Field, bits: int) -> Number:
    bits &= (1 << field.bits) - 1
    if field.kind == "UFLOAT":
        return from_bits(_HALF, bits << (15 - field.bits))
    if field.kind == "SFLOAT":
        return float(struct.unpack(_FLOATS[field.bits], bits.to_bytes(field.bits // 8, "little"))[0])
    return bits - (1 << field.bits) if field.kind in SIGNED and bits >> (field.bits - 1) else bits


def shown(field: Field, number: Number) -> str:
    """A float that is no integer gets just the digits that tell it from its neighbours at that width."""
    if field.kind != "SFLOAT" or not math.isfinite(number) or (number == int(number) and abs(number) < 1e16):
        return str(number)
    rounded = (float(f"{number:.{digits}g}") for digits in range(1, 18))
    return str(next(x for x in rounded if to_bits(field, x) == to_bits(field, number)))


def scale(field: Field) -> int:
    """The stored number that stands for 1.0."""
    return (1 << (field.bits - (field.kind in SIGNED))) - 1 if field.kind in NORMALISED else 1


def pack(element: Element, numbers: Sequence[Number]) -> bytes:
    """Whole elements: a last one that is not filled is padded with zeros."""
    count = len(element.fields)
    return b"".join(
        sum(
            to_bits(field, number) << field.offset
            for field, number in zip(element.fields, numbers[start : start + count], strict=False)
        ).to_bytes(element.stride, "little")
        for start in range(0, len(numbers), count)
    )


def unpack(element: Element, data: bytes | bytearray, offset: int = 0) -> Iterator[Number]:
    """Every number that lies wholly within `data`."""
    for start in range(offset, len(data), element.stride):
        raw = data[start : start + element.stride]
        bits = int.from_bytes(raw, "little")
        for field in element.fields:
            if field.offset + field.bits > 8 * len(raw):
                return
            yield from_bits(field, bits >> field.offset)


def pack_color(element: Element, channels: str, values: Iterable[float]) -> bytes:
    """One texel. Normalised channels take values from 0 to 1."""
    wanted = dict(zip(channels, values, strict=True))
    numbers: list[Number] = []
    for field in element.fields:
        value = wanted.get(field.channel, 0.0)
        if field.kind in NORMALISED:
            value = min(1.0, max(-1.0 if field.kind in SIGNED else 0.0, value))
        if field.kind == "SRGB" and field.channel != "A":
            value = 12.92 * value if value <= 0.0031308 else 1.055 * value ** (1 / 2.4) - 0.055
        numbers.append(value if field.kind.endswith("FLOAT") else round(value * scale(field)))
    return pack(element, numbers)


def unpack_color(element: Element, raw: bytes) -> dict[str, float]:
    """One texel, by channel. Normalised channels give linear values from 0 to 1."""
    color = {}
    for field, number in zip(element.fields, unpack(element, raw), strict=True):
        value = max(-1.0, number / scale(field)) if field.kind in NORMALISED else number
        if field.kind == "SRGB" and field.channel != "A":
            value = value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4
        color[field.channel] = value
    return color


def level_extents(extent: tuple[int, int, int], levels: int, view: str) -> list[tuple[int, int, int]]:
    width, height, depth = extent
    return [
        (max(1, width >> n), max(1, height >> n), max(1, depth >> n) if view == "3D" else depth)
        for n in range(levels)
    ]


def values_at(buffer: Buffer, data: bytes, n: int) -> str:
    element = buffer.element
    return ", ".join(
        map(shown, element.fields, unpack(element, data[n * element.stride : (n + 1) * element.stride]))
    )
