from typing import Literal, get_args

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Place
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.opaque._blending import Blend, Opaque, blended, blends_for, draw_blend
from fuzzcore.transformations.opaque._code import Code
from fuzzcore.transformations.opaque._sources import (
    INPUTS,
    SMALL_BITS,
    Input,
    can_read,
    draw_input,
    hidden_zero,
    read,
)
from fuzzcore.transformations.opaque._uses import Use, find_use, sample_uses, uses_in

Recipe = Literal[
    "high_bits", "over_limit", "even_product", "odd_square", "seven_squares", "gray_code", "carries"
]

_NEED_A_SMALL_INPUT = ("high_bits", "over_limit")
_ADDEND = 0x5A


class ReplaceIdWithDivergentValue(Transformation, kind="replace_id_with_divergent_value"):
    """Make one operand seem to depend on which invocation computes it, through a built-in input.

    A uniform branch, value or address stays uniform, as Vulkan may require, but a compiler has to treat it
    as divergent. The step declares the built-in if the entry point lacks it.
    """

    user: Place
    slot: int
    input: Input
    recipe: Recipe
    blend: Blend

    def applicable(self, ctx: Context) -> bool:
        use = find_use(ctx, self.user, self.slot)
        return (
            use is not None
            and self.blend in blends_for(ctx, use)
            and self.recipe in _recipes(self.input)
            and can_read(ctx, self.input, use.before)
        )

    def apply(self, ctx: Context) -> None:
        code = Code(ctx, self.user, self.slot)
        code.replace_use(blended(code, _opaque(code, self.recipe, read(code, self.input)), self.blend))


def _recipes(input_: Input) -> list[Recipe]:
    return [name for name in get_args(Recipe) if INPUTS[input_].is_small or name not in _NEED_A_SMALL_INPUT]


def _opaque(code: Code, recipe: Recipe, x: Id) -> Opaque:
    match recipe:
        case "high_bits":
            return Opaque(code.with_constants(Op.ShiftRightLogical, x, SMALL_BITS), 0)
        case "over_limit":
            return Opaque(code.truth(Op.UGreaterThan, x, code.uint(1 << SMALL_BITS)), False)
        case "even_product":
            product = code.number(Op.IMul, x, code.with_constants(Op.IAdd, x, 1))
            return Opaque(code.with_constants(Op.BitwiseAnd, product, 1), 0)
        case "odd_square":
            odd = code.with_constants(Op.BitwiseOr, x, 1)
            return Opaque(code.with_constants(Op.BitwiseAnd, code.number(Op.IMul, odd, odd), 7), 1)
        case "seven_squares":
            # Modulo 8, a square is 0, 1 or 4, and 7xx - 1 is 7, 6 or 3.
            sevenfold = code.with_constants(Op.IMul, code.number(Op.IMul, x, x), 7)
            left, y = (
                code.with_constants(Op.ISub, sevenfold, 1),
                code.with_constants(Op.ShiftRightLogical, x, 1),
            )
            return Opaque(code.truth(Op.INotEqual, left, code.number(Op.IMul, y, y)), True)
        case "gray_code":
            return Opaque(hidden_zero(code, x), 0)
        case "carries":
            carries = code.with_constants(
                Op.ShiftLeftLogical, code.with_constants(Op.BitwiseAnd, x, _ADDEND), 1
            )
            total = code.number(Op.IAdd, code.with_constants(Op.BitwiseXor, x, _ADDEND), carries)
            return Opaque(code.number(Op.ISub, total, x), _ADDEND)


def _propose(run: PassRun, use: Use) -> None:
    if input_ := draw_input(run, use.before):
        recipe = run.rng.choice(_recipes(input_))
        run.attempt(ReplaceIdWithDivergentValue(use.user, use.slot, input_, recipe, draw_blend(run, use)))


@fuzzer_pass(chance=(20, 70), recommends=("add_subgroup_identities", "flatten_conditional_branches"))
def make_values_divergent(run: PassRun) -> None:
    """Make conditions, indices, stored values and other operands seem to differ between invocations."""
    for use in sample_uses(run):
        _propose(run, use)


@fuzzer_pass(chance=(30, 90), last=True)
def make_branches_divergent(run: PassRun) -> None:
    """Make the constants that branches and switches still test seem to differ between invocations."""
    branches = run.ctx.instructions(Op.BranchConditional, Op.Switch)
    for use in uses_in(
        run, [branch for branch in branches if run.ctx.constant(branch.condition) is not None]
    ):
        _propose(run, use)
