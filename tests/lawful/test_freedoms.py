"""The lawful compiler uses each freedom, and none that a module takes away."""

import math
import random
import struct
import subprocess
import sys
from fractions import Fraction

import pytest

from fuzzcore.generator.policy import policy_for
from fuzzcore.generator.program import generate
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Op
from harness.system.config import Tools
from harness.system.validator import validate
from tests.support import glsl
from tests.support.corpora import CHECKOUT
from tests.support.lawful import FREEDOMS, rewrite
from tests.support.surveys import VALIDATED_DEVICE
from tests.support.tools import assemble, complaint, disassemble

COUNT = 64
SEEDS = range(8)
_RANDOM = random.Random(1)
#: Three for each invocation.
NUMBERS = [struct.unpack("f", struct.pack("f", _RANDOM.uniform(0.1, 9)))[0] for _ in range(3 * COUNT)]
#: For each freedom, what sets `r` from `a`, `b` and `c` so that it shows.
BODIES = {
    "expand_formula": "r = mix(a, b, c) + tan(a);",
    "factor": "r = a * c - c;",
    "distribute": "float sum = a + b; r = sum * c;",
    "contract": "float product = a * b; r = product - c;",
    "regroup_sum": "float sum = a + b * 1000.0; r = sum - c;",
    "regroup_product": "r = a * b * c;",
    "use_reciprocal": "r = a / b;",
    "flip_computed_zero": "r = floor(a / 100.0);",
    "flip_moved_zero": "r = made[me];",
    "assume_finite": "r = isinf(a * 3e38) ? 1.0 : 2.0;",
    "relax_float": "mediump float half_ = a; r = half_;",
    "relax_integer": "mediump int short_ = int(a * 30000.0); r = float(short_);",
    "flush_denormals": "r = unpackHalf2x16(uint(a) + 1u).x;",
    "junk_outside_domain": "r = float(1u << (32u + uint(a)));",
    "junk_in_shuffle": "r = vec3(a, b, c).zyx.xy.y + length(vec3(a, b, c).zzy);",
    "junk_for_undef": "r = a + 123.0;",
    "junk_in_variable": "float unset; if (a > 5.0) unset = b; r = unset;",
    "approximate": "r = sqrt(a);",
    "round_tie": "r = round(floor(a) + 0.5);",
    "round_packed": "r = float(packUnorm4x8(vec4(a / 10.0)) & 255u);",
    "round_other_way": "r = a * b;",
}
#: GLSL cannot say these.
EDITS = {
    "junk_in_shuffle": (" 2 2 1\n", " 2 2 4294967295\n"),
    "junk_for_undef": (r"OpConstant %FLOAT 123", "OpUndef %FLOAT"),
}


def shader_of(folder, body, numbers=NUMBERS, before=""):
    body = f"float a = given[3 * me], b = given[3 * me + 1], c = given[3 * me + 2], r; {body} made[me] = r;"
    return glsl.compute(folder, body, numbers, before, size=COUNT, scalar="float", results=COUNT)


def edited(shader, old, new):
    text = disassemble(shader.code.spirv)
    float_ = next(line.split()[0] for line in text.splitlines() if "OpTypeFloat" in line)
    old, new = (part.replace("%FLOAT", float_) for part in (old, new))
    assert old in text
    return shader.with_spirv(assemble(text.replace(old, new), "vulkan1.1"))


def rewrites(shader, freedoms):
    """The distinct modules that differ from the shader's."""
    made = dict.fromkeys(rewrite(shader.code.spirv, seed, freedoms)[0] for seed in SEEDS)
    return [spirv for spirv in made if spirv != shader.code.spirv]


def output(driver, shader, spirv):
    result = driver.run(shader.with_spirv(spirv), 60)
    assert result.status == "ok", result
    return result.buffers["made"]


def outputs(driver, shader, freedoms):
    made = rewrites(shader, freedoms)
    assert made
    return [struct.unpack(f"{COUNT}f", output(driver, shader, spirv)) for spirv in made]


