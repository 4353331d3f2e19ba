from fuzzcore.transformations.dead_code.replace_irrelevant_id import (
    ReplaceIrrelevantId,
    replace_irrelevant_ids,
)
from tests.support.listing import Listing

USES = """
      %local_ivec2 = OpTypePointer Function %ivec2
      %pair = OpTypeStruct %int %int
      %local_pair = OpTypePointer Function %pair
      %spare = OpConstant %int 0
      %v = OpVariable %local_ivec2 Function
      %s = OpVariable %local_pair Function
      %w = OpVariable %local_int Function
      %defined = OpIAdd %int %i1 %i1
      %undefined = OpLoad %int %w
    - %a = OpIAdd %int %spare %i1
    + %a = OpIAdd %int %defined %i1
      OpSelectionMerge %join None
      OpBranchConditional %false %dead %join
      %dead = OpLabel
      %junk = OpIAdd %int %i1 %i1
    - %p = OpAccessChain %local_int %v %junk
    + %p = OpAccessChain %local_int %v %undefined
      %member = OpAccessChain %local_int %s %spare
      OpBranch %join
      %join = OpLabel
"""


def module():
    m = Listing(USES).dead("dead")
    m.ctx.facts.mark_irrelevant(m["spare"])
    return m


def test_takes_a_defined_value_in_live_code_and_any_in_a_dead_block():
    m = module()
    m.check(ReplaceIrrelevantId(m["a"], 0, m["defined"]), ReplaceIrrelevantId(m["p"], 1, m["undefined"]))


def test_refuses_a_relevant_operand_a_struct_index_and_a_missing_use():
    m = module()
    for user, slot in [(m["a"], 1), (m["member"], 1), (m["a"], 2), (999, 0)]:
        assert m.refuses(ReplaceIrrelevantId(user, slot, m["i0"]))


def test_refuses_the_same_value_another_type_and_one_that_is_unavailable_or_undefined():
    m = module()
    for name in ("spare", "u0", "junk", "a", "undefined"):
        assert m.refuses(ReplaceIrrelevantId(m["a"], 0, m[name])), name


def test_refuses_a_constant_index_that_is_out_of_bounds():
    m = module()
    assert m.refuses(ReplaceIrrelevantId(m["p"], 1, m["i2"]))
    assert not m.refuses(ReplaceIrrelevantId(m["p"], 1, m["i1"]))


def test_the_pass_replaces_uses():
    assert module().run_pass(replace_irrelevant_ids)
