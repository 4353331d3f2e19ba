"""The ids of a program's values. A leaf goes into the module only when it is first used."""

from collections.abc import Callable, Sequence

from fuzzcore.expressions.emitting import emit_expression, spec_constant
from fuzzcore.expressions.evaluation import column
from fuzzcore.expressions.tree import Column, Expression, Leaf, is_global
from fuzzcore.generator.builder import Builder
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.enums import Decoration
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type


class Values:
    def __init__(self, builder: Builder, load: Callable[[Leaf], Id]) -> None:
        """`load` makes an input of a leaf that is uniform or varying, and loads it."""
        self._builder, self._load = builder, load
        self._ids: dict[Leaf, Id] = {}
        self._makers: dict[Leaf, Callable[[], Id]] = {}
        self._count = self._spec_ids = 0

    def number(self) -> int:
        """One that no other leaf has."""
        self._count += 1
        return self._count

    def leaf(self, type_: Type, values: Sequence[Value] | None, made: Id | Callable[[], Id]) -> Leaf:
        """For a value that is in the module, or that `made` puts there. With no `values` it is not known."""
        leaf = Leaf(type_, None, "computed", self.number(), None, Column(values) if values else None)
        if callable(made):
            self._makers[leaf] = made
        else:
            self._ids[leaf] = made
        return leaf

    def emit(self, expression: Expression) -> Id:
        """At the end of the current block. Its operations are computed again each time."""
        if isinstance(expression, Leaf) and expression in self._ids:
            return self._ids[expression]
        return emit_expression(self._builder, expression, self._hidden)

    def kept(self, expression: Expression) -> Expression:
        """Emits it, and gives what stands for it wherever this block dominates."""
        id_ = self.emit(expression)
        if isinstance(expression, Leaf):
            return expression
        leaf = self.leaf(expression.type, column(expression), id_)
        if is_global(expression):
            self._ids[leaf := leaf._replace(source="spec")] = id_
        return leaf

    def _hidden(self, leaf: Leaf) -> Id:
        if leaf not in self._ids:
            if leaf.source == "computed":
                self._ids[leaf] = self._makers.pop(leaf)()
            else:
                self._ids[leaf] = self._spec_constant(leaf) if leaf.source == "spec" else self._load(leaf)
        return self._ids[leaf]

    def _spec_constant(self, leaf: Leaf) -> Id:
        """No run overrides one, so a tool that freezes them to their defaults keeps the result."""
        id_ = spec_constant(self._builder, leaf.type, leaf.bits)
        self._builder.decorate(id_, Decoration.SpecId, self._spec_ids)
        self._spec_ids += 1
        return id_
