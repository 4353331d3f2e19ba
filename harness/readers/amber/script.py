"""A script while it is read: what both languages declare, and what their commands do."""

import dataclasses
import math
from dataclasses import dataclass, field

from fuzzcore import InputError
from fuzzcore.spirv.enums import StorageClass
from harness.model import elements, limits
from harness.model.shader import (
    Attribute,
    Binding,
    Buffer,
    Code,
    Command,
    DeviceAddress,
    Draw,
    Element,
    Run,
    Shader,
    Stage,
    State,
    Write,
)
from harness.readers import geometry, reflection
from harness.readers.amber.linking import check_bindings, entry_point, with_uniform_facts
from harness.readers.modules import Checked
from harness.readers.pipelines import partners
from harness.readers.reflection import number_kind

DEFAULT_COLOR_FORMAT = "B8G8R8A8_UNORM"
_DEFAULT_DEPTH_FORMAT = "D32_SFLOAT_S8_UINT"
_DEFAULT_STATE: State = {
    "depthCompareOp": "COMPARE_OP_ALWAYS",
    "srcColorBlendFactor": "BLEND_FACTOR_ONE",
    "srcAlphaBlendFactor": "BLEND_FACTOR_ONE",
    **{f"{face}.compareOp": "COMPARE_OP_ALWAYS" for face in ("front", "back")},
    **{f"{face}.{mask}Mask": 0xFF for face in ("front", "back") for mask in ("compare", "write")},
}
#: Extensions that became part of Vulkan, so that a driver need not list them.
_PROMOTED = {
    "Vulkan 1.1": "get_physical_device_properties2 storage_buffer_storage_class variable_pointers",
    "Vulkan 1.2": "spirv_1_4 shader_float_controls",
}
TOPOLOGIES = (
    *(
        "POINT_LIST",
        "LINE_LIST",
        "LINE_STRIP",
        "TRIANGLE_LIST",
        "TRIANGLE_STRIP",
        "TRIANGLE_FAN",
        "PATCH_LIST",
    ),
    *(f"{shape}_{order}_WITH_ADJACENCY" for shape in ("LINE", "TRIANGLE") for order in ("LIST", "STRIP")),
)


@dataclass
class Pipeline:
    is_graphics: bool
    stages: dict[str, Stage] = field(default_factory=dict)
    bindings: dict[tuple[int, int], Binding] = field(default_factory=dict)
    push_constants: str = ""
    addresses: tuple[DeviceAddress, ...] = ()
    attributes: dict[int, Attribute] = field(default_factory=dict)
    indices: str = ""
    colors: dict[int, str] = field(default_factory=dict)
    #: The level of each attachment that is not drawn at level 0.
    levels: dict[str, int] = field(default_factory=dict)
    depth_stencil: str = ""
    size: tuple[int, int] = (250, 250)
    viewport: tuple[float, float, float, float, float, float] | None = None
    state: State = field(default_factory=lambda: dict(_DEFAULT_STATE))
    clear_color: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)
    clear_depth: float = 1.0
    clear_stencil: int = 0


