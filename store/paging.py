"""Lists come newest first, a page at a time. A cursor is the last id of the page before."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from sqlalchemy import Select
from sqlalchemy.orm import Session

from fuzzcore import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next: str | None


def cursor_number(text: str) -> int:
    if not (text.isascii() and text.isdigit() and len(text) < 19):
        raise InputError("it is not one that a list gave", place="cursor")
    return int(text)


def newest_first(
    session: Session, query: Select[Any], model: Any, limit: int, cursor: str | None
) -> Page[Any]:
    if cursor:
        query = query.where(model.id < cursor_number(cursor))
    rows = list(session.scalars(query.order_by(model.id.desc()).limit(limit + 1)))
    return Page(rows[:limit], str(rows[limit - 1].id) if len(rows) > limit else None)


def in_order(session: Session, query: Select[Any], limit: int, cursor: str | None) -> Page[Any]:
    """For any other order. Its cursor is a position."""
    start = cursor_number(cursor) if cursor else 0
    rows = list(session.scalars(query.offset(start).limit(limit + 1)))
    return Page(rows[:limit], str(start + limit) if len(rows) > limit else None)


def of_list(items: list[T], limit: int, cursor: str | None) -> Page[T]:
    start = cursor_number(cursor) if cursor else 0
    return Page(items[start : start + limit], str(start + limit) if start + limit < len(items) else None)
