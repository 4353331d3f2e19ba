"""Conversions, bit casts and packing."""

import math
from collections.abc import Sequence

from fuzzcore.interpreter.floats import FORMATS, NOT_FINITE, Arithmetic
from fuzzcore.interpreter.semantics.float_operations import stepped
from fuzzcore.interpreter.site import GLSL, PURE, Meaning, Site, means, on_known
from fuzzcore.interpreter.storage import Codec, doubt_of_bits
from fuzzcore.interpreter.values import (
    Approx,
    Cause,
    Unknown,
    Value,
    between,
    bounds,
    doubt_in,
    scalars,
    signed,
    tainted,
    typical,
)
from fuzzcore.spirv.enums import Glsl, Op

OFF_BY_ONE = "a packed part, which the conformance suite lets be off by one"
#: The bits of each part, and whether it is signed.
_PACKS = {Glsl.PackSnorm4x8: (8, True), Glsl.PackUnorm4x8: (8, False)}
_PACKS |= {Glsl.PackSnorm2x16: (16, True), Glsl.PackUnorm2x16: (16, False)}
_UNPACKS = {Glsl.UnpackSnorm4x8: (8, True), Glsl.UnpackUnorm4x8: (8, False)}
_UNPACKS |= {Glsl.UnpackSnorm2x16: (16, True), Glsl.UnpackUnorm2x16: (16, False)}


@means(PURE, Op.UConvert, Op.SConvert)
def resize(site: Site) -> Meaning:
    width, mask = site.operand_type(0).scalar.width, (1 << site.type.scalar.width) - 1
    is_signed = site.opcode == Op.SConvert
    return site.each(on_known(lambda a: (signed(a, width) if is_signed else a) & mask))


@means(PURE, Op.ConvertSToF, Op.ConvertUToF)
def to_float(site: Site) -> Meaning:
    m, width, is_signed = site.arithmetic(), site.operand_type(0).scalar.width, site.opcode == Op.ConvertSToF

    exact_below = 1 << min(24, FORMATS[m.width].bits)

    def compute(a: int) -> Value:
        whole = signed(a, width) if is_signed else a
        number = float(whole)
        rounding = 0 if number == whole else 0.5
        return number if abs(number) < exact_below else m.result(number, number, number, rounding)

    return site.each(on_known(compute))


@means(PURE, Op.ConvertFToS, Op.ConvertFToU)
def to_integer(site: Site) -> Meaning:
    m, width = site.arithmetic(site.operand_type(0)), site.type.scalar.width
    least, mask = -(site.opcode == Op.ConvertFToS) << width - 1, (1 << width) - 1

    def compute(a: Value) -> Value:
        whole = stepped(site, m, math.trunc, a)
        number = typical(whole)
        if not least <= number <= least + mask:
            if whole.__class__ is Unknown and whole.doubt.cause == Cause.UNDEFINED:
                return Unknown(0, whole.doubt)
            return Unknown(0, site.stray(f"{typical(a):g} does not fit the integer type"))
        if whole.__class__ is Approx:
            whole = m.varying(whole, "an integer made of a float that may vary by more than one")
        return Unknown(int(number) & mask, whole.doubt) if whole.__class__ is Unknown else int(number) & mask

    return site.each(compute)


def _narrowed(wide: Arithmetic, narrow: Arithmetic, a: Value) -> Value:
    return narrow.monotone(float, a if a.__class__ is Unknown else between(float(typical(a)), *wide.span(a)))


@means(PURE, Op.FConvert)
def convert_float(site: Site) -> Meaning:
    source, target = site.arithmetic(site.operand_type(0)), site.arithmetic()
    return site.each(lambda a: _narrowed(source, target, a))


@means(PURE, Op.QuantizeToF16)
def quantize(site: Site) -> Meaning:
    single, half = site.arithmetic(), Arithmetic(16, site.doubt)
    return site.each(lambda a: _narrowed(single, half, a))


