"""Let a campaign say how long the triage of one failure may take."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("campaigns", sa.Column("triage_seconds", sa.Double()))
