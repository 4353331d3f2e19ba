"""The steps that describe a whole module, for the fuzzer and for the generator."""

from collections.abc import Callable, Iterator
from typing import get_args

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.rng import Rng
from fuzzcore.spirv.debug_info import EXTENSION
from fuzzcore.spirv.enums import Op
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.debug.add_debug_function import AddDebugFunction, Style
from fuzzcore.transformations.debug.add_debug_values import AddDebugValues
from fuzzcore.transformations.debug.add_debug_variables import AddDebugVariables


def debug_info_for(ctx: Context, rng: Rng, has: Callable[[str], bool]) -> Iterator[Transformation]:
    """`has` says whether it is to have "inlined" code, "variables" and "values"."""
    style, every, is_by_value = rng.choice(get_args(Style)), rng.choice((2, 3, 8)), rng.percent(25)
    has_inlined_code, has_variables, has_values = map(has, ("inlined", "variables", "values"))
    for id_ in list(ctx.functions):
        yield AddDebugFunction(id_, style, every, has_inlined_code)
        yield from [AddDebugVariables(id_, is_by_value)] * has_variables
        yield from [AddDebugValues(id_, every)] * has_values


@fuzzer_pass(chance=(5, 35), last=True)
def add_debug_info(run: PassRun) -> None:
    """Now and then, describe every function with its scopes, and perhaps its variables and values."""
    ctx, rng = run.ctx, run.rng
    extensions = {*run.allowed_extensions, *(i.string(0) for i in ctx.module.declared(Op.Extension))}
    if (ctx.version >= (1, 6) or EXTENSION in extensions) and rng.percent(run.chance):
        for step in debug_info_for(ctx, rng, lambda part: rng.percent(80 if part == "variables" else 40)):
            run.attempt(step)
