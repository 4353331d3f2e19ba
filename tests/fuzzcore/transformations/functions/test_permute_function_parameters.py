from fuzzcore.transformations.functions.permute_function_parameters import PermuteFunctionParameters
from tests.support.listing import Listing

LISTING = """
      OpName %a "a"
      %old = OpTypeFunction %void %int %float %bool
    + %new = OpTypeFunction %void %bool %int %float
    - %call = OpFunctionCall %void %f %i1 %f1 %true
    + %call = OpFunctionCall %void %f %true %i1 %f1
    - %f = OpFunction %void None %old
    + %f = OpFunction %void None %new
    + %c = OpFunctionParameter %bool
      %a = OpFunctionParameter %int
      %b = OpFunctionParameter %float
    - %c = OpFunctionParameter %bool
      %start = OpLabel
      OpReturn
      OpFunctionEnd
"""


def test_reorders_parameters_type_and_arguments():
    m = Listing(LISTING)
    m.check(PermuteFunctionParameters(m["f"], (m["c"], m["a"], m["b"])))


def test_follows_the_order_as_far_as_it_names_parameters():
    m = Listing(LISTING)
    m.check(PermuteFunctionParameters(m["f"], (999, m["c"], m["c"])))


def test_refuses_the_order_that_there_is():
    m = Listing(LISTING)
    assert m.refuses(PermuteFunctionParameters(m["f"], (m["a"], m["b"])))


def test_refuses_an_entry_point_and_what_is_no_function():
    m = Listing(LISTING)
    for id_ in (m["main"], m["call"], 999):
        assert m.refuses(PermuteFunctionParameters(id_, (m["c"],)))
