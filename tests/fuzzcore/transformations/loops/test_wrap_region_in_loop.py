import pytest

from fuzzcore import Settings, fuzz
from fuzzcore.analysis.loops import DEEPEST_NEST
from fuzzcore.analysis.work import CAP
from fuzzcore.passes import PassRun
from fuzzcore.rng import Rng
from fuzzcore.transformations.loops.wrap_region_in_loop import WrapRegionInLoop
from tests.support.listing import Listing
from tests.support.modules import own_shader

PLAIN = """
    %a = OpIAdd %int %i1 %i2
    %b = OpIAdd %int %a %a
"""


def wrap(m, *how):
    return WrapRegionInLoop(m.before("%a"), m.before("%b"), *how)


@pytest.mark.parametrize(
    ("test", "phi", "condition", "step"),
    [
        ("constant", "%more = OpPhi %bool %true %entry %false %latch", "", ""),
        (
            "below",
            "%n = OpPhi %int %i1 %entry %next %latch",
            "+ %more = OpSLessThan %bool %n %i2",
            "+ %next = OpIAdd %int %n %i1",
        ),
    ],
)
def test_a_loop_tested_at_the_top_passes_values_on_through_its_header(test, phi, condition, step):
    m = Listing(f"""
        + %unused = OpConstant %int 0
        + OpBranch %header
        + %header = OpLabel
        + %out = OpPhi %int %unused %entry %a %latch
        + {phi}
          {condition}
        + OpLoopMerge %after %latch None
        + OpBranchConditional %more %body %after
        + %body = OpLabel
          %a = OpIAdd %int %i1 %i2
        + OpBranch %latch
        + %latch = OpLabel
          {step}
        + OpBranch %header
        + %after = OpLabel
        - %b = OpIAdd %int %a %a
        + %b = OpIAdd %int %out %out
    """)
    m.check(wrap(m, "while", test, 2))
    assert not m.ctx.facts.synonyms.hold(m["out"], m["a"])


@pytest.mark.parametrize(("form", "target"), [("do_while", "%latch"), ("continue_construct", "%body")])
def test_a_counter_comes_down_to_its_bound_on_the_back_edge(form, target):
    m = Listing(f"""
        + %minus = OpConstant %int -1
        + OpBranch %header
        + %header = OpLabel
        + %n = OpPhi %int %i1 %entry %next %latch
        + OpLoopMerge %after {target} None
        + OpBranch %body
        + %body = OpLabel
          %a = OpIAdd %int %i1 %i2
        + OpBranch %latch
        + %latch = OpLabel
        + %next = OpIAdd %int %n %minus
        + %more = OpSGreaterThan %bool %next %i0
        + OpBranchConditional %more %header %after
        + %after = OpLabel
          %b = OpIAdd %int %a %a
    """)
    m.check(wrap(m, form, "above", 0))


def test_a_break_leaves_the_continue_target_dead():
    m = Listing("""
        + OpBranch %header
        + %header = OpLabel
        + OpLoopMerge %after %latch None
        + OpBranch %body
        + %body = OpLabel
          %a = OpIAdd %int %i1 %i2
        + OpBranchConditional %false %latch %after
        + %latch = OpLabel
        + OpBranch %header
        + %after = OpLabel
          %b = OpIAdd %int %a %a
    """)
    m.check(wrap(m, "break", "constant"))
    assert m.ctx.facts.dead_blocks() == [m.block("latch")]


@pytest.mark.parametrize(
    ("way_out", "form", "is_refused"),
    [
        ("OpBranch %end", "do_while", True),
        ("OpBranch %latch", "do_while", True),
        ("OpReturn", "do_while", False),
        ("OpReturn", "continue_construct", True),
    ],
)
def test_ways_out_of_the_region(way_out, form, is_refused):
    m = Listing(f"""
        OpBranch %loop
        %loop = OpLabel
        OpLoopMerge %end %latch None
        OpBranch %body
        %body = OpLabel
        %a = OpIAdd %int %i1 %i2
        OpSelectionMerge %rest None
        OpBranchConditional %false %arm %rest
        %arm = OpLabel
        {way_out}
        %rest = OpLabel
        %b = OpIAdd %int %a %a
        OpBranch %latch
        %latch = OpLabel
        OpBranchConditional %false %loop %end
        %end = OpLabel
    """)
    assert m.refuses(wrap(m, form, "constant")) == is_refused


def test_a_pointer_cannot_leave_through_the_header():
    m = Listing("""
        %v = OpVariable %local_int Function
        %a = OpCopyObject %local_int %v
        %b = OpLoad %int %a
    """)
    assert m.refuses(wrap(m, "while", "constant"))
    assert not m.refuses(wrap(m, "do_while", "constant"))


def test_refuses_a_counter_that_would_wrap():
    m = Listing(PLAIN)
    assert m.refuses(wrap(m, "while", "unsigned_below", 0))
    assert m.refuses(wrap(m, "while", "above", (1 << 31) - 1))


def test_refuses_once_the_work_is_spent():
    m = Listing(PLAIN)
    m.ctx.work.spend(CAP)
    assert m.refuses(wrap(m, "do_while", "constant"))


def test_refuses_to_nest_without_end():
    m = Listing(PLAIN)
    run, a = PassRun(m.ctx, Rng(0)), m.instruction("%a")
    steps = (WrapRegionInLoop(a.position, a.owner.end.position, "do_while", "constant") for _ in range(20))
    assert sum(map(run.attempt, steps)) == DEEPEST_NEST


def test_the_pass_takes_bounds_from_uniforms():
    code, settings = own_shader("early_exits.frag").code, Settings(passes=("wrap_regions_in_loops",))
    steps = fuzz(code.spirv, 1, settings, uniforms=code.uniforms).log.steps
    hidden = [step.transformation.user for step in steps if step.kind == "replace_constant_with_uniform"]
    assert hidden
    assert hidden == [step.fresh[0] for step in steps if step.kind == "wrap_region_in_loop" and step.fresh]
