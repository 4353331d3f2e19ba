"""Files for a caller to save. Their names are made of ids and plain letters, and never of users' text."""

from typing import Any

from fastapi import Response
from sqlalchemy.orm import Session

from harness.bundles.bundle import folder_name
from store import blobs, trials
from store.database import require
from store.models import Finding, Trial

_TYPES = {
    "jsonl": "application/jsonl",
    "spv": "application/octet-stream",
    "zip": "application/zip",
    "shadefuzz": "application/json",
}
TRIAL_FILES = {
    "log": (trials.log, "jsonl"),
    "variant": (trials.variant, "spv"),
    "original": (trials.original, "spv"),
    "input": (trials.stored_input, "shadefuzz"),
}


def documented(suffix: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {_TYPES[suffix]: {}}}}}


def _attachment(data: bytes, stem: str, suffix: str) -> Response:
    return Response(
        data, 200, {"Content-Disposition": f'attachment; filename="{stem}.{suffix}"'}, _TYPES[suffix]
    )


def of_trial(db: Session, trial_id: int, what: str) -> Response:
    read, suffix = TRIAL_FILES[what]
    return _attachment(read(db, require(db, Trial, trial_id)), f"trial-{trial_id}-{what}", suffix)


def of_finding(db: Session, finding_id: int) -> Response:
    finding = require(db, Finding, finding_id)
    data = blobs.get(db, finding.bundle)
    return _attachment(
        data, f"{finding.id}-{folder_name(finding.target, finding.kind, finding.signature)}", "zip"
    )
