"""What the dashboard's forms share. One that is refused comes back with the cause, and as it was typed."""

from collections.abc import Callable
from typing import Any

from fastapi import Response
from pydantic import ValidationError
from sqlalchemy.orm import Session
from starlette.datastructures import FormData

from api.problems import causes
from fuzzcore import InputError
from store.errors import ConflictError, StaleError

#: The forms' own words for the fields whose names are not those.
_LABELS = {
    "cron": "Cron line",
    "timezone": "Time zone",
    "trials": "Budget",
    "seconds": "Budget",
    "since": "New or back since",
    "until": "And before",
    "fixed_since": "Fixed since",
    "into": "The finding that stays",
    "generated": "Generated programs",
    "fuzzer": "How variants are made",
    "tracker_url": "Tracker link",
    "duplicate_of": "Duplicate of finding",
    "text": "Note",
    "url": "Address",
    "ids": "Selected findings",
}


def attempt(
    db: Session, form: FormData, act: Callable[[], Response], again: Callable[..., Response]
) -> Response:
    """If `act` is refused it changes nothing, and `again` gets `status`, `error` and what was `given`.

    It also gets `is_stale`, if the cause is that someone has changed the thing since the form was shown.
    """
    try:
        with db.begin_nested():
            return act()
    except (InputError, ValidationError, ConflictError) as error:
        db.expire_all()
        status = 409 if isinstance(error, ConflictError) else 422
        return again(status=status, error=in_words(error), given=form, is_stale=isinstance(error, StaleError))


def in_words(error: Exception) -> str:
    if not isinstance(error, InputError | ValidationError):
        return f"{str(error)[:1].upper()}{str(error)[1:]}."
    parts = []
    for found in causes(error.errors()) if isinstance(error, ValidationError) else [error]:
        field = found.place.partition(".")[0]
        cause = "it has to be filled in" if found.cause == "Field required" else found.cause
        parts.append(f"{_LABELS.get(field, field.capitalize())}: {cause}." if field else f"{cause}.")
    return " ".join(parts)


def filled(form: FormData, *names: str) -> dict[str, Any]:
    return {
        name: value.strip() for name in names if isinstance(value := form.get(name), str) and value.strip()
    }
