"""Keep a finding's identities for each build, and its traits for grouping."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    # Fingerprints were partly guesses. Each reproducer is run again, which gives its identities and traits.
    op.drop_column("findings", "fingerprints")
    op.add_column("findings", sa.Column("traits", JSONB(), server_default="[]", nullable=False))
    op.add_column("checks", sa.Column("identities", JSONB(), server_default="[]", nullable=False))
    op.execute("UPDATE checks SET is_due = true")
