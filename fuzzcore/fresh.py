"""Hands out new ids, and notes which step got which, so that a replay hands out the same."""

from collections.abc import Iterable, Mapping

from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.module import Module


class FreshIds:
    """No transformation names its new ids. It asks as it goes, and the log keeps the answers.

    Plain requests are answered in order. Requests that a step makes only sometimes, or once for each
    thing that it copies, carry a key, so that the rest keep their ids when the module differs on replay.
    """

    def __init__(self, module: Module) -> None:
        self._module = module
        self._first = self._next = module.bound
        self._taken: set[Id] = set()
        self.begin(0, (), {})

    def reserve_below(self, bound: Id) -> None:
        """Keep the ids that a log records clear of those that a replay has to make up."""
        self._next = max(self._next, bound)

    def are_free(self, ids: Iterable[Id]) -> bool:
        wanted = list(ids)
        return len(set(wanted)) == len(wanted) and all(
            id_ >= self._first and id_ not in self._taken for id_ in wanted
        )

    def begin(self, step: int, recorded: Iterable[Id], recorded_by_key: Mapping[str, Id]) -> None:
        self._step = step
        self._unnamed = 0
        self._recorded = iter(recorded)
        self._recorded_by_key = recorded_by_key
        #: What the current step has been given.
        self.given: list[Id] = []
        self.given_by_key: dict[str, Id] = {}

    def __call__(self, key: str | Id | None = None) -> Id:
        if key is None:
            id_ = next(self._recorded, 0) or self._make_up()
            self.given.append(id_)
        else:
            key = str(key)
            while key in self.given_by_key:
                key += "'"
            id_ = self.given_by_key[key] = self._recorded_by_key.get(key) or self._make_up()
        self._taken.add(id_)
        if id_ >= self._module.bound:
            self._module.bound = id_ + 1
        return id_

    def place(self) -> str:
        """The place of a new instruction that has no result."""
        self._unnamed += 1
        return f"{self._step}.{self._unnamed - 1}"

    def _make_up(self) -> Id:
        self._next += 1
        return self._next - 1
