"""Findings as people look for them."""

import io
import re
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from sqlalchemy import ColumnElement, Select, Text, and_, case, distinct, func, or_, select, true
from sqlalchemy.dialects.postgresql import ARRAY, aggregate_order_by
from sqlalchemy.orm import Session, with_expression

from harness.bundles.bundle import CASE_FILE
from harness.model import stored
from harness.triage.case import Case
from store import blobs, lifecycle, paging
from store.database import require
from store.models import Campaign, Event, File, Finding, OriginalHit, Sighting

Sort = Literal[
    "id", "-id", "hits", "-hits", "steps", "-steps", "last_seen", "-last_seen", "target", "-target",
    "kind", "-kind", "state", "-state", "signature", "-signature",
]  # fmt: skip
#: In one campaign. "new": it hit it first. "back": a fixed bug that returned while it ran. "known": the rest,
#: and whatever its baseline has too.
Novelty = Literal["new", "back", "known"]
_IS_PROVEN = (Finding.status == "confirmed") & Finding.verdict["fault"].astext.is_not_distinct_from("driver")
_STEPS = func.jsonb_array_length(Finding.transformations)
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
    #: Those in the groups of these findings.
    group: Sequence[int] = ()
    #: These two need a campaign.
    in_baseline: bool | None = None
    novelty: Novelty | None = None


class Totals(NamedTuple):
    findings: int
    groups: int


def _in_baseline(campaign_id: int | None) -> ColumnElement[bool]:
    known = select(Sighting.finding_id).filter_by(campaign_id=campaign_id, is_in_baseline=True)
    return Finding.id.in_(known.correlate(None))


def novelty_in(campaign_id: int) -> ColumnElement[Novelty]:
    """For findings that the campaign has hit."""
    during = (
        select(Event.finding_id).join(Campaign, Campaign.id == campaign_id).where(Event.kind == "returned")
    )
    during = during.where(
        Event.at.between(Campaign.created_at, func.coalesce(Campaign.finished_at, Event.at))
    )
    return case(
        (_in_baseline(campaign_id), "known"),
        (Finding.first_campaign_id == campaign_id, "new"),
        (Finding.id.in_(during), "back"),
        else_="known",
    )


def _of_sighting(column: Any, campaign_id: int) -> Any:
    own = select(column).where(Sighting.campaign_id == campaign_id, Sighting.finding_id == Finding.id)
    return own.scalar_subquery()


def _hits(wanted: Filter) -> Any:
    """A campaign's list counts only its own."""
    return _of_sighting(Sighting.count, wanted.campaign) if wanted.campaign else Finding.hits


def _query(wanted: Filter) -> Select[Any]:
    query = select(Finding).filter_by(
        **{name: v for name in ("target", "kind", "status") if (v := getattr(wanted, name))}
    )
    if wanted.state:
        query = query.where(Finding.state.in_(lifecycle.OPEN if wanted.state == "open" else [wanted.state]))
    if wanted.campaign is not None:
        seen = select(Sighting.finding_id).filter_by(campaign_id=wanted.campaign)
        query = query.where(Finding.id.in_(seen))
    if wanted.in_baseline is not None:
        known = _in_baseline(wanted.campaign)
        query = query.where(known if wanted.in_baseline else ~known)
    if wanted.campaign and wanted.novelty:
        query = query.where(novelty_in(wanted.campaign) == wanted.novelty)
    if wanted.group:
        groups = select(Finding.group).where(Finding.id.in_(wanted.group)).correlate(None)
        query = query.where(Finding.group.in_(groups))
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
    matches = and_(true(), *map(_has_word, (wanted.q or "").split()[:10]))
    if number := number_in(wanted.q):
        is_an_id = select(Finding.id).filter_by(id=number).correlate(None).exists()
        matches = (Finding.id == number) | (~is_an_id & matches)
    return query.where(matches)


def number_in(q: str | None) -> int | None:
    """A search for a number alone is for the finding with that id, if there is one. In quotes it is text."""
    found = re.fullmatch("#?([0-9]{1,18})", (q or "").strip())
    return int(found[1]) if found else None


def _has_word(word: str) -> ColumnElement[bool]:
    if re.fullmatch("#[0-9]{1,18}", word):
        return Finding.id == int(word[1:])
    word = word.strip('"') or word
    noted = select(Event.finding_id).where(Event.kind == "note", Event.text.icontains(word, autoescape=True))
    return or_(
        Finding.id.cast(Text) == word,
        func.concat_ws(" ", *_SEARCHED).icontains(word, autoescape=True),
        Finding.words.contains(word.lower(), autoescape=True),
        Finding.id.in_(noted),
    )


