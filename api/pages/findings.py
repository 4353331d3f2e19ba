"""The list of findings, and what can be done to many at once."""

import functools
from typing import Any, get_args

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from api import downloads, queries
from api.dependencies import Db, SignedForm, Submitter
from api.pages.forms import attempt, filled
from api.rendering import render, see
from api.schemas import BulkChange, Status
from fuzzcore import InputError
from harness.bundles.report import HEADLINES
from store import editing, findings, fleet, lifecycle

router = APIRouter()


def _list(
    request: Request, db: Session, query: queries.FindingQuery, status: int = 200, **more: Any
) -> Response:
    """With no word on the state, it shows the open ones. They are grouped, unless a group was asked for."""
    if "state" not in request.query_params:
        query = query.model_copy(update={"state": "open"})
    if "grouped" not in request.query_params:
        query = query.model_copy(update={"grouped": not query.group})
    wanted, url = query.filter(db), request.url.remove_query_params(["cursor", "grouped"])
    return render(
        request,
        "findings.html",
        status,
        page=findings.page(db, wanted, 50, query.cursor, query.sort, query.grouped),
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
def finding_list(request: Request, db: Db, query: queries.Findings) -> Response:
    return _list(request, db, query)


@router.get("/findings.csv")
def table(db: Db, query: queries.Findings) -> Response:
    return downloads.table_of(db, query)


@router.get("/findings.zip")
def archive(db: Db, query: queries.Findings) -> Response:
    return downloads.archive_of(db, query)


@router.post("/findings")
def change_many(
    request: Request, token: Submitter, form: SignedForm, db: Db, query: queries.Findings
) -> Response:
    def act() -> Response:
        if "ids" not in form:
            raise InputError("select one or more", place="ids")
        # A group's row names the findings that it was shown with, so none that has joined since is changed.
        ids = [id_ for row in form.getlist("ids") for id_ in str(row).split(",")]
        wanted = BulkChange.model_validate(filled(form, "state") | {"ids": ids})
        if "merge" in form:
            return see(request, f"/findings/{editing.merge(db, wanted.ids, token.name).id}")
        for id_ in sorted(set(wanted.ids)):
            editing.change(db, id_, token.name, wanted.state)
        return see(request, f"/findings?{request.url.query}")

    return attempt(db, form, act, functools.partial(_list, request, db, query))
