"""Applies a log, or any part of one, to its original."""

from collections.abc import Sequence

from fuzzcore.context import Context
from fuzzcore.facts.uniforms import UniformFact
from fuzzcore.fuzzer import Variant
from fuzzcore.garbage import collected_afterwards
from fuzzcore.log import Log
from fuzzcore.spirv.binary import write_module
from fuzzcore.transformation import Step, perform


@collected_afterwards
def replay(original: bytes, log: Log, *, uniforms: Sequence[UniformFact] = ()) -> Variant:
    """Apply the steps whose precondition holds, and skip the rest.

    The variant's log has the applied steps with the ids that they took, so it replays to the same bytes.
    """
    uniforms = uniforms or log.uniforms
    log.check_belongs_to(original, uniforms)
    ctx = context_for(original, log, uniforms)
    applied, skipped = apply_steps(ctx, log.steps)
    return Variant(write_module(ctx.module), log.with_steps(applied), tuple(skipped))


def context_for(original: bytes, log: Log, uniforms: Sequence[UniformFact]) -> Context:
    ctx = Context(original, uniforms)
    if log.format == 1:
        first = ctx.module.functions[0]
        ctx.module.globals += first.leading
        first.leading = ()
    return ctx


def apply_steps(ctx: Context, steps: Sequence[Step]) -> tuple[list[Step], list[Step]]:
    """The steps that were applied, and those that were skipped."""
    ctx.fresh.reserve_below(1 + max((id_ for step in steps for id_ in step.new_ids), default=0))
    applied, skipped = [], []
    for step in steps:
        if ctx.fresh.are_free(step.new_ids) and step.transformation.applicable(ctx):
            applied.append(perform(ctx, step.transformation, step.number, step.fresh, step.fresh_by_key))
        else:
            skipped.append(step)
    return applied, skipped
