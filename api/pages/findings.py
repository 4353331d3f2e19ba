from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy.orm import Session

from api import downloads
from api.dependencies import Cursor, Db, Id, SignedForm, Submitter
from api.pages.forms import REFUSALS, filled, refusal
from api.rendering import render, see
from api.schemas import FindingChange, NoteIn, Text
from harness.bundles.report import HEADLINES, steps_in_words
from harness.reference.arbiter import HEADLINES as VERDICTS
from store import findings, fleet, lifecycle
from store.database import require
from store.errors import NotFoundError
from store.models import Finding

router = APIRouter()
_TEXTS = ("report.md", "message.txt", "output.txt", "variant.diff", "reduced.spvasm", "difference.txt")
_MOST_CHARACTERS = 60_000


@router.get("/findings")
def finding_list(
    request: Request,
    db: Db,
    campaign: Annotated[int | None, Query(ge=1, lt=2**63)] = None,
    target: Text = "",
    kind: Text = "",
    status: Text = "",
    state: Text = "open",
    q: Text = "",
    cursor: Cursor = None,
) -> Response:
    wanted = findings.Filter(campaign, target, kind, status, state, q)
    choices = {
        "target": list(fleet.targets(db)),
        "kind": list(HEADLINES),
        "status": ["confirmed", "unconfirmed", "flaky"],
    }
    choices["state"] = ["open", *lifecycle.STATES]
    return render(
        request, "findings.html", page=findings.page(db, wanted, 50, cursor), wanted=wanted, choices=choices
    )


def _page(request: Request, db: Session, id_: int, status: int = 200, **more: Any) -> Response:
    finding = require(db, Finding, id_)
    with findings.bundle(db, finding) as bundle:
        names = bundle.namelist()
        texts = {
            name: bundle.read(name).decode(errors="replace")[:_MOST_CHARACTERS]
            for name in _TEXTS
            if name in names
        }
    return render(
        request,
        "finding.html",
        status,
        finding=finding,
        headline=HEADLINES[finding.kind],
        texts=texts,
        verdicts=VERDICTS,
        has_pictures="difference.png" in names,
        steps=steps_in_words(finding.transformations[:50]),
        events=lifecycle.events(db, id_),
        checks=lifecycle.checks(db, id_),
        sightings=findings.sightings(db, id_),
        states=lifecycle.STATES,
        **more,
    )


@router.get("/findings/{id}")
def finding_page(request: Request, id: Id, db: Db) -> Response:
    return _page(request, db, id)


@router.post("/findings/{id}")
def change(request: Request, id: Id, token: Submitter, form: SignedForm, db: Db) -> Response:
    try:
        with db.begin_nested():
            wanted = FindingChange.model_validate(
                {"tracker_url": ""} | filled(form, "state", "tracker_url", "duplicate_of")
            )
            is_same = wanted.state == require(db, Finding, id).state
            lifecycle.change(
                db,
                id,
                token.name,
                None if is_same else wanted.state,
                wanted.tracker_url,
                wanted.duplicate_of if is_same or wanted.state == "duplicate" else None,
            )
            if note := filled(form, "text"):
                lifecycle.add_note(db, id, token.name, NoteIn.model_validate(note).text)
    except REFUSALS as error:
        return _page(request, db, id, 422, **refusal(db, error, form))
    return see(f"/findings/{id}")


@router.get("/findings/{id}/bundle")
def bundle(id: Id, db: Db) -> Response:
    return downloads.of_finding(db, id)


@router.get("/findings/{id}/{which}.png")
def picture(id: Id, which: Literal["expected", "actual", "difference"], db: Db) -> Response:
    with findings.bundle(db, require(db, Finding, id)) as files:
        if f"{which}.png" not in files.namelist():
            raise NotFoundError("that finding has no picture")
        return Response(files.read(f"{which}.png"), media_type="image/png")
