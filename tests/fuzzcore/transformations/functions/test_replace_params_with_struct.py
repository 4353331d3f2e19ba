from fuzzcore.transformations.functions.replace_params_with_struct import ReplaceParamsWithStruct
from tests.support.listing import Listing

LISTING = """
      %old = OpTypeFunction %int %int %local_int %float
      %takes_int = OpTypeFunction %void %int
    + %Both = OpTypeStruct %float %int
    + %new = OpTypeFunction %int %local_int %Both
      %v = OpVariable %local_int Function
    - %call = OpFunctionCall %int %f %i2 %v %f1
    + %built = OpCompositeConstruct %Both %f1 %i2
    + %call = OpFunctionCall %int %f %v %built
    - %f = OpFunction %int None %old
    + %f = OpFunction %int None %new
    - %a = OpFunctionParameter %int
      %pointer = OpFunctionParameter %local_int
    - %b = OpFunctionParameter %float
    + %both = OpFunctionParameter %Both
      %start = OpLabel
    + %b = OpCompositeExtract %float %both 0
    + %a = OpCompositeExtract %int %both 1
      OpReturnValue %a
      OpFunctionEnd
      %g = OpFunction %void None %takes_int
      %other = OpFunctionParameter %int
      %first = OpLabel
      OpReturn
      OpFunctionEnd
"""


def test_calls_build_the_struct_and_the_function_takes_it_apart():
    m = Listing(LISTING)
    m.ctx.facts.mark_irrelevant(m["b"])
    m.check(ReplaceParamsWithStruct((m["b"], m["a"])))
    assert m.ctx.facts.synonyms.of(m["both"], (1,)) == [m["a"]]
    assert m.ctx.facts.synonyms.of(m["both"], (0,)) == []
    assert m.ctx.facts.is_irrelevant(m["b"])


def test_refuses_what_is_not_distinct_value_parameters_of_one_function():
    m = Listing(LISTING)
    for names in ("", "a a", "a other", "a pointer", "a call", "f"):
        assert m.refuses(ReplaceParamsWithStruct(tuple(m[name] for name in names.split())))
    assert m.refuses(ReplaceParamsWithStruct((999,)))
