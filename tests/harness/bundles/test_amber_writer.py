"""A written script does what its shader does, in the part of the language that Amber's own program takes."""

import dataclasses
import re
import struct

import pytest

from harness.bundles.amber_features import amber_command, feature_lines
from harness.bundles.amber_script import comparing_script, running_script
from harness.bundles.amber_words import InexpressibleError
from harness.model import elements
from harness.model.shader import Buffer, ExpectColor, ExpectValues, Run, Shader, Tolerance
from harness.readers.inputs import read_shader
from harness.system.config import Tools
from tests.support.corpora import CHECKOUT
from tests.support.hardware import compute_script, shader_from

DRAW = """#!amber
SHADER vertex v PASSTHROUGH
SHADER fragment f GLSL
#version 450
layout(location = 0) out vec4 BLENDED;
void main() { BLENDED = vec4(0.25, 0.5, gl_FragCoord.z, 1); }
END
BUFFER frame FORMAT R32G32B32A32_SFLOAT
BUFFER depth FORMAT D32_SFLOAT_S8_UINT
PIPELINE graphics p
ATTACH v
ATTACH f
FRAMEBUFFER_SIZE 2 2
BIND BUFFER frame AS color LOCATION 0
BIND BUFFER depth AS depth_stencil
END
CLEAR p
RUN p DRAW_RECT POS 0 0 SIZE 2 2
"""
FLOAT = elements.scalars("SFLOAT", 32)


@pytest.fixture(scope="module")
def drawing(tmp_path_factory):
    return shader_from(tmp_path_factory.mktemp("drawing"), "a.amber", DRAW)


def with_state(shader, state, *expectations):
    *before, run = shader.commands
    run = dataclasses.replace(run, draw=dataclasses.replace(run.draw, state=state))
    return dataclasses.replace(shader, commands=(*before, run, *expectations))


def written_and_read(folder, shader):
    text = running_script(Tools(), shader, with_expectations=True)
    return text, shader_from(folder, "a.amber", text)


def test_a_channel_of_an_image_is_checked_in_a_copy_that_has_scalars(tmp_path, targets, drawing):
    checks = [ExpectValues(0, "frame", 20, FLOAT, "EQ", (value,)) for value in (0.5, 0.25)]
    text, again = written_and_read(tmp_path, with_state(drawing, {}, *checks))
    (view,) = set(re.findall(r"EXPECT (\w+) IDX 20 EQ", text))
    assert f"BUFFER {view} DATA_TYPE float SIZE 16" in text
    assert "END" not in re.sub("(?m)^END$", "", text)
    result = targets["lavapipe"].run(again, 60)
    assert (result.passed, len(result.failed), len(again.runs)) == (1, 1, 1)


def test_state_is_written_whole_and_with_ambers_front_face(tmp_path, targets, drawing):
    state = {"depthTestEnable": True, "depthWriteEnable": True, "depthCompareOp": "COMPARE_OP_LESS"}
    state |= {"depthBiasEnable": True, "depthBiasConstantFactor": 1e5, "frontFace": "FRONT_FACE_CLOCKWISE"}
    state |= {"blendEnable": True, "srcColorBlendFactor": "BLEND_FACTOR_SRC_COLOR", "stencilTestEnable": True}
    for face, reference in (("front", 1), ("back", 2)):
        state |= {f"{face}.compareOp": "COMPARE_OP_ALWAYS", f"{face}.passOp": "STENCIL_OP_REPLACE"}
        state |= {f"{face}.reference": reference, f"{face}.writeMask": 0xFFFFFFFF}
    shader = with_state(drawing, state)
    own, again = (
        targets["lavapipe"].run(s, 60).buffers for s in (shader, written_and_read(tmp_path, shader)[1])
    )
    assert struct.unpack_from("<2f", own["frame"]) == (0.0625, 0.25)
    assert set(own.values()) == set(again.values())


@pytest.mark.parametrize(
    "state", [{"cullMode": 2}, {"lineWidth": 2.0}, {"depthBoundsTestEnable": True}, {"colorWriteMask": 1}]
)
def test_state_that_amber_cannot_set_is_named(drawing, state):
    with pytest.raises(InexpressibleError, match=next(iter(state))):
        comparing_script(Tools(), with_state(drawing, state), drawing.code.spirv, ["frame"])


