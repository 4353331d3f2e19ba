"""The schema's version. Workers do not import this, which spares them Alembic's memory."""

from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection, func, select

from fuzzcore import InputError
from store.database import make_engine

_MIGRATION_LOCK = 0x5AFE0001


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    folder = Path(__file__).parent.parent / "migrations"
    config.set_main_option("script_location", str(folder).replace("%", "%%"))
    return config


def migrate(url: str, revision: str = "head") -> None:
    """Safe to run from several places at once."""
    engine = make_engine(url)
    try:
        with engine.begin() as connection:
            connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            command.upgrade(alembic_config(connection), revision)
    except CommandError as error:
        raise InputError(f"the database is from a newer version of shadefuzz: {error}") from None
    finally:
        engine.dispose()
