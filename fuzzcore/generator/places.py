"""Places in memory, and the ways to load from and store to their parts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzzcore.generator import types
from fuzzcore.generator.builder import Builder
from fuzzcore.generator.emitter import Emitter
from fuzzcore.generator.expressions import Expression, Form, constant, in_each_context
from fuzzcore.generator.layouts import logical
from fuzzcore.generator.policy import Policy
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.enums import MemoryAccess, Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type


class Place(NamedTuple):
    #: Of the whole, which `root` and its indices lead to.
    whole: Type
    storage: int
    #: Gives a pointer and the first indices, as they are in the current function.
    root: Callable[[], Sequence[Id]]
    #: Of the part, for memory that never changes.
    samples: Sequence[Value] | None = None
    #: Each further index, with the type that it leads to.
    path: tuple[tuple[Expression, Type], ...] = ()

    @property
    def type(self) -> Type:
        return self.path[-1][1] if self.path else self.whole


def variable_place(type_: Type, storage: int, id_: Id) -> Place:
    return Place(type_, storage, lambda: (id_,))


class Memory:
    def __init__(
        self,
        builder: Builder,
        emit: Emitter,
        policy: Policy,
        dynamic_index: Callable[[int, bool], Expression],
    ) -> None:
        """`dynamic_index` takes a length, and whether the index has to be known."""
        self._builder, self._emit, self._policy, self._rng = builder, emit, policy, policy.rng
        self._dynamic_index = dynamic_index

    def holds(self, whole: Type, wanted: Type) -> bool:
        """An array or a struct leaves its layout by `OpCopyLogical`, which came with SPIR-V 1.4."""
        if whole is wanted or (self._policy.version >= 4 and logical(whole) is wanted):
            return True
        return whole.depth > wanted.depth and any(self.holds(c, wanted) for c in types.children(whole))

    def part(self, place: Place, wanted: Type) -> Place:
        """Of a place that `holds` one."""
        while logical(place.type) is not wanted:
            whole = place.type
            place = self.component(
                place,
                self._rng.choice([n for n in range(whole.count) if self.holds(whole.component(n), wanted)]),
            )
        return place

    def any_part(self, place: Place) -> Place:
        """One whose type an expression can have."""
        while place.type.is_composite and (
            self._rng.percent(65) or not self.holds(place.type, logical(place.type))
        ):
            place = self.component(place, self._rng.below(place.type.count))
        return place

    def component(self, place: Place, n: int) -> Place:
        """Or, but for a struct's, any other by a dynamic index."""
        whole, rng = place.type, self._rng
        if whole.is_struct:
            index = constant(rng.choice((types.INT, types.UINT)), n)
        elif rng.percent(self._policy.dynamic_indices):
            index = self._dynamic_index(whole.count, place.samples is not None)
        else:
            index = constant(self._policy.types.index(), n)
        samples = place.samples and in_each_context(tuple.__getitem__, place.samples, index.samples)
        return place._replace(samples=samples, path=(*place.path, (index, whole.component(n))))

    def pointer(self, place: Place) -> Id:
        builder, rng = self._builder, self._rng
        base, *indices = place.root()
        for n, (index, type_) in enumerate(place.path):
            indices.append(self._index(index))
            if n + 1 < len(place.path) and rng.percent(20):
                base = builder.emit_typed(
                    Op.AccessChain, builder.pointer(place.storage, type_), base, *indices
                )
                indices = []
        if not indices:
            return base
        opcode = Op.InBoundsAccessChain if place.path and rng.percent(10) else Op.AccessChain
        return builder.emit_typed(opcode, builder.pointer(place.storage, place.type), base, *indices)

    def _index(self, index: Expression) -> Id:
        """A struct's index may not be a null."""
        if index.form is Form.CONSTANT:
            return self._builder.constant(index.type, index.samples[0])
        return self._emit(index)

    def loaded(self, place: Place) -> Expression:
        """It is loaded when the expression is first used."""
        return Expression(logical(place.type), place.samples, lambda: self.load(place))

    def load(self, place: Place) -> Id:
        builder, path = self._builder, place.path
        extracted: list[int] = []
        while path and path[-1][0].form is Form.CONSTANT and self._rng.percent(25):
            extracted.insert(0, path[-1][0].samples[0])
            path = path[:-1]
        outer = place._replace(path=path) if extracted else place
        id_ = builder.emit(Op.Load, outer.type, self.pointer(outer), *self._access(outer))
        if extracted:
            id_ = builder.emit(Op.CompositeExtract, place.type, id_, *extracted)
        plain = logical(place.type)
        return id_ if plain is place.type else builder.emit(Op.CopyLogical, plain, id_)

    def store(self, place: Place, value: Id) -> None:
        if logical(place.type) is not place.type:
            value = self._builder.emit(Op.CopyLogical, place.type, value)
        self._builder.do(Op.Store, self.pointer(place), value, *self._access(place))

    def _access(self, place: Place) -> tuple[int, ...]:
        if place.storage != StorageClass.PhysicalStorageBuffer:
            return ()
        return MemoryAccess.Aligned, max(scalar.width for scalar in types.scalar_types(place.type)) // 8
