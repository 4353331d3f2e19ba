import functools
from typing import Any, get_args

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from api import queries
from api.dependencies import SUBMITTER, Db, Id, SignedForm, upload_in
from api.pages.forms import attempt
from api.rendering import render, see
from api.schemas import CorpusState
from store import blobs, corpora, findings, fleet, removal
from store.database import require
from store.errors import NotFoundError
from store.models import Corpus, File

router = APIRouter()


def _list(
    request: Request, db: Session, query: queries.CorpusQuery, status: int = 200, **more: Any
) -> Response:
    page = corpora.page(db, 50, query.cursor, query.state, query.q)
    return render(
        request, "corpora.html", status, page=page, query=query, states=get_args(CorpusState), **more
    )


@router.get("/corpora")
def corpus_list(request: Request, db: Db, query: queries.Corpora) -> Response:
    return _list(request, db, query)


@router.post("/corpora", dependencies=SUBMITTER)
def upload(request: Request, form: SignedForm, db: Db) -> Response:
    def act() -> Response:
        given = upload_in(form)
        return see(request, f"/corpora/{corpora.create(db, given.name, given.files()).id}")

    return attempt(
        db, form, act, functools.partial(_list, request, db, queries.CorpusQuery.model_validate({}))
    )


@router.post("/corpora/bundled", dependencies=SUBMITTER)
def load_bundled(request: Request, form: SignedForm, db: Db) -> Response:
    return see(request, f"/corpora/{corpora.load_bundled(db).id}")


def _page(request: Request, db: Session, id_: int, status: int = 200, **more: Any) -> Response:
    corpus, has_workers = require(db, Corpus, id_), any(alive for _, alive in fleet.workers(db))
    values = {"files": corpora.files(db, id_), "failing": findings.of_originals(db, corpus_id=id_)} | more
    return render(request, "corpus.html", status, corpus=corpus, has_workers=has_workers, **values)


@router.get("/corpora/{id}")
def corpus_page(request: Request, id: Id, db: Db) -> Response:
    return _page(request, db, id)


@router.post("/corpora/{id}/remove", dependencies=SUBMITTER)
def remove(request: Request, id: Id, form: SignedForm, db: Db) -> Response:
    def act() -> Response:
        removal.remove_corpus(db, id)
        return see(request, "/corpora")

    return attempt(db, form, act, functools.partial(_page, request, db, id))


@router.get("/files/{id}/picture.png")
def picture(id: Id, db: Db) -> Response:
    file = require(db, File, id)
    if file.picture is None:
        raise NotFoundError("that shader has no picture")
    return Response(blobs.get(db, file.picture), 200, {"Cache-Control": "private, max-age=3600"}, "image/png")
