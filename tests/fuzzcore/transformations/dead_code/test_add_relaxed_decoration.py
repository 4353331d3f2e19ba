import pytest

from fuzzcore.transformations.dead_code.add_relaxed_decoration import (
    AddRelaxedDecoration,
    add_relaxed_decorations,
)
from tests.support.listing import Listing

MODULE = """
      OpCapability Int64
      OpDecorate %already RelaxedPrecision
    + OpDecorate %number RelaxedPrecision
      %long = OpTypeInt 64 1
      %live = OpIAdd %int %i1 %i1
      OpSelectionMerge %join None
      OpBranchConditional %true %join %dead
      %dead = OpLabel
      %number = OpIAdd %int %i1 %i1
      %vector = OpCompositeConstruct %vec2 %f0 %f1
      %already = OpFAdd %float %f1 %f1
      %truth = OpIEqual %bool %i1 %i1
      %wide = OpSConvert %long %i1
      OpBranch %join
      %join = OpLabel
"""


def test_decorates_a_number_in_a_dead_block():
    m = Listing(MODULE).dead("dead")
    m.check(AddRelaxedDecoration(m["number"]))


@pytest.mark.parametrize("name", ["live", "already", "truth", "wide", "dead", "i1"])
def test_refuses(name):
    m = Listing(MODULE).dead("dead")
    assert m.refuses(AddRelaxedDecoration(m[name]))


@pytest.mark.parametrize(("chance", "names"), [(100, {"number", "vector"}), (0, set())])
def test_the_pass_considers_each_instruction_by_chance(chance, names):
    m = Listing(MODULE).dead("dead")
    steps = m.run_pass(add_relaxed_decorations, chance=chance)
    assert {step.result for step in steps} == {m[name] for name in names}
