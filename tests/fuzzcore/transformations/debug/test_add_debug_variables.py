import pytest

from fuzzcore.spirv.debug_info import Debug
from fuzzcore.transformations.debug.add_debug_function import AddDebugFunction
from fuzzcore.transformations.debug.add_debug_variables import AddDebugVariables
from tests.support.debug_info import debug_instructions, described


@pytest.mark.parametrize(("is_by_value", "opcode"), [(False, Debug.Declare), (True, Debug.Value)])
def test_locals_and_globals_are_described_once(is_by_value, opcode):
    m = described(
        lambda m: AddDebugFunction(m["main"], "glslang", 2),
        lambda m: AddDebugVariables(m["main"], is_by_value),
    )
    assert [i.arguments[1] for i in debug_instructions(m, opcode)] == [m["local"], m["other"]]
    assert [m["global"] in i.ids for i in debug_instructions(m, Debug.GlobalVariable)] == [True]
    assert m.refuses(AddDebugVariables(m["main"]))
    assert m.refuses(AddDebugVariables(m["helper"]))


def test_a_parameter_has_its_number():
    m = described(lambda m: AddDebugFunction(m["helper"], "dxc", 2), lambda m: AddDebugVariables(m["helper"]))
    (local,) = debug_instructions(m, Debug.LocalVariable)
    assert local.arguments[7] == m["u1"]
