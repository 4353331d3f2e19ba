"""Writes a shader's buffers and images as AmberScript, which cannot write to one once it is declared."""

import itertools
import math
import textwrap
from collections.abc import Iterator

from harness.bundles.amber_words import InexpressibleError, number
from harness.model import elements, execution
from harness.model.shader import (
    Buffer,
    Copy,
    Element,
    ExpectRanges,
    ExpectSame,
    ExpectValues,
    Field,
    Shader,
    Write,
)
from harness.readers.amber import copier

_TYPES = {("SFLOAT", 16): "float16", ("SFLOAT", 32): "float", ("SFLOAT", 64): "double"} | {
    (kind, bits): f"{prefix}int{bits}"
    for kind, prefix in (("SINT", ""), ("UINT", "u"))
    for bits in (8, 16, 32, 64)
}
_WORDS = elements.scalars("UINT", 32)
LEAST_NORMAL_HALF = 2.0**-14
_MOST_WORKGROUPS = 65535


def plain_element(own: Field, data: bytes) -> Element:
    """This kind of scalar, where Amber has it and gives back these bytes from their decimal values."""
    element = elements.scalars(own.kind, own.bits)
    if (own.kind, own.bits) in _TYPES and not len(data) % element.stride and _is_writable(element, data):
        return element
    return elements.scalars("UINT", 8 if len(data) % 4 else 32)


def _is_writable(element: Element, data: bytes) -> bool:
    """Amber has one NaN, and turns only normal numbers into halves."""
    first = element.fields[0]
    if first.kind != "SFLOAT" or not any(data):
        return True
    least = LEAST_NORMAL_HALF if first.bits == 16 else 0
    return all(not value or least <= abs(value) < math.inf for value in elements.unpack(element, data))


