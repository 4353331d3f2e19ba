"""Says what a shader needs of a device, in the only names that Amber's parser takes."""

import re
from collections.abc import Iterator

from harness.model.shader import Shader
from harness.system.config import Tools
from harness.targets.requirements import needs_of, stated_needs

#: The features of Vulkan 1.0 that a shader can need. They are written as they are.
_PLAIN = """
    fullDrawIndexUint32 imageCubeArray independentBlend geometryShader tessellationShader sampleRateShading
    dualSrcBlend logicOp depthClamp depthBiasClamp fillModeNonSolid depthBounds wideLines largePoints
    multiViewport samplerAnisotropy vertexPipelineStoresAndAtomics fragmentStoresAndAtomics
    shaderTessellationAndGeometryPointSize shaderImageGatherExtended shaderStorageImageExtendedFormats
    shaderStorageImageMultisample shaderStorageImageReadWithoutFormat shaderStorageImageWriteWithoutFormat
    shaderUniformBufferArrayDynamicIndexing shaderSampledImageArrayDynamicIndexing
    shaderStorageBufferArrayDynamicIndexing shaderStorageImageArrayDynamicIndexing shaderClipDistance
    shaderCullDistance shaderFloat64 shaderInt64 shaderInt16 shaderResourceResidency shaderResourceMinLod
""".split()  # noqa: SIM905
#: The later ones that it knows: its prefix, the extension that it asks for too, and the features.
_GROUPS = (
    ("VariablePointerFeatures", "KHR_variable_pointers", "variablePointers variablePointersStorageBuffer"),
    ("Float16Int8Features", "KHR_shader_float16_int8", "shaderFloat16 shaderInt8"),
    (
        "VulkanMemoryModelFeatures",
        "KHR_vulkan_memory_model",
        "vulkanMemoryModel vulkanMemoryModelDeviceScope",
    ),
    (
        "Storage8BitFeatures",
        "KHR_8bit_storage",
        "storageBuffer8BitAccess uniformAndStorageBuffer8BitAccess storagePushConstant8",
    ),
    (
        "Storage16BitFeatures",
        "KHR_16bit_storage",
        "storageBuffer16BitAccess uniformAndStorageBuffer16BitAccess storagePushConstant16 "
        "storageInputOutput16",
    ),
    ("SubgroupSizeControl", "EXT_subgroup_size_control", "subgroupSizeControl computeFullSubgroups"),
    ("BufferDeviceAddressFeatures", "KHR_buffer_device_address", "bufferDeviceAddress"),
    (
        "ShaderSubgroupExtendedTypesFeatures",
        "KHR_shader_subgroup_extended_types",
        "shaderSubgroupExtendedTypes",
    ),
    (
        "ZeroInitializeWorkgroupMemoryFeatures",
        "KHR_zero_initialize_workgroup_memory",
        "shaderZeroInitializeWorkgroupMemory",
    ),
)
_GROUPED = {name: (prefix, extension) for prefix, extension, names in _GROUPS for name in names.split()}
#: Amber has no name for these features, and can only ask for their extensions.
_EXTENSIONS_OF = {
    "shaderTerminateInvocation": "VK_KHR_shader_terminate_invocation",
    "shaderDemoteToHelperInvocation": "VK_EXT_shader_demote_to_helper_invocation",
    "shaderDrawParameters": "VK_KHR_shader_draw_parameters",
    "shaderIntegerDotProduct": "VK_KHR_shader_integer_dot_product",
    "samplerMirrorClampToEdge": "VK_KHR_sampler_mirror_clamp_to_edge",
    "scalarBlockLayout": "VK_EXT_scalar_block_layout",
    "maintenance4": "VK_KHR_maintenance4",
    "shaderReplicatedComposites": "VK_EXT_shader_replicated_composites",
    "shaderUntypedPointers": "VK_KHR_shader_untyped_pointers",
}
_FLOAT_CONTROLS = ("shaderDenorm", "shaderRoundingMode", "shaderSignedZero")


def feature_lines(shader: Shader, tools: Tools) -> list[str]:
    needs = list(needs_of(shader, tools))
    lines = list(dict.fromkeys(line for need in needs for line in _lines(need)))
    # Amber links each feature's struct into a chain, in the order of their names, and ignores this prefix.
    groups = sorted(_GROUPED[name][0] for name in _GROUPED.keys() & needs)
    groups = [group for group in groups if group != "VariablePointerFeatures"]
    if groups[1:] and groups[-1] == groups[-2]:
        lines.append("# The shader does not need the next feature. On some drivers, Amber hangs without it.")
        lines += _lines("shaderZeroInitializeWorkgroupMemory")
    return [*lines, ""]


def amber_command(shader: Shader, file: str) -> str:
    """What runs the shader's script. Empty if it has an address, which only our own runner can pass."""
    if any(run.addresses for run in shader.runs):
        return ""
    versions = (re.search(r"Vulkan (1\.\d)", need) for need in stated_needs(shader))
    return f"amber -d -v {max(['1.1', *(found[1] for found in versions if found)])} {file}"


def _lines(need: str) -> Iterator[str]:
    name = need.partition("|")[0]
    if name.startswith("Vulkan") or "|Vulkan 1.3" in need:
        return
    if name in _GROUPED:
        prefix, extension = _GROUPED[name]
        yield from (f"DEVICE_FEATURE {prefix}.{name}", f"DEVICE_EXTENSION VK_{extension}")
    elif name in _PLAIN or name.startswith("SubgroupSupported"):
        yield f"DEVICE_FEATURE {name}"
    elif name.startswith(_FLOAT_CONTROLS):
        # A capability allows any width. The execution mode's own need names one.
        if name == need:
            # Amber's program reads no properties from the device, so a DEVICE_PROPERTY would always fail.
            yield f"# It also needs the property {name}."
            yield "DEVICE_EXTENSION VK_KHR_shader_float_controls"
    elif name.startswith("VK_") or name in _EXTENSIONS_OF:
        kind = "INSTANCE" if "physical_device" in name else "DEVICE"
        yield f"{kind}_EXTENSION {_EXTENSIONS_OF.get(name, name).split()[0]}"
    else:
        yield f"# It also needs {need.replace('|', ' or ')}, which Amber cannot ask for."
