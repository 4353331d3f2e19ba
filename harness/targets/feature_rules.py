"""The features that Vulkan asks for by what a pipeline does, beyond those for its capabilities."""

import functools
from collections.abc import Collection, Iterator

from fuzzcore.analysis.call_graph import CallGraph
from fuzzcore.analysis.index import Index
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Capability, ExecutionMode, Op, StorageClass
from fuzzcore.spirv.grammar import enumerant_name, opcodes_in
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.opcodes import ATOMICS
from harness.model.declarations import declarations, has_local_size_id, may_store, variables
from harness.model.shader import MESH_STAGES, Draw, Run, Shader, Stage
from harness.readers.reflection import entry_of
from harness.system.config import Tools
from harness.system.validator import validate

_STAGE_NAMES = {
    "TESSELLATION_CONTROL": "tessellationControl",
    "TESSELLATION_EVALUATION": "tessellationEvaluation",
}
_STAGE_FEATURES = {
    "GEOMETRY": "geometryShader",
    "TESSELLATION_CONTROL": "tessellationShader",
    "TASK": "taskShader",
}
_STATE_FEATURES = {
    "depthClampEnable": "depthClamp",
    "depthBoundsTestEnable": "depthBounds",
    "depthBiasClamp": "depthBiasClamp",
    "logicOpEnable": "logicOp",
    "sampleShadingEnable": "sampleRateShading",
    "alphaToOneEnable": "alphaToOne",
}
#: Each float control, and the property that says whether widths may differ in it.
_FLOAT_CONTROLS: dict[int, str] = {
    **dict.fromkeys((ExecutionMode.DenormPreserve, ExecutionMode.DenormFlushToZero), "denormBehavior"),
    **dict.fromkeys((ExecutionMode.RoundingModeRTE, ExecutionMode.RoundingModeRTZ), "roundingMode"),
    ExecutionMode.SignedZeroInfNanPreserve: "",
}
_SUBGROUP_OPERATIONS = opcodes_in("Non-Uniform")
_QUAD_OPERATIONS = (Op.GroupNonUniformQuadBroadcast, Op.GroupNonUniformQuadSwap)
_ATOMIC_PLACES: dict[int, str] = {StorageClass.Workgroup: "Shared", StorageClass.Image: "Image"}
_WIDE_ATOMICS = {Capability.Int64Atomics, Capability.AtomicFloat32AddEXT}
_PORTABILITY = "VK_KHR_portability_subset"
#: The validator's option for each feature that lifts a rule of layout.
_LAYOUTS = {
    "scalarBlockLayout": "--scalar-block-layout",
    "uniformBufferStandardLayout": "--uniform-buffer-standard-layout",
    "workgroupMemoryExplicitLayoutScalarBlockLayout": "--workgroup-scalar-block-layout",
}


def pipeline_needs(shader: Shader, run: Run, offered: Collection[str]) -> Iterator[str]:
    """It may leave out what is `offered`, where finding out would take reading a module's code."""
    if run.draw:
        yield from _draw_needs(run.draw)
    if _PORTABILITY in offered:
        yield from (f"{name}, which a portability driver may lack" for name in _beyond_portability(run))
    for stage in run.stages:
        spirv, name = shader.codes[stage.code].spirv, _STAGE_NAMES.get(stage.stage, stage.stage.lower())
        index = declarations(spirv)
        if stage.stage in _STAGE_FEATURES:
            yield _STAGE_FEATURES[stage.stage]
        if stage.subgroup_size:
            yield from ("subgroupSizeControl", f"requiredSubgroupSizeStages.{name}")
        if stage.varying_subgroups:
            yield "subgroupSizeControl"
        if stage.full_subgroups:
            yield "computeFullSubgroups"
        if run.draw and stage.stage not in MESH_STAGES and may_store(index):
            yield "fragmentStoresAndAtomics" if name == "fragment" else "vertexPipelineStoresAndAtomics"
        if has_local_size_id(spirv):
            yield "maintenance4"
        if any(variable.initializer for variable in variables(index, StorageClass.Workgroup)):
            yield "shaderZeroInitializeWorkgroupMemory"
        yield from _float_controls(index, entry_of(index, stage))
        if Capability.GroupNonUniform in index.capabilities:
            yield from _subgroup_needs(spirv, stage, name, offered)
        if not _WIDE_ATOMICS.isdisjoint(index.capabilities):
            yield from _atomic_needs(spirv, stage)


