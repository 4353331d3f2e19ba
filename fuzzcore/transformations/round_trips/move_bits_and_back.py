from typing import Literal, get_args

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.round_trips._amounts import Amount, draw_amount, remainder
from fuzzcore.transformations.round_trips._builder import Builder, has_bits
from fuzzcore.transformations.round_trips._uses import Use, draw_uses

Move = Literal["rotate", "reverse", "unsigned_fields", "signed_fields"]


class MoveBitsAndBack(Transformation, kind="move_bits_and_back"):
    """Rotate or reverse the bits of an operand and undo that, or cut them into two fields and join those."""

    use: Use
    move: Move
    #: How far they rotate, or where the upper field starts. A reversal has no use for it.
    amount: Amount = Amount(0)

    def applicable(self, ctx: Context) -> bool:
        type_ = self.use.type(ctx)
        return (
            type_ is not None
            and has_bits(ctx, type_)
            and self.move in _moves(type_.scalar.width)
            and self.amount.is_usable(ctx, type_.scalar.width, self.use.site(ctx))
        )

    def apply(self, ctx: Context) -> None:
        self.use.reroute(ctx, lambda code, value: code.on_bits(value, lambda bits: self._trip(code, bits)))

    def _trip(self, code: Builder, bits: Id) -> Id:
        if self.move == "reverse":
            return code.like(Op.BitReverse, code.like(Op.BitReverse, bits))
        declare, width = code.ctx.declare, code.ctx.type_of(bits).scalar.width
        amount = self.amount.emit(code, width)
        rest = code.like(Op.ISub, declare.uint(width), amount)
        if self.move == "rotate":
            # A shift by the whole width is undefined, and one by nothing does as well here.
            left, right = (_spread(code, by, bits) for by in (amount, remainder(code, rest, width)))
            return _rotate(code, _rotate(code, bits, left, right), right, left)
        extract = Op.BitFieldSExtract if self.move == "signed_fields" else Op.BitFieldUExtract
        lower, upper = (
            code.like(extract, bits, declare.uint(0), amount),
            code.like(extract, bits, amount, rest),
        )
        return code.like(Op.BitFieldInsert, lower, upper, amount, rest)


def _moves(width: int) -> tuple[Move, ...]:
    """Vulkan has bit fields and reversal for 32 bits alone."""
    return get_args(Move) if width == 32 else ("rotate",)


def _spread(code: Builder, amount: Id, bits: Id) -> Id:
    """A shift takes an amount for each component."""
    shape = code.ctx.type_of(bits)
    if not shape.is_vector:
        return amount
    vector = code.ctx.declare.vector_type(code.ctx.type_of(amount), shape.count)
    return code.emit(Op.CompositeConstruct, vector, *[amount] * shape.count)


def _rotate(code: Builder, bits: Id, left: Id, right: Id) -> Id:
    upper, lower = code.like(Op.ShiftLeftLogical, bits, left), code.like(Op.ShiftRightLogical, bits, right)
    return code.like(Op.BitwiseOr, upper, lower)


@fuzzer_pass(chance=(10, 40), recommends=("obfuscate_constants", "add_bit_instruction_synonyms"))
def move_bits_of_operands_and_back(run: PassRun) -> None:
    """Send operands through rotations, reversals and bit fields."""
    ctx = run.ctx
    for use, type_ in draw_uses(run, lambda type_: has_bits(ctx, type_)):
        move = run.rng.choice(_moves(type_.scalar.width))
        amount = Amount(0) if move == "reverse" else draw_amount(run, type_.scalar.width, use.site(ctx))
        run.attempt(MoveBitsAndBack(use, move, amount))
