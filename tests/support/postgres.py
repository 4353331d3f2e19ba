"""One Postgres for the whole test run, with a database for whoever asks."""

import contextlib
import functools
import os
import uuid
from pathlib import Path

import psycopg

from cli.servers import data_folder
from harness.system.tools import scratch_folder
from store import schema
from tests.support.planted import shadefuzz

#: How the process that started the server tells pytest-xdist's workers of it.
_ADDRESS = "SHADEFUZZ_TEST_POSTGRES"
_MIGRATED = "migrated"
_running = contextlib.ExitStack()


def _url_of(name: str) -> str:
    return os.environ[_ADDRESS].replace("@/postgres?", f"@/{name}?")


def _create(template: str, name: str = "") -> str:
    name = name or f"test_{uuid.uuid4().hex}"
    with psycopg.connect(os.environ[_ADDRESS], autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
    return name


def start() -> None:
    """Does nothing if the run has its server."""
    if _ADDRESS not in os.environ:
        folder = _running.enter_context(data_folder(_running.enter_context(scratch_folder())))
        folder.start_postgres("fsync=off")
        os.environ[_ADDRESS] = folder.database_url
        schema.migrate(_url_of(_create("template0", _MIGRATED)))


def stop() -> None:
    _running.close()


@functools.cache
def _restored(backup: Path) -> str:
    name = _create("template0")
    shadefuzz("restore", backup, env=os.environ | {"SHADEFUZZ_DATABASE_URL": _url_of(name)})
    return name


def new_database(backup: Path | None = None) -> str:
    """The URL of a migrated database, which is empty or holds what the backup does."""
    start()
    return _url_of(_create(_restored(backup) if backup else _MIGRATED))
