"""The render pass, the fixed-function state and the commands of a draw."""

from typing import Any

from harness.model.result import UnsupportedError
from harness.model.shader import Draw, Shader, State
from harness.runner.api import Handle, Scope, enum, ffi, fields_of, lib
from harness.runner.device import Device
from harness.runner.resources import GENERAL, Resources

_UNUSED = 0xFFFFFFFF
_DEFAULTS: State = {
    "lineWidth": 1.0,
    "colorWriteMask": 0xF,
    "patchControlPoints": 3,
    "rasterizationSamples": 1,
}
_MOVING_SCISSOR = {"dynamicStateCount": 1, "pDynamicStates": ["DYNAMIC_STATE_SCISSOR"]}


class Graphics:
    """Until `attach` it needs no memory, so a device that only compiles can make one."""

    def __init__(self, device: Device, scope: Scope, shader: Shader, draw: Draw, is_sliced: bool) -> None:
        self._scope, self._draw, self._is_sliced = scope, draw, is_sliced
        self._state = _DEFAULTS | draw.state
        self._check_formats(device, shader)
        self._attached = names = [name for name in (*draw.colors.values(), draw.depth_stencil) if name]
        samples = self._state["rasterizationSamples"]
        attachments = [
            {"format": f"FORMAT_{shader.buffers[name].format}", "samples": samples if name in names else 1}
            | {"initialLayout": GENERAL, "finalLayout": GENERAL}
            for name in (*names, *draw.subpass_inputs.values())
        ]
        numbers = {location: n for n, location in enumerate(draw.colors)}
        self._locations = 1 + max(numbers, default=-1)
        colors = [{"attachment": numbers.get(n, _UNUSED), "layout": GENERAL} for n in range(self._locations)]
        subpass: dict[str, Any] = {"colorAttachmentCount": len(colors), "pColorAttachments": colors}
        numbers = {index: n for n, index in enumerate(draw.subpass_inputs, len(names))}
        count = 1 + max(numbers, default=-1)
        inputs = [{"attachment": numbers.get(n, _UNUSED), "layout": GENERAL} for n in range(count)]
        subpass |= {"inputAttachmentCount": count, "pInputAttachments": inputs}
        if draw.depth_stencil:
            subpass["pDepthStencilAttachment"] = {"attachment": len(names) - 1, "layout": GENERAL}
        self._pass = scope.create(
            "RenderPass",
            {
                "attachmentCount": len(attachments),
                "pAttachments": attachments,
                "subpassCount": 1,
                "pSubpasses": subpass,
            },
        )
        self._area = {"extent": draw.size}

    def attach(self, resources: Resources) -> None:
        draw, self._resources = self._draw, resources
        views = [resources.view(n, draw.levels.get(n, 0), is_attachment=True) for n in self._attached]
        self._framebuffer = self._scope.create(
            "Framebuffer",
            {"renderPass": self._pass, "attachmentCount": len(views), "pAttachments": views}
            | {"width": draw.size[0], "height": draw.size[1], "layers": 1},
        )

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
        shared = self._part("ColorBlendAttachmentState")
        blend = [shared | self._own(location) for location in range(self._locations)]
        faces = {face: self._own(face) for face in ("front", "back")}
        return {
            "renderPass": self._pass,
            "pDynamicState": _MOVING_SCISSOR if self._is_sliced else None,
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

    def record(self, commands: Handle, rows: range) -> None:
        draw = self._draw
        if self._is_sliced:
            band = {"offset": (0, rows.start), "extent": (draw.size[0], len(rows))}
            lib.vkCmdSetScissor(commands, 0, 1, self._scope.new("VkRect2D", band))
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

    def _own(self, owner: str | int) -> dict[str, Any]:
        """The fields of one face, or of one colour attachment."""
        return {name.partition(".")[2]: v for name, v in self._state.items() if name.startswith(f"{owner}.")}

    def _check_formats(self, device: Device, shader: Shader) -> None:
        draw = self._draw
        if not device.can_draw:
            raise UnsupportedError("the device cannot draw")
        limits, samples = device.abilities.limits, int(self._state["rasterizationSamples"])
        if not samples & limits.framebufferColorSampleCounts & limits.framebufferDepthSampleCounts:
            raise UnsupportedError(f"the device has no attachments with {samples} samples")
        for location, name in draw.colors.items():
            blends = (self._state | self._own(location)).get("blendEnable")
            use = "COLOR_ATTACHMENT_BLEND" if blends else "COLOR_ATTACHMENT"
            device.require_format(shader.buffers[name].format, use)
        if draw.depth_stencil:
            device.require_format(shader.buffers[draw.depth_stencil].format, "DEPTH_STENCIL_ATTACHMENT")
        for attribute in draw.attributes:
            device.require_format(attribute.format, "VERTEX_BUFFER", "buffer")
