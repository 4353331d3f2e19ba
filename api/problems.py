"""Turns every error into an RFC 9457 problem document, or into a page for a browser."""

import logging
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import ValidationError
from sqlalchemy.exc import SQLAlchemyError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from api.rendering import render
from fuzzcore import InputError
from store.database import outage_of, storable
from store.errors import ConflictError, NotFoundError, StaleError

log = logging.getLogger(__name__)

MEDIA_TYPE = "application/problem+json"
_FOR_PROGRAMS = ("/api/", "/healthz", "/metrics")
_STATUSES: dict[type[Exception], int] = {
    NotFoundError: 404,
    ConflictError: 409,
    StaleError: 409,
    InputError: 422,
    ClientDisconnect: 400,
}


def problem(request: Request, status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    title, detail = HTTPStatus(status).phrase, storable(detail)
    if request.url.path.startswith(_FOR_PROGRAMS):
        body = {"type": "about:blank", "title": title, "status": status, "detail": detail}
        return JSONResponse(body, status, headers, MEDIA_TYPE)
    page = render(request, "problem.html", status, title=title, detail=detail)
    page.headers.update(headers or {})
    return page


def causes(errors: Sequence[Any]) -> list[InputError]:
    """One for each field that is wrong."""
    found = []
    for error in errors[:10]:
        place = ".".join(str(part) for part in error["loc"] if part not in ("body", "query", "path"))
        cause = "there is no such field" if error["type"] == "extra_forbidden" else error["msg"]
        found.append(
            InputError(cause.removeprefix("Value error, ").replace("Input should", "it should"), place=place)
        )
    return found


def of_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return problem(request, error.status_code, str(error.detail), error.headers)
    if isinstance(error, RequestValidationError | ValidationError):
        return problem(request, 422, "; ".join(map(str, causes(error.errors()))))
    if outage := outage_of(error):
        log.warning("the database cannot be used", extra={"cause": str(error).partition("\n")[0]})
        return problem(request, 503, f"{outage}; try again shortly", {"Retry-After": "2"})
    if type(error) in _STATUSES:
        return problem(request, _STATUSES[type(error)], str(error))
    if isinstance(error, SQLAlchemyError):
        log.error("a query failed", exc_info=error)  # uvicorn logs any other.
    return problem(request, 500, "this is a bug in shadefuzz; the service's log has the details")


def install(app: FastAPI) -> None:
    for kind in (
        HTTPException,
        RequestValidationError,
        ValidationError,
        SQLAlchemyError,
        *_STATUSES,
        Exception,
    ):
        app.add_exception_handler(kind, of_error)
