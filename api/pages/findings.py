"""The list of findings, and what can be done to many at once."""

import functools
from typing import Any, get_args

from fastapi import APIRouter, Request, Response
from pydantic import ValidationError
from sqlalchemy.orm import Session
from starlette.datastructures import FormData

from api import downloads, queries
from api.dependencies import Db, SignedForm, Submitter
from api.pages.forms import attempt, filled, in_words
from api.rendering import render, see
from api.schemas import BulkChange, MergeIn, Status
from fuzzcore import InputError
from harness.bundles.story import HEADLINES
from store import editing, findings, fleet, lifecycle
from store.database import require
from store.models import Finding

router = APIRouter()


def _list(
    request: Request, db: Session, query: queries.FindingQuery, status: int = 200, **more: Any
) -> Response:
    """With no word on the state, it shows the open ones. They are grouped, unless a group was asked for."""
    if "state" not in request.query_params:
        query = query.model_copy(update={"state": "open"})
    number = findings.number_in(query.q)
    named = db.get(Finding, number) if number else None
    if named and query.state == "open":  # A search for its number finds a closed one too.
        query = query.model_copy(update={"state": None})
    if "grouped" not in request.query_params:
        query = query.model_copy(update={"grouped": not query.group})
    wanted, url = query.filter(db), request.url.remove_query_params(["cursor", "grouped"])
    page = findings.page(db, wanted, 50, query.cursor, query.sort, query.grouped)
    return render(
        request,
        "findings.html",
        status,
        page=page,
        versions=editing.versions(db, [id_ for row in page.items for id_ in row.group_findings or [row.id]]),
        named=named,
        total=findings.totals(db, wanted),
        query=query,
        whole=url.include_query_params(state=query.state or "").query,
        targets=list(fleet.targets(db)),
        kinds=list(HEADLINES),
        statuses=get_args(Status),
        states=["open", *lifecycle.STATES],
        sorts=get_args(findings.Sort),
        **more,
    )


@router.get("/findings")
def finding_list(request: Request, db: Db) -> Response:
    """A filter that is not understood comes back in its form, with the cause and with no rows."""
    params = request.query_params
    given = {name: params.getlist(name) if name in ("ids", "group") else params[name] for name in params}
    try:
        query = queries.FindingQuery.model_validate(given)
    except ValidationError as error:
        wrong = {each["loc"][0] for each in error.errors()}
        rest = queries.FindingQuery.model_validate({name: given[name] for name in given.keys() - wrong})
        return _list(request, db, rest, 422, error=in_words(error), is_refused=True)
    return _list(request, db, query)


@router.get("/findings.csv")
def table(db: Db, query: queries.Findings) -> Response:
    return downloads.table_of(db, query)


@router.get("/findings.zip")
def archive(db: Db, query: queries.Findings) -> Response:
    return downloads.archive_of(db, query)


def _selected(form: FormData) -> dict[str, Any]:
    """A group's row names the findings that it was shown with, so none that has joined since is changed."""
    if "ids" not in form:
        raise InputError("select one or more", place="ids")
    ids = [id_ for row in form.getlist("ids") for id_ in str(row).split(",")]
    pairs = (pair.partition(":") for row in form.getlist("versions") for pair in str(row).split())
    return {"ids": ids, "versions": {id_: version for id_, _, version in pairs}}


def _merge_page(request: Request, db: Session, ids: list[int], status: int = 200, **more: Any) -> Response:
    chosen = [require(db, Finding, id_) for id_ in sorted(set(ids))]
    return render(
        request,
        "merge.html",
        status,
        chosen=chosen,
        best=editing.best_to_keep(chosen),
        has_open=any(finding.state in lifecycle.OPEN for finding in chosen),
        **more,
    )


@router.post("/findings")
def change_many(
    request: Request, token: Submitter, form: SignedForm, db: Db, query: queries.Findings
) -> Response:
    def act() -> Response:
        wanted = BulkChange.model_validate(filled(form, "state") | _selected(form))
        if "merge" in form:
            if len(set(wanted.ids)) < 2:
                raise InputError("merging takes two findings or more", place="ids")
            return _merge_page(request, db, wanted.ids)
        for finding in editing.as_read(db, wanted.ids, wanted.versions):
            editing.change(db, finding.id, token.name, wanted.state)
        return see(request, f"/findings?{request.url.query}")

    return attempt(db, form, act, functools.partial(_list, request, db, query))


@router.post("/findings/merge")
def merge(request: Request, token: Submitter, form: SignedForm, db: Db) -> Response:
    wanted = MergeIn.model_validate(filled(form, "into") | _selected(form))

    def act() -> Response:
        kept = editing.merge(db, wanted.ids, token.name, wanted.into, wanted.versions)
        return see(request, f"/findings/{kept.id}")

    return attempt(db, form, act, functools.partial(_merge_page, request, db, wanted.ids))
