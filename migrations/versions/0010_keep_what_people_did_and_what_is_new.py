"""Keep what a merge changed, dismissed warnings, what tells tokens apart, and when each bug was first hit."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0010"
down_revision = "0009"

_MOMENT = sa.DateTime(timezone=True)
#: Retention keeps the first hits of each new finding, which are those that this is wanted for.
_FIRST_HITS = """
UPDATE sightings s SET after_trials = hit.number + 1
FROM (SELECT campaign_id, finding_id, min(number) AS number FROM trials WHERE finding_id IS NOT NULL
  GROUP BY campaign_id, finding_id) hit
WHERE (hit.campaign_id, hit.finding_id) = (s.campaign_id, s.finding_id)
"""


def upgrade() -> None:
    op.add_column("findings", sa.Column("before_merge", JSONB()))
    op.add_column("lanes", sa.Column("recorded_at", _MOMENT))
    op.add_column("lanes", sa.Column("overtime_seconds", sa.Double(), server_default="0", nullable=False))
    op.add_column("sightings", sa.Column("after_trials", sa.BigInteger(), server_default="0", nullable=False))
    op.execute(_FIRST_HITS)
    for name in ("ending", "created_by"):
        op.add_column("tokens", sa.Column(name, sa.Text(), server_default="", nullable=False))
    op.add_column("tokens", sa.Column("used_at", _MOMENT))
    op.add_column("webhook", sa.Column("format", sa.Text(), server_default="json", nullable=False))
    op.create_table(
        "revision_counts",
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("count", sa.BigInteger(), nullable=False),
    )
    op.execute("INSERT INTO revision_counts SELECT name, max(revision) FROM corpora GROUP BY name")
    op.create_table(
        "original_hits",
        sa.Column("campaign_id", sa.BigInteger(), sa.ForeignKey("campaigns.id"), primary_key=True),
        sa.Column("target", sa.Text(), primary_key=True),
        sa.Column("file_id", sa.BigInteger(), sa.ForeignKey("files.id"), primary_key=True, index=True),
        sa.Column("finding_id", sa.BigInteger(), sa.ForeignKey("findings.id"), primary_key=True),
    )
    op.create_table(
        "dismissals",
        sa.Column("token_id", sa.BigInteger(), sa.ForeignKey("tokens.id"), primary_key=True),
        sa.Column("key", sa.Text(), primary_key=True),
    )
