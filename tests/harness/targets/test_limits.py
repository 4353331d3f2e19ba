"""A device with small limits and few features is given no shader that goes past them."""

import dataclasses

import pytest

from harness.model.shader import Binding, Descriptor
from tests.support.hardware import compute_script, shader_from, stand_in
from tests.support.modules import own_shader

#: The least that Vulkan allows.
SMALL = {
    "maxComputeWorkGroupInvocations": 128,
    "maxComputeWorkGroupSize": [128, 128, 64],
    "maxComputeSharedMemorySize": 16384,
    "maxPerStageDescriptorStorageBuffers": 4,
    "maxFragmentInputComponents": 64,
    "maxVertexOutputComponents": 64,
}
WITHOUT = ["vertexPipelineStoresAndAtomics", "fragmentStoresAndAtomics", "shaderSubgroupExtendedTypes"]
WITHOUT += ["scalarBlockLayout", "maintenance4", "shaderSharedInt64Atomics"]
PROPERTIES = {"supportedStages": 0x20, "shaderSignedZeroInfNanPreserveFloat64": 0}
PROPERTIES |= {"minSubgroupSize": 8, "maxSubgroupSize": 64, "maxComputeWorkgroupSubgroups": 4}
SUBGROUPS = "#extension GL_KHR_shader_subgroup_arithmetic : require\n"
WIDE = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n"
WIDE += "#extension GL_EXT_shader_subgroup_extended_types_int64 : require\n"
WIDE += "#extension GL_EXT_shader_atomic_int64 : require\n"
BUFFER = "layout(binding = 0) {} buffer Data {{ float x; }};"
COLOR = "layout(location = 0) out vec4 color;"


@pytest.fixture(scope="module")
def small():
    formats = ["SAMPLED_IMAGE_FILTER_LINEAR", "COLOR_ATTACHMENT_BLEND"]
    with stand_in("lavapipe", limits=SMALL, without=WITHOUT, properties=PROPERTIES, formats=formats) as gpu:
        yield gpu


def compute(head="", body="v[0] = 1;", **more):
    return "a.amber", compute_script(body, head, **more)


def glsl(stage, head, body):
    return f"a.{stage}", f"#version 450\n{head}\nvoid main() {{ {body} }}"


def shared(words):
    return compute(f"shared uint one; shared uvec3 big[{words // 4}];", "one = big[v[1]].x; v[0] = one;")


def specialised(width):
    name, text = compute("layout(local_size_x_id = 0, local_size_y = 2) in;")
    return name, text.replace("ATTACH s", f"ATTACH s SPECIALIZE 0 AS uint32 {width}")


def required(size, width=8, full="off"):
    name, text = compute(
        f"layout(local_size_x = {width}) in;",
        settings=f"SUBGROUP s\nREQUIRED_SIZE {size}\nFULLY_POPULATED {full}\nEND",
    )
    return name, text


def preserving(width):
    return (
        "a.spvasm",
        f"""; Version: 1.4
        OpCapability Shader
        OpCapability SignedZeroInfNanPreserve
        OpMemoryModel Logical GLSL450
        OpEntryPoint GLCompute %main "main"
        OpExecutionMode %main LocalSize 1 1 1
        OpExecutionMode %main SignedZeroInfNanPreserve {width}
        %void = OpTypeVoid
        %type = OpTypeFunction %void
        %main = OpFunction %void None %type
        %start = OpLabel
        OpReturn
        OpFunctionEnd""",
    )


def packed(layout):
    head = "#extension GL_EXT_scalar_block_layout : require\n"
    return glsl("comp", head + f"layout({layout}, binding = 0) buffer Data {{ vec3 p[4]; }};", "p[0] = p[1];")


