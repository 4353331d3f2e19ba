from typing import Literal, get_args

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Position
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.synonyms.recording import record_copy
from fuzzcore.transformations.synonyms.replace_id_with_synonym import use_synonym

Operation = Literal["copy", "add_zero", "sub_zero", "mul_one", "and", "or", "xor"]

#: For each operation and type of scalar, the opcode and the operand that changes nothing.
_IDENTITIES = {
    ("add_zero", Op.TypeInt): (Op.IAdd, 0),
    ("add_zero", Op.TypeFloat): (Op.FAdd, 0),
    ("sub_zero", Op.TypeInt): (Op.ISub, 0),
    ("sub_zero", Op.TypeFloat): (Op.FSub, 0),
    ("mul_one", Op.TypeInt): (Op.IMul, 1),
    ("mul_one", Op.TypeFloat): (Op.FMul, 1),
    ("and", Op.TypeInt): (Op.BitwiseAnd, -1),
    ("and", Op.TypeBool): (Op.LogicalAnd, True),
    ("or", Op.TypeInt): (Op.BitwiseOr, 0),
    ("or", Op.TypeBool): (Op.LogicalOr, False),
    ("xor", Op.TypeInt): (Op.BitwiseXor, 0),
    ("xor", Op.TypeBool): (Op.LogicalNotEqual, False),
}


class AddSynonym(Transformation, kind="add_synonym"):
    """Compute a value again, as a copy or with an operation that changes nothing, such as x + 0."""

    value: Id
    operation: Operation
    before: Position

    def applicable(self, ctx: Context) -> bool:
        value = ctx.available_value(self.value, ctx.insertion_point(self.before))
        return value is not None and self.operation in _operations(ctx.type_of(self.value))

    def is_inexact(self, ctx: Context) -> bool:
        """Arithmetic may flush a denormal, and -0 + 0 is +0."""
        return self.operation != "copy" and ctx.type_of(self.value).has_floats

    def apply(self, ctx: Context) -> None:
        before, type_ = ctx.site(self.before), ctx.type_of(self.value)
        if self.operation == "copy":
            result = ctx.edit.emit(before, Op.CopyObject, type_.id, self.value)
        else:
            opcode, identity = _IDENTITIES[self.operation, type_.scalar.opcode]
            result = ctx.edit.emit(
                before, opcode, type_.id, self.value, ctx.declare.constant(type_, identity)
            )
        record_copy(ctx, result, self.value)


def _operations(type_: Type) -> list[Operation]:
    scalar = type_.scalar.opcode if type_.is_scalar_or_vector else None
    return [name for name in get_args(Operation) if name == "copy" or (name, scalar) in _IDENTITIES]


@fuzzer_pass(chance=(20, 50), recommends=("apply_id_synonyms", "add_opphi_synonyms", "obfuscate_constants"))
def add_synonyms(run: PassRun) -> None:
    """Compute values again with identities, between their definition and a use."""
    for before, value in run.operands():
        operation = run.rng.choice(_operations(run.ctx.type_of(value)))
        use_synonym(run, value, run.make(AddSynonym(value, operation, before.position)))


@fuzzer_pass(chance=(20, 50), recommends=("apply_id_synonyms", "replace_copy_objects_with_stores_loads"))
def copy_objects(run: PassRun) -> None:
    """Copy values of any plain type."""
    for before in run.sites():
        if value := run.pick(before, lambda _, type_: type_.is_plain):
            use_synonym(run, value.result, run.make(AddSynonym(value.result, "copy", before.position)))
