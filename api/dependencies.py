"""What routes and pages ask for: a transaction, a role, a page of a list, an upload."""

import hashlib
import hmac
from collections.abc import AsyncIterator, Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Depends, HTTPException, Path, Request
from sqlalchemy.orm import Session
from starlette.datastructures import FormData, UploadFile

from api.rendering import csrf_token
from api.schemas import CorpusName
from fuzzcore import InputError
from harness.model import limits
from store import submissions
from store.access import ROLES
from store.models import Token


async def _transaction(request: Request) -> AsyncIterator[Session]:
    async with request.app.state.transactions.begin() as session:
        yield session


#: Committed before the answer is sent, so that a caller can at once read what it wrote.
Db = Annotated[Session, Depends(_transaction, scope="function")]


async def _public_url(request: Request) -> str:
    return str(request.app.state.settings.public_url)


PublicUrl = Annotated[str, Depends(_public_url)]
Id = Annotated[int, Path(ge=1, lt=2**63)]


def at_least(role: str) -> Callable[[Request], Any]:
    async def check(request: Request) -> Token:
        token: Token = request.state.token
        if ROLES.index(token.role) < ROLES.index(role):
            raise HTTPException(403, f"this needs the role {role}, and the token has the role {token.role}")
        return token

    check.role = role  # type: ignore[attr-defined]
    return check


Viewer = Annotated[Token, Depends(at_least("viewer"))]
Submitter = Annotated[Token, Depends(at_least("submitter"))]
Admin = Annotated[Token, Depends(at_least("admin"))]
SUBMITTER = [Depends(at_least("submitter"))]
ADMIN = [Depends(at_least("admin"))]


async def _form(request: Request) -> AsyncIterator[FormData]:
    """Read here and not by FastAPI, which would read it before the role is checked."""
    async with request.form(max_files=limits.FILE_COUNT) as form:
        yield form


Form = Annotated[FormData, Depends(_form)]


def _signed_form(request: Request, form: Form, db: Db) -> FormData:
    given = form.get("csrf")
    if not (
        isinstance(given, str)
        and hmac.compare_digest(given.encode(errors="replace"), csrf_token(request).encode())
    ):
        raise HTTPException(403, "the form is from another sign-in or another site; reload the page")
    if "once" in form:
        sent = [(n, v if isinstance(v, str) else (v.filename, v.size)) for n, v in form.multi_items()]
        request.state.submission = submissions.claim(
            db, hashlib.sha256(repr((request.url.path, sent)).encode()).digest()
        )
        if location := request.state.submission.location:
            raise HTTPException(303, "this form has been sent before", {"Location": location})
    return form


#: A form that one of our own pages gave to this browser. Sent again, it only leads where it led.
SignedForm = Annotated[FormData, Depends(_signed_form)]


@dataclass(frozen=True)
class Upload:
    name: str
    parts: list[UploadFile]

    def files(self) -> Iterator[tuple[str, bytes]]:
        return ((part.filename or "", part.file.read()) for part in self.parts)


def upload_in(form: FormData) -> Upload:
    parts = [part for part in form.getlist("files") if isinstance(part, UploadFile) and part.filename]
    name = CorpusName.model_validate({"name": form.get("name")}).name
    if not parts:
        raise InputError("send one or more shader files or archives", place="files")
    return Upload(name, parts)
