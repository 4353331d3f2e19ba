"""What differs between stages: who an invocation is, and where its results go."""

import abc
import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass, field

from fuzzcore.expressions.operations import NAMED
from fuzzcore.expressions.types import FLOAT, UINT, vector
from fuzzcore.generator.buffers import Buffer
from fuzzcore.generator.builder import Builder
from fuzzcore.generator.mix import Mix
from fuzzcore.generator.resources import STORAGE_FORMATS, STORED, UNWRITTEN, Resource, Slot
from fuzzcore.interpreter.float_controls import name_of, width_of
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.enums import (
    BuiltIn,
    Capability,
    Decoration,
    Dim,
    ExecutionMode,
    ExecutionModel,
    Op,
    StorageClass,
)
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

#: Vulkan's least limit on a texel buffer.
MOST_TEXELS = 1 << 16
_RESULTS = {UINT: "bits", FLOAT: "floats"}


class Stage(abc.ABC):
    def __init__(self, builder: Builder, mix: Mix) -> None:
        self.builder, self.mix = builder, mix
        #: The buffers that it keeps results in.
        self.buffers: list[Buffer] = []
        self.slots: list[Slot] = []
        #: The modules of a draw's other stages, once it is finished.
        self.partners: dict[str, bytes] = {}
        self._built_ins: dict[int, Id] = {}

    def built_in(self, built_in: int, type_: Type = UINT) -> Id:
        """Loads it, or the first component of a vector."""
        builder = self.builder
        if built_in not in self._built_ins:
            self._built_ins[built_in] = builder.global_variable(StorageClass.Input, builder.type(type_))
            builder.decorate(self._built_ins[built_in], Decoration.BuiltIn, built_in)
        pointer = self._built_ins[built_in]
        if type_.is_vector:
            first = builder.pointer(StorageClass.Input, type_.scalar)
            pointer = builder.emit_typed(Op.AccessChain, first, pointer, builder.number(0))
        return builder.emit(Op.Load, type_.scalar, pointer)

    @abc.abstractmethod
    def number(self) -> Id:
        """Emits the invocation's number, from 0."""

    def begin(self, number: Id) -> None:  # noqa: B027
        """At the start of the entry point."""

    def end(self) -> None:  # noqa: B027
        """At the end of the entry point."""

    def varying(self, type_: Type, values: Sequence[Value]) -> Id | None:
        """Loads an input that an earlier stage gives, if there is room for one of this type."""
        return None

    @property
    def is_full(self) -> bool:
        return False

    def can_store(self, type_: Type) -> bool:
        return type_.scalar in _RESULTS

    @abc.abstractmethod
    def store(
        self, number: Id, type_: Type, value: Id, values: Sequence[Value] | None, is_counted: bool
    ) -> None:
        """In a new slot. Floats of 32 bits are held to their bounds, and anything else to its bits."""

    @abc.abstractmethod
    def finish(self, entry: Id, binding: int) -> tuple[bytes, list[Resource]]:
        """After its `buffers` are finished. Gives the module, and other resources, from that binding on."""


@dataclass
class _Texels:
    variable: Id
    #: The constant that will be the number of words in a row, and how many there are so far.
    length: Id
    used: int = 0
    #: Where the invocation's row starts, by its number in each function.
    starts: dict[Id, Id] = field(default_factory=dict)


