import pytest

from fuzzcore.transformations.functions.replace_parameter_with_global import ReplaceParameterWithGlobal
from tests.support.listing import Listing

LISTING = """
      OpDecorate %p RelaxedPrecision
      %old = OpTypeFunction %int %local_int %int
    + %private_int = OpTypePointer Private %int
    + %global = OpVariable %private_int Private %i0
    + %new = OpTypeFunction %int %local_int
      %caller = OpFunction %void None %action
      %first = OpLabel
      %v = OpVariable %local_int Function
    - %call = OpFunctionCall %int %f %v %i2
    + OpStore %global %i2
    + %call = OpFunctionCall %int %f %v
      OpReturn
      OpFunctionEnd
    - %f = OpFunction %int None %old
    + %f = OpFunction %int None %new
      %pointer = OpFunctionParameter %local_int
    - %p = OpFunctionParameter %int
      %start = OpLabel
      %local = OpVariable %local_int Function
    + %p = OpLoad %int %global
      OpReturnValue %p
      OpFunctionEnd
"""


def test_calls_store_and_the_function_loads():
    m = Listing(LISTING)
    m.check(ReplaceParameterWithGlobal(m["p"]))
    assert not m.ctx.facts.is_pointee_irrelevant(m["global"])


def test_the_variable_joins_the_interface_from_spirv_1_4():
    entry = '- OpEntryPoint Fragment %main "main"\n+ OpEntryPoint Fragment %main "main" %global'
    m = Listing(entry + LISTING, "vulkan1.2")
    m.check(ReplaceParameterWithGlobal(m["p"]))


def test_removes_the_debug_instructions_that_name_the_parameter():
    listing = LISTING.replace("+ %p = OpLoad", "- %note = OpExtInst %void %notes 1 %p\n+ %p = OpLoad")
    head = 'OpExtension "SPV_KHR_non_semantic_info"\n%notes = OpExtInstImport "NonSemantic.Notes"'
    m = Listing(head + listing)
    m.check(ReplaceParameterWithGlobal(m["p"]))
    m = Listing(
        head + listing.replace("+ %p = OpLoad", "%more = OpExtInst %void %notes 2 %note\n+ %p = OpLoad")
    )
    assert m.refuses(ReplaceParameterWithGlobal(m["p"]))


@pytest.mark.parametrize("excuse", ["irrelevant", "livesafe"])
def test_a_livesafe_caller_may_write_only_what_does_not_matter(excuse):
    m = Listing(LISTING)
    m.ctx.facts.mark_livesafe(m.function("caller"))
    assert m.refuses(ReplaceParameterWithGlobal(m["p"]))
    if excuse == "irrelevant":
        m.ctx.facts.mark_irrelevant(m["p"])
    else:
        m.ctx.facts.mark_livesafe(m.function("f"))
    m.check(ReplaceParameterWithGlobal(m["p"]))
    assert m.ctx.facts.is_pointee_irrelevant(m["global"])


@pytest.mark.parametrize("change", [("None %action", "Pure %action"), ("None %old", "Const %old")])
def test_refuses_to_break_a_promise_about_memory(change):
    m = Listing(LISTING.replace(*change))
    assert m.refuses(ReplaceParameterWithGlobal(m["p"]))


def test_refuses_what_is_no_value_parameter():
    m = Listing(LISTING)
    for id_ in (m["pointer"], m["call"], m["f"], 999):
        assert m.refuses(ReplaceParameterWithGlobal(id_))


def test_refuses_a_type_with_explicit_layout():
    m = Listing(
        """
        OpMemberDecorate %Laid 0 Offset 0
        %Laid = OpTypeStruct %int
        %signature = OpTypeFunction %void %Laid
        %f = OpFunction %void None %signature
        %p = OpFunctionParameter %Laid
        %start = OpLabel
        OpReturn
        OpFunctionEnd
        """,
        "vulkan1.2",
    )
    assert m.refuses(ReplaceParameterWithGlobal(m["p"]))
