"""The physical devices of a driver, and what each can do."""

from typing import Any

from harness.model.result import UnsupportedError
from harness.runner.api import (
    NULL,
    Handle,
    Scope,
    VulkanError,
    call,
    enum,
    ffi,
    fields_of,
    lib,
    listed,
    text,
)

_V1_1, _V1_2, _V1_3 = ((1 << 22) | (minor << 12) for minor in (1, 2, 3))
#: Each struct of features, with the version that has it, or the extension and the version that absorbed it.
_FEATURES: list[tuple[str, int | str, int | None]] = [
    ("Vulkan11Features", _V1_2, None),
    ("Vulkan12Features", _V1_2, None),
    ("Vulkan13Features", _V1_3, None),
    ("16BitStorageFeatures", _V1_1, _V1_2),
    ("VariablePointersFeatures", _V1_1, _V1_2),
    ("ShaderDrawParametersFeatures", _V1_1, _V1_2),
    ("8BitStorageFeatures", "VK_KHR_8bit_storage", _V1_2),
    ("ShaderFloat16Int8Features", "VK_KHR_shader_float16_int8", _V1_2),
    ("ShaderAtomicInt64Features", "VK_KHR_shader_atomic_int64", _V1_2),
    ("ShaderSubgroupExtendedTypesFeatures", "VK_KHR_shader_subgroup_extended_types", _V1_2),
    ("ScalarBlockLayoutFeatures", "VK_EXT_scalar_block_layout", _V1_2),
    ("UniformBufferStandardLayoutFeatures", "VK_KHR_uniform_buffer_standard_layout", _V1_2),
    ("VulkanMemoryModelFeatures", "VK_KHR_vulkan_memory_model", _V1_2),
    ("Maintenance4Features", "VK_KHR_maintenance4", _V1_3),
    ("ZeroInitializeWorkgroupMemoryFeatures", "VK_KHR_zero_initialize_workgroup_memory", _V1_3),
    ("SubgroupSizeControlFeatures", "VK_EXT_subgroup_size_control", _V1_3),
    ("ShaderTerminateInvocationFeatures", "VK_KHR_shader_terminate_invocation", _V1_3),
    ("ShaderDemoteToHelperInvocationFeatures", "VK_EXT_shader_demote_to_helper_invocation", _V1_3),
    ("ShaderAtomicFloatFeaturesEXT", "VK_EXT_shader_atomic_float", None),
    ("ShaderClockFeaturesKHR", "VK_KHR_shader_clock", None),
    ("ShaderImageAtomicInt64FeaturesEXT", "VK_EXT_shader_image_atomic_int64", None),
    ("FragmentShaderBarycentricFeaturesKHR", "VK_KHR_fragment_shader_barycentric", None),
    ("FragmentShaderInterlockFeaturesEXT", "VK_EXT_fragment_shader_interlock", None),
    ("ShaderSubgroupUniformControlFlowFeaturesKHR", "VK_KHR_shader_subgroup_uniform_control_flow", None),
    ("ShaderEarlyAndLateFragmentTestsFeaturesAMD", "VK_AMD_shader_early_and_late_fragment_tests", None),
    ("WorkgroupMemoryExplicitLayoutFeaturesKHR", "VK_KHR_workgroup_memory_explicit_layout", None),
    ("MeshShaderFeaturesEXT", "VK_EXT_mesh_shader", None),
    ("AccelerationStructureFeaturesKHR", "VK_KHR_acceleration_structure", None),
    ("RayTracingPipelineFeaturesKHR", "VK_KHR_ray_tracing_pipeline", None),
    ("RayQueryFeaturesKHR", "VK_KHR_ray_query", None),
    ("RayTracingPositionFetchFeaturesKHR", "VK_KHR_ray_tracing_position_fetch", None),
]
#: Those that are newer than the bindings, and have one feature each: its name, and the struct's type.
_NEWER = {
    "VK_EXT_shader_replicated_composites": ("shaderReplicatedComposites", 1000564000),
    "VK_KHR_shader_untyped_pointers": ("shaderUntypedPointers", 1000387000),
}
#: These rest on other extensions, which Vulkan 1.2 absorbed.
_FROM_V1_2 = ("VK_EXT_mesh_shader", "VK_KHR_acceleration_structure", "VK_KHR_ray_")
#: Extensions that have no feature to turn on.
_PLAIN_EXTENSIONS = {
    "VK_AMD_shader_trinary_minmax",
    "VK_EXT_depth_range_unrestricted",
    "VK_EXT_post_depth_coverage",
    "VK_EXT_shader_stencil_export",
    "VK_EXT_shader_subgroup_ballot",
    "VK_EXT_shader_subgroup_vote",
    "VK_EXT_shader_viewport_index_layer",
    "VK_GOOGLE_decorate_string",
    "VK_GOOGLE_hlsl_functionality1",
    "VK_GOOGLE_user_type",
    "VK_KHR_deferred_host_operations",
    "VK_KHR_portability_subset",
    "VK_KHR_shader_float_controls",
    "VK_KHR_shader_non_semantic_info",
}
#: Robustness would hide a compiler's stray access, and the others change how a driver works.
_LEFT_OFF = {
    "robustBufferAccess",
    "robustImageAccess",
    "protectedMemory",
    "bufferDeviceAddressCaptureReplay",
    "bufferDeviceAddressMultiDevice",
    "accelerationStructureCaptureReplay",
    "rayTracingPipelineShaderGroupHandleCaptureReplay",
    "rayTracingPipelineShaderGroupHandleCaptureReplayMixed",
    "primitiveFragmentShadingRateMeshShader",
}
_SUBGROUP_OPERATIONS = (
    *("basic", "vote", "arithmetic", "ballot"),
    *("shuffle", "shuffleRelative", "clustered", "quad"),
)
_STAGES = ("vertex", "tessellationControl", "tessellationEvaluation", "geometry", "fragment", "compute")


