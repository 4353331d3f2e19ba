"""The facts and decorations that a new value takes from the values that it is made of."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fuzzcore.context import Context
from fuzzcore.facts.synonyms import Path
from fuzzcore.spirv.enums import Capability, Decoration
from fuzzcore.spirv.instruction import Id, Instruction


class Part(NamedTuple):
    """The new value, at `path`, equals `source` at `source_path`."""

    path: Path
    source: Id
    source_path: Path = ()


def record_copy(ctx: Context, result: Id, source: Id) -> None:
    record_parts(ctx, result, [Part((), source)])


def record_parts(ctx: Context, result: Id, parts: Sequence[Part]) -> None:
    """A value that is made only of irrelevant ids and undefs is irrelevant too."""
    sources = dict.fromkeys(part.source for part in parts)
    keep_non_uniform(ctx, result, sources)
    if not any(map(ctx.facts.can_be_synonym, sources)):
        ctx.facts.mark_irrelevant(result)
    for path, source, source_path in parts:
        ctx.facts.add_synonym(result, source, path, source_path)


def keep_non_uniform(ctx: Context, result: Id, sources: Iterable[Id]) -> None:
    if Capability.ShaderNonUniform in ctx.capabilities:
        for source in sources:
            ctx.edit.copy_decorations(source, result, Decoration.NonUniform)


def can_recompute(ctx: Context, instruction: Instruction) -> bool:
    """Whether the same operation on the same operands, just in front of this one, would be its synonym.

    Not so with an irrelevant or undefined operand, since each of its uses may get another value. Nor with
    relaxed precision, unless the result is a float: two integers that only nearly agree do not cancel.
    """
    result = instruction.result
    if ctx.is_decorated(result, Decoration.RelaxedPrecision) and not ctx.type_of(result).has_floats:
        return False
    return ctx.can_insert_before(instruction) and all(
        ctx.facts.can_be_synonym(id_) and ctx.type_of(id_).is_plain for id_ in (result, *instruction.ids)
    )
