"""A recorded pipeline: its stages, its layout and its vertex input, with those of its libraries."""

# ruff: noqa: RUF012 (pydantic copies the defaults of a record)

import contextlib
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import Base64Bytes, Field, NonNegativeInt

from fuzzcore import InputError
from harness.model import elements
from harness.model.result import UnsupportedError
from harness.model.shader import MESH_STAGES, Attribute, Stage
from harness.readers import reflection
from harness.readers.fossilize.container import Archives, Tag, words_from
from harness.readers.fossilize.records import (
    NONE,
    DynamicState,
    Extension,
    Record,
    read_fields,
    read_record,
    validated,
)
from harness.readers.fossilize.render_state import format_name
from harness.readers.modules import check_module
from harness.readers.pipelines.built_ins import with_matching_built_ins
from harness.readers.pipelines.parts import Part, Parts
from harness.system.config import Tools

PIPELINES = (Tag.GRAPHICS, Tag.COMPUTE)
#: By the number of its bit in `VkShaderStageFlagBits`.
_STAGES = ("VERTEX", "TESSELLATION_CONTROL", "TESSELLATION_EVALUATION", "GEOMETRY", "FRAGMENT", "COMPUTE")
_STAGE_OF_BIT = {1 << n: stage for n, stage in enumerate((*_STAGES, *MESH_STAGES))}
#: The `VkDescriptorType`s that say more than a module does.
_KINDS = {1: "COMBINED_IMAGE_SAMPLER", 8: "UNIFORM_BUFFER_DYNAMIC", 9: "STORAGE_BUFFER_DYNAMIC"}
_VARYING_SUBGROUPS, _FULL_SUBGROUPS = 1, 2
_LIBRARY_BIT, _LIBRARY_INFO = 0x800, 1000320002
#: Four libraries make a pipeline, and they may be linked in steps.
_MOST_LIBRARIES = 16


class _Constant(Record):
    number: Annotated[int, Field(alias="constantID", ge=0, lt=1 << 32)]
    offset: NonNegativeInt
    size: Annotated[int, Field(ge=0, le=8)]


class _Specialization(Record):
    data: Base64Bytes = b""
    map_entries: list[_Constant] = []


class _Stage(Record):
    stage: int
    module: str
    name: str
    flags: int = 0
    specialization_info: _Specialization = _Specialization()
    p_next: list[Extension] = []


class _Tessellation(Record):
    patch_control_points: Annotated[int, Field(ge=0, le=64)] = 3


class _VertexAttribute(Record):
    location: int
    binding: int
    format: int
    offset: Annotated[int, Field(ge=0, lt=1 << 16)] = 0


class _VertexBinding(Record):
    binding: int = 0
    stride: Annotated[int, Field(ge=0, lt=1 << 16)] = 0
    input_rate: int = 0


class _VertexInput(Record):
    attributes: list[_VertexAttribute] = []
    bindings: list[_VertexBinding] = []


class _Pipeline(Record):
    flags: int = 0
    layout: str = NONE
    stages: Annotated[list[_Stage], Field(max_length=8)] = []
    stage: _Stage | None = None
    tessellation_state: _Tessellation = _Tessellation()
    dynamic_state: DynamicState = DynamicState()
    vertex_input_state: _VertexInput = _VertexInput()
    p_next: list[Extension] = []


class _Binding(Record):
    binding: int
    descriptor_type: int
    descriptor_count: int


class _SetLayout(Record):
    bindings: list[_Binding] = []


class _PipelineLayout(Record):
    set_layouts: Annotated[list[str], Field(max_length=64)] = []


class _Module(Record):
    varint_offset: NonNegativeInt = 0
    varint_size: NonNegativeInt = 0
    code: Base64Bytes = b""


class Linked:
    """A pipeline's record, joined with those of the libraries that it is linked from."""

    def __init__(self, archives: Archives, tag: Tag, name: str) -> None:
        self.archives = archives
        names, records = [name], list[_Pipeline]()
        chain, dynamic = list[Any](), list[int]()
        #: Each piece of state is in one of the records, but any may add to these two lists.
        self.fields: dict[str, Any] = {}
        for each in names:
            fields, _ = read_fields(archives, tag, each)
            records.append(validated(_Pipeline, fields, tag, each))
            names += [library for extension in records[-1].p_next for library in extension.libraries]
            if len(names) > _MOST_LIBRARIES:
                raise InputError("its libraries are linked in a circle, or are too many")
            self.fields = {key: v for key, v in fields.items() if v and v != NONE} | self.fields
            chain += fields.get("pNext", [])
            dynamic += records[-1].dynamic_state.dynamic_state
        self.fields |= {"pNext": chain, "dynamicState": {"dynamicState": dynamic}}
        self.libraries = names[1:]
        self.stages = [stage for own in records for stage in (*own.stages, own.stage) if stage]
        self.layouts = [own.layout for own in records if own.layout != NONE]
        self.whole = validated(_Pipeline, self.fields, tag, name)
        self.is_library = bool(records[0].flags & _LIBRARY_BIT) or any(
            extension.s_type == _LIBRARY_INFO for extension in records[0].p_next
        )


