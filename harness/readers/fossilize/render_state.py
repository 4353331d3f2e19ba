"""A recorded pipeline's attachments and fixed-function state, on which a driver specialises its shaders."""

# ruff: noqa: RUF012 (pydantic copies the defaults of a record)

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Field, NonNegativeInt

from fuzzcore import InputError
from harness.model import elements
from harness.model.shader import FRAMEBUFFER, Buffer, Shader, State
from harness.readers.fossilize import enumerants
from harness.readers.fossilize.container import Archives, Tag
from harness.readers.fossilize.records import NONE, DynamicState, Extension, Record, read_record, validated
from harness.system.files import whole_number

_SIDE = 16
_UNUSED = 0xFFFFFFFF
_FACE = ("compareOp", "failOp", "passOp", "depthFailOp", "compareMask", "writeMask", "reference")
#: Each switch, and the fields that mean something only if it is on.
_SWITCHES = {
    **dict.fromkeys(("primitiveRestartEnable", "rasterizerDiscardEnable", "depthClampEnable"), ()),
    **dict.fromkeys(("alphaToCoverageEnable", "alphaToOneEnable"), ()),
    "sampleShadingEnable": ("minSampleShading",),
    "depthBiasEnable": ("depthBiasConstantFactor", "depthBiasClamp", "depthBiasSlopeFactor"),
    "depthTestEnable": ("depthWriteEnable", "depthCompareOp"),
    "depthBoundsTestEnable": ("minDepthBounds", "maxDepthBounds"),
    "stencilTestEnable": tuple(f"{face}.{name}" for face in ("front", "back") for name in _FACE),
    "logicOpEnable": ("logicOp",),
    "blendEnable": tuple(name for name in enumerants.OF_FIELD if "Blend" in name),
}
_ALWAYS = ("polygonMode", "cullMode", "frontFace", "lineWidth", "rasterizationSamples", "colorWriteMask")
_FLOATS = {"lineWidth"}.union(
    *(_SWITCHES[f"{n}Enable"] for n in ("sampleShading", "depthBias", "depthBoundsTest"))
)
#: The most of each mask or count. Any other is a word.
_MOST = {"cullMode": 3, "colorWriteMask": 0xF, "rasterizationSamples": 64}
#: The `VkDynamicState`s whose recorded value may be invalid, or may hide the fragment shader.
_DYNAMIC = {2: "lineWidth", 1000377001: "rasterizerDiscardEnable", 1000455012: "colorWriteMask"}
_PARTS = (
    "inputAssemblyState",
    "rasterizationState",
    "multisampleState",
    "depthStencilState",
    "colorBlendState",
)


class _Pipeline(Record):
    render_pass: str = NONE
    subpass: NonNegativeInt = 0
    p_next: list[Extension] = []
    dynamic_state: DynamicState = DynamicState()
    input_assembly_state: dict[str, Any] = {}
    rasterization_state: dict[str, Any] = {}
    multisample_state: dict[str, Any] = {}
    depth_stencil_state: dict[str, Any] = {}
    color_blend_state: dict[str, Any] = {}


class _Nested(Record):
    front: dict[str, Any] = {}
    back: dict[str, Any] = {}
    attachments: Annotated[list[dict[str, Any]], Field(max_length=32)] = []


class _Reference(Record):
    attachment: NonNegativeInt = _UNUSED


class _Subpass(Record):
    color_attachments: Annotated[list[_Reference], Field(max_length=32)] = []
    depth_stencil_attachment: _Reference = _Reference()


class _Attachment(Record):
    format: int


class _RenderPass(Record):
    attachments: list[_Attachment] = []
    subpasses: list[_Subpass] = []