def layout_needs(spirv: bytes, offered: Collection[str], tools: Tools) -> Iterator[str]:
    """The validator knows the rules. It is asked only for a device that does not lift them all."""
    is_explicit = Capability.WorkgroupMemoryExplicitLayoutKHR in declarations(spirv).capabilities
    wanted = "scalarBlockLayout"
    if wanted in offered and is_explicit:
        wanted = "workgroupMemoryExplicitLayoutScalarBlockLayout"
    options = ["--relax-block-layout", *(option for name, option in _LAYOUTS.items() if name in offered)]
    if wanted not in offered and "layout rules" in validate(tools, spirv, options).error:
        yield wanted


def _draw_needs(draw: Draw) -> Iterator[str]:
    state = draw.state
    yield from (feature for name, feature in _STATE_FEATURES.items() if state.get(name))
    if not str(state.get("polygonMode", "FILL")).endswith("FILL"):
        yield "fillModeNonSolid"
    if state.get("lineWidth", 1.0) != 1.0:
        yield "wideLines"
    if any("SRC1" in str(value) for value in state.values()):
        yield "dualSrcBlend"
    if any(name[0].isdigit() for name in state):
        yield "independentBlend"
    if draw.topology.endswith("ADJACENCY"):
        yield "geometryShader"
    if state.get("primitiveRestartEnable") and "LIST" in draw.topology:
        yield "primitiveTopologyListRestart, which the runner does not turn on"
    if draw.viewport and not all(0 <= depth <= 1 for depth in draw.viewport[4:]):
        yield "VK_EXT_depth_range_unrestricted"


def _beyond_portability(run: Run) -> Iterator[str]:
    if any((d.sampler or {}).get("compareEnable") for binding in run.bindings for d in binding.descriptors):
        yield "mutableComparisonSamplers"
    if draw := run.draw:
        if draw.topology == "TRIANGLE_FAN":
            yield "triangleFans"
        if str(draw.state.get("polygonMode")).endswith("POINT"):
            yield "pointPolygons"
        if any(str(value).endswith("CONSTANT_ALPHA") for value in draw.state.values()):
            yield "constantAlphaColorBlendFactors"


def _float_controls(index: Index, entry: Instruction) -> Iterator[str]:
    modes: dict[str, dict[int, int]] = {}
    for declared in index.module.declared(Op.ExecutionMode):
        function, mode, *width = declared.operands
        if function == entry.entry_function and mode in _FLOAT_CONTROLS:
            yield f"shader{enumerant_name('ExecutionMode', mode)}Float{width[0]}"
            modes.setdefault(_FLOAT_CONTROLS[mode], {})[width[0]] = mode
    for name, by_width in modes.items():
        if name and len(set(by_width.values())) > 1:
            degrees = ["ALL"]
            if len({mode for width, mode in by_width.items() if width != 32}) == 1:
                degrees.append("32_BIT_ONLY")
            yield "|".join(f"{name}Independence.{degree}" for degree in degrees)


def _subgroup_needs(spirv: bytes, stage: Stage, name: str, offered: Collection[str]) -> Iterator[str]:
    in_stage, has_quads = f"SubgroupSupportedStages.{name}", name in ("fragment", "compute")
    if has_quads and in_stage in offered and "shaderSubgroupExtendedTypes" in offered:
        return
    index = _whole(spirv)
    for operation in _reached(index, stage, _SUBGROUP_OPERATIONS):
        yield in_stage
        if operation.opcode in _QUAD_OPERATIONS and not has_quads:
            yield "quadOperationsInAllStages"
        for scalar in (index.type_of(id_).scalar for id_ in (operation.result, *operation.ids)):
            if scalar.width in (8, 16) or (scalar.is_int and scalar.width == 64):
                yield "shaderSubgroupExtendedTypes"


def _atomic_needs(spirv: bytes, stage: Stage) -> Iterator[str]:
    index = _whole(spirv)
    for atomic in _reached(index, stage, ATOMICS):
        pointer = index.type_of(atomic.pointer)
        place, scalar = _ATOMIC_PLACES.get(pointer.storage_class, "Buffer"), pointer.pointee
        if scalar.is_float:
            what = "AtomicAdd" if atomic.opcode == Op.AtomicFAddEXT else "Atomics"
            yield f"shader{place}Float{scalar.width}{what}"
        elif scalar.width == 64:
            yield f"shader{place}Int64Atomics"


@functools.lru_cache(4)
def _whole(spirv: bytes) -> Index:
    return Index(read_module(spirv))


def _reached(index: Index, stage: Stage, opcodes: Collection[int]) -> list[Instruction]:
    functions = CallGraph(index).reachable_from(index.functions[entry_of(index, stage).entry_function])
    return [found for found in index.instructions(*opcodes) if found.owner.function in functions]