def _recast(site: Site, source: Codec, target: Codec, parts: Sequence[Value]) -> list[Value]:
    """The first part has the lowest bits."""
    data = b"".join(source.encode(typical(part)) for part in parts)
    if source.is_float:
        parts = [_as_bits(site, part) for part in parts]
    found = []
    for start in range(0, len(data), target.size):
        value = target.decode(data[start : start + target.size])
        overlapping = parts[start // source.size : (start + target.size - 1) // source.size + 1]
        doubt = doubt_in(overlapping)
        if doubt and source.size == target.size and (origin := overlapping[0].source) is not None:
            found.append(origin if target.is_float else Unknown(value, doubt, source=origin))
        else:
            found.append(tainted(value, doubt))
    return found


def _as_bits(site: Site, x: Value) -> Value:
    """`Unknown` unless every driver has the same bits."""
    doubt = None if x.__class__ is Unknown else doubt_of_bits(x)
    if doubt is None:
        return x
    return Unknown(0, site.doubt(doubt.cause, doubt.text), source=x if math.isfinite(typical(x)) else None)


@means(PURE, Op.Bitcast)
@means(GLSL, Glsl.PackDouble2x32, Glsl.UnpackDouble2x32)
def bitcast(site: Site) -> Meaning:
    if site.type.is_pointer or site.operand_type(0).is_pointer:
        site.refuse("a cast of a pointer")
    source, target, is_vector = Codec.of(site.operand_type(0)), Codec.of(site.type), site.type.is_vector
    if source == target:
        return lambda value: value

    def compute(value: Value) -> Value:
        found = _recast(site, source, target, list(scalars(value)))
        return tuple(found) if is_vector else found[0]

    return compute


@means(GLSL, Glsl.PackHalf2x16)
def pack_half(site: Site) -> Meaning:
    single, half = site.arithmetic(site.operand_type(0)), Arithmetic(16, site.doubt)
    return lambda pair: _recast(
        site, Codec(True, 2), Codec(False, 4), [_narrowed(single, half, x) for x in pair]
    )[0]


@means(GLSL, Glsl.UnpackHalf2x16)
def unpack_half(site: Site) -> Meaning:
    def widened(x: Value) -> Value:
        if x.__class__ is float and not math.isfinite(x):
            return Unknown(x, site.doubt(Cause.VARIES, NOT_FINITE))
        return between(x, *FORMATS[16].outward(x, x)) if x.__class__ is float else x

    return lambda word: tuple(map(widened, _recast(site, Codec(False, 4), Codec(True, 2), [word])))


@means(GLSL, *_PACKS)
def pack(site: Site) -> Meaning:
    m, (bits, is_signed) = site.arithmetic(site.operand_type(0)), _PACKS[site.opcode]
    scale = float((1 << bits - is_signed) - 1)

    off_by_one = site.doubt(Cause.VARIES, OFF_BY_ONE)

    # By their definitions, packing undoes unpacking.
    is_round_trip = _UNPACKS.get(site.glsl_maker(0)) == (bits, is_signed)

    def part(x: Value) -> Value:
        scaled = m.multiply(m.minimum(m.maximum(x, -1.0 if is_signed else 0.0), 1.0), scale)
        number = round(typical(scaled)) & (1 << bits) - 1
        if scaled.__class__ is Unknown:
            return Unknown(number, scaled.doubt)
        low, high = bounds(scaled)
        if is_round_trip and number == math.ceil(low - 0.5) % (1 << bits) == math.floor(high + 0.5) % (
            1 << bits
        ):
            return number
        least, most = (
            max(math.ceil(low - 1.5), -is_signed << bits - 1),
            min(math.floor(high + 1.5), int(scale)),
        )
        return Unknown(
            number, off_by_one, (least % (1 << bits), most % (1 << bits)) if most < 0 else (least, most)
        )

    def compute(vector: Value) -> Value:
        parts = [part(x) for x in vector]
        (word,) = _recast(site, Codec(False, bits // 8), Codec(False, 4), parts)
        if word.__class__ is Unknown and all(each.__class__ is int or each.bounds for each in parts):
            word.parts = parts
        return word

    return compute


@means(GLSL, *_UNPACKS)
def unpack(site: Site) -> Meaning:
    m, (bits, is_signed) = site.arithmetic(), _UNPACKS[site.opcode]
    scale = float((1 << bits - is_signed) - 1)

    @on_known
    def part(n: int) -> Value:
        """The conformance suite allows the division's error to a part that is clamped, too."""
        return m.divide(max(float(signed(n, bits) if is_signed else n), -scale), scale)

    return lambda word: tuple(map(part, _recast(site, Codec(False, 4), Codec(False, bits // 8), [word])))
