"""The family as a whole: it keeps the result, and finds what the shader alone cannot."""

import pytest

from fuzzcore import Settings, fuzz
from fuzzcore.context import Context
from fuzzcore.settings import ADDABLE_CAPABILITIES
from fuzzcore.spirv.enums import Capability, Op
from harness.readers.inputs import read_shader
from harness.system.config import Tools
from tests.support.folds import attribution_of, folding, wrong_spots_of
from tests.support.glsl import compute
from tests.support.planted import small_shader
from tests.support.tools import complaint

PASSES = ("check_stored_results", "check_operands")
WIDTHS = {Capability.Int8, Capability.Int16, Capability.Int64, Capability.Float16, Capability.Float64}


def checked(shader, seed, steps=40, passes=PASSES, **settings):
    settings = Settings(passes=passes, max_transformations=steps, **settings)
    return shader.with_spirv(fuzz(shader.code.spirv, seed, settings, uniforms=shader.code.uniforms).spirv)


def test_it_keeps_the_result_at_every_width_that_the_settings_allow(targets, tmp_path):
    shader = compute(tmp_path, "made[me] = given[me] > 2 ? given[0] + 1 : 5;", (3, 1), size=2)
    expected, gained = targets["reference"].run(shader, 60).buffers, set()
    for seed in range(12):
        variant = checked(shader, seed, capabilities=ADDABLE_CAPABILITIES)
        assert complaint(variant.code.spirv) == ""
        result = targets["reference"].run(variant, 60)
        assert (result.status, result.message, result.buffers) == ("ok", "", expected)
        gained |= Context(variant.code.spirv).capabilities
        assert not WIDTHS & Context(checked(shader, seed, 10).code.spirv).capabilities
    assert gained >= WIDTHS


@pytest.mark.parametrize("stage", ["fragment", "compute"])
def test_it_finds_a_wrong_fold_in_a_shader_that_lacks_the_operation(stage, tmp_path):
    if stage == "fragment":
        shader = read_shader(small_shader(tmp_path), Tools())
    else:
        shader = compute(tmp_path, "made[me] = given[me] + 1;", size=2)
    assert not Context(shader.code.spirv).instructions(Op.BitReverse)
    with folding(tmp_path, "reverse") as target:
        assert not wrong_spots_of(shader, target)
        variants = (checked(shader, seed, passes=PASSES[:1]) for seed in range(500))
        exposed = (v for v in variants if Context(v.code.spirv).instructions(Op.BitReverse))
        (proof,) = attribution_of(next(v for v in exposed if wrong_spots_of(v, target)), target).proofs
    assert proof.culprit.title.startswith("BitReverse of a variable gives")
