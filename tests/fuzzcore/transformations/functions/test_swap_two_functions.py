from fuzzcore.context import Context
from fuzzcore.transformations.functions.swap_two_functions import SwapTwoFunctions
from tests.support.listing import Listing
from tests.support.tools import assemble


def function(name, mark=""):
    lines = [f"%{name} = OpFunction %void None %action", f"%in_{name} = OpLabel", "OpReturn", "OpFunctionEnd"]
    return "".join(f"{mark} {line}\n" for line in lines)


def test_swaps():
    m = Listing(
        function("f", "+")
        + function("main", "-")
        + function("g")
        + function("f", "-")
        + function("main", "+")
    )
    m.check(SwapTwoFunctions(m["main"], m["f"]))


def test_refuses_what_is_not_two_functions():
    m = Listing(function("f"))
    for first, second in ((m["f"], m["f"]), (m["f"], m["in_f"]), (999, m["f"])):
        assert m.refuses(SwapTwoFunctions(first, second))


def module(between="", declared=""):
    return Context(
        assemble(
            f"""
            OpCapability Shader
            OpCapability Linkage
            %notes = OpExtInstImport "NonSemantic.Notes"
            OpMemoryModel Logical GLSL450
            %void = OpTypeVoid
            %action = OpTypeFunction %void
            {declared} {function(1)} {between} {function(2)}
            """,
            "spv1.6",
        )
    )


def test_refuses_to_put_a_body_in_front_of_a_declaration():
    ctx = module(declared="%3 = OpFunction %void None %action\nOpFunctionEnd")
    assert SwapTwoFunctions(1, 2).applicable(ctx)
    assert not SwapTwoFunctions(1, 3).applicable(ctx)


def test_refuses_where_a_debug_instruction_stands_between_functions():
    assert not SwapTwoFunctions(1, 2).applicable(module(between="%note = OpExtInst %void %notes 1 %1"))