def test_attachments_are_at_every_location_from_0_as_amber_wants(tmp_path, targets, drawing):
    (run,) = drawing.runs
    moved = dataclasses.replace(run, draw=dataclasses.replace(run.draw, colors={2: drawing.picture}))
    _, again = written_and_read(tmp_path, dataclasses.replace(drawing, commands=(moved,)))
    assert list(again.runs[0].draw.colors) == [0, 1, 2]
    assert targets["lavapipe"].run(again, 60).status == "ok"


def test_what_amber_loses_of_a_24_bit_depth_buffer_is_named(drawing):
    depth = dataclasses.replace(drawing.buffers["depth"], format="D24_UNORM_S8_UINT")
    shader = dataclasses.replace(drawing, buffers=drawing.buffers | {"depth": depth})
    with pytest.raises(InexpressibleError, match="stencil test on D24_UNORM_S8_UINT"):
        running_script(Tools(), with_state(shader, {"stencilTestEnable": True}))
    with pytest.raises(InexpressibleError, match="24-bit depths"):
        comparing_script(Tools(), shader, shader.code.spirv, ["depth"])


def test_a_write_mask_may_be_dropped_if_nothing_looks_behind_it(drawing):
    red, green = (ExpectValues(0, "frame", offset, FLOAT, "EQ", (0.25,)) for offset in (0, 4))
    assert "IDX 0 EQ 0.25" in running_script(Tools(), with_state(drawing, {"colorWriteMask": 1}, red), True)
    with pytest.raises(InexpressibleError, match="colorWriteMask"):
        running_script(Tools(), with_state(drawing, {"colorWriteMask": 1}, green), True)


def test_a_shader_that_sees_its_front_face_cannot_lose_it():
    shader = read_shader(CHECKOUT / "tests" / "cases" / "dropped_state.shader_test", Tools())
    with pytest.raises(InexpressibleError, match="frontFace"):
        running_script(Tools(), shader, with_expectations=True)


def test_constants_of_every_width_keep_their_values(tmp_path, targets):
    head = "#extension GL_EXT_shader_explicit_arithmetic_types : require\n" + "".join(
        f"layout(constant_id = {n}) const {type_} c{n} = {type_}(1);\n"
        for n, type_ in enumerate(("uint64_t", "int16_t", "uint"))
    )
    body = "v[0] = uint(c0 >> 32); v[1] = uint(int(c1)); v[2] = c2;"
    shader = shader_from(tmp_path, "a.amber", compute_script(body, head, words=3, target="spv1.4"))
    (run,) = shader.runs
    values = {0: struct.pack("<Q", 5 << 32), 1: struct.pack("<h", -2), 2: struct.pack("<I", 7)}
    stage = dataclasses.replace(run.stages[0], specialization=values)
    _, again = written_and_read(
        tmp_path, dataclasses.replace(shader, commands=(Run((stage,), run.bindings),))
    )
    assert list(targets["lavapipe"].run(again, 60).buffers.values()) == [struct.pack("<3i", 5, -2, 7)]


@pytest.mark.parametrize(("red", "holds"), [(126, False), (127, True), (128, True), (129, False)])
def test_a_colour_between_two_of_ambers_keeps_its_range(tmp_path, targets, red, holds):
    image = Buffer(bytes([red, 0, 0, 0]), elements.texel("R8G8B8A8_UNORM"), "R8G8B8A8_UNORM", (1, 1, 1))
    shader = Shader({}, "", {"a": image}, (ExpectColor(0, "a", (0, 0, 1, 1), (0.5, 0, 0)),))
    result = targets["lavapipe"].run(written_and_read(tmp_path, shader)[1], 60)
    assert (result.status, not result.failed) == ("ok", holds)


def test_a_denormal_half_is_checked_by_its_bits():
    half = elements.scalars("SFLOAT", 16)
    expected = ExpectValues(0, "a", 0, half, "EQ", (-5 * 2.0**-24,), (Tolerance(1.5 * 2.0**-24),))
    text = running_script(Tools(), Shader({}, "", {"a": Buffer(bytes(4), half)}, (expected,)), True)
    assert re.findall("IDX 0 (.*)", text) == [f"GE {0x8004}", f"LE {0x8006}"]


def test_the_last_struct_of_features_is_named_only_once(drawing):
    """Amber would link it to itself, and hang."""
    shader = dataclasses.replace(drawing, needs=("shaderFloat16", "shaderInt8", "Vulkan 1.2"))
    features = sorted(line for line in feature_lines(shader, Tools()) if line.startswith("DEVICE_FEATURE"))
    assert len({line.partition(".")[0] for line in features[-2:]}) == 2
    assert amber_command(shader, "a.amber") == "amber -d -v 1.2 a.amber"
