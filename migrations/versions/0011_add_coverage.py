"""Keep the edges that each instrumented build has run, and how a campaign added to them."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0011"
down_revision = "0010"


def upgrade() -> None:
    op.add_column("builds", sa.Column("edges", sa.LargeBinary()))
    op.add_column("lanes", sa.Column("edges", JSONB(), server_default="[]", nullable=False))
    op.add_column("lanes", sa.Column("new_edges", sa.BigInteger(), server_default="0", nullable=False))
