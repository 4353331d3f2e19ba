"""Findings as people look for them."""

import io
import zipfile
from dataclasses import dataclass

from sqlalchemy import Text, or_, select
from sqlalchemy.orm import Session

from harness.bundles.bundle import CASE_FILE
from harness.model import stored
from harness.triage.case import Case
from store import blobs, lifecycle, paging
from store.database import require
from store.models import Event, Finding, Sighting


@dataclass(frozen=True)
class Filter:
    campaign: int | None = None
    target: str | None = None
    kind: str | None = None
    status: str | None = None
    #: A state, or "open".
    state: str | None = None
    q: str | None = None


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


def reproducer(session: Session, finding_id: int) -> Case:
    return stored.load(Case, bundle(session, require(session, Finding, finding_id)).read(CASE_FILE))
