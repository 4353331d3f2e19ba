import dataclasses

import pytest

from fuzzcore import Settings, fuzz, replay
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Op
from fuzzcore.transformations.debug.add_lines import AddLines
from tests.support.debug_info import described


@pytest.mark.parametrize(("every", "count"), [(1, 14), (5, 4)])
def test_lines_go_before_the_function_and_its_instructions_once(every, count):
    m = described(lambda m: AddLines(m["main"], every))
    assert sum(i.opcode in (Op.Line, Op.NoLine) for i in m.ctx.module) == count
    assert m.refuses(AddLines(m["main"], 1))
    assert m.refuses(AddLines(m["helper"], 0))
    assert m.refuses(AddLines(m["n"], 1))


def before_the_first_function(spirv):
    opcodes = [instruction.opcode for instruction in read_module(spirv)]
    return opcodes[opcodes.index(Op.Function) - 1]


def test_new_declarations_go_before_a_functions_line_but_in_a_log_of_the_first_format():
    original = described(lambda m: AddLines(m["main"], 5)).spirv
    variant = fuzz(original, 1, Settings(passes=("add_composite_types",), max_transformations=5))
    assert variant.log.steps
    assert before_the_first_function(variant.spirv) == Op.Line
    old = replay(original, dataclasses.replace(variant.log, format=1))
    assert before_the_first_function(old.spirv) != Op.Line
    assert b'"format": 1' in old.log.to_bytes()
