"""What a hunt is asked to do."""

import dataclasses
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fuzzcore import Settings
from harness.oracle.accounts import Account
from harness.system.config import Config
from harness.trials.sources import Originals


@dataclass(frozen=True)
class Request:
    """As the user gave it, with absolute paths. It is kept in the hunt's folder, for `--resume`."""

    corpus: tuple[str, ...]
    targets: tuple[str, ...]
    seed: int
    generated: int
    #: With no "capabilities", those that all the targets have are allowed.
    fuzzer: dict[str, Any]
    feedback: bool = False
    config: str = ""
    trials: int | None = None
    seconds: float | None = None
    #: The target on which a finding must not fail in the same way, if it is to count as new.
    baseline: str = ""
    #: Of the generator's features, as names or patterns.
    avoid: tuple[str, ...] = ()
    favour: tuple[str, ...] = ()
    #: Whether each build is surveyed first. The first budget decides, so a resumed hunt keeps its trials.
    is_surveyed: bool = False
    #: The most time to shrink one failure, and again to reduce it.
    triage_seconds: float | None = None

    def differences(self, other: "Request") -> list[str]:
        """Those that would mix two hunts' results. The budget, the config and the baseline may change."""
        free = ("config", "trials", "seconds", "triage_seconds", "baseline", "is_surveyed")
        names = (field.name for field in dataclasses.fields(self) if field.name not in free)
        return [name for name in names if getattr(self, name) != getattr(other, name)]


@dataclass(frozen=True)
class Plan:
    """A request with its files read."""

    request: Request
    originals: Originals
    settings: Settings
    config: Config
    #: Where qualifications and surveys are remembered, and the time before which they are not believed.
    cache: Path
    requalify_before: float = 0
    #: Of every file in the corpus.
    accounts: tuple[Account, ...] = ()
