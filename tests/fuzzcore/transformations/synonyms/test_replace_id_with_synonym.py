import pytest

from fuzzcore.transformations.synonyms.replace_id_with_synonym import ReplaceIdWithSynonym
from tests.support.listing import Listing


def test_replaces_one_operand_and_may_change_its_signedness():
    m = Listing("""
        - %sum = OpIAdd %int %i1 %i1
        + %sum = OpIAdd %int %i1 %u1
    """)
    m.ctx.facts.add_synonym(m["i1"], m["u1"])
    m.check(ReplaceIdWithSynonym(m["sum"], 1, m["u1"]))


def test_a_phi_needs_the_synonym_at_the_end_of_the_predecessor():
    m = Listing("""
          OpSelectionMerge %join None
          OpBranchConditional %true %arm %join
          %arm = OpLabel
          %copy = OpCopyObject %int %i1
          OpBranch %join
          %join = OpLabel
        - %phi = OpPhi %int %i1 %entry %i1 %arm
        + %phi = OpPhi %int %i1 %entry %copy %arm
    """)
    m.ctx.facts.add_synonym(m["i1"], m["copy"])
    assert m.refuses(ReplaceIdWithSynonym(m["phi"], 0, m["copy"]))
    m.check(ReplaceIdWithSynonym(m["phi"], 2, m["copy"]))


@pytest.mark.parametrize(
    ("user", "slot", "synonym"),
    [
        ("%member", 1, "copy"),
        ("%initialised", 1, "twin"),
        ("OpStore", 1, "u0"),
        ("OpStore", 1, "i1"),
        ("OpStore", 1, "i0"),
        ("OpStore", 7, "copy"),
        ("%copy", 0, "copy"),
        ("%varying", 0, "copy"),
    ],
)
def test_refuses(user, slot, synonym):
    m = Listing(
        """
        OpCapability ShaderNonUniform
        OpDecorate %marked NonUniform
        %pair = OpTypeStruct %int %int
        %local_pair = OpTypePointer Function %pair
        %twin = OpConstant %int 0
        %variable = OpVariable %local_pair Function
        %initialised = OpVariable %local_int Function %i0
        %copy = OpCopyObject %int %i0
        %marked = OpCopyObject %int %i0
        %member = OpAccessChain %local_int %variable %i0
        OpStore %member %i0
        %varying = OpIAdd %int %marked %i1
        """,
        "vulkan1.2",
    )
    for name in ("copy", "twin", "u0", "marked"):
        m.ctx.facts.add_synonym(m["i0"], m[name])
    assert m.refuses(ReplaceIdWithSynonym(m.at(user), slot, m[synonym]))
    assert not m.refuses(ReplaceIdWithSynonym(m.at("OpStore"), 1, m["copy"]))


@pytest.mark.parametrize(("index", "refused"), [(-1, True), (1, False), (2, True)])
def test_refuses_a_constant_index_that_is_out_of_bounds(index, refused):
    m = Listing(f"""
        %index = OpConstant %int {index}
        %local_pair = OpTypePointer Function %ivec2
        %pair = OpVariable %local_pair Function
        %copy = OpCopyObject %int %index
        %element = OpAccessChain %local_int %pair %copy
    """)
    m.ctx.facts.add_synonym(m["index"], m["copy"])
    assert m.refuses(ReplaceIdWithSynonym(m["element"], 1, m["index"])) == refused
