"""The rectangles that we draw, and the vertex shader that draws them."""

import functools
import struct
from collections.abc import Sequence

from fuzzcore.spirv.binary import MAGIC
from fuzzcore.spirv.enums import BuiltIn, Capability, Decoration, ExecutionModel, Op, StorageClass
from fuzzcore.spirv.instruction import string_words
from harness.model import elements, limits
from harness.model.shader import Attribute, Buffer, Code, Draw
from harness.readers.reflection import Varying

_POSITION_FORMAT = "R32G32_SFLOAT"
_WIDTH_NEEDS = {
    (True, 16): (Capability.Float16, Capability.StorageInputOutput16),
    (True, 64): (Capability.Float64,),
    (False, 16): (Capability.Int16, Capability.StorageInputOutput16),
    (False, 64): (Capability.Int64,),
}


def rectangle(
    left: float, top: float, width: float, height: float, cells: tuple[int, int] = (1, 1)
) -> Buffer:
    """In clip coordinates. One cell is a strip, with its corners in Amber's order; more are a list."""
    columns, rows = cells
    limits.check("the number of cells in a grid", columns * rows, 1 << 20)
    strip = ((0, 1), (0, 0), (1, 1), (1, 0))
    corners = strip if cells == (1, 1) else (*strip[:3], strip[2], strip[1], strip[3])
    data = b"".join(
        struct.pack("<2f", left + width * (column + x) / columns, top + height * (row + y) / rows)
        for row in range(rows)
        for column in range(columns)
        for x, y in corners
    )
    return Buffer(data, elements.texel(_POSITION_FORMAT), _POSITION_FORMAT)


def draw_of(buffer: str, cells: tuple[int, int]) -> Draw:
    shape = (4, "TRIANGLE_STRIP") if cells == (1, 1) else (6 * cells[0] * cells[1], "TRIANGLE_LIST")
    return Draw(*shape, attributes=(position(buffer),))


def position(buffer: str, location: int = 0) -> Attribute:
    return Attribute(location, buffer, _POSITION_FORMAT, elements.texel(_POSITION_FORMAT).stride)


def passthrough(outputs: Sequence[Varying] = ()) -> Code:
    """A vertex shader that takes the position from location 0, and writes zero to each output."""
    words = _Builder().vertex_shader(outputs)
    return Code(struct.pack(f"<{len(words)}I", *words), is_users=False)


class _Builder:
    def __init__(self) -> None:
        self._bound = 1
        self._capabilities = {Capability.Shader: None}
        self._interface: list[int] = []
        self._annotations: list[int] = []
        self._globals: list[int] = []
        self._type = functools.cache(self._declare)

    def vertex_shader(self, outputs: Sequence[Varying]) -> list[int]:
        main, label, loaded = self._fresh(), self._fresh(), self._fresh()
        vec4 = self._type(Op.TypeVector, self._type(Op.TypeFloat, 32), 4)
        source = self._variable(StorageClass.Input, vec4, {Decoration.Location: 0})
        target = self._variable(StorageClass.Output, vec4, {Decoration.BuiltIn: BuiltIn.Position})
        void = self._type(Op.TypeVoid)
        body = _words(Op.Function, void, main, 0, self._type(Op.TypeFunction, void)) + _words(Op.Label, label)
        body += _words(Op.Load, vec4, loaded, source) + _words(Op.Store, target, loaded)
        for varying in outputs:
            body += self._zeroed(varying)
        is_16_bit = Capability.StorageInputOutput16 in self._capabilities
        words = [MAGIC, 0x10300 if is_16_bit else 0x10000, 0, self._bound, 0]
        for capability in self._capabilities:
            words += _words(Op.Capability, capability)
        words += _words(Op.MemoryModel, 0, 1)
        words += _words(Op.EntryPoint, ExecutionModel.Vertex, main, *string_words("main"), *self._interface)
        return words + self._annotations + self._globals + body + _words(Op.Return) + _words(Op.FunctionEnd)

    def _zeroed(self, varying: Varying) -> list[int]:
        scalar = varying.type.scalar
        self._capabilities |= dict.fromkeys(_WIDTH_NEEDS.get((scalar.is_float, scalar.width), ()))
        type_ = self._type(scalar.opcode, scalar.width, *[int(scalar.signed)] * scalar.is_int)
        if varying.type.is_vector:
            type_ = self._type(Op.TypeVector, type_, varying.type.count)
        place = {Decoration.Location: varying.location, Decoration.Component: varying.component}
        variable, zero = self._variable(StorageClass.Output, type_, place), self._fresh()
        self._globals += _words(Op.ConstantNull, type_, zero)
        return _words(Op.Store, variable, zero)

    def _variable(self, storage_class: int, type_: int, decorations: dict[int, int]) -> int:
        pointer, variable = self._type(Op.TypePointer, storage_class, type_), self._fresh()
        self._globals += _words(Op.Variable, pointer, variable, storage_class)
        for decoration, value in decorations.items():
            if value or decoration != Decoration.Component:
                self._annotations += _words(Op.Decorate, variable, decoration, value)
        self._interface.append(variable)
        return variable

    def _declare(self, opcode: int, *operands: int) -> int:
        result = self._fresh()
        self._globals += _words(opcode, result, *operands)
        return result

    def _fresh(self) -> int:
        self._bound += 1
        return self._bound - 1


def _words(opcode: int, *operands: int) -> list[int]:
    return [(len(operands) + 1) << 16 | opcode, *operands]