CASES = {
    "maxComputeWorkGroupSize": [compute(f"layout(local_size_x = {n}) in;") for n in (128, 129)],
    "maxComputeWorkGroupInvocations of 130": [specialised(64), specialised(65)],
    "maxComputeSharedMemorySize of 16400": [shared(4092), shared(4096)],
    "maxVertexOutputComponents of 68": [
        glsl("frag", f"layout(location = {n}) in vec4 given; {COLOR}", "color = given;") for n in (15, 16)
    ],
    "fragmentStoresAndAtomics": [
        glsl("frag", BUFFER.format(access) + COLOR, "color = vec4(x);") for access in ("readonly", "")
    ],
    "vertexPipelineStoresAndAtomics": [
        glsl("vert", BUFFER.format(access), "gl_Position = vec4(x);") for access in ("readonly", "")
    ],
    "SubgroupSupportedStages.fragment": [
        compute(SUBGROUPS, "v[0] = subgroupAdd(1);"),
        glsl("frag", SUBGROUPS + COLOR, "color = subgroupAdd(gl_FragCoord);"),
    ],
    "shaderSubgroupExtendedTypes": [
        compute(SUBGROUPS + WIDE, f"v[0] = uint(uint64_t(v[1]) * subgroupAdd({kind}(v[2])));")
        for kind in ("uint", "uint64_t")
    ],
    "shaderSharedInt64Atomics": [
        glsl("comp", f"{WIDE}{where};", "atomicAdd(n, 1ul);")
        for where in ("layout(binding = 0) buffer Data { uint64_t n; }", "shared uint64_t n")
    ],
    "shaderSignedZeroInfNanPreserveFloat64": [preserving(32), preserving(64)],
    "scalarBlockLayout": [packed("std430"), packed("scalar")],
    "maintenance4": [compute(target="spv1.5"), compute("layout(local_size_x_id = 0) in;", target="spv1.6")],
    "subgroups of 4": [required("MIN"), required(4)],
    "maxComputeWorkgroupSubgroups": [required(8, 32), required(8, 40)],
    "full subgroups": [required(8, 16, "on"), required(8, 12, "on")],
}


@pytest.mark.parametrize("cause", CASES)
def test_a_shader_runs_up_to_a_limit_and_is_unsupported_past_it(tmp_path, small, cause):
    within, past = (small.run(shader_from(tmp_path, *file), 60) for file in CASES[cause])
    assert (within.status, within.message) == ("ok", "")
    assert past.status == "unsupported"
    assert cause in past.message


def with_run(shader, **changes):
    return dataclasses.replace(shader, commands=(dataclasses.replace(shader.runs[0], **changes),))


def test_descriptors_are_counted(tmp_path, small):
    shader = shader_from(tmp_path, *compute())
    bindings = [Binding(0, n, "STORAGE_BUFFER", (Descriptor("data"),)) for n in range(5)]
    assert small.run(with_run(shader, bindings=tuple(bindings[:4])), 60).status == "ok"
    assert (
        "maxPerStageDescriptorStorageBuffers of 5"
        in small.run(with_run(shader, bindings=tuple(bindings)), 60).message
    )


def test_a_format_is_filtered_and_blended_only_where_the_device_says_so(small):
    shader = own_shader("sampled_tiles.frag")
    run = shader.runs[0]
    assert small.run(shader, 60).status == "ok"
    blended = dataclasses.replace(run.draw, state={"blendEnable": True})
    assert "COLOR_ATTACHMENT_BLEND" in small.run(with_run(shader, draw=blended), 60).message
    linear = tuple(
        dataclasses.replace(
            b, descriptors=(Descriptor(b.descriptors[0].buffer, {"minFilter": "FILTER_LINEAR"}),)
        )
        for b in run.bindings
    )
    assert "FILTER_LINEAR" in small.run(with_run(shader, bindings=linear), 60).message


def test_the_real_limits_of_a_software_driver_hold_too(tmp_path, targets):
    shader = shader_from(tmp_path, *compute("layout(local_size_x = 1024, local_size_y = 2) in;"))
    result = targets["lavapipe"].run(shader, 60)
    assert result.status == "unsupported"
    assert result.message == "it needs maxComputeWorkGroupInvocations of 2048, and the device's is 1024"


def test_an_original_and_its_variant_get_one_subgroup_size_where_the_driver_could_choose(tmp_path):
    sizes = {"minSubgroupSize": 4, "maxSubgroupSize": 64, "requiredSubgroupSizeStages": 0x20}
    with stand_in(properties=sizes, log=tmp_path / "log") as gpu:
        for version, expected in (("spv1.5", []), ("spv1.6", ["subgroups of 4"])):
            script = compute(SUBGROUPS, "v[0] = subgroupAdd(1);", target=version)
            assert gpu.run(shader_from(tmp_path, *script), 60).status == "ok"
            assert [
                line for line in (tmp_path / "log").read_text().splitlines() if "subgroups" in line
            ] == expected
