"""The types of a script's data, and their layouts under std140 and std430."""

import dataclasses
import re
from dataclasses import dataclass

from fuzzcore import InputError
from harness.model import elements, limits
from harness.model.shader import Element, Field

_SCALARS = {"float16": ("SFLOAT", 16), "float": ("SFLOAT", 32), "double": ("SFLOAT", 64)} | {
    f"{prefix}int{bits}": (kind, bits)
    for prefix, kind in (("", "SINT"), ("u", "UINT"))
    for bits in (8, 16, 32, 64)
}
_AMBER_TYPE = re.compile(r"(?:vec([2-4])<(\w+)>|mat([2-4])x([2-4])<(\w+)>|(\w+))(\[\])?")
_GLSL_TYPE = re.compile(r"(d|f16|[iu](?:8|16|64)?)?(?:vec([2-4])?|(mat)(?:([2-4])(?:x([2-4]))?)?)")
_MOST_FIELDS = 1 << 16


@dataclass(frozen=True)
class Member:
    type: "DataType"
    offset: int | None = None


@dataclass(frozen=True)
class DataType:
    """A scalar, a vector or a matrix; or a struct, if it has members."""

    kind: str = ""
    bits: int = 0
    rows: int = 1
    columns: int = 1
    is_array: bool = False
    members: tuple[Member, ...] = ()
    stride: int | None = None
    depth: int = 0
    size: int = 1

    @property
    def format(self) -> str:
        """The Vulkan format with the same numbers, if there is one."""
        is_vector = not self.members and self.columns == 1
        return elements.vector_format(self.kind, self.bits, self.rows) if is_vector else ""

    def element(self, std140: bool) -> Element:
        fields, size, alignment = self._layout(std140)
        return Element(tuple(fields), _round_up(size, alignment))

    def _layout(self, std140: bool) -> tuple[list[Field], int, int]:
        """The fields, the size and the alignment."""
        least = 16 if std140 and (self.is_array or self.members or self.columns > 1) else 1
        if not self.members:
            width = self.bits // 8
            alignment = max(least, width * (self.rows + (self.rows == 3)))
            offsets = [c * alignment + r * width for c in range(self.columns) for r in range(self.rows)]
            size = self.columns * alignment if self.columns > 1 else self.rows * width
            return [Field(self.kind, self.bits, 8 * offset) for offset in offsets], size, alignment
        fields: list[Field] = []
        end, alignment = 0, least
        for member in self.members:
            inner, size, needed = member.type._layout(std140)
            start = _round_up(end, needed) if member.offset is None else member.offset
            if start < end:
                raise InputError(f"the member at offset {start} overlaps the one before it")
            fields += [dataclasses.replace(field, offset=field.offset + 8 * start) for field in inner]
            end, alignment = start + size, max(alignment, needed)
        if self.stride is not None and self.stride < end:
            raise InputError(f"the stride {self.stride} is less than the struct's {end} bytes")
        limits.check("the size of a struct", self.stride or end, limits.MIB)
        return fields, self.stride or _round_up(end, alignment), 1 if self.stride else alignment


def _round_up(size: int, alignment: int) -> int:
    return -(-size // alignment) * alignment


def struct_of(members: list[Member], stride: int | None) -> DataType:
    if not members:
        raise InputError("a struct needs a member")
    depth, size = 1 + max(m.type.depth for m in members), sum(m.type.size for m in members)
    limits.check("the nesting of types", depth, limits.TYPE_NESTING)
    limits.check("the number of values in a struct", size, _MOST_FIELDS)
    return DataType(members=tuple(members), stride=stride, depth=depth, size=size)


def amber_type(word: str) -> DataType | None:
    """Such as `uint32`, `vec3<float>[]` or `mat2x3<float>`."""
    found = _AMBER_TYPE.fullmatch(word)
    scalar = _SCALARS.get(found[2] or found[5] or found[6]) if found else None
    if not (found and scalar):
        return None
    rows, columns = int(found[1] or found[4] or 1), int(found[3] or 1)
    return DataType(*scalar, rows, columns, bool(found[7]), size=rows * columns)


def glsl_type(word: str) -> DataType:
    """Such as `uint8_t`, `ivec3` or `dmat2x3`."""
    scalar = _SCALARS.get({"int": "int32", "uint": "uint32"}.get(word, word.removesuffix("_t")))
    if scalar:
        return DataType(*scalar)
    found = _GLSL_TYPE.fullmatch(word)
    if found is None:
        raise InputError(f"unknown data type {word!r:.40}")
    prefix = found[1] or "f"
    kind = {"i": "SINT", "u": "UINT"}.get(prefix[0], "SFLOAT")
    bits = 64 if prefix == "d" else int(prefix[1:] or 32)
    columns = int(found[4] or 1)
    return DataType(kind, bits, int(found[2] or found[5] or columns), columns)


def format_data(format_: str, padded: bool) -> Element:
    """How a script writes texels: a packed one as one number, and three channels padded to four."""
    texel = elements.texel(format_)
    if "_PACK" in format_:
        return elements.scalars("UINT", 8 * texel.stride)
    return Element(texel.fields, texel.stride // 3 * 4) if padded and len(texel.fields) == 3 else texel
