"""The family as a whole, on a driver."""

import pytest

from fuzzcore import Settings, catalogue, fuzz
from fuzzcore.context import Context
from fuzzcore.spirv.enums import Capability, Op
from harness.oracle.preparing import cropped
from tests.support.modules import own_shader
from tests.support.stages import in_version_1_3
from tests.support.tools import complaint

PASSES = [name for name, found in catalogue.passes().items() if ".opaque." in found.propose.__module__]


@pytest.mark.parametrize("file", ["bit_tricks.frag", "derivatives.frag", "odd_even_sort.comp"])
@pytest.mark.parametrize("name", PASSES)
def test_a_pass_keeps_the_result(targets, name, file):
    shader, driver = in_version_1_3(own_shader(file)), targets["swiftshader"]
    shader = cropped(shader, (32, 32)) if shader.may_crop else shader
    passes = (name, "add_dead_blocks")
    settings = Settings(passes=passes, capabilities=driver.capabilities, max_transformations=150)
    variant = fuzz(shader.code.spirv, 1, settings)
    assert set(variant.log.kinds) > {"add_dead_block"}
    assert complaint(variant.spirv) == ""
    original, changed = (driver.run(found, 60) for found in (shader, shader.with_spirv(variant.spirv)))
    assert (changed.status, changed.buffers) == ("ok", original.buffers)


def test_conditions_indices_and_stored_values_all_get_opaque_values():
    original = own_shader("bracket_stack.frag").code.spirv
    variant = fuzz(original, 1, Settings(passes=tuple(PASSES), max_transformations=60))
    places = Context(original).places
    users = {
        places[step.transformation.user].opcode
        for step in variant.log.steps[:40]
        if step.transformation.user in places
    }
    assert users >= {Op.BranchConditional, Op.AccessChain, Op.Store}


@pytest.mark.parametrize(
    ("allowed", "gained"),
    [((), set()), (("GroupNonUniformVote",), {Capability.GroupNonUniform, Capability.GroupNonUniformVote})],
)
def test_a_variant_gains_only_the_capabilities_that_the_settings_allow(allowed, gained):
    original = in_version_1_3(own_shader("histogram.comp")).code.spirv
    variant = fuzz(original, 1, Settings(passes=tuple(PASSES), capabilities=allowed))
    assert Context(variant.spirv).capabilities - Context(original).capabilities == gained
