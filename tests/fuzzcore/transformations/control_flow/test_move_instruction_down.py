from fuzzcore.transformations.control_flow.move_instruction_down import (
    MoveInstructionDown,
    permute_instructions,
)
from tests.support.listing import Listing

BLOCK = """
      %v = OpVariable %local_int Function
      %w = OpVariable %local_int Function
    - OpStore %v %i1
      %a = OpLoad %int %w
      %b = OpIAdd %int %a %a
    + OpStore %v %i1
      %c = OpLoad %int %v
      OpSelectionMerge %join None
      OpBranchConditional %true %join %join
      %join = OpLabel
      %phi = OpPhi %int %i1 %entry
      %d = OpIAdd %int %i1 %i1
"""


def test_moves_past_what_is_independent():
    m = Listing(BLOCK)
    m.check(MoveInstructionDown(m.at("OpStore"), 2))


def test_refuses_to_pass_what_depends_on_it():
    m = Listing(BLOCK)
    assert m.refuses(MoveInstructionDown(m.at("OpStore"), 3))
    assert m.refuses(MoveInstructionDown(m["a"], 1))


def test_refuses_what_has_a_fixed_place_in_its_block():
    m = Listing(BLOCK)
    for place in (m["w"], m["phi"], m["c"], m["d"], m.at("OpSelectionMerge"), m.at("OpReturn"), 999):
        assert m.refuses(MoveInstructionDown(place, 1))
    assert m.refuses(MoveInstructionDown(m.at("OpStore"), 0))


def test_the_pass_moves_instructions():
    assert Listing(BLOCK).run_pass(permute_instructions)
