"""Amber's parser refuses a script with a name that it does not know."""

import dataclasses
import struct

import pytest

from fuzzcore.spirv.enums import Op
from harness.bundles.amber_features import feature_lines
from harness.bundles.amber_script import running_script
from harness.system.config import Tools
from tests.support.hardware import shader_from
from tests.support.modules import own_shader

SCRIPT = """#!amber
SHADER vertex v PASSTHROUGH
SHADER fragment f GLSL
#version 450
layout(binding = 0) uniform sampler2D tiles;
layout(location = 0) out vec4 color;
void main() { color = texture(tiles, gl_FragCoord.xy); }
END
IMAGE tiles FORMAT R8G8B8A8_UNORM DIM_2D WIDTH 2 HEIGHT 2 FILL 0
SAMPLER s ADDRESS_MODE_U mirror_clamp_to_edge ADDRESS_MODE_V mirrored_repeat
BUFFER frame FORMAT R8G8B8A8_UNORM
PIPELINE graphics p
ATTACH v
ATTACH f
BIND BUFFER tiles AS combined_image_sampler SAMPLER s DESCRIPTOR_SET 0 BINDING 0
BIND BUFFER frame AS color LOCATION 0
BLEND
SRC_COLOR_FACTOR costant_alpha
COLOR_OP reverse_substract
END
END
RUN p DRAW_RECT POS 0 0 SIZE 8 8
"""


def test_address_modes_and_blending_are_read_and_written_as_amber_spells_them(tmp_path):
    written = running_script(Tools(), shader_from(tmp_path, "a.amber", SCRIPT))
    for words in (
        "U mirror_clamp_to_edge",
        "V mirrored_repeat",
        "FACTOR costant_alpha",
        "OP reverse_substract",
    ):
        assert words in written
    assert "DEVICE_FEATURE" not in written


@pytest.mark.parametrize(
    ("need", "first_line"),
    [
        ("shaderInt64", "DEVICE_FEATURE shaderInt64"),
        ("storageInputOutput16", "DEVICE_FEATURE Storage16BitFeatures.storageInputOutput16"),
        (
            "shaderSubgroupExtendedTypes",
            "DEVICE_FEATURE ShaderSubgroupExtendedTypesFeatures.shaderSubgroupExtendedTypes",
        ),
        (
            "shaderDenormPreserveFloat32",
            "# It also needs the property shaderDenormPreserveFloat32.",
        ),
        ("shaderIntegerDotProduct", "DEVICE_EXTENSION VK_KHR_shader_integer_dot_product"),
        ("shaderBufferInt64Atomics", "# It also needs shaderBufferInt64Atomics, which Amber cannot ask for."),
    ],
)
def test_a_feature_is_asked_for_by_ambers_name_or_left_to_a_comment(need, first_line):
    shader = dataclasses.replace(own_shader("carpet.frag"), needs=(need,))
    assert feature_lines(shader, Tools())[0] == first_line


def test_a_source_language_that_the_tools_do_not_know_is_left_out():
    shader = own_shader("carpet.frag")
    spirv, slang = bytearray(shader.code.spirv), 11
    at = spirv.index(struct.pack("<HH", Op.Source, 3))
    spirv[at + 4] = slang
    assert "OpSource Unknown" in running_script(Tools(), shader.with_spirv(bytes(spirv)), False)
