"""`up`, the parts of the service one by one, and the care of its database."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from cli import options
from cli.console import say
from fuzzcore import InputError
from harness.system.config import load_config

if TYPE_CHECKING:
    from store.settings import ServiceSettings

Data = Annotated[Path | None, Option(metavar="DIR", help="By default ~/.local/share/shadefuzz.")]
Host = Annotated[str, Option(help="The address to listen on.")]
Pulse = Annotated[Path | None, Option(metavar="FILE", help="Touch it while healthy.")]
Port = Annotated[int, Option(min=0, max=65535)]


def _data_path(given: Path | None) -> Path:
    return given or Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share") / "shadefuzz"


@contextlib.contextmanager
def _database_errors() -> Iterator[None]:
    from sqlalchemy.exc import DBAPIError

    from store.database import outage_of

    try:
        yield
    except DBAPIError as error:
        if outage := outage_of(error):
            raise InputError(f"{outage}: {error.orig}", place="SHADEFUZZ_DATABASE_URL") from None
        raise


@contextlib.contextmanager
def _part(name: str) -> "Iterator[ServiceSettings]":
    from sqlalchemy.exc import ProgrammingError

    from store import logs
    from store.settings import load_settings

    settings = load_settings()
    logs.configure(name)
    try:
        with _database_errors():
            yield settings
    except ProgrammingError as error:
        cause = str(error.orig).partition("\n")[0]
        raise InputError(f"the database is not ready ({cause}): run shadefuzz migrate") from None


def up(
    data: Data = None,
    port: Port = 8000,
    workers: Annotated[int, Option(min=0, max=128, help="How many worker processes.")] = 1,
    host: Host = "127.0.0.1",
    demo: Annotated[
        bool, Option("--demo", help="The first time, start a campaign on every target at hand.")
    ] = False,
    config: options.ConfigFile = None,
) -> None:
    """Run the whole service on this machine, with a private Postgres and Redis."""
    from cli.supervisor import supervise

    supervise(_data_path(data), host, port, workers, config, demo)


def api(
    host: Host = "127.0.0.1", port: Port = 8000, fd: Annotated[int | None, Option(hidden=True)] = None
) -> None:
    """Run only the REST routes and the dashboard."""
    import gc
    import resource
    import socket

    import uvicorn

    from api.app import create_app

    # Each waiting request holds a socket, and the usual soft limit is 1,024 files.
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with _part("api") as settings:
        config = uvicorn.Config(
            create_app(settings),
            host,
            port,
            log_config=None,
            access_log=False,
            proxy_headers=False,  # The application reads them, from the proxies in its settings.
            timeout_graceful_shutdown=5,
        )
        gc.freeze()  # Otherwise each full collection walks all that was imported, and stalls a request.
        uvicorn.Server(config).run(None if fd is None else [socket.socket(fileno=fd)])


def worker(
    target: Annotated[list[str] | None, Option(metavar="T", help="Take work for just these targets.")] = None,
    config: options.ConfigFile = None,
    pulse: Pulse = None,
) -> None:
    """Run only one worker."""
    from worker.main import run_worker

    with _part("worker") as settings:
        raise Exit(run_worker(settings, load_config(config), options.names_in(*target or []), pulse))


def scheduler(pulse: Pulse = None) -> None:
    """Run only the scheduler, which hands out work and fires schedules."""
    from worker.scheduler import Scheduler

    with _part("scheduler") as settings:
        Scheduler(settings, pulse).run()


def migrate() -> None:
    """Make the database's tables, or bring them up to this version."""
    from store import schema

    with _part("migrate") as settings:
        schema.migrate(settings.database_url)
    say("the database is up to date")


def backup(file: Annotated[Path, Argument(metavar="FILE")], data: Data = None) -> None:
    """Write everything that the service has stored to one file. The service may be running."""
    from cli import backups

    with _database_errors(), backups.database_of(data, _data_path(data), must_exist=True) as address:
        backups.dump(address, file)
    say(f"wrote {file}")


def restore(file: Annotated[Path, Argument(metavar="FILE")], data: Data = None) -> None:
    """Fill a new data folder, or an empty database, from a backup."""
    from cli import backups

    with _database_errors(), backups.database_of(data, _data_path(data), must_exist=False) as address:
        backups.load(address, file)
    say(f"restored {file}")
