import pytest

from fuzzcore.transformations.synonyms.equation_instruction import (
    EquationInstruction,
    add_equation_instructions,
)
from tests.support.listing import Listing

VALUES = """
    OpCapability Int64
    %long = OpTypeInt 64 0
    %bvec2 = OpTypeVector %bool 2
    %mat2 = OpTypeMatrix %vec2 2
    %matrix = OpConstantNull %mat2
    %unknown = OpUndef %int
    %variable = OpVariable %local_int Function
    %garbage = OpLoad %int %variable
    %a = OpIAdd %int %i1 %i2
    %pair = OpCompositeConstruct %ivec2 %i1 %i2
    %flags = OpCompositeConstruct %bvec2 %true %false
"""


def equation(m, operation, type_, *operands, before="OpReturn"):
    ids = tuple(m[name] if isinstance(name, str) else name for name in operands)
    return EquationInstruction(operation, ids, m[type_], m.before(before))


@pytest.mark.parametrize(
    ("operation", "instruction"),
    [
        ("add", "OpIAdd %int %a %u1"),
        ("sub", "OpISub %uint %a %i1"),
        ("xor", "OpBitwiseXor %ivec2 %pair %pair"),
        ("xor", "OpLogicalNotEqual %bool %true %false"),
        ("negate", "OpSNegate %int %a"),
        ("negate", "OpFNegate %float %f1"),
        ("not", "OpNot %int %a"),
        ("not", "OpLogicalNot %bvec2 %flags"),
        ("any", "OpAny %bool %flags"),
        ("all", "OpAll %bool %flags"),
        ("bitcast", "OpBitcast %long %pair"),
        ("bitcast", "OpBitcast %int %f1"),
        ("signed_to_float", "OpConvertSToF %vec2 %pair"),
        ("unsigned_to_float", "OpConvertUToF %float %a"),
    ],
)
def test_each_operation(operation, instruction):
    m = Listing(f"{VALUES}+ %new = {instruction}")
    (step,) = m.check(equation(m, operation, *instruction.replace("%", "").split()[1:]))
    assert step.inexact == instruction.startswith("OpFNegate")


@pytest.mark.parametrize(("kept", "cancelled", "holds"), [("garbage", "a", True), ("a", "garbage", False)])
def test_only_a_defined_operand_cancels(kept, cancelled, holds):
    m = Listing(f"""{VALUES}
        + %sum = OpIAdd %int %{kept} %{cancelled}
        + %back = OpISub %int %sum %{cancelled}
    """)
    first = m.ctx.module.bound
    m.check(equation(m, "add", "int", kept, cancelled), equation(m, "sub", "int", first, cancelled))
    assert m.ctx.facts.synonyms.hold(m["back"], m[kept]) == holds


@pytest.mark.parametrize(
    "arguments",
    [
        "add int",
        "add int a",
        "not int a a",
        "add int a f1",
        "add int a pair",
        "add float f1 f1",
        "add long a a",
        "add a a a",
        "add int a unknown",
        "add int a variable",
        "negate mat2 matrix",
        "negate vec2 matrix",
        "negate bool true",
        "any bool true",
        "any bvec2 flags",
        "bitcast int a",
        "bitcast long a",
        "bitcast bool a",
        "signed_to_float int a",
        "signed_to_float vec2 a",
    ],
)
def test_refuses_operands_and_types(arguments):
    m = Listing(VALUES)
    assert m.refuses(equation(m, *arguments.split()))


def test_refuses_an_operand_that_is_irrelevant_or_not_available():
    m = Listing(VALUES)
    m.ctx.facts.mark_irrelevant(m["i0"])
    assert m.refuses(equation(m, "not", "int", "i0"))
    assert m.refuses(equation(m, "not", "int", "a", before="%a"))
    assert m.refuses(equation(m, "not", "int", "i1", before="%variable"))


def test_the_pass_makes_synonyms_and_uses_them():
    m = Listing(VALUES + "%use = OpIMul %int %a %a\n%other = OpFAdd %float %f1 %f1")
    kinds = {step.kind for step in m.run_pass(add_equation_instructions)}
    assert {"equation_instruction", "replace_id_with_synonym"} <= kinds


@pytest.mark.parametrize(("start", "is_widened"), [("%pair", True), ("%nothing", False)])
def test_the_pass_casts_no_undefined_component_into_a_wider_one(start, is_widened):
    text = f"{VALUES}%nothing = OpUndef %ivec2\n%half = OpCompositeInsert %ivec2 %a {start} 0\n"
    text += "".join(f"%use{n} = OpCompositeExtract %int %half 0\n" for n in range(40))
    m = Listing(text)
    casts = [step for seed in range(6) for step in Listing(text).run_pass(add_equation_instructions, seed)]
    wide = [c for c in casts if getattr(c, "operation", "") == "bitcast" and c.type == m["long"]]
    assert any(m["half"] in cast.operands for cast in wide) == is_widened
