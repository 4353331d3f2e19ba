"""What differs between stages: who an invocation is, and where its results go."""

import abc
from collections.abc import Sequence

from fuzzcore.generator.buffers import Buffer
from fuzzcore.generator.builder import Builder
from fuzzcore.generator.policy import Policy
from fuzzcore.generator.resources import Resource, Slot
from fuzzcore.generator.types import UINT, vector
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.enums import BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type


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
    def finish(self, entry: Id) -> tuple[bytes, list[Resource], list[Slot]]:
        """After its `buffers` are finished. Gives the module, and the resources that are no buffers."""


class Compute(Stage):
    def __init__(self, builder: Builder, policy: Policy) -> None:
        super().__init__(builder, policy)
        records = policy.invocations if policy.invocations > 1 else 0
        self.buffers = [
            Buffer(builder, policy, n, "STORAGE_BUFFER", records, True) for n in ("bits", "floats")
        ]

    def number(self) -> Id:
        policy = self.policy
        if policy.groups == 1 and policy.rng.coin():
            return self.built_in(BuiltIn.LocalInvocationIndex)
        place = self.built_in(BuiltIn.GlobalInvocationId, vector(UINT, 3))
        return self.builder.emit(Op.CompositeExtract, UINT, place, 0)

    def can_store(self, type_: Type) -> bool:
        return self.buffers[0].can_hold(type_)

    def store(self, number: Id, type_: Type, value: Id, is_exact: bool) -> None:
        builder, buffer = self.builder, self.buffers[0 if is_exact else 1]
        path = buffer.path(number, buffer.add(type_, None, alignment=4))
        builder.do(
            Op.Store, builder.emit_typed(Op.AccessChain, builder.pointer(buffer.storage, type_), *path), value
        )

    def finish(self, entry: Id) -> tuple[bytes, list[Resource], list[Slot]]:
        slots = [Slot(b.name, b.starts(n)) for b in self.buffers for n in range(len(b.members))]
        size = (ExecutionMode.LocalSize, self.policy.local_size, 1, 1)
        return self.builder.finish(ExecutionModel.GLCompute, entry, [size]), [], slots
