"""Who calls whom, and from which entry points."""

from collections.abc import Callable, Container, Iterable, Iterator
from typing import TypeVar

from fuzzcore.analysis.index import Index
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.module import Function

T = TypeVar("T")


def needs_first(start: T, needs: Callable[[T], Iterable[T]], done: Container[T]) -> Iterator[T]:
    """`start` and all that it needs, each after its own needs. The caller adds each to `done` as it comes.

    A chain of calls may be longer than Python's stack is deep, so nothing recurses along one.
    """
    pending = [start]
    while pending:
        if pending[-1] in done:
            pending.pop()
        elif missing := [need for need in needs(pending[-1]) if need not in done]:
            pending += missing
        else:
            yield pending.pop()


class CallGraph:
    """Static calls: those in dead and unreachable blocks count."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._callees: dict[Function, dict[Function, None]] = {}
        self._closures: dict[Function, dict[Function, None]] = {}
        for call in index.instructions(Op.FunctionCall):
            self._callees.setdefault(call.owner.function, {})[index.functions[call.callee]] = None

    def callees(self, function: Function) -> list[Function]:
        return list(self._callees.get(function, ()))

    def call_sites(self, function: Function) -> list[Instruction]:
        return [user for user in self._index.users(function.id) if user.opcode == Op.FunctionCall]

    def reachable_from(self, function: Function) -> dict[Function, None]:
        """The function, and all that it calls directly or not."""
        found = self._closures.get(function)
        if found is None:
            found, pending = {function: None}, [function]
            while pending:
                for callee in self._callees.get(pending.pop(), ()):
                    if callee not in found:
                        found[callee] = None
                        pending.append(callee)
            self._closures[function] = found
        return found

    def reaching(self, function: Function) -> dict[Function, None]:
        """The function, and all that call it directly or not."""
        found, pending = {function: None}, [function]
        while pending:
            for call in self.call_sites(pending.pop()):
                if call.owner.function not in found:
                    found[call.owner.function] = None
                    pending.append(call.owner.function)
        return found

    def is_entry_point(self, function: Function) -> bool:
        return any(entry.entry_function == function.id for entry in self._index.entry_points)

    def entry_points_reaching(self, function: Function) -> list[Instruction]:
        return [
            entry
            for entry in self._index.entry_points
            if function in self.reachable_from(self._index.functions[entry.entry_function])
        ]

    def stages(self, function: Function) -> set[int]:
        """The execution models that reach the function. Empty if nothing calls it."""
        return {entry.execution_model for entry in self.entry_points_reaching(function)}
