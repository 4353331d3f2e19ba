from typing import Any

from fastapi import APIRouter

from api import queries
from api.dependencies import SUBMITTER, Db, Form, Id, upload_in
from api.schemas import CorpusDetail, CorpusOut, FileOut, Items
from store import corpora, removal
from store.database import require
from store.models import Corpus

router = APIRouter(tags=["corpora"])

_FIELDS = {
    "name": {"type": "string"},
    "files": {"type": "array", "items": {"type": "string", "format": "binary"}},
}
_UPLOAD = {
    "multipart/form-data": {"schema": {"type": "object", "required": list(_FIELDS), "properties": _FIELDS}}
}


@router.post(
    "/corpora",
    status_code=201,
    response_model=CorpusOut,
    dependencies=SUBMITTER,
    openapi_extra={"requestBody": {"required": True, "content": _UPLOAD}},
)
def upload_corpus(form: Form, db: Db) -> Any:
    """Shader files, or archives: Fossilize, zip or tar. A name that exists gets a new revision."""
    upload = upload_in(form)
    return corpora.create(db, upload.name, upload.files())


@router.get("/corpora", response_model=Items[CorpusOut])
def list_corpora(db: Db, query: queries.Corpora) -> Any:
    return corpora.page(db, query.limit, query.cursor, query.state, query.q)


@router.post("/corpora/bundled", response_model=CorpusOut, dependencies=SUBMITTER)
def load_bundled(db: Db) -> Any:
    """The shaders that come with shadefuzz. They make a new revision only if they have changed."""
    return corpora.load_bundled(db)


@router.delete("/corpora/{id}", status_code=204, dependencies=SUBMITTER)
def remove_corpus(id: Id, db: Db) -> None:
    """One revision. The answer is 409 while a campaign or a schedule uses it. Findings stay."""
    removal.remove_corpus(db, id)


@router.get("/corpora/{id}")
def get_corpus(id: Id, db: Db) -> CorpusDetail:
    detail = CorpusDetail.model_validate(require(db, Corpus, id))
    detail.files = [FileOut.model_validate(file) for file in corpora.files(db, id)]
    return detail
