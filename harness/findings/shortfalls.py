"""What a hunt or a campaign did, and the ways in which it fell short. One that did never looks clean."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from fuzzcore.generator.features import FEATURES, matching
from harness.model.words import counted

#: An outage counts if it took this share of the time, even though the target came back.
_LOST_SHARE = 0.1
_CURVE_FACTOR, _CURVE_SECONDS = 1.03, 5


@dataclass
class Exercised:
    """The trials on one target: those whose results were compared, only compiled, or skipped and why."""

    compared: int = 0
    compiled: int = 0
    skipped: dict[str, int] = field(default_factory=dict)
    #: How many values its generated programs checked, and how many of those programs had each feature.
    values: int = 0
    features: dict[str, int] = field(default_factory=dict)
    #: For an instrumented target: how many edges its build had ever run after so many seconds, and how many
    #: of those were first run here.
    edges: list[tuple[float, int]] = field(default_factory=list)
    new_edges: int = 0

    def note_edges(self, seconds: float, before: int, after: int) -> None:
        """The later a point of the curve is, the further it lies from the one before."""
        curve, self.new_edges = self.edges or [(0.0, before)], self.new_edges + after - before
        is_near = len(curve) > 1 and curve[-1][0] < curve[-2][0] * _CURVE_FACTOR + _CURVE_SECONDS
        self.edges = [*curve[: -1 if is_near else None], (round(max(seconds, curve[-1][0]), 1), after)]

    @property
    def never_drawn(self) -> list[str]:
        """Empty if it ran no generated program."""
        return [name for name in FEATURES if name not in self.features] if self.features else []

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"features": dict(sorted(self.features.items())), "never_drawn": self.never_drawn}


def shortfalls(
    outcomes: Mapping[str, Mapping[str, int]],
    exercised: Mapping[str, Exercised],
    outages: Mapping[str, str],
    lost_shares: Mapping[str, float],
    untriaged: int,
    faults: int,
    favour: Sequence[str],
) -> list[str]:
    """`outcomes` has every target. `outages` has the cause for each target that has not come back."""
    found = []
    for target, counts in outcomes.items():
        idle = {
            name: n for name, n in counts.items() if n and name in ("skipped", "inconclusive", "fuzzer_fault")
        }
        total = sum(counts.values())
        judged = total - sum(idle.values())
        if target in outages:
            found.append(f"{target} is out of service: {outages[target]}")
        elif lost_shares.get(target, 0) > _LOST_SHARE:
            found.append(f"{target} was out of service for {min(1, lost_shares[target]):.0%} of the time")
        if not total:
            found.append(f"{target} ran no trial")
        elif 2 * judged < total:
            share = f"only {judged} of {total} trials" if judged else "no trial"
            rest = ", ".join(f"{n} {name}" for name, n in idle.items())
            skipped = exercised[target].skipped if target in exercised else {}
            why = f", most often because {max(skipped, key=skipped.__getitem__)}" if skipped else ""
            found.append(f"{target} ran {share} to a result ({rest}){why}")
        drawn = exercised[target].features if target in exercised else {}
        for pattern in favour if drawn else ():
            if not any(name in drawn for name in matching(pattern)):
                found.append(f"no program for {target} could have what is favoured by {pattern!r}")
    if faults:
        found.append(f"shadefuzz itself had {counted(faults, 'fault')}")
    if untriaged:
        found.append(f"{counted(untriaged, 'failure')} did not get through triage")
    return found