@dataclass(frozen=True)
class RenderState:
    state: State
    #: "" if none is recorded.
    topology: str
    #: The format at each location. None if no attachments are recorded, as in some libraries.
    colors: dict[int, str] | None
    depth_stencil: str

    def applied_to(self, shader: Shader) -> Shader:
        """Returns the shader with this state. The interpreter cannot follow it, so it is only compiled."""
        (run,) = shader.runs
        assert run.draw
        draw, samples = run.draw, int(self.state.get("rasterizationSamples", 1))
        ours = {location: shader.buffers[name].format for location, name in draw.colors.items()}
        formats = ours if self.colors is None else self.colors
        colors = {location: FRAMEBUFFER + f"{location or ''}" for location in formats}
        attached = {colors[location]: format_ for location, format_ in formats.items()}
        attached |= {"depth": self.depth_stencil} if self.depth_stencil else {}
        buffers = {
            name: buffer for name, buffer in shader.buffers.items() if name not in draw.colors.values()
        }
        for name, format_ in attached.items():
            texel = elements.texel(format_)
            data = bytes(texel.stride * _SIDE * _SIDE)
            buffers[name] = Buffer(data, texel, format_, (_SIDE, _SIDE, 1), samples=samples)
        is_kept = not self.topology or "PATCH_LIST" in (self.topology, draw.topology)
        draw = dataclasses.replace(
            draw,
            topology=draw.topology if is_kept else self.topology,
            colors=colors,
            depth_stencil="depth" if self.depth_stencil else "",
            size=(_SIDE, _SIDE),
            state={name: v for name, v in draw.state.items() if name != "colorWriteMask"} | self.state,
        )
        commands = (dataclasses.replace(run, draw=draw),)
        return dataclasses.replace(
            shader,
            buffers=buffers,
            commands=commands,
            inputs="made_up",
            mode="compile",
            may_crop=False,
            why_not_run="the interpreter does not follow the recorded render state",
        )


def is_recorded(fields: Mapping[str, Any]) -> bool:
    return any(part in fields for part in _PARTS)


def render_state(archives: Archives, name: str, fields: Mapping[str, Any]) -> RenderState:
    """`fields` are those of a pipeline and of its libraries."""
    pipeline = validated(_Pipeline, fields, Tag.GRAPHICS, name)
    flat = {key: value for part in _PARTS for key, value in fields.get(part, {}).items()}
    nested = validated(_Nested, flat, Tag.GRAPHICS, name)
    flat |= {f"{face}.{key}": v for face in ("front", "back") for key, v in getattr(nested, face).items()}
    dynamic = {_DYNAMIC.get(number) for number in pipeline.dynamic_state.dynamic_state}
    state, *blends = (
        _state({key: value for key, value in part.items() if key not in dynamic})
        for part in (flat, *nested.attachments)
    )
    if any(blend != blends[0] for blend in blends):
        state |= {f"{n}.{key}": value for n, blend in enumerate(blends) for key, value in blend.items()}
    elif blends:
        state |= blends[0]
    if int(state.get("rasterizationSamples", 1)).bit_count() != 1:
        raise InputError("the number of samples has to be a power of two")
    topology = _name("topology", flat["topology"], enumerants.TOPOLOGIES) if "topology" in flat else ""
    *numbers, depth = _attachment_formats(archives, pipeline)
    colors = {n: format_name(number) for n, number in enumerate(numbers) if number}
    is_known = colors or "colorBlendState" in fields or depth
    return RenderState(state, topology, colors if is_known else None, format_name(depth))


def format_name(number: int) -> str:
    return _name("format", number, enumerants.FORMATS)


def _attachment_formats(archives: Archives, pipeline: _Pipeline) -> list[int]:
    """Those of the colours, and last that of depth and stencil. 0 is none."""
    if pipeline.render_pass == NONE:
        colors = max((each.color_attachment_formats for each in pipeline.p_next), key=len, default=[])
        depths = (each.depth_attachment_format or each.stencil_attachment_format for each in pipeline.p_next)
        return [*colors, max(depths, default=0)]
    found = read_record(archives, Tag.RENDER_PASS, pipeline.render_pass, _RenderPass)
    try:
        subpass = found.subpasses[pipeline.subpass]
        used = [each.attachment for each in (*subpass.color_attachments, subpass.depth_stencil_attachment)]
        return [0 if n == _UNUSED else found.attachments[n].format for n in used]
    except IndexError:
        raise InputError("its render pass lacks its subpass, or an attachment of that") from None


def _state(recorded: Mapping[str, Any]) -> State:
    names = list(_ALWAYS)
    for switch, governed in _SWITCHES.items():
        names += (switch, *governed) if recorded.get(switch) else ()
    return {name: _value(name, recorded[name]) for name in names if name in recorded}


def _value(name: str, value: object) -> bool | int | float | str:
    if name.endswith("Enable"):
        return bool(value)
    if known := enumerants.OF_FIELD.get(name.rpartition(".")[2]):
        return _name(name, value, known)
    if name not in _FLOATS:
        return whole_number(value, name, most=_MOST.get(name, 0xFFFFFFFF))
    if not isinstance(value, int | float) or not abs(value) < 1e30:
        raise InputError(f"expected a number, not {value!r:.40}", place=name)
    return float(value)


def _name(what: str, value: object, known: Sequence[str]) -> str:
    number = whole_number(value, what)
    if number >= len(known):
        raise InputError(f"its {what} {number} is not supported")
    return known[number]
