"""How the passes of this family choose a pointer and a place for it."""

from collections.abc import Callable, Iterator

from fuzzcore.passes import PassRun
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Function
from fuzzcore.spirv.types import Type


def pointers_at_sites(
    run: PassRun, accept: Callable[[Type], bool], among: list[Instruction] | None = None
) -> Iterator[tuple[Instruction, Id]]:
    """A sample of sites, each with an available pointer whose pointee `accept` takes."""
    for before in run.sites(among):
        if pointer := run.pick(before, lambda _, type_: type_.is_pointer and accept(type_.pointee)):
            yield before, pointer.result


def in_dead_blocks(run: PassRun) -> list[Instruction]:
    return [instruction for block in run.ctx.facts.dead_blocks() for instruction in block.instructions]


def site_for(run: PassRun, value: Instruction) -> Instruction:
    """A random instruction of the function that defines the value, or of any function for a global."""
    ctx, rng = run.ctx, run.rng
    function = value.block.function if value.block else ctx.parameter_of.get(value.result)
    block = rng.choice((function if function and function.blocks else _any_function(run)).blocks)
    if value.block is not None and not ctx.dominates(value.block, block):
        return value.block.end
    return rng.choice(block.instructions)


def _any_function(run: PassRun) -> Function:
    return run.rng.choice([function for function in run.ctx.module.functions if function.blocks])
