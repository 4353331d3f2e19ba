"""Changes a shader into one that does the same and that Amber can run, or says why there is none."""

import dataclasses
import math
import re
import struct
from collections.abc import Collection

from fuzzcore.context import Context
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import BuiltIn, Decoration, Op
from harness.bundles.amber_words import InexpressibleError
from harness.model import elements
from harness.model.declarations import declarations
from harness.model.shader import (
    Attribute,
    Buffer,
    Command,
    Copy,
    Draw,
    ExpectColor,
    ExpectSame,
    ExpectValues,
    Run,
    Shader,
    Stage,
    Write,
)

_WORDS, _GAP = elements.scalars("UINT", 32), "R8G8B8A8_UNORM"
#: The state that AmberScript cannot set, with the value that Amber gives it.
_FIXED = {
    **dict.fromkeys(("cullMode", "logicOpEnable", "rasterizerDiscardEnable", "depthBoundsTestEnable"), 0),
    **dict.fromkeys(("sampleShadingEnable", "alphaToCoverageEnable", "alphaToOneEnable"), 0),
    **dict.fromkeys(("lineWidth", "rasterizationSamples"), 1),
}


def fitted(shader: Shader, compared: Collection[str] = ()) -> Shader:
    """`compared` are the buffers of which every byte counts at the end."""
    shader = dataclasses.replace(shader, codes=dict(shader.codes), buffers=dict(shader.buffers))
    commands = list[Command]()
    #: For each attachment, the channels that Amber writes and a write mask would have kept.
    spoilt: dict[str, set[str]] = {}
    for command in shader.commands:
        if isinstance(command, Run):
            _refuse_spoilt(spoilt, [d.buffer for binding in command.bindings for d in binding.descriptors])
            command = _run(shader, command, spoilt)
        elif isinstance(command, Write):
            if len(command.data) * command.times == len(shader.buffers[command.buffer].data):
                spoilt.pop(command.buffer, None)
        elif isinstance(command, Copy | ExpectSame):
            _refuse_spoilt(
                spoilt, [command.buffer, command.source if isinstance(command, Copy) else command.other]
            )
        elif spoilt.get(command.buffer, set()) & _checked_channels(shader, command):
            # The mask is ours there, and hides only what the shader has no output for.
            if shader.inputs == "made_up":
                continue
            _refuse_spoilt(spoilt, [command.buffer])
        commands.append(command)
    _refuse_spoilt(spoilt, compared)
    if any("D24" in shader.buffers[name].format for name in compared):
        raise InexpressibleError("a comparison of 24-bit depths, beside which Amber keeps undefined bytes")
    return dataclasses.replace(shader, commands=tuple(commands))


def _refuse_spoilt(spoilt: dict[str, set[str]], names: Collection[str]) -> None:
    if any(map(spoilt.get, names)):
        raise InexpressibleError("the pipeline's colorWriteMask")


def _checked_channels(shader: Shader, expected: Command) -> set[str]:
    if isinstance(expected, ExpectColor):
        return set("RGBA"[: len(expected.color)])
    if isinstance(expected, ExpectValues) and len(expected.values) == 1:
        texel, bits = shader.buffers[expected.buffer].element, expected.element.fields[0].bits
        start = 8 * (expected.offset % texel.stride)
        return {f.channel for f in texel.fields if start < f.offset + f.bits and f.offset < start + bits}
    return set("RGBA")


def _run(shader: Shader, run: Run, spoilt: dict[str, set[str]]) -> Run:
    """Adds to the shader's modules and buffers what the new run needs."""
    if run.is_only_made:
        raise InexpressibleError("a pipeline that is made and not used")
    run = dataclasses.replace(run, stages=tuple(_with_narrow_constants(shader, s) for s in run.stages))
    if run.draw is None:
        return run
    draw = run.draw
    if lacking := _lacking_state(shader, run, draw):
        raise InexpressibleError(f"the pipeline's {', '.join(lacking)}")
    if draw.state.get("blendEnable"):
        _refuse_spoilt(spoilt, draw.colors.values())
    mask = int(draw.state.get("colorWriteMask", 0xF))
    for name in draw.colors.values():
        channels = {field.channel for field in shader.buffers[name].element.fields}
        spoilt.setdefault(name, set()).update(
            c for n, c in enumerate("RGBA") if c in channels and ~mask >> n & 1
        )
    if _is_clockwise(draw):
        draw = _with_faces_swapped(draw)
    return dataclasses.replace(run, draw=_with_enough_vertices(shader, _without_gaps(shader, draw)))


def _without_gaps(shader: Shader, draw: Draw) -> Draw:
    """Amber refuses attachments unless they are at every location from 0."""
    colors = {n: draw.colors.get(n, f"gap {n} {draw.size}") for n in range(1 + max(draw.colors, default=-1))}
    for name in (name for name in colors.values() if name not in shader.buffers):
        shader.buffers[name] = Buffer(
            bytes(4 * math.prod(draw.size)), elements.texel(_GAP), _GAP, (*draw.size, 1)
        )
    return dataclasses.replace(draw, colors=colors)


