"""Drops steps from a log for as long as its variant stays interesting."""

import hashlib
from collections.abc import Callable, Sequence

from fuzzcore.errors import InputError
from fuzzcore.facts.uniforms import UniformFact
from fuzzcore.fuzzer import Variant
from fuzzcore.log import Log
from fuzzcore.replayer import replay
from fuzzcore.transformation import Step


def shrink(
    original: bytes,
    log: Log,
    is_interesting: Callable[[bytes], bool],
    *,
    uniforms: Sequence[UniformFact] = (),
    on_progress: Callable[[Variant], None] | None = None,
) -> Variant:
    """Delta debugging, to a log from which no single step can go. No module is tested twice.

    `on_progress` gets each interesting variant, the first included, so that a caller can save it.
    """
    verdicts: dict[bytes, bool] = {}

    def attempt(steps: Sequence[Step]) -> Variant | None:
        variant = replay(original, log.with_steps(steps), uniforms=uniforms)
        key = hashlib.sha256(variant.spirv).digest()
        if key not in verdicts:
            verdicts[key] = is_interesting(variant.spirv)
        if not verdicts[key]:
            return None
        if on_progress:
            on_progress(variant)
        return variant

    best = attempt(log.steps)
    if best is None:
        raise InputError("the variant of the whole log is not interesting, so there is nothing to shrink")
    chunk = max(1, len(best.log.steps) // 2)
    while True:
        before = stop = len(best.log.steps)
        # From the end, because later steps depend on earlier ones and not the other way round.
        while stop > 0:
            start = max(0, stop - chunk)
            best = attempt(best.log.steps[:start] + best.log.steps[stop:]) or best
            stop = start
        if chunk == 1 and len(best.log.steps) == before:
            return Variant(best.spirv, best.log)
        chunk = max(1, min(chunk, len(best.log.steps)) // 2)
