"""Findings as people look for them."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement, Select, Text, func, or_, select
from sqlalchemy.orm import Session

from harness.bundles.bundle import CASE_FILE
from harness.model import stored
from harness.triage.case import Case
from store import blobs, lifecycle, paging
from store.database import require
from store.models import Event, Finding, Sighting

Sort = Literal[
    "id", "-id", "hits", "-hits", "steps", "-steps", "last_seen", "-last_seen", "target", "-target",
    "kind", "-kind", "state", "-state", "signature", "-signature",
]  # fmt: skip
_IS_PROVEN = (Finding.status == "confirmed") & Finding.verdict["fault"].astext.is_not_distinct_from("driver")
_SEARCHED = (
    *(Finding.signature, Finding.shader, Finding.target, Finding.tracker_url, Finding.reason),
    *(func.replace(Finding.kind, "_", " "), Finding.status, Finding.state),
    *(Finding.verdict["text"].astext, Finding.transformations.cast(Text)),
)


@dataclass(frozen=True)
class Filter:
    campaign: int | None = None
    target: str | None = None
    kind: str | None = None
    status: str | None = None
    #: A state, or "open".
    state: str | None = None
    q: str | None = None
    #: These two go by when it was first seen, or last returned.
    since: datetime | None = None
    until: datetime | None = None
    fixed_since: datetime | None = None
    regression: bool | None = None
    proven: bool | None = None
    ids: Sequence[int] = ()


def _query(wanted: Filter) -> Select[Any]:
    query = select(Finding).filter_by(
        **{name: v for name in ("target", "kind", "status") if (v := getattr(wanted, name))}
    )
    if wanted.state:
        query = query.where(Finding.state.in_(lifecycle.OPEN if wanted.state == "open" else [wanted.state]))
    if wanted.campaign is not None:
        seen = select(Sighting.finding_id).filter_by(campaign_id=wanted.campaign)
        query = query.where(Finding.id.in_(seen))
    if wanted.since:
        query = query.where(Finding.appeared_at >= wanted.since)
    if wanted.until:
        query = query.where(Finding.appeared_at < wanted.until)
    if wanted.fixed_since:
        fixed = select(Event.finding_id).where(Event.kind == "fixed", Event.at >= wanted.fixed_since)
        query = query.where(Finding.state == "fixed", Finding.id.in_(fixed))
    if wanted.regression is not None:
        query = query.where(Finding.is_regression == wanted.regression)
    if wanted.proven is not None:
        query = query.where(_IS_PROVEN if wanted.proven else ~_IS_PROVEN)
    if wanted.ids:
        query = query.where(Finding.id.in_(wanted.ids))
    return query.where(*map(_has_word, (wanted.q or "").split()[:10]))


def _has_word(word: str) -> ColumnElement[bool]:
    if re.fullmatch("#[0-9]{1,18}", word):
        return Finding.id == int(word[1:])
    noted = select(Event.finding_id).where(Event.kind == "note", Event.text.icontains(word, autoescape=True))
    return or_(
        Finding.id.cast(Text) == word,
        func.concat_ws(" ", *_SEARCHED).icontains(word, autoescape=True),
        Finding.words.contains(word.lower(), autoescape=True),
        Finding.id.in_(noted),
    )


def page(
    session: Session, wanted: Filter, limit: int, cursor: str | None, sort: Sort = "-id"
) -> paging.Page[Finding]:
    if sort == "-id":
        return paging.newest_first(session, _query(wanted), Finding, limit, cursor)
    name = sort.removeprefix("-")
    column = func.jsonb_array_length(Finding.transformations) if name == "steps" else getattr(Finding, name)
    query = _query(wanted).order_by(column if name == sort else column.desc(), Finding.id.desc())
    return paging.in_order(session, query, limit, cursor)


def count(session: Session, wanted: Filter) -> int:
    return session.scalar(_query(wanted).with_only_columns(func.count(Finding.id))) or 0


def duplicates(session: Session, finding_id: int) -> list[Finding]:
    return list(session.scalars(select(Finding).filter_by(duplicate_of=finding_id).order_by(Finding.id)))


def sightings(session: Session, finding_id: int, limit: int = 20) -> list[Sighting]:
    query = select(Sighting).filter_by(finding_id=finding_id).order_by(Sighting.campaign_id.desc())
    return list(session.scalars(query.limit(limit)))


def bundle(session: Session, finding: Finding) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(blobs.get(session, finding.bundle)))


def reproducer(session: Session, finding_id: int) -> Case:
    return stored.load(Case, bundle(session, require(session, Finding, finding_id)).read(CASE_FILE))
