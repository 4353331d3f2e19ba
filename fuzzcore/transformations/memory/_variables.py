"""The variable that several steps of this family add for themselves."""

from fuzzcore.context import Context
from fuzzcore.spirv.enums import StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.module import Function
from fuzzcore.spirv.types import Type


def add_variable(ctx: Context, function: Function, type_: Type, private: bool) -> Id:
    """A private or a local variable of a storable type, which starts at zero."""
    pointer = ctx.declare.pointer_type(StorageClass.Private if private else StorageClass.Function, type_)
    return ctx.edit.add_variable(function, pointer.id, ctx.declare.zero(type_))
