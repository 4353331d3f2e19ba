"""The one search for something smaller that still shows a bug: a log, a module or a list of passes."""

import bisect
from collections.abc import Callable, Hashable
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class BudgetSpentError(Exception):
    """Ends a search. What it has found so far stands."""


class Reducer(Generic[T]):
    """Holds the best so far, which only gets smaller and always shows the same bug. Passes only propose.

    `size` is the order. Two candidates with one `key` get one verdict, so nothing is tested twice.
    """

    def __init__(
        self,
        first: T,
        is_same_bug: Callable[[T], bool],
        size: Callable[[T], Any],
        key: Callable[[T], Hashable] = lambda candidate: candidate,
        check_budget: Callable[[], None] = lambda: None,
        on_progress: Callable[[T], None] = lambda best: None,
    ) -> None:
        self._is_same_bug, self._size, self._key = is_same_bug, size, key
        self._check_budget, self._on_progress = check_budget, on_progress
        self._accepted, self._best_size = [first], size(first)
        self._verdicts: dict[Hashable, bool] = {key(first): True}

    @property
    def best(self) -> T:
        return self._accepted[-1]

    def attempt(self, candidate: T | None) -> bool:
        """Whether it has become the best."""
        if candidate is None or not (size := self._size(candidate)) < self._best_size:
            return False
        key = self._key(candidate)
        if key not in self._verdicts:
            self._check_budget()
            self._verdicts[key] = self._is_same_bug(candidate)
        if self._verdicts[key]:
            self._accepted.append(candidate)
            self._best_size = size
            self._on_progress(candidate)
        return self._verdicts[key]

    def drop_chunks(
        self, count: Callable[[T], int], without: Callable[[T, slice], T | None], chunk: int | None = None
    ) -> None:
        """Tries it without `chunk` of its parts at a time, by default all, and then without ever fewer.

        It starts from the end, since later parts depend on earlier ones and do not move them.
        """
        total = count(self.best)
        chunk = total if chunk is None else chunk
        while chunk := min(chunk, total):
            stop = total
            while stop > 0:
                start = max(0, stop - chunk)
                if self.attempt(without(self.best, slice(start, stop))):
                    total = count(self.best)
                stop = min(start, total)
            chunk //= 2

    def run(self, *passes: Callable[["Reducer[T]"], object]) -> bool:
        """Repeats the passes until none helps. False if the budget ended it first."""
        before = 0
        try:
            while before != len(self._accepted):
                before = len(self._accepted)
                for propose in passes:
                    propose(self)
        except BudgetSpentError:
            return False
        return True

    def tighten(self, is_same_bug: Callable[[T], bool]) -> bool:
        """Goes back to the last that passes a stricter test, and keeps to that test. False if the best does.

        So a test that is too dear for every candidate is paid for only once the bug has slipped.
        """
        if len(self._accepted) == 1 or is_same_bug(self.best):
            return False
        del self._accepted[bisect.bisect(self._accepted, False, 1, key=lambda c: not is_same_bug(c)) :]
        self._is_same_bug, self._best_size = is_same_bug, self._size(self.best)
        self._verdicts = {key: False for key, verdict in self._verdicts.items() if not verdict}
        self._on_progress(self.best)
        return True


def without_items(items: tuple[T, ...], chunk: slice) -> tuple[T, ...]:
    return items[: chunk.start] + items[chunk.stop :]
