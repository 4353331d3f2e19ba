"""The vertex and fragment shaders that complete a pipeline."""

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
from harness.model.shader import Code
from harness.readers.pipelines.guesses import Guess
from harness.readers.reflection import Varying

_WIDTH_NEEDS = {
    (True, 16): (Capability.Float16, Capability.StorageInputOutput16),
    (True, 64): (Capability.Float64,),
    (False, 16): (Capability.Int16, Capability.StorageInputOutput16),
    (False, 64): (Capability.Int64,),
}


def passthrough(outputs: Sequence[Varying] = (), guess: Guess | None = None) -> Code:
    """A vertex shader that takes the position from location 0. Its outputs are the guess's, or else zero.

    No compiler can tell their values, or it would fold away the fragment shader that reads them.
    """
    return _code(_Builder().vertex_shader(outputs, guess))


def sink(inputs: Sequence[Varying]) -> Code:
    """A fragment shader that depends on each input, so that no compiler drops the code that makes them."""
    return _code(_Builder().fragment_shader(inputs))


def capture(inputs: Sequence[Varying]) -> Code:
    """A fragment shader that writes its nth input, as floats, to the nth column of pixels."""
    return _code(_Builder().capturing_shader(inputs))


def _code(words: list[int]) -> Code:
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

    def vertex_shader(self, outputs: Sequence[Varying], guess: Guess | None) -> list[int]:
        float32 = self._type(Op.TypeFloat, 32)
        vec4 = self._type(Op.TypeVector, float32, 4)
        source = self._variable(StorageClass.Input, vec4, {Decoration.Location: 0})
        target = self._variable(StorageClass.Output, vec4, {Decoration.BuiltIn: BuiltIn.Position})
        loaded = self._value(Op.Load, vec4, source)
        self._body += _words(Op.Store, target, loaded)
        at = [self._value(Op.CompositeExtract, float32, loaded, n) for n in range(2 if outputs else 0)]
        for varying in outputs:
            scalar = varying.type.scalar
            planes = [guess.plane(scalar) if guess else (0, 0, 0) for _ in range(varying.type.size)]
            parts = [self._hidden(at, scalar, *plane) for plane in planes]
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

    def capturing_shader(self, inputs: Sequence[Varying]) -> list[int]:
        float32, boolean = self._type(Op.TypeFloat, 32), self._type(Op.TypeBool)
        vec4 = self._type(Op.TypeVector, float32, 4)
        place = self._variable(StorageClass.Input, vec4, {Decoration.BuiltIn: BuiltIn.FragCoord})
        x = self._value(Op.CompositeExtract, float32, self._value(Op.Load, vec4, place), 0)
        color = [self._float(0)] * 4
        for column, varying in enumerate(inputs):
            type_, variable = varying.type, self._located(StorageClass.Input, varying)
            self._annotations += _words(Op.Decorate, variable, Decoration.Flat)
            loaded = self._value(Op.Load, self._type_like(type_), variable)
            is_here = self._value(Op.FOrdEqual, boolean, x, self._float(column + 0.5))
            for n in range(type_.size):
                part, scalar = loaded, self._type_like(type_.scalar)
                if type_.is_vector:
                    part = self._value(Op.CompositeExtract, scalar, loaded, n)
                if scalar != float32:
                    part = self._value(
                        Op.FConvert if type_.scalar.is_float else Op.ConvertSToF, float32, part
                    )
                color[n] = self._value(Op.Select, float32, is_here, part, color[n])
        output = self._variable(StorageClass.Output, vec4, {Decoration.Location: 0})
        whole = self._value(Op.CompositeConstruct, vec4, *color)
        self._body += _words(Op.Store, output, whole)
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

    def _hidden(self, at: Sequence[int], scalar: Type, level: float, *slopes: float) -> int:
        """`level`, unless the vertex is far off the screen. Each has its own bound, so no two are alike."""
        float32, type_ = self._type(Op.TypeFloat, 32), self._type_like(scalar)
        is_far = self._value(Op.FOrdGreaterThan, self._type(Op.TypeBool), at[0], self._float(self._bound))
        value = self._value(Op.Select, float32, is_far, at[0], self._float(level))
        for x, slope in zip(at, slopes, strict=True):
            if slope:
                rise = self._value(Op.FMul, float32, x, self._float(slope))
                value = self._value(Op.FAdd, float32, value, rise)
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

    def _float(self, number: float) -> int:
        float32, result = self._type(Op.TypeFloat, 32), self._fresh()
        self._globals += _words(Op.Constant, float32, result, *struct.unpack("<I", struct.pack("<f", number)))
        return result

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
