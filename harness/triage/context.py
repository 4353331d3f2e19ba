"""What the stages of triage work with."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

from harness.culprits.probing import Simplified
from harness.oracle.judge import Judge
from harness.system.config import Tools
from harness.targets.base import Target
from harness.triage.case import Case

_USUAL_SECONDS, _LEAST_SECONDS = 90, 20
#: Of a short run, reducing one module may take one part in this many.
_PARTS = 10


@dataclass(frozen=True)
class Budget:
    """The seconds that one failure may take."""

    shrinking: float = _USUAL_SECONDS
    reducing: float = _USUAL_SECONDS

    @staticmethod
    def of(triage_seconds: float | None, run_seconds: float | None) -> "Budget":
        """Unless the user says, a short run has less time for reducing, which is the slower stage."""
        if triage_seconds:
            return Budget(triage_seconds, triage_seconds)
        return Budget(reducing=min(_USUAL_SECONDS, max(_LEAST_SECONDS, (run_seconds or math.inf) / _PARTS)))


@dataclass(frozen=True)
class Context:
    target: Target
    tools: Tools
    #: The software drivers that have no part in the target's results.
    others: list[Target] = field(default_factory=list)
    budget: Budget = field(default_factory=Budget)
    #: Gets the case as it improves, so that another process can go on from there.
    on_progress: Callable[[Case], None] = lambda case: None
    simplified: Simplified = field(default_factory=dict)

    def judge(self, case: Case) -> Judge:
        return case.judge(self.target, self.tools)
