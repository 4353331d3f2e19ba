"""The orders in which passes run. Each strategy yields passes for as long as it is asked."""

from collections import deque
from collections.abc import Callable, Iterator, Mapping

from fuzzcore.passes import Pass
from fuzzcore.rng import Rng

_LONGEST_QUEUE = 32
_LONGEST_LOOP = 24


def simple(enabled: Mapping[str, Pass], rng: Rng) -> Iterator[Pass]:
    """Any pass, uniformly."""
    choices = list(enabled.values())
    while True:
        yield rng.choice(choices)


def random(enabled: Mapping[str, Pass], rng: Rng) -> Iterator[Pass]:
    """Half the time a pass that an earlier one recommended, otherwise any."""
    choices = list(enabled.values())
    recommended: deque[Pass] = deque(maxlen=_LONGEST_QUEUE)
    while True:
        chosen = recommended.popleft() if recommended and rng.coin() else rng.choice(choices)
        yield chosen
        recommended += _followers(chosen, enabled, rng)


def looped(enabled: Mapping[str, Pass], rng: Rng) -> Iterator[Pass]:
    """One list of passes, each followed by those that it recommends, over and over."""
    choices = list(enabled.values())
    loop: list[Pass] = []
    length = rng.between(_LONGEST_LOOP // 2, _LONGEST_LOOP)
    while len(loop) < length:
        pending = deque([rng.choice(choices)])
        for _ in range(rng.between(1, 6)):
            if pending:
                loop.append(pending.popleft())
                pending += _followers(loop[-1], enabled, rng)
    while True:
        yield from loop


def _followers(chosen: Pass, enabled: Mapping[str, Pass], rng: Rng) -> list[Pass]:
    names = [name for name in rng.shuffled(chosen.recommends) if name in enabled]
    return [enabled[name] for name in names[: rng.between(1, len(names))]]


STRATEGIES: dict[str, Callable[[Mapping[str, Pass], Rng], Iterator[Pass]]] = {
    "simple": simple,
    "random": random,
    "looped": looped,
}
