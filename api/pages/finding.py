"""The page of one finding."""

import functools
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session
from starlette.datastructures import FormData

from api import downloads
from api.dependencies import Db, Id, SignedForm, Submitter
from api.pages.forms import attempt, filled
from api.rendering import render, see
from api.schemas import FindingChange, NoteIn
from harness.bundles.differences import differences_of
from harness.bundles.issue import issue
from harness.bundles.report import commands_for, steps_in_words
from harness.bundles.story import headline_of, story_of
from harness.oracle.arbiter import HEADLINES as VERDICTS
from store import editing, findings, lifecycle, trackers
from store.database import require
from store.errors import NotFoundError
from store.models import Finding, version_of

router = APIRouter()
_TEXTS = ("output.txt", "variant.diff", "reduced.spvasm")
_MOST_CHARACTERS, _MOST_RELATED = 60_000, 5


def _page(request: Request, db: Session, id_: int, status: int = 200, **more: Any) -> Response:
    finding, case = require(db, Finding, id_), findings.reproducer(db, id_)
    group = findings.Filter(group=[id_])
    files = findings.bundle_files(db, finding)
    texts = {
        name: files[name].decode(errors="replace")[:_MOST_CHARACTERS] for name in _TEXTS if name in files
    }
    return render(
        request,
        "finding.html",
        status,
        finding=finding,
        headline=headline_of(case),
        story=story_of(case),
        issue=issue(case, files),
        is_its_own_test=case.is_its_own_test,
        command=commands_for(case, files)[0],
        texts=texts,
        verdicts=VERDICTS,
        has_pictures="difference.png" in files,
        differences=differences_of(case),
        steps=steps_in_words(finding.transformations[:50]),
        events=lifecycle.events(db, id_),
        checks=lifecycle.checks(db, id_),
        sightings=findings.sightings(db, id_),
        related=findings.page(db, group, _MOST_RELATED + 1, None, "id").items,
        group_size=findings.totals(db, group).findings,
        duplicates=findings.duplicates(db, id_),
        new_issue=trackers.new_issue(db, finding, (case, files)),
        states=lifecycle.STATES,
        **more,
    )


@router.get("/findings/{id}")
def finding_page(request: Request, id: Id, db: Db) -> Response:
    return _page(request, db, id)


def _edit_in(form: FormData) -> FindingChange | None:
    """None if those fields are as the page gave them."""
    given = filled(form, "state", "tracker_url", "duplicate_of", "version")
    wanted = FindingChange.model_validate({"tracker_url": ""} | given)
    is_untouched = version_of(wanted.state, wanted.tracker_url, wanted.duplicate_of) == wanted.version
    return None if is_untouched or not given else wanted


def _save_any_note(db: Session, id_: int, author: str, form: FormData) -> None:
    if note := filled(form, "text"):
        editing.add_note(db, id_, author, NoteIn.model_validate(note).text)


@router.post("/findings/{id}")
def change(request: Request, id: Id, token: Submitter, form: SignedForm, db: Db) -> Response:
    """A note that has been typed is saved too."""

    def act() -> Response:
        if wanted := _edit_in(form):
            if wanted.state == require(db, Finding, id).state:
                wanted.state = None
            elif wanted.state != "duplicate":
                wanted.duplicate_of = None
            editing.change(db, id, token.name, **wanted.model_dump())
        _save_any_note(db, id, token.name, form)
        return see(request, f"/findings/{id}")

    return attempt(db, form, act, functools.partial(_page, request, db, id))


@router.post("/findings/{id}/notes")
def add_note(request: Request, id: Id, token: Submitter, form: SignedForm, db: Db) -> Response:
    """It changes nothing else. What has been typed in the other fields stays there."""

    def act() -> Response:
        has_edit = _edit_in(form) is not None
        editing.add_note(db, id, token.name, NoteIn.model_validate(filled(form, "text")).text)
        done = see(request, f"/findings/{id}")
        rest = FormData([(name, value) for name, value in form.multi_items() if name != "text"])
        return _page(request, db, id, given=rest, is_unsaved=True) if has_edit else done

    return attempt(db, form, act, functools.partial(_page, request, db, id))


@router.post("/findings/{id}/unmerge")
def unmerge(request: Request, id: Id, token: Submitter, form: SignedForm, db: Db) -> Response:
    """A note that has been typed is saved too."""

    def act() -> Response:
        editing.unmerge(db, id, token.name)
        _save_any_note(db, id, token.name, form)
        return see(request, f"/findings/{id}")

    return attempt(db, form, act, functools.partial(_page, request, db, id))


@router.get("/findings/{id}/bundle")
def bundle(id: Id, db: Db) -> Response:
    return downloads.of_finding(db, id)


@router.get("/findings/{id}/{which}.png")
def picture(id: Id, which: Literal["expected", "actual", "difference"], db: Db) -> Response:
    with findings.bundle(db, require(db, Finding, id)) as files:
        if f"{which}.png" not in files.namelist():
            raise NotFoundError("that finding has no picture")
        return Response(files.read(f"{which}.png"), media_type="image/png")
