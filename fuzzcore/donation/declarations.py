"""What a donor's types, constants and global variables become in donated code."""

from fuzzcore.analysis.index import Index
from fuzzcore.analysis.type_table import allows_arithmetic
from fuzzcore.context import Context
from fuzzcore.donation.code import empty_module
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type

#: Arrays are cut to this many scalars, since drivers are slow to compile an index into a long one.
_LARGEST_ARRAY = 32
_LARGEST_STRUCT = 256
_DEEPEST = 8
_UNKNOWN_LENGTH = 4
_NO_MEMORY_OF_OURS = (StorageClass.PhysicalStorageBuffer, StorageClass.Image)
_BOOLEANS = {
    Op.ConstantTrue: True,
    Op.SpecConstantTrue: True,
    Op.ConstantFalse: False,
    Op.SpecConstantFalse: False,
}


class Declarations:
    """Types lose their decorations, so a block becomes an ordinary struct, and all globals become private."""

    def __init__(self, donor: Index, capabilities: frozenset[int]) -> None:
        self._donor = donor
        self._capabilities = capabilities
        #: The module that holds the declarations.
        self.ctx = Context(empty_module())
        #: The private variable that stands for each of the donor's globals.
        self.variables: dict[Id, Id] = {}
        self._types: dict[Id, Type | None] = {}

    def type(self, id_: Id) -> Type | None:
        """None for void, for opaque types, and for numbers that would need another capability."""
        if id_ not in self._types:
            self._types[id_] = self._carry(self._donor.types[id_])
        return self._types[id_]

    def plain(self, id_: Id) -> Type | None:
        """`type`, but None for a pointer too."""
        return None if self._donor.types[id_].is_pointer else self.type(id_)

    def _carry(self, old: Type) -> Type | None:
        declare = self.ctx.declare
        if old.is_bool:
            return declare.bool_type()
        if old.is_scalar:
            operands = self._donor.places[old.id].operands
            if not allows_arithmetic(self._capabilities, old.opcode, old.width):
                return None
            if old.is_int:
                return declare.int_type(old.width, old.signed)
            return declare.float_type(old.width) if len(operands) == 1 else None
        if old.is_pointer:
            pointee = None if old.storage_class in _NO_MEMORY_OF_OURS else self.plain(old.pointee.id)
            is_local = old.storage_class == StorageClass.Function
            return pointee and declare.pointer_type(
                StorageClass.Function if is_local else StorageClass.Private, pointee
            )
        if old.is_struct:
            # A member that cannot come along leaves an integer, so that the others keep their indices.
            members = [self.plain(member.id) or declare.int_type() for member in old.members]
            fits = 0 < sum(member.size for member in members) <= _LARGEST_STRUCT and old.depth <= _DEEPEST
            return declare.struct_type(members) if fits else None
        element = None if old.element is old or old.depth > _DEEPEST else self.plain(old.element.id)
        if element is None:
            return None
        if old.is_vector:
            return declare.vector_type(element, old.count) if old.count <= 4 else None
        if old.is_matrix:
            return declare.matrix_type(element, old.count)
        longest = max(1, _LARGEST_ARRAY // element.size)
        return declare.array_type(element, min(old.count or _UNKNOWN_LENGTH, longest))

    def filler(self, type_: Type) -> Id:
        """The constant that stands for what cannot come along. Zero would let a compiler fold more away."""
        declare = self.ctx.declare
        return declare.constant(type_, 1) if type_.is_scalar_or_vector else declare.null(type_)

    def constant(self, old: Instruction, type_: Type) -> Id:
        """A specialisation constant gets its default value."""
        declare = self.ctx.declare
        if self.plain(old.type_id) is not type_:
            return self.filler(type_)
        if old.opcode in _BOOLEANS:
            return declare.boolean(_BOOLEANS[old.opcode])
        if old.opcode in (Op.Constant, Op.SpecConstant):
            return declare.get(Op.Constant, type_.id, old.operands)
        if old.opcode == Op.ConstantNull:
            return declare.null(type_)
        if (
            old.opcode in (Op.ConstantComposite, Op.SpecConstantComposite)
            and len(old.operands) >= type_.count
        ):
            parts = [self._donor.places[id_] for id_ in old.operands[: type_.count]]
            return declare.composite(
                type_, [self.constant(p, type_.component(n)) for n, p in enumerate(parts)]
            )
        return self.filler(type_)

    def initializer(self, variable: Instruction, pointee: Type) -> Id:
        if variable.initializer:
            return self.constant(self._donor.places[variable.initializer], pointee)
        return self.filler(pointee)

    def global_variable(self, old: Instruction, pointer: Type) -> Id:
        if old.result not in self.variables:
            initializer = self.initializer(old, pointer.pointee)
            self.variables[old.result] = self.ctx.edit.add_global_variable(pointer.id, initializer)
        return self.variables[old.result]
