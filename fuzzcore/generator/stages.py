"""What differs between stages: who an invocation is, and where its results go."""

import abc
from collections.abc import Sequence

from fuzzcore.generator.buffers import Buffer
from fuzzcore.generator.builder import Builder
from fuzzcore.generator.policy import Policy
from fuzzcore.generator.resources import STORAGE_FORMATS, STORED, UNWRITTEN, Resource, Slot
from fuzzcore.generator.types import FLOAT, UINT, vector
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

_RESULTS = {UINT: "bits", FLOAT: "floats"}


class Stage(abc.ABC):
    #: The module of a draw's other stage, once it is finished.
    partner: bytes | None = None

    def __init__(self, builder: Builder, policy: Policy) -> None:
        self.builder, self.policy = builder, policy
        #: The buffers that it keeps results in.
        self.buffers: list[Buffer] = []
        self._built_ins: dict[int, Id] = {}

    def built_in(self, built_in: int, type_: Type = UINT) -> Id:
        """Loads it."""
        builder = self.builder
        if built_in not in self._built_ins:
            self._built_ins[built_in] = builder.global_variable(StorageClass.Input, builder.type(type_))
            builder.decorate(self._built_ins[built_in], Decoration.BuiltIn, built_in)
        return builder.emit(Op.Load, type_, self._built_ins[built_in])

    @abc.abstractmethod
    def number(self) -> Id:
        """Emits the invocation's number, from 0."""

    def begin(self, number: Id) -> None:  # noqa: B027
        """At the start of the entry point."""

    def end(self) -> None:  # noqa: B027
        """At the end of the entry point."""

    def varying(self, type_: Type, samples: Sequence[Value]) -> Id | None:
        """Loads an input that an earlier stage gives, if there is room for one of this type."""
        return None

    @property
    def is_full(self) -> bool:
        return False

    def can_store(self, type_: Type) -> bool:
        """As bits. Scalars and vectors of `UINT` and `FLOAT` can always be stored."""
        return False

    @abc.abstractmethod
    def store(self, number: Id, type_: Type, value: Id, is_exact: bool) -> None:
        """In a new slot. One that is not exact holds floats of 32 bits."""

    @abc.abstractmethod
    def finish(self, entry: Id, binding: int) -> tuple[bytes, list[Resource], list[Slot]]:
        """After its `buffers` are finished. Gives the module, and other resources, from that binding on."""


class Compute(Stage):
    """A store to a place that differs by invocation takes a software driver ten times as long to compile as a
    write to a texel buffer. So only small programs of several invocations keep their results in blocks.
    """

    def __init__(self, builder: Builder, policy: Policy) -> None:
        super().__init__(builder, policy)
        records = policy.invocations if policy.invocations > 1 else 0
        #: For each type of word, its texel buffer and how many words each invocation has there.
        self._texels: dict[Type, tuple[Id, int]] = {}
        self._texel_slots: list[Slot] = []
        if not records or policy.size <= 12:
            self.buffers = [
                Buffer(builder, policy, n, "STORAGE_BUFFER", records, True) for n in _RESULTS.values()
            ]

    def number(self) -> Id:
        policy = self.policy
        if policy.groups == 1 and policy.rng.coin():
            return self.built_in(BuiltIn.LocalInvocationIndex)
        place = self.built_in(BuiltIn.GlobalInvocationId, vector(UINT, 3))
        return self.builder.emit(Op.CompositeExtract, UINT, place, 0)

    def can_store(self, type_: Type) -> bool:
        return bool(self.buffers) and self.buffers[0].can_hold(type_)

    def store(self, number: Id, type_: Type, value: Id, is_exact: bool) -> None:
        if not self.buffers:
            self._write_texels(number, type_, value)
            return
        builder, buffer = self.builder, self.buffers[0 if is_exact else 1]
        path = buffer.path(number, buffer.add(type_, None, alignment=4))
        builder.do(
            Op.Store, builder.emit_typed(Op.AccessChain, builder.pointer(buffer.storage, type_), *path), value
        )

    def _write_texels(self, number: Id, type_: Type, value: Id) -> None:
        builder, scalar, count = self.builder, type_.scalar, self.policy.invocations
        image_type = builder.shared_type(
            Op.TypeImage, builder.type(scalar), Dim.Buffer, 0, 0, 0, STORED, STORAGE_FORMATS[scalar, 1]
        )
        if scalar not in self._texels:
            builder.require(Capability.ImageBuffer)
            self._texels[scalar] = (builder.global_variable(StorageClass.UniformConstant, image_type), 0)
        variable, used = self._texels[scalar]
        self._texels[scalar] = (variable, used + type_.size)
        self._texel_slots.append(
            Slot(_RESULTS[scalar], tuple(range(4 * used * count, 4 * (used + 1) * count, 4)))
        )
        image = builder.emit_typed(Op.Load, image_type, variable)
        for n in range(type_.size):
            word = builder.emit(Op.CompositeExtract, scalar, value, n) if type_.is_vector else value
            builder.do(
                Op.ImageWrite,
                image,
                builder.emit(Op.IAdd, UINT, number, builder.number((used + n) * count)),
                word,
            )

    def finish(self, entry: Id, binding: int) -> tuple[bytes, list[Resource], list[Slot]]:
        builder, resources = self.builder, list[Resource]()
        for number, (scalar, (variable, used)) in enumerate(self._texels.items(), binding):
            builder.bind(variable, number)
            builder.decorate(variable, Decoration.NonReadable)
            data, format_ = (
                bytes([UNWRITTEN]) * 4 * used * self.policy.invocations,
                "R32_SFLOAT" if scalar.is_float else "R32_UINT",
            )
            words = tuple(range(0, len(data), 4))
            resources.append(
                Resource(
                    _RESULTS[scalar], "STORAGE_TEXEL_BUFFER", data, number, scalar.is_float, words, format_
                )
            )
        slots = [Slot(b.name, b.starts(n)) for b in self.buffers for n in range(len(b.members))]
        size = (ExecutionMode.LocalSize, self.policy.local_size, 1, 1)
        return builder.finish(ExecutionModel.GLCompute, entry, [size]), resources, slots + self._texel_slots
