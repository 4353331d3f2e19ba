"""Writes an expression into a module that is being rewritten."""

from collections.abc import Sequence

from fuzzcore.context import Context
from fuzzcore.expressions.operations import Operation
from fuzzcore.expressions.types import WIDTH_CAPABILITIES, width_name
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type


class EditingWriter:
    def __init__(self, ctx: Context, before: Instruction) -> None:
        self._ctx, self._before = ctx, before

    def type(self, type_: Type) -> Id:
        return self._declared(type_).id

    def _declared(self, type_: Type) -> Type:
        declare = self._ctx.declare
        if type_.is_bool:
            return declare.bool_type()
        if type_.is_scalar:
            if capability := WIDTH_CAPABILITIES.get(width_name(type_)):
                self._ctx.edit.add_capability(capability)
            return (
                declare.float_type(type_.width)
                if type_.is_float
                else declare.int_type(type_.width, type_.signed)
            )
        if type_.is_struct:
            return declare.struct_type(list(map(self._declared, type_.members)))
        make = (
            declare.vector_type
            if type_.is_vector
            else declare.matrix_type
            if type_.is_matrix
            else declare.array_type
        )
        return make(self._declared(type_.element), type_.count)

    def shared_constant(self, opcode: int, type_: Type, *operands: int) -> Id:
        return self._ctx.declare.get(opcode, self.type(type_), operands)

    def declare(self, opcode: int, type_: Type, *operands: int) -> Id:
        return self._ctx.edit.add_global(opcode, self.type(type_), *operands)

    def compute(self, operation: Operation, type_: Type, words: Sequence[int]) -> Id:
        edit, type_id = self._ctx.edit, self.type(type_)
        if operation.is_glsl:
            return edit.emit(self._before, Op.ExtInst, type_id, edit.import_glsl(), operation.opcode, *words)
        return edit.emit(self._before, operation.opcode, type_id, *words)

    def decorate(self, id_: Id, *decoration: int) -> None:
        self._ctx.edit.decorate(id_, *decoration)