def _lacking_state(shader: Shader, run: Run, draw: Draw) -> list[str]:
    state = draw.state
    lacking = [name for name, value in _FIXED.items() if state.get(name, value) != value]
    if state.get("primitiveRestartEnable") and draw.indices:
        lacking.append("primitiveRestartEnable")
    # With a geometry or a tessellation shader, the topology does not say what is drawn.
    may_swap = len(run.stages) <= 2 or not state.get("stencilTestEnable")
    sees_face = any(_sees_face(shader, stage) for stage in run.stages)
    if state.get("frontFace") == "FRONT_FACE_CLOCKWISE" and (sees_face or not may_swap):
        lacking.append("frontFace")
    depth = shader.buffers[draw.depth_stencil].format if draw.depth_stencil else ""
    if state.get("stencilTestEnable") and depth == "D24_UNORM_S8_UINT":
        lacking.append(f"stencil test on {depth}, whose stencil values Amber loses")
    if any(name[0].isdigit() for name in state):
        lacking.append("blend state for each attachment")
    return lacking


def _is_clockwise(draw: Draw) -> bool:
    """Whether its front faces are, and so the opposite of Amber's. Points and lines always face the front."""
    is_flat = draw.topology.startswith(("POINT", "LINE"))
    return draw.state.get("frontFace") == "FRONT_FACE_CLOCKWISE" and not is_flat


def _with_faces_swapped(draw: Draw) -> Draw:
    swapped = {"front": "back", "back": "front"}
    state = {
        re.sub(r"^(front|back)(?=\.)", lambda face: swapped[face[0]], n): v for n, v in draw.state.items()
    }
    return dataclasses.replace(draw, state=state)


def _sees_face(shader: Shader, stage: Stage) -> bool:
    annotations = declarations(shader.codes[stage.code].spirv).module.annotations
    return any(tuple(a.operands[-2:]) == (Decoration.BuiltIn, BuiltIn.FrontFacing) for a in annotations)


def _with_narrow_constants(shader: Shader, stage: Stage) -> Stage:
    """Amber specialises only with 32 bits. A constant of another width gets its value as its default."""
    others = {id_: data for id_, data in stage.specialization.items() if len(data) != 4}
    if not others:
        return stage
    name = f"{stage.code} with {others}"
    if name not in shader.codes:
        code = shader.codes[stage.code]
        shader.codes[name] = dataclasses.replace(code, spirv=_with_defaults(code.spirv, others))
    narrow = {id_: data for id_, data in stage.specialization.items() if id_ not in others}
    return dataclasses.replace(stage, code=name, specialization=narrow)


def _with_defaults(spirv: bytes, values: dict[int, bytes]) -> bytes:
    ctx = Context(spirv)
    for constant in ctx.module.globals:
        (id_,) = ctx.decoration(constant.result, Decoration.SpecId) or (-1,)
        if id_ not in values:
            continue
        if constant.opcode != Op.SpecConstant:
            constant.opcode = Op.SpecConstantTrue if any(values[id_]) else Op.SpecConstantFalse
            continue
        type_, count = ctx.type_of(constant.result), len(constant.operands)
        bits = int.from_bytes(values[id_], "little", signed=type_.is_int and type_.signed)
        words = struct.unpack(f"<{count}I", (bits % (1 << 32 * count)).to_bytes(4 * count, "little"))
        ctx.edit.rewrite(constant, Op.SpecConstant, *words)
    return write_module(ctx.module)


def _with_enough_vertices(shader: Shader, draw: Draw) -> Draw:
    """Amber has no stride of 0. It also wants `first + count` numbers in the indices or the first input."""

    def added(name: str, data: bytes) -> str:
        shader.buffers[name] = Buffer(data + bytes(-len(data) % 4), _WORDS)
        return name

    end, attributes, indices = draw.first + max(1, draw.count), list(draw.attributes), draw.indices
    vertices = end
    if indices:
        data = shader.buffers[indices].data
        vertices = draw.first + 1 + max(memoryview(data[: 4 * draw.count]).cast("I"), default=0)
        indices = (
            added(f"{indices} up to {end}", data.ljust(4 * end, b"\0")) if len(data) < 4 * end else indices
        )
    for n, attribute in enumerate(attributes):
        if not attribute.stride:
            size = elements.texel(attribute.format).stride
            data = shader.buffers[attribute.buffer].data[attribute.offset :][:size] * vertices
            name = added(f"{attribute} for {vertices}", data)
            attributes[n] = Attribute(attribute.location, name, attribute.format, size)
    if not attributes or (not indices and len(shader.buffers[attributes[0].buffer].data) < 4 * end):
        location = min(set(range(len(attributes) + 1)) - {attribute.location for attribute in attributes})
        unread = added(f"unread {vertices}", bytes(4 * vertices))
        attributes.insert(0, Attribute(location, unread, "R32_UINT", 4))
    return dataclasses.replace(draw, attributes=tuple(attributes), indices=indices)
