from itertools import takewhile

from fuzzcore.analysis.reordering import can_reorder
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.instruction import Instruction, Place
from fuzzcore.transformation import Transformation

_FARTHEST = 8


class MoveInstructionDown(Transformation, kind="move_instruction_down"):
    """Move an instruction past the next ones in its block, if they do not depend on each other."""

    instruction: Place
    #: How many instructions it passes.
    distance: int

    def applicable(self, ctx: Context) -> bool:
        instruction = ctx.in_body(self.instruction)
        return instruction is not None and 0 < self.distance == _room(ctx, instruction, self.distance)

    def apply(self, ctx: Context) -> None:
        instruction = ctx.places[self.instruction]
        body = instruction.owner.instructions
        ctx.edit.move(instruction, body[body.index(instruction) + self.distance + 1])


def _room(ctx: Context, instruction: Instruction, most: int) -> int:
    """How many instructions this one may pass."""
    if not ctx.can_insert_before(instruction):
        return 0
    body, end = instruction.owner.instructions, instruction.owner.end
    at = body.index(instruction)
    passed = takewhile(
        lambda other: other.order < end.order and can_reorder(ctx, instruction, other),
        body[at + 1 : at + 1 + most],
    )
    return len(list(passed))


@fuzzer_pass(chance=(20, 70))
def permute_instructions(run: PassRun) -> None:
    """Put independent instructions in another order."""
    for instruction in run.sample(run.ctx.instructions()):
        if room := _room(run.ctx, instruction, _FARTHEST):
            run.attempt(MoveInstructionDown(instruction.place, run.rng.between(1, room)))
