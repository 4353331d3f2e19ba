"""An index or a count of bits, which can be anything below a limit without changing a trip's result."""

from typing import NamedTuple

from fuzzcore.analysis.definedness import is_defined
from fuzzcore.context import Context
from fuzzcore.passes import PassRun
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.transformations.round_trips._builder import Builder

#: The chance, in percent, of looking for a value that is known only at run time.
_AT_RUN_TIME = 70


class Amount(NamedTuple):
    """A constant, unless `value` names a 32-bit integer to take the remainder of."""

    constant: int
    value: Id = 0

    def is_usable(self, ctx: Context, limit: int, before: Instruction) -> bool:
        """What is made of an undefined value is not known to be below the limit, or the same at each use."""
        if not self.value:
            return self.constant < limit
        if not ctx.is_available(self.value, before):
            return False
        type_ = ctx.type_of(self.value)
        return (
            type_.is_int
            and type_.width == 32
            and (ctx.facts.is_dead(before.block) or is_defined(ctx, self.value))
        )

    def emit(self, code: Builder, limit: int) -> Id:
        """As an unsigned integer."""
        declare = code.ctx.declare
        if not self.value:
            return declare.uint(self.constant)
        return remainder(code, code.cast(self.value, declare.int_type()), limit)


def remainder(code: Builder, value: Id, limit: int) -> Id:
    if limit.bit_count() == 1:
        return code.with_constant(Op.BitwiseAnd, value, limit - 1)
    return code.with_constant(Op.UMod, value, limit)


def draw_amount(run: PassRun, limit: int, before: Instruction) -> Amount:
    ctx = run.ctx
    for _ in range(2 * run.rng.percent(_AT_RUN_TIME)):
        found = run.pick(before, lambda value, type_: type_.is_int and value.block is not None)
        if found and Amount(0, found.result).is_usable(ctx, limit, before):
            return Amount(0, found.result)
    return Amount(run.rng.below(limit))
