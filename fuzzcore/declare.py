"""Finds a type or a constant, and declares it if the module lacks it."""

from collections.abc import Callable, Sequence

from fuzzcore.analysis.index import Index
from fuzzcore.facts.facts import Facts
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

#: Adds a declaration, given its opcode, type, operands and whether it is irrelevant.
Add = Callable[[int, Id, tuple[int, ...], bool], Id]


class Declarer:
    """`ctx.declare` adds within the running step, which then depends on no other step for what it needs.

    `run.declare` adds by steps of their own, for a pass that has to name the id in a step.
    An irrelevant constant is kept apart from its relevant twin, because any of its uses may be replaced.
    """

    def __init__(self, index: Index, facts: Facts, add: Add) -> None:
        self._index = index
        self._facts = facts
        self._add = add
        #: Answers that were given before. No declaration is ever removed.
        self._types: dict[tuple[int, ...], Type] = {}
        self._uints: dict[int, Id] = {}

    def find(self, opcode: int, type_id: Id, operands: Sequence[int], irrelevant: bool = False) -> Id:
        """The id of such a declaration, or 0. Changes nothing."""
        for id_ in self._index.declarations.get((opcode, type_id, tuple(operands)), ()):
            if self._facts.is_irrelevant(id_) == irrelevant:
                return id_
        return 0

    def get(self, opcode: int, type_id: Id, operands: Sequence[int], irrelevant: bool = False) -> Id:
        found = self.find(opcode, type_id, operands, irrelevant)
        return found or self._add(opcode, type_id, tuple(operands), irrelevant)

    def _type(self, *words: int) -> Type:
        found = self._types.get(words)
        if found is None:
            found = self._types[words] = self._index.types[self.get(words[0], 0, words[1:])]
        return found

    # Types

    def void_type(self) -> Type:
        return self._type(Op.TypeVoid)

    def bool_type(self) -> Type:
        return self._type(Op.TypeBool)

    def int_type(self, width: int = 32, signed: bool = False) -> Type:
        return self._type(Op.TypeInt, width, 1 if signed else 0)

    def float_type(self, width: int = 32) -> Type:
        return self._type(Op.TypeFloat, width)

    def vector_type(self, component: Type, count: int) -> Type:
        return self._type(Op.TypeVector, component.id, count)

    def shaped_like(self, shape: Type, scalar: Type) -> Type:
        """`scalar`, or a vector of it if `shape` is a vector."""
        return self.vector_type(scalar, shape.count) if shape.is_vector else scalar

    def matrix_type(self, column: Type, count: int) -> Type:
        return self._type(Op.TypeMatrix, column.id, count)

    def array_type(self, element: Type, length: int) -> Type:
        return self._type(Op.TypeArray, element.id, self.uint(length))

    def struct_type(self, members: Sequence[Type]) -> Type:
        return self._type(Op.TypeStruct, *(member.id for member in members))

    def pointer_type(self, storage_class: int, pointee: Type) -> Type:
        return self._type(Op.TypePointer, storage_class, pointee.id)

    def function_type(self, returns: Type, parameters: Sequence[Type]) -> Type:
        return self._type(Op.TypeFunction, returns.id, *(parameter.id for parameter in parameters))

    # Values

    def boolean(self, value: bool, irrelevant: bool = False) -> Id:
        return self.get(Op.ConstantTrue if value else Op.ConstantFalse, self.bool_type().id, (), irrelevant)

    def uint(self, value: int) -> Id:
        found = self._uints.get(value)
        if found is None:
            found = self._uints[value] = self.constant(self.int_type(), value)
        return found

    def constant(self, type_: Type, value: int | float, irrelevant: bool = False) -> Id:
        """A scalar, or a vector with the value in every component."""
        if type_.is_vector:
            return self.composite(type_, [self.constant(type_.element, value)] * type_.count, irrelevant)
        if type_.is_bool:
            return self.boolean(bool(value), irrelevant)
        return self.get(Op.Constant, type_.id, type_.encode(value), irrelevant)

    def composite(self, type_: Type, components: Sequence[Id], irrelevant: bool = False) -> Id:
        return self.get(Op.ConstantComposite, type_.id, components, irrelevant)

    def null(self, type_: Type, irrelevant: bool = False) -> Id:
        return self.get(Op.ConstantNull, type_.id, (), irrelevant)

    def zero(self, type_: Type, irrelevant: bool = False) -> Id:
        """Of any plain type."""
        return (
            self.constant(type_, 0, irrelevant) if type_.is_scalar_or_vector else self.null(type_, irrelevant)
        )

    def undef(self, type_: Type) -> Id:
        return self.get(Op.Undef, type_.id, ())

    def placeholder(self, type_: Type) -> Id:
        """A value that will not matter: an irrelevant zero, or an undef where the type has no constant."""
        return self.zero(type_, irrelevant=True) if type_.is_plain else self.undef(type_)
