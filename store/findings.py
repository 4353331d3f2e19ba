"""Findings as triage makes them, and as people look for them."""

import hashlib
import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from typing import cast

from sqlalchemy import Text, func, or_, select
from sqlalchemy.orm import Session

from harness.bundles.bundle import zipped
from harness.oracle.judge import Failure, Kind
from harness.triage.case import Status
from harness.triage.grouping import Group
from harness.triage.triage import Known, Triaged, rank
from store import blobs, counts, lifecycle, paging
from store.database import now, storable
from store.models import Event, Finding, Sighting, Trial


@dataclass(frozen=True)
class Filter:
    campaign: int | None = None
    target: str | None = None
    kind: str | None = None
    status: str | None = None
    #: A state, or "open".
    state: str | None = None
    q: str | None = None


def lock(session: Session, target: str) -> None:
    """One transaction at a time files a target's findings. Take it before any count is written."""
    session.execute(select(func.pg_advisory_xact_lock(1, func.hashtext(target))))


def _identity(group: Group) -> bytes:
    return hashlib.sha256(json.dumps(group).encode()).digest()


def of_group(session: Session, group: Group) -> Finding | None:
    query = select(Finding).filter_by(identity=_identity(group))
    return session.scalar(query.with_for_update(key_share=True).execution_options(populate_existing=True))


def known_of(finding: Finding) -> Known:
    return Known(
        finding.hits,
        rank(
            cast(Status, finding.status), len(finding.transformations), (finding.verdict or {}).get("fault")
        ),
        finding.symptom,
        finding.shader,
        tuple(finding.transformations),
    )


def known(session: Session, target: str) -> dict[Group, Known]:
    found = session.scalars(select(Finding).filter_by(target=target))
    return {Group(f.target, f.kind, f.cause, tuple(f.kinds), f.original): known_of(f) for f in found}


def confirmed(session: Session, target: str) -> set[tuple[str, Failure]]:
    """A failure of one of these need not be confirmed again. One that was fixed does."""
    query = (
        select(Finding.kind, Finding.cause)
        .filter_by(target=target, status="confirmed")
        .where(Finding.state != "fixed")
    )
    return {(target, Failure(cast(Kind, kind), cause)) for kind, cause in session.execute(query.distinct())}


def file(
    session: Session,
    triaged: Triaged,
    files: Mapping[str, bytes] | None,
    campaign_id: int,
    build_id: int,
    trial: Trial | None,
) -> None:
    group, found = triaged.group, triaged.reproducer
    assert group
    lock(session, group.target)
    finding = of_group(session, group)
    is_new = finding is None
    if finding is None:
        if not (found and files):
            return  # The group was narrowed meanwhile. The trial keeps its outcome.
        finding = Finding(hits=0, failing_build_id=build_id)
        _name(finding, group)
    if (
        found
        and files
        and (is_new or rank(found.status, len(found.case.log.steps), found.fault) < known_of(finding).rank)
    ):
        if triaged.narrowed and of_group(session, triaged.narrowed) is None:
            _name(finding, triaged.narrowed)
        finding.bundle = blobs.put(session, zipped(files))
        finding.status, finding.reason = found.status, storable(found.reason)
        ruling = found.ruling
        finding.verdict = {"fault": ruling.fault, "text": storable(ruling.text)} if ruling else None
        finding.symptom = storable(found.case.failure.signature)
        finding.shader, finding.transformations = storable(found.case.shader_name), found.case.log.kinds
    if is_new:
        session.add(finding)
        session.flush()
        session.add(Event(finding_id=finding.id, kind="found", text=f"in campaign {campaign_id}"))
    add_hit(session, finding, campaign_id, build_id, trial)


def _name(finding: Finding, group: Group) -> None:
    finding.identity, finding.target, finding.kind = _identity(group), group.target, group.kind
    finding.cause, finding.kinds, finding.original = group.signature, list(group.kinds), group.shader
    finding.signature = storable(group.title)


def add_hit(session: Session, finding: Finding, campaign_id: int, build_id: int, trial: Trial | None) -> None:
    finding.hits, finding.last_seen = finding.hits + 1, now(session)
    counts.add(session, Sighting, ("campaign_id", "finding_id"), {(campaign_id, finding.id): 1})
    if trial:
        trial.finding_id = finding.id
    lifecycle.note_hit(session, finding, build_id)
    session.flush()


def page(session: Session, wanted: Filter, limit: int, cursor: str | None) -> paging.Page[Finding]:
    query = select(Finding).filter_by(
        **{name: v for name in ("target", "kind", "status") if (v := getattr(wanted, name))}
    )
    if wanted.state:
        query = query.where(Finding.state.in_(lifecycle.OPEN if wanted.state == "open" else [wanted.state]))
    if wanted.campaign is not None:
        query = query.where(
            Finding.id.in_(select(Sighting.finding_id).filter_by(campaign_id=wanted.campaign))
        )
    for word in (wanted.q or "").split()[:10]:
        noted = select(Event.finding_id).where(
            Event.kind == "note", Event.text.icontains(word, autoescape=True)
        )
        columns = (
            Finding.signature,
            Finding.shader,
            Finding.target,
            Finding.tracker_url,
            Finding.transformations.cast(Text),
        )
        query = query.where(
            or_(*(column.icontains(word, autoescape=True) for column in columns), Finding.id.in_(noted))
        )
    return paging.newest_first(session, query, Finding, limit, cursor)


def sightings(session: Session, finding_id: int, limit: int = 20) -> list[Sighting]:
    query = select(Sighting).filter_by(finding_id=finding_id).order_by(Sighting.campaign_id.desc())
    return list(session.scalars(query.limit(limit)))


def first_campaigns(session: Session, finding_ids: list[int]) -> dict[int, int]:
    """The campaign that first hit each."""
    query = select(Sighting.finding_id, Sighting.campaign_id).where(Sighting.finding_id.in_(finding_ids))
    rows = session.execute(query.order_by(Sighting.first_seen.desc(), Sighting.campaign_id.desc()))
    return {finding: campaign for finding, campaign in rows}  # noqa: C416


def bundle(session: Session, finding: Finding) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(blobs.get(session, finding.bundle)))
