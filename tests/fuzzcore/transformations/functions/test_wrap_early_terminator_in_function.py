from fuzzcore.transformations.functions.wrap_early_terminator_in_function import (
    WrapEarlyTerminatorInFunction as Wrap,
)
from fuzzcore.transformations.functions.wrap_early_terminator_in_function import wrap_early_terminators
from tests.support.listing import Listing

WRAPPER = """
    %wrapper = OpFunction %void None %action
    %only = OpLabel
    OpKill
    OpFunctionEnd
"""


def test_calls_the_wrapper_and_returns():
    m = Listing(f"""
        - OpKill
        + %call = OpFunctionCall %void %wrapper
        + OpReturn
          {WRAPPER}
    """)
    m.check(Wrap(m.at("OpKill")))


def test_returns_an_irrelevant_zero():
    m = Listing(f"""
          %gives_int = OpTypeFunction %int
        + %zero = OpConstant %int 0
          %f = OpFunction %int None %gives_int
          %start = OpLabel
        - OpKill
        + %call = OpFunctionCall %void %wrapper
        + OpReturnValue %zero
          OpFunctionEnd
          {WRAPPER}
    """)
    m.check(Wrap(m.at("OpKill")))
    assert m.ctx.facts.is_irrelevant(m["zero"])


def test_returns_an_undef_where_the_type_has_no_constant():
    m = Listing(
        f"""
          OpCapability PhysicalStorageBufferAddresses
          OpMemoryModel PhysicalStorageBuffer64 GLSL450
          %address = OpTypePointer PhysicalStorageBuffer %int
          %gives_address = OpTypeFunction %address
        + %undef = OpUndef %address
          %f = OpFunction %address None %gives_address
          %start = OpLabel
        - OpKill
        + %call = OpFunctionCall %void %wrapper
        + OpReturnValue %undef
          OpFunctionEnd
          {WRAPPER}
        """,
        "vulkan1.2",
    )
    m.check(Wrap(m.at("OpKill")))


def test_refuses_the_terminator_of_any_wrapper():
    m = Listing(WRAPPER + WRAPPER.replace("%wrapper", "%twin").replace("%only", "%start"))
    assert m.refuses(Wrap(m.at("OpKill")))
    assert m.refuses(Wrap(m.at("OpKill", 1)))


def test_refuses_a_terminator_that_has_no_wrapper():
    m = Listing("OpUnreachable" + WRAPPER)
    assert m.refuses(Wrap(m.at("OpUnreachable")))


def test_refuses_what_is_no_reachable_early_terminator():
    m = Listing("OpReturn\n%orphan = OpLabel\nOpKill" + WRAPPER)
    for place in (m.at("OpKill"), m.at("OpReturn"), m["i0"], "9.9"):
        assert m.refuses(Wrap(place))


def test_the_pass_adds_the_wrapper_and_leaves_its_terminator_alone():
    m = Listing("OpKill")
    kinds = [step.kind for step in m.run_pass(wrap_early_terminators)]
    assert kinds == ["add_early_terminator_wrapper", "wrap_early_terminator_in_function"]
    assert m.run_pass(wrap_early_terminators) == []
