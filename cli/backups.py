"""Backups, which are `pg_dump`'s archives."""

import contextlib
import os
import re
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from psycopg.conninfo import make_conninfo
from sqlalchemy import inspect

from cli.console import say
from cli.servers import data_folder, postgres_programs
from fuzzcore import InputError
from harness.system.tools import scratch_folder
from store import database, schema


class _Server(NamedTuple):
    major: int
    is_empty: bool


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


def _server_at(url: str) -> _Server:
    engine = database.make_engine(url)
    try:
        with engine.connect() as connection:
            version = connection.dialect.server_version_info or (0,)
            return _Server(int(version[0]), not inspect(connection).get_table_names())
    finally:
        engine.dispose()


def _programs_for(server: _Server, name: str) -> dict[str, int]:
    """Those that are not older than the server, each with its major version, and the nearest first.

    What a newer one writes may not load into this server.
    """
    found = {}
    for program in postgres_programs(name):
        said = subprocess.run([program, "--version"], capture_output=True, text=True, check=False).stdout
        if (version := re.search(r"\d+", said)) and int(version[0]) >= server.major:
            found[program] = int(version[0])
    if not found:
        raise InputError(
            f"the server is Postgres {server.major}, and no {name} that is as new is installed; "
            f"Debian has it in the package postgresql-client-{server.major}"
        )
    return found


def _run(program: str, url: str, file: Path, *words: str) -> None:
    """No password goes on the command line, where other users could list it."""
    parameters, env = database.parameters_of(url), dict(os.environ)
    if "password" in parameters:
        env["PGPASSWORD"] = parameters.pop("password")
    with scratch_folder() as scratch:
        if "sslpassword" in parameters:  # libpq has no variable for it.
            (scratch / "service").write_text(f"[key]\nsslpassword={parameters.pop('sslpassword')}\n")
            env |= {"PGSERVICEFILE": str(scratch / "service"), "PGSERVICE": "key"}
        command = [program, "--no-owner", "--no-privileges", "--dbname", make_conninfo(**parameters), *words]
        done = subprocess.run(command, env=env, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise InputError(done.stderr.strip(), file=str(file))


def dump(url: str, file: Path) -> None:
    """An earlier backup of that name is replaced only by a whole one."""
    server = _server_at(url)
    program, major = next(iter(_programs_for(server, "pg_dump").items()))
    draft = file.absolute().with_name(f"{file.name}.new")
    draft.touch(0o600)
    try:
        _run(program, url, file, "--format=custom", "--file", str(draft))
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)
    if major > server.major:
        say(
            f"pg_dump {server.major} is not installed, so pg_dump {major} wrote the backup. "
            f"It may load only into Postgres {major} or later."
        )


def load(url: str, file: Path) -> None:
    server, path = _server_at(url), str(file.absolute())
    if not server.is_empty:
        raise InputError("the database is in use, and a restore would lose what it holds: give a new one")

    def reads_it(program: str) -> bool:
        return not subprocess.run([program, "--list", path], capture_output=True, check=False).returncode

    programs = _programs_for(server, "pg_restore")
    program = next(filter(reads_it, programs), next(iter(programs)))
    try:
        _run(program, url, file, "--single-transaction", path)
    except InputError as error:
        if programs[program] == server.major:
            raise
        versions = f"This took pg_restore {programs[program]}, and the server is Postgres {server.major}"
        raise InputError(f"{error.cause}\n{versions}: try a newer server.", file=str(file)) from None
    schema.migrate(url)