class Buffers:
    """A buffer that is written between runs becomes a new one."""

    def __init__(self, shader: Shader, prefix: str) -> None:
        self._shader, self._prefix, self._numbers = shader, prefix, itertools.count(1)
        self._memory = execution.initial_memory(shader)
        self._on_device: set[str] = set()
        #: What each buffer is called in the script now, and the type of its values there.
        self.names: dict[str, str] = {}
        self.elements: dict[str, Element] = {}
        #: The copies of buffers as other types, since the last command that could change any.
        self._views: dict[tuple[str, Element], str] = {}
        self._copier = ""
        #: Amber reads a buffer only as the type that it is declared with.
        ranged = {c.buffer for c in shader.commands if isinstance(c, ExpectRanges)}
        valued = (c for c in shader.commands if isinstance(c, ExpectValues) and c.buffer not in ranged)
        self._checked_as = {c.buffer: c.element.fields[0] for c in valued}
        measured = [c for c in shader.commands if isinstance(c, ExpectSame) and c.measure != "equal"]
        self._checked_as |= {
            n: stored_as(shader.buffers[n].element.fields[0]) for c in measured for n in (c.buffer, c.other)
        }

    def fresh(self, what: str) -> str:
        return f"{self._prefix}_{what}{next(self._numbers)}"

    def were_written(self, names: list[str]) -> None:
        self._on_device.update(names)
        self._views.clear()

    def change(self, command: Write | Copy) -> Iterator[str]:
        name = command.buffer
        if isinstance(command, Copy) and command.source in self._on_device:
            yield from self.declare(name)
            source, target = self.names[command.source], self.names[name]
            if self.are_alike(command.source, name):
                yield f"COPY {source} TO {target}"
            else:
                yield from self._copy(source, target, len(self._memory[name]))
            self.were_written([name])
            return
        is_whole = isinstance(command, Copy) or len(command.data) * command.times == len(self._memory[name])
        if name in self._on_device and not is_whole:
            raise InexpressibleError("a write to part of a buffer that a run has changed")
        execution.change(self._memory, command)
        self._on_device.discard(name)
        self.names.pop(name, None)
        self._views.clear()

    def are_alike(self, one: str, other: str) -> bool:
        """Whether Amber copies or compares the two, which are declared."""
        first, second = ((self.elements[n], self._shader.buffers[n].extent) for n in (one, other))
        return first == second

    def view(self, name: str, scalar: Element, lines: list[str]) -> str:
        """Returns the name of a buffer with the same bytes as such scalars. `lines` gains what makes it."""
        lines += self.declare(name)
        own, (field,) = self.elements[name], scalar.fields
        if (own.stride, own.fields[0].kind, own.fields[0].bits) == (scalar.stride, field.kind, field.bits):
            return self.names[name]
        if (field.kind, field.bits) not in _TYPES or _is_planar(self._shader.buffers[name]):
            raise InexpressibleError(f"an expectation of these {field.bits}-bit {field.kind} values")
        if (name, scalar) not in self._views:
            view = self._views[name, scalar] = self.fresh("view")
            size, type_ = len(self._memory[name]), _TYPES[field.kind, field.bits]
            lines.append(f"BUFFER {view} DATA_TYPE {type_} SIZE {-(-size // scalar.stride)} FILL 0")
            lines += self._copy(self.names[name], view, size)
        return self._views[name, scalar]

    def _copy(self, source: str, target: str, size: int) -> Iterator[str]:
        if size % 4 or copier.groups_for(size) > _MOST_WORKGROUPS:
            raise InexpressibleError(f"another type for a buffer of {size} bytes")
        if not self._copier:
            self._copier = self.fresh("copier")
            yield "# This shader is no part of the test. It copies words between buffers of different types."
            yield from (f"SHADER compute {self._copier} SPIRV-ASM TARGET_ENV spv1.0", copier.ASSEMBLY, "END")
        pipeline = self.fresh("copy")
        yield from (f"PIPELINE compute {pipeline}", f"  ATTACH {self._copier}")
        for binding, name in enumerate((source, target)):
            yield f"  BIND BUFFER {name} AS storage DESCRIPTOR_SET 0 BINDING {binding}"
        yield from ("END", f"RUN {pipeline} {copier.groups_for(size)} 1 1")

    def clear_values(self, attachments: list[str]) -> dict[str, float]:
        """By channel, what one `CLEAR` fills these with. Empty if it cannot, or one is already declared."""
        values: dict[str, float] = {}
        for name in attachments:
            element, data = self._shader.buffers[name].element, self._memory[name]
            texel = bytes(data[: element.stride])
            color = elements.unpack_color(element, texel)
            is_plain = all(f.channel in "DS" or (f.kind, f.bits) == ("UNORM", 8) for f in element.fields)
            is_even = data == texel * (len(data) // len(texel))
            if name in self.names or not (is_plain and is_even) or (color | values) != (values | color):
                return {}
            values |= color
        return values

    def declare(self, name: str, has_format: bool = False, is_cleared: bool = False) -> Iterator[str]:
        if name in self.names:
            return
        buffer, data = self._shader.buffers[name], bytes(self._memory[name])
        own = self.names[name] = self.fresh("image" if buffer.extent else "buffer")
        if buffer.extent or has_format:
            texel = elements.texel(buffer.format)
            element = elements.scalars("UINT", 8 * texel.stride) if "_PACK" in buffer.format else texel
            type_ = buffer.format
        else:
            element = plain_element(self._checked_as.get(name, buffer.element.fields[0]), data)
            type_ = _TYPES[element.fields[0].kind, element.fields[0].bits]
        self.elements[name] = element
        head = _image(own, buffer) if buffer.extent else f"BUFFER {own} DATA_TYPE {type_}"
        zeros = head + ("" if buffer.extent else f" SIZE {len(data) // element.stride}") + " FILL 0"
        if is_cleared or buffer.samples > 1:
            yield head
        elif _is_planar(buffer):
            raise InexpressibleError(f"the contents of a {buffer.format} image")
        elif not any(data):
            yield zeros
        elif _is_writable(element, data):
            yield from _data(head, element, data)
        else:
            words = self.fresh("buffer")
            yield from (zeros, *_data(f"BUFFER {words} DATA_TYPE uint32", _WORDS, data))
            yield from self._copy(words, own, len(data))


def stored_as(field: Field) -> Field:
    """The integer in which a normalised channel is kept, or else its own kind of number."""
    kind = field.kind if "FLOAT" in field.kind else "SINT" if field.kind in elements.SIGNED else "UINT"
    return Field(kind, field.bits, 0)


def _is_planar(buffer: Buffer) -> bool:
    """Amber keeps all depths and then all stencil values, where we keep whole texels."""
    return "_S8_" in buffer.format


def _image(name: str, image: Buffer) -> str:
    assert image.extent
    if image.view not in ("1D", "2D", "3D") or image.levels > 1:
        raise InexpressibleError("an image with layers or levels")
    sides = zip(("WIDTH", "HEIGHT", "DEPTH")[: int(image.view[0])], image.extent, strict=False)
    head = f"IMAGE {name} FORMAT {image.format} DIM_{image.view}"
    head += "".join(f" {side} {length}" for side, length in sides)
    return head + f" SAMPLES {image.samples}" * (image.samples > 1)


def _data(head: str, element: Element, data: bytes) -> Iterator[str]:
    numbers = " ".join(map(number, elements.unpack(element, data)))
    yield from (f"{head} DATA", *textwrap.wrap(numbers, 120, break_on_hyphens=False), "END")
