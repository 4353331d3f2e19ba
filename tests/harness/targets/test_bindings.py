"""A tool may move bindings, and is still compared."""

import pytest

from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.enums import Decoration, Op
from tests.support import in_process
from tests.support.hardware import configured, shader_from
from tests.support.planted import write_files
from tests.support.texts import command_table

SCRIPT = """#!amber
SHADER compute s GLSL
#version 450
layout(binding = 3) buffer A { uint a; };
layout(binding = 1) buffer Unused { uint unused; };
layout(binding = 0) buffer B { uint b; };
layout(binding = 2) buffer C { uint c; };
layout(constant_id = 0) const uint set_to = 1;
void main() { a = 5; b = 7; c = set_to; }
END
BUFFER a DATA_TYPE uint32 DATA 0 END
BUFFER b DATA_TYPE uint32 DATA 0 END
BUFFER c DATA_TYPE uint32 DATA 0 END
PIPELINE compute p
ATTACH s
BIND BUFFER a AS storage DESCRIPTOR_SET 0 BINDING 3
BIND BUFFER b AS storage DESCRIPTOR_SET 0 BINDING 0
BIND BUFFER c AS storage DESCRIPTOR_SET 0 BINDING 2
END
RUN p 1 1 1
EXPECT a IDX 0 EQ 5
EXPECT b IDX 0 EQ 7
EXPECT c IDX 0 EQ 1
"""


def moving(spirv, how):
    module = read_module(spirv)
    bindings = [
        a for a in module.annotations if a.opcode == Op.Decorate and a.operands[1] == Decoration.Binding
    ]
    numbers = sorted(a.operands[2] for a in bindings)
    for a in bindings:
        old = a.operands[2]
        new = {"shifted": old + 1, "packed": numbers.index(old), "reversed": numbers[-1 - numbers.index(old)]}
        a.operands = (*a.operands[:2], new[how])
    return write_module(module)


def result_of(folder, first, second, script=SCRIPT):
    """The second tool runs spirv-opt with these words."""
    in_process.install()
    text = in_process.target_config("first", moving, first) + "[targets.t]\nkind = 'chain'\n"
    text += "targets = ['first', 'second']\n"
    text += command_table("second", second.replace("OPT", 'spirv-opt "$1" -o "$2"'), "spirv", "spirv")
    with configured(folder, text) as targets:
        return targets["t"].run(shader_from(folder, "a.amber", script), 60)


@pytest.mark.parametrize("how", ["shifted", "packed", "reversed"])
@pytest.mark.parametrize("second", ["OPT", "OPT --compact-ids", "OPT -O --strip-debug --compact-ids"])
def test_moved_bindings_are_put_back(tmp_path, how, second):
    result = result_of(tmp_path, how, second)
    assert (result.status, result.passed, result.failed) == ("ok", 3, [])


def test_a_wrong_value_shows_behind_moved_bindings(tmp_path):
    wrong = (
        r"""spirv-dis "$1" | sed 's/\(OpConstant %uint\) 7$/\1 8/' | spirv-as --target-env spv1.0 -o "$2" -"""
    )
    result = result_of(tmp_path, "reversed", wrong)
    assert (result.passed, len(result.failed), result.buffers["b"][0]) == (2, 1, 8)


def test_a_binding_that_the_tool_adds_is_no_wrong_result(tmp_path):
    source = "#version 450\nlayout(binding = 9) buffer X { uint x; };\nvoid main() { x = 1; }"
    file = write_files(tmp_path, {"own.comp": source})
    result = result_of(tmp_path, "shifted", f'glslangValidator -V {file} -o "$2"')
    assert result.status == "unsupported"
    assert "cannot be matched" in result.message


def test_a_tool_that_fixes_a_constant_which_the_shader_sets_is_not_compared(tmp_path):
    script = SCRIPT.replace("ATTACH s", "ATTACH s SPECIALIZE 0 AS uint32 4").replace(
        "c IDX 0 EQ 1", "c IDX 0 EQ 4"
    )
    assert result_of(tmp_path, "shifted", "OPT", script).passed == 3
    frozen = result_of(tmp_path, "shifted", "OPT --freeze-spec-const", script)
    assert (frozen.status, frozen.buffers, frozen.failed) == ("ok", None, [])
