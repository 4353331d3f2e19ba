"""Drops steps from a log for as long as its variant stays interesting."""

import hashlib
import itertools
from collections.abc import Callable, Iterator, Sequence

from fuzzcore.context import Context
from fuzzcore.errors import InputError
from fuzzcore.facts.uniforms import UniformFact
from fuzzcore.fuzzer import Variant
from fuzzcore.log import Log
from fuzzcore.replayer import apply_steps, replay
from fuzzcore.transformation import Step

Steps = Sequence[Step]
#: A failure that needs more steps than this, apart from what they rest on, is left to delta debugging.
_MOST_CULPRITS = 8
_FEW_STEPS = 8


def shrink(
    original: bytes,
    log: Log,
    is_interesting: Callable[[bytes], bool],
    *,
    uniforms: Sequence[UniformFact] = (),
    on_progress: Callable[[Variant], None] | None = None,
) -> Variant:
    """To a log from which no single step can go. No module is tested twice.

    `on_progress` gets each interesting variant, the first included, so that a caller can save it.
    """
    shrinker = _Shrinker(original, log, is_interesting, uniforms or log.uniforms, on_progress)
    if not shrinker.attempt(log.steps):
        raise InputError("the variant of the whole log is not interesting, so there is nothing to shrink")
    shrinker.find_culprits()
    shrinker.drop_groups()
    shrinker.drop_chunks()
    return Variant(shrinker.best.spirv, shrinker.best.log)


class _Shrinker:
    """A test may cost seconds and a replay costs milliseconds, so replays are spent to save tests."""

    def __init__(
        self,
        original: bytes,
        log: Log,
        is_interesting: Callable[[bytes], bool],
        uniforms: Sequence[UniformFact],
        on_progress: Callable[[Variant], None] | None,
    ) -> None:
        self._original, self._uniforms = original, uniforms
        self._is_interesting, self._on_progress = is_interesting, on_progress
        self._verdicts: dict[bytes, bool] = {}
        self.best = Variant(original, log)

    @property
    def steps(self) -> Steps:
        return self.best.log.steps

    def attempt(self, steps: Steps) -> bool:
        variant = replay(self._original, self.best.log.with_steps(steps), uniforms=self._uniforms)
        key = hashlib.sha256(variant.spirv).digest()
        if key not in self._verdicts:
            self._verdicts[key] = self._is_interesting(variant.spirv)
        if self._verdicts[key]:
            self.best = variant
            if self._on_progress:
                self._on_progress(variant)
        return self._verdicts[key]

    def find_culprits(self) -> None:
        """Bisect for the last step that is needed, keep it with what it rests on, and look for the next."""
        culprits: set[int] = set()
        for _ in range(_MOST_CULPRITS):
            steps = self.steps
            kept = self._support(steps, culprits)
            if self.attempt(_only(steps, kept)):
                return
            rest = [step.number for step in steps if step.number not in kept]
            low, high = 0, len(rest)
            while high - low > 1:
                middle = (low + high) // 2
                if self.attempt(_only(steps, kept.union(rest[:middle]))):
                    high = middle
                else:
                    low = middle
            culprits.update(rest[low:high])

    def drop_groups(self) -> None:
        """All the steps of one kind, and then each stretch of one kind, which is what a pass makes."""
        for kind in dict.fromkeys(reversed(self.best.log.kinds)):
            if len(self.steps) > _FEW_STEPS:
                self.attempt([step for step in self.steps if step.kind != kind])
        stretches = [
            {step.number for step in run} for _, run in itertools.groupby(self.steps, lambda s: s.kind)
        ]
        for stretch in reversed(stretches):
            if len(self.steps) > _FEW_STEPS and len(stretch) > 1:
                self.attempt([step for step in self.steps if step.number not in stretch])

    def drop_chunks(self) -> None:
        chunk = max(1, len(self.steps) // 2) if len(self.steps) > _FEW_STEPS else 1
        while True:
            before = stop = len(self.steps)
            # From the end, because later steps depend on earlier ones and not the other way round.
            while stop > 0:
                start = max(0, stop - chunk)
                self.attempt([*self.steps[:start], *self.steps[stop:]])
                stop = start
            if chunk == 1 and len(self.steps) == before:
                return
            chunk = max(1, min(chunk, len(self.steps)) // 2)

    def _support(self, steps: Steps, wanted: set[int]) -> set[int]:
        """Few steps with which the wanted ones still apply. Found by replays alone."""
        wanted = wanted & {step.number for step in steps}

        def suffices(numbers: set[int]) -> bool:
            applied, _ = apply_steps(Context(self._original, self._uniforms), _only(steps, numbers))
            return wanted <= {step.number for step in applied}

        kept = _named_by(steps, wanted)
        if not suffices(kept):
            # A step also rests on facts and on the shape of the module, which it does not name.
            kept = {step.number for step in steps if step.number <= max(wanted)} | wanted
        chunk = len(kept)
        while chunk and kept != wanted:
            spare = sorted(kept - wanted, reverse=True)
            for start in range(0, len(spare), chunk):
                if suffices(fewer := kept.difference(spare[start : start + chunk])):
                    kept = fewer
            chunk //= 2
        return kept


def _only(steps: Steps, numbers: set[int]) -> Steps:
    return [step for step in steps if step.number in numbers]


def _named_by(steps: Steps, wanted: set[int]) -> set[int]:
    """The wanted steps, and those that made an id or a place that they name, directly or not."""
    makers: dict[int | str, int] = {id_: step.number for step in steps for id_ in step.new_ids}
    makers |= {str(step.number): step.number for step in steps}
    found = set(wanted)
    for step in reversed(steps):
        if step.number in found:
            names = _names_in(tuple(vars(step.transformation).values()))
            found.update(makers[name] for name in names if name in makers)
    return found


def _names_in(value: object) -> Iterator[int | str]:
    if isinstance(value, tuple):
        for item in value:
            yield from _names_in(item)
    elif isinstance(value, str):
        yield value.partition(".")[0]
    elif isinstance(value, int):
        yield value
