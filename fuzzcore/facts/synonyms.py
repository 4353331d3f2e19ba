"""Synonym and equation facts: classes of values that hold the same bits.

A class knows the classes of its components, and merging two merges those too. So whatever is known of a
composite is known of its copies at once. The other direction, and what equations imply after later
merges, costs more and waits for `close`.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from fuzzcore.analysis.index import Index
from fuzzcore.facts.consequences import equal_by_components, equal_by_equation
from fuzzcore.facts.value_class import Equation, ValueClass
from fuzzcore.spirv.instruction import Id

Path = tuple[int, ...]
#: How far `components_equal_to` looks: levels of nesting, and composites on each.
_LEVELS = 3
_BREADTH = 16


class Synonyms:
    """Ids stay in their classes after they leave the module; queries pass over them."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._of_id: dict[Id, ValueClass] = {}
        #: The classes that have changed since nothing was left to derive.
        self._changed: dict[ValueClass, None] = {}

    def add(self, a: Id, b: Id, a_path: Path = (), b_path: Path = ()) -> None:
        self._merge(self._make(a, a_path), self._make(b, b_path))

    def add_equation(self, result: Id, opcode: int, operands: Sequence[Id]) -> None:
        equation = Equation(self._make(result), opcode, tuple(map(self._make, operands)))
        equation.result.equations.append(equation)
        for operand in equation.operands:
            operand.users.append(equation)
        self._changed[equation.result] = None
        for other in equal_by_equation(equation):
            self._merge(equation.result, other)

    def mark_defined(self, id_: Id) -> None:
        found = self._make(id_)
        found.is_defined = True
        self._changed[found] = None

    def is_defined(self, id_: Id) -> bool:
        """Whether it, or a synonym, has been marked so. Only such a value cancels out of an equation."""
        found = self._find(id_, ())
        return found is not None and found.is_defined

    def hold(self, a: Id, b: Id, a_path: Path = (), b_path: Path = ()) -> bool:
        found = self._find(a, a_path)
        return (a, a_path) == (b, b_path) or (found is not None and found is self._find(b, b_path))

    def of(self, id_: Id, path: Path = ()) -> list[Id]:
        """The other ids that equal this id, or this component of it."""
        found = self._find(id_, path)
        return [other for other in self._living(found) if other != id_] if found else []

    def components_equal_to(self, id_: Id) -> list[tuple[Id, Path]]:
        """Components of composites that equal this id. Where there are many, the latest."""
        start = self._find(id_, ())
        found: list[tuple[Id, Path]] = []
        level: list[tuple[ValueClass, Path]] = [(start, ())] if start else []
        for _ in range(_LEVELS):
            above = ((holder.root, (n, *path)) for inner, path in level for holder, n in inner.holders[::-1])
            level = list(dict.fromkeys(islice(above, _BREADTH)))
            found += [(composite, path) for holder, path in level for composite in self._living(holder)]
        return found

    def ids(self) -> list[Id]:
        """The ids that some fact names."""
        return [id_ for id_ in self._of_id if id_ in self._index.places]

    def classes(self) -> list[list[Id]]:
        """`ids`, grouped by being synonyms."""
        roots = dict.fromkeys(found.root for found in self._of_id.values())
        return [ids for root in roots if (ids := self._living(root))]

    def closure_would_add(self) -> bool:
        if next(self._implied(), None) is None:
            self._changed.clear()
        return bool(self._changed)

    def close(self) -> None:
        """Merge composites whose components are all equal, and the results that equations make equal."""
        while self._changed:
            pairs = list(self._implied())
            self._changed.clear()
            for a, b in pairs:
                self._merge(a, b)

    def _implied(self) -> Iterator[tuple[ValueClass, ValueClass]]:
        changed = dict.fromkeys(found.root for found in self._changed)
        holders = dict.fromkeys(holder.root for found in changed for holder, _ in found.holders)
        for found in changed | holders:
            yield from ((found, other) for other in equal_by_components(found) if other is not found)
            for equation in found.users:
                result = equation.result.root
                yield from ((result, other) for other in equal_by_equation(equation) if other is not result)

    def _living(self, found: ValueClass) -> list[Id]:
        places = self._index.places
        return [id_ for id_ in found.ids if id_ in places]

    def _find(self, id_: Id, path: Path) -> ValueClass | None:
        found = self._of_id.get(id_)
        for n in path:
            found = found and found.root.components.get(n)
        return found and found.root

    def _make(self, id_: Id, path: Path = ()) -> ValueClass:
        if id_ not in self._of_id:
            self._of_id[id_] = ValueClass(self._index.type_of(id_))
            self._of_id[id_].ids.append(id_)
        found = self._of_id[id_].root
        for n in path:
            if n not in found.components:
                found.components[n] = ValueClass(found.type.component(n))
                found.components[n].holders.append((found, n))
            found = found.components[n].root
        return found

    def _merge(self, first: ValueClass, second: ValueClass) -> None:
        pending = [(first, second)]
        while pending:
            keep, gone = (found.root for found in pending.pop())
            if keep is gone:
                continue
            if keep.weight < gone.weight:
                keep, gone = gone, keep
            keep.absorb(gone)
            self._changed[keep] = None
            for n, component in gone.components.items():
                pending.append((keep.components.setdefault(n, component), component))
