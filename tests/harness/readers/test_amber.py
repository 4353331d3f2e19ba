import contextlib
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fuzzcore import InputError, UniformFact
from harness.readers.inputs import read_shader
from harness.system.config import Tools
from tests.support.planted import write_files

COMPUTE = """#!amber
SHADER compute adder GLSL
#version 450
layout(constant_id = 4) const int EXTRA = 0;
layout(binding = 0) buffer Sums { int sums[]; };
layout(set = 1, binding = 2) uniform Steps { int steps[2]; };
layout(push_constant) uniform Pushed { int factor; };
void main() { sums[gl_WorkGroupID.x] += steps[1] * factor + EXTRA; }
END
BUFFER sums DATA_TYPE int32 SIZE 3 SERIES_FROM -1 INC_BY 2
BUFFER steps DATA_TYPE int32[] STD140 DATA 9 0x2 END
BUFFER factor DATA_TYPE int32 SIZE 1 FILL 5
BUFFER kept DATA_TYPE int32 SIZE 3 FILL 0
PIPELINE compute add
  ATTACH adder \\
    SPECIALIZE 4 AS int32 100  # a comment
  BIND BUFFER sums AS storage DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER steps AS uniform DESCRIPTOR_SET 1 BINDING 2
  BIND BUFFER factor AS push_constant
END
REPEAT 2
  RUN add 3 1 1
END
COPY sums TO kept
"""
VKSCRIPT = """[require]
fbsize 8 4
[vertex shader passthrough]
[fragment shader]
#version 450
layout(location = 0) out vec4 color;
layout(binding = 1) uniform Paint { mat2 paint; };
layout(binding = 2) buffer Seen { vec3 seen; float kept; };
void main() { color = vec4(paint[1], 0, 1); seen = vec3(paint[0], 7); }
[test]
clear color 0 0 1 1
clear
ssbo 2 subdata float 12 0.5
ssbo 2 subdata vec3 0 0 0 0
uniform ubo 1 mat2 0 3 4 1 0
draw rect -1 -1 1 2
uniform ubo 1 mat2 0 3 4 0 1
draw rect ortho 6 0 2 4
"""


def read(folder, text, name="a.amber"):
    return read_shader(write_files(folder, {name: text}), Tools())


@pytest.mark.parametrize(
    ("expectation", "holds"),
    [
        ("sums IDX 0 EQ 219 221 223", True),
        ("sums IDX 4 EQ 221 224", False),
        ("sums IDX 8 EQ 223 0", False),
        ("sums IDX 0 TOLERANCE 1% EQ 221", True),
        ("sums IDX 0 TOLERANCE 1 EQ 221", False),
        ("sums IDX 0 LT 220 222", True),
        ("sums IDX 0 NE 219", False),
        ("sums EQ_BUFFER kept", True),
        ("sums EQ_BUFFER factor", False),
    ],
)
def test_runs_a_compute_script(tmp_path, targets, expectation, holds):
    result = targets["swiftshader"].run(read(tmp_path, f"{COMPUTE}EXPECT {expectation}\n"), 60)
    assert (result.status, result.passed, len(result.failed)) == ("ok", holds, not holds)


@pytest.mark.parametrize(
    ("probe", "holds"),
    [
        ("relative probe rect rgb (0, 0, 0.5, 1) (1, 0, 0)", True),
        ("probe rect rgba (4, 0, 2, 4) (0, 0, 1, 1)", True),
        ("probe rgb (7, 3) (0, 1, 0)", True),
        ("probe all rgb 1 0 0", False),
        ("probe ssbo float 2 0 == 3 4 7 0.5", True),
        ("tolerance 0.2\nprobe ssbo vec2 0:2 0 ~= 3.1 4.3", False),
    ],
)
def test_runs_a_vkscript(tmp_path, targets, probe, holds):
    result = targets["swiftshader"].run(read(tmp_path, VKSCRIPT + probe, "a.shader_test"), 60)
    assert (result.status, result.passed, len(result.failed)) == ("ok", holds, not holds)


def test_facts_are_what_holds_in_every_run(tmp_path):
    assert UniformFact((1, 2), (0, 1), (2,)) in read(tmp_path, COMPUTE).code.uniforms
    assert [fact.indices for fact in read(tmp_path, VKSCRIPT, "a.vkscript").code.uniforms] == [
        (0, 0, 0),
        (0, 0, 1),
    ]


