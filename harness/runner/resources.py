"""A run's buffers and images on the device, and their way there and back."""

import math
from dataclasses import dataclass
from typing import Any

from harness.model import elements
from harness.model.execution import Memory
from harness.model.result import UnsupportedError
from harness.model.shader import Buffer, DeviceAddress, Run, Shader
from harness.runner.api import Handle, Scope, enum, ffi, flags, lib
from harness.runner.device import Device
from harness.runner.queue import Queue

#: Images stay in the one layout that suits every use.
GENERAL = "IMAGE_LAYOUT_GENERAL"
IMAGE_USES = {"COMBINED_IMAGE_SAMPLER": "SAMPLED", "SAMPLED_IMAGE": "SAMPLED", "STORAGE_IMAGE": "STORAGE"}
_BUFFER_USAGE = (
    *("TRANSFER_SRC", "TRANSFER_DST", "UNIFORM_BUFFER", "STORAGE_BUFFER"),
    *("VERTEX_BUFFER", "INDEX_BUFFER"),
)
_IGNORED_FAMILY = 0xFFFFFFFF


@dataclass
class _Mapped:
    handle: Handle
    bytes: Any


@dataclass
class _Plane:
    """The colour, the depth or the stencil of an image: bytes `start` to `stop` of each texel."""

    aspect: str
    start: int
    stop: int


