"""An image for the interpreter: texels to and from the scalars of a `Storage`."""

import math
from collections.abc import Iterator, Sequence

from fuzzcore.interpreter.floats import FORMATS, NOT_FINITE
from fuzzcore.interpreter.lanes import Lane
from fuzzcore.interpreter.pointers import Address, Region, store_scalar
from fuzzcore.interpreter.site import Site
from fuzzcore.interpreter.storage import Codec, Storage
from fuzzcore.interpreter.values import (
    Cause,
    Doubt,
    Unknown,
    Value,
    between,
    bounds,
    doubt_in,
    signed,
    typical,
)
from harness.model import elements
from harness.model.shader import Buffer, Element, Field

_CHANNELS = {"R": 0, "G": 1, "B": 2, "A": 3, "D": 0}
_ROUNDING = Doubt(Cause.VARIES, "the rounding of a channel")
#: How far a normalised channel may be from its exact value once it is read.
_READ_ERROR = 2.0**-12


def _is_packed(element: Element) -> bool:
    return any(field.bits not in (8, 16, 32, 64) or field.offset % 8 for field in element.fields)


def _codec(field: Field) -> Codec:
    return Codec(field.kind == "SFLOAT", field.bits // 8)


def _is_bounded(value: Value) -> bool:
    return value.__class__ is not Unknown or value.bounds is not None


def _linear(field: Field, bits: int) -> float:
    lone = Element((Field(field.kind, field.bits, 0, field.channel),), 8)
    return float(elements.unpack_color(lone, bits.to_bytes(8, "little"))[field.channel])


def read_channel(field: Field, stored: Value, width: int = 32) -> Value:
    """`stored` is a float for a float field, and otherwise the field's bits."""
    if field.kind == "SFLOAT":
        return stored
    if field.kind in ("UINT", "SINT"):
        number = int(elements.from_bits(field, typical(stored))) & (1 << width) - 1
        return Unknown(number, stored.doubt) if stored.__class__ is Unknown else number
    value = FORMATS[32].nearest(_linear(field, typical(stored)))
    if not _is_bounded(stored) or (stored.__class__ is Unknown and field.kind in elements.SIGNED):
        return Unknown(value, stored.doubt)
    low, high = (_linear(field, end) for end in bounds(stored))
    is_exact = field.kind not in elements.NORMALISED or (low == high and low in (0, 1))
    error = 0 if is_exact else _READ_ERROR * (16 if field.kind == "SRGB" else 1)
    return between(value, low - error, high + error)


def _stored(field: Field, value: Value) -> Value:
    """Vulkan lets a channel round either way."""
    if field.kind == "SFLOAT":
        number = FORMATS[field.bits].nearest(typical(value))
        if value.__class__ is Unknown or not math.isfinite(number):
            return Unknown(number, doubt_in([value]) or Doubt(Cause.VARIES, NOT_FINITE))
        return between(number, *FORMATS[field.bits].outward(*bounds(value)))
    is_word = not value >> 32 if value.__class__ is int else value.__class__ is Unknown and value.parts
    if is_word and field.bits == 32 and field.kind in ("UINT", "SINT"):
        return value

    def bits_of(number: float) -> int:
        lone = Element((Field(field.kind, field.bits, 0, field.channel),), 8)
        return int.from_bytes(elements.pack_color(lone, field.channel, [number]), "little")

    number = typical(value)
    if field.kind in ("UINT", "SINT") and isinstance(number, int):
        bits = number & (1 << field.bits) - 1
        fits = elements.from_bits(field, bits) in (number, signed(number, max(32, field.bits)))
        doubt = doubt_in([value]) or (
            None if fits else Doubt(Cause.UNDEFINED, "an integer too large for its texel")
        )
        return Unknown(bits, doubt) if doubt else bits
    if field.kind in ("UINT", "SINT") or isinstance(number, int):
        return Unknown(0, Doubt(Cause.UNDEFINED, "a texel whose type is not its format's"))
    if not math.isfinite(number) or value.__class__ is Unknown:
        bits = 0 if math.isnan(number) else bits_of(max(-1e4, min(1e4, number)))
        return Unknown(bits, doubt_in([value]) or Doubt(Cause.VARIES, NOT_FINITE))
    bits, (low, high) = bits_of(number), bounds(value)
    if field.kind == "UNORM":
        top = elements.scale(field)
        least, most = math.floor(min(1, max(0, low)) * top), math.ceil(min(1, max(0, high)) * top)
    elif field.kind == "SRGB":
        least, most = max(0, bits_of(low) - 1), min(elements.scale(field), bits_of(high) + 1)
    else:
        return bits if high <= 0 == bits or _linear(field, bits) == low == high else Unknown(bits, _ROUNDING)
    return bits if least == most else Unknown(bits, _ROUNDING, (least, most))


def stores_of(element: Element, color: Sequence[Value | None]) -> Iterator[tuple[int, Codec, Value]]:
    """The scalars that hold a colour, each with its offset in the texel. A channel of None is left."""
    given = [
        (f, color[_CHANNELS[f.channel]]) for f in element.fields if _CHANNELS.get(f.channel, 9) < len(color)
    ]
    parts = [(field, _stored(field, value)) for field, value in given if value is not None]
    if not _is_packed(element):
        yield from ((field.offset // 8, _codec(field), value) for field, value in parts)
        return
    bits = sum(typical(value) << field.offset for field, value in parts)
    doubt = doubt_in(value for _, value in parts)
    if len(parts) < len(element.fields):
        doubt = Doubt(Cause.UNMODELLED, "a write to a part of a packed texel")
    yield 0, Codec(False, element.stride), Unknown(bits, doubt) if doubt else bits


def color_at(storage: Storage, element: Element, offset: int, width: int = 32) -> tuple[Value, ...]:
    color: list[Value] = [0, 0, 0, 1] if element.fields[0].kind.endswith("INT") else [0.0, 0.0, 0.0, 1.0]
    whole = storage.load(offset, Codec(False, element.stride)) if _is_packed(element) else None
    for field in element.fields:
        if whole is None:
            stored = storage.load(offset + field.offset // 8, _codec(field))
        else:
            stored = typical(whole) >> field.offset & (1 << field.bits) - 1
            stored = Unknown(stored, whole.doubt) if whole.__class__ is Unknown else stored
        if field.channel in _CHANNELS:
            color[_CHANNELS[field.channel]] = read_channel(field, stored, width)
    return tuple(color)


class Texels:
    def __init__(self, buffer: Buffer, storage: Storage, base_level: int, is_writable: bool) -> None:
        self._storage, self._is_writable = storage, is_writable
        self._element = elements.texel(buffer.format) if buffer.format else buffer.element
        #: How a texel is stored, if it is one channel of 32 bits.
        self._word = _codec(self._element.fields[0]) if buffer.format.startswith("R32_") else None
        view = buffer.view if buffer.extent else "1D"
        self._is_modelled, self.is_cube = buffer.samples == 1 and bool(buffer.format), view.startswith("CUBE")
        self.dimensions = 2 if self.is_cube else int(view[0])
        self.is_arrayed = self.is_cube or view.endswith("ARRAY")
        extent = buffer.extent or (len(storage.data) // self._element.stride, 1, 1)
        levels = elements.level_extents(extent, buffer.levels, view)
        self.sizes = [
            (*level[: self.dimensions], *(level[2:] if self.is_arrayed else ()))
            for level in levels[base_level:]
        ]
        self._starts = [sum(map(math.prod, levels[:n])) for n in range(base_level, len(levels))]

    def _offset(self, site: Site, place: Sequence[int], level: int) -> int:
        if not self._is_modelled:
            site.refuse("a multisampled image")
        number = 0
        for n, size in zip(place[::-1], self.sizes[level][::-1], strict=True):
            number = number * size + n
        return (self._starts[level] + number) * self._element.stride

    def read(self, lane: Lane, site: Site, place: Sequence[int], level: int) -> tuple[Value, ...]:
        offset = self._offset(site, place, level)
        if site.type.scalar.is_int != self._element.fields[0].kind.endswith("INT"):
            site.refuse("a texel whose type is not its format's")
        if self._is_writable and lane.group.watch:
            lane.group.watch.note(lane, site, self._storage, offset, self._element.stride, "read")
        return color_at(self._storage, self._element, offset, site.type.scalar.width)

    def write(self, lane: Lane, site: Site, place: Sequence[int], texel: Sequence[Value]) -> None:
        start = self._offset(site, place, 0)
        if self._word:
            store_scalar(
                lane, site, self._storage, start, self._word, _stored(self._element.fields[0], texel[0])
            )
            return
        for offset, codec, value in stores_of(self._element, texel):
            store_scalar(lane, site, self._storage, start + offset, codec, value)

    def pointer(self, site: Site, place: Sequence[int]) -> Address:
        whole = Region(self._storage, 0, len(self._storage.data))
        return Address(whole, self._offset(site, place, 0), site.type.pointee)
