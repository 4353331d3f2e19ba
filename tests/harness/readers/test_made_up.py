"""Bare modules, as a game's dump has them."""

import json

import pytest

from harness.oracle.accounts import account_of
from harness.oracle.preparing import compile_only
from harness.readers.corpus import Reading, read_corpus
from harness.system.config import Tools
from tests.support.corpora import CHECKOUT
from tests.support.folds import folds_config
from tests.support.planted import shadefuzz, write_files

HEAD = "#version 450\n"
VERTEX = f"""{HEAD}layout(location = 0) in vec3 place;
layout(location = 1) in vec3 normal;
layout(location = 0) out vec3 facing;
layout(binding = 0) uniform Scene {{ mat4 view; }};
void main() {{ gl_Position = view * vec4(place, 1); facing = normalize(mat3(view) * normal); }}
"""
LIGHTING = f"""{HEAD}layout(location = 0) in vec3 facing;
layout(location = 0) out vec4 color;
layout(binding = 1) uniform Lights {{ vec4 lights[4]; int count; int chosen; }};
void main() {{
    color = lights[chosen];
    for (int n = 0; n < count; n++) color += max(dot(normalize(facing), lights[n].xyz), 0.25);
}}
"""
SAMPLING = HEAD + "layout(location = 0) in vec4 at; layout(location = 0) out vec4 color;\n"
SAMPLING += "layout(binding = 0) uniform {} map;\nvoid main() {{ color = vec4({}); }}"
MESH = "// SPIR-V: 1.4\n#version 460\n#extension GL_EXT_mesh_shader : require\n"
RAYS = "// SPIR-V: 1.4\n#version 460\n#extension GL_EXT_ray_tracing : require\n"


def entries_of(folder, files):
    write_files(folder, files)
    return {entry.name: entry for entry in read_corpus(folder, Reading(Tools()))}


def assert_is_compared(entry, targets):
    """Its expectations are the interpreter's."""
    assert account_of(entry).status == "results", account_of(entry).reason
    for driver in ("swiftshader", "lavapipe"):
        result = targets[driver].run(entry.shader, 60)
        assert (result.status, result.failed) == ("ok", []), driver
        assert result.passed


def test_an_unsized_array_gets_descriptors_for_its_indices(tmp_path, targets):
    text = (CHECKOUT / "tests" / "cases" / "bindless_unsized.frag").read_text()
    (entry,) = entries_of(
        tmp_path, {"a.frag": text.replace("vec2(0.3), 0.0)", "vec2(0.3), tints[9].tint.x)")}
    ).values()
    assert [len(binding.descriptors) for binding in entry.shader.runs[0].bindings] == [8, 1, 10]
    result = targets["swiftshader"].run(entry.shader, 60)
    assert (account_of(entry).status, result.passed > 0, result.failed) == ("results", True, [])


def test_siblings_are_linked_and_their_inputs_become_facts(tmp_path, targets):
    entries = entries_of(tmp_path, {"lit.vert": VERTEX, "lit.frag": LIGHTING})
    for entry in entries.values():
        assert_is_compared(entry, targets)
        assert entry.shader.code.uniforms
    assert "linked with its vertex shader" in account_of(entries["lit.frag"]).reason
    assert entries_of(tmp_path, {"lit.vert": VERTEX}) == entries


def test_a_sibling_with_another_interface_is_not_linked(tmp_path, targets):
    entry = entries_of(tmp_path, {"a.vert": VERTEX, "a.frag": SAMPLING.format("sampler2D", "at")})["a.frag"]
    assert entry.shader.subjects == ["shader"]
    assert_is_compared(entry, targets)


