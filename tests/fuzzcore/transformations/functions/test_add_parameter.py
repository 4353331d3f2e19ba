import pytest

from fuzzcore.transformations.functions.add_parameter import AddParameter
from tests.support.listing import Listing


def test_calls_pass_their_value_if_it_will_do_and_otherwise_an_irrelevant_zero():
    m = Listing("""
        + %takes_int = OpTypeFunction %void %int
        + %any = OpConstant %int 0
        - %too_early = OpFunctionCall %void %f
        + %too_early = OpFunctionCall %void %f %any
          %x = OpIAdd %int %i1 %i1
        - %chosen = OpFunctionCall %void %f
        - %mistyped = OpFunctionCall %void %f
        - %unnamed = OpFunctionCall %void %f
        + %chosen = OpFunctionCall %void %f %x
        + %mistyped = OpFunctionCall %void %f %any
        + %unnamed = OpFunctionCall %void %f %any
        - %f = OpFunction %void None %action
        + %f = OpFunction %void None %takes_int
        + %p = OpFunctionParameter %int
          %start = OpLabel
          OpReturn
          OpFunctionEnd
    """)
    arguments = ((m["too_early"], m["x"]), (m["chosen"], m["x"]), (m["mistyped"], m["f1"]))
    m.check(AddParameter(m["f"], m["int"], "value", arguments))
    assert m.ctx.facts.is_irrelevant(m["p"])
    assert m.ctx.facts.is_irrelevant(m["any"])


@pytest.mark.parametrize("storage", ["Function", "Private"])
def test_calls_pass_a_new_variable_for_a_pointer(storage):
    m = Listing(f"""
        + %pointer = OpTypePointer {storage} %float
        + %takes_pointer = OpTypeFunction %void %pointer
        + %variable = OpVariable %pointer {storage} %f0
        - %call = OpFunctionCall %void %f
        + %call = OpFunctionCall %void %f %variable
        - %f = OpFunction %void None %action
        + %f = OpFunction %void None %takes_pointer
        + %p = OpFunctionParameter %pointer
          %start = OpLabel
          OpReturn
          OpFunctionEnd
    """)
    m.check(AddParameter(m["f"], m["float"], storage.lower()))
    assert m.ctx.facts.is_pointee_irrelevant(m["p"])
    assert m.ctx.facts.is_pointee_irrelevant(m["variable"])
    assert not m.ctx.facts.is_irrelevant(m["p"])


def function(parameters=0, declarations="", environment="vulkan1.0"):
    head = "\n".join(f"%p{n} = OpFunctionParameter %int" for n in range(parameters))
    return Listing(
        f"""
        {declarations}
        %signature = OpTypeFunction %int {"%int " * parameters}
        %f = OpFunction %int None %signature
        {head}
        %start = OpLabel
        OpReturnValue %i0
        OpFunctionEnd
        """,
        environment,
    )


def test_refuses_an_entry_point_and_what_is_no_function():
    m = function()
    for id_ in (m["main"], m["start"], 999):
        assert m.refuses(AddParameter(id_, m["int"]))


def test_refuses_what_is_no_small_plain_type():
    m = function(declarations="%many = OpConstant %uint 1000\n%large = OpTypeArray %int %many")
    for type_ in (m["void"], m["local_int"], m["large"], m["i0"], 999):
        assert m.refuses(AddParameter(m["f"], type_))


def test_refuses_a_variable_with_explicit_layout():
    m = function(0, "OpMemberDecorate %Laid 0 Offset 0\n%Laid = OpTypeStruct %int", "vulkan1.2")
    assert m.refuses(AddParameter(m["f"], m["Laid"], "function"))
    assert not m.refuses(AddParameter(m["f"], m["Laid"], "value"))


@pytest.mark.parametrize(("parameters", "refused"), [(31, False), (32, True)])
def test_refuses_too_many_parameters(parameters, refused):
    m = function(parameters)
    assert m.refuses(AddParameter(m["f"], m["int"])) == refused