@pytest.mark.parametrize(
    ("declaration", "layout"),
    [
        ("float[] STD140 DATA 1 2", "<f12xf12x"),
        ("vec3<float> DATA 1 2 3 4 5 6", "<3f4x3f4x"),
        ("mat2x2<float> STD140 DATA 1 2 3 4", "<2f8x2f8x"),
        ("mat2x2<float> DATA 1 2 3 4", "<4f"),
        ("vec2<float16> DATA 1 2", "<2e"),
        ("pair STD140 DATA 1 2 3", "<B7x2f"),
    ],
)
def test_lays_data_out(tmp_path, declaration, layout):
    script = f"{COMPUTE}STRUCT pair\n uint8 a\n vec2<float> b\nEND\nBUFFER x DATA_TYPE {declaration} END"
    count = len(declaration.partition("DATA")[2].split())
    assert read(tmp_path, script).buffers["x"].data == struct.pack(layout, *range(1, count + 1))


def test_a_missing_feature_is_unsupported(tmp_path, targets):
    result = targets["swiftshader"].run(read(tmp_path, COMPUTE + "DEVICE_FEATURE sparseBinding"), 60)
    assert (result.status, result.message) == ("unsupported", "the device lacks sparseBinding")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("COPY sums", "CPY sums", "line 24: unknown command 'CPY'; did you mean 'COPY'"),
        ("COPY sums TO kept", "ACCELERATION_STRUCTURE x", "line 24: ACCELERATION_STRUCTURE is not supported"),
        ("TO kept", "TO kept now", "line 24: 'now' is not expected"),
        ("factor + EXTRA", "oops", "line 8: does not compile"),
        ("SET 1 BINDING 2", "SET 1 BINDING 3", "line 22: adder needs a uniform buffer at set 1, binding 2"),
        ("SIZE 1 FILL 5", "SIZE 4000000000 FILL 5", "line 12: the size of the buffers .* over the limit"),
        ("add 3 1 1", "add 60000 60000 1", "the number of workgroups .* over the limit"),
        (
            "SIZE 1 FILL 5",
            "SIZE 1 FILE TEXT ../outside",
            "line 12: the file '../outside' lies outside the corpus",
        ),
        ("SIZE 1 FILL 5", "SIZE 1 FILE TEXT link", "lies outside the corpus"),
    ],
)
def test_names_what_is_wrong_with_its_line(tmp_path, old, new, message):
    write_files(tmp_path, {"outside": "5", "corpus/other": ""})
    (tmp_path / "corpus" / "link").symlink_to(tmp_path / "outside")
    with pytest.raises(InputError, match=message):
        read(tmp_path / "corpus", COMPUTE.replace(old, new))


DRAWING = """#!amber
SHADER vertex v PASSTHROUGH
IMAGE i FORMAT R8G8B8A8_UNORM DIM_2D WIDTH 2 HEIGHT 2 FILL 0
BUFFER p DATA_TYPE vec2<float> DATA 0 0 1 1 0 1 END
SAMPLER s MAG_FILTER linear
PIPELINE graphics g
  ATTACH v
  VERTEX_DATA p LOCATION 0 STRIDE 8
  BIND BUFFER i AS color LOCATION 0
END
CLEAR g
RUN g DRAW_ARRAY AS TRIANGLE_LIST START_IDX 0 COUNT 3
EXPECT i IDX 0 0 SIZE 1 1 EQ_RGB 0 0 0 TOLERANCE 1%
""".replace("\n", " \n ").split(" ")


@given(
    st.lists(
        st.tuples(st.integers(1, len(DRAWING) - 1), st.sampled_from([*DRAWING, "-1", "nan", "1e99", "0"])),
        max_size=3,
    )
)
def test_a_garbled_script_is_refused_or_read(tmp_path_factory, changes):
    words = list(DRAWING)
    for at, word in changes:
        words[at] = word
    with contextlib.suppress(InputError):
        assert read(tmp_path_factory.mktemp("garbled"), " ".join(words)).codes


def test_the_public_cases_of_the_languages_meet_their_expectations(public, targets):
    paths = sorted((public / "amber-cases").glob("[d-f]*"))
    results = {path.name: targets["swiftshader"].run(read_shader(path, Tools()), 60) for path in paths}
    ran = {name: bool(result.failed) for name, result in results.items() if result.status != "unsupported"}
    assert len(ran) > 25
    assert ran == {name: "expect_fail" in name for name in ran}
