"""The ways in which a hunt or a campaign did not do its whole job. One that has any never looks clean."""

from collections.abc import Mapping

from harness.model.words import counted

#: An outage counts if it took this share of the time, even though the target came back.
_LOST_SHARE = 0.1


def shortfalls(
    outcomes: Mapping[str, Mapping[str, int]],
    outages: Mapping[str, str],
    lost_shares: Mapping[str, float],
    untriaged: int,
    faults: int,
) -> list[str]:
    """`outcomes` has every target. `outages` has the cause for each target that has not come back."""
    found = []
    for target, counts in outcomes.items():
        judged = sum(
            n for name, n in counts.items() if name not in ("skipped", "inconclusive", "fuzzer_fault")
        )
        if target in outages:
            found.append(f"{target} is out of service: {outages[target]}")
        elif lost_shares.get(target, 0) > _LOST_SHARE:
            found.append(f"{target} was out of service for {min(1, lost_shares[target]):.0%} of the time")
        if not judged:
            rest = ", ".join(f"{n} {name}" for name, n in counts.items() if n)
            found.append(f"{target} ran no trial to a result ({rest})" if rest else f"{target} ran no trial")
    if faults:
        found.append(f"shadefuzz itself had {counted(faults, 'fault')}")
    if untriaged:
        found.append(f"{counted(untriaged, 'failure')} did not get through triage")
    return found
