"""Seeded randomness that is the same in every version of Python."""

import itertools
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

T = TypeVar("T")


class Rng:
    """Built on `Random.random` alone: Python promises to keep its sequence, and no other method's."""

    def __init__(self, seed: int) -> None:
        self._next = random.Random(seed).random

    def below(self, limit: int) -> int:
        return int(self._next() * limit)

    def between(self, low: int, high: int) -> int:
        """Both ends included."""
        return low + int(self._next() * (high - low + 1))

    def bits(self, width: int) -> int:
        return (self.below(1 << 32) << 32 | self.below(1 << 32)) & ((1 << width) - 1)

    def percent(self, chance: float) -> bool:
        return self._next() * 100 < chance

    def coin(self) -> bool:
        return self._next() < 0.5

    def choice(self, items: Sequence[T]) -> T:
        return items[int(self._next() * len(items))]

    def choices(self, items: Sequence[T], count: int) -> list[T]:
        following, length = self._next, len(items)
        return [items[int(following() * length)] for _ in range(count)]

    def weighted(self, weights: Mapping[T, float]) -> T:
        """One key, with a chance that goes by its weight. Some weight has to be above 0."""
        point = self._next() * sum(weights.values())
        totals = zip(weights, itertools.accumulate(weights.values()), strict=True)
        return next(key for key, total in totals if point < total)

    def shuffled(self, items: Iterable[T]) -> Iterator[T]:
        """Draws only for the items that are taken."""
        pool = list(items)
        while pool:
            at = int(self._next() * len(pool))
            pool[at], pool[-1] = pool[-1], pool[at]
            yield pool.pop()
