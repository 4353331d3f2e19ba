"""What a device must offer for a shader. The tables here are by version, capability and extension."""

from collections.abc import Collection, Iterator

from fuzzcore.interpreter import float_controls
from fuzzcore.settings import ADDABLE_CAPABILITIES, SUBGROUP_CAPABILITIES
from fuzzcore.spirv.binary import scan
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.grammar import enumerant_name
from harness.model.shader import Shader
from harness.system.config import Tools
from harness.targets import feature_rules

_CORE = """
    Matrix Shader InputAttachment Sampled1D Image1D SampledBuffer ImageBuffer ImageQuery DerivativeControl
    StorageImageExtendedFormats DeviceGroup
"""
#: The feature for each of these is "shader" and the capability's name.
_NAMED_ALIKE = """
    Float64 Int64 Int16 Float16 Int8 ImageGatherExtended StorageImageMultisample ClipDistance CullDistance
    UniformBufferArrayDynamicIndexing SampledImageArrayDynamicIndexing StorageBufferArrayDynamicIndexing
    StorageImageArrayDynamicIndexing UniformTexelBufferArrayDynamicIndexing
    StorageTexelBufferArrayDynamicIndexing StorageBufferArrayNonUniformIndexing
    UniformBufferArrayNonUniformIndexing SampledImageArrayNonUniformIndexing
    StorageImageArrayNonUniformIndexing UniformTexelBufferArrayNonUniformIndexing
    StorageTexelBufferArrayNonUniformIndexing DrawParameters DemoteToHelperInvocation
"""
#: Any one of the names will do.
_CAPABILITIES = {
    **dict.fromkeys(_CORE.split(), "Vulkan 1.0"),
    **{name: f"shader{name}" for name in _NAMED_ALIKE.split()},
    **{
        name: f"shader{name}Float16|shader{name}Float32|shader{name}Float64"
        for name in (enumerant_name("ExecutionMode", mode) for mode in float_controls.MODES)
    },
    **{
        f"GroupNonUniform{name}": f"SubgroupSupportedOperations.{name[0].lower()}{name[1:]}"
        for name in ("Vote", "Arithmetic", "Ballot", "Shuffle", "ShuffleRelative", "Clustered", "Quad")
    },
    **dict.fromkeys(("DotProduct", "DotProductInputAll"), "shaderIntegerDotProduct"),
    **dict.fromkeys(("DotProductInput4x8Bit", "DotProductInput4x8BitPacked"), "shaderIntegerDotProduct"),
    **dict.fromkeys(("TessellationPointSize", "GeometryPointSize"), "shaderTessellationAndGeometryPointSize"),
    **dict.fromkeys(("ImageCubeArray", "SampledCubeArray"), "imageCubeArray"),
    **dict.fromkeys(("SampleRateShading", "InterpolationFunction"), "sampleRateShading"),
    "GroupNonUniform": "SubgroupSupportedOperations.basic",
    "Geometry": "geometryShader",
    "Tessellation": "tessellationShader",
    "Int64Atomics": "shaderBufferInt64Atomics|shaderSharedInt64Atomics|shaderImageInt64Atomics",
    "Int64ImageEXT": "shaderImageInt64Atomics",
    "AtomicFloat32AddEXT": "shaderBufferFloat32AtomicAdd|shaderSharedFloat32AtomicAdd",
    "SparseResidency": "shaderResourceResidency",
    "MinLod": "shaderResourceMinLod",
    "ImageMSArray": "shaderStorageImageMultisample",
    "StorageImageReadWithoutFormat": "shaderStorageImageReadWithoutFormat|Vulkan 1.3",
    "StorageImageWriteWithoutFormat": "shaderStorageImageWriteWithoutFormat|Vulkan 1.3",
    "MultiViewport": "multiViewport",
    "MultiView": "multiview",
    "VariablePointersStorageBuffer": "variablePointersStorageBuffer",
    "VariablePointers": "variablePointers",
    "StencilExportEXT": "VK_EXT_shader_stencil_export",
    "SubgroupBallotKHR": "VK_EXT_shader_subgroup_ballot",
    "SubgroupVoteKHR": "VK_EXT_shader_subgroup_vote",
    "ShaderViewportIndex": "shaderOutputViewportIndex",
    "ShaderLayer": "shaderOutputLayer",
    "ShaderViewportIndexLayerEXT": "VK_EXT_shader_viewport_index_layer",
    "StorageBuffer16BitAccess": "storageBuffer16BitAccess",
    "UniformAndStorageBuffer16BitAccess": "uniformAndStorageBuffer16BitAccess",
    "StoragePushConstant16": "storagePushConstant16",
    "StorageInputOutput16": "storageInputOutput16",
    "StorageBuffer8BitAccess": "storageBuffer8BitAccess",
    "UniformAndStorageBuffer8BitAccess": "uniformAndStorageBuffer8BitAccess",
    "StoragePushConstant8": "storagePushConstant8",
    "SampleMaskPostDepthCoverage": "VK_EXT_post_depth_coverage",
    "ShaderNonUniform": "Vulkan 1.2",
    "RuntimeDescriptorArray": "runtimeDescriptorArray",
    "VulkanMemoryModel": "vulkanMemoryModel",
    "VulkanMemoryModelDeviceScope": "vulkanMemoryModelDeviceScope",
    "PhysicalStorageBufferAddresses": "bufferDeviceAddress",
    "ReplicatedCompositesEXT": "shaderReplicatedComposites",
    "UntypedPointersKHR": "shaderUntypedPointers",
    "ShaderClockKHR": "VK_KHR_shader_clock",
    "MeshShadingEXT": "meshShader",
    "RayTracingKHR": "rayTracingPipeline",
    "RayQueryKHR": "rayQuery",
    "RayTraversalPrimitiveCullingKHR": "rayTraversalPrimitiveCulling",
    "RayTracingPositionFetchKHR": "rayTracingPositionFetch",
    "RayQueryPositionFetchKHR": "rayTracingPositionFetch",
    "FragmentBarycentricKHR": "fragmentShaderBarycentric",
    "FragmentShaderPixelInterlockEXT": "fragmentShaderPixelInterlock",
    "FragmentShaderSampleInterlockEXT": "fragmentShaderSampleInterlock",
    "WorkgroupMemoryExplicitLayoutKHR": "workgroupMemoryExplicitLayout",
    "WorkgroupMemoryExplicitLayout8BitAccessKHR": "workgroupMemoryExplicitLayout8BitAccess",
    "WorkgroupMemoryExplicitLayout16BitAccessKHR": "workgroupMemoryExplicitLayout16BitAccess",
}
#: The extensions that need more than their capabilities do.
_EXTENSIONS = {
    "SPV_KHR_non_semantic_info": "VK_KHR_shader_non_semantic_info|Vulkan 1.3",
    "SPV_KHR_terminate_invocation": "shaderTerminateInvocation",
    "SPV_KHR_subgroup_uniform_control_flow": "shaderSubgroupUniformControlFlow",
    "SPV_KHR_relaxed_extended_instruction": "shaderRelaxedExtendedInstruction",
    "SPV_KHR_maximal_reconvergence": "shaderMaximalReconvergence",
    "SPV_AMD_shader_early_and_late_fragment_tests": "shaderEarlyAndLateFragmentTests",
    "SPV_AMD_shader_trinary_minmax": "VK_AMD_shader_trinary_minmax",
    "SPV_AMD_shader_ballot": "VK_AMD_shader_ballot enabled",
    "SPV_AMD_gcn_shader": "VK_AMD_gcn_shader enabled",
}
_VERSIONS = ("Vulkan 1.0", *["Vulkan 1.1"] * 3, "Vulkan 1.2", "Vulkan 1.2", "Vulkan 1.3")


