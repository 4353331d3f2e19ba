import pytest

from fuzzcore import Settings, fuzz
from fuzzcore.analysis.work import CAP, UNKNOWN_TRIPS, Cost
from fuzzcore.context import Context
from fuzzcore.replayer import apply_steps
from fuzzcore.rng import Rng
from tests.support.listing import Listing

#: `main` calls `f` from a loop of 99 trips. `f` has a loop that nothing bounds, inside another.
MODULE = """
    %i99 = OpConstant %int 99
    OpBranch %header
    %header = OpLabel
    %i = OpPhi %int %i0 %entry %next %body
    %goes_on = OpSLessThan %bool %i %i99
    OpLoopMerge %merge %body None
    OpBranchConditional %goes_on %body %merge
    %body = OpLabel
    %called = OpFunctionCall %void %f
    %next = OpIAdd %int %i %i1
    OpBranch %header
    %merge = OpLabel
    OpReturn
    %f = OpFunction %void None %action
    %start = OpLabel
    OpBranch %outer
    %outer = OpLabel
    OpLoopMerge %end %back None
    OpBranch %inner
    %inner = OpLabel
    OpLoopMerge %after %inner None
    OpBranchConditional %false %inner %after
    %after = OpLabel
    OpBranch %back
    %back = OpLabel
    OpBranchConditional %false %outer %end
    %end = OpLabel
    OpReturn
    OpFunctionEnd
"""
ONE = Cost(1, 1, 1)


@pytest.mark.parametrize(
    ("block", "runs"), [("merge", 1), ("body", 100), ("start", 100), ("inner", 100 * UNKNOWN_TRIPS**2)]
)
def test_loops_and_calls_multiply(block, runs):
    m = Listing(MODULE)
    assert m.ctx.work.of_code(ONE, m.block(block)) == Cost(runs, runs, 1)


def test_loops_that_share_a_limit_do_not_multiply():
    m = Listing(MODULE)
    m.ctx.work.note_shared_limit([m.block("outer"), m.block("inner")], 5)
    assert m.ctx.work.of_call(m.function("f"), m.block("merge")) == Cost(2 + 5 * 6, 5 * 2, 8)


def test_a_dead_call_goes_round_each_loop_once():
    m = Listing(MODULE).dead("body")
    assert m.ctx.work.of_call(m.function("f"), m.block("body")) == Cost(800, 200, 8)


@pytest.mark.parametrize(("index", "size"), [("i1", 5 + 1 + 1), ("n", 5 + 65 + 1)])
def test_an_array_weighs_more_when_it_is_indexed_at_run_time(index, size):
    m = Listing(f"""
        %i16 = OpConstant %int 16
        %ints = OpTypeArray %int %i16
        %local_ints = OpTypePointer Function %ints
        %takes_int = OpTypeFunction %void %int
        %f = OpFunction %void None %takes_int
        %n = OpFunctionParameter %int
        %start = OpLabel
        %array = OpVariable %local_ints Function
        %element = OpAccessChain %local_int %array %{index}
        OpReturn
        OpFunctionEnd
    """)
    assert m.ctx.work.of_call(m.function("f"), m.block("entry")).size == size


def test_each_measure_has_its_cap():
    work = Listing("").ctx.work
    work.spend(CAP)
    assert work.affords(Cost())
    assert not any(work.affords(Cost(**{measure: 1})) for measure in Cost._fields)


def test_the_cap_holds_for_subsets_of_a_log():
    original, rng, spent = Listing(MODULE).spirv, Rng(1), []
    passes = ("donate_modules", "add_function_calls", "add_loops_to_create_int_constant_synonyms")
    for seed in range(4):
        steps = fuzz(original, seed, Settings(passes=passes)).log.steps
        for chance in (100, 70):
            ctx = Context(original)
            apply_steps(ctx, [step for step in steps if rng.percent(chance)])
            spent.append(max(used / cap for used, cap in zip(ctx.work.spent, CAP, strict=True)))
    assert 0.9 < max(spent) <= 1
