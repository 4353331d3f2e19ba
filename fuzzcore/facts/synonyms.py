"""Synonym and equation facts: classes of values that hold the same bits.

A class knows the classes of its components, and merging two merges those too. So whatever is known of a
composite is known of its copies at once. The other direction, and what equations imply after later
merges, costs more and waits for `close`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from fuzzcore.analysis.index import Index
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

Path = tuple[int, ...]
_COMMUTES = frozenset({Op.IAdd, Op.IMul, Op.BitwiseAnd, Op.BitwiseOr, Op.BitwiseXor})
_OWN_INVERSE = frozenset({Op.SNegate, Op.Not, Op.LogicalNot})


class _Class:
    __slots__ = ("components", "equations", "holders", "ids", "merged_into", "type")

    def __init__(self, type_: Type) -> None:
        #: The type of one member. Others may differ from it in signedness.
        self.type = type_
        self.ids: list[Id] = []
        self.components: dict[int, _Class] = {}
        #: The classes that have this one as a component, and at which index.
        self.holders: list[tuple[_Class, int]] = []
        self.equations: list[tuple[int, tuple[_Class, ...]]] = []
        self.merged_into: _Class | None = None

    @property
    def root(self) -> _Class:
        found = self
        while found.merged_into is not None:
            found = found.merged_into
        return found

    def made_by(self, opcode: int) -> list[list[_Class]]:
        """The operands of each equation with this opcode."""
        return [[c.root for c in operands] for made, operands in self.equations if made == opcode]


class Synonyms:
    """Ids stay in their classes after they leave the module; queries pass over them."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._of_id: dict[Id, _Class] = {}
        self._all: list[_Class] = []
        self._by_equation: dict[tuple[object, ...], _Class] = {}

    def add(self, a: Id, b: Id, a_path: Path = (), b_path: Path = ()) -> None:
        self._merge(self._make(a, a_path), self._make(b, b_path))

    def add_equation(self, result: Id, opcode: int, operands: Sequence[Id]) -> None:
        made = self._make(result, ())
        classes = tuple(self._make(operand, ()) for operand in operands)
        made.equations.append((opcode, classes))
        self._solve(made, opcode, classes)

    def hold(self, a: Id, b: Id, a_path: Path = (), b_path: Path = ()) -> bool:
        found = self._find(a, a_path)
        return (a, a_path) == (b, b_path) or (found is not None and found is self._find(b, b_path))

    def of(self, id_: Id, path: Path = ()) -> list[Id]:
        """The other ids that equal this id, or this component of it."""
        found = self._find(id_, path)
        return [other for other in self._living(found) if other != id_] if found else []

    def components_equal_to(self, id_: Id) -> list[tuple[Id, Path]]:
        """The components of composites that equal this id, up to three levels deep."""
        start = self._find(id_, ())
        found: list[tuple[Id, Path]] = []
        level: list[tuple[_Class, Path]] = [(start, ())] if start else []
        for _ in range(3):
            above = ((holder.root, (n, *path)) for inner, path in level for holder, n in inner.holders)
            level = list(dict.fromkeys(above))
            found += [(composite, path) for holder, path in level for composite in self._living(holder)]
        return found

    def ids(self) -> list[Id]:
        """The ids that some fact names."""
        return [id_ for id_ in self._of_id if id_ in self._index.places]

    def closure_would_add(self) -> bool:
        return next(self._implied(), None) is not None

    def close(self) -> None:
        """Merge composites whose components are all equal, and the results that equations make equal."""
        while pairs := list(self._implied()):
            for a, b in pairs:
                self._merge(a, b)

    def _implied(self) -> Iterator[tuple[_Class, _Class]]:
        seen: dict[tuple[object, ...], _Class] = {}
        for made in self._all:
            if made.merged_into is not None:
                continue
            equal = []
            if made.components and len(made.components) == made.type.count:
                key = (made.type, *(made.components[n].root for n in range(made.type.count)))
                equal.append(seen.setdefault(key, made))
            for opcode, operands in made.equations:
                equal += _consequences(made, opcode, [c.root for c in operands], seen)
            yield from ((made, other) for other in equal if other is not made)

    def _solve(self, made: _Class, opcode: int, operands: Sequence[_Class]) -> None:
        for other in _consequences(made, opcode, [c.root for c in operands], self._by_equation):
            self._merge(made, other)

    def _living(self, found: _Class) -> list[Id]:
        places = self._index.places
        return [id_ for id_ in found.ids if id_ in places]

    def _find(self, id_: Id, path: Path) -> _Class | None:
        found = self._of_id.get(id_)
        for n in path:
            found = found and found.root.components.get(n)
        return found and found.root

    def _new(self, type_: Type) -> _Class:
        self._all.append(_Class(type_))
        return self._all[-1]

    def _make(self, id_: Id, path: Path) -> _Class:
        if id_ not in self._of_id:
            self._of_id[id_] = self._new(self._index.type_of(id_))
            self._of_id[id_].ids.append(id_)
        found = self._of_id[id_].root
        for n in path:
            if n not in found.components:
                found.components[n] = self._new(found.type.component(n))
                found.components[n].holders.append((found, n))
            found = found.components[n].root
        return found

    def _merge(self, first: _Class, second: _Class) -> None:
        pending = [(first, second)]
        while pending:
            keep, gone = (found.root for found in pending.pop())
            if keep is gone:
                continue
            if len(keep.ids) < len(gone.ids):
                keep, gone = gone, keep
            gone.merged_into = keep
            keep.ids += gone.ids
            keep.holders += gone.holders
            keep.equations += gone.equations
            for n, component in gone.components.items():
                pending.append((keep.components.setdefault(n, component), component))


def _consequences(
    made: _Class, opcode: int, operands: list[_Class], seen: dict[tuple[object, ...], _Class]
) -> list[_Class]:
    """The classes that `made = opcode(operands)` equals. Integer arithmetic wraps, so these are exact."""
    shape = (opcode, made.type.scalar.opcode, made.type.scalar.width, made.type.count)
    equal = [seen.setdefault((*shape, frozenset(operands) if opcode in _COMMUTES else tuple(operands)), made)]
    a, b = operands[0], operands[-1]
    if opcode in _OWN_INVERSE:
        equal += [x for (x,) in a.made_by(opcode)]
    elif opcode == Op.Bitcast and made.type.same_but_for_sign(a.type):
        equal.append(a)
    elif opcode == Op.IAdd:  # (x - y) + y
        equal += [x for p, q in ((a, b), (b, a)) for x, y in p.made_by(Op.ISub) if y is q]
    elif opcode == Op.ISub:  # (x + y) - y, and x - (x - y)
        equal += [x for p, q in a.made_by(Op.IAdd) for x, y in ((p, q), (q, p)) if y is b]
        equal += [y for x, y in b.made_by(Op.ISub) if x is a]
    elif opcode == Op.BitwiseXor:  # (x ^ y) ^ y
        for inner, outer in ((a, b), (b, a)):
            equal += [x for p, q in inner.made_by(opcode) for x, y in ((p, q), (q, p)) if y is outer]
    return equal
