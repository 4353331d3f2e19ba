"""One run of the compiler: the module, what its execution modes forbid, and the edits that freedoms make."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from fuzzcore.analysis.index import index_in_block
from fuzzcore.context import Context
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Capability, Decoration, ExecutionMode, Op
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.types import Type
from tests.support.lawful.code import Code, Value

#: Changes the instruction if it can, and says whether it did.
Freedom = Callable[["Compilation", Instruction], bool]
#: Freedoms hide one another, so each sits out some modules and some instructions.
_MODULE_PERCENT, _INSTRUCTION_PERCENT = 75, 80
#: The key under which GLSL.std.450's instructions stand beside the core ones in tables.
GLSL = 1 << 16


class Compilation:
    def __init__(self, spirv: bytes, seed: int, freedoms: Collection[str]) -> None:
        self.ctx, self.rng, self._freedoms = Context(spirv), Rng(seed), freedoms
        self.used: Counter[str] = Counter()
        module = self.ctx.module
        self._modes = {mode.operands[1:] for mode in module.declared(Op.ExecutionMode)}
        decorations = {a.operands[1] for a in module.annotations if a.opcode == Op.Decorate}
        decorations |= {a.operands[2] for a in module.annotations if a.opcode == Op.MemberDecorate}
        #: An invariant output must match that of another module, which gets other choices.
        self._is_invariant = Decoration.Invariant in decorations
        #: Such a module lists its own freedoms for each instruction. We take none of those.
        self._has_fast_math_flags = Capability.FloatControls2 in self.ctx.capabilities

    def values(self) -> list[Instruction]:
        """The instructions with a plain result that code can be put in front of and behind."""
        ctx = self.ctx
        return [
            instruction
            for block in ctx.blocks()
            if ctx.is_reachable(block)
            for instruction in block.instructions
            if instruction.type_id
            and instruction.opcode != Op.Phi
            and ctx.types[instruction.type_id].is_plain
            and not (self._is_invariant and ctx.types[instruction.type_id].has_floats)
            and not ctx.is_decorated(instruction.result, Decoration.FPRoundingMode)
        ]

    def declarations(self) -> list[Instruction]:
        """The entry points, the variables and the undefs."""
        ctx, opcodes = self.ctx, (Op.Variable, Op.Undef)
        declared = [instruction for instruction in ctx.module.globals if instruction.opcode in opcodes]
        return [*ctx.entry_points, *declared, *ctx.instructions(*opcodes)]

    def offer(self, freedom: Freedom, instructions: Sequence[Instruction], most: int) -> None:
        name = freedom.__name__
        if name not in self._freedoms or not self.rng.percent(_MODULE_PERCENT):
            return
        for instruction in self.rng.shuffled(instructions):
            if self.rng.percent(_INSTRUCTION_PERCENT) and freedom(self, instruction):
                self.used[name] += 1
                if self.used[name] == most:
                    return

    # What is allowed

    def may_rearrange(self, instruction: Instruction) -> bool:
        is_precise = self.ctx.is_decorated(instruction.result, Decoration.NoContraction)
        return not is_precise and not self._has_fast_math_flags

    def may_ignore_specials(self, type_: Type) -> bool:
        """Whether the sign of zero, infinities and NaNs need not be kept."""
        return not self._has_fast_math_flags and not self._has(ExecutionMode.SignedZeroInfNanPreserve, type_)

    def may_flush(self, width: int) -> bool:
        return (ExecutionMode.DenormPreserve, width) not in self._modes

    def may_choose_rounding(self, type_: Type) -> bool:
        return not any(
            self._has(mode, type_) for mode in (ExecutionMode.RoundingModeRTE, ExecutionMode.RoundingModeRTZ)
        )

    def _has(self, mode: int, type_: Type) -> bool:
        return (mode, type_.scalar.width) in self._modes

    # Reading

    def operation(self, instruction: Instruction) -> int:
        """Its opcode, or `GLSL` plus its number in GLSL.std.450."""
        number = self.ctx.glsl_opcode(instruction)
        return GLSL + number if number else instruction.opcode

    def type_of(self, instruction: Instruction) -> Type:
        return self.ctx.types[instruction.type_id]

    def operand_slots(self, instruction: Instruction) -> Sequence[int]:
        return instruction.id_slots[1:] if instruction.opcode == Op.ExtInst else instruction.id_slots

    def operands(self, code: Code, instruction: Instruction) -> list[Value]:
        return [code.value(instruction.operands[slot]) for slot in self.operand_slots(instruction)]

    # Editing

    def before(self, instruction: Instruction, is_precise: bool = True) -> Code:
        return Code(self.ctx, instruction, is_precise)

    def replace(self, instruction: Instruction, value: Value) -> None:
        self.ctx.edit.undecorate(instruction.result, Decoration.NoContraction)
        self.ctx.edit.rewrite(instruction, Op.CopyObject, value.id)

    def change_operands(self, instruction: Instruction, change: Callable[[Value], Value]) -> None:
        code = self.before(instruction)
        for slot in self.operand_slots(instruction):
            self.ctx.edit.set_operand(instruction, slot, change(code.value(instruction.operands[slot])).id)

    def change_result(self, instruction: Instruction, change: Callable[..., Value]) -> None:
        """`change` gets the result and then the operands, and its answer goes to the result's users."""
        ctx = self.ctx
        uses = ctx.uses(instruction.result)
        code = self.before(instruction.owner.instructions[index_in_block(instruction) + 1])
        changed = change(code.value(instruction.result), *self.operands(code, instruction))
        ctx.edit.copy_decorations(instruction.result, changed.id, Decoration.NonUniform)
        for user, slot in uses:
            ctx.edit.set_operand(user, slot, changed.id)


def is_float(type_: Type) -> bool:
    """Whether it is a scalar or a vector of floats that can be computed with."""
    return type_.is_plain and type_.is_scalar_or_vector and type_.scalar.is_float
