"""Puts expressions into a module."""

from fuzzcore.generator.builder import Builder
from fuzzcore.generator.expressions import WITH_POINTER, Expression, Form
from fuzzcore.generator.operations import Operation
from fuzzcore.generator.signatures import Signature
from fuzzcore.interpreter.values import Value, scalars
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Capability, Decoration, Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

#: What `OpSpecConstantOp` may do in a shader of any version.
_ON_SPEC_CONSTANTS = frozenset(
    {
        Op.SConvert,
        Op.FConvert,
        Op.SNegate,
        Op.Not,
        Op.IAdd,
        Op.ISub,
        Op.IMul,
        Op.UDiv,
        Op.SDiv,
        Op.UMod,
        Op.SRem,
    }
    | {Op.SMod, Op.VectorShuffle, Op.CompositeExtract, Op.CompositeInsert, Op.QuantizeToF16}
    | {*range(Op.ShiftRightLogical, Op.BitwiseAnd + 1), *range(Op.LogicalEqual, Op.SLessThanEqual + 1)}
)


class Emitter:
    def __init__(self, builder: Builder, rng: Rng, nulls: int, spec_operations: int) -> None:
        """The percentages of zeros that are null, and of operations on constants left to specialisation."""
        self._builder, self._rng, self._nulls, self._spec_operations = builder, rng, nulls, spec_operations
        self._spec_ids = 0

    def __call__(self, expression: Expression) -> Id:
        """At the end of the current block, with those of its operands that are not in the module yet."""
        if not expression.id:
            if expression.operation and expression.signature:
                expression.id = self._operation(expression, expression.operation, expression.signature)
            elif expression.make:
                expression.id = expression.make()
            elif expression.form is Form.SPECIALISATION:
                expression.id = self._spec_constant(expression.type, expression.samples[0])
            else:
                expression.id = self._constant(expression.type, expression.samples[0])
        return expression.id

    def _constant(self, type_: Type, value: Value) -> Id:
        builder = self._builder
        if not self._nulls:
            return builder.constant(type_, value)
        if all(str(x) in ("0", "0.0", "False") for x in scalars(value)) and self._rng.percent(self._nulls):
            return builder.shared_constant(Op.ConstantNull, type_)
        if type_.is_scalar:
            return builder.constant(type_, value)
        parts = [self._constant(type_.component(n), part) for n, part in enumerate(value)]
        return builder.shared_constant(Op.ConstantComposite, type_, *parts)

    def _spec_constant(self, type_: Type, value: Value) -> Id:
        """No run overrides one, so a tool that freezes them to their defaults keeps the result."""
        builder = self._builder
        if type_.is_composite:
            parts = [
                (self._constant if n and self._rng.coin() else self._spec_constant)(type_.component(n), part)
                for n, part in enumerate(value)
            ]
            return builder.declare(Op.SpecConstantComposite, type_, *parts)
        if type_.is_bool:
            id_ = builder.declare(Op.SpecConstantTrue if value else Op.SpecConstantFalse, type_)
        else:
            id_ = builder.declare(Op.SpecConstant, type_, *type_.encode(value))
        builder.decorate(id_, Decoration.SpecId, self._spec_ids)
        self._spec_ids += 1
        return id_

    def _operation(self, expression: Expression, operation: Operation, signature: Signature) -> Id:
        builder, result = self._builder, signature.result
        words = [*map(self, expression.operands), *signature.literals]
        if self._spec_operations and self._is_left_to_specialisation(expression, operation):
            expression.form = Form.SPECIALISATION
            return builder.declare(Op.SpecConstantOp, result, operation.opcode, *words)
        if signature.whole and operation.name in WITH_POINTER:
            first, second = signature.whole.members
            variable = builder.local_variable(second)
            id_ = builder.emit_glsl(operation.opcode, first, *words, variable)
            return builder.emit(Op.Load, second, variable) if signature.member else id_
        if operation.family == "dot":
            self._require_dot_product(signature)
        emit = builder.emit_glsl if operation.is_glsl else builder.emit
        id_ = emit(operation.opcode, signature.whole or result, *words)
        for decoration in expression.decorations:
            builder.decorate(id_, decoration)
        return builder.emit(Op.CompositeExtract, result, id_, signature.member) if signature.whole else id_

    def _is_left_to_specialisation(self, expression: Expression, operation: Operation) -> bool:
        """The validation rules limit its result to scalars and vectors, though `spirv-val` takes any."""
        is_allowed = operation.opcode in _ON_SPEC_CONSTANTS or (
            operation.opcode == Op.UConvert and self._builder.version >= 4
        )
        return (
            is_allowed
            and expression.type.is_scalar_or_vector
            and not (operation.is_glsl or expression.decorations)
            and all(operand.form is not Form.COMPUTED for operand in expression.operands)
            and self._rng.percent(self._spec_operations)
        )

    def _require_dot_product(self, signature: Signature) -> None:
        operand = signature.operands[0]
        self._builder.require(Capability.DotProduct, "SPV_KHR_integer_dot_product", core_from=6)
        if operand.is_scalar:
            self._builder.require(Capability.DotProductInput4x8BitPacked)
        elif (operand.count, operand.scalar.width) == (4, 8):
            self._builder.require(Capability.DotProductInput4x8Bit)
        else:
            self._builder.require(Capability.DotProductInputAll)
