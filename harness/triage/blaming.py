"""Which step of a target is at fault. Where nothing can be swapped, every step that it could be is named."""

import contextlib
import dataclasses
import re

from harness.oracle.judge import PATIENCE, Failure
from harness.targets.base import Swap, TargetError
from harness.triage.case import Case
from harness.triage.context import Context

#: The line of a text that a compiler's first error is about.
_LINE = re.compile(r"(?is)error.*?\.[a-z]+[:(](\d+)|\.[a-z]+[:(](\d+)[:,\d)]* *(?:: )?error")


def steps_at_fault(case: Case, context: Context) -> tuple[str, ...]:
    steps, suspects = context.target.steps, _suspects(case, context)
    swaps = [s for s in context.target.swaps() if suspects[0] < s.kept <= suspects[-1]]
    # What a later step makes of an earlier text says less than another compiler does, so it is asked last.
    for swap in sorted(swaps, key=lambda swap: not swap.is_independent):
        if len(suspects) > 1:
            suspects = _narrowed(suspects, swap, _shows(case, context, swap)) or suspects
    return tuple(dict.fromkeys(steps[number].name for number in suspects))


def _suspects(case: Case, context: Context) -> list[int]:
    """A crash is its own step's. So is the refusal of a module, which has been validated, unlike a text."""
    failure, steps = case.failure, context.target.steps
    if failure.kind == "wrong_result" or failure.phase == "run":
        is_own = failure.signature.is_placed or failure.signature.message.endswith("lacks the entry point")
        return [failure.step] if is_own else list(range(len(steps)))
    first = failure.step
    while _is_refusal(failure) and first and steps[first - 1].writes != "spirv":
        first -= 1
    return list(range(first, failure.step + 1))


def _is_refusal(failure: Failure) -> bool:
    return failure.kind == "rejected" or failure.message.startswith("does not compile")


def _narrowed(suspects: list[int], swap: Swap, shows: bool | None) -> list[int]:
    if shows is None:
        return suspects
    if swap.is_independent:
        return [number for number in suspects if (number < swap.kept) == shows]
    return [number for number in suspects if (swap.kept <= number < swap.goes_on_at) != shows]


def _shows(case: Case, context: Context, swap: Swap) -> bool | None:
    """Whether the fault is there with these steps too. None if they fail in some way of their own."""
    judge = dataclasses.replace(case.smallest_judge(context.target, context.tools), target=swap.line)
    with contextlib.suppress(TargetError):
        result = judge.run(case.smallest, PATIENCE)
        ours, theirs = case.failure, judge.failure_in(result)
        if theirs is None:
            is_checked = _is_refusal(ours) or result.buffers is not None
            return False if result.status == "ok" and is_checked else None
        if _is_refusal(ours):
            is_alike = (
                ours.is_like(theirs) if not swap.is_independent else _line_of(ours) == _line_of(theirs) != ""
            )
            return (_is_refusal(theirs) and is_alike) or None
        if theirs.phase == "run":
            # Another compiler has bugs too. Only the same value, or an undefined one, points at the text.
            is_text = len(swap.line.steps) > swap.kept
            return not is_text or theirs.kind != "wrong_result" or _is_as_wrong(case, theirs) or None
    return None


def _is_as_wrong(case: Case, other: Failure) -> bool:
    return other.message == (case.reduced.complaint or case.failure.message)


def _line_of(failure: Failure) -> str:
    found = _LINE.search(failure.output)
    return (found[1] or found[2]) if found else ""
