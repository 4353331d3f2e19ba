"""Connections, and what every query may need."""

import os
from datetime import datetime
from typing import TypeVar

import psycopg
from psycopg.conninfo import make_conninfo
from sqlalchemy import Engine, create_engine, event, func, make_url, select
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import ArgumentError, InterfaceError, InternalError, OperationalError, TimeoutError
from sqlalchemy.orm import Session, sessionmaker

from fuzzcore import InputError
from store.errors import NotFoundError

T = TypeVar("T")
Sessions = sessionmaker[Session]

#: The most that one process has open, and how many of those it keeps while it is idle.
CONNECTIONS, _KEPT = 15, 5
#: Without these, a connection across a broken network waits for hours, and its locks with it.
_TIMEOUTS = {
    "connect_timeout": "5",
    "keepalives_idle": "10",
    "keepalives_interval": "3",
    "keepalives_count": "3",
    "tcp_user_timeout": "20000",
}
_OPTIONS = "-c idle_in_transaction_session_timeout=20s -c jit=off"
#: The variables that libpq would read for the parameters that we give a default.
_VARIABLES = {"connect_timeout": "PGCONNECT_TIMEOUT", "options": "PGOPTIONS"}
#: SQLSTATEs that psycopg calls internal errors: a read-only server, and two timeouts of a transaction.
_READ_ONLY, _TIMED_OUT = "25006", ("25P03", "25P04")


def parameters_of(url: str) -> dict[str, str]:
    """libpq's parameters for a database's URL, with our timeouts wherever the user has set none."""
    try:
        address = make_url(url).set(drivername="postgresql+psycopg")
        _, given = address.get_dialect()().create_connect_args(address)
        make_conninfo(**given)
    except (ArgumentError, ValueError):
        cause = "it is not a URL such as postgresql://user@host/name"
    except psycopg.ProgrammingError as error:
        cause = str(error).strip()
    else:
        inherited = {name: value for name, each in _VARIABLES.items() if (value := os.environ.get(each))}
        return _TIMEOUTS | inherited | {name: str(value) for name, value in given.items()}
    raise InputError(cause, place="SHADEFUZZ_DATABASE_URL")


def make_engine(url: str) -> Engine:
    parameters = parameters_of(url)
    # Of two values for one setting, Postgres takes the later.
    parameters["options"] = f"{_OPTIONS} {parameters.get('options', '')} -c timezone=UTC"
    engine = create_engine(
        "postgresql+psycopg://",
        connect_args=parameters,
        pool_size=_KEPT,
        max_overflow=CONNECTIONS - _KEPT,
        pool_pre_ping=True,
        hide_parameters=True,
    )
    event.listen(engine, "handle_error", _leave_read_only_server)
    return engine


def _leave_read_only_server(context: ExceptionContext) -> None:
    """After a failover, a new connection may reach the server that now takes writes."""
    if getattr(context.original_exception, "sqlstate", None) == _READ_ONLY:
        context.is_disconnect = True


def outage_of(error: BaseException) -> str:
    """Why the database cannot be used for now. Empty for any other error."""
    if isinstance(error, InternalError):
        state = getattr(error.orig, "sqlstate", None)
        if state == _READ_ONLY:
            return "the database is read-only"
        return "the database has ended a transaction that took too long" if state in _TIMED_OUT else ""
    is_away = isinstance(error, OperationalError | InterfaceError | TimeoutError)
    return "the database cannot be reached" if is_away else ""


def connect(url: str) -> Sessions:
    return sessionmaker(make_engine(url), expire_on_commit=False)


def now(session: Session) -> datetime:
    """The database's clock, which is the only one that all machines share."""
    moment: datetime = session.execute(select(func.now())).scalar_one()
    return moment


def is_read_only(session: Session) -> bool:
    return bool(session.scalar(select(func.current_setting("transaction_read_only") == "on")))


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
