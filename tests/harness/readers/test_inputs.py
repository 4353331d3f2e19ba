import json
import struct

import pytest

from fuzzcore import InputError, UniformFact
from harness.readers.inputs import read_shader
from harness.system.config import Tools
from harness.system.tools import disassemble
from tests.support.planted import FILES, JOB, SOURCE, small_shader, write_files
from tests.support.tools import assemble

COMPUTE = 'OpCapability Shader\n{}OpMemoryModel Logical GLSL450\nOpEntryPoint GLCompute %main "main"\n'
COMPUTE += "OpExecutionMode %main LocalSize 1 1 1\n%void = OpTypeVoid\n%action = OpTypeFunction %void\n{}"
COMPUTE += "%main = OpFunction %void None %action\n%entry = OpLabel\nOpReturn\nOpFunctionEnd\n"


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    return read_shader(small_shader(tmp_path_factory.mktemp("clean")), Tools())


def read(folder, files):
    return read_shader(write_files(folder, files), Tools())


def test_a_job_gives_buffers_and_facts(clean):
    assert clean.code.uniforms == (UniformFact((0, 0), (0,), (3,)),)
    assert (clean.made_up, clean.runs[0].draw.size) == ("", (8, 8))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_text_as_people_save_it_gives_the_same_shader(tmp_path, clean, encoding):
    texts = {
        "mön shader.FRAG": SOURCE + "// café",
        "mön shader.JSON": json.dumps(JOB, indent=1).replace("3", "3.0"),
    }
    assert (
        read(tmp_path, {name: text.replace("\n", "\r\n").encode(encoding) for name, text in texts.items()})
        == clean
    )


def test_a_big_endian_module_with_two_suffixes_finds_its_job(tmp_path, clean):
    count = len(clean.code.spirv) // 4
    big = struct.pack(f">{count}I", *struct.unpack(f"<{count}I", clean.code.spirv))
    assert read(tmp_path, {"small.frag.spv": big, "small.json": FILES["small.json"]}) == clean


def test_a_module_with_no_inputs_beside_it_has_no_facts(tmp_path, clean):
    shader = read(tmp_path, {"a.spvasm": disassemble(Tools(), clean.code.spirv)})
    assert (shader.made_up, shader.code.uniforms) == ("rounds", ())


@pytest.mark.parametrize(
    "fact",
    [
        {"constantUniformFact": {"uniformBufferElementDescriptor": {"index": [0]}, "constantWord": [3]}},
        {
            "constant_uniform_fact": {
                "uniform_buffer_element_descriptor": {"binding": 0, "index": [0]},
                "constant_word": ["3"],
            }
        },
    ],
)
def test_facts_fill_the_buffers(tmp_path, clean, fact):
    shader = read(tmp_path, {"a.spv": clean.code.spirv, "a.facts": json.dumps({"fact": [fact]})})
    assert (shader.code, shader.made_up) == (clean.code, "")
    assert shader.buffers["set0_binding0"] == clean.buffers["set0_binding0"]


def test_an_old_opengl_job_with_a_vertex_shader_runs(tmp_path, targets):
    files = {
        "a.frag": "precision highp float; uniform vec2 tint[2]; varying float blue;\n"
        "void main() { gl_FragColor = vec4(tint[1], blue, 1.0); }",
        "a.vert": "#version 100\nattribute vec4 place; uniform float level; varying float blue;\n"
        "void main() { gl_Position = place; blue = level; }",
        "a.json": '{"tint": {"func": "glUniform2fv", "args": [0, 0, 1, 0.2]},'
        '"level": {"func": "glUniform1f", "args": [0.4]},'
        '"$grid": {"dimensions": [2, 3]}}',
    }
    shader = read(tmp_path, files)
    assert (shader.subjects, shader.made_up) == (["vertex", "shader"], "")
    assert targets["swiftshader"].run(shader, 60).buffers == {
        "framebuffer": bytes([255, 51, 102, 255]) * 256 * 256
    }


def test_a_module_that_is_newer_than_the_validator_is_not_called_invalid(tmp_path):
    write_files(
        tmp_path, {"old": "#!/bin/sh\necho 'error: line 0: Invalid capability operand: 6024'; exit 1"}
    ).chmod(0o755)
    path = write_files(tmp_path, {"a.spvasm": COMPUTE.format("", "")})
    assert "too old" in read_shader(path, Tools(validator=str(tmp_path / "old"))).notes[0]


NESTED = "%t0 = OpTypeInt 32 0\n" + "".join(f"%t{n + 1} = OpTypeStruct %t{n}\n" for n in range(80))


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.frag": "#version 450\nvoid main() {\n  oops;\n}"}, "a.frag: line 3: does not compile: 'oops'"),
        ({"a.frag": "#version 100\nvoid main() {\n  oops;\n}"}, "a.frag: line 3: does not compile"),
        ({"a.spvasm": "OpCapability Shader\nOpNothing"}, "a.spvasm: line 2: does not assemble"),
        (
            {"a.spv": assemble(COMPUTE.format("", "%a = OpTypeInt 64 0\n"))},
            "a.spv: the module is invalid: .*Int64",
        ),
        ({"a.spv": assemble(COMPUTE.format("", NESTED))}, "nesting of types is 65"),
        ({"a.txt": ""}, "a.txt: not a kind of shader file"),
        ({"a.frag": SOURCE, "a.json": '{"rounds":\n}'}, "a.json: line 2, column 1: not JSON"),
        ({"a.frag": SOURCE, "a.json": '{"$compte": {}}'}, r"did you mean '\$compute'"),
        (
            {"a.frag": SOURCE, "a.json": '{"rounds": {"func": "glUniform1f", "args": [0.5]}}'},
            "a.json: rounds: 0.5 is not",
        ),
        (
            {"a.frag": SOURCE, "a.json": '{"rounds": {"func": "glUniform2i", "args": [1, 2]}}'},
            "2 numbers are given",
        ),
        ({"a.frag": SOURCE, "a.json": '{"$framebuffer": {"width": 99999, "height": 1}}'}, "from 1 to 8192"),
        ({"a.frag": SOURCE, "a.facts": '{"facts": []}'}, "a.facts: top level: unknown key 'facts'"),
        (
            {"a.frag": '#version 450\n#extension GL_GOOGLE_include_directive: enable\n#include "a"'},
            "line 3: does not compile: a header is not read: the file 'a'",
        ),
    ],
)
def test_bad_input_is_named_with_its_place_and_cause(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, files)
