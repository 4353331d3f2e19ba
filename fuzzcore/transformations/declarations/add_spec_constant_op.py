from itertools import islice
from typing import Literal

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.opcodes import CONSTANTS, SPEC_CONSTANTS
from fuzzcore.transformation import Transformation

Operation = Literal["add", "subtract", "xor", "negate", "not"]

#: For each operation and type of scalar, an opcode and the one that undoes it.
_INVERSES: dict[tuple[Operation, int], tuple[int, int]] = {
    ("add", Op.TypeInt): (Op.IAdd, Op.ISub),
    ("subtract", Op.TypeInt): (Op.ISub, Op.IAdd),
    ("xor", Op.TypeInt): (Op.BitwiseXor, Op.BitwiseXor),
    ("xor", Op.TypeBool): (Op.LogicalNotEqual, Op.LogicalNotEqual),
    ("negate", Op.TypeInt): (Op.SNegate, Op.SNegate),
    ("not", Op.TypeInt): (Op.Not, Op.Not),
    ("not", Op.TypeBool): (Op.LogicalNot, Op.LogicalNot),
}
_UNARY = ("negate", "not")
_CONSTANTS = CONSTANTS | SPEC_CONSTANTS


class AddSpecConstantOp(Transformation, kind="add_spec_constant_op"):
    """Declare a synonym of a constant that the driver has to fold: an operation, and then its inverse.

    It holds whatever value a specialisation constant is given.
    """

    constant: Id
    operation: Operation
    #: The second operand, where the operation has one.
    operand: int = 0

    def applicable(self, ctx: Context) -> bool:
        return self.operation in _operations(ctx, self.constant)

    def apply(self, ctx: Context) -> None:
        type_, result = ctx.type_of(self.constant), self.constant
        second = () if self.operation in _UNARY else (ctx.declare.constant(type_, self.operand),)
        for opcode in _INVERSES[self.operation, type_.scalar.opcode]:
            result = ctx.edit.add_global(Op.SpecConstantOp, type_.id, opcode, result, *second)
        ctx.facts.add_synonym(result, self.constant)


def _operations(ctx: Context, id_: Id) -> list[Operation]:
    """None for a built-in, which only some stages may use, nor for a vector with an undefined component."""
    constant = ctx.value(id_)
    if constant is None or constant.opcode not in _CONSTANTS or ctx.is_decorated(id_, Decoration.BuiltIn):
        return []
    type_ = ctx.types[constant.type_id]
    if not (type_.is_plain and all(map(ctx.facts.can_be_synonym, (id_, *constant.ids)))):
        return []
    return [operation for operation, scalar in _INVERSES if scalar == type_.scalar.opcode]


@fuzzer_pass(chance=(10, 50), recommends=("apply_id_synonyms",))
def add_spec_constant_ops(run: PassRun) -> None:
    """Give integer and boolean constants synonyms that are specialisation constants."""
    ctx = run.ctx
    constants = [found.result for found in ctx.module.globals if found.opcode in _CONSTANTS]
    for constant in islice(run.sample(constants), 8):
        if operations := _operations(ctx, constant):
            operand = run.rng.bits(run.rng.choice((1, 4, 32)))
            run.attempt(AddSpecConstantOp(constant, run.rng.choice(operations), operand))
