"""What the stages of triage work with."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from harness.system.config import Tools
from harness.targets.base import Target
from harness.triage import filing
from harness.triage.case import Case
from harness.triage.filing import Known
from harness.triage.recheck import Recheck, recheck


@dataclass(frozen=True)
class Budget:
    """In seconds."""

    shrinking: float = 90
    reducing: float = 90


class KnownFindings:
    """A target's findings. Their reproducers are run on a new build when a case there looks like them."""

    def __init__(self, known: Iterable[Known], reproducer_of: Callable[[int], Case]) -> None:
        self.known, self._reproducer_of = list(known), reproducer_of
        #: By finding and build. Whoever keeps the findings records these.
        self.rechecks: dict[tuple[int, str], Recheck] = {}

    def settle(self, case: Case, target: Target, tools: Tools) -> None:
        """Afterwards the filing policy has all the answers that it needs for this case."""
        if filing.owner_of(case, self.known):
            return
        alike = {match.known.id for match in filing.matches(case, self.known)}
        for n, finding in enumerate(self.known):
            # A bug's fingerprints may differ on this build, as an offset does. The recheck finds them.
            may_have_moved = (
                case.is_triaged or case.failure.signature.offset
            ) and finding.kind == case.failure.kind
            if case.build not in finding.answers and (finding.id in alike or may_have_moved):
                found = self.rechecks[finding.id, case.build] = recheck(
                    self._reproducer_of(finding.id), target, tools
                )
                self.known[n] = finding.rechecked(case.build, found.answer, found.fingerprints)


@dataclass(frozen=True)
class Context:
    target: Target
    #: The software drivers that have no part in the target's results.
    others: list[Target]
    tools: Tools
    findings: KnownFindings
    budget: Budget
    #: Gets the case as it improves, so that another process can go on from there.
    on_progress: Callable[[Case], None]

    @property
    def witnesses(self) -> list[Target]:
        """The drivers that can bear the interpreter out on the target's input. A tool's own driver is one."""
        own = self.target.driver if self.target.checker else None
        return [*self.others, own] if own else self.others
