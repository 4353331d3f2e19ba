"""The survey's last stage: runs whole programs, and finds the features that spoil them.

A feature's own small programs may all pass, while it fails beside another or in some of its shapes.
"""

import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from fuzzcore.generator.features import ALTERNATIVES, FEATURES, matching
from fuzzcore.generator.policy import policy_for
from fuzzcore.generator.probes import BASE
from fuzzcore.generator.program import generate
from fuzzcore.generator.resources import Generated

T = TypeVar("T")
#: It ends once hardly any program has failed, once few of the last hundred fail, or after the most.
_FEWEST, _FEW_IN_A_HUNDRED, _MOST_PROGRAMS = 20, 7, 300
#: A feature is blamed if it is in most of the programs that fail in one way, and spoils this share of its
#: own. It has to be too rare to be in so many by chance, once in this many tries.
_IN_FAILURES, _SPOILT, _CHANCE = 0.6, 0.12, 1 / 1500
_LARGE = ("size.200", "size.400")
#: These say how a program is drawn, and not what is in it.
HABITS = {*BASE, *matching("values.*"), *matching("tree.*")} | {
    name for name, feature in FEATURES.items() if feature.group in ALTERNATIVES[2:]
}


class Sample(NamedTuple, Generic[T]):
    features: frozenset[str]
    #: How it failed, or None, and whatever else the caller needs of it.
    failure: object
    outcome: T


def spoiling_features(
    device: Collection[str], lacking: Collection[str], run: Callable[[Generated], Sample[T]]
) -> Iterator[tuple[str, Sample[T]]]:
    """Each with its smallest program that fails. Later programs do without it."""
    left_out, samples, failed = [*lacking, *_LARGE], list[Sample[T]](), list[bool]()
    policy = policy_for(device, lacking=left_out).for_the_interpreter()
    for seed in range(_MOST_PROGRAMS):
        samples.append(sample := run(generate(seed, policy)))
        failed.append(sample.failure is not None)
        is_clean = len(failed) >= _FEWEST * (1 + sum(failed))
        if is_clean or (len(failed) >= 100 and sum(failed[-100:]) <= _FEW_IN_A_HUNDRED):
            return
        if sample.failure is not None and (name := _blamed(samples, sample.failure)):
            alike = (s for s in samples if s.failure == sample.failure and name in s.features)
            yield name, min(alike, key=lambda s: len(s.features))
            samples = [s for s in samples if name not in s.features]
            left_out.append(name)
            policy = policy_for(device, lacking=left_out).for_the_interpreter()


def _blamed(samples: Sequence[Sample[T]], failure: object) -> str | None:
    """Programs that failed in other ways might have failed in this one too, so they say nothing."""
    failing = [s.features for s in samples if s.failure == failure]
    passing = [s.features for s in samples if s.failure is None]
    in_failing, in_passing = (Counter(name for own in some for name in own) for some in (failing, passing))
    chances = {
        name: math.comb(len(failing), count)
        * ((count + in_passing[name]) / (len(failing) + len(passing))) ** count
        for name, count in in_failing.items()
        if name not in HABITS
        and count >= _IN_FAILURES * len(failing)
        and count >= _SPOILT * (count + in_passing[name])
    }
    best = min(sorted(chances), key=chances.__getitem__, default=None)
    return best if best and chances[best] < _CHANCE else None
