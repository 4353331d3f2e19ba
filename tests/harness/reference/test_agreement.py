"""The interpreter admits what real drivers give, and its bounds are tight enough to matter."""

import struct

import pytest

from fuzzcore.rng import Rng
from harness.readers.inputs import read_shader
from harness.system.config import Tools
from tests.support import corpora
from tests.support.glsl import compute, script
from tests.support.modules import own_shader
from tests.support.spots import lawful_spots

INTEGERS = """
a + b; a - b; a * b; -a; ~a; a & b; a | b; a ^ b; a / (b | 1); abs(a) % (abs(b) | 1); a << (b & 31)
a >> (b & 31); u >> (v & 31u); u / (v | 1u); u % (v | 1u); min(a, b); max(u, v); clamp(a, -7, 900); abs(a)
sign(a); a < b; a >= b; u < v; u >= v; a == b; a > 0 != b > 0; any(lessThan(ivec2(a, b), ivec2(0)))
bitCount(a); bitfieldReverse(a); findLSB(a); findMSB(a); findMSB(u); bitfieldExtract(a, b & 15, 9)
bitfieldExtract(u, b & 15, 0); bitfieldInsert(a, b, a & 7, b & 15); (uaddCarry(u, v, w), w)
(usubBorrow(u, v, w), w); usubBorrow(u, v, w); (umulExtended(u, v, w, u), w)
(imulExtended(a, b, c, a), c); ivec4(a, b, 3, 4)[b & 3]; float(a >> 9) * 0.5
packHalf2x16(vec2(a >> 22 | 1, 0.5)); packUnorm4x8(unpackUnorm4x8(u))
packSnorm2x16(unpackSnorm2x16(u & 0x7fff7fffu)); floatBitsToInt(float(a >> 9 | 1)); given.length()
(frexp(float(a | 1), c), c)
"""
FLOATS = """
x + y; x - y; x * y; x / y; -x; mod(x, y); abs(x); sign(x); floor(x); ceil(x); trunc(x); round(x)
roundEven(x); fract(x); min(x, y); max(x, y); clamp(x, -0.5, 1.5); mix(x, y, 0.3); step(x, y)
fma(x, y, x); smoothstep(-1.0, 2.0, x); sqrt(abs(x)); inversesqrt(abs(x)); exp(x); exp2(x); log(abs(x))
log2(abs(x)); sin(x); pow(abs(x), y); cos(x); tan(x * 0.4); asin(x / 3.5); acos(x / 3.5); atan(x)
atan(x, y); sinh(x); cosh(x); tanh(x); asinh(x); acosh(abs(x) + 1.5); atanh(x / 3.5); radians(x)
degrees(x); length(p); distance(p, q); dot(p, q); cross(p, q).y; normalize(p).z; reflect(p, q).x
faceforward(p, q, p).y; refract(p, normalize(q), 0.4).x; ldexp(x, 5); modf(x, z); (modf(x, z), z); x < y
x >= y; x != y; isnan(x); int(x * 9.0); uint(abs(x) * 9.0); (mat2(x, y, 1, 2) * p.xy).y
(p.xy * mat2(x, y, 1, 2)).x; (mat2(x, y, 1, 2) * mat2(y, 3, x, 4))[1][0]
transpose(outerProduct(p, q))[2][0]; (mat2(x) * y)[1][1]; unpackHalf2x16(0xc2483555u + me).y
"""
SUBGROUPS = """
subgroupInclusiveAdd(a) - subgroupExclusiveAdd(a); subgroupShuffleXor(subgroupShuffleXor(a, 1u), 1u)
subgroupQuadSwapDiagonal(gl_SubgroupInvocationID) ^ gl_SubgroupInvocationID; subgroupMax(a) >= a
subgroupQuadBroadcast(gl_SubgroupInvocationID & 3u, 2u); subgroupShuffle(a, gl_SubgroupInvocationID)
subgroupAll(true); subgroupInverseBallot(subgroupBallot(a > 0)); subgroupAllEqual(given[0])
subgroupBroadcastFirst(given[1]); subgroupBallotBitExtract(gl_SubgroupEqMask, gl_SubgroupInvocationID)
subgroupOr(a) & a; subgroupShuffleUp(a, 0u)
"""
INVOCATIONS = 16


def random_integers(rng):
    edges = [0, 1, -1, 2**31 - 1, 2, 31, -(2**31) + 1, 0]
    return edges + [rng.bits(32) - 2**31 for _ in range(2 * INVOCATIONS - len(edges))]


def random_floats(rng):
    return [1.0, 2.0, -0.75, 0.25] + [
        f"{rng.between(-30000, 30000) / 10001:.7f}" for _ in range(2 * INVOCATIONS - 4)
    ]


