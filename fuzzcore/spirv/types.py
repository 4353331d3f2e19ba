"""A type, with the answers that transformations need worked out once."""

from __future__ import annotations

import functools
import struct
from collections.abc import Iterable, Sequence

from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id

IMAGE_TYPES = frozenset({Op.TypeImage, Op.TypeSampler, Op.TypeSampledImage})
_FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}


class Type:
    """There is one object for each type id, so `is` compares types."""

    def __init__(self, id_: Id, opcode: int) -> None:
        self.id = id_
        self.opcode = opcode
        self.is_void = opcode == Op.TypeVoid
        self.is_bool = opcode == Op.TypeBool
        self.is_int = opcode == Op.TypeInt
        self.is_float = opcode == Op.TypeFloat
        self.is_scalar = self.is_bool or self.is_int or self.is_float
        self.is_vector = opcode == Op.TypeVector
        self.is_scalar_or_vector = self.is_scalar or self.is_vector
        self.is_matrix = opcode == Op.TypeMatrix
        self.is_array = opcode == Op.TypeArray
        self.is_struct = opcode == Op.TypeStruct
        self.is_composite = self.is_vector or self.is_matrix or self.is_array or self.is_struct
        self.is_pointer = opcode == Op.TypePointer
        #: It has no pointee, and is no `is_pointer`, so transformations leave its values alone.
        self.is_untyped_pointer = opcode == Op.TypeUntypedPointerKHR
        #: An image, a sampler or both. `analysis.objections` has the rule for their values.
        self.is_image = opcode in IMAGE_TYPES
        #: Of an integer or a float.
        self.width = 0
        self.signed = False
        #: The component of a vector, the column of a matrix, the element of an array; otherwise itself.
        self.element = self
        #: The scalar inside a vector or a matrix; otherwise itself.
        self.scalar = self
        #: Of a struct; the parameters of a function type.
        self.members: tuple[Type, ...] = ()
        #: How many direct components. 0 for a scalar, and where a length is not known.
        self.count = 0
        #: How many scalars in all.
        self.size = 1
        #: How deeply composites nest in it.
        self.depth = 0
        #: Of a pointer.
        self.storage_class = -1
        self.pointee = self
        #: May be copied, put in a phi, passed, returned, made a constant of and computed with. Not so:
        #: void, pointers, opaque types, blocks, arrays of unknown length, and types that only storage allows.
        self.is_plain = False
        #: Plain, and allowed in a Function or Private variable.
        self.is_storable = False
        self.has_layout = False
        self.has_floats = False

    def __repr__(self) -> str:
        return f"<type %{self.id}>"

    @property
    def is_small(self) -> bool:
        """Plain, and cheap enough to build larger types from and to add variables of."""
        return self.is_plain and self.size <= 64 and self.depth <= 8

    @functools.cached_property
    def parts(self) -> tuple[Type, ...]:
        """The type of each direct component."""
        return self.members if self.is_struct else (self.element,) * self.count

    @functools.cached_property
    def scalars(self) -> tuple[Type, ...]:
        """The type of each scalar in it."""
        return tuple(scalar for part in self.parts for scalar in part.scalars) if self.parts else (self,)

    def component(self, index: int) -> Type:
        return self.members[index] if self.is_struct else self.element

    def at(self, path: Iterable[int]) -> Type | None:
        """The type that literal indices lead to, or None if one is not known to be in bounds."""
        found = self
        for index in path:
            if not 0 <= index < found.count:
                return None
            found = found.component(index)
        return found

    def same_but_for_sign(self, other: Type) -> bool:
        return self is other or (
            self.opcode == other.opcode
            and self.scalar.is_int
            and other.scalar.is_int
            and (self.count, self.scalar.width) == (other.count, other.scalar.width)
        )

    def encode(self, number: int | float) -> tuple[int, ...]:
        """The words of an `OpConstant` of this integer or float type. Integers wrap."""
        if self.is_float:
            bits = int.from_bytes(struct.pack(_FLOAT_FORMATS[self.width], number), "little")
        else:
            bits = self._integer(int(number) & ((1 << self.width) - 1))
        return (bits & 0xFFFFFFFF, bits >> 32 & 0xFFFFFFFF) if self.width > 32 else (bits & 0xFFFFFFFF,)

    def decode(self, words: Sequence[int]) -> int | float:
        bits = words[0] if len(words) == 1 else sum(word << 32 * n for n, word in enumerate(words))
        bits &= (1 << self.width) - 1
        if self.is_float:
            return float(
                struct.unpack(_FLOAT_FORMATS[self.width], bits.to_bytes(self.width // 8, "little"))[0]
            )
        return self._integer(bits)

    def _integer(self, bits: int) -> int:
        return bits - (1 << self.width) if self.signed and bits >> (self.width - 1) else bits
