"""Straight-line code that computes a new operand for one use."""

from fuzzcore.context import Context
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Place
from fuzzcore.spirv.types import Type
from fuzzcore.transformations.synonyms.recording import keep_non_uniform

WIDTH = 32
ALL_BITS = (1 << WIDTH) - 1
SIGN_BIT = 1 << WIDTH - 1


def as_signed(word: int) -> int:
    return (word & ALL_BITS ^ SIGN_BIT) - SIGN_BIT


class Code:
    """Emits in front of the use. Numbers are unsigned and of 32 bits; an opcode says how it reads them."""

    def __init__(self, ctx: Context, user: Place, slot: int) -> None:
        self.ctx = ctx
        self._user, self._slot = ctx.places[user], slot
        self.before = ctx.point_of_use(self._user, slot)
        #: The operand as it is, and its type.
        self.value = self._user.operands[slot]
        self.type = ctx.type_of(self.value)

    def emit(self, opcode: int, type_: Type, *operands: int, key: str | None = None) -> Id:
        """`key` is for an instruction that the same step needs in some modules only."""
        return self.ctx.edit.emit(self.before, opcode, type_.id, *operands, result=self.ctx.fresh(key))

    def number(self, opcode: int, *operands: int) -> Id:
        return self.emit(opcode, self.ctx.declare.int_type(), *operands)

    def truth(self, opcode: int, *operands: int) -> Id:
        return self.emit(opcode, self.ctx.declare.bool_type(), *operands)

    def uint(self, number: int) -> Id:
        return self.ctx.declare.uint(number)

    def with_constants(self, opcode: int, x: Id, *numbers: int) -> Id:
        return self.number(opcode, x, *map(self.uint, numbers))

    def glsl(self, instruction: int, x: Id, *numbers: int) -> Id:
        return self.number(Op.ExtInst, self.ctx.edit.import_glsl(), instruction, x, *map(self.uint, numbers))

    def splat(self, scalar: Id) -> Id:
        """With as many components as the operand has."""
        if not self.type.is_vector:
            return scalar
        vector = self.ctx.declare.shaped_like(self.type, self.ctx.type_of(scalar))
        return self.emit(Op.CompositeConstruct, vector, *[scalar] * vector.count, key="splat")

    def select(self, condition: Id, if_true: Id, if_false: Id, key: str | None = None) -> Id:
        return self.emit(Op.Select, self.type, self.splat(condition), if_true, if_false, key=key)

    def replace_use(self, result: Id) -> None:
        keep_non_uniform(self.ctx, result, [self.value])
        self.ctx.edit.set_operand(self._user, self._slot, result)