def lacking(shader: Shader, offered: Collection[str], tools: Tools) -> str:
    """The first thing that the shader needs and the device does not offer, or ""."""
    needs = needs_of(shader, tools, offered)
    found = (need for need in needs if not any(name in offered for name in need.split("|")))
    return next(found, "").replace("|", " or ")


def addable_capabilities(offered: Collection[str]) -> tuple[str, ...]:
    """Those that the device has. Subgroups count only if it has them in both stages where passes use them."""
    needs = _CAPABILITIES | _EXTENSIONS
    found = [name for name in ADDABLE_CAPABILITIES if any(n in offered for n in needs[name].split("|"))]
    if all(f"SubgroupSupportedStages.{stage}" in offered for stage in ("fragment", "compute")):
        return tuple(found)
    return tuple(name for name in found if name not in SUBGROUP_CAPABILITIES)


def needs_of(shader: Shader, tools: Tools, offered: Collection[str] = ()) -> Iterator[str]:
    """Each has its alternatives between bars, and may come again. What is `offered` may be left out."""
    yield from stated_needs(shader, offered)
    for name in shader.subjects:
        yield from feature_rules.layout_needs(shader.codes[name].spirv, offered, tools)


def stated_needs(shader: Shader, offered: Collection[str] = ()) -> Iterator[str]:
    """All but those of its layouts, which only the validator can tell."""
    yield from shader.needs
    for code in shader.codes.values():
        yield from _module_needs(code.spirv)
    for run in shader.distinct_runs:
        yield from feature_rules.pipeline_needs(shader, run, offered)


def _module_needs(spirv: bytes) -> Iterator[str]:
    yield _VERSIONS[spirv[5]]
    for _, opcode, words in scan(spirv):
        if opcode == Op.Capability:
            name = enumerant_name("Capability", words[0])
            yield _CAPABILITIES.get(name, f"the capability {name}, which the runner does not turn on")
        elif opcode == Op.Extension:
            name = words.tobytes().partition(b"\0")[0].decode(errors="replace")
            yield _EXTENSIONS.get(name, "Vulkan 1.0")
        else:
            return
