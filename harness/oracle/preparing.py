"""Changes how much work a shader is given, and says what it depends on."""

import dataclasses
from collections.abc import Collection

from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Capability, Op
from fuzzcore.spirv.grammar import implied_capabilities
from harness.model.shader import Run, Shader

SMALLEST_SIDE = 16


def depends_on_device(shader: Shader) -> bool:
    """Whether two correct drivers may give different results, because their subgroups differ in size."""
    uses = {Capability.GroupNonUniform, Capability.SubgroupBallotKHR, Capability.SubgroupVoteKHR}
    return not uses.isdisjoint(_capabilities(shader))


def _capabilities(shader: Shader) -> Collection[int]:
    modules = [read_module(code.spirv) for code in shader.codes.values()]
    return implied_capabilities(i.operands[0] for module in modules for i in module.declared(Op.Capability))


def cropped(shader: Shader, size: tuple[int, int]) -> Shader:
    """Only the top left of the framebuffer is drawn. For a shader that `may_crop`."""
    (run,) = shader.runs
    assert run.draw
    width, height = min(size[0], run.draw.size[0]), min(size[1], run.draw.size[1])
    buffers = dict(shader.buffers)
    for name in run.draw.colors.values():
        blank = buffers[name].data[: width * height * buffers[name].element.stride]
        buffers[name] = dataclasses.replace(buffers[name], data=blank, extent=(width, height, 1))
    draw = dataclasses.replace(run.draw, size=(width, height))
    return dataclasses.replace(shader, buffers=buffers, commands=(dataclasses.replace(run, draw=draw),))


def compile_only(shader: Shader, is_undefined: bool = False) -> Shader:
    """A shader that may do anything gets no pixel and no workgroup to do it in.

    The draw or dispatch is still made, because that is when some drivers compile. So its vertices are still
    shaded, unless the user's own code would then follow a pointer or is known to be undefined.
    """
    if shader.may_crop and shader.runs:
        shader = cropped(shader, (SMALLEST_SIDE, SMALLEST_SIDE))
    is_unsafe = is_undefined or Capability.PhysicalStorageBufferAddresses in _capabilities(shader)
    runs = [_without_work(run, not (is_unsafe and shades_vertices(shader, run))) for run in shader.runs]
    return dataclasses.replace(shader, commands=tuple(runs), mode="compile")


def shades_vertices(shader: Shader, run: Run) -> bool:
    """Whether the user's own code does."""
    return any(stage.stage != "FRAGMENT" and shader.codes[stage.code].is_users for stage in run.stages)


def without_unread(shader: Shader) -> Shader:
    """With zeros in its buffers, if it is only compiled and so reads none of them."""
    if shader.mode != "compile" or any(run.draw and shades_vertices(shader, run) for run in shader.runs):
        return shader
    buffers = {name: dataclasses.replace(b, data=bytes(len(b.data))) for name, b in shader.buffers.items()}
    return dataclasses.replace(shader, buffers=buffers)


def _without_work(run: Run, keeps_vertices: bool) -> Run:
    if run.draw is None:
        return dataclasses.replace(run, groups=(0, 1, 1))
    outside = (run.draw.size[0] + 8.0, run.draw.size[1] + 8.0, 1.0, 1.0, 0.0, 1.0)
    count = run.draw.count if keeps_vertices else 0
    return dataclasses.replace(run, draw=dataclasses.replace(run.draw, viewport=outside, count=count))
