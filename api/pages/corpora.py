from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from api.dependencies import SUBMITTER, Cursor, Db, Id, SignedForm, upload_in
from api.pages.forms import REFUSALS, refusal
from api.rendering import render, see
from store import blobs, corpora, fleet
from store.database import require
from store.errors import NotFoundError
from store.models import Corpus, File

router = APIRouter()


def _list(request: Request, db: Session, cursor: str | None, status: int = 200, **more: Any) -> Response:
    return render(request, "corpora.html", status, page=corpora.page(db, 50, cursor), **more)


@router.get("/corpora")
def corpus_list(request: Request, db: Db, cursor: Cursor = None) -> Response:
    return _list(request, db, cursor)


@router.post("/corpora", dependencies=SUBMITTER)
def upload(request: Request, form: SignedForm, db: Db) -> Response:
    try:
        given = upload_in(form)
    except REFUSALS as error:
        return _list(request, db, None, 422, **refusal(db, error, form))
    return see(f"/corpora/{corpora.create(db, given.name, given.files()).id}")


@router.post("/corpora/bundled", dependencies=SUBMITTER)
def load_bundled(form: SignedForm, db: Db) -> Response:
    return see(f"/corpora/{corpora.load_bundled(db).id}")


@router.get("/corpora/{id}")
def corpus_page(request: Request, id: Id, db: Db) -> Response:
    corpus, has_workers = require(db, Corpus, id), any(alive for _, alive in fleet.workers(db))
    return render(request, "corpus.html", corpus=corpus, files=corpora.files(db, id), has_workers=has_workers)


@router.get("/files/{id}/picture.png")
def picture(id: Id, db: Db) -> Response:
    file = require(db, File, id)
    if file.picture is None:
        raise NotFoundError("that shader has no picture")
    return Response(blobs.get(db, file.picture), 200, {"Cache-Control": "private, max-age=3600"}, "image/png")
