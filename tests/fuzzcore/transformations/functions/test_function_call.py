import pytest

from fuzzcore.analysis.work import CAP
from fuzzcore.transformations.functions.function_call import FunctionCall, add_function_calls
from tests.support.listing import Listing

MODULE = """
    %takes_two = OpTypeFunction %int %int %local_int
    %variable = OpVariable %local_int Function
    %garbage = OpLoad %int %variable
    OpSelectionMerge %merge None
    OpBranchConditional %true %merge %dead
    %dead = OpLabel
    {dead}
    OpBranch %merge
    %merge = OpLabel
    {live}
    OpReturn
    %f = OpFunction %int None %takes_two
    %x = OpFunctionParameter %int
    %p = OpFunctionParameter %local_int
    %start = OpLabel
    OpReturnValue %x
    OpFunctionEnd
"""


def test_a_dead_block_calls_any_function():
    m = Listing(MODULE.format(dead="+ %result = OpFunctionCall %int %f %garbage %variable", live="")).dead(
        "dead"
    )
    arguments = (m["garbage"], m["variable"])
    assert m.refuses(FunctionCall(m["f"], arguments, m.before("OpReturn")))
    m.check(FunctionCall(m["f"], arguments, m.before("OpBranch %merge")))


@pytest.mark.parametrize(
    ("given", "passed"), [(["i2"], "i2"), (["garbage", "variable"], "i0"), (["f1"], "i0"), ([], "i0")]
)
def test_live_code_passes_only_defined_values_and_new_variables(given, passed):
    call = f"+ %result = OpFunctionCall %int %f %{passed} %new"
    m = Listing("+ %new = OpVariable %local_int Function %i0" + MODULE.format(dead="", live=call))
    m.ctx.facts.mark_livesafe(m.function("f"))
    m.check(FunctionCall(m["f"], tuple(m[name] for name in given), m.before("OpReturn")))
    assert m.ctx.facts.is_irrelevant(m["result"])
    assert m.ctx.facts.is_pointee_irrelevant(m["new"])


@pytest.mark.parametrize(
    ("callee", "before"),
    [("f", "OpReturnValue"), ("main", "OpReturnValue"), ("int", "OpBranch %merge"), ("f", "%variable")],
)
def test_refuses(callee, before):
    m = Listing(MODULE.format(dead="", live="")).dead("dead", "start", "entry")
    assert m.refuses(FunctionCall(m[callee], (), m.before(before)))


def test_no_live_call_where_a_subgroup_operation_could_tell_that_invocations_parted():
    elect = (
        "OpCapability GroupNonUniform\n%u3 = OpConstant %uint 3\n%first = OpGroupNonUniformElect %bool %u3"
    )
    m = Listing(MODULE.format(dead="", live=elect), "vulkan1.1").dead("dead")
    m.ctx.facts.mark_livesafe(m.function("f"))
    assert m.refuses(FunctionCall(m["f"], (), m.before("%first")))
    assert not m.refuses(FunctionCall(m["f"], (), m.before("OpBranch %merge")))


def test_refuses_once_the_added_work_is_at_its_cap():
    m = Listing(MODULE.format(dead="", live="")).dead("dead")
    m.ctx.work.spend(CAP)
    assert m.refuses(FunctionCall(m["f"], (), m.before("OpBranch %merge")))


def test_refuses_without_an_argument_that_it_cannot_make():
    m = Listing("""
        %sampler = OpTypeSampler
        %takes_sampler = OpTypeFunction %void %sampler
        %f = OpFunction %void None %takes_sampler
        %s = OpFunctionParameter %sampler
        %start = OpLabel
        OpReturn
        OpFunctionEnd
    """).dead("entry")
    assert m.refuses(FunctionCall(m["f"], (), m.before("OpReturn")))


@pytest.mark.parametrize(
    ("body", "allowed"),
    [
        ("%sum = OpIAdd %int %i1 %i1\nOpReturn", True),
        ("OpKill", False),
        ("%slope = OpDPdx %float %f1\nOpReturn", False),
        ("%value = OpLoad %Uniforms %uniforms\nOpReturn", False),
    ],
)
def test_an_entry_point_gains_no_descriptor_and_nothing_of_another_stage(body, allowed):
    m = Listing(f"""
        OpEntryPoint Vertex %main "main"
        OpDecorate %Uniforms Block
        OpMemberDecorate %Uniforms 0 Offset 0
        OpDecorate %uniforms DescriptorSet 0
        OpDecorate %uniforms Binding 0
        %Uniforms = OpTypeStruct %int
        %to_uniforms = OpTypePointer Uniform %Uniforms
        %uniforms = OpVariable %to_uniforms Uniform
        %f = OpFunction %void None %action
        %start = OpLabel
        {body}
        OpFunctionEnd
    """).dead("entry")
    assert m.refuses(FunctionCall(m["f"], (), m.before("OpReturn"))) != allowed


def test_the_pass_adds_a_dead_block_if_there_is_none():
    steps = Listing(MODULE.format(dead="", live="")).run_pass(add_function_calls)
    assert [step.kind for step in steps][:2] == ["add_dead_block", "function_call"]
