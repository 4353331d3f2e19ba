"""The few values that an integer can have, whatever the inputs.

An answer stays true under later steps, because it rests on no irrelevant id and on nothing in memory.
"""

from collections.abc import Sequence

from fuzzcore.context import Context
from fuzzcore.spirv.enums import Decoration, Glsl, Op
from fuzzcore.spirv.instruction import Id, Instruction

#: More values than this count as any.
_MOST_VALUES = 32
#: How many instructions one question may look at.
_BUDGET = 24


def possible_values(ctx: Context, id_: Id) -> list[int] | None:
    """Of a scalar integer: ascending, and read as unsigned. None if it may have any."""
    found: set[int] = set()
    sources = [id_]
    for source in sources:
        value = ctx.places[source]
        if len(sources) > _BUDGET or not _is_dependable(ctx, source):
            return None
        if value.opcode in (Op.Phi, Op.Select, Op.CopyObject):
            sources += [choice for choice in _choices(value) if choice not in sources]
        elif results := _results(ctx, value):
            found.update(results)
        else:
            return None
    return sorted(found) if len(found) <= _MOST_VALUES else None


def _is_dependable(ctx: Context, id_: Id) -> bool:
    """A relaxed integer may lose its upper bits, or have them filled with its sign."""
    return not ctx.facts.is_irrelevant(id_) and not ctx.is_decorated(id_, Decoration.RelaxedPrecision)


def _choices(value: Instruction) -> list[Id]:
    if value.opcode == Op.Phi:
        return list(value.incoming.values())
    return value.ids[1:] if value.opcode == Op.Select else value.ids


def _results(ctx: Context, value: Instruction) -> Sequence[int]:
    """Of a constant, or of an operation that a constant operand confines. Empty if they are many."""
    if (own := _bits(ctx, value.result)) is not None:
        return [own]
    is_minimum = ctx.glsl_opcode(value) == Glsl.UMin
    if not is_minimum and value.opcode not in (Op.BitwiseAnd, Op.UMod, Op.ShiftRightLogical):
        return ()
    left, right = (_bits(ctx, id_) for id_ in value.operands[-2:])
    constant = left if right is None and (is_minimum or value.opcode == Op.BitwiseAnd) else right
    if constant is None:
        return ()
    if value.opcode == Op.BitwiseAnd:
        return _submasks(constant) if 1 << constant.bit_count() <= _MOST_VALUES else ()
    if value.opcode == Op.ShiftRightLogical:
        width = ctx.types[value.type_id].width
        count = 1 << width - constant if constant < width else 0
    else:
        count = constant + is_minimum
    return range(count) if count <= _MOST_VALUES else ()


def _submasks(mask: int) -> list[int]:
    found = [mask]
    while found[-1]:
        found.append(found[-1] - 1 & mask)
    return found


def _bits(ctx: Context, id_: Id) -> int | None:
    number = ctx.integer(id_)
    return None if number is None or not _is_dependable(ctx, id_) else number % (1 << ctx.type_of(id_).width)
