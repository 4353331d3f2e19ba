"""Takes one failure through the stages of triage."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field

from harness.system.validator import needing_the_validator
from harness.targets.base import TargetError
from harness.targets.registry import Targets
from harness.triage import filing
from harness.triage.attributing import attribute
from harness.triage.case import Case, DismissedError, Stage
from harness.triage.confirming import confirm
from harness.triage.context import Budget, Context, KnownFindings
from harness.triage.fingerprints import Fingerprint, hints_to_keep
from harness.triage.judging import judge
from harness.triage.recheck import Recheck
from harness.triage.reducing import reduce
from harness.triage.shrinking import shrink

STAGES: dict[Stage, Callable[[Case, Context], Case]] = {
    "confirm": confirm,  # Does it fail again, while a control passes?
    "attribute": attribute,  # Where does it fail: in which function, or which pass?
    "shrink": shrink,  # Which steps does it need?
    "judge": judge,  # Could anything but the target be at fault?
    "reduce": reduce,  # What is the smallest module that shows it?
}


@dataclass(frozen=True)
class Triaged:
    """What is left is to file it, which whoever keeps the findings does by `filing_among`."""

    case: Case
    #: Why the case shows no bug of the target after all, if it does not.
    dismissal: str = ""
    #: Whether triage stopped early, because the case is one more hit of a finding.
    is_known: bool = False
    hints: tuple[Fingerprint, ...] = ()
    rechecks: dict[tuple[int, str], Recheck] = field(default_factory=dict)

    @property
    def is_whole(self) -> bool:
        """Whether it may become a finding's reproducer."""
        return not (self.dismissal or self.is_known)

    @property
    def outcome(self) -> str:
        """Of its trial."""
        if self.dismissal:
            return "inconclusive"
        return "flaky" if self.case.status == "flaky" else self.case.failure.kind

    def filing_among(self, known: list[filing.Known]) -> filing.Filing:
        """`known` is as it stands now: another worker may have filed the same bug meanwhile."""
        if self.is_known and (match := filing.owner_of(self.case, known)):
            return filing.hit_of(match, self.case, self.hints)
        return filing.file(self.case, known, self.hints)


@needing_the_validator()
def triage(
    case: Case,
    targets: Targets,
    findings: KnownFindings,
    budget: Budget,
    on_progress: Callable[[Case], None] = lambda case: None,
) -> Triaged:
    """Raises `TargetError` or `OSError` if it has to be tried again later, from the latest progress."""
    target = targets[case.target]
    context = Context(target, targets.second_opinions(target), targets.tools, findings, budget, on_progress)
    build, earlier = target.build, list[Case]()
    for name, stage in STAGES.items():
        if case.build == build.digest:
            findings.settle(case, target, targets.tools)
        if filing.as_known_hit(case, findings.known):
            return Triaged(
                case, is_known=True, hints=hints_to_keep(case, earlier), rechecks=findings.rechecks
            )
        if name in case.stages_done and name != "confirm":
            continue
        try:
            case = stage(case, context)
        except DismissedError as dismissal:
            return Triaged(case, str(dismissal), rechecks=findings.rechecks)
        if target.build != build:
            raise TargetError(target.name, "it was replaced in the middle of triage")
        if case.build != build.digest:
            return Triaged(case)  # It shows only on a build that has gone, so it is filed as it is.
        case = dataclasses.replace(case, stages_done=tuple(dict.fromkeys((*case.stages_done, name))))
        if name != "confirm":
            earlier.append(case)
        on_progress(case)
    findings.settle(case, target, targets.tools)
    return Triaged(case, hints=hints_to_keep(case, earlier), rechecks=findings.rechecks)
