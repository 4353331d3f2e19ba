from typing import Any

from fastapi import APIRouter

from api.dependencies import SUBMITTER, Cursor, Db, Form, Id, Limit, upload_in
from api.schemas import CorpusDetail, CorpusOut, FileOut, Items
from store import corpora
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
def list_corpora(db: Db, limit: Limit = 100, cursor: Cursor = None) -> Any:
    return corpora.page(db, limit, cursor)


@router.get("/corpora/{id}")
def get_corpus(id: Id, db: Db) -> CorpusDetail:
    detail = CorpusDetail.model_validate(require(db, Corpus, id))
    detail.files = [FileOut.model_validate(file) for file in corpora.files(db, id)]
    return detail
