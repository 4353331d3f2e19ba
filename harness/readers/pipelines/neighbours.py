"""The stages without which a tessellation, task or ray tracing shader cannot be compiled."""

import functools
from collections.abc import Iterator

from fuzzcore import InputError
from fuzzcore.spirv.enums import ExecutionMode
from harness.model.result import UnsupportedError
from harness.model.shader import RAY_STAGES
from harness.readers import modules
from harness.readers.pipelines.parts import Part, Parts
from harness.readers.reflection import Varying, number_kind
from harness.system.config import Tools

_HEAD = "#version 460\n#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
_DOMAINS: dict[int, str] = {ExecutionMode.Quads: "quads", ExecutionMode.Isolines: "isolines"}
_MESH = """// SPIR-V: 1.4
#extension GL_EXT_mesh_shader : require
layout(points, max_vertices = 1, max_primitives = 1) out;
void main() { SetMeshOutputsEXT(0, 0); }
"""
#: It traces a ray and makes a call, so that a driver that inlines the other stages keeps them.
_RAYGEN = """// SPIR-V: 1.4
#extension GL_EXT_ray_tracing : require
layout(location = 0) rayPayloadEXT vec4 payload[16];
layout(location = 1) callableDataEXT vec4 data[16];
void main() {
    vec3 from = vec3(gl_LaunchIDEXT);
    traceRayEXT(accelerationStructureEXT(gl_LaunchSizeEXT.xy), 0, 255, 0, 0, 0, from, 0, vec3(1), 1, 0);
    executeCallableEXT(0, 1);
}
"""


def missing_stages(parts: Parts) -> Iterator[Part]:
    """All but a vertex and a fragment shader, which `partners` makes with no compiler."""
    stages = parts.by_stage
    control, evaluation = stages.get("TESSELLATION_CONTROL"), stages.get("TESSELLATION_EVALUATION")
    if control and not evaluation:
        yield _compiled(parts.tools, _evaluation_after(control), "tese")
    if evaluation and not control:
        yield _compiled(parts.tools, _control_before(evaluation), "tesc")
    if "TASK" in stages and "MESH" not in stages:
        yield _compiled(parts.tools, _MESH, "mesh")
    if "RAYGEN" not in stages and not stages.keys().isdisjoint(RAY_STAGES):
        yield _compiled(parts.tools, _RAYGEN, "rgen")


@functools.lru_cache(16)
def _compiled(tools: Tools, text: str, suffix: str) -> Part:
    try:
        return Part.of(modules.from_glsl(tools, _HEAD + text, suffix))
    except InputError as error:
        raise UnsupportedError(f"it needs a .{suffix} shader beside it, and ours {error.cause}") from None


def _control_before(evaluation: Part) -> str:
    (count,) = evaluation.modes.get(ExecutionMode.OutputVertices, (4,))
    lines = [f"layout(vertices = {count}) out;"]
    body = ["vec4 at = gl_in[0].gl_Position;", "gl_out[gl_InvocationID].gl_Position = at;"]
    body += ["for (int n = 0; n < 4; n++) gl_TessLevelOuter[n] = gl_TessLevelInner[n / 2] = 1;"]
    for n, varying in enumerate(evaluation.inputs):
        lines.append(_declared(varying, "out", n))
        body.append(f"v{n}{'' if varying.is_patch else '[gl_InvocationID]'} = {_type(varying)}(at.x * {n});")
    return "\n".join([*lines, "void main() {", *body, "}"])


def _evaluation_after(control: Part) -> str:
    """It reads all that the control shader writes. HLSL has the domain in both."""
    domain = next((name for mode, name in _DOMAINS.items() if mode in control.modes), "triangles")
    spacing = "fractional_odd_" if ExecutionMode.SpacingFractionalOdd in control.modes else "equal_"
    spacing = "fractional_even_" if ExecutionMode.SpacingFractionalEven in control.modes else spacing
    order = "cw" if ExecutionMode.VertexOrderCw in control.modes else "ccw"
    lines, body = [f"layout({domain}, {spacing}spacing, {order}) in;"], ["float sum = 0;"]
    for n, varying in enumerate(control.outputs):
        lines.append(_declared(varying, "in", n))
        value = f"v{n}{'' if varying.is_patch else '[0]'}"
        body += [f"sum += float({value}.{axis});" for axis in "xyzw"[: varying.type.size]]
    return "\n".join([*lines, "void main() {", *body, "gl_Position = vec4(gl_TessCoord, sum);", "}"])


def _declared(varying: Varying, direction: str, n: int) -> str:
    place = f"layout(location = {varying.location}, component = {varying.component})"
    if varying.is_patch:
        return f"{place} patch {direction} {_type(varying)} v{n};"
    return f"{place} {direction} {_type(varying)} v{n}[];"


def _type(varying: Varying) -> str:
    type_ = varying.type
    name = {"SFLOAT": "float", "SINT": "int", "UINT": "uint"}[number_kind(type_)]
    return f"{name[0]}{type_.scalar.width}vec{type_.size}" if type_.is_vector else f"{name}{type_.width}_t"
