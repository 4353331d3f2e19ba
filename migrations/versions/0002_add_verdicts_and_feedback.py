"""Adds the interpreter's verdict to findings, and the feedback setting to campaigns."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column(
        "campaigns", sa.Column("feedback", sa.Boolean(), server_default=sa.text("false"), nullable=False)
    )
    op.add_column(
        "findings",
        sa.Column("verdict", postgresql.JSONB(none_as_null=True, astext_type=sa.Text()), nullable=True),
    )
