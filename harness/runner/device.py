"""A Vulkan device with every shader feature that it has turned on, so that one serves all trials."""

from typing import Any

from harness.model.result import UnsupportedError
from harness.runner.api import NULL, Handle, Scope, call, enum, ffi, fields_of, flags, lib, listed, text

_V1_1, _V1_2, _V1_3 = ((1 << 22) | (minor << 12) for minor in (1, 2, 3))
#: Each struct of features, with the version that has it, or the extension and the version that absorbed it.
_FEATURES: list[tuple[str, int | str, int | None]] = [
    ("Vulkan11Features", _V1_2, None),
    ("Vulkan12Features", _V1_2, None),
    ("Vulkan13Features", _V1_3, None),
    ("16BitStorageFeatures", _V1_1, _V1_2),
    ("VariablePointersFeatures", _V1_1, _V1_2),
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
]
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
    "VK_KHR_shader_non_semantic_info",
}
#: Robustness would hide a compiler's stray access, and the others change how a driver works.
_LEFT_OFF = {
    "robustBufferAccess",
    "robustImageAccess",
    "protectedMemory",
    "bufferDeviceAddressCaptureReplay",
    "bufferDeviceAddressMultiDevice",
}
_SUBGROUP_OPERATIONS = (
    *("basic", "vote", "arithmetic", "ballot"),
    *("shuffle", "shuffleRelative", "clustered", "quad"),
)
_STAGES = ("vertex", "tessellationControl", "tessellationEvaluation", "geometry", "fragment", "compute")


def physical_devices() -> list[Handle]:
    scope, instance = Scope(), ffi.new("VkInstance *")
    application = {"pApplicationName": "shadefuzz", "apiVersion": _V1_3}
    call(
        "vkCreateInstance",
        scope.new("VkInstanceCreateInfo", {"pApplicationInfo": application}),
        NULL,
        instance,
    )
    return listed("vkEnumeratePhysicalDevices", "VkPhysicalDevice", instance[0])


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
        self.offered = self.extensions | {f"Vulkan 1.{n}" for n in range((self.version >> 12 & 0xFF) + 1)}
        self.subgroup_sizes = (0, 0)
        self.features = self.scope.new("VkPhysicalDeviceFeatures2")
        if self.version >= _V1_1:
            self._read_features()
            self._read_properties()

    def describe(self) -> dict[str, Any]:
        return {"device": self.name, "driver": self.driver, "features": sorted(self.offered)}

    @property
    def enabled_extensions(self) -> list[str]:
        return sorted(self.extensions & (_PLAIN_EXTENSIONS | {source for _, source, _ in _FEATURES}))

    def _read_features(self) -> None:
        structs = [self.features[0].features]
        for name, source, absorbed in _FEATURES:
            has = source in self.extensions if isinstance(source, str) else self.version >= source
            if has and (absorbed is None or self.version < absorbed):
                struct = self.scope.new(f"VkPhysicalDevice{name}", {"pNext": self.features[0].pNext})
                self.features[0].pNext = struct
                structs.append(struct[0])
        lib.vkGetPhysicalDeviceFeatures2(self.physical, self.features)
        for struct in structs:
            for name in _LEFT_OFF & fields_of(ffi.typeof(struct)).keys():
                setattr(struct, name, 0)
            self.offered |= {name for name in dir(struct) if getattr(struct, name) == 1} - {"sType"}

    def _read_properties(self) -> None:
        subgroups = self._properties("SubgroupProperties")
        for group, names, mask in (
            ("Operations", _SUBGROUP_OPERATIONS, subgroups.supportedOperations),
            ("Stages", _STAGES, subgroups.supportedStages),
        ):
            self.offered |= {
                f"SubgroupSupported{group}.{name}" for n, name in enumerate(names) if mask >> n & 1
            }
        if self.version >= _V1_2:
            driver = self._properties("DriverProperties")
            self.driver = f"{text(driver.driverName)} {text(driver.driverInfo)}".strip()
            floats = self._properties("FloatControlsProperties")
            self.offered |= {
                name for name in dir(floats) if name.startswith("shader") and getattr(floats, name)
            }
        if "subgroupSizeControl" in self.offered:
            sizes = self._properties("SubgroupSizeControlProperties")
            self.subgroup_sizes = (sizes.minSubgroupSize, sizes.maxSubgroupSize)

    def _properties(self, name: str) -> Any:
        struct = self.scope.new(f"VkPhysicalDevice{name}")
        chain = self.scope.new("VkPhysicalDeviceProperties2", {"pNext": struct})
        lib.vkGetPhysicalDeviceProperties2(self.physical, chain)
        return struct[0]


