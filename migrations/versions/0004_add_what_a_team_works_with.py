"""Add trackers, a history of deliveries, what each user has seen, and what findings are searched by."""

import io
import zipfile
import zlib

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

_ZERO, _NOW, _MOMENT = sa.text("0"), sa.func.now(), sa.DateTime(timezone=True)
_FILLS = """
UPDATE corpora c SET refused = (SELECT count(*) FROM files WHERE corpus_id = c.id AND status = 'refused');
UPDATE campaigns SET idle_seconds = greatest(0, extract(epoch FROM ends_at - started_at) - seconds)
  WHERE ends_at IS NOT NULL;
UPDATE findings f SET
  first_campaign_id = (SELECT campaign_id FROM sightings WHERE finding_id = f.id
    ORDER BY first_seen, campaign_id LIMIT 1),
  appeared_at = greatest(first_seen,
    (SELECT max(at) FROM events WHERE finding_id = f.id AND kind = 'returned'));
UPDATE deliveries d SET tried_at = delivered_at,
  created_at = coalesce((SELECT finished_at FROM campaigns WHERE id = d.campaign_id), now())
"""


def upgrade() -> None:
    op.add_column("corpora", sa.Column("refused", sa.BigInteger(), server_default=_ZERO, nullable=False))
    op.add_column("campaigns", sa.Column("idle_seconds", sa.Float(), server_default=_ZERO, nullable=False))
    op.add_column("campaigns", sa.Column("ticked_at", _MOMENT))
    op.add_column("findings", sa.Column("first_campaign_id", sa.BigInteger()))
    op.add_column("findings", sa.Column("appeared_at", _MOMENT, server_default=_NOW, nullable=False))
    op.add_column("findings", sa.Column("words", sa.Text(), server_default="", nullable=False))
    for name in ("is_quick", "is_named"):
        op.add_column("work", sa.Column(name, sa.Boolean(), server_default=sa.false(), nullable=False))
    op.add_column("tokens", sa.Column("looked_at", _MOMENT))
    op.add_column("tokens", sa.Column("news_since", _MOMENT))

    op.drop_constraint("deliveries_pkey", "deliveries")
    op.execute("ALTER TABLE deliveries ADD COLUMN id bigserial PRIMARY KEY")
    op.alter_column("deliveries", "campaign_id", nullable=True)
    op.add_column("deliveries", sa.Column("created_at", _MOMENT, server_default=_NOW, nullable=False))
    op.add_column("deliveries", sa.Column("tried_at", _MOMENT))

    op.create_table(
        "trackers",
        sa.Column("target", sa.Text(), primary_key=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
    )
    op.create_table(
        "submissions",
        sa.Column("key", sa.LargeBinary(), primary_key=True),
        sa.Column("location", sa.Text(), server_default="", nullable=False),
        sa.Column("created_at", _MOMENT, server_default=_NOW, nullable=False),
    )
    for statement in _FILLS.split(";"):
        op.execute(statement)
    _fill_words()


def _fill_words() -> None:
    connection = op.get_bind()
    bundle_of = sa.text("SELECT data FROM blobs, findings WHERE sha256 = bundle AND id = :id")
    for id_ in connection.scalars(sa.text("SELECT id FROM findings")).all():
        data = zlib.decompress(connection.execute(bundle_of, {"id": id_}).scalar_one())
        with zipfile.ZipFile(io.BytesIO(data)) as bundle:
            names = {"message.txt", "output.txt"}.intersection(bundle.namelist())
            text = b" ".join(map(bundle.read, sorted(names))).replace(b"\0", b" ").decode(errors="replace")
        words = " ".join(dict.fromkeys(text.lower().split()))
        connection.execute(sa.text("UPDATE findings SET words = :w WHERE id = :id"), {"w": words, "id": id_})
