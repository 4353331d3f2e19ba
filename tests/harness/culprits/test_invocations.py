"""A program of many invocations is cut down to the fewest that show its bug."""

import pytest

from fuzzcore.context import Context
from fuzzcore.expressions.tree import Application, Column, Leaf
from fuzzcore.expressions.types import UINT
from fuzzcore.generator.features import FEATURES
from fuzzcore.generator.probes import Entry, table_program
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import Op
from harness.bundles.bundle import bundle_files
from harness.culprits.invocations import local_size
from harness.oracle.qualification import GENERATED
from harness.system.config import load_config
from harness.targets.registry import Targets
from harness.triage.case import empty_log, new_case
from harness.trials.generated import judged
from tests.support import in_process
from tests.support.hunting import triaged
from tests.support.planted import write_files

ROW = 21


def taking_the_first_invocations_value(spirv):
    """As if it took the invocation's number to be uniform: it loads the operand of BitReverse from row 0."""
    ctx = Context(spirv)

    def varies(made):
        sources = (ctx.places[id_] for id_ in made.operands[: 1 if made.opcode == Op.CompositeExtract else 2])
        return bool(made.block) and (made.opcode == Op.Load or any(map(varies, sources)))

    for reverse in ctx.instructions(Op.BitReverse):
        load = ctx.places[reverse.operands[0]]
        if load.opcode == Op.Load and len((chain := ctx.places[load.pointer]).operands) == 4:
            if varies(ctx.places[chain.operands[2]]):
                ctx.edit.set_operand(chain, 2, ctx.declare.uint(0))
    return write_module(ctx.module)


def wrong_beside_a_texel(spirv):
    """BitReverse is Not where its result is written to an image, so it is right in a test of its own."""
    ctx = Context(spirv)
    for write in ctx.instructions(Op.ImageWrite):
        if (made := ctx.places[write.operands[2]]).opcode == Op.BitReverse:
            ctx.edit.rewrite(made, Op.Not, *made.operands)
    return write_module(ctx.module)


@pytest.mark.parametrize(
    ("compiler", "invocations"), [(taking_the_first_invocations_value, 2), (wrong_beside_a_texel, 1)]
)
def test_the_reduced_test_has_the_fewest_invocations(tmp_path, compiler, invocations):
    in_process.install()
    config = write_files(tmp_path, {"c.toml": in_process.target_config("planted", compiler)})
    # The reverse of this number is its inverse too, so only one row can be wrong.
    column = Column([5 if row == ROW else 0xFFFF for row in range(32)])
    entry = Entry(
        Application("BitReverse", UINT, (Leaf(UINT, None, "varying", column=column),)), "op.BitReverse.i32"
    )
    shader = judged(table_program([entry], list(FEATURES))[0]).shader
    with Targets(load_config(config)) as targets:
        judge = GENERATED.judge(shader, targets["planted"], targets.tools)
        failure = judge.failure(shader.code.spirv)
        case = triaged(new_case("a", judge, judge.target.build, empty_log(shader.code), failure), targets)
        report = bundle_files(case, targets.tools)["report.md"].decode()
    assert (case.judged.status, local_size(case.test)) == ("confirmed", invocations)
    assert max(len(buffer.data) for buffer in case.test.buffers.values()) <= 16 * invocations
    assert ("It needs values that differ by invocation" in report) == (invocations > 1)
