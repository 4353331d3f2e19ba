"""When checked code goes wrong, the shader gives a wrong value, and neither faults nor hangs."""

import pytest

from fuzzcore import Settings, fuzz
from fuzzcore.analysis.influence import Influence
from fuzzcore.context import Context
from fuzzcore.expressions.tree import Application
from fuzzcore.expressions.types import BOOL
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import Op
from fuzzcore.transformations.checked import add_checked_expression
from tests.support.glsl import compute, script

PASSES = ("check_stored_results", "check_operands")
#: `seen` only feeds the result. Each other variable leads to a hazard.
HAZARDS = """
    int list[4] = int[](1, 2, 3, 4), seen = given[0] * 3, index = given[1] & 3, divisor = given[0] | 1;
    for (int n = 0; n != given[0]; n++) seen += list[n] ^ 5;
    if (given[1] < 0) seen += list[given[1] + 100];
    if (seen > 7) seen = max(seen, 9) - 2;
    made[me] = seen + list[index] + 90 / divisor + twice(seen);
"""
TWICE = "int twice(int x) { return x + x; }"


def is_spoilable(shader):
    """Whether the operands of the shader's one BitwiseXor are."""
    ctx = Context(shader.code.spirv)
    (xor,), influence = ctx.instructions(Op.BitwiseXor), Influence(ctx)
    return influence.is_harmless(xor, 0) and influence.is_visible(xor, 0)


@pytest.mark.parametrize(
    ("before", "use", "expected"),
    [
        ("", "made[0] = x;", True),
        ("", "made[0] = x / 7 + (x << 2);", True),
        (TWICE, "made[0] = twice(x);", True),
        ("", "int y = 1; if (x > 0) y = 2; made[0] = y;", True),
        ("", "for (int n = 0; n < 3; n++) made[n] = x;", True),
        ("", "int a[2]; a[0] = x; a[1] = 1; made[a[1]] = a[0];", True),
        ("int f(int a, int b) { return a + given[b]; }", "made[0] = f(x, 1);", True),
        ("", "made[0] = 1;", False),
        ("", "made[x] = x;", False),
        ("", "made[0] = x + 7 / x;", False),
        ("", "made[0] = x + ivec2(1, 2)[x];", False),
        ("", "made[0] = x; made[1] = given[made[0]];", False),
        ("", "int a[2]; a[me] = x; made[a[1]] = x;", False),
        ("", "for (int n = 0; n < x; n++) made[0] = x;", False),
        ("", "while (true) { made[0] = x; if (x > 0) break; }", False),
        ("", "made[0] = x; if (x > 0) barrier();", False),
        ("", "made[0] = x; if (x > 0) return; barrier();", False),
        ("", "made[0] = x; if (x > 0) made[1] = 1;", False),
        ("", "int y = 1; if (x > 0) y = given[me]; made[0] = y;", False),
        ("", "int y = 1; if (x > 0) y = 2; made[y] = x;", False),
        ("", "made[int(x > 0 && me + 1 > 0)] = x;", False),
        ("", "made[0] = subgroupShuffle(x, x);", False),
        (TWICE, "made[twice(x)] = x;", False),
        ("void set(out int a, int b) { a = b; }", "int y; set(y, x); made[y] = x;", False),
        ("int y; int get() { return given[y]; }", "y = x; made[0] = x + get();", False),
        ("shared int y;", "y = x; barrier(); made[atomicAdd(y, 1)] = x;", False),
        ("layout(binding = 1) buffer Same { int same; };", "same = x; made[1] = given[made[0]];", False),
    ],
)
def test_what_may_be_spoilt(tmp_path, before, use, expected):
    assert is_spoilable(compute(tmp_path, f"int x = given[0] ^ 5; {use}", before=before)) == expected


@pytest.mark.parametrize(("use", "expected"), [("gl_Position.x = float(x);", True), ("index = x;", False)])
def test_what_the_next_stage_reads_is_not_spoilt(tmp_path, use, expected):
    text = f"""SHADER vertex vertex GLSL
#version 450
layout(location = 0) flat out int index;
void main() {{ int x = gl_VertexIndex ^ 5; {use} }}
END
SHADER fragment fragment GLSL
#version 450
void main() {{}}
END
BUFFER frame FORMAT B8G8R8A8_UNORM
PIPELINE graphics pipeline
  ATTACH vertex
  ATTACH fragment
  BIND BUFFER frame AS color LOCATION 0
END
RUN pipeline DRAW_RECT POS 0 0 SIZE 4 4
"""
    shader = script(tmp_path, text)
    ctx = Context(shader.codes["vertex"].spirv)
    (xor,) = ctx.instructions(Op.BitwiseXor)
    assert Influence(ctx).is_harmless(xor, 0) == expected


def wrong_results(shader, variants, reference):
    """How many of the variants give one. A run with undefined behaviour, or with no end, has no buffers."""
    expected, wrong = reference.run(shader, 10).buffers, 0
    for seed, spirv in enumerate(variants):
        result = reference.run(shader.with_spirv(spirv), 10)
        assert result.buffers, (seed, result.message)
        wrong += result.buffers != expected
    return wrong


def test_a_wrong_operation_gives_wrong_values_and_nothing_worse(tmp_path, targets):
    shader = compute(tmp_path, HAZARDS, (3, 1), TWICE, size=2)
    bound = Context(shader.code.spirv).module.bound

    def miscompiled(seed):
        """The new code's subtractions and products become sums."""
        ctx = Context(fuzz(shader.code.spirv, seed, Settings(passes=PASSES, max_transformations=20)).spirv)
        for instruction in ctx.instructions(Op.ISub, Op.IMul):
            if instruction.result >= bound:
                instruction.opcode = Op.IAdd
        return write_module(ctx.module)

    assert wrong_results(shader, map(miscompiled, range(40)), targets["reference"]) >= 10


def test_nor_do_other_steps_lead_a_spoilt_value_to_a_hazard(tmp_path, targets, monkeypatch):
    compared = add_checked_expression._compared
    monkeypatch.setattr(
        add_checked_expression,
        "_compared",
        lambda *given: Application("LogicalNot", BOOL, (compared(*given),)),
    )
    shader = compute(tmp_path, HAZARDS, (3, 1), TWICE, size=2)
    others = ("add_synonyms", "apply_id_synonyms", "add_equation_instructions", "add_dead_blocks")
    others += ("obfuscate_constants", "push_operands_through_arrays", "outline_functions")
    settings = Settings(passes=("check_operands", *others), max_transformations=80)
    variants = (fuzz(shader.code.spirv, seed, settings).spirv for seed in range(30))
    assert wrong_results(shader, variants, targets["reference"]) >= 10


def test_a_value_with_a_synonym_is_not_spoilt(tmp_path):
    """A later step could put it in the place of its synonym, which may be an index."""
    ctx = Context(compute(tmp_path, "made[0] = given[0] ^ 5;").code.spirv)
    (xor,) = ctx.instructions(Op.BitwiseXor)
    assert Influence(ctx).is_harmless(xor, 0)
    ctx.facts.add_synonym(xor.result, xor.operands[1])
    assert not Influence(ctx).is_harmless(xor, 0)
