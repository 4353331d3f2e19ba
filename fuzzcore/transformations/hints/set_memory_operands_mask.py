from fuzzcore.analysis.memory import mask_length
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import MemoryAccess, Op
from fuzzcore.spirv.instruction import Instruction, Place
from fuzzcore.spirv.opcodes import PLAIN_ACCESSES
from fuzzcore.transformation import Transformation

_HINTS = MemoryAccess.Volatile | MemoryAccess.Nontemporal


class SetMemoryOperandsMask(Transformation, kind="set_memory_operands_mask"):
    """Make an access volatile, or change whether it is nontemporal. All else in its mask stays."""

    access: Place
    add_volatile: bool
    nontemporal: bool
    #: Change a memory copy's second mask, which SPIR-V 1.4 and later allow for its source.
    of_source: bool = False

    def applicable(self, ctx: Context) -> bool:
        access = ctx.in_body(self.access)
        if access is None or access.opcode not in PLAIN_ACCESSES:
            return False
        if self.of_source and not (access.opcode == Op.CopyMemory and ctx.version >= (1, 4)):
            return False
        return self._changed(access) is not None

    def apply(self, ctx: Context) -> None:
        access = ctx.places[self.access]
        changed = self._changed(access)
        assert changed is not None
        others = access.operands[: len(access.operands) - len(access.memory_operands)]
        ctx.edit.rewrite(access, access.opcode, *others, *changed)

    def _changed(self, access: Instruction) -> list[int] | None:
        """The new memory operands. None if they cannot be had, or mean what the old ones do."""
        words = list(access.memory_operands) or [0]
        at = mask_length(words[0]) if self.of_source else 0
        if at == len(words):
            # A lone mask holds for both pointers, so the source has to keep it.
            if words[0] & ~_HINTS:
                return None
            words.append(words[0])
        old = words[at]
        words[at] &= ~MemoryAccess.Nontemporal
        words[at] |= MemoryAccess.Volatile * self.add_volatile | MemoryAccess.Nontemporal * self.nontemporal
        return None if words[at] == old else words


@fuzzer_pass(chance=(20, 90), last=True)
def adjust_memory_operands_masks(run: PassRun) -> None:
    """Make loads, stores and memory copies volatile or nontemporal."""
    rng = run.rng
    for access in run.sample(run.ctx.instructions(*PLAIN_ACCESSES)):
        of_source = access.opcode == Op.CopyMemory and run.ctx.version >= (1, 4) and rng.coin()
        run.attempt(SetMemoryOperandsMask(access.place, rng.coin(), rng.coin(), of_source))