class Compute(Stage):
    """A store to a place that differs by invocation takes a software driver ten times as long to compile as a
    write to a texel buffer. So where those work, only small programs keep such results in blocks.
    """

    def __init__(self, builder: Builder, mix: Mix) -> None:
        super().__init__(builder, mix)
        records = mix.invocations if mix.invocations > 1 else 0
        self._texels: dict[Type, _Texels] = {}
        is_quicker = "results.texel_buffer" in mix.wanted or (records and mix.size > 12)
        is_indexed = all(mix.takes(NAMED[name], UINT, UINT, UINT) for name in ("IAdd", "IMul"))
        uses_texels = "results.texel_buffer" in mix.rates and is_quicker and is_indexed
        if mix.allows("results.storage_buffer") and not uses_texels:
            self.buffers = [
                Buffer(builder, mix, n, "STORAGE_BUFFER", records, True) for n in _RESULTS.values()
            ]

    def number(self) -> Id:
        if self.mix.groups == 1 and self.mix.rng.coin():
            return self.built_in(BuiltIn.LocalInvocationIndex)
        return self.built_in(BuiltIn.GlobalInvocationId, vector(UINT, 3))

    def can_store(self, type_: Type) -> bool:
        if self.buffers:
            return self.buffers[0].can_hold(type_)
        is_split = type_.is_scalar or self.mix.takes(NAMED["CompositeExtract"], type_.scalar, type_)
        has_room = (self._texels[type_.scalar].used if type_.scalar in self._texels else 0) + type_.size
        return super().can_store(type_) and is_split and has_room * self.mix.invocations <= MOST_TEXELS

    def store(
        self, number: Id, type_: Type, value: Id, values: Sequence[Value] | None, is_counted: bool
    ) -> None:
        name = _RESULTS[FLOAT if type_.scalar is FLOAT else UINT]
        self.mix.use(f"results.{'storage' if self.buffers else 'texel'}_buffer")
        if self.buffers:
            builder, buffer = self.builder, self.buffers[type_.scalar is FLOAT]
            path = buffer.path(number, buffer.add(type_, None, alignment=4))
            pointer = builder.emit_typed(Op.AccessChain, builder.pointer(buffer.storage, type_), *path)
            builder.do(Op.Store, pointer, value)
            offset = buffer.offsets[-1]
        else:
            offset = self._write_texels(number, type_, value)
        self.slots.append(Slot(name, offset, type_, values, is_counted))

    def _write_texels(self, number: Id, type_: Type, value: Id) -> int:
        """Gives their offset in a row."""
        builder, scalar = self.builder, type_.scalar
        image_type = builder.shared_type(
            Op.TypeImage, builder.type(scalar), Dim.Buffer, 0, 0, 0, STORED, STORAGE_FORMATS[scalar, 1]
        )
        if scalar not in self._texels:
            builder.require(Capability.ImageBuffer)
            variable = builder.global_variable(StorageClass.UniformConstant, image_type)
            self._texels[scalar] = _Texels(variable, builder.fresh(UINT))
        texels = self._texels[scalar]
        if number not in texels.starts:
            with builder.in_prologue():
                texels.starts[number] = builder.emit(Op.IMul, UINT, number, texels.length)
        image = builder.emit_typed(Op.Load, image_type, texels.variable)
        for n in range(type_.size):
            word = builder.emit(Op.CompositeExtract, scalar, value, n) if type_.is_vector else value
            place = builder.emit(Op.IAdd, UINT, texels.starts[number], builder.number(texels.used + n))
            builder.do(Op.ImageWrite, image, place, word)
        texels.used += type_.size
        return 4 * (texels.used - type_.size)

    def finish(self, entry: Id, binding: int) -> tuple[bytes, list[Resource]]:
        builder, resources = self.builder, list[Resource]()
        for number, (scalar, texels) in enumerate(self._texels.items(), binding):
            builder.declare(Op.Constant, UINT, texels.used, id_=texels.length)
            builder.bind(texels.variable, number)
            builder.decorate(texels.variable, Decoration.NonReadable)
            stride, format_ = 4 * texels.used, "R32_SFLOAT" if scalar.is_float else "R32_UINT"
            data, words = bytes([UNWRITTEN]) * stride * self.mix.invocations, tuple(range(0, stride, 4))
            resource = Resource(
                _RESULTS[scalar], "STORAGE_TEXEL_BUFFER", data, number, scalar.is_float, words, format_
            )
            resources.append(dataclasses.replace(resource, stride=stride, has_any_length=True))
        if control := self.mix.float_control:
            builder.control_floats(control)
            self.mix.use(f"mode.{name_of(control)}.f{width_of(control)}")
        size = (ExecutionMode.LocalSize, self.mix.local_size, 1, 1)
        return builder.finish(ExecutionModel.GLCompute, entry, [size]), resources