_PORTABILITY = "VK_KHR_portability_enumeration"


def physical_devices() -> list[Handle]:
    """Empty for a driver that works and finds no hardware of its own."""
    scope, instance = Scope(), ffi.new("VkInstance *")
    info: dict[str, Any] = {"pApplicationInfo": {"pApplicationName": "shadefuzz", "apiVersion": _V1_3}}
    extensions = listed("vkEnumerateInstanceExtensionProperties", "VkExtensionProperties", NULL)
    if any(text(extension.extensionName) == _PORTABILITY for extension in extensions):
        info |= {"enabledExtensionCount": 1, "ppEnabledExtensionNames": [_PORTABILITY]}
        info["flags"] = enum("INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR")
    call("vkCreateInstance", scope.new("VkInstanceCreateInfo", info), NULL, instance)
    try:
        return listed("vkEnumeratePhysicalDevices", "VkPhysicalDevice", instance[0])
    except VulkanError as error:
        # That is the loader's answer where there is no device.
        if error.name == "VK_ERROR_INITIALIZATION_FAILED":
            return []
        raise


def chosen_from(found: list["Abilities"], wanted: str) -> "Abilities":
    """By its UUID, or by a part of its name. Of "RTX 3060" and "RTX 3060 Ti", "RTX 3060" is the first."""
    fitting = [a for a in found if a.uuid == wanted.lower().replace("-", "")]
    fitting = fitting or [a for a in found if wanted.lower() in a.name.lower()]
    listing = ", ".join(f"{a.name} ({a.uuid})" for a in fitting or found)
    if not fitting:
        raise UnsupportedError(f"it has no device named {wanted!r}; it has {listing}")
    if not wanted:
        return fitting[0]
    shortest = min(fitting, key=lambda abilities: len(abilities.name))
    if not all(shortest.name in abilities.name for abilities in fitting):
        raise UnsupportedError(f"{wanted!r} could be any of {listing}")
    return shortest


