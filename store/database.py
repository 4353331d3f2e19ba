"""Connections, and what every query may need."""

from datetime import datetime
from typing import TypeVar

from sqlalchemy import Engine, create_engine, func, make_url, select
from sqlalchemy.exc import ArgumentError
from sqlalchemy.orm import Session, sessionmaker

from fuzzcore import InputError
from store.errors import NotFoundError

T = TypeVar("T")
Sessions = sessionmaker[Session]

#: Without these, a connection across a broken network waits for hours, and its locks with it.
_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 3,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
    "options": "-c idle_in_transaction_session_timeout=20s -c timezone=UTC -c jit=off",
}


def make_engine(url: str) -> Engine:
    try:
        address = make_url(url)
    except (ArgumentError, ValueError):
        raise InputError(
            "it is not a URL such as postgresql://user@host/name", place="SHADEFUZZ_DATABASE_URL"
        ) from None
    address = address.set(drivername="postgresql+psycopg")
    return create_engine(address, pool_pre_ping=True, connect_args=_TIMEOUTS, hide_parameters=True)


def connect(url: str) -> Sessions:
    return sessionmaker(make_engine(url), expire_on_commit=False)


def now(session: Session) -> datetime:
    """The database's clock, which is the only one that all machines share."""
    moment: datetime = session.execute(select(func.now())).scalar_one()
    return moment


def allow_long_pause(session: Session) -> None:
    """For a transaction that has locked no row, and has slow work to do before it ends."""
    session.execute(select(func.set_config("idle_in_transaction_session_timeout", "10min", True)))


def require(session: Session, model: type[T], id_: int, lock: bool = False) -> T:
    """With `lock`, others may still add rows that refer to it."""
    options = {"key_share": True} if lock else None
    found = (
        session.get(model, id_, with_for_update=options, populate_existing=lock) if 0 < id_ < 2**63 else None
    )
    if found is None or getattr(found, "is_removed", False):
        raise NotFoundError(f"there is no {model.__name__.lower()} {id_}")
    return found


def storable(text: str, longest: int = 4000) -> str:
    """Postgres takes no NUL, and drivers print it."""
    return text[:longest].replace("\0", "\ufffd").encode(errors="replace").decode()
