"""Shifts the choice of passes and shaders toward what is new, and away from known bugs.

A *link* is a pair of kinds of step, of which the second names an id that the first made. New links are the
sign that a pass or a shader still has something to show.
"""

import dataclasses
import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from fuzzcore import Log, Settings, catalogue
from fuzzcore.rng import Rng
from harness.triage.known import Known

#: Each trial moves a running mean by this share.
_RATE = 0.1
#: The chance, in percent, that a variant has a pass: with no feedback, and at least and at most with it.
_EVEN, _LEAST, _GREATEST = 50, 3, 85
#: A finding with more hits than this is only being hit again.
_FRESH_HITS = 3


@functools.cache
def _passes_of() -> dict[str, list[str]]:
    """The passes that lie beside each kind."""
    passes = catalogue.passes().values()
    return {
        kind: [found.name for found in passes if found.propose.__module__ == definition.__module__]
        for kind, definition in catalogue.transformations().items()
    }


def _staleness(hits: int) -> float:
    """How much less often to do what a finding with that many hits needs."""
    return float((_FRESH_HITS / hits) ** 1.5)


def links_in(log: Log) -> Iterator[tuple[str, str]]:
    makers: dict[object, str] = {}
    for step in log.steps:
        for value in vars(step.transformation).values():
            named = value[0] if isinstance(value, tuple) and value else value
            if isinstance(named, int) and named in makers:
                yield makers[named], step.kind
        makers.update(dict.fromkeys(step.new_ids, step.kind))


class Feedback:
    def __init__(self, shaders: Sequence[str]) -> None:
        self._shaders = shaders
        self._links: set[tuple[str, str]] = set()
        self._uses = Counter[str]()
        #: Running means: of new links in a trial, for passes and shaders; of failures and time, for shaders.
        self._novelty: dict[str, float] = dict.fromkeys(catalogue.passes(), 1.0)
        self._shader_novelty = dict.fromkeys(shaders, 1.0)
        self._failures = dict.fromkeys(shaders, 0.0)
        self._seconds: dict[str, float] = {}
        self._pass_factors: dict[str, float] = {}
        self._fresh_shaders: set[str] = set()

    def know(self, findings: Iterable[Known]) -> None:
        """A known bug is held against the rarest kind that it needs: other bugs need the common ones."""
        self._pass_factors, self._fresh_shaders = {}, set()
        for found in findings:
            hits, proposed = found.hits, [kind for kind in found.kinds if _passes_of().get(kind)]
            if hits <= _FRESH_HITS:
                self._fresh_shaders.add(found.shader)
            elif proposed:
                proposed = [min(proposed, key=lambda kind: self._uses[kind])]
            for name in itertools.chain.from_iterable(_passes_of()[kind] for kind in proposed):
                factor = 1.3 if hits <= _FRESH_HITS else _staleness(hits)
                self._pass_factors[name] = min(factor, self._pass_factors.get(name, factor))

    def learn(
        self, shader: str, settings: Settings, log: Log | None, has_failed: bool, seconds: float
    ) -> None:
        new = set(links_in(log)) - self._links if log else set()
        self._links |= new
        self._uses.update(log.kinds if log else ())
        credit = Counter(name for link in new for kind in link for name in _passes_of()[kind])
        for name in settings.passes:
            self._novelty[name] += _RATE * (credit[name] - self._novelty[name])
        self._shader_novelty[shader] += 3 * _RATE * (len(new) - self._shader_novelty[shader])
        self._failures[shader] += _RATE * ((has_failed or log is None) - self._failures[shader])
        self._seconds[shader] = (1 - 3 * _RATE) * self._seconds.get(shader, seconds) + 3 * _RATE * seconds

    def shader(self, rng: Rng) -> int:
        """A cheap shader gives more trials for the time."""
        mean = sum(self._shader_novelty.values()) / len(self._shaders) + 0.1
        weights = [
            math.sqrt((self._shader_novelty[name] + mean) / (0.05 + self._seconds.get(name, 0)))
            * (1.05 - self._failures[name]) ** 2
            * (1.5 if name in self._fresh_shaders else 1)
            for name in self._shaders
        ]
        point = sum(weights) * rng.below(1 << 30) / (1 << 30)
        return next((n for n, total in enumerate(itertools.accumulate(weights)) if point < total), 0)

    def settings(self, base: Settings, rng: Rng) -> Settings:
        """Names the passes, among those that `base` allows, so that the log's header tells all."""
        allowed = [name for name in base.passes or catalogue.passes() if name not in base.without]
        mean, even = (
            sum(self._novelty.values()) / len(self._novelty) + 0.01,
            100 if base.passes or base.all_passes else _EVEN,
        )
        chosen = []
        for name in allowed:
            chance = (
                even * math.sqrt((self._novelty[name] + mean) / (2 * mean)) * self._pass_factors.get(name, 1)
            )
            if rng.percent(max(_LEAST, min(max(even, _GREATEST), round(chance)))):
                chosen.append(name)
        return dataclasses.replace(base, passes=tuple(chosen or allowed), all_passes=False)
