"""Puts related findings in groups. It locks no finding, so filing never waits for it."""

from sqlalchemy import func, select
from sqlalchemy.dialects.postgresql import insert
from sqlalchemy.orm import Session

from harness.findings.groups import grouped
from harness.triage.case import Trait
from store.models import Finding, Membership

_LOCK = 0x5AFE0007


def regroup(session: Session) -> int:
    """Gives how many memberships it wrote. It is one query unless a finding is new or has new traits."""
    is_stale = Membership.traits.is_distinct_from(Finding.traits)
    if session.scalar(select(Finding.id).outerjoin(Membership).where(is_stale).limit(1)) is None:
        return 0
    session.execute(select(func.pg_advisory_xact_lock(_LOCK)))
    stored = (Membership.group_id, Membership.reason, is_stale.label("is_stale"))
    query = select(Finding.id, Finding.target, Finding.traits, *stored).outerjoin(Membership)
    rows = session.execute(query).all()
    members = grouped(
        {row.id: row.target for row in rows}, {row.id: list(map(Trait._make, row.traits)) for row in rows}
    )
    changed = [
        {"finding_id": row.id, "group_id": member.group, "reason": member.reason, "traits": row.traits}
        for row in rows
        if (member := members[row.id]) != (row.group_id, row.reason) or row.is_stale
    ]
    if changed:
        new = insert(Membership)
        values = {name: new.excluded[name] for name in ("group_id", "reason", "traits")}
        session.execute(new.on_conflict_do_update(index_elements=["finding_id"], set_=values), changed)
    return len(changed)
