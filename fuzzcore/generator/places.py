"""Places in memory, and the ways to load from and store to their parts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzzcore.expressions import types
from fuzzcore.expressions.evaluation import column, evaluate, in_each_row
from fuzzcore.expressions.operations import NAMED
from fuzzcore.expressions.tree import Expression, constant, is_constant
from fuzzcore.generator.builder import Builder
from fuzzcore.generator.layouts import logical
from fuzzcore.generator.mix import Mix
from fuzzcore.generator.values import Values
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
    values: Sequence[Value] | None = None
    #: Each further index, with the type that it leads to.
    path: tuple[tuple[Expression, Type], ...] = ()
    #: Whether `root` gives an untyped pointer, with no indices.
    is_untyped: bool = False

    @property
    def type(self) -> Type:
        return self.path[-1][1] if self.path else self.whole


def variable_place(type_: Type, storage: int, id_: Id) -> Place:
    return Place(type_, storage, lambda: (id_,))


def _at(place: Place, index: Expression, n: int) -> Place:
    """The component that the index leads to, which has the type of the nth."""
    values = place.values and in_each_row(tuple.__getitem__, place.values, column(index) or ())
    return place._replace(values=values, path=(*place.path, (index, place.type.component(n))))


class Memory:
    def __init__(
        self,
        builder: Builder,
        values: Values,
        mix: Mix,
        dynamic_index: Callable[[int, bool], Expression],
    ) -> None:
        """`dynamic_index` takes a length, and whether the index has to be known."""
        self._builder, self._values, self._mix, self._rng = builder, values, mix, mix.rng
        self._dynamic_index = dynamic_index
        #: Percentages of indices: those that end a chain, and those that are extracted from a larger load.
        self._split, self._extracted = mix.rng.choice((0, 0, 20, 60)), mix.rng.choice((0, 10, 30, 90))

    def holds(self, whole: Type, wanted: Type) -> bool:
        """An array or a struct leaves its layout by `OpCopyLogical`."""
        if whole is wanted or (logical(whole) is wanted and self._mix.allows("memory.copy_logical")):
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

    def component(self, place: Place, n: int, may_vary: bool = True) -> Place:
        """Or, but for a struct's, any other by a dynamic index."""
        if place.type.is_struct:
            return _at(place, constant(self._rng.choice((types.INT, types.UINT)), n), n)
        if may_vary and self._mix.roll("memory.dynamic_index"):
            return self.any_component(place)
        return _at(place, constant(self._mix.index_type(), n), n)

    def any_component(self, place: Place) -> Place:
        """By a dynamic index, so not of a struct."""
        self._mix.use("memory.dynamic_index")
        return _at(place, self._dynamic_index(place.type.count, place.values is not None), 0)

    def pointer(self, place: Place) -> Id:
        base, *indices = place.root()
        for n, (index, type_) in enumerate(place.path):
            indices.append(self._values.emit(index))
            self._mix.use(*["memory.odd_index"] * (index.type.width != 32))
            if n + 1 < len(place.path) and not place.is_untyped and self._rng.percent(self._split):
                base, indices = self._chain(place.storage, type_, base, indices), []
        if place.is_untyped and indices:
            return self.untyped_chain(place.storage, self._builder.type(place.whole), base, *indices)
        return self._chain(place.storage, place.type, base, indices) if indices else base

    def untyped_chain(self, storage: int, pointee: Id, base: Id, *indices: Id) -> Id:
        opcode = (
            Op.UntypedInBoundsAccessChainKHR
            if self._mix.roll("memory.in_bounds")
            else Op.UntypedAccessChainKHR
        )
        return self._builder.emit_typed(
            opcode, self._builder.untyped_pointer(storage), pointee, base, *indices
        )

    def _chain(self, storage: int, type_: Type, base: Id, indices: Sequence[Id]) -> Id:
        pointer = self._builder.pointer(storage, type_)
        opcode = Op.InBoundsAccessChain if self._mix.roll("memory.in_bounds") else Op.AccessChain
        id_ = self._builder.emit_typed(opcode, pointer, base, *indices)
        return self._chain(storage, type_, id_, ()) if self._mix.roll("memory.empty_chain") else id_

    def loaded(self, place: Place) -> Expression:
        """It is loaded when the expression is first used."""
        return self._values.leaf(logical(place.type), place.values, lambda: self.load(place))

    def load(self, place: Place) -> Id:
        builder, path = self._builder, place.path
        extracted: list[int] = []
        while path and is_constant(path[-1][0]) and self._rng.percent(self._extracted):
            extracted.insert(0, evaluate(path[-1][0]))
            path = path[:-1]
        outer = place._replace(path=path)
        if extracted and not self._mix.takes(NAMED["CompositeExtract"], place.type, outer.type):
            outer, extracted = place, []
        id_ = builder.emit(Op.Load, outer.type, self.pointer(outer), *self._access(outer))
        if extracted:
            id_ = builder.emit(Op.CompositeExtract, place.type, id_, *extracted)
        plain = logical(place.type)
        return id_ if plain is place.type else self._copy(plain, id_)

    def store(self, place: Place, value: Id) -> None:
        if logical(place.type) is not place.type:
            value = self._copy(place.type, value)
        self._builder.do(Op.Store, self.pointer(place), value, *self._access(place))

    def _copy(self, type_: Type, value: Id) -> Id:
        self._mix.use("memory.copy_logical")
        return self._builder.emit(Op.CopyLogical, type_, value)

    def _access(self, place: Place) -> tuple[int, ...]:
        if place.storage != StorageClass.PhysicalStorageBuffer:
            return ()
        return MemoryAccess.Aligned, max(scalar.width for scalar in place.type.scalars) // 8
