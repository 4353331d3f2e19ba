"""Keep the surveys of builds, the features that a campaign avoids and favours, and those that it drew."""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for name in ("avoid", "favour"):
        op.add_column("campaigns", sa.Column(name, JSONB(), server_default="[]", nullable=False))
    op.add_column(
        "campaigns", sa.Column("is_surveyed", sa.Boolean(), server_default=sa.false(), nullable=False)
    )
    op.add_column("campaigns", sa.Column("surveying_since", sa.DateTime(timezone=True)))
    op.add_column("lanes", sa.Column("values_checked", sa.BigInteger(), server_default="0", nullable=False))
    op.add_column("lanes", sa.Column("features", JSONB(), server_default="{}", nullable=False))
    op.create_table(
        "surveys",
        sa.Column("id", sa.BigInteger(), primary_key=True),
        sa.Column("key", sa.Text(), nullable=False, index=True),
        sa.Column("build_id", sa.BigInteger(), sa.ForeignKey("builds.id"), nullable=False),
        sa.Column("is_kept", sa.Boolean(), nullable=False),
        sa.Column("progress", sa.Double(), nullable=False),
        sa.Column("counts", JSONB(), nullable=False),
        sa.Column("features", JSONB(), nullable=False),
        sa.Column("data", sa.LargeBinary()),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.func.now(), nullable=False),
    )
    op.create_table(
        "survey_uses",
        sa.Column("campaign_id", sa.BigInteger(), sa.ForeignKey("campaigns.id"), primary_key=True),
        sa.Column("target", sa.Text(), primary_key=True),
        sa.Column("survey_id", sa.BigInteger(), sa.ForeignKey("surveys.id"), primary_key=True, index=True),
        sa.Column("is_filed", sa.Boolean(), server_default=sa.false(), nullable=False),
    )