def _best_first(campaign_id: int | None) -> list[Any]:
    """What still needs a person comes first, so that no closed or known finding stands for a new one."""
    standing = case((Finding.state == "new", 0), (Finding.state.in_(lifecycle.OPEN), 1), else_=2)
    evidence = case({"confirmed": 0, "unconfirmed": 1}, value=Finding.status, else_=2)
    order: list[Any] = [standing, ~Finding.is_regression]
    if campaign_id:
        order = [_in_baseline(campaign_id), *order, Finding.first_campaign_id.is_distinct_from(campaign_id)]
    return [*order, ~Finding.is_triaged, evidence, ~_IS_PROVEN, _STEPS, Finding.id]


def _groups(wanted: Filter) -> Any:
    """A row for each group, of its findings that match."""
    place = func.row_number().over(order_by=_best_first(wanted.campaign)).label("place")
    columns = (Finding.id, Finding.target, Finding.last_seen, Finding.group.label("key"), place)
    found = _query(wanted).with_only_columns(*columns, _hits(wanted).label("hits")).subquery()
    ids = func.array_agg(aggregate_order_by(found.c.id, found.c.place), type_=ARRAY(Finding.id.type))
    totals = select(
        ids[1].label("best"),
        ids.label("findings"),
        func.array_agg(distinct(found.c.target)).label("targets"),
        func.sum(found.c.hits).cast(Finding.hits.type).label("hits"),
        func.max(found.c.last_seen).label("last_seen"),
    )
    return totals.group_by(found.c.key).subquery()


def page(
    session: Session,
    wanted: Filter,
    limit: int,
    cursor: str | None,
    sort: Sort = "-id",
    grouped: bool = False,
) -> paging.Page[Finding]:
    """If `grouped`, the best of each group's findings that match stands for them, with their totals."""
    query, columns = _query(wanted), {"steps": _STEPS, "hits": _hits(wanted)}
    if grouped:
        groups = _groups(wanted)
        columns |= {"hits": groups.c.hits, "last_seen": groups.c.last_seen}
        query = select(Finding).join(groups, groups.c.best == Finding.id)
        for name in ("findings", "targets", "hits", "last_seen"):
            query = query.options(with_expression(getattr(Finding, f"group_{name}"), groups.c[name]))
    if wanted.campaign:
        query = query.options(
            with_expression(Finding.is_in_baseline, _in_baseline(wanted.campaign)),
            with_expression(Finding.campaign_hits, _hits(wanted)),
            with_expression(Finding.first_hit_at, _of_sighting(Sighting.first_seen, wanted.campaign)),
        )
    query = query.execution_options(populate_existing=True)
    if sort == "-id":
        return paging.newest_first(session, query, Finding, limit, cursor)
    name = sort.removeprefix("-")
    column = columns[name] if name in columns else getattr(Finding, name)
    query = query.order_by(column if name == sort else column.desc(), Finding.id.desc())
    return paging.in_order(session, query, limit, cursor)


def totals(session: Session, wanted: Filter) -> Totals:
    query = _query(wanted).with_only_columns(func.count(Finding.id), func.count(distinct(Finding.group)))
    return Totals(*session.execute(query).one())


def duplicates(session: Session, finding_id: int) -> list[Finding]:
    return list(session.scalars(select(Finding).filter_by(duplicate_of=finding_id).order_by(Finding.id)))


def sightings(session: Session, finding_id: int, limit: int = 20) -> list[Sighting]:
    query = select(Sighting).filter_by(finding_id=finding_id).order_by(Sighting.campaign_id.desc())
    return list(session.scalars(query.limit(limit)))


def of_originals(session: Session, **which: int) -> dict[str, list[tuple[str, int]]]:
    """The target and the id of each finding that a shader showed unchanged, by the shader's name.

    `which` is a `campaign_id` or a `corpus_id`.
    """
    hits = select(File.name, File.corpus_id, OriginalHit).join(OriginalHit).subquery()
    query = select(hits.c.name, hits.c.target, hits.c.finding_id).filter_by(**which).distinct()
    found: dict[str, list[tuple[str, int]]] = {}
    for name, target, id_ in session.execute(query.order_by(*query.selected_columns)):
        found.setdefault(name, []).append((target, id_))
    return found


def bundle(session: Session, finding: Finding) -> zipfile.ZipFile:
    return zipfile.ZipFile(io.BytesIO(blobs.get(session, finding.bundle)))


def bundle_files(session: Session, finding: Finding) -> dict[str, bytes]:
    with bundle(session, finding) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def reproducer(session: Session, finding_id: int) -> Case:
    return stored.load(Case, bundle(session, require(session, Finding, finding_id)).read(CASE_FILE))
