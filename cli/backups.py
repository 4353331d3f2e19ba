"""Backups, which are `pg_dump`'s archives."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from sqlalchemy import URL, inspect, make_url
from sqlalchemy.exc import OperationalError

from cli.servers import data_folder, postgres_program
from fuzzcore import InputError
from store import database, schema


@contextlib.contextmanager
def database_of(given: Path | None, folder_path: Path, must_exist: bool) -> Iterator[str]:
    """That of `--data`, or else of SHADEFUZZ_DATABASE_URL, or else of the usual data folder."""
    if given is None and (url := os.environ.get("SHADEFUZZ_DATABASE_URL")):
        yield url
        return
    if must_exist and not (folder_path / "postgres" / "data").exists():
        raise InputError("it is not a data folder of shadefuzz", file=str(folder_path))
    with data_folder(folder_path) as folder:
        if folder.take():
            folder.start_postgres()
        yield folder.database_url


def _run(program: str, url: str, file: Path, *words: str) -> None:
    """The password goes by the environment, where other users cannot list it."""
    parts = make_url(url)
    address = URL.create(
        "postgresql", parts.username, None, parts.host, parts.port, parts.database, parts.query
    )
    env = os.environ | ({"PGPASSWORD": parts.password} if parts.password else {})
    command = [postgres_program(program), "--no-owner", "--no-privileges", "--dbname", str(address), *words]
    done = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise InputError(done.stderr.strip(), file=str(file))


def dump(url: str, file: Path) -> None:
    """An earlier backup of that name is replaced only by a whole one."""
    draft = file.absolute().with_name(f"{file.name}.new")
    draft.touch(0o600)
    try:
        _run("pg_dump", url, file, "--format=custom", "--file", str(draft))
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def load(url: str, file: Path) -> None:
    try:
        is_empty = not inspect(database.make_engine(url)).get_table_names()
    except OperationalError as error:
        raise InputError(f"the database cannot be reached: {error.orig}") from None
    if not is_empty:
        raise InputError("the database is in use, and a restore would lose what it holds: give a new one")
    _run("pg_restore", url, file, "--single-transaction", str(file.absolute()))
    schema.migrate(url)