class Device:
    def __init__(self, abilities: Abilities) -> None:
        if abilities.version < _V1_1:
            raise UnsupportedError(f"{abilities.name} has only Vulkan 1.0, and the runner needs 1.1")
        self.abilities = abilities
        self.physical = abilities.physical
        scope, handle = abilities.scope, ffi.new("VkDevice *")
        family = self._queue_family()
        extensions = abilities.enabled_extensions
        info = {
            "pNext": abilities.features,
            "queueCreateInfoCount": 1,
            "pQueueCreateInfos": {"queueFamilyIndex": family, "queueCount": 1, "pQueuePriorities": [1.0]},
            "enabledExtensionCount": len(extensions),
            "ppEnabledExtensionNames": extensions,
        }
        call("vkCreateDevice", self.physical, scope.new("VkDeviceCreateInfo", info), NULL, handle)
        self.handle = scope.device = handle[0]
        queue, commands = ffi.new("VkQueue *"), ffi.new("VkCommandBuffer *")
        lib.vkGetDeviceQueue(self.handle, family, 0, queue)
        self._pool = scope.create("CommandPool", {"queueFamilyIndex": family})
        allocation = scope.new(
            "VkCommandBufferAllocateInfo", {"commandPool": self._pool, "commandBufferCount": 1}
        )
        call("vkAllocateCommandBuffers", self.handle, allocation, commands)
        self._queue, self.commands = queue[0], commands[0]
        self._memory = scope.new("VkPhysicalDeviceMemoryProperties")
        lib.vkGetPhysicalDeviceMemoryProperties(self.physical, self._memory)

    def _queue_family(self) -> int:
        families = listed(
            "vkGetPhysicalDeviceQueueFamilyProperties", "VkQueueFamilyProperties", self.physical
        )
        for wanted in (flags("QUEUE", "GRAPHICS", "COMPUTE"), flags("QUEUE", "COMPUTE")):
            for index, family in enumerate(families):
                if family.queueFlags & wanted == wanted:
                    self.can_draw = bool(wanted & enum("QUEUE_GRAPHICS_BIT"))
                    return index
        raise UnsupportedError(f"{self.abilities.name} has no queue that runs shaders")

    def memory_type(self, allowed: int, mappable: bool) -> int:
        visible = flags("MEMORY_PROPERTY", "HOST_VISIBLE", "HOST_COHERENT")
        choices = (visible | enum("MEMORY_PROPERTY_HOST_CACHED_BIT"), visible)
        for wanted in choices if mappable else (enum("MEMORY_PROPERTY_DEVICE_LOCAL_BIT"), 0):
            for index in range(self._memory[0].memoryTypeCount):
                if (
                    allowed >> index & 1
                    and self._memory[0].memoryTypes[index].propertyFlags & wanted == wanted
                ):
                    return index
        raise UnsupportedError("the device has no memory that the host can map")

    def format_features(self, format_: str) -> Any:
        found = ffi.new("VkFormatProperties *")
        lib.vkGetPhysicalDeviceFormatProperties(self.physical, enum("FORMAT", format_), found)
        return found

    def begin(self, scope: Scope) -> None:
        call("vkResetCommandPool", self.handle, self._pool, 0)
        call("vkBeginCommandBuffer", self.commands, scope.new("VkCommandBufferBeginInfo"))

    def barrier(self, scope: Scope, images: list[dict[str, Any]] | None = None) -> None:
        """Everything before it is done and visible, to the host too, before anything after it starts."""
        stages = flags("PIPELINE_STAGE", "ALL_COMMANDS", "HOST")
        access = {
            "srcAccessMask": flags("ACCESS", "MEMORY_WRITE"),
            "dstAccessMask": flags("ACCESS", "MEMORY_READ", "MEMORY_WRITE", "HOST_READ"),
        }
        barriers = [access | image for image in images or ()]
        memory, layouts = scope.new("VkMemoryBarrier", access), scope.array("VkImageMemoryBarrier", barriers)
        lib.vkCmdPipelineBarrier(self.commands, stages, stages, 0, 1, memory, 0, NULL, len(barriers), layouts)

    def finish(self, scope: Scope) -> None:
        call("vkEndCommandBuffer", self.commands)
        submission = scope.new("VkSubmitInfo", {"commandBufferCount": 1, "pCommandBuffers": [self.commands]})
        call("vkQueueSubmit", self._queue, 1, submission, NULL)
        call("vkQueueWaitIdle", self._queue)
