"""Seeded randomness that is the same in every version of Python."""

import random
from collections.abc import Iterable, Iterator, Sequence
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

    def percent(self, chance: int) -> bool:
        return self._next() * 100 < chance

    def coin(self) -> bool:
        return self._next() < 0.5

    def choice(self, items: Sequence[T]) -> T:
        return items[int(self._next() * len(items))]

    def shuffled(self, items: Iterable[T]) -> Iterator[T]:
        """Draws only for the items that are taken."""
        pool = list(items)
        while pool:
            at = int(self._next() * len(pool))
            pool[at], pool[-1] = pool[-1], pool[at]
            yield pool.pop()
