from fuzzcore.transformations.functions.swap_function_variables import SwapFunctionVariables
from tests.support.listing import Listing


def test_swaps():
    m = Listing("""
        - %a = OpVariable %local_int Function %i1
        + %c = OpVariable %local_int Function
          %b = OpVariable %local_int Function
        - %c = OpVariable %local_int Function
        + %a = OpVariable %local_int Function %i1
          OpStore %a %i2
    """)
    m.check(SwapFunctionVariables(m["c"], m["a"]))


def test_refuses_what_is_not_two_variables_of_one_function():
    m = Listing("""
        %private_int = OpTypePointer Private %int
        %global = OpVariable %private_int Private
        %a = OpVariable %local_int Function
        %loaded = OpLoad %int %a
        %f = OpFunction %void None %action
        %start = OpLabel
        %other = OpVariable %local_int Function
        OpReturn
        OpFunctionEnd
    """)
    for second in (m["a"], m["global"], m["loaded"], m["other"], 999):
        assert m.refuses(SwapFunctionVariables(m["a"], second))


def test_refuses_to_move_a_variable_past_its_debug_instruction():
    m = Listing("""
        OpExtension "SPV_KHR_non_semantic_info"
        %notes = OpExtInstImport "NonSemantic.Notes"
        %a = OpVariable %local_int Function
        %b = OpVariable %local_int Function
        %note = OpExtInst %void %notes 1 %a
    """)
    assert not m.refuses(SwapFunctionVariables(m["a"], m["b"]))
    # Validators differ on whether this order is allowed, so the editor makes it.
    m.ctx.edit.move(m.instruction("%note"), m.instruction("%b"))
    assert m.refuses(SwapFunctionVariables(m["a"], m["b"]))
