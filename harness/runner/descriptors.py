"""The pipeline layout and the descriptor sets of a run."""

from collections import Counter
from typing import Any

from harness.model.execution import Memory
from harness.model.result import UnsupportedError
from harness.model.shader import Binding, Descriptor, Run
from harness.runner.api import NULL, Handle, Scope, call, enum, ffi, lib
from harness.runner.device import Device
from harness.runner.resources import GENERAL, IMAGE_USES, Resources


class Layout:
    """It needs no memory, so a device that only compiles can make one."""

    def __init__(self, scope: Scope, run: Run, memory: Memory) -> None:
        self.stages = enum("SHADER_STAGE_ALL_GRAPHICS" if run.draw else "SHADER_STAGE_COMPUTE_BIT")
        if run.is_only_made:
            self.stages = enum("SHADER_STAGE_ALL")
        self.bindings = sorted(run.bindings, key=lambda binding: (binding.set, binding.binding))
        pushed = bytes(memory.get(run.push_constants, b""))
        self.pushed = pushed + bytes(-len(pushed) % 4)
        count = 1 + max((binding.set for binding in run.bindings), default=-1)
        self.sets = [self._set_layout(scope, number) for number in range(count)]
        ranges = [{"stageFlags": self.stages, "size": len(self.pushed)}] if pushed else []
        self.handle = scope.create(
            "PipelineLayout",
            {"setLayoutCount": count, "pSetLayouts": self.sets}
            | {"pushConstantRangeCount": len(ranges), "pPushConstantRanges": ranges},
        )

    def _set_layout(self, scope: Scope, number: int) -> Handle:
        stages = {"INPUT_ATTACHMENT": enum("SHADER_STAGE_FRAGMENT_BIT")}
        bindings = [
            {"binding": binding.binding, "stageFlags": stages.get(binding.kind, self.stages)}
            | _type_and_count(binding)
            for binding in self.bindings
            if binding.set == number
        ]
        return scope.create("DescriptorSetLayout", {"bindingCount": len(bindings), "pBindings": bindings})


class Descriptors:
    def __init__(
        self, device: Device, scope: Scope, resources: Resources, layout: Layout, memory: Memory
    ) -> None:
        self._device, self._scope, self._resources, self._memory = device, scope, resources, memory
        self._layout, self._bindings = layout, layout.bindings
        self._sets = ffi.new("VkDescriptorSet[]", len(layout.sets))
        if layout.sets:
            self._allocate(layout.sets)
            writes = scope.array("VkWriteDescriptorSet", [self._write(binding) for binding in self._bindings])
            lib.vkUpdateDescriptorSets(device.handle, len(writes), writes, 0, NULL)

    def record(self, commands: Handle, bind_point: int) -> None:
        layout, sets = self._layout, self._sets
        offsets = [
            d.dynamic_offset for b in self._bindings if b.kind.endswith("DYNAMIC") for d in b.descriptors
        ]
        if len(sets):
            arguments = (bind_point, layout.handle, 0, len(sets), sets, len(offsets), offsets)
            lib.vkCmdBindDescriptorSets(commands, *arguments)
        if layout.pushed:
            data = ffi.from_buffer(layout.pushed)
            lib.vkCmdPushConstants(commands, layout.handle, layout.stages, 0, len(layout.pushed), data)

    def _allocate(self, layouts: list[Handle]) -> None:
        counts = Counter(binding.kind for binding in self._bindings for _ in binding.descriptors)
        sizes = [{"type": f"DESCRIPTOR_TYPE_{kind}", "descriptorCount": n} for kind, n in counts.items()]
        pool = self._scope.create(
            "DescriptorPool", {"maxSets": len(layouts), "poolSizeCount": len(sizes), "pPoolSizes": sizes}
        )
        info = {"descriptorPool": pool, "descriptorSetCount": len(layouts), "pSetLayouts": layouts}
        allocation = self._scope.new("VkDescriptorSetAllocateInfo", info)
        call("vkAllocateDescriptorSets", self._device.handle, allocation, self._sets)

    def _write(self, binding: Binding) -> dict[str, Any]:
        write = {"dstSet": self._sets[binding.set], "dstBinding": binding.binding} | _type_and_count(binding)
        kind, descriptors = binding.kind, binding.descriptors
        if "TEXEL" in kind:
            return write | {
                "pTexelBufferView": [self._resources.texel_view(d.buffer, kind) for d in descriptors]
            }
        if "BUFFER" in kind:
            return write | {"pBufferInfo": [self._buffer(descriptor, kind) for descriptor in descriptors]}
        return write | {"pImageInfo": [self._image(descriptor, kind) for descriptor in descriptors]}

    def _buffer(self, descriptor: Descriptor, kind: str) -> dict[str, Any]:
        limits, use = self._device.abilities.limits, kind.partition("_")[0].title()
        start = descriptor.offset + descriptor.dynamic_offset
        size = descriptor.size or max(4, len(self._memory[descriptor.buffer]) - start)
        alignment = getattr(limits, f"min{use}BufferOffsetAlignment")
        if descriptor.offset % alignment or descriptor.dynamic_offset % alignment:
            raise UnsupportedError(f"the device needs buffer offsets that are multiples of {alignment}")
        if size > getattr(limits, f"max{use}BufferRange"):
            raise UnsupportedError(f"the device has no {use.lower()} buffer of {size} bytes")
        return {
            "buffer": self._resources.buffer(descriptor.buffer),
            "offset": descriptor.offset,
            "range": size,
        }

    def _image(self, descriptor: Descriptor, kind: str) -> dict[str, Any]:
        info: dict[str, Any] = {"imageLayout": GENERAL}
        if kind in IMAGE_USES:
            info["imageView"] = self._resources.view(descriptor.buffer, descriptor.base_level)
        if kind.endswith("SAMPLER"):
            info["sampler"] = self._scope.create("Sampler", descriptor.sampler or {})
        return info


def _type_and_count(binding: Binding) -> dict[str, Any]:
    return {"descriptorType": f"DESCRIPTOR_TYPE_{binding.kind}", "descriptorCount": len(binding.descriptors)}
