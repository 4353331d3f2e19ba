import pytest

from fuzzcore.transformations.synonyms.push_id_through_variable import PushIdThroughVariable
from tests.support.listing import Listing


def test_through_a_local_variable():
    m = Listing("""
        + %variable = OpVariable %local_int Function
          %a = OpIAdd %int %i1 %i1
        + OpStore %variable %a
        + %same = OpLoad %int %variable
    """)
    m.check(PushIdThroughVariable(m["a"], m.before("OpReturn")))
    assert m.ctx.facts.synonyms.hold(m["a"], m["same"])
    assert not m.ctx.facts.is_pointee_irrelevant(m["variable"])


def test_a_private_variable_joins_the_interface():
    m = Listing(
        """
        - OpEntryPoint Fragment %main "main"
        + OpEntryPoint Fragment %main "main" %variable
        + %private_float = OpTypePointer Private %float
        + %variable = OpVariable %private_float Private %f0
        + OpStore %variable %f1
        + %same = OpLoad %float %variable
        """,
        "vulkan1.2",
    )
    m.check(PushIdThroughVariable(m["f1"], m.before("OpReturn"), private=True, initialised=True))


@pytest.mark.parametrize(
    ("value", "before"),
    [("a", "%a"), ("i1", "%variable"), ("variable", "%a"), ("with_layout", "%a"), ("huge", "%a")],
)
def test_refuses(value, before):
    m = Listing(
        """
        OpDecorate %strided ArrayStride 4
        %thousand = OpConstant %int 1000
        %strided = OpTypeArray %int %i2
        %long = OpTypeArray %int %thousand
        %with_layout = OpConstantNull %strided
        %huge = OpConstantNull %long
        %variable = OpVariable %local_int Function
        %a = OpIAdd %int %i1 %i1
        """,
        "vulkan1.2",
    )
    assert m.refuses(PushIdThroughVariable(m[value], m.before(before)))


@pytest.mark.parametrize("livesafe", ["inner", "outer"])
def test_refuses_a_private_variable_under_a_livesafe_function(livesafe):
    m = Listing("""
        %outer = OpFunction %void None %action
        %outer_entry = OpLabel
        %call = OpFunctionCall %void %inner
        OpReturn
        OpFunctionEnd
        %inner = OpFunction %void None %action
        %inner_entry = OpLabel
        %a = OpIAdd %int %i1 %i1
        OpReturn
        OpFunctionEnd
    """)
    private = PushIdThroughVariable(m["i1"], m.before("%a"), private=True)
    assert not m.refuses(private)
    m.ctx.facts.mark_livesafe(m.function(livesafe))
    assert m.refuses(private)
    assert not m.refuses(PushIdThroughVariable(m["i1"], m.before("%a")))
