"""The value that a new array, or a variable that was never set, starts with."""

from fuzzcore.context import Context
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type


def zeros(ctx: Context, type_: Type) -> Id:
    """A zero of a small type, with every component spelt out, as front ends write it.

    These steps insert into it all the time. An insert into a null array crashes older versions of
    SPIRV-Tools and the drivers that hold them, and that one crash would hide whatever else a variant finds.
    """
    if type_.is_scalar_or_vector:
        return ctx.declare.zero(type_)
    return ctx.declare.composite(type_, [zeros(ctx, type_.component(n)) for n in range(type_.count)])
