"""The figures that `/metrics` gives."""

from typing import Any, NamedTuple

from sqlalchemy import case, func, select
from sqlalchemy.orm import Session

from store import counts, fleet
from store.models import Campaign, Finding, Work


class Metric(NamedTuple):
    name: str
    help: str
    labels: tuple[str, ...]
    #: The labels' values, and then the number.
    rows: list[tuple[Any, ...]]


def read(session: Session) -> list[Metric]:
    def grouped(*columns: Any) -> list[tuple[Any, ...]]:
        return [tuple(row) for row in session.execute(select(*columns, func.count()).group_by(*columns))]

    outcomes = counts.by_target(session, None)
    trials = [(target, outcome, count) for target in outcomes for outcome, count in outcomes[target].items()]
    state = case((Work.is_set_aside, "set_aside"), (Work.lease.is_(None), "waiting"), else_="leased").label(
        "state"
    )
    workers = [(name, status.workers) for name, status in fleet.targets(session).items()]
    return [
        Metric(
            "trials",
            "Trials recorded. Triage may move one to another outcome.",
            ("target", "outcome"),
            trials,
        ),
        Metric("campaigns", "Campaigns.", ("state",), grouped(Campaign.state)),
        Metric(
            "findings",
            "Findings.",
            ("target", "status", "state"),
            grouped(Finding.target, Finding.status, Finding.state),
        ),
        Metric("work", "Pieces of work that are not done.", ("kind", "state"), grouped(Work.kind, state)),
        Metric("workers", "Live workers that have the target.", ("target",), workers),
    ]
