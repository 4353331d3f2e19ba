"""The render pass, the fixed-function state and the commands of a draw."""

from typing import Any

from harness.model.result import UnsupportedError
from harness.model.shader import Draw, Shader, State
from harness.runner.api import Scope, enum, ffi, fields_of, lib
from harness.runner.device import Device
from harness.runner.resources import GENERAL, Resources

_UNUSED = 0xFFFFFFFF
_DEFAULTS: State = {
    "lineWidth": 1.0,
    "colorWriteMask": 0xF,
    "patchControlPoints": 3,
    "rasterizationSamples": 1,
}
_STATE_NEEDS = {
    "depthClampEnable": "depthClamp",
    "depthBoundsTestEnable": "depthBounds",
    "depthBiasClamp": "depthBiasClamp",
    "logicOpEnable": "logicOp",
}


class Graphics:
    def __init__(
        self, device: Device, scope: Scope, resources: Resources, shader: Shader, draw: Draw
    ) -> None:
        self._device, self._scope, self._resources, self._draw = device, scope, resources, draw
        self._state = _DEFAULTS | draw.state
        self._check_support()
        names = [*draw.colors.values(), *[draw.depth_stencil] * bool(draw.depth_stencil)]
        attachments = [
            {"format": f"FORMAT_{shader.buffers[name].format}", "samples": 1}
            | {"initialLayout": GENERAL, "finalLayout": GENERAL}
            for name in names
        ]
        numbers = {location: n for n, location in enumerate(draw.colors)}
        self._locations = 1 + max(numbers, default=-1)
        colors = [{"attachment": numbers.get(n, _UNUSED), "layout": GENERAL} for n in range(self._locations)]
        subpass: dict[str, Any] = {"colorAttachmentCount": len(colors), "pColorAttachments": colors}
        if draw.depth_stencil:
            subpass["pDepthStencilAttachment"] = {"attachment": len(names) - 1, "layout": GENERAL}
        self._pass = scope.create(
            "RenderPass",
            {
                "attachmentCount": len(names),
                "pAttachments": attachments,
                "subpassCount": 1,
                "pSubpasses": subpass,
            },
        )
        views = [resources.view(name, draw.levels.get(name, 0), is_attachment=True) for name in names]
        self._framebuffer = scope.create(
            "Framebuffer",
            {"renderPass": self._pass, "attachmentCount": len(views), "pAttachments": views}
            | {"width": draw.size[0], "height": draw.size[1], "layers": 1},
        )
        self._area = {"extent": draw.size}

    def pipeline_state(self) -> dict[str, Any]:
        draw = self._draw
        bindings = [
            {"binding": n, "stride": attribute.stride, "inputRate": int(attribute.per_instance)}
            for n, attribute in enumerate(draw.attributes)
        ]
        attributes = [
            {"binding": n, "location": a.location, "format": f"FORMAT_{a.format}", "offset": a.offset}
            for n, a in enumerate(draw.attributes)
        ]
        viewport = draw.viewport or (0, 0, *draw.size, 0, 1)
        blend = [self._part("ColorBlendAttachmentState")] * self._locations
        faces = {
            face: {
                name.partition(".")[2]: v for name, v in self._state.items() if name.startswith(f"{face}.")
            }
            for face in ("front", "back")
        }
        return {
            "renderPass": self._pass,
            "pVertexInputState": {"vertexBindingDescriptionCount": len(bindings)}
            | {"pVertexBindingDescriptions": bindings, "vertexAttributeDescriptionCount": len(attributes)}
            | {"pVertexAttributeDescriptions": attributes},
            "pInputAssemblyState": self._part("InputAssemblyStateCreateInfo")
            | {"topology": f"PRIMITIVE_TOPOLOGY_{draw.topology}"},
            "pTessellationState": self._part("TessellationStateCreateInfo"),
            "pViewportState": {"viewportCount": 1, "pViewports": [viewport]}
            | {"scissorCount": 1, "pScissors": self._area},
            "pRasterizationState": self._part("RasterizationStateCreateInfo"),
            "pMultisampleState": self._part("MultisampleStateCreateInfo"),
            "pDepthStencilState": self._part("DepthStencilStateCreateInfo") | faces,
            "pColorBlendState": self._part("ColorBlendStateCreateInfo")
            | {"attachmentCount": len(blend), "pAttachments": blend},
        }

    def record(self) -> None:
        commands, draw = self._device.commands, self._draw
        begin = {"renderPass": self._pass, "framebuffer": self._framebuffer, "renderArea": self._area}
        lib.vkCmdBeginRenderPass(commands, self._scope.new("VkRenderPassBeginInfo", begin), 0)
        for n, attribute in enumerate(draw.attributes):
            lib.vkCmdBindVertexBuffers(commands, n, 1, [self._resources.buffer(attribute.buffer)], [0])
        if draw.indices:
            lib.vkCmdBindIndexBuffer(
                commands, self._resources.buffer(draw.indices), 0, enum("INDEX_TYPE_UINT32")
            )
            lib.vkCmdDrawIndexed(commands, draw.count, draw.instances, 0, draw.first, draw.first_instance)
        else:
            lib.vkCmdDraw(commands, draw.count, draw.instances, draw.first, draw.first_instance)
        lib.vkCmdEndRenderPass(commands)

    def _part(self, struct: str) -> dict[str, Any]:
        names = fields_of(ffi.typeof(f"VkPipeline{struct}"))
        return {name: value for name, value in self._state.items() if name in names}

    def _check_support(self) -> None:
        device, draw = self._device, self._draw
        if not device.can_draw:
            raise UnsupportedError("the device cannot draw")
        needs = [feature for name, feature in _STATE_NEEDS.items() if self._state.get(name)]
        needs += ["fillModeNonSolid"] * (not str(self._state.get("polygonMode", "FILL")).endswith("FILL"))
        for feature in needs:
            if feature not in device.abilities.offered:
                raise UnsupportedError(f"the device lacks {feature}")
        limits = device.abilities.limits
        if max(draw.colors, default=0) >= limits.maxColorAttachments:
            raise UnsupportedError(f"the device has only {limits.maxColorAttachments} colour attachments")
        for attribute in draw.attributes:
            features = device.format_features(attribute.format).bufferFeatures
            if not features & enum("FORMAT_FEATURE_VERTEX_BUFFER_BIT"):
                raise UnsupportedError(f"the device has no vertex input of format {attribute.format}")
            if attribute.location >= limits.maxVertexInputAttributes:
                raise UnsupportedError(f"the device has only {limits.maxVertexInputAttributes} vertex inputs")
