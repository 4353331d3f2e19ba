"""Which step of a target is at fault. Where nothing can be swapped, every step that it could be is named."""

import contextlib
import dataclasses
import re
from collections.abc import Sequence

from harness.oracle.judge import PATIENCE, Failure, Judge
from harness.targets.base import StepFacts, Swap, TargetError
from harness.triage.case import Case
from harness.triage.context import Context

#: The line of a text that a compiler's first error is about.
_LINE = re.compile(r"(?is)[:(](\d+)[:,\d)]* error|error.*?[\w.-][:(](\d+)[:,)]")


def steps_at_fault(case: Case, context: Context) -> tuple[str, ...]:
    steps = context.target.steps
    suspects = _suspects(case.failure, steps)
    swaps = [s for s in context.target.swaps() if suspects[0] < s.kept <= suspects[-1]]
    judge = case.smallest_judge(context.target, context.tools)
    ours = judge.failure(case.smallest, PATIENCE) if swaps else None
    # What a later step makes of an earlier text says less than another compiler does, so it is asked last.
    for swap in sorted(swaps, key=lambda swap: swap.goes_on_at is not None):
        if ours and len(suspects) > 1:
            suspects = _narrowed(suspects, swap, _shows(judge, case.smallest, ours, swap)) or suspects
    return tuple(dict.fromkeys(steps[number].name for number in suspects))


def _suspects(failure: Failure, steps: Sequence[StepFacts]) -> list[int]:
    """A crash is its own step's. So is the refusal of a module, which has been validated, unlike a text."""
    if failure.kind == "wrong_result" or failure.phase == "run":
        is_own = failure.signature.is_placed or failure.signature.message.endswith("lacks the entry point")
        return [failure.step] if is_own else list(range(len(steps)))
    first = failure.step
    while failure.is_refusal and first and steps[first - 1].writes != "spirv":
        first -= 1
    return list(range(first, failure.step + 1))


def _narrowed(suspects: list[int], swap: Swap, shows: bool | None) -> list[int]:
    if shows is None:
        return suspects
    if swap.goes_on_at is None:
        return [number for number in suspects if (number < swap.kept) == shows]
    return [number for number in suspects if (swap.kept <= number < swap.goes_on_at) != shows]


def _shows(judge: Judge, spirv: bytes, ours: Failure, swap: Swap) -> bool | None:
    """Whether the fault is there with these steps too. None if they fail in some way of their own."""
    with contextlib.suppress(TargetError):
        result = dataclasses.replace(judge, target=swap.line).run(spirv, PATIENCE)
        theirs = judge.failure_in(result)
        if theirs is None:
            is_checked = ours.is_refusal or result.buffers is not None
            return False if result.status == "ok" and is_checked and not swap.is_lenient else None
        if ours.is_refusal:
            is_alike = (
                _line_of(ours) == _line_of(theirs) != "" if swap.goes_on_at is None else ours.is_like(theirs)
            )
            return (theirs.is_refusal and is_alike) or None
        if theirs.phase == "run":
            # Another compiler has bugs too. Only the same values, or undefined ones, point at the text.
            is_text = len(swap.line.steps) > swap.kept
            return not is_text or theirs.kind != "wrong_result" or theirs.message == ours.message or None
    return None


def _line_of(failure: Failure) -> str:
    found = _LINE.search(failure.output)
    return (found[1] or found[2]) if found else ""
