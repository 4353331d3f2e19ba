"""A Vulkan device with every shader feature that it has turned on, so that one serves all trials."""

from typing import Any

from harness.model.result import UnsupportedError
from harness.runner.abilities import Abilities
from harness.runner.api import NULL, Handle, Scope, call, enum, ffi, flags, lib, listed

_WHOLE_SIZE = (1 << 64) - 1


class Device:
    def __init__(self, abilities: Abilities) -> None:
        if abilities.is_too_old:
            raise UnsupportedError(f"{abilities.name} has only Vulkan 1.0, and the runner needs 1.1")
        self.abilities = abilities
        self.physical = abilities.physical
        scope, handle = abilities.scope, ffi.new("VkDevice *")
        self.family = family = self._queue_family()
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
        self._memory = scope.new("VkPhysicalDeviceMemoryProperties")
        lib.vkGetPhysicalDeviceMemoryProperties(self.physical, self._memory)

    @property
    def has_memory(self) -> bool:
        """RADV's null device has none, and crashes if it is asked for more than a pipeline."""
        return bool(self._memory[0].memoryTypeCount)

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

    def _memory_type(self, allowed: int, mappable: bool) -> int:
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

    def require_format(self, format_: str, feature: str, tiling: str = "optimalTiling") -> None:
        found = ffi.new("VkFormatProperties *")
        lib.vkGetPhysicalDeviceFormatProperties(self.physical, enum("FORMAT", format_), found)
        if not getattr(found, f"{tiling}Features") & flags("FORMAT_FEATURE", feature):
            raise UnsupportedError(f"the device lacks {feature} for the format {format_}")

    def allocate(self, scope: Scope, kind: str, handle: Handle, has_address: bool = False) -> Handle:
        """Memory for a "Buffer", which the host can map, or for an "Image"."""
        needs, memory = ffi.new("VkMemoryRequirements *"), ffi.new("VkDeviceMemory *")
        getattr(lib, f"vkGet{kind}MemoryRequirements")(self.handle, handle, needs)
        index = self._memory_type(needs.memoryTypeBits, mappable=kind == "Buffer")
        info = scope.new("VkMemoryAllocateInfo", {"allocationSize": needs.size, "memoryTypeIndex": index})
        if has_address:
            wanted = {"flags": flags("MEMORY_ALLOCATE", "DEVICE_ADDRESS")}
            info[0].pNext = scope.new("VkMemoryAllocateFlagsInfo", wanted)
        call("vkAllocateMemory", self.handle, info, NULL, memory)
        call(f"vkBind{kind}Memory", self.handle, handle, scope.owned("vkFreeMemory", memory[0]), 0)
        return memory[0]

    def mapped_buffer(self, scope: Scope, size: int, usage: int) -> tuple[Handle, Any]:
        """A buffer, and its bytes."""
        handle, address = scope.create("Buffer", {"size": max(4, size), "usage": usage}), ffi.new("void **")
        memory = self.allocate(
            scope, "Buffer", handle, bool(usage & flags("BUFFER_USAGE", "SHADER_DEVICE_ADDRESS"))
        )
        call("vkMapMemory", self.handle, memory, 0, _WHOLE_SIZE, 0, address)
        return handle, ffi.buffer(address[0], size)
