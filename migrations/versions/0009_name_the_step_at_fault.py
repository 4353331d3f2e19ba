"""Keep the step that is at fault for each finding."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("findings", sa.Column("step", sa.Text(), server_default="", nullable=False))
    op.execute("UPDATE findings SET step = target")
