"""Let a trial's log be one of a pack. The logs that are there stay as they are."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("trials", sa.Column("place", sa.SmallInteger()))