class Resources:
    def __init__(
        self, device: Device, queue: Queue, scope: Scope, shader: Shader, run: Run, memory: Memory
    ) -> None:
        self._queue = queue
        self._device, self._scope, self._shader, self._memory = device, scope, shader, memory
        self._written, self._bindings = run.written, run.bindings
        self._buffers: dict[str, _Mapped] = {}
        self._staging: dict[tuple[str, str], _Mapped] = {}
        uses: dict[str, set[str]] = {}
        for binding in run.bindings:
            for descriptor in binding.descriptors if binding.kind in IMAGE_USES else ():
                uses.setdefault(descriptor.buffer, set()).add(IMAGE_USES[binding.kind])
        if run.draw:
            for name in run.draw.colors.values():
                uses.setdefault(name, set()).add("COLOR_ATTACHMENT")
            if run.draw.depth_stencil:
                uses.setdefault(run.draw.depth_stencil, set()).add("DEPTH_STENCIL_ATTACHMENT")
        self._images = {name: self._image(shader.buffers[name], used) for name, used in uses.items()}
        for address in run.addresses:
            self._give_address(address)

    def _give_address(self, address: DeviceAddress) -> None:
        """The holder has to be one that the device does not write, or the address would be in the result."""
        if address.buffer not in self._buffers:
            self._buffers[address.buffer] = self._mapped(
                self._memory[address.buffer], "SHADER_DEVICE_ADDRESS"
            )
        info = self._scope.new("VkBufferDeviceAddressInfo", {"buffer": self._buffers[address.buffer].handle})
        number = lib.vkGetBufferDeviceAddress(self._device.handle, info)
        self._memory[address.holder][address.offset : address.offset + 8] = number.to_bytes(8, "little")

    def buffer(self, name: str) -> Handle:
        if name not in self._buffers:
            # A view's format has to suit every texel use that its buffer is made for.
            uses = [b.kind for b in self._bindings if any(d.buffer == name for d in b.descriptors)]
            self._buffers[name] = self._mapped(self._memory[name], *(use for use in uses if "TEXEL" in use))
        return self._buffers[name].handle

    def texel_view(self, name: str, kind: str) -> Handle:
        format_ = self._shader.buffers[name].format
        self._device.require_format(format_, kind, "buffer")
        info = {"buffer": self.buffer(name), "format": f"FORMAT_{format_}", "range": len(self._memory[name])}
        return self._scope.create("BufferView", info)

    def view(self, name: str, base_level: int = 0, is_attachment: bool = False) -> Handle:
        image = self._shader.buffers[name]
        planes = _planes(image) if is_attachment else _planes(image)[:1]
        levels = {"baseMipLevel": base_level, "levelCount": 1 if is_attachment else image.levels - base_level}
        info = {
            "image": self._images[name],
            "viewType": f"IMAGE_VIEW_TYPE_{image.view}",
            "format": f"FORMAT_{image.format}",
            "subresourceRange": _whole(image, planes) | levels,
        }
        return self._scope.create("ImageView", info)

    def record_upload(self) -> None:
        transitions = [
            {
                "image": handle,
                "newLayout": GENERAL,
                "srcQueueFamilyIndex": _IGNORED_FAMILY,
                "dstQueueFamilyIndex": _IGNORED_FAMILY,
                "subresourceRange": _whole(self._shader.buffers[name], _planes(self._shader.buffers[name])),
            }
            for name, handle in self._images.items()
        ]
        self._queue.barrier(self._scope, transitions)
        for name, image, plane in self._copied():
            data = _extract(self._memory[name], image.element.stride, plane)
            staging = self._staging[name, plane.aspect] = self._mapped(data)
            regions = self._regions(image, plane)
            arguments = (staging.handle, self._images[name], enum(GENERAL), len(regions), regions)
            lib.vkCmdCopyBufferToImage(self._queue.commands, *arguments)
        self._queue.barrier(self._scope)

    def record_download(self) -> None:
        self._queue.barrier(self._scope)
        for name, image, plane in self._copied():
            if name in self._written:
                regions, staging = self._regions(image, plane), self._staging[name, plane.aspect]
                arguments = (self._images[name], enum(GENERAL), staging.handle, len(regions), regions)
                lib.vkCmdCopyImageToBuffer(self._queue.commands, *arguments)

    def read_back(self) -> None:
        for name, mapped in self._buffers.items():
            if name in self._written:
                self._memory[name][:] = mapped.bytes
        for name, image, plane in self._copied():
            if name in self._written:
                _insert(self._memory[name], image, plane, self._staging[name, plane.aspect].bytes[:])

    def _copied(self) -> list[tuple[str, Buffer, _Plane]]:
        """Vulkan cannot copy an image with several samples."""
        images = [(name, self._shader.buffers[name]) for name in self._images]
        return [
            (name, image, plane) for name, image in images if image.samples == 1 for plane in _planes(image)
        ]

    def _regions(self, image: Buffer, plane: _Plane) -> Any:
        assert image.extent
        regions, offset = [], 0
        for level, extent in enumerate(elements.level_extents(image.extent, image.levels, image.view)):
            part = {"aspectMask": flags("IMAGE_ASPECT", plane.aspect), "layerCount": _layers(image)}
            regions.append(
                {
                    "bufferOffset": offset,
                    "imageSubresource": part | {"mipLevel": level},
                    "imageExtent": (*extent[:2], extent[2] // _layers(image)),
                }
            )
            offset += math.prod(extent) * (plane.stop - plane.start)
        return self._scope.array("VkBufferImageCopy", regions)

    def _mapped(self, data: bytes | bytearray, *uses: str) -> _Mapped:
        handle, mapped = self._device.mapped_buffer(
            self._scope, len(data), flags("BUFFER_USAGE", *_BUFFER_USAGE, *uses)
        )
        mapped[:] = data
        return _Mapped(handle, mapped)

    def _image(self, image: Buffer, uses: set[str]) -> Handle:
        assert image.extent
        width, height, depth = image.extent
        kind = {
            "format": enum("FORMAT", image.format),
            "imageType": enum("IMAGE_TYPE", "2D" if image.view.startswith("CUBE") else image.view[:2]),
            "tiling": enum("IMAGE_TILING_OPTIMAL"),
            "usage": flags("IMAGE_USAGE", "TRANSFER_SRC", "TRANSFER_DST", *uses),
            "flags": enum("IMAGE_CREATE_CUBE_COMPATIBLE_BIT") * image.view.startswith("CUBE"),
        }
        most = ffi.new("VkImageFormatProperties *")
        if (
            lib.vkGetPhysicalDeviceImageFormatProperties(self._device.physical, *kind.values(), most)
            or not most.sampleCounts & image.samples
            or width > most.maxExtent.width
            or height > most.maxExtent.height
            or depth > (most.maxExtent.depth if image.view == "3D" else most.maxArrayLayers)
        ):
            raise UnsupportedError(
                f"the device has no {image.format} image of {width}x{height}x{depth} "
                f"for use as {' and '.join(sorted(uses)).lower()}"
            )
        shape = {"extent": (width, height, depth // _layers(image)), "arrayLayers": _layers(image)}
        handle = self._scope.create(
            "Image", kind | shape | {"mipLevels": image.levels, "samples": image.samples}
        )
        self._device.allocate(self._scope, "Image", handle)
        return handle


def _layers(image: Buffer) -> int:
    return image.extent[2] if image.extent and image.view != "3D" else 1


def _planes(image: Buffer) -> list[_Plane]:
    channels = {field.channel for field in image.element.fields}
    stride, has_stencil = image.element.stride, "S" in channels
    planes = [_Plane("DEPTH", 0, stride - has_stencil)] if "D" in channels else []
    if has_stencil:
        planes.append(_Plane("STENCIL", stride - 1, stride))
    return planes or [_Plane("COLOR", 0, stride)]


def _whole(image: Buffer, planes: list[_Plane]) -> dict[str, int]:
    aspects = flags("IMAGE_ASPECT", *(plane.aspect for plane in planes))
    return {"aspectMask": aspects, "levelCount": image.levels, "layerCount": _layers(image)}


def _extract(texels: bytearray, stride: int, plane: _Plane) -> bytearray:
    size = plane.stop - plane.start
    if size == stride:
        return texels
    data = bytearray(len(texels) // stride * size)
    for n in range(size):
        data[n::size] = texels[plane.start + n :: stride]
    return data


def _insert(texels: bytearray, image: Buffer, plane: _Plane, data: bytes) -> None:
    size, stride = plane.stop - plane.start, image.element.stride
    if plane.aspect == "COLOR":
        texels[:] = data
        return
    # The fourth byte of a 24-bit depth is undefined.
    for n in range(min(size, image.element.fields[0].bits // 8)):
        texels[plane.start + n :: stride] = data[n::size]
