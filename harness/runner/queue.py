"""Submits work, and finds out whether the device really did it."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from harness.runner.api import NULL, Scope, VulkanError, call, ffi, flags, lib
from harness.runner.device import Device
from harness.runner.protocol import NOT_DONE

_FOR_EVER = (1 << 64) - 1
_DONE = 0xD0D0D0D0


class WorkLostError(VulkanError):
    """A submission did not reach its end, after `seconds`."""

    def __init__(self, cause: str, seconds: float) -> None:
        Exception.__init__(self, cause)
        self.name, self.seconds = "VK_ERROR_DEVICE_LOST", seconds


class Queue:
    """A wait may report success on a lost device. So each submission ends by writing a mark, which the host
    looks for, and is followed by an empty one, which a driver refuses once it knows of a reset."""

    def __init__(self, device: Device) -> None:
        self._device, scope = device, device.abilities.scope
        queue, commands = ffi.new("VkQueue *"), ffi.new("VkCommandBuffer *")
        lib.vkGetDeviceQueue(device.handle, device.family, 0, queue)
        self._pool = scope.create("CommandPool", {"queueFamilyIndex": device.family})
        allocation = scope.new(
            "VkCommandBufferAllocateInfo", {"commandPool": self._pool, "commandBufferCount": 1}
        )
        call("vkAllocateCommandBuffers", device.handle, allocation, commands)
        self._queue, self.commands = queue[0], commands[0]
        self._fences = [scope.create("Fence", {})]
        self._mark, self._mark_bytes = device.mapped_buffer(scope, 4, flags("BUFFER_USAGE", "TRANSFER_DST"))

    @contextlib.contextmanager
    def submission(self, scope: Scope) -> Iterator[None]:
        """What is recorded within has been done, and can be read, when it ends."""
        call("vkResetCommandPool", self._device.handle, self._pool, 0)
        call("vkBeginCommandBuffer", self.commands, scope.new("VkCommandBufferBeginInfo"))
        yield
        self.barrier(scope)
        self._mark_bytes[:] = bytes(4)
        lib.vkCmdFillBuffer(self.commands, self._mark, 0, 4, _DONE)
        self.barrier(scope)
        call("vkEndCommandBuffer", self.commands)
        start = time.monotonic()
        try:
            self._submit(scope, [self.commands])
            if not self._device.abilities.is_cpu:
                self._submit(scope, [])
        except VulkanError as error:
            if error.name != "VK_ERROR_DEVICE_LOST":
                raise
            raise WorkLostError(str(error), time.monotonic() - start) from None
        if self._mark_bytes[:] != _DONE.to_bytes(4):
            raise WorkLostError(NOT_DONE, time.monotonic() - start)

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

    def _submit(self, scope: Scope, commands: list[Any]) -> None:
        info = scope.new("VkSubmitInfo", {"commandBufferCount": len(commands), "pCommandBuffers": commands})
        call("vkQueueSubmit", self._queue, 1, info, self._fences[0])
        call("vkWaitForFences", self._device.handle, 1, self._fences, 1, _FOR_EVER)
        call("vkResetFences", self._device.handle, 1, self._fences)
