from fuzzcore.spirv.debug_info import Debug
from fuzzcore.transformations.debug.add_debug_function import AddDebugFunction
from fuzzcore.transformations.debug.add_debug_values import AddDebugValues
from tests.support.debug_info import debug_instructions, described


def test_each_value_is_described_after_it_is_made():
    m = described(lambda m: AddDebugFunction(m["main"], "slang", 2), lambda m: AddDebugValues(m["main"], 1))
    values = debug_instructions(m, Debug.Value)
    assert [i.arguments[1] for i in values] == [m["n"], m["more"], m["got"], m["next"]]
    assert [len(i.arguments) for i in values] == [3, 3, 3, 4]
    assert m.refuses(AddDebugValues(m["main"], 1))
    assert m.refuses(AddDebugValues(m["helper"], 1))
