"""Drops steps from a log for as long as its variant stays interesting."""

import hashlib
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

from fuzzcore.context import Context
from fuzzcore.errors import InputError
from fuzzcore.facts.uniforms import UniformFact
from fuzzcore.fuzzer import Variant
from fuzzcore.log import Log
from fuzzcore.reduction.reducer import Reducer, without_items
from fuzzcore.replayer import apply_steps, replay
from fuzzcore.transformation import Step

Steps = Sequence[Step]
#: A failure that needs more steps than this, apart from what they rest on, is left to delta debugging.
_MOST_NEEDED = 8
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
    passes = StepPasses(original, uniforms or log.uniforms)
    first = passes.variant_of(log)
    if not is_interesting(first.spirv):
        raise InputError("the variant of the whole log is not interesting, so there is nothing to shrink")
    on_progress = on_progress or (lambda variant: None)
    on_progress(first)
    reducer = Reducer(
        first, lambda v: is_interesting(v.spirv), step_count, module_of, on_progress=on_progress
    )
    reducer.run(passes)
    return Variant(reducer.best.spirv, reducer.best.log)


def step_count(variant: Variant) -> int:
    return len(variant.log.steps)


def module_of(variant: Variant) -> bytes:
    return hashlib.sha256(variant.spirv).digest()


class StepPasses:
    """Proposes logs with fewer steps. A test may cost seconds, so replays are spent to save tests."""

    def __init__(self, original: bytes, uniforms: Sequence[UniformFact]) -> None:
        self._original, self._uniforms = original, uniforms
        self._is_first_round = True

    def __call__(self, reducer: Reducer[Variant]) -> None:
        if self._is_first_round:
            self._find_needed(reducer)
            self._drop_groups(reducer)
        count = step_count(reducer.best)
        chunk = count // 2 if self._is_first_round and count > _FEW_STEPS else 1
        self._is_first_round = False
        reducer.drop_chunks(step_count, self._without, chunk)

    def variant_of(self, log: Log) -> Variant:
        return replay(self._original, log, uniforms=self._uniforms)

    def _without(self, variant: Variant, chunk: slice) -> Variant:
        steps = variant.log.steps
        return self.variant_of(variant.log.with_steps([*steps[: chunk.start], *steps[chunk.stop :]]))

    def _attempt(self, reducer: Reducer[Variant], steps: Steps) -> bool:
        return reducer.attempt(self.variant_of(reducer.best.log.with_steps(steps)))

    def _find_needed(self, reducer: Reducer[Variant]) -> None:
        """Bisect for the last step that is needed, keep it with what it rests on, and look for the next."""
        needed: set[int] = set()
        for _ in range(_MOST_NEEDED):
            steps = reducer.best.log.steps
            kept = self._support(steps, needed)
            rest = [step.number for step in steps if step.number not in kept]
            if not rest or self._attempt(reducer, _only(steps, kept)):
                return
            low, high = 0, len(rest)
            while high - low > 1:
                middle = (low + high) // 2
                if self._attempt(reducer, _only(steps, kept.union(rest[:middle]))):
                    high = middle
                else:
                    low = middle
            needed.update(rest[low:high])

    def _drop_groups(self, reducer: Reducer[Variant]) -> None:
        """All the steps of one kind, and then each stretch of one kind, which is what a pass makes."""

        def drop(group: Iterable[Step]) -> None:
            numbers, steps = {step.number for step in group}, reducer.best.log.steps
            if len(steps) > _FEW_STEPS:
                self._attempt(reducer, [step for step in steps if step.number not in numbers])

        for kind in dict.fromkeys(reversed(reducer.best.log.kinds)):
            drop(step for step in reducer.best.log.steps if step.kind == kind)
        stretches = [list(run) for _, run in itertools.groupby(reducer.best.log.steps, lambda s: s.kind)]
        for stretch in reversed(stretches):
            if len(stretch) > 1:
                drop(stretch)

    def _support(self, steps: Steps, wanted: set[int]) -> set[int]:
        """Few steps with which the wanted ones still apply. Found by replays alone."""
        wanted = wanted & {step.number for step in steps}

        def suffice(others: tuple[int, ...]) -> bool:
            context = Context(self._original, self._uniforms)
            applied, _ = apply_steps(context, _only(steps, wanted.union(others)))
            return wanted <= {step.number for step in applied}

        others = tuple(sorted(_named_by(steps, wanted) - wanted))
        if not suffice(others):
            # A step also rests on facts and on the shape of the module, which it does not name.
            others = tuple(s.number for s in steps if s.number < max(wanted) and s.number not in wanted)
        reducer = Reducer(others, suffice, len)
        reducer.drop_chunks(len, without_items)
        return wanted.union(reducer.best)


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
