"""The rectangles that we draw, and the shaders that complete a pipeline."""

import functools
import struct
from collections.abc import Sequence

from fuzzcore.spirv.binary import MAGIC
from fuzzcore.spirv.enums import (
    BuiltIn,
    Capability,
    Decoration,
    ExecutionMode,
    ExecutionModel,
    Op,
    StorageClass,
)
from fuzzcore.spirv.instruction import string_words
from fuzzcore.spirv.types import Type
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
    """A vertex shader that takes the position from location 0, and writes zero to each output.

    No compiler can tell that they are zero, or it would fold away the fragment shader that reads them.
    """
    words = _Builder().vertex_shader(outputs)
    return Code(struct.pack(f"<{len(words)}I", *words), is_users=False)


def sink(inputs: Sequence[Varying]) -> Code:
    """A fragment shader that depends on each input, so that no compiler drops the code that makes them."""
    words = _Builder().fragment_shader(inputs)
    return Code(struct.pack(f"<{len(words)}I", *words), is_users=False)


class _Builder:
    def __init__(self) -> None:
        self._bound = 1
        self._capabilities = {Capability.Shader: None}
        self._interface: list[int] = []
        self._annotations: list[int] = []
        self._globals: list[int] = []
        self._body: list[int] = []
        self._type = functools.cache(self._declare)

    def vertex_shader(self, outputs: Sequence[Varying]) -> list[int]:
        float32 = self._type(Op.TypeFloat, 32)
        vec4 = self._type(Op.TypeVector, float32, 4)
        source = self._variable(StorageClass.Input, vec4, {Decoration.Location: 0})
        target = self._variable(StorageClass.Output, vec4, {Decoration.BuiltIn: BuiltIn.Position})
        loaded = self._value(Op.Load, vec4, source)
        self._body += _words(Op.Store, target, loaded)
        for varying in outputs:
            x, scalar = self._value(Op.CompositeExtract, float32, loaded, 0), varying.type.scalar
            parts = [self._hidden_zero(x, scalar) for _ in range(varying.type.size)]
            value = parts[0]
            if varying.type.is_vector:
                value = self._value(Op.CompositeConstruct, self._type_like(varying.type), *parts)
            self._body += _words(Op.Store, self._located(StorageClass.Output, varying), value)
        return self._module(ExecutionModel.Vertex)

    def fragment_shader(self, inputs: Sequence[Varying]) -> list[int]:
        boolean = self._type(Op.TypeBool)
        is_killed = self._null(boolean)
        for varying in inputs:
            type_, scalar = varying.type, varying.type.scalar
            variable = self._located(StorageClass.Input, varying)
            self._annotations += _words(Op.Decorate, variable, Decoration.Flat)
            loaded = self._value(Op.Load, self._type_like(type_), variable)
            is_zero = self._value(
                Op.FOrdEqual if scalar.is_float else Op.IEqual,
                self._type(Op.TypeVector, boolean, type_.count) if type_.is_vector else boolean,
                loaded,
                self._null(self._type_like(type_)),
            )
            if type_.is_vector:
                is_zero = self._value(Op.Any, boolean, is_zero)
            is_killed = self._value(Op.LogicalNotEqual, boolean, is_killed, is_zero)
        kill, merge = self._fresh(), self._fresh()
        self._body += _words(Op.SelectionMerge, merge, 0) + _words(
            Op.BranchConditional, is_killed, kill, merge
        )
        self._body += _words(Op.Label, kill) + _words(Op.Kill) + _words(Op.Label, merge)
        return self._module(ExecutionModel.Fragment)

    def _module(self, model: int) -> list[int]:
        main, void = self._fresh(), self._type(Op.TypeVoid)
        head = _words(Op.Function, void, main, 0, self._type(Op.TypeFunction, void))
        head += _words(Op.Label, self._fresh())
        is_16_bit = Capability.StorageInputOutput16 in self._capabilities
        words = [MAGIC, 0x10300 if is_16_bit else 0x10000, 0, self._bound, 0]
        for capability in self._capabilities:
            words += _words(Op.Capability, capability)
        words += _words(Op.MemoryModel, 0, 1)
        words += _words(Op.EntryPoint, model, main, *string_words("main"), *self._interface)
        if model == ExecutionModel.Fragment:
            words += _words(Op.ExecutionMode, main, ExecutionMode.OriginUpperLeft)
        tail = _words(Op.Return) + _words(Op.FunctionEnd)
        return words + self._annotations + self._globals + head + self._body + tail

    def _hidden_zero(self, x: int, scalar: Type) -> int:
        """`x` if that is far off the screen, and so zero. Each has its own bound, so no two are alike."""
        float32, type_, bound = self._type(Op.TypeFloat, 32), self._type_like(scalar), self._fresh()
        self._globals += _words(Op.Constant, float32, bound, *struct.unpack("<I", struct.pack("<f", bound)))
        is_far = self._value(Op.FOrdGreaterThan, self._type(Op.TypeBool), x, bound)
        value = self._value(Op.Select, float32, is_far, x, self._null(float32))
        if type_ == float32:
            return value
        return self._value(Op.FConvert if scalar.is_float else Op.ConvertFToS, type_, value)

    def _located(self, storage_class: int, varying: Varying) -> int:
        place = {Decoration.Location: varying.location, Decoration.Component: varying.component}
        return self._variable(storage_class, self._type_like(varying.type), place)

    def _type_like(self, other: Type) -> int:
        if other.is_vector:
            return self._type(Op.TypeVector, self._type_like(other.scalar), other.count)
        self._capabilities |= dict.fromkeys(_WIDTH_NEEDS.get((other.is_float, other.width), ()))
        if other.is_int:
            return self._type(Op.TypeInt, other.width, int(other.signed))
        return self._type(Op.TypeFloat, other.width)

    def _null(self, type_: int) -> int:
        result = self._fresh()
        self._globals += _words(Op.ConstantNull, type_, result)
        return result

    def _value(self, opcode: int, type_: int, *operands: int) -> int:
        result = self._fresh()
        self._body += _words(opcode, type_, result, *operands)
        return result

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
