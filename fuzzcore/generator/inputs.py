"""Values that we know and a compiler does not: those of uniforms, push constants, buffers and varyings."""

from collections.abc import Callable, Sequence

from fuzzcore.expressions import types
from fuzzcore.expressions.evaluation import column
from fuzzcore.expressions.numbers import Numbers
from fuzzcore.expressions.operations import NAMED
from fuzzcore.expressions.tree import Column, Leaf, constant
from fuzzcore.expressions.types import FLOAT, UINT, Draw, filled, like, vector
from fuzzcore.generator.buffers import Buffer
from fuzzcore.generator.places import Memory, Place
from fuzzcore.generator.resources import Kind
from fuzzcore.generator.stages import Stage
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

#: By type, by whether all invocations have the same value, and by what they were drawn for.
Pool = dict[tuple[Type, bool, object], list[Leaf]]

#: How many inputs a pool has: of any scalar, and of anything else.
_SCALARS_POOLED, _OTHERS_POOLED = 4, 2


class Inputs:
    def __init__(self, stage: Stage, memory: Memory, numbers: Numbers, number: Callable[[], Id]) -> None:
        builder, mix = stage.builder, stage.mix
        self._stage, self._builder, self._mix, self._rng = stage, builder, mix, mix.rng
        self._memory, self._numbers, self._number = memory, numbers, number
        # Vulkan promises four storage buffers, and results and mutable memory take three.
        is_own_stored = mix.amount == "many" or self._rng.coin()
        is_own_stored |= not mix.allows("inputs.uniform_buffer", *["layout.nested"] * (mix.invocations > 1))
        kinds: list[Kind] = ["UNIFORM_BUFFER", "STORAGE_BUFFER"]
        shared_kind, own_kind = (
            kinds if is_own_stored and mix.allows("inputs.storage_buffer") else kinds[::-1]
        )
        push = Buffer(builder, mix, "push", "PUSH_CONSTANT")
        self.uniforms = Buffer(builder, mix, "uniforms", "UNIFORM_BUFFER")
        shared = Buffer(builder, mix, "shared_inputs", shared_kind)
        self._own = Buffer(builder, mix, "own_inputs", own_kind, mix.invocations)
        self.buffers = [push, self.uniforms, shared, self._own]
        usual = self._rng.choice(([self.uniforms], [push, self.uniforms], self.buffers[:3]))
        self._shared = (
            [buffer for buffer in self.buffers[:3] if buffer.is_wanted]
            or [buffer for buffer in usual if buffer.takes(UINT)]
            or [buffer for buffer in self.buffers[:3] if buffer.takes(UINT)]
            or [self._own]
        )
        self._pooled: set[Leaf] = set()

    def value(self, type_: Type, draw: Draw | None, is_uniform: bool) -> Leaf:
        """A constant, if the program has no way to load one."""
        is_uniform = is_uniform or self._mix.invocations == 1 or not self._mix.allows("operand.varying")
        values = self._numbers.column(type_, draw, 1 if is_uniform else self._mix.invocations)
        leaf = Leaf(type_, None, "uniform" if is_uniform else "varying", column=Column(values))
        return leaf if self.can_load(leaf) else constant(type_, values[0])

    def pooled(self, pool: Pool, key: object, type_: Type, draw: Draw | None, is_uniform: bool) -> Leaf:
        """One of a few that the function loads at its start. Loads are slow to compile."""
        leaves = pool.setdefault((type_, is_uniform or self._mix.invocations == 1, key), [])
        n = self._rng.below(_SCALARS_POOLED if type_.is_scalar and draw is None else _OTHERS_POOLED)
        if n < len(leaves):
            return leaves[n]
        leaves.append(self.value(type_, draw, is_uniform))
        self._pooled.add(leaves[-1])
        return leaves[-1]

    def table(self, type_: Type) -> Place | None:
        """An input to load parts of, if a buffer can hold it."""
        buffer = self._rng.choice(self.buffers[1:])
        if not buffer.can_hold(type_):
            return None
        return self._place(buffer, type_, self._numbers.column(type_, None, max(1, buffer.records)))

    def can_load(self, leaf: Leaf) -> bool:
        buffers = self._shared if leaf.source == "uniform" else [self._own]
        return self._mix.allows(f"operand.{leaf.source}") and self._can_load(leaf.type, buffers)

    def _can_load(self, type_: Type, buffers: Sequence[Buffer]) -> bool:
        if self._holding(type_, buffers):
            return True
        if not type_.is_scalar_or_vector:
            is_built = self._mix.takes(NAMED["CompositeConstruct"], type_, *type_.parts)
            return is_built and all(self._can_load(part, buffers) for part in type_.parts)
        name, operands = _narrowing(type_)
        is_narrowed = type_.scalar.width < 32 and self._mix.takes(NAMED[name], type_, *operands)
        return is_narrowed and bool(self._holding(operands[0], buffers))

    def _holding(self, type_: Type, buffers: Sequence[Buffer]) -> list[Buffer]:
        is_loaded_whole = type_.scalar.is_scalar or self._mix.allows("memory.copy_logical")
        return [buffer for buffer in buffers if is_loaded_whole and buffer.takes(type_)]

    def load(self, leaf: Leaf) -> Id:
        """It gets its member only now."""
        self._mix.use(f"operand.{leaf.source}")
        values = column(leaf) or ()
        if leaf not in self._pooled:
            return self._load(leaf.type, values)
        with self._builder.in_prologue():
            return self._load(leaf.type, values)

    def _place(self, buffer: Buffer, type_: Type, values: Sequence[Value]) -> Place:
        member = buffer.add(type_, values)
        return Place(
            buffer.members[member].type, buffer.storage, lambda: buffer.path(self._number(), member), values
        )

    def _load(self, type_: Type, values: Sequence[Value]) -> Id:
        builder, is_uniform = self._builder, len(values) == 1
        if not is_uniform and (varying := self._stage.varying(type_, values)):
            return varying
        if type_.is_scalar and len(values) in types.COUNTS and self._rng.percent(self._mix.pooled):
            everyones = vector(type_, len(values))
            is_picked = self._mix.takes(NAMED["VectorExtractDynamic"], type_, everyones, UINT)
            if is_picked and self._mix.allows("type.vector") and self._can_load(everyones, self._shared):
                return builder.emit(
                    Op.VectorExtractDynamic, type_, self._load(everyones, [tuple(values)]), self._number()
                )
        if holding := self._holding(type_, self._shared if is_uniform else [self._own]):
            for buffer in self._rng.shuffled(holding):
                if buffer.can_hold(type_):
                    return self._memory.load(self._place(buffer, type_, values))
            return self._from_constants(type_, values)
        if not type_.is_scalar_or_vector:
            parts = map(self._load, type_.parts, zip(*values, strict=True))
            return builder.emit(Op.CompositeConstruct, type_, *parts)
        name, (wide, *zeros) = _narrowing(type_)
        operands = [
            self._load(wide, values),
            *(builder.constant(wide, filled(wide, lambda _: 0)) for _ in zeros),
        ]
        return builder.emit(NAMED[name].opcode, type_, *operands)

    def _from_constants(self, type_: Type, values: Sequence[Value]) -> Id:
        """For when the buffers are full."""
        builder, table = self._builder, types.array(type_, len(values))
        if len(values) == 1:
            return builder.constant(type_, values[0])
        path = (builder.unnamed_variable(table, builder.constant(table, tuple(values))), self._number())
        return self._memory.load(Place(type_, StorageClass.Function, lambda: path))


def _narrowing(type_: Type) -> tuple[str, tuple[Type, ...]]:
    """For a type that no buffer can hold: what makes it from 32 bits, and the types of its operands."""
    scalar = type_.scalar
    if scalar.is_bool:
        return "INotEqual", (like(type_, UINT),) * 2
    if scalar.is_float:
        return "FConvert", (like(type_, FLOAT),)
    return "SConvert" if scalar.signed else "UConvert", (like(type_, types.integer(32, scalar.signed)),)
