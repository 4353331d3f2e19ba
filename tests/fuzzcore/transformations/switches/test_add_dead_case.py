import pytest

from fuzzcore.transformations.switches.add_dead_case import AddDeadCase
from tests.support.listing import Listing

SWITCH = """
    %u3 = OpConstant %uint 3
    %x = OpIAdd %uint %u1 %u1
    %few = OpBitwiseAnd %uint %x %u3
    {before}
    OpSelectionMerge %merge None
    {switch}
    %a = OpLabel
    OpBranch %b
    %b = OpLabel
    OpBranch %merge
    %c = OpLabel
    OpBranch %merge
    %merge = OpLabel
"""


def listing(switch, before="", after="", environment="vulkan1.0"):
    return Listing(SWITCH.format(switch=switch, before=before) + after, environment)


def test_a_literal_that_the_selector_never_has():
    m = listing(
        """
        - OpSwitch %few %c 0 %a 1 %b
        + OpSwitch %few %c 4 %dead 0 %a 1 %b
        + %dead = OpLabel
        + OpBranch %merge
        """,
        after="""
        + %unused = OpConstant %int 0
        - %phi = OpPhi %int %i1 %b %i2 %c
        + %phi = OpPhi %int %i1 %b %i2 %c %unused %dead
        """,
    )
    m.check(AddDeadCase(m.at("OpSwitch"), 4, first=True))
    assert m.ctx.facts.dead_blocks() == [m.block("dead")]


def test_a_swap_keeps_the_selector_from_the_literal_and_the_case_comes_before_the_one_it_falls_into():
    m = listing(
        """
        - OpSwitch %x %c 0 %a 1 %b
        + OpSwitch %selector %c 2 %dead 0 %a 1 %b
        + %dead = OpLabel
        + OpBranch %a
        """,
        """
        + %u2 = OpConstant %uint 2
        + %hit = OpIEqual %bool %x %u2
        + %selector = OpSelect %uint %hit %u3 %x
        """,
    )
    m.check(AddDeadCase(m.at("OpSwitch"), 2, "swap", m["a"]))


def test_a_clamp_keeps_it_from_a_literal_that_is_negative():
    m = Listing("""
        + %glsl = OpExtInstImport "GLSL.std.450"
          %x = OpIAdd %int %i1 %i1
        + %selector = OpExtInst %int %glsl UMin %x %i2
          OpSelectionMerge %merge None
        - OpSwitch %x %merge 1 %merge
        + OpSwitch %selector %merge 1 %merge -1 %dead
        + %dead = OpLabel
        + OpBranch %merge
          %merge = OpLabel
    """)
    m.check(AddDeadCase(m.at("OpSwitch"), 2**32 - 1, "clamp"))


def test_a_dead_default():
    m = listing("""
        - OpSwitch %few %c 0 %a 1 %b
        + OpSwitch %few %dead 0 %a 1 %b 2 %c 3 %c
        + %dead = OpLabel
        + OpBranch %merge
    """)
    m.check(AddDeadCase(m.at("OpSwitch"), None))


@pytest.mark.parametrize(
    ("selector", "literal", "guard", "falls_into"),
    [
        pytest.param("x", 1, "swap", None, id="taken"),
        pytest.param("x", 2**32, "swap", None, id="too wide"),
        pytest.param("x", 2, "clamp", None, id="the clamp's own limit"),
        pytest.param("x", None, "swap", None, id="the default is needed"),
        pytest.param("u1", None, "swap", None, id="the old default would be lost"),
        pytest.param("x", 9, "swap", "b", id="already fallen into"),
        pytest.param("x", 9, "swap", "entry", id="no case"),
    ],
)
def test_refuses(selector, literal, guard, falls_into):
    m = listing(f"OpSwitch %{selector} %c 0 %a 1 %b")
    assert not m.refuses(AddDeadCase(m.at("OpSwitch"), 9))
    assert m.refuses(AddDeadCase(m.at("OpSwitch"), literal, guard, m[falls_into] if falls_into else 0))


def test_refuses_what_is_no_switch():
    m = listing("OpSwitch %x %c 0 %a 1 %b")
    assert m.refuses(AddDeadCase(m.at("OpBranch"), 9))


def test_refuses_to_use_an_irrelevant_selector_twice():
    m = listing("OpSwitch %few %c 0 %a 1 %b")
    m.ctx.facts.mark_irrelevant(m["few"])
    assert m.refuses(AddDeadCase(m.at("OpSwitch"), 9, "swap"))
    assert not m.refuses(AddDeadCase(m.at("OpSwitch"), 9, "clamp"))


def test_refuses_a_guard_that_a_subgroup_operation_could_notice():
    subgroup = """
        OpCapability GroupNonUniformArithmetic
        %lane = OpGroupNonUniformIAdd %uint %u3 InclusiveScan %u1
    """
    m = listing("OpSwitch %lane %c 0 %a 1 %b", subgroup, environment="vulkan1.1")
    assert m.refuses(AddDeadCase(m.at("OpSwitch"), 9))


@pytest.mark.parametrize(
    "end", ["OpBranch %merge\n%merge = OpLabel\n%b = OpIAdd %int %a %a", "OpReturn\n%merge = OpLabel"]
)
def test_only_falls_through_where_a_break_would_skip_a_definition_or_be_the_first(end):
    m = Listing(f"""
        OpSelectionMerge %merge None
        OpSwitch %u0 %case
        %case = OpLabel
        %a = OpIAdd %int %i1 %i1
        {end}
    """)
    assert m.refuses(AddDeadCase(m.at("OpSwitch"), 1))
    assert not m.refuses(AddDeadCase(m.at("OpSwitch"), 1, falls_into=m["case"]))
