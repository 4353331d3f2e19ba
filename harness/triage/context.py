"""What the stages of triage work with."""

from collections.abc import Callable
from dataclasses import dataclass, field

from harness.culprits.probing import Simplified
from harness.oracle.judge import Judge
from harness.system.config import Tools
from harness.targets.base import Target
from harness.triage.case import Case


@dataclass(frozen=True)
class Budget:
    """In seconds."""

    shrinking: float = 90
    reducing: float = 90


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