@pytest.mark.parametrize("driver", ["swiftshader", "lavapipe"])
@pytest.mark.parametrize(
    ("table", "scalar", "draw"),
    [
        (INTEGERS, "int", random_integers),
        (FLOATS, "float", random_floats),
        (SUBGROUPS, "int", random_integers),
    ],
    ids=["integers", "floats", "subgroups"],
)
def test_every_operation(tmp_path, targets, driver, table, scalar, draw):
    expressions = [text.strip() for text in table.strip().replace("\n", ";").split(";")]
    names = (
        "int a = given[2 * me], b = given[2 * me + 1], c; uint u = a, v = b, w;"
        if scalar == "int"
        else "float x = given[2 * me], y = given[2 * me + 1], z; vec3 p = vec3(x, y, 1), q = vec3(y, 2, x);"
    )
    body = "\n".join(
        f"{{ {names} made[{n * INVOCATIONS} + me] = {scalar}({text}); }}"
        for n, text in enumerate(expressions)
    )
    shader = compute(
        tmp_path, body, draw(Rng(1)), size=INVOCATIONS, scalar=scalar, results=len(expressions) * INVOCATIONS
    )
    actual = targets[driver].run(shader, 60).buffers["made"]
    wrong = bytes(byte ^ 1 for byte in actual)
    if scalar == "float":
        wrong = b"".join(struct.pack("<f", 1.1 * x + 0.03) for (x,) in struct.iter_unpack("<f", actual))
    caught = dict.fromkeys(expressions, 0)
    for spot, lawful, doubt in lawful_spots(shader, 0):
        if spot.name == "made":
            text = expressions[spot.number // INVOCATIONS]
            assert lawful and lawful.admits(actual), (
                text,
                spot.number,
                str(lawful),
                spot.shown(actual),
                doubt,
            )
            caught[text] += not lawful.admits(wrong)
    assert {text: count for text, count in caught.items() if count < 0.7 * INVOCATIONS} == {}


def check_picture(shader, target, count):
    actual = target.run(shader, 60).buffers
    spots = list(lawful_spots(shader, count))
    for spot, lawful, doubt in spots:
        assert lawful and lawful.admits(actual[spot.name]), (
            str(spot),
            str(lawful),
            spot.shown(actual[spot.name]),
            doubt,
        )
    assert sum(lawful.is_typically(actual[spot.name]) for spot, lawful, _ in spots) >= 0.8 * len(spots)
    return [doubt for *_, doubt in spots if doubt]


@pytest.mark.parametrize("name", [path.name for path in corpora.paths_of(["bundled"])])
def test_bundled_shaders(targets, name):
    assert check_picture(own_shader(name), targets["swiftshader"], 6) == []


def test_the_public_stable_jobs(targets, public):
    for path in sorted((public / "shader-jobs" / "320es").glob("stable_*.frag")):
        doubts = check_picture(read_shader(path, Tools()), targets["swiftshader"], 3)
        assert not any(doubt.startswith("UNDEFINED") for doubt in doubts)


@pytest.mark.parametrize("mode", ["repeat", "mirrored_repeat", "clamp_to_edge", "clamp_to_border"])
@pytest.mark.parametrize("filters", ["nearest nearest", "linear linear", "nearest linear"])
def test_sampling_and_varyings(tmp_path, targets, mode, filters):
    magnify, minify = filters.split()
    shader = script(
        tmp_path,
        f"""SHADER vertex placer GLSL
#version 450
layout(location = 0) in vec4 position;
layout(location = 0) out vec2 place;
void main() {{ gl_Position = position * (2.0 + position.x); place = position.xy * 1.4 + 0.3; }}
END
SHADER fragment painter GLSL
#version 450
layout(location = 0) in vec2 place;
layout(location = 0) out vec4 color;
layout(binding = 0) uniform sampler2D pattern;
void main() {{ color = texture(pattern, place); }}
END
IMAGE pattern FORMAT R8G8B8A8_UNORM DIM_2D WIDTH 2 HEIGHT 2 DATA
  255 0 0 255  0 200 0 255  0 0 150 255  90 90 90 0
END
SAMPLER sampler MAG_FILTER {magnify} MIN_FILTER {minify} ADDRESS_MODE_U {mode} ADDRESS_MODE_V {mode}
BUFFER framebuffer FORMAT B8G8R8A8_UNORM
PIPELINE graphics pipeline
  ATTACH placer
  ATTACH painter
  FRAMEBUFFER_SIZE 64 64
  BIND BUFFER pattern AS combined_image_sampler SAMPLER sampler DESCRIPTOR_SET 0 BINDING 0
  BIND BUFFER framebuffer AS color LOCATION 0
END
CLEAR pipeline
RUN pipeline DRAW_RECT POS 4 8 SIZE 56 48
""",
    )
    assert check_picture(shader, targets["swiftshader"], 40) == []