class Script:
    def __init__(self) -> None:
        self.codes: dict[str, Code] = {}
        self.modules: dict[str, Checked] = {}
        self.buffers: dict[str, Buffer] = {}
        self.commands: list[Command] = []
        self.needs: list[str] = []
        self.notes: list[str] = []
        self._lines: list[int] = []
        self._bytes = 0
        self._attached: set[str] = set()

    # Declarations

    def add_module(self, name: str, module: Checked | None) -> None:
        """None is the passthrough vertex shader."""
        if name in self.codes:
            raise InputError(f"the shader {name} is declared twice")
        self.codes[name] = Code(module.spirv) if module else partners.passthrough()
        if module:
            self.modules[name] = module
            self.notes += module.notes

    def require(self, name: str) -> None:
        """A feature, a property or an extension, as Amber names it."""
        promoted = [
            version for version, names in _PROMOTED.items() if name.removeprefix("VK_KHR_") in names.split()
        ]
        plain = name if name.startswith("SubgroupSupported") else name.rpartition(".")[2]
        if plain == "robustBufferAccess":
            raise InputError("robustBufferAccess is not supported: the runner keeps it off")
        self.needs.append("|".join([plain, *promoted]))

    def reserve(self, size: int) -> None:
        """Call it before the bytes are made."""
        self._bytes += size
        limits.check("the size of the buffers", self._bytes, limits.BUFFER_BYTES)

    def buffer(self, name: str) -> Buffer:
        if name not in self.buffers:
            raise InputError(f"no buffer is named {name!r:.40}")
        return self.buffers[name]

    def update(self, name: str, **changes: object) -> None:
        self.buffers[name] = dataclasses.replace(self.buffers[name], **changes)  # type: ignore[arg-type]

    def grow(self, name: str, size: int) -> None:
        data = self.buffers[name].data
        if size > len(data):
            self.reserve(size - len(data))
            self.update(name, data=data.ljust(size, b"\0"))

    def as_texels(self, name: str) -> None:
        """Drop the padding of three channels, which an image does not have."""
        buffer = self.buffer(name)
        if not buffer.format:
            raise InputError(f"{name} has no format that an image can have")
        texel, stride = elements.texel(buffer.format), buffer.element.stride
        if stride != texel.stride:
            data = b"".join(buffer.data[n : n + texel.stride] for n in range(0, len(buffer.data), stride))
            self.update(name, data=data, element=Element(buffer.element.fields, texel.stride))

    def as_image(self, name: str, extent: tuple[int, int, int]) -> None:
        limits.check("the side of an image", max(extent), limits.IMAGE_SIDE)
        self.as_texels(name)
        buffer = self.buffers[name]
        if buffer.levels > max(extent).bit_length():
            raise InputError(f"{name} is too small for {buffer.levels} levels")
        size = (
            sum(map(math.prod, elements.level_extents(extent, buffer.levels, buffer.view)))
            * buffer.element.stride
        )
        if len(buffer.data) > size:
            raise InputError(f"{name} has {len(buffer.data)} bytes of data, and room for {size}")
        self.grow(name, size)
        self.update(name, extent=extent, element=elements.texel(buffer.format))

    def new_attachment(self, name: str, format_: str) -> str:
        self.buffers.setdefault(name, Buffer(b"", elements.texel(format_), format_))
        return name

    def size_attachments(self, pipeline: Pipeline, title: str) -> None:
        """Give a graphics pipeline the attachments that it lacks, and their size."""
        width, height = pipeline.size
        if not pipeline.colors:
            name = "framebuffer" if "framebuffer" not in self.buffers else f"framebuffer of {title}"
            pipeline.colors[0] = self.new_attachment(name, DEFAULT_COLOR_FORMAT)
        if not pipeline.depth_stencil and any(
            pipeline.state.get(f"{n}TestEnable") for n in ("depth", "stencil")
        ):
            pipeline.depth_stencil = self.new_attachment(f"depth of {title}", _DEFAULT_DEPTH_FORMAT)
        for name in filter(None, (*pipeline.colors.values(), pipeline.depth_stencil)):
            level, image = pipeline.levels.get(name, 0), self.buffers[name]
            is_depth = image.element.fields[0].channel in ("D", "S")
            if is_depth != (name == pipeline.depth_stencil) or image.view != "2D" or level >= image.levels:
                raise InputError(f"{name} cannot be this attachment")
            if image.samples > 1:
                raise InputError("a multisampled attachment is not supported")
            if image.extent is None or (name not in self._attached and not any(image.data)):
                self.update(name, data=image.data if any(image.data) else b"")
                self.as_image(name, (width << level, height << level, 1))
            elif image.extent[0] >> level < width or image.extent[1] >> level < height:
                raise InputError(f"{name} is smaller than the framebuffer of {width}x{height}")
            self._attached.add(name)

    # Commands

    def add(self, line: int, *commands: Command, before: int = 0) -> None:
        """They go in front of the last `before` commands."""
        limits.check("the number of commands", len(self.commands) + len(commands), limits.COMMANDS)
        at = len(self.commands) - before
        self.commands[at:at], self._lines[at:at] = commands, [line] * len(commands)

    def clear(self, line: int, pipeline: Pipeline) -> None:
        for name in filter(None, (*pipeline.colors.values(), pipeline.depth_stencil)):
            image = self.buffers[name]
            assert image.extent
            values = (*pipeline.clear_color, pipeline.clear_depth, pipeline.clear_stencil)
            texel = elements.pack_color(image.element, "RGBADS", values)
            *above, own = map(
                math.prod, elements.level_extents(image.extent, pipeline.levels.get(name, 0) + 1, "2D")
            )
            self.add(line, Write(name, sum(above) * len(texel), texel, own))

    def dispatch(self, line: int, pipeline: Pipeline, groups: tuple[int, int, int]) -> None:
        limits.check("the number of workgroups", math.prod(groups), limits.WORKGROUPS)
        if "COMPUTE" not in pipeline.stages:
            raise InputError("the pipeline has no compute shader")
        stages, bindings = (pipeline.stages["COMPUTE"],), tuple(pipeline.bindings.values())
        self.add(
            line, Run(stages, bindings, pipeline.push_constants, groups=groups, addresses=pipeline.addresses)
        )

    def draw_rectangle(
        self, line: int, pipeline: Pipeline, box: list[float], cells: tuple[int, int] | None = None
    ) -> None:
        """`box` is x, y, width and height, in clip coordinates."""
        name = f"rectangle {box} {cells}"
        if name not in self.buffers:
            self.reserve(48 * math.prod(cells or ()))
            self.buffers[name] = geometry.rectangle(box[0], box[1], box[2], box[3], cells)
        self.draw(line, pipeline, geometry.draw_of(name, cells))

    def draw_array(self, line: int, pipeline: Pipeline, draw: Draw, indexed: bool) -> None:
        """A count of 0 takes all that there is."""
        attributes = tuple(pipeline.attributes.values())
        vertices = min((self._capacity(a) for a in attributes if not a.per_instance), default=None)
        instances = min((self._capacity(a) for a in attributes if a.per_instance), default=math.inf)
        indices, available = "", vertices
        if indexed:
            indices, values = self._indices(pipeline)
            available = len(values)
            restart = 0xFFFFFFFF if pipeline.state.get("primitiveRestartEnable") else None
            used = [draw.first + value for value in values[: draw.count or None] if value != restart]
            if vertices is not None and max(used, default=0) >= vertices:
                raise InputError(f"an index is past the {vertices} vertices that there are")
        count = draw.count or (available or 0) - draw.first
        if count <= 0 or (available is not None and (0 if indexed else draw.first) + count > available):
            raise InputError(
                f"the draw needs more than the {available or 0} vertices or indices that there are"
            )
        if draw.first_instance + draw.instances > instances:
            raise InputError(f"the draw needs more than the {instances} instances that there are")
        limits.check("the number of vertices", count * draw.instances, limits.WORKGROUPS)
        self.draw(
            line, pipeline, dataclasses.replace(draw, count=count, attributes=attributes, indices=indices)
        )

    def draw(self, line: int, pipeline: Pipeline, draw: Draw) -> None:
        stages = tuple(stage for stage in pipeline.stages.values() if stage.stage != "COMPUTE")
        if "VERTEX" not in pipeline.stages:
            raise InputError("the pipeline has no vertex shader")
        if (draw.topology == "PATCH_LIST") != ("TESSELLATION_CONTROL" in pipeline.stages):
            raise InputError("tessellation shaders and the topology PATCH_LIST go only together")
        draw = dataclasses.replace(
            draw,
            attributes=draw.attributes + self._missing_attributes(line, pipeline.stages["VERTEX"], draw),
            colors=dict(pipeline.colors),
            levels=dict(pipeline.levels),
            depth_stencil=pipeline.depth_stencil,
            size=pipeline.size,
            viewport=pipeline.viewport,
            state=dict(pipeline.state),
        )
        bindings = tuple(pipeline.bindings.values())
        self.add(line, Run(stages, bindings, pipeline.push_constants, draw, addresses=pipeline.addresses))

    def _capacity(self, attribute: Attribute) -> int:
        room = (
            len(self.buffers[attribute.buffer].data)
            - attribute.offset
            - elements.texel(attribute.format).stride
        )
        return max(0, room // attribute.stride + 1)

    def _indices(self, pipeline: Pipeline) -> tuple[str, list[int]]:
        """Widened to 32 bits."""
        if not pipeline.indices:
            raise InputError("an indexed draw needs index data")
        source, name = self.buffers[pipeline.indices], f"indices of {pipeline.indices}"
        if any(field.kind not in ("UINT", "SINT") for field in source.element.fields):
            raise InputError("indices have to be integers")
        values = [int(value) & 0xFFFFFFFF for value in elements.unpack(source.element, source.data)]
        element = elements.scalars("UINT", 32)
        self.buffers[name] = Buffer(elements.pack(element, values), element)
        return name, values

    def _missing_attributes(self, line: int, vertex: Stage, draw: Draw) -> tuple[Attribute, ...]:
        """Zeros for the inputs that have no data, since reading those is undefined."""
        module, given = self.modules.get(vertex.code), {attribute.location for attribute in draw.attributes}
        if module is None:
            if 0 not in given:
                raise InputError("the passthrough shader needs vertex data at location 0")
            return ()
        missing = {}
        for varying in reflection.varyings(module.index, entry_point(module, vertex), StorageClass.Input):
            if varying.location not in given:
                self.buffers["zeros of ours"] = Buffer(bytes(32), elements.scalars("UINT", 32))
                format_ = elements.vector_format(number_kind(varying.type), varying.type.scalar.width, 4)
                missing[varying.location] = Attribute(varying.location, "zeros of ours", format_, 0)
                self.notes.append(f"line {line}: the vertex input at location {varying.location} gets zeros")
        return tuple(missing.values())

    def finish(self) -> Shader:
        if not self.codes and not self.commands:
            raise InputError("the script is empty")
        used: dict[str, None] = {}
        for line, command in zip(self._lines, self.commands, strict=True):
            if isinstance(command, Run):
                used |= dict.fromkeys(stage.code for stage in command.stages)
                try:
                    check_bindings(command, self.modules, self.buffers)
                except InputError as error:
                    raise InputError(error.cause, place=f"line {line}") from None
        # A shader that nothing runs is not worth fuzzing, unless nothing runs at all.
        codes = {name: code for name, code in self.codes.items() if name in used or not used}
        subject = next((name for name, code in reversed(codes.items()) if code.is_users), "")
        needs, notes = tuple(dict.fromkeys(self.needs)), tuple(dict.fromkeys(self.notes))
        shader = Shader(codes, subject, self.buffers, tuple(self.commands), needs, notes=notes)
        return with_uniform_facts(shader, self.modules)
