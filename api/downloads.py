"""Files for a caller to save. Their names are made of ids and plain letters, and never of users' text."""

import csv
import io
import zipfile
from typing import Any

from fastapi import Response
from sqlalchemy.orm import Session

from api.queries import FindingQuery
from fuzzcore import InputError
from harness.bundles.bundle import folder_name
from store import blobs, findings, trials
from store.database import require
from store.models import Finding, Trial

_TYPES = {
    "jsonl": "application/jsonl",
    "spv": "application/octet-stream",
    "csv": "text/csv",
    "zip": "application/zip",
    "shadefuzz": "application/json",
}
TRIAL_FILES = {
    "log": (trials.log, "jsonl"),
    "variant": (trials.variant, "spv"),
    "original": (trials.original, "spv"),
    "input": (trials.stored_input, "shadefuzz"),
}
_COLUMNS: tuple[str, ...] = (
    "id",
    "target",
    "kind",
    "signature",
    "status",
    "is_proven",
    "state",
    "is_regression",
    "hits",
)
_COLUMNS += ("shader", "first_seen", "last_seen", "tracker_url", "duplicate_of", "group", "group_reason")
_COLUMNS += ("step",)
_MOST_ROWS, _MOST_BUNDLES = 100_000, 500


def documented(suffix: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {_TYPES[suffix]: {}}}}}


def _attachment(data: bytes, stem: str, suffix: str) -> Response:
    return Response(
        data, 200, {"Content-Disposition": f'attachment; filename="{stem}.{suffix}"'}, _TYPES[suffix]
    )


def of_trial(db: Session, trial_id: int, what: str) -> Response:
    read, suffix = TRIAL_FILES[what]
    return _attachment(read(db, require(db, Trial, trial_id)), f"trial-{trial_id}-{what}", suffix)


def _name_of(finding: Finding) -> str:
    return f"{finding.id}-{folder_name(finding.target, finding.kind, finding.signature)}"


def of_finding(db: Session, finding_id: int) -> Response:
    finding = require(db, Finding, finding_id)
    return _attachment(blobs.get(db, finding.bundle), _name_of(finding), "zip")


def _matching(db: Session, query: FindingQuery, most: int) -> list[Finding]:
    for id_ in query.ids:
        require(db, Finding, id_)
    page = findings.page(db, query.filter(db), most, None, query.sort, query.grouped)
    if page.next:
        raise InputError(f"more than {most:,} findings match; choose fewer")
    return page.items


def _cell(value: object) -> object:
    """A spreadsheet would take some text for a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@"))
    return f"'{value}" if is_formula else value


def table_of(db: Session, query: FindingQuery) -> Response:
    columns = (
        _COLUMNS
        + ("group_hits",) * query.grouped
        + ("is_in_baseline", "campaign_hits") * bool(query.campaign)
    )
    rows = ([_cell(getattr(f, name)) for name in columns] for f in _matching(db, query, _MOST_ROWS))
    text = io.StringIO()
    csv.writer(text).writerows([columns, *rows])
    return _attachment(text.getvalue().encode(), "findings", "csv")


def archive_of(db: Session, query: FindingQuery) -> Response:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for finding in _matching(db, query, _MOST_BUNDLES):
            with findings.bundle(db, finding) as bundle:
                for info in bundle.infolist():
                    data, info.filename = bundle.read(info), f"{_name_of(finding)}/{info.filename}"
                    archive.writestr(info, data)
    return _attachment(stream.getvalue(), "findings", "zip")
