"""Values that we know and a compiler does not: those of uniforms, push constants, buffers and varyings."""

from collections.abc import Callable, Sequence

from fuzzcore.generator import types
from fuzzcore.generator.buffers import Buffer
from fuzzcore.generator.expressions import Expression
from fuzzcore.generator.places import Memory, Place
from fuzzcore.generator.stages import Stage
from fuzzcore.generator.types import FLOAT, UINT, Draw, filled, like, vector
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

#: By type, and by whether all invocations have the same value.
Pool = dict[tuple[Type, bool], list[Expression]]

_POOL_SIZE = 5


class Inputs:
    """A value gets its member only when it is used, so an expression that is given up leaves no trace."""

    def __init__(self, stage: Stage, memory: Memory, number: Callable[[], Id]) -> None:
        builder, policy = stage.builder, stage.policy
        self._stage, self._builder, self._policy, self._rng = stage, builder, policy, policy.rng
        self._memory, self._number = memory, number
        # Vulkan promises four storage buffers, and results and mutable memory take three.
        is_own_stored = self._rng.coin()
        self.push = Buffer(builder, policy, "push", "PUSH_CONSTANT")
        self.uniforms = Buffer(builder, policy, "uniforms", "UNIFORM_BUFFER")
        shared = Buffer(
            builder, policy, "shared_inputs", "UNIFORM_BUFFER" if is_own_stored else "STORAGE_BUFFER"
        )
        own_kind = "STORAGE_BUFFER" if is_own_stored else "UNIFORM_BUFFER"
        self._own = Buffer(builder, policy, "own_inputs", own_kind, policy.invocations)  # type: ignore[arg-type]
        self.buffers = [self.push, self.uniforms, shared, self._own]
        self._shared = self._rng.choice(([self.uniforms], [self.push, self.uniforms], self.buffers[:3]))

    def value(self, type_: Type, draw: Draw, is_uniform: bool) -> Expression:
        samples = [filled(type_, draw) for _ in range(1 if is_uniform else self._policy.invocations)]
        return Expression(type_, samples, lambda: self._load(type_, samples, len(samples) == 1))

    def pooled(self, pool: Pool, type_: Type, draw: Draw, is_uniform: bool) -> Expression:
        """One of a few that the function loads at its start. Loads are slow to compile."""
        values = pool.setdefault((type_, is_uniform or self._policy.invocations == 1), [])
        n = self._rng.below(_POOL_SIZE if type_.is_scalar else 2)
        if n < len(values):
            return values[n]
        fresh = self.value(type_, draw, is_uniform)

        def load() -> Id:
            with self._builder.in_prologue():
                return self._load(type_, fresh.samples, fresh.is_uniform)

        values.append(Expression(type_, fresh.samples, load))
        return values[-1]

    def table(self, type_: Type, draw: Draw) -> Place | None:
        """An input to load parts of, if a buffer can hold it."""
        buffer = self._rng.choice(self.buffers[1:])
        if not buffer.can_hold(type_):
            return None
        return self._place(buffer, type_, [filled(type_, draw) for _ in range(max(1, buffer.records))])

    def _place(self, buffer: Buffer, type_: Type, samples: Sequence[Value]) -> Place:
        member = buffer.add(type_, samples)
        return Place(
            buffer.members[member].type, buffer.storage, lambda: buffer.path(self._number(), member), samples
        )

    def _load(self, type_: Type, samples: Sequence[Value], is_uniform: bool) -> Id:
        builder = self._builder
        if not is_uniform and (varying := self._stage.varying(type_, samples)):
            return varying
        if not is_uniform and type_.is_scalar and self._rng.percent(self._policy.pooled):
            everyones = self._load(vector(type_, len(samples)), [tuple(samples)], True)
            return builder.emit(Op.VectorExtractDynamic, type_, everyones, self._number())
        for buffer in self._rng.shuffled(self._shared) if is_uniform else (self._own,):
            if buffer.can_hold(type_) and (type_.scalar.is_scalar or builder.version >= 4):
                return self._memory.load(self._place(buffer, type_, samples))
        if not type_.is_scalar_or_vector:
            parts = [
                self._load(type_.component(n), [s[n] for s in samples], is_uniform)
                for n in range(type_.count)
            ]
            return builder.emit(Op.CompositeConstruct, type_, *parts)
        if type_.scalar.width >= 32:
            return self._from_constants(type_, samples)
        return self._narrowed(type_, samples, is_uniform)

    def _from_constants(self, type_: Type, samples: Sequence[Value]) -> Id:
        """For when the buffers are full."""
        builder, table = self._builder, types.array(type_, len(samples))
        if len(samples) == 1:
            return builder.constant(type_, samples[0])
        path = (builder.local_variable(table, builder.constant(table, tuple(samples))), self._number())
        return self._memory.load(Place(type_, StorageClass.Function, lambda: path))

    def _narrowed(self, type_: Type, samples: Sequence[Value], is_uniform: bool) -> Id:
        """For a type that no buffer can hold. It is loaded at 32 bits."""
        builder, scalar = self._builder, type_.scalar
        wide = like(type_, FLOAT if scalar.is_float else UINT)
        loaded = self._load(wide, samples, is_uniform)
        if scalar.is_bool:
            return builder.emit(
                Op.INotEqual, type_, loaded, builder.constant(wide, types.filled(wide, lambda _: 0))
            )
        return builder.emit(
            Op.FConvert if scalar.is_float else Op.SConvert if scalar.signed else Op.UConvert, type_, loaded
        )
