"""Takes one failure through the stages of triage."""

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from harness.targets.base import TargetError
from harness.targets.registry import Targets
from harness.triage.arbitrating import arbitrate
from harness.triage.attributing import attribute
from harness.triage.case import Case, ClearedError, DismissedError
from harness.triage.confirming import confirm
from harness.triage.context import Budget, Context
from harness.triage.judging import judge
from harness.triage.known import Action, Known, action_for, owner_of, to_recheck
from harness.triage.recheck import Recheck, recheck
from harness.triage.reducing import reduce
from harness.triage.shrinking import shrink

#: By the field of a case that holds its result, and has its default until then.
STAGES: dict[str, Callable[[Case, Context], Case]] = {
    "repeats": confirm,  # Does it fail again, while a control passes?
    "is_attributed": attribute,  # In which function, pass or instruction?
    "shrunk": shrink,  # Which steps does it need?
    "verdict": arbitrate,  # Is a wrong result unlawful?
    "reduced": reduce,  # What is the smallest module that shows it?
    "judgement": judge,  # Could anything but the target be at fault?
}


@dataclass(frozen=True)
class Triaged:
    """What is left is to file it. A case with no judgement is one more hit of a finding, or is dismissed."""

    case: Case
    #: Why the case shows no bug of the target after all, if it does not.
    dismissal: str = ""
    #: Of the findings that it was compared with, by their id and the build.
    rechecks: dict[tuple[int, str], Recheck] = field(default_factory=dict)
    others: tuple[Case, ...] = ()
    is_cleared: bool = False

    @property
    def outcome(self) -> str:
        """Of its trial."""
        if self.dismissal:
            return "ok" if self.is_cleared else "inconclusive"
        return "flaky" if self.case.is_flaky else self.case.failure.kind


def triage(
    case: Case,
    targets: Targets,
    known: Iterable[Known],
    reproducer_of: Callable[[int], Case],
    budget: Budget,
    on_progress: Callable[[Case], None] = lambda case: None,
) -> Triaged:
    """Raises `TargetError` or `OSError` if it has to be tried again later, from the latest progress."""
    whole, findings = targets[case.target], {finding.id: finding for finding in known}
    target = whole.way_named(case.setup.way)
    context = Context(target, targets.tools, targets.second_opinions(target), budget, on_progress)
    build, rechecks = target.build, dict[tuple[int, str], Recheck]()

    def is_known() -> bool:
        """A finding's identities on a new build are found by running its reproducer there."""
        for finding in to_recheck(case, findings.values()) if case.setup.build == build.digest else ():
            if owner_of(case, findings.values()):
                break
            found = rechecks[finding.id, build.digest] = recheck(
                reproducer_of(finding.id), whole, targets.tools
            )
            findings[finding.id] = finding.seen_on(build.digest, found.identities)
        return action_for(case, owner_of(case, findings.values())) == Action.COUNT

    dismissal, is_cleared = "", False
    try:
        for result, stage in STAGES.items():
            if is_known() or case.judgement:
                break
            if stage is confirm or getattr(case, result) == getattr(Case, result):
                case = stage(case, context)
                if target.build != build:
                    raise TargetError(target.name, "it was replaced in the middle of triage")
                on_progress(case)
        else:
            is_known()
    except DismissedError as error:
        dismissal, is_cleared = str(error), isinstance(error, ClearedError)
    return Triaged(dataclasses.replace(case, others=()), dismissal, rechecks, case.others, is_cleared)
