"""Write a migration for a change in `store/models.py`: `python -m scripts.new_migration NUMBER WORDS`."""

import sys

from alembic import command

from cli.servers import data_folder
from harness.system.tools import scratch_folder
from store import database, schema

if __name__ == "__main__":
    with scratch_folder() as scratch, data_folder(scratch) as folder:
        folder.start_postgres()
        schema.migrate(folder.database_url)
        with database.make_engine(folder.database_url).begin() as connection:
            command.revision(
                schema.alembic_config(connection), " ".join(sys.argv[2:]), True, rev_id=sys.argv[1]
            )
