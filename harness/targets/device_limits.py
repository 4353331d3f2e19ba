"""Holds a shader to a device's limits. Going past one is undefined, so no driver may be given it."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from fuzzcore.analysis.locations import located
from fuzzcore.spirv.enums import BuiltIn, Decoration, ExecutionMode, Op, StorageClass
from harness.model.declarations import declarations
from harness.model.shader import Draw, Run, Shader, Stage
from harness.readers.reflection import entry_of
from harness.targets.subgroup_sizes import size_of
from harness.targets.workgroups import workgroup_of

#: Those that decide most often whether a shader can be tested.
SHOWN = (
    *("maxComputeWorkGroupSize", "maxComputeWorkGroupInvocations", "maxComputeSharedMemorySize"),
    *("subgroupSize", "minSubgroupSize", "maxSubgroupSize", "maxBoundDescriptorSets", "maxPushConstantsSize"),
    *("maxPerStageDescriptorStorageBuffers", "maxPerStageDescriptorUniformBuffers", "maxColorAttachments"),
)
#: The limits that each kind of descriptor counts against.
_COUNTED = {
    "SAMPLER": ("Samplers",),
    "INPUT_ATTACHMENT": ("InputAttachments",),
    "ACCELERATION_STRUCTURE_KHR": (),
    "COMBINED_IMAGE_SAMPLER": ("Samplers", "SampledImages"),
    **dict.fromkeys(("SAMPLED_IMAGE", "UNIFORM_TEXEL_BUFFER"), ("SampledImages",)),
    **dict.fromkeys(("STORAGE_IMAGE", "STORAGE_TEXEL_BUFFER"), ("StorageImages",)),
    **dict.fromkeys(("UNIFORM_BUFFER", "UNIFORM_BUFFER_DYNAMIC"), ("UniformBuffers",)),
    **dict.fromkeys(("STORAGE_BUFFER", "STORAGE_BUFFER_DYNAMIC"), ("StorageBuffers",)),
}
_COMPONENTS: dict[tuple[str, int], str] = {
    ("VERTEX", StorageClass.Output): "maxVertexOutputComponents",
    ("TESSELLATION_EVALUATION", StorageClass.Output): "maxTessellationEvaluationOutputComponents",
    ("GEOMETRY", StorageClass.Output): "maxGeometryOutputComponents",
    ("FRAGMENT", StorageClass.Input): "maxFragmentInputComponents",
}
_MODES: dict[tuple[str, int], str] = {
    ("GEOMETRY", ExecutionMode.OutputVertices): "maxGeometryOutputVertices",
    ("GEOMETRY", ExecutionMode.Invocations): "maxGeometryShaderInvocations",
    ("TESSELLATION_CONTROL", ExecutionMode.OutputVertices): "maxTessellationPatchSize",
}
_DISTANCES: dict[int, str] = {
    BuiltIn.ClipDistance: "maxClipDistances",
    BuiltIn.CullDistance: "maxCullDistances",
}
#: A limit's name, and how much of it is asked for.
_Demands = Iterator[tuple[str, float | tuple[int, ...]]]


def exceeded(shader: Shader, limits: Mapping[str, Any]) -> str:
    """The first limit that the shader goes past, in words, or ""."""
    for run in shader.distinct_runs:
        for name, amount in _demands(shader, run):
            pairs = (
                zip(amount, limits[name], strict=True)
                if isinstance(amount, tuple)
                else [(amount, limits[name])]
            )
            if any(asked > most for asked, most in pairs):
                most = tuple(limits[name]) if isinstance(amount, tuple) else limits[name]
                return f"it needs {name} of {amount}, and the device's is {most}"
        for stage in run.stages:
            if complaint := _about_subgroups(shader.codes[stage.code].spirv, stage, limits):
                return complaint
    return ""


def _demands(shader: Shader, run: Run) -> _Demands:
    yield from _of_descriptors(shader, run)
    if run.draw:
        yield from _of_draw(run.draw)
        for stage in run.stages:
            yield from _of_interface(shader.codes[stage.code].spirv, stage)
    if run.stages[0].stage != "COMPUTE":
        return
    workgroup = workgroup_of(shader.codes[run.stages[0].code].spirv, run.stages[0])
    yield "maxComputeWorkGroupSize", workgroup.size
    yield "maxComputeWorkGroupInvocations", math.prod(workgroup.size)
    yield "maxComputeSharedMemorySize", workgroup.shared_bytes
    yield "maxComputeWorkGroupCount", run.groups


def _of_descriptors(shader: Shader, run: Run) -> _Demands:
    """Every descriptor is visible to every stage."""
    kinds = Counter(binding.kind for binding in run.bindings for _ in binding.descriptors)
    counts = Counter(name for kind in kinds.elements() for name in _COUNTED[kind])
    for name, count in counts.items():
        yield f"maxPerStageDescriptor{name}", count
        yield f"maxDescriptorSet{name}", count
    for use in ("Uniform", "Storage"):
        yield f"maxDescriptorSet{use}BuffersDynamic", kinds[f"{use.upper()}_BUFFER_DYNAMIC"]
    colors = len(run.draw.colors) if run.draw else 0
    yield "maxPerStageResources", kinds.total() - kinds["SAMPLER"] + colors
    yield "maxBoundDescriptorSets", 1 + max((binding.set for binding in run.bindings), default=-1)
    if run.push_constants:
        yield "maxPushConstantsSize", len(shader.buffers[run.push_constants].data)
    for binding in run.bindings:
        for descriptor in binding.descriptors if "TEXEL" in binding.kind else ():
            buffer = shader.buffers[descriptor.buffer]
            yield "maxTexelBufferElements", len(buffer.data) // buffer.element.stride


def _of_draw(draw: Draw) -> _Demands:
    yield "maxColorAttachments", 1 + max(draw.colors, default=-1)
    yield "maxFramebufferWidth", draw.size[0]
    yield "maxFramebufferHeight", draw.size[1]
    width, height = draw.viewport[2:4] if draw.viewport else draw.size
    yield "maxViewportDimensions", (math.ceil(width), math.ceil(abs(height)))
    yield "maxVertexInputBindings", len(draw.attributes)
    for attribute in draw.attributes:
        yield "maxVertexInputAttributes", attribute.location + 1
        yield "maxVertexInputBindingStride", attribute.stride
        yield "maxVertexInputAttributeOffset", attribute.offset
    if draw.topology == "PATCH_LIST":
        yield "maxTessellationPatchSize", int(draw.state.get("patchControlPoints", 3))


def _of_interface(spirv: bytes, stage: Stage) -> _Demands:
    index = declarations(spirv)
    entry = entry_of(index, stage)
    for mode in index.module.declared(Op.ExecutionMode):
        if mode.operands[0] == entry.entry_function and (name := _MODES.get((stage.stage, mode.operands[1]))):
            yield name, mode.operands[2]
    for id_ in entry.interface:
        pointer = index.type_of(id_)
        block = pointer.pointee
        built_ins = [(index.decoration(id_, Decoration.BuiltIn), block)]
        built_ins += [
            (index.decoration(block.id, Decoration.BuiltIn, n), m) for n, m in enumerate(block.members)
        ]
        for built_in, type_ in built_ins:
            if built_in and built_in[0] in _DISTANCES and not type_.element.is_array:
                yield _DISTANCES[built_in[0]], type_.count if type_.count > 1 else 0
        name = _COMPONENTS.get((stage.stage, pointer.storage_class))
        if name and not any(built_in for built_in, _ in built_ins):
            for part in located(index, id_):
                words = part.type.size * max(1, part.type.scalar.width // 32)
                yield name, 4 * part.location + part.component + words


def _about_subgroups(spirv: bytes, stage: Stage, limits: Mapping[str, Any]) -> str:
    required, least, most = size_of(stage, limits), limits["minSubgroupSize"], limits["maxSubgroupSize"]
    if required and (required.bit_count() != 1 or not least <= required <= most):
        return f"it needs subgroups of {required}, and the device's have from {least} to {most} lanes"
    if stage.stage != "COMPUTE":
        return ""
    size = workgroup_of(spirv, stage).size
    if required and math.prod(size) > required * limits["maxComputeWorkgroupSubgroups"]:
        return f"it needs more subgroups of {required} than maxComputeWorkgroupSubgroups allows"
    full = required or (most if stage.varying_subgroups else limits["subgroupSize"])
    if stage.full_subgroups and size[0] % full:
        return f"it needs full subgroups, and its width of {size[0]} is no multiple of the device's {full}"
    return ""
