"""Shaders from a few lines of GLSL."""

import struct

from harness.readers.inputs import read_shader
from harness.system.config import Tools
from tests.support.planted import write_files

_EXTENSIONS = "".join(
    f"#extension GL_KHR_shader_subgroup_{name} : enable\n"
    for name in ("basic", "vote", "ballot", "arithmetic", "shuffle", "shuffle_relative", "quad")
)


def script(folder, text):
    return read_shader(write_files(folder, {"test.amber": f"#!amber\n{text}"}), Tools())


def compute(folder, *words, **named):
    return read_shader(write_files(folder, {"test.amber": compute_script(*words, **named)}), Tools())


def compute_script(body, data=(0,) * 8, before="", size=1, groups=1, scalar="int", results=8):
    """`body` reads `given` and writes `made`, arrays of `scalar`. `me` is the invocation's number."""
    declared = {"int": "int32", "uint": "uint32", "float": "float"}[scalar]
    return f"""#!amber
SHADER compute main GLSL TARGET_ENV spv1.3
#version 450
{_EXTENSIONS}
layout(local_size_x = {size}) in;
layout(binding = 0) readonly buffer Given {{ {scalar} given[]; }};
layout(binding = 1) buffer Made {{ {scalar} made[]; }};
{before}
void main() {{ uint me = gl_GlobalInvocationID.x; {body} }}
END
BUFFER given DATA_TYPE {declared} DATA {" ".join(map(str, data))} END
BUFFER made DATA_TYPE {declared} SIZE {results} FILL 0
PIPELINE compute pipeline
  ATTACH main
  BIND BUFFER given AS storage DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER made AS storage DESCRIPTOR_SET 0 BINDING 1
END
RUN pipeline {groups} 1 1
"""


def fragment(folder, body, before=""):
    """Of 8 by 8 pixels. `at` is the pixel, and `zero` is a uniform."""
    source = f"""#version 450
layout(location = 0) out vec4 color;
layout(binding = 0) uniform Inputs {{ int zero; }};
{before}
void main() {{ ivec2 at = ivec2(gl_FragCoord.xy); {body} }}
"""
    job = '{"zero": {"func": "glUniform1i", "args": [0]}, "$framebuffer": {"width": 8, "height": 8}}'
    return read_shader(write_files(folder, {"test.frag": source, "test.json": job}), Tools())


def with_float(spirv, old, new):
    assert spirv.count(struct.pack("<f", old)) == 1
    return spirv.replace(struct.pack("<f", old), struct.pack("<f", new))
