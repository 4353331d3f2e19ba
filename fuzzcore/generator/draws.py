"""The vertex and fragment stages. Each invocation has a triangle of its own, which covers one pixel."""

import struct
from collections.abc import Iterable, Sequence

from fuzzcore.expressions import types
from fuzzcore.expressions.types import FLOAT, UINT, VOID, vector
from fuzzcore.generator.builder import Builder
from fuzzcore.generator.mix import Mix
from fuzzcore.generator.resources import UNWRITTEN, Resource, Slot
from fuzzcore.generator.stages import Stage
from fuzzcore.generator.varyings import Locations, Varying, declare
from fuzzcore.interpreter.storage import Codec
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.enums import BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

#: Vulkan's least limits.
_ATTACHMENTS, VARYINGS = 4, 14
VEC4 = vector(FLOAT, 4)
_ORIGIN = [(ExecutionMode.OriginUpperLeft,)]


class Draw(Stage):
    def __init__(self, builder: Builder, mix: Mix, varyings: int = 0) -> None:
        """`varyings` is how many locations its inputs from an earlier stage may take."""
        super().__init__(builder, mix)
        self._results = Locations(_ATTACHMENTS)
        self._refusals, self._is_packed = 0, "interface.packed" in mix.rates
        self._inputs = Locations(varyings, self._is_packed)
        self._outputs: dict[Varying, Id] = {}
        #: What each invocation gets in each input.
        self._given: dict[Varying, Sequence[Value]] = {}

    @property
    def is_full(self) -> bool:
        return self._results.is_full or self._refusals > 2

    def varying(self, type_: Type, values: Sequence[Value]) -> Id | None:
        builder, mix, width = self.builder, self.mix, type_.scalar.width
        is_narrow = width == 16 and "interface.narrow" in mix.rates
        if not (type_.is_scalar_or_vector and (width == 32 or is_narrow)):
            return None
        is_array = mix.allows("type.array") and mix.rng.percent(mix.rates.get("interface.array", 0))
        whole = types.array(type_, 2) if is_array else type_
        given = list(zip(values[::-1], values, strict=True)) if is_array else values
        if (pointer := self._input(whole, given)) is None:
            return None
        mix.use(*["interface.narrow"] * is_narrow, *["interface.array"] * is_array)
        if is_array:
            element = builder.pointer(StorageClass.Input, type_)
            pointer = builder.emit_typed(Op.AccessChain, element, pointer, builder.number(1))
        return builder.emit(Op.Load, type_, pointer)

    def _input(self, type_: Type, values: Sequence[Value]) -> Id | None:
        """A pointer to a new one, if there is room."""
        if (varying := self._inputs.allocate(type_)) is None:
            return None
        self._given[varying] = values
        self.mix.use(*["interface.packed"] * bool(varying.component))
        return self.input_at(varying)

    def input_at(self, varying: Varying) -> Id:
        return declare(self.builder, StorageClass.Input, varying, is_flat=True)

    def store(
        self, number: Id, type_: Type, value: Id, values: Sequence[Value] | None, is_counted: bool
    ) -> None:
        """A value that there is no room for stays in the module, unused."""
        builder, varying = self.builder, self._results.allocate(type_)
        if varying is None:
            self._refusals += 1
            return
        self.slots.append(Slot(f"color{varying.location}", 4 * varying.component, type_, values, is_counted))
        if self._is_packed or type_.size == 4:
            self.mix.use(*["interface.packed"] * bool(varying.component))
            builder.do(Op.Store, self.output_at(varying), value)
            return
        whole = self.output_at(Varying(vector(type_.scalar, 4), varying.location))
        pointer = builder.pointer(StorageClass.Output, type_.scalar)
        for n in range(type_.size):
            part = builder.emit(Op.CompositeExtract, type_.scalar, value, n) if type_.is_vector else value
            place = builder.emit_typed(Op.AccessChain, pointer, whole, builder.number(varying.component + n))
            builder.do(Op.Store, place, part)

    def output_at(self, varying: Varying) -> Id:
        """It is written first of all, since no path may leave it undefined."""
        if varying not in self._outputs:
            builder, type_ = self.builder, varying.type
            self._outputs[varying] = declare(builder, StorageClass.Output, varying, isinstance(self, Vertex))
            blank = types.filled(type_, lambda s: Codec.of(s).decode(bytes([UNWRITTEN] * (s.width // 8))))
            builder.do_first(Op.Store, self._outputs[varying], builder.constant(type_, blank))
        return self._outputs[varying]

    def end(self) -> None:
        """Fills each location up, so that no channel is undefined."""
        for location, scalar in enumerate(self._results.scalars) if self._is_packed else ():
            for component in range(self._results.used[location], 4):
                self.mix.use("interface.packed")
                self.output_at(Varying(scalar, location, component))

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
            about = (f"color{location}", "COLOR", data, location, scalar.is_float, words, format_)
            resources.append(Resource(*about, (count, 1, 1), stride=16))  # type: ignore[arg-type]
        return resources

    def _feeder(self) -> bytes:
        """The vertex shader that gives it its inputs."""
        feeder = Vertex(builder := Builder(0), self.mix)
        main, _ = builder.begin_function(VOID, ())
        feeder.begin(number := feeder.number())
        for varying, values in self._given.items():
            table_type = types.array(varying.type, self.mix.invocations)
            table = builder.local_variable(table_type, builder.constant(table_type, tuple(values)))
            entry = builder.pointer(StorageClass.Function, varying.type)
            value = builder.emit(
                Op.Load, varying.type, builder.emit_typed(Op.AccessChain, entry, table, number)
            )
            builder.do(Op.Store, declare(builder, StorageClass.Output, varying, is_flat=True), value)
        builder.do(Op.Return)
        builder.end_function()
        return builder.finish(ExecutionModel.Vertex, main)


def copier(varyings: Iterable[Varying]) -> bytes:
    """The fragment shader that takes an earlier stage's results to the attachments."""
    builder = Builder(0)
    main, _ = builder.begin_function(VOID, ())
    for varying in varyings:
        value = builder.emit(Op.Load, varying.type, declare(builder, StorageClass.Input, varying, True))
        builder.do(Op.Store, declare(builder, StorageClass.Output, varying), value)
    builder.do(Op.Return)
    builder.end_function()
    return builder.finish(ExecutionModel.Fragment, main, _ORIGIN)


class Vertex(Draw):
    """Its results are flat outputs, which the fragment shader copies."""

    def number(self) -> Id:
        return self.builder.emit(Op.UDiv, UINT, self.built_in(BuiltIn.VertexIndex), self.builder.number(3))

    def begin(self, number: Id) -> None:
        builder = self.builder
        source = declare(builder, StorageClass.Input, Varying(VEC4, 0))
        position = builder.global_variable(StorageClass.Output, builder.type(VEC4))
        builder.decorate(position, Decoration.BuiltIn, BuiltIn.Position)
        builder.do(Op.Store, position, builder.emit(Op.Load, VEC4, source))

    def finish(self, entry: Id, binding: int) -> tuple[bytes, list[Resource]]:
        self.partners["FRAGMENT"] = copier(self._outputs)
        return self.builder.finish(ExecutionModel.Vertex, entry), self._attachments()


class Fragment(Draw):
    """It is numbered by its pixel or by its triangle, and never both: they differ in a helper."""

    def __init__(self, builder: Builder, mix: Mix) -> None:
        is_fed = any(name.startswith("interface.") for name in mix.wanted) or mix.rng.percent(70)
        super().__init__(builder, mix, VARYINGS * is_fed)
        self._number = self._input(UINT, range(mix.invocations))

    def number(self) -> Id:
        builder = self.builder
        if self._number:
            return builder.emit(Op.Load, UINT, self._number)
        return builder.emit(Op.ConvertFToU, UINT, self.built_in(BuiltIn.FragCoord, VEC4))

    def finish(self, entry: Id, binding: int) -> tuple[bytes, list[Resource]]:
        self.partners["VERTEX"] = self._feeder()
        return self.builder.finish(ExecutionModel.Fragment, entry, _ORIGIN), self._attachments()