class Abilities:
    """What a physical device can do. `offered` has the names of features, properties and extensions."""

    def __init__(self, physical: Handle) -> None:
        self.physical = physical
        self.scope = Scope()
        plain = self.scope.new("VkPhysicalDeviceProperties")
        lib.vkGetPhysicalDeviceProperties(physical, plain)
        self.name = text(plain[0].deviceName)
        self.limits = plain[0].limits
        self.version = min(plain[0].apiVersion & ~0xFFF, _V1_3)
        self.driver = f"driver {plain[0].driverVersion:#x}"
        found = listed("vkEnumerateDeviceExtensionProperties", "VkExtensionProperties", physical, NULL)
        self.extensions = {text(extension.extensionName) for extension in found}
        if self.version < _V1_2:
            self.extensions = {name for name in self.extensions if not name.startswith(_FROM_V1_2)}
        self.offered = self.extensions | {f"Vulkan 1.{n}" for n in range((self.version >> 12 & 0xFF) + 1)}
        self.is_cpu = plain[0].deviceType == enum("PHYSICAL_DEVICE_TYPE_CPU")
        self.uuid = ""
        #: The limits of subgroups, which Vulkan keeps apart from the others.
        self._subgroup_limits: dict[str, int] = {}
        self.features = self.scope.new("VkPhysicalDeviceFeatures2")
        if self.version >= _V1_1:
            self._read_features()
            self._read_properties()

    def describe(self) -> dict[str, Any]:
        limits = {name: getattr(self.limits, name) for name in dir(self.limits)} | self._subgroup_limits
        return {
            "device": self.name,
            "uuid": self.uuid,
            "is_cpu": self.is_cpu,
            "driver": self.driver,
            "features": sorted(self.offered),
            "limits": {name: v if isinstance(v, int | float) else list(v) for name, v in limits.items()},
        }

    @property
    def is_too_old(self) -> bool:
        return bool(self.version < _V1_1)

    @property
    def enabled_extensions(self) -> list[str]:
        return sorted(
            self.extensions & (_PLAIN_EXTENSIONS | _NEWER.keys() | {source for _, source, _ in _FEATURES})
        )

    def _read_features(self) -> None:
        structs = [self.features[0].features]
        for name, source, absorbed in _FEATURES:
            has = source in self.extensions if isinstance(source, str) else self.version >= source
            if has and (absorbed is None or self.version < absorbed):
                struct = self.scope.new(f"VkPhysicalDevice{name}", {"pNext": self.features[0].pNext})
                self.features[0].pNext = struct
                structs.append(struct[0])
        newer = {}
        for name, type_ in (_NEWER[extension] for extension in sorted(self.extensions & _NEWER.keys())):
            fields = {"sType": type_, "pNext": self.features[0].pNext}
            # Any struct with one feature has their layout.
            newer[name] = self.features[0].pNext = self.scope.new(
                "VkPhysicalDeviceMaintenance4Features", fields
            )
        lib.vkGetPhysicalDeviceFeatures2(self.physical, self.features)
        self.offered |= {name for name, struct in newer.items() if struct[0].maintenance4}
        for struct in structs:
            for name in _LEFT_OFF & fields_of(ffi.typeof(struct)).keys():
                setattr(struct, name, 0)
            self.offered |= {name for name in dir(struct) if getattr(struct, name) == 1} - {"sType"}

    def _read_properties(self) -> None:
        self.uuid = bytes(self._properties("IDProperties").deviceUUID).hex()
        self._read_subgroups()
        if self.version >= _V1_2 or "VK_KHR_driver_properties" in self.extensions:
            driver = self._properties("DriverProperties")
            self.driver = f"{text(driver.driverName)} {text(driver.driverInfo)}".strip()
        if self.version >= _V1_2 or "VK_KHR_shader_float_controls" in self.extensions:
            floats = self._properties("FloatControlsProperties")
            self.offered |= {
                name for name in dir(floats) if name.startswith("shader") and getattr(floats, name)
            }
            for name in ("denormBehaviorIndependence", "roundingModeIndependence"):
                for degree in ("ALL", "32_BIT_ONLY"):
                    if getattr(floats, name) == enum("SHADER_FLOAT_CONTROLS_INDEPENDENCE", degree):
                        self.offered.add(f"{name}.{degree}")

    def _read_subgroups(self) -> None:
        subgroups = self._properties("SubgroupProperties")
        self._offer("SubgroupSupportedOperations", _SUBGROUP_OPERATIONS, subgroups.supportedOperations)
        self._offer("SubgroupSupportedStages", _STAGES, subgroups.supportedStages)
        if subgroups.quadOperationsInAllStages:
            self.offered.add("quadOperationsInAllStages")
        self._subgroup_limits = dict.fromkeys(
            ("subgroupSize", "minSubgroupSize", "maxSubgroupSize"), subgroups.subgroupSize
        )
        if "subgroupSizeControl" in self.offered:
            sizes = self._properties("SubgroupSizeControlProperties")
            self._offer("requiredSubgroupSizeStages", _STAGES, sizes.requiredSubgroupSizeStages)
            for name in ("minSubgroupSize", "maxSubgroupSize", "maxComputeWorkgroupSubgroups"):
                self._subgroup_limits[name] = getattr(sizes, name)

    def _offer(self, group: str, names: tuple[str, ...], mask: int) -> None:
        self.offered |= {f"{group}.{name}" for n, name in enumerate(names) if mask >> n & 1}

    def _properties(self, name: str) -> Any:
        struct = self.scope.new(f"VkPhysicalDevice{name}")
        chain = self.scope.new("VkPhysicalDeviceProperties2", {"pNext": struct})
        lib.vkGetPhysicalDeviceProperties2(self.physical, chain)
        return struct[0]