def ulp(x):
    fraction, exponent = math.frexp(abs(x))
    return 2.0 ** (exponent - 24 - (fraction == 0.5)) if x else 2.0**-149


@pytest.mark.parametrize("freedom", BODIES)
def test_each_freedom_changes_what_a_driver_gives(tmp_path, targets, freedom):
    shader, driver = shader_of(tmp_path, BODIES[freedom]), targets["swiftshader"]
    if freedom in EDITS:
        shader = edited(shader, *EDITS[freedom])
    plain = output(driver, shader, shader.code.spirv)
    changed = next(made for made in rewrites(shader, [freedom]) if output(driver, shader, made) != plain)
    assert not complaint(changed)


def test_it_renames_the_entry_point_and_drops_an_unused_binding(tmp_path):
    assert set(FREEDOMS) - set(BODIES) == {"rename_entry_point", "drop_unused_binding"}
    shader = shader_of(tmp_path, "r = a;", before="layout(binding = 2) uniform Unused { int unused; };")
    made = rewrites(shader, ["rename_entry_point", "drop_unused_binding"])
    assert not any(map(complaint, made))
    assert any(read_module(spirv).declared(Op.EntryPoint)[0].entry_name != "main" for spirv in made)
    assert any("Binding 2" not in disassemble(spirv) for spirv in made)
    assert all("Binding 0" in disassemble(spirv) for spirv in made)


@pytest.mark.parametrize("driver", ["lavapipe", "swiftshader"])
@pytest.mark.parametrize(
    ("body", "exactly"),
    [
        ("r = a + b;", lambda a, b: a + b),
        ("r = a - b;", lambda a, b: a - b),
        ("r = a * b;", lambda a, b: a * b),
        ("r = float(floatBitsToInt(a) >> 6);", lambda a, b: struct.unpack("i", struct.pack("f", a))[0] >> 6),
    ],
)
def test_only_inexact_results_are_rounded_and_to_a_neighbour(tmp_path, targets, driver, body, exactly):
    numbers = [round(x * 8) / 8 for x in NUMBERS[:48]] + NUMBERS[48:]
    true = [exactly(Fraction(a), Fraction(b)) for a, b in zip(numbers[::3], numbers[1::3], strict=True)]
    runs = outputs(targets[driver], shader_of(tmp_path, body, numbers), ["round_other_way"])
    errors = [(Fraction(r) - x) / Fraction(ulp(x)) for run in runs for r, x in zip(run, true, strict=True)]
    assert 0.5 <= max(map(abs, errors)) < 1


def log_error(x, y):
    return 2**-21 if 0.5 <= x <= 2 else 3 * ulp(y)


