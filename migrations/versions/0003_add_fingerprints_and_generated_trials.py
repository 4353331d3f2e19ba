"""Give findings fingerprints, let work back off and targets be given up, and store generated trials."""

import re

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects.postgresql import JSONB

revision = "0003"
down_revision = "0002"

_FALSE, _ZERO, _MOMENT = sa.false(), sa.text("0"), sa.DateTime(timezone=True)


def upgrade() -> None:
    op.add_column("campaigns", sa.Column("generated", sa.BigInteger(), server_default=_ZERO, nullable=False))
    op.alter_column("files", "corpus_id", nullable=True)
    op.add_column("trials", sa.Column("shader", sa.LargeBinary(), sa.ForeignKey("blobs.sha256")))
    op.create_index("trials_by_shader", "trials", ["shader"])

    op.add_column("lanes", sa.Column("overflow", sa.BigInteger(), server_default=_ZERO, nullable=False))
    op.add_column("lanes", sa.Column("outage", sa.Text(), server_default="", nullable=False))
    op.add_column("lanes", sa.Column("outage_since", _MOMENT))
    op.add_column("lanes", sa.Column("lost_seconds", sa.Float(), server_default=_ZERO, nullable=False))
    op.add_column("lanes", sa.Column("is_given_up", sa.Boolean(), server_default=_FALSE, nullable=False))

    op.add_column("work", sa.Column("not_before", _MOMENT))
    op.add_column("work", sa.Column("decides_trial", sa.Boolean(), server_default=sa.true(), nullable=False))
    op.add_column("work", sa.Column("is_reviewed", sa.Boolean(), server_default=_FALSE, nullable=False))
    op.add_column("work", sa.Column("reported_in", sa.BigInteger(), sa.ForeignKey("findings.id")))
    # A shader's first trial now looks at the original, in every campaign.
    op.execute("DELETE FROM work WHERE kind = 'originals'")

    op.alter_column("qualifications", "verdict", new_column_name="grade")
    op.drop_column("qualifications", "expires_at")

    # Any failure of a finding's kind was taken for that finding, so each answer is asked for again.
    op.add_column("checks", sa.Column("is_due", sa.Boolean(), server_default=_FALSE, nullable=False))
    op.execute("UPDATE checks SET is_due = true")

    op.add_column("findings", sa.Column("fingerprints", JSONB(), server_default="[]", nullable=False))
    op.add_column("findings", sa.Column("is_triaged", sa.Boolean(), server_default=sa.true(), nullable=False))
    connection = op.get_bind()
    change = sa.text("UPDATE findings SET fingerprints = :found WHERE id = :id")
    change = change.bindparams(sa.bindparam("found", type_=JSONB))
    for id_, *group in connection.execute(
        sa.text("SELECT id, kind, cause, kinds, original, symptom FROM findings")
    ):
        connection.execute(change, {"id": id_, "found": _fingerprints(*group)})
    for column in ("identity", "cause", "kinds", "original", "symptom"):
        op.drop_column("findings", column)


def _fingerprints(kind: str, cause: str, kinds: list[str], original: str, symptom: str) -> list[list[str]]:
    """From the group that a finding was. Its next recheck adds what only a run can tell."""
    if kinds or original:
        return [["kinds", " ".join(kinds)] if kinds else ["original", original]]
    found = [["offset", offset] for offset in re.findall(r"\S+\+0x\w+", symptom)[:1]]
    found += [["pass", name] for name in re.findall(r" in (--\S+)$", cause)]
    if found:
        return found
    if kind != "crash":
        return [["message", cause]]
    frames = re.fullmatch(r"(?:SIG[A-Z]+|\w+Sanitizer \S+) in (.*?)(?: < .*)?", cause)
    return [["place", frames[1] if frames else cause]]