@pytest.mark.parametrize(
    ("kind", "value"),
    [
        ("sampler2D", "texture(map, at.xy)"),
        ("sampler2D", "textureProj(map, at)"),
        ("sampler2D", "textureGather(map, at.xy, 1)"),
        ("sampler2D", "textureLodOffset(map, at.xy, 0, ivec2(1, -1))"),
        ("sampler2DArray", "texture(map, at.xyz)"),
        ("sampler3D", "texture(map, at.xyz)"),
        ("samplerCube", "texture(map, at.xyz - 0.5)"),
        ("samplerCube", "textureLod(map, -at.zxy, 0)"),
        ("sampler2DShadow", "texture(map, at.xyz)"),
        ("sampler2DShadow", "textureGather(map, at.xy, at.z)"),
        ("usampler2D", "texelFetch(map, ivec2(gl_FragCoord), 0)"),
    ],
)
def test_two_drivers_sample_as_the_interpreter_does(tmp_path, targets, kind, value):
    assert_is_compared(entries_of(tmp_path, {"a.frag": SAMPLING.format(kind, value)})["a.frag"], targets)


def test_a_compute_shader_gets_buffers_and_images(tmp_path, targets):
    source = f"""{HEAD}layout(local_size_x = 2, local_size_y = 2) in;
layout(binding = 0) buffer Weights {{ float weights[]; }};
layout(binding = 1, rgba8) uniform readonly image2D given;
layout(binding = 2, rgba8) uniform writeonly image2D made;
void main() {{
    ivec2 at = ivec2(gl_GlobalInvocationID);
    imageStore(made, at, imageLoad(given, at) * weights[at.x]);
}}"""
    assert_is_compared(entries_of(tmp_path, {"a.comp": source})["a.comp"], targets)


@pytest.mark.parametrize(
    ("body", "reason"),
    [("while (v[0] == v[0]) v[1]++;", "steps"), ("uint none; v[0] = none;", "written")],
)
def test_what_cannot_be_shown_safe_is_only_compiled(tmp_path, body, reason):
    source = f"{HEAD}layout(binding = 0) buffer Data {{ uint v[]; }};\nvoid main() {{ {body} }}"
    entry = entries_of(tmp_path, {"a.comp": source})["a.comp"]
    assert (entry.shader.mode, account_of(entry).status) == ("compile", "crashes")
    assert reason in account_of(entry).reason


OTHER_STAGES = {
    "a.geom": HEAD + "layout(triangles) in; layout(points, max_vertices = 1) out;\n"
    "void main() { gl_Position = gl_in[2].gl_Position; EmitVertex(); }",
    "b.tesc": HEAD + "layout(vertices = 3) out; layout(location = 1) patch out vec2 edge;\n"
    "void main() { edge = gl_in[0].gl_Position.xy; }",
    "c.tese": HEAD + "layout(quads) in; layout(location = 0) in vec3 corner[];\n"
    "void main() { gl_Position = vec4(corner[1] * gl_TessCoord, 1); }",
    "d.frag": HEAD + "layout(input_attachment_index = 0, binding = 0) uniform subpassInput before;\n"
    "layout(location = 0) out vec4 color; void main() { color = subpassLoad(before); }",
}


def test_the_other_stages_reach_a_compiler(tmp_path, targets):
    for name, entry in entries_of(tmp_path, OTHER_STAGES).items():
        for target in ("lavapipe", "radv-navi21"):
            assert targets[target].run(compile_only(entry.shader), 60).status == "ok", (name, target)


@pytest.mark.parametrize(
    ("name", "source", "stages"),
    [
        ("a.task", MESH + "void main() { EmitMeshTasksEXT(1, 1, 1); }", ["TASK", "MESH", "FRAGMENT"]),
        ("a.rmiss", RAYS + "void main() {}", ["RAYGEN", "MISS"]),
    ],
    ids=["task", "miss"],
)
def test_a_stage_gets_the_others_that_its_pipeline_needs(tmp_path, name, source, stages):
    (run,) = entries_of(tmp_path, {name: source})[name].shader.runs
    assert [stage.stage for stage in run.stages] == stages


def test_a_wrong_float_instruction_is_proven_from_a_bare_module(tmp_path):
    corpus = write_files(tmp_path / "corpus", {"lit.frag": LIGHTING})
    words = ("--config", folds_config(tmp_path, "fmax"), "--target", "planted", "-o", tmp_path / "out")
    report = json.loads(shadefuzz("hunt", corpus, *words, "--trials", 1, "--json", status=1).stdout)
    (found,) = report["findings"]
    assert found["signature"].startswith("FMax of ")
    assert (found["status"], found["verdict"]["fault"]) == ("confirmed", "driver")