@pytest.mark.parametrize(
    ("expression", "exactly", "allowed"),
    [
        ("3.0 / a", lambda x: 3 / x, lambda x, y: 2.5 * ulp(y)),
        ("inversesqrt(a)", lambda x: x**-0.5, lambda x, y: 2 * ulp(y)),
        ("exp(a)", math.exp, lambda x, y: (3 + 2 * x) * ulp(y)),
        ("exp2(a)", lambda x: 2**x, lambda x, y: (3 + 2 * x) * ulp(y)),
        ("log(a)", math.log, log_error),
        ("log2(a)", math.log2, log_error),
        ("sin(a)", math.sin, lambda x, y: 2**-11 if x <= math.pi else math.inf),
        ("atan(a)", math.atan, lambda x, y: 4096 * ulp(y)),
    ],
)
def test_its_error_and_a_drivers_together_are_allowed(tmp_path, targets, expression, exactly, allowed):
    numbers = [2.0 ** (n // 3 - 4) for n in range(24)] + NUMBERS[24:]
    shader = shader_of(tmp_path, f"r = {expression};", numbers)
    for driver in ("lavapipe", "swiftshader"):
        for run in outputs(targets[driver], shader, ["approximate"]):
            for x, r in zip(numbers[::3], run, strict=True):
                assert abs(r - exactly(x)) <= allowed(x, exactly(x)), (driver, x)


@pytest.mark.parametrize(
    "expression",
    [
        "dot(v, w) + length(v) + distance(v, w) + cross(v, w).y + normalize(v).z",
        "reflect(v, w).x + refract(normalize(v), normalize(w), 0.5).y + faceforward(v, w, -v).z",
        "(mat3(v, w, v) * w).y + (w * mat3(v, w, v)).y + (outerProduct(v, w) * mat3(w, v, w) * c)[1].z",
        "pow(a, 1.5) + sinh(a) + cosh(b) + tanh(c) + asinh(a) + acosh(b + 1.5) + atanh(c / 10.0)",
        "asin(a / 10.0) + 2.0 * acos(b / 10.0) + tan(c / 10.0) + radians(a) + degrees(b) / 99.0",
        "mix(a, b, c / 10.0) + smoothstep(0.0, 10.0, a) + fma(a, b, c) + mod(a, 10.0) + fract(b)",
        "(a + b - -c) * a / (b * c) + (a * c + c) - (a * b - b * c) / c + (20.0 - (a - b) - a)",
    ],
)
def test_every_formula_and_rearrangement_is_true(tmp_path, targets, expression):
    shader = shader_of(tmp_path, f"vec3 v = vec3(a, b, c), w = vec3(c, 1, a); r = {expression};")
    driver = targets["swiftshader"]
    plain = struct.unpack(f"{COUNT}f", output(driver, shader, shader.code.spirv))
    for run in outputs(driver, shader, FREEDOMS[: FREEDOMS.index("flip_computed_zero")]):
        assert run == pytest.approx(plain, rel=0.002, abs=0.002)


def test_precise_arithmetic_is_not_rearranged(tmp_path):
    freedoms = ["factor", "distribute", "contract", "regroup_sum", "regroup_product", "use_reciprocal"]
    body = "float kept = ((a + b + c) * c * a + b * a) / c; r = kept;"
    assert rewrites(shader_of(tmp_path, body), freedoms)
    assert not rewrites(shader_of(tmp_path, f"precise {body}"), freedoms)


@pytest.mark.parametrize(
    ("mode", "freedoms"),
    [
        ("SignedZeroInfNanPreserve", ["flip_computed_zero", "flip_moved_zero", "assume_finite"]),
        ("DenormPreserve", ["flush_denormals"]),
        ("RoundingModeRTE", ["round_other_way"]),
        ("RoundingModeRTZ", ["round_other_way"]),
    ],
)
def test_an_execution_mode_takes_its_freedoms_away(tmp_path, mode, freedoms):
    shader = shader_of(tmp_path, "r = a * b;")
    line = next(line for line in disassemble(shader.code.spirv).splitlines() if "LocalSize" in line)
    assert rewrites(shader, freedoms)
    assert not rewrites(
        edited(shader, line, f"{line}\nOpExecutionMode {line.split()[1]} {mode} 32"), freedoms
    )


@pytest.mark.parametrize("seed", range(8))
def test_its_output_is_valid_and_needs_nothing_new(seed):
    """Nearly all its freedoms are with floats."""
    given = generate(seed, policy_for(VALIDATED_DEVICE), ["theme.both"]).spirv
    made, used = rewrite(given, seed)
    assert used
    assert validate(Tools(), made) == validate(Tools(), given)
    assert made[:8] == given[:8]
    for opcode in (Op.Capability, Op.Extension):
        before, after = ([i.operands for i in read_module(m).declared(opcode)] for m in (given, made))
        assert after == before


def test_the_command_repeats_a_run(tmp_path):
    (tmp_path / "in.spv").write_bytes(given := generate(1, policy_for(VALIDATED_DEVICE)).spirv)
    command = [sys.executable, "-m", "tests.support.lawful", "7", tmp_path / "in.spv", tmp_path / "out.spv"]
    subprocess.run(command, cwd=CHECKOUT, check=True)
    assert (tmp_path / "out.spv").read_bytes() == rewrite(given, 7)[0] != rewrite(given, 8)[0]
