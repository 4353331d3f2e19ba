"""Gives a finished program the debug info of its mix, by the steps that give it to any shader."""

from fuzzcore.context import Context
from fuzzcore.generator.filtering import debug_features
from fuzzcore.generator.mix import Mix
from fuzzcore.spirv.binary import write_module
from fuzzcore.transformation import Transformation, perform
from fuzzcore.transformations.debug.add_lines import lines_for
from fuzzcore.transformations.debug.describing import debug_info_for


def with_debug_info(spirv: bytes, mix: Mix) -> bytes:
    if "debug.lines" not in mix.rates and "debug.scopes" not in mix.rates:
        return spirv
    ctx, steps = Context(spirv), list[Transformation]()
    if "debug.scopes" in mix.rates:
        steps += debug_info_for(ctx, mix.rng, lambda part: f"debug.{part}" in mix.rates)
    if "debug.lines" in mix.rates:
        steps += lines_for(ctx, mix.rng)
    for number, step in enumerate(steps, 1):
        if step.applicable(ctx):
            perform(ctx, step, number)
    mix.use(*(name for instruction in ctx.module for name in debug_features(ctx, instruction)))
    return write_module(ctx.module)
