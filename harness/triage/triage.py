"""The whole of triage for one failing trial."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from fuzzcore import InputError
from harness.oracle.judge import PATIENCE
from harness.targets.base import Target
from harness.targets.program import ProgramTarget
from harness.targets.registry import Targets
from harness.triage import grouping, verdicts
from harness.triage.case import Case, Reproducer, Status
from harness.triage.grouping import Group
from harness.triage.proofs import with_proof
from harness.triage.shrinking import HANG_PATIENCE, Shrinking
from harness.trials.feedback import Lesson

#: The failures of one target and signature that may wait for triage. The rest are only counted.
MOST_WAITING = 50
#: The hits of a group that are shrunk, in the hope of a smaller or a confirmed reproducer.
_HITS_SHRUNK = 3
_SMALL_ENOUGH = 2
_RANK: dict[Status, int] = {"confirmed": 0, "unconfirmed": 2, "flaky": 3}


@dataclass(frozen=True)
class Budget:
    """In seconds."""

    shrinking: float = 90
    reducing: float = 90


class Known(NamedTuple):
    """What is known of a group."""

    hits: int
    #: Of its best reproducer, as `rank` gives it.
    rank: tuple[int, int]
    #: That reproducer's own signature, which the group's may leave out.
    symptom: str = ""
    shader: str = ""
    #: The kinds in that reproducer's log.
    kinds: tuple[str, ...] = ()

    @property
    def lesson(self) -> Lesson:
        return Lesson(self.hits, self.shader, self.kinds)


@dataclass(frozen=True)
class Triaged:
    #: None if the trial shows no bug of the target after all.
    group: Group | None
    #: Only if it is better than the one that the group has.
    reproducer: Reproducer | None = None
    remark: str = ""
    #: What the group becomes, now that a reproducer needs fewer of its kinds.
    narrowed: Group | None = None

    @property
    def title(self) -> str:
        group = self.narrowed or self.group
        return group.title if group else ""


def rank(status: Status, steps: int, fault: str | None = None) -> tuple[int, int]:
    """Lower is better. `fault` is the interpreter's, for a wrong result, where a proof comes first."""
    return _RANK[status] or int(fault not in (None, "driver")), steps


def triage(
    case: Case,
    targets: Targets,
    known: Mapping[Group, Known],
    budget: Budget,
    on_progress: Callable[[Case], None] = lambda case: None,
) -> Triaged:
    target = targets[case.target]
    # Several passes can reach one fault in the code that they share.
    for twin, about in known.items():
        if twin.target == case.target and "+0x" in about.symptom and about.symptom == case.failure.signature:
            if not is_worth_shrinking(about, True, case.is_flaky) or twin.signature != about.symptom:
                return Triaged(twin)
    case = grouping.with_guilty_pass(case, target)
    by_hits = sorted(known, key=lambda group: -known[group].hits)
    guess = grouping.guess_group(case, target, by_hits, HANG_PATIENCE if case.failure.kind == "hang" else 1)
    if guess and not is_worth_shrinking(known[guess.group], guess.is_sure, case.is_flaky):
        return Triaged(guess.group)
    if case.failure.kind == "hang" and case.judge(target).failure(case.variant, PATIENCE) != case.failure:
        return Triaged(None, remark="the variant is slow, but it does end")
    shrinking = Shrinking(case, target, targets.tools, budget.shrinking, on_progress)
    try:
        is_minimal = shrinking.shrink_log()
    except InputError:
        shrinking.case, is_minimal = dataclasses.replace(case, is_flaky=True), False
    runs, steps = shrinking.runs, len(shrinking.case.log.steps)
    needed = shrinking.case.log.kinds if is_minimal else []
    own = grouping.group_of(shrinking.case)
    group = grouping.same_bug(own, by_hits, needed)
    if group and (group.kind != case.failure.kind or known[group].rank <= rank("confirmed", steps)):
        return Triaged(group)
    if is_minimal:
        shrinking.polish()
    verdict = verdicts.decide(shrinking.case, target, targets.second_opinions(target))
    if verdict.status is None:
        return Triaged(None, remark=verdict.reason)
    fault = verdict.ruling.fault if verdict.ruling else None
    shrinking.case = dataclasses.replace(verdict.case, is_flaky=verdict.status == "flaky")
    own = own._replace(signature=grouping.signature_of(shrinking.case))
    if not is_minimal and len(own.kinds) > 4:
        # Most of these kinds have no part in it, and each such case would make a group of its own.
        own = own._replace(kinds=(), signature=f"{own.signature}, not shrunk")
    group = grouping.same_bug(own, by_hits, needed) or own
    if group in known and (group.kind != own.kind or known[group].rank <= rank(verdict.status, steps, fault)):
        return Triaged(group)
    shrinking.reduce(budget.reducing)
    case, translated = shrinking.case, None
    if isinstance(target, ProgramTarget) and case.failure.kind == "wrong_result":
        translated = target.translate(case.variant, case.qualification.time_limit, case.options).spirv
    reproducer = dataclasses.replace(
        as_it_is(case, target),
        status=verdict.status,
        reason=verdict.reason,
        reduced=shrinking.reduced,
        actual=verdict.actual,
        second_opinions=verdict.opinions,
        runs=runs,
        is_minimal=is_minimal,
        translated=translated,
        ruling=verdict.ruling,
    )
    reproducer = with_proof(reproducer, targets, budget.reducing)
    return Triaged(group, reproducer, narrowed=own if set(own.kinds) < set(group.kinds) else None)


def is_worth_shrinking(known: Known, is_sure: bool, is_flaky: bool) -> bool:
    """A guess is checked ever more rarely, so that a common bug neither starves fuzzing nor hides another."""
    is_due = known.hits < _HITS_SHRUNK or known.hits.bit_count() == 1
    if not is_sure:
        return is_due
    if known.rank[0]:
        return is_due and not is_flaky
    return known.hits < _HITS_SHRUNK and known.rank[1] > _SMALL_ENOUGH


def as_it_is(case: Case, target: Target) -> Reproducer:
    """For a case that there was no time to shrink."""
    is_sure = case.failure.kind not in ("wrong_result", "hang")
    status: Status = "flaky" if case.is_flaky else "confirmed" if is_sure else "unconfirmed"
    commands = target.commands(case.variant, case.options) if isinstance(target, ProgramTarget) else ()
    build = target.build
    return Reproducer(
        case,
        status,
        "it was not shrunk",
        build.version,
        build.digest,
        is_minimal=False,
        commands=commands,
        target_kind=target.kind,
    )
