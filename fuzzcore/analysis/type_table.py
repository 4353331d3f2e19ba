"""Builds a `Type` for each type declaration."""

from collections.abc import Callable

from fuzzcore.spirv.enums import Capability, Decoration, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type

_ARITHMETIC_NEEDS = {
    (Op.TypeInt, 8): Capability.Int8,
    (Op.TypeInt, 16): Capability.Int16,
    (Op.TypeInt, 64): Capability.Int64,
    (Op.TypeFloat, 16): Capability.Float16,
    (Op.TypeFloat, 64): Capability.Float64,
}
_INTERFACE = frozenset({Decoration.Block, Decoration.BufferBlock, Decoration.BuiltIn})
_LAYOUT = frozenset(
    {
        Decoration.Offset,
        Decoration.ArrayStride,
        Decoration.MatrixStride,
        Decoration.OffsetIdEXT,
        Decoration.ArrayStrideIdEXT,
    }
)


def allows_arithmetic(capabilities: frozenset[int], opcode: int, width: int) -> bool:
    """Whether integers or floats of this width are for more than storage."""
    return width == 32 or _ARITHMETIC_NEEDS.get((opcode, width)) in capabilities


class TypeTable(dict[Id, Type]):
    def __init__(self, version: tuple[int, int], capabilities: frozenset[int]) -> None:
        super().__init__()
        self._layout_is_storable = version <= (1, 4)
        self._capabilities = capabilities
        self.images: list[Type] = []

    def small(self) -> list[Type]:
        return [type_ for type_ in self.values() if type_.is_small]

    def announce_pointer(self, id_: Id) -> None:
        """For `OpTypeForwardPointer`: a struct may name the pointer before it is declared."""
        self[id_] = Type(id_, Op.TypePointer)

    def add(
        self, declaration: Instruction, decorations: set[int], length: Callable[[Id], int | None]
    ) -> None:
        """`decorations` are those of the type and of its members."""
        opcode, operands = declaration.opcode, declaration.operands
        new = self.setdefault(declaration.result, Type(declaration.result, opcode))
        parts: tuple[Type, ...] = ()
        if new.is_bool:
            new.is_plain = True
        elif new.is_int or new.is_float:
            new.width = operands[0]
            new.signed = new.is_int and bool(operands[1])
            new.has_floats = new.is_float
            is_ieee = new.is_int or len(operands) == 1
            new.is_plain = is_ieee and allows_arithmetic(self._capabilities, opcode, new.width)
        elif new.is_image:
            self.images.append(new)
        elif new.is_pointer:
            new.storage_class, new.pointee = operands[0], self[operands[1]]
        elif new.is_untyped_pointer:
            new.storage_class = operands[0]
        elif opcode == Op.TypeFunction:
            new.members = tuple(self[id_] for id_ in operands[1:])
        elif new.is_struct:
            parts = new.members = tuple(self[id_] for id_ in operands)
            new.count = len(parts)
            new.size = sum(part.size for part in parts)
        elif new.is_composite or opcode == Op.TypeRuntimeArray:
            new.element = self[operands[0]]
            parts = (new.element,)
            if new.is_array:
                new.count = length(operands[1]) or 0
            elif new.is_composite:
                new.count, new.scalar = operands[1], new.element.scalar
            new.size = new.count * new.element.size
        if parts:
            new.is_plain = new.count > 0 and all(p.is_plain for p in parts) and not decorations & _INTERFACE
            new.has_layout = bool(decorations & _LAYOUT) or any(part.has_layout for part in parts)
            new.depth = 1 + max(part.depth for part in parts)
            new.has_floats = any(part.has_floats for part in parts)
        new.is_storable = new.is_plain and (self._layout_is_storable or not new.has_layout)
