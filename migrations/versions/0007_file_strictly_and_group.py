"""Keep a finding's identities for each build, its traits and its group; add baselines and skip reasons."""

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
    op.create_table(
        "memberships",
        sa.Column("finding_id", sa.BigInteger(), sa.ForeignKey("findings.id"), primary_key=True),
        sa.Column("group_id", sa.BigInteger(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("traits", JSONB(), nullable=False),
    )
    op.add_column("campaigns", sa.Column("baseline", sa.Text(), server_default="", nullable=False))
    op.add_column("campaigns", sa.Column("baseline_absent_since", sa.DateTime(timezone=True)))
    op.add_column("sightings", sa.Column("is_in_baseline", sa.Boolean()))
    op.create_table(
        "exercised_counts",
        sa.Column("campaign_id", sa.BigInteger(), sa.ForeignKey("campaigns.id"), primary_key=True),
        *(sa.Column(name, sa.Text(), primary_key=True) for name in ("target", "way", "reason")),
        sa.Column("count", sa.BigInteger(), nullable=False),
    )
