"""A recorded pipeline: its stages, their specialisation, and its layout."""

from dataclasses import dataclass
from typing import Annotated, TypeVar

from pydantic import Base64Bytes, BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError
from pydantic.alias_generators import to_camel

from fuzzcore import InputError
from harness.model.result import UnsupportedError
from harness.model.shader import MESH_STAGES, Stage
from harness.readers import reflection
from harness.readers.fossilize.container import Container, Tag, words_from
from harness.readers.modules import check_module
from harness.readers.pipelines.built_ins import with_matching_built_ins
from harness.readers.pipelines.parts import Part, Parts
from harness.system.config import Tools
from harness.system.files import decode_json

PIPELINES = (Tag.GRAPHICS, Tag.COMPUTE)
#: By the number of its bit in `VkShaderStageFlagBits`.
_STAGES = ("VERTEX", "TESSELLATION_CONTROL", "TESSELLATION_EVALUATION", "GEOMETRY", "FRAGMENT", "COMPUTE")
_STAGE_OF_BIT = {1 << n: stage for n, stage in enumerate((*_STAGES, *MESH_STAGES))}
#: The `VkDescriptorType`s that say more than a module does.
_KINDS = {1: "COMBINED_IMAGE_SAMPLER", 8: "UNIFORM_BUFFER_DYNAMIC", 9: "STORAGE_BUFFER_DYNAMIC"}
_NONE = "0" * 16


class _Record(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel)


class _Constant(_Record):
    number: Annotated[int, Field(alias="constantID", ge=0, lt=1 << 32)]
    offset: NonNegativeInt
    size: Annotated[int, Field(ge=0, le=8)]


class _Specialization(_Record):
    data: Base64Bytes = b""
    map_entries: list[_Constant] = []


class _Stage(_Record):
    stage: int
    module: str
    name: str
    specialization_info: _Specialization = _Specialization()


class _Tessellation(_Record):
    patch_control_points: Annotated[int, Field(ge=0, le=64)] = 3


class _Pipeline(_Record):
    layout: str = _NONE
    stages: Annotated[list[_Stage], Field(max_length=8)] = []
    stage: _Stage | None = None
    tessellation_state: _Tessellation = _Tessellation()


class _Binding(_Record):
    binding: int
    descriptor_type: int
    descriptor_count: int


class _SetLayout(_Record):
    bindings: list[_Binding] = []


class _PipelineLayout(_Record):
    set_layouts: Annotated[list[str], Field(max_length=64)] = []


class _Module(_Record):
    varint_offset: NonNegativeInt = 0
    varint_size: NonNegativeInt = 0
    code: Base64Bytes = b""


R = TypeVar("R", bound=_Record)


@dataclass(frozen=True)
class Recorded:
    """Each stage's `code` is a key of `modules`."""

    stages: list[Stage]
    modules: dict[str, bytes]
    layout: dict[tuple[int, int], tuple[str, int]]
    control_points: int

    def parts(self, tools: Tools) -> Parts:
        named = {}
        for stage in self.stages:
            try:
                module = check_module(tools, self.modules[stage.code])
                entry = reflection.entry_of(module.index, stage)
            except (InputError, UnsupportedError) as error:
                raise InputError(f"its {stage.stage.lower()} shader: {error}") from None
            named[stage.stage.lower()] = Part(module, entry, stage.specialization)
        subject = list(named)[-1]
        return Parts(
            tools,
            with_matching_built_ins(named),
            subject,
            layout=self.layout,
            control_points=self.control_points,
        )


def recorded(container: Container, tag: Tag, name: str) -> Recorded:
    pipeline, _ = _record(container, tag, name, _Pipeline)
    stages = [_stage(stage) for stage in (*pipeline.stages, pipeline.stage) if stage]
    kinds = {stage.stage for stage in stages}
    if not stages:
        raise InputError("it has no shader: it is a pipeline library, or is linked from them")
    is_mixed = not kinds.isdisjoint(MESH_STAGES) and not kinds <= {*MESH_STAGES, "FRAGMENT"}
    if is_mixed or len(kinds) < len(stages) or ("COMPUTE" in kinds and len(kinds) > 1):
        raise InputError("its stages cannot be in one pipeline")
    return Recorded(
        stages,
        {stage.code: _module(container, stage.code) for stage in stages},
        _layout(container, pipeline.layout),
        pipeline.tessellation_state.patch_control_points or 3,
    )


def _record(container: Container, tag: Tag, name: str, model: type[R]) -> tuple[R, bytes]:
    """With the bytes that follow its JSON."""
    text, _, rest = container.payload(tag, name).partition(b"\0")
    lists = [value for value in decode_json(text).values() if isinstance(value, dict)]
    try:
        return model.model_validate(next((each[name] for each in lists if name in each), None)), rest
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, (f"{tag.name.lower()} {name:.16}", *first["loc"])))
        raise InputError(first["msg"], place=place[:200]) from None


def _stage(stage: _Stage) -> Stage:
    if stage.stage not in _STAGE_OF_BIT:
        raise InputError(f"it has a stage that we do not know, {stage.stage:#x}")
    info = stage.specialization_info
    if any(constant.offset + constant.size > len(info.data) for constant in info.map_entries):
        raise InputError("a specialisation constant lies past the end of its data")
    values = {c.number: info.data[c.offset : c.offset + c.size] for c in info.map_entries if c.size}
    return Stage(_STAGE_OF_BIT[stage.stage], stage.module, stage.name, values)


def _module(container: Container, name: str) -> bytes:
    module, rest = _record(container, Tag.MODULE, name, _Module)
    return module.code or words_from(rest[module.varint_offset :][: module.varint_size])


def _layout(container: Container, name: str) -> dict[tuple[int, int], tuple[str, int]]:
    sets = (
        _record(container, Tag.PIPELINE_LAYOUT, name, _PipelineLayout)[0].set_layouts if name != _NONE else []
    )
    return {
        (number, binding.binding): (_KINDS.get(binding.descriptor_type, ""), binding.descriptor_count)
        for number, own in enumerate(sets)
        if own != _NONE
        for binding in _record(container, Tag.SET_LAYOUT, own, _SetLayout)[0].bindings
    }
