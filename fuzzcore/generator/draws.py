"""The vertex and fragment stages. Each invocation has a triangle of its own, which covers one pixel."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

from fuzzcore.expressions import types
from fuzzcore.expressions.types import FLOAT, UINT, VOID, vector
from fuzzcore.generator.builder import Builder
from fuzzcore.generator.mix import Mix
from fuzzcore.generator.resources import UNWRITTEN, Resource, Slot
from fuzzcore.generator.stages import Stage
from fuzzcore.interpreter.storage import Codec
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.enums import BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

#: Vulkan's least limits.
_ATTACHMENTS, _VARYINGS = 4, 14
_VEC4 = vector(FLOAT, 4)
_ORIGIN = [(ExecutionMode.OriginUpperLeft,)]


class _Packed(NamedTuple):
    type: Type
    location: int
    component: int


class _Locations:
    """Packs scalars and vectors of 32 bits. The components of one location have one type."""

    def __init__(self, count: int, may_share: bool = True) -> None:
        self._count, self._room = count, 4 if may_share else 0
        self.scalars: list[Type] = []
        self.used: list[int] = []
        self.packed: list[_Packed] = []

    @property
    def is_full(self) -> bool:
        return len(self.used) == self._count and min(self.used) >= 3

    def allocate(self, type_: Type) -> _Packed | None:
        alike = (n for n, scalar in enumerate(self.scalars) if scalar is type_.scalar)
        fitting = (n for n in alike if self.used[n] + type_.size <= self._room)
        location = next(fitting, len(self.used))
        if location == self._count:
            return None
        if location == len(self.used):
            self.scalars.append(type_.scalar)
            self.used.append(0)
        self.packed.append(_Packed(type_, location, self.used[location]))
        self.used[location] += type_.size
        return self.packed[-1]


def _declare(builder: Builder, storage: int, packed: _Packed, is_flat: bool) -> Id:
    id_ = builder.global_variable(storage, builder.type(packed.type))
    builder.decorate(id_, Decoration.Location, packed.location)
    if packed.component:
        builder.decorate(id_, Decoration.Component, packed.component)
    if is_flat:
        builder.decorate(id_, Decoration.Flat)
    return id_


def _pass_position(builder: Builder) -> None:
    source = _declare(builder, StorageClass.Input, _Packed(_VEC4, 0, 0), False)
    position = builder.global_variable(StorageClass.Output, builder.type(_VEC4))
    builder.decorate(position, Decoration.BuiltIn, BuiltIn.Position)
    builder.do(Op.Store, position, builder.emit(Op.Load, _VEC4, source))


class _Draw(Stage):
    def __init__(self, builder: Builder, mix: Mix) -> None:
        super().__init__(builder, mix)
        self._results = _Locations(_ATTACHMENTS)
        self._refusals, self._is_packed = 0, "interface.packed" in mix.rates
        self._outputs: dict[_Packed, Id] = {}

    @property
    def is_full(self) -> bool:
        return self._results.is_full or self._refusals > 2

    def store(
        self, number: Id, type_: Type, value: Id, values: Sequence[Value] | None, is_counted: bool
    ) -> None:
        """A value that there is no room for stays in the module, unused."""
        builder, packed = self.builder, self._results.allocate(type_)
        if packed is None:
            self._refusals += 1
            return
        self.slots.append(Slot(f"color{packed.location}", 4 * packed.component, type_, values, is_counted))
        if self._is_packed or type_.size == 4:
            builder.do(Op.Store, self._output(packed), value)
            return
        whole = self._output(_Packed(vector(type_.scalar, 4), packed.location, 0))
        pointer = builder.pointer(StorageClass.Output, type_.scalar)
        for n in range(type_.size):
            part = builder.emit(Op.CompositeExtract, type_.scalar, value, n) if type_.is_vector else value
            place = builder.emit_typed(Op.AccessChain, pointer, whole, builder.number(packed.component + n))
            builder.do(Op.Store, place, part)

    def _output(self, packed: _Packed) -> Id:
        """It is written first of all, since no path may leave it undefined."""
        if packed not in self._outputs:
            builder, type_ = self.builder, packed.type
            self.mix.use(*["interface.packed"] * bool(packed.component))
            self._outputs[packed] = _declare(builder, StorageClass.Output, packed, self.mix.stage == "VERTEX")
            blank = types.filled(type_, lambda scalar: Codec.of(scalar).decode(bytes([UNWRITTEN] * 4)))
            builder.do_first(Op.Store, self._outputs[packed], builder.constant(type_, blank))
        return self._outputs[packed]

    def end(self) -> None:
        """Fills each location up, so that no channel is undefined."""
        for location, scalar in enumerate(self._results.scalars) if self._is_packed else ():
            for component in range(self._results.used[location], 4):
                self._output(_Packed(scalar, location, component))

    def _attachments(self) -> list[Resource]:
        count, results = self.mix.invocations, self._results
        corners = [
            (2 * (n + x) / count - 1, y, 0, 1) for n in range(count) for x, y in ((0, -1), (1, -1), (0.5, 1))
        ]
        positions = b"".join(struct.pack("<4f", *corner) for corner in corners)
        resources = [Resource("positions", "POSITIONS", positions, 0, True, format="R32G32B32A32_SFLOAT")]
        for location, scalar in enumerate(results.scalars):
            format_ = f"R32G32B32A32_{'SFLOAT' if scalar.is_float else 'UINT'}"
            data, words = bytes([UNWRITTEN]) * 16 * count, (0, 4, 8, 12)
            resources.append(
                Resource(
                    f"color{location}",
                    "COLOR",
                    data,
                    location,
                    scalar.is_float,
                    words,
                    format_,
                    (count, 1, 1),
                    stride=16,
                )
            )
        return resources


class Vertex(_Draw):
    """Its results are flat outputs, which the fragment shader copies."""

    def number(self) -> Id:
        return self.builder.emit(Op.UDiv, UINT, self.built_in(BuiltIn.VertexIndex), self.builder.number(3))

    def begin(self, number: Id) -> None:
        _pass_position(self.builder)

    def finish(self, entry: Id, binding: int) -> tuple[bytes, list[Resource]]:
        resources = self._attachments()
        copier = Builder(0)
        main, _ = copier.begin_function(VOID, ())
        for packed in self._outputs:
            value = copier.emit(Op.Load, packed.type, _declare(copier, StorageClass.Input, packed, True))
            copier.do(Op.Store, _declare(copier, StorageClass.Output, packed, False), value)
        copier.do(Op.Return)
        copier.end_function()
        self.partner = copier.finish(ExecutionModel.Fragment, main, _ORIGIN)
        return self.builder.finish(ExecutionModel.Vertex, entry), resources


class Fragment(_Draw):
    """It is numbered by its pixel or by its triangle, and never both: they differ in a helper."""

    def __init__(self, builder: Builder, mix: Mix) -> None:
        super().__init__(builder, mix)
        self._inputs = _Locations(_VARYINGS if mix.rng.percent(70) else 0, self._is_packed)
        self._given: list[Sequence[Value]] = []
        self._number = self._input(UINT, range(mix.invocations))

    def _input(self, type_: Type, values: Sequence[Value]) -> Id | None:
        packed = self._inputs.allocate(type_)
        if packed is None:
            return None
        self._given.append(values)
        self.mix.use(*["interface.packed"] * bool(packed.component))
        return _declare(self.builder, StorageClass.Input, packed, True)

    def number(self) -> Id:
        builder = self.builder
        if self._number:
            return builder.emit(Op.Load, UINT, self._number)
        return builder.emit(Op.ConvertFToU, UINT, self.built_in(BuiltIn.FragCoord, _VEC4))

    def varying(self, type_: Type, values: Sequence[Value]) -> Id | None:
        is_plain = type_.is_scalar_or_vector and type_.scalar.width == 32
        variable = self._input(type_, values) if is_plain else None
        return variable and self.builder.emit(Op.Load, type_, variable)

    def finish(self, entry: Id, binding: int) -> tuple[bytes, list[Resource]]:
        resources = self._attachments()
        feeder = Vertex(Builder(0), self.mix)
        builder = feeder.builder
        main, _ = builder.begin_function(VOID, ())
        number = feeder.number()
        feeder.begin(number)
        for packed, values in zip(self._inputs.packed, self._given, strict=True):
            table_type = types.array(packed.type, self.mix.invocations)
            table = builder.local_variable(table_type, builder.constant(table_type, tuple(values)))
            entry_pointer = builder.pointer(StorageClass.Function, packed.type)
            value = builder.emit(
                Op.Load, packed.type, builder.emit_typed(Op.AccessChain, entry_pointer, table, number)
            )
            builder.do(Op.Store, _declare(builder, StorageClass.Output, packed, True), value)
        builder.do(Op.Return)
        builder.end_function()
        self.partner = builder.finish(ExecutionModel.Vertex, main)
        return self.builder.finish(ExecutionModel.Fragment, entry, _ORIGIN), resources