@dataclass(frozen=True)
class Recorded:
    """Each stage's `code` is a key of `modules`."""

    stages: list[Stage]
    modules: dict[str, bytes]
    layout: dict[tuple[int, int], tuple[str, int]]
    control_points: int
    attributes: dict[int, Attribute]

    def parts(self, tools: Tools) -> Parts:
        named = {}
        for stage in self.stages:
            try:
                module = check_module(tools, self.modules[stage.code])
                entry = reflection.entry_of(module.index, stage)
            except (InputError, UnsupportedError) as error:
                raise InputError(f"its {stage.stage.lower()} shader: {error}") from None
            named[stage.stage.lower()] = Part(module, entry, stage)
        subject = list(named)[-1]
        return Parts(
            tools,
            with_matching_built_ins(named),
            subject,
            layout=self.layout,
            control_points=self.control_points,
            attributes=self.attributes,
        )


def recorded(pipeline: Linked) -> Recorded:
    archives, stages = pipeline.archives, list(map(_stage, pipeline.stages))
    if pipeline.libraries:
        stages.sort(key=lambda stage: stage.stage == "FRAGMENT")
    kinds = {stage.stage for stage in stages}
    if not stages:
        raise InputError("it has no shader")
    is_mixed = not kinds.isdisjoint(MESH_STAGES) and not kinds <= {*MESH_STAGES, "FRAGMENT"}
    if is_mixed or len(kinds) < len(stages) or ("COMPUTE" in kinds and len(kinds) > 1):
        raise InputError("its stages cannot be in one pipeline")
    return Recorded(
        stages,
        {stage.code: _module(archives, stage.code) for stage in stages},
        {slot: found for name in pipeline.layouts for slot, found in _layout(archives, name).items()},
        pipeline.whole.tessellation_state.patch_control_points or 3,
        _attributes(pipeline.whole.vertex_input_state),
    )


def _stage(stage: _Stage) -> Stage:
    if stage.stage not in _STAGE_OF_BIT:
        raise InputError(f"it has a stage that we do not know, {stage.stage:#x}")
    info = stage.specialization_info
    if any(constant.offset + constant.size > len(info.data) for constant in info.map_entries):
        raise InputError("a specialisation constant lies past the end of its data")
    return Stage(
        _STAGE_OF_BIT[stage.stage],
        stage.module,
        stage.name,
        {c.number: info.data[c.offset : c.offset + c.size] for c in info.map_entries if c.size},
        full_subgroups=bool(stage.flags & _FULL_SUBGROUPS),
        varying_subgroups=bool(stage.flags & _VARYING_SUBGROUPS),
        subgroup_size=max((extension.required_subgroup_size for extension in stage.p_next), default=0),
    )


def _attributes(given: _VertexInput) -> dict[int, Attribute]:
    """An input whose format we cannot write is left out, and so gets one of ours."""
    bindings, found = {binding.binding: binding for binding in given.bindings}, {}
    for each in given.attributes:
        with contextlib.suppress(InputError):
            format_, binding = format_name(each.format), bindings.get(each.binding, _VertexBinding())
            # A stride that is set only at the draw is recorded as 0.
            stride = max(binding.stride, each.offset + elements.texel(format_).stride)
            found[each.location] = Attribute(
                each.location, "", format_, stride, each.offset, bool(binding.input_rate)
            )
    return found


def _module(archives: Archives, name: str) -> bytes:
    fields, rest = read_fields(archives, Tag.MODULE, name)
    module = validated(_Module, fields, Tag.MODULE, name)
    return module.code or words_from(rest[module.varint_offset :][: module.varint_size])


def _layout(archives: Archives, name: str) -> dict[tuple[int, int], tuple[str, int]]:
    return {
        (number, binding.binding): (_KINDS.get(binding.descriptor_type, ""), binding.descriptor_count)
        for number, own in enumerate(
            read_record(archives, Tag.PIPELINE_LAYOUT, name, _PipelineLayout).set_layouts
        )
        if own != NONE
        for binding in read_record(archives, Tag.SET_LAYOUT, own, _SetLayout).bindings
    }
