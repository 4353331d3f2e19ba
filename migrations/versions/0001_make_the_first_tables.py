"""Make the first tables"""

import sqlalchemy as sa
from alembic import op
from sqlalchemy.dialects import postgresql

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "blobs",
        sa.Column("sha256", sa.LargeBinary(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("sha256", name=op.f("blobs_pkey")),
    )
    op.create_table(
        "builds",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("features", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("builds_pkey")),
        sa.UniqueConstraint("target", "digest", name=op.f("builds_unique_target_digest")),
    )
    op.create_table(
        "corpora",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=False),
        sa.Column("shaders", sa.BigInteger(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("corpora_pkey")),
        sa.UniqueConstraint("name", "revision", name=op.f("corpora_unique_name_revision")),
    )
    op.create_table(
        "schedules",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("cron", sa.Text(), nullable=False),
        sa.Column("timezone", sa.Text(), nullable=False),
        sa.Column("campaign", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("enabled", sa.Boolean(), nullable=False),
        sa.Column("next_run_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("remark", sa.Text(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("schedules_pkey")),
    )
    op.create_table(
        "tokens",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("role", sa.Text(), nullable=False),
        sa.Column("sha256", sa.LargeBinary(), nullable=False),
        sa.Column("is_built_in", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("revoked_at", sa.DateTime(timezone=True), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("tokens_pkey")),
        sa.UniqueConstraint("sha256", name=op.f("tokens_unique_sha256")),
    )
    op.create_table(
        "webhook",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("url", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("webhook_pkey")),
    )
    op.create_table(
        "workers",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("host", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("targets", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("is_draining", sa.Boolean(), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("alive_until", sa.DateTime(timezone=True), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("workers_pkey")),
    )
    op.create_table(
        "campaigns",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("corpus_id", sa.BigInteger(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("trials", sa.BigInteger(), nullable=True),
        sa.Column("seconds", sa.Double(), nullable=True),
        sa.Column("fuzzer", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("error", sa.Text(), nullable=False),
        sa.Column("schedule_id", sa.BigInteger(), nullable=True),
        sa.Column("due_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("started_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("paused_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("ends_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("finished_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("is_thinned", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["corpus_id"], ["corpora.id"], name=op.f("campaigns_corpus_id_fkey")),
        sa.ForeignKeyConstraint(
            ["schedule_id"], ["schedules.id"], name=op.f("campaigns_schedule_id_fkey"), ondelete="SET NULL"
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("campaigns_pkey")),
        sa.UniqueConstraint("schedule_id", "due_at", name=op.f("campaigns_unique_schedule_id_due_at")),
    )
    op.create_index(op.f("campaigns_by_state"), "campaigns", ["state"], unique=False)
    op.create_table(
        "files",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("corpus_id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("shader", sa.LargeBinary(), nullable=True),
        sa.Column("picture", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(["corpus_id"], ["corpora.id"], name=op.f("files_corpus_id_fkey")),
        sa.ForeignKeyConstraint(["picture"], ["blobs.sha256"], name=op.f("files_picture_fkey")),
        sa.ForeignKeyConstraint(["shader"], ["blobs.sha256"], name=op.f("files_shader_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("files_pkey")),
    )
    op.create_index(op.f("files_by_corpus_id"), "files", ["corpus_id"], unique=False)
    op.create_index(op.f("files_by_picture"), "files", ["picture"], unique=False)
    op.create_index(op.f("files_by_shader"), "files", ["shader"], unique=False)
    op.create_table(
        "findings",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("identity", sa.LargeBinary(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("kinds", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("original", sa.Text(), nullable=False),
        sa.Column("signature", sa.Text(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("symptom", sa.Text(), nullable=False),
        sa.Column("shader", sa.Text(), nullable=False),
        sa.Column("transformations", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("bundle", sa.LargeBinary(), nullable=False),
        sa.Column("hits", sa.BigInteger(), nullable=False),
        sa.Column("state", sa.Text(), nullable=False),
        sa.Column("tracker_url", sa.Text(), nullable=False),
        sa.Column("duplicate_of", sa.BigInteger(), nullable=True),
        sa.Column("is_regression", sa.Boolean(), nullable=False),
        sa.Column("failing_build_id", sa.BigInteger(), nullable=False),
        sa.Column("fixed_build_id", sa.BigInteger(), nullable=True),
        sa.Column("first_seen", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.Column("last_seen", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["bundle"], ["blobs.sha256"], name=op.f("findings_bundle_fkey")),
        sa.ForeignKeyConstraint(["duplicate_of"], ["findings.id"], name=op.f("findings_duplicate_of_fkey")),
        sa.ForeignKeyConstraint(
            ["failing_build_id"], ["builds.id"], name=op.f("findings_failing_build_id_fkey")
        ),
        sa.ForeignKeyConstraint(["fixed_build_id"], ["builds.id"], name=op.f("findings_fixed_build_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("findings_pkey")),
        sa.UniqueConstraint("identity", name=op.f("findings_unique_identity")),
    )
    op.create_index(op.f("findings_by_bundle"), "findings", ["bundle"], unique=False)
    op.create_index(op.f("findings_by_target"), "findings", ["target"], unique=False)
    op.create_table(
        "qualifications",
        sa.Column("shader", sa.LargeBinary(), nullable=False),
        sa.Column("build_id", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("verdict", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("blob", sa.LargeBinary(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=True),
        sa.ForeignKeyConstraint(["blob"], ["blobs.sha256"], name=op.f("qualifications_blob_fkey")),
        sa.ForeignKeyConstraint(["build_id"], ["builds.id"], name=op.f("qualifications_build_id_fkey")),
        sa.ForeignKeyConstraint(["shader"], ["blobs.sha256"], name=op.f("qualifications_shader_fkey")),
        sa.PrimaryKeyConstraint("shader", "build_id", "version", name=op.f("qualifications_pkey")),
    )
    op.create_index(op.f("qualifications_by_blob"), "qualifications", ["blob"], unique=False)
    op.create_table(
        "sign_ins",
        sa.Column("sha256", sa.LargeBinary(), nullable=False),
        sa.Column("token_id", sa.BigInteger(), nullable=False),
        sa.Column("expires_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["token_id"], ["tokens.id"], name=op.f("sign_ins_token_id_fkey")),
        sa.PrimaryKeyConstraint("sha256", name=op.f("sign_ins_pkey")),
    )
    op.create_table(
        "uploads",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("corpus_id", sa.BigInteger(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("blob", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["blob"], ["blobs.sha256"], name=op.f("uploads_blob_fkey")),
        sa.ForeignKeyConstraint(["corpus_id"], ["corpora.id"], name=op.f("uploads_corpus_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("uploads_pkey")),
    )
    op.create_index(op.f("uploads_by_blob"), "uploads", ["blob"], unique=False)
    op.create_index(op.f("uploads_by_corpus_id"), "uploads", ["corpus_id"], unique=False)
    op.create_table(
        "checks",
        sa.Column("finding_id", sa.BigInteger(), nullable=False),
        sa.Column("build_id", sa.BigInteger(), nullable=False),
        sa.Column("answer", sa.Text(), nullable=False),
        sa.Column("reason", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["build_id"], ["builds.id"], name=op.f("checks_build_id_fkey")),
        sa.ForeignKeyConstraint(["finding_id"], ["findings.id"], name=op.f("checks_finding_id_fkey")),
        sa.PrimaryKeyConstraint("finding_id", "build_id", name=op.f("checks_pkey")),
    )
    op.create_table(
        "deliveries",
        sa.Column("campaign_id", sa.BigInteger(), nullable=False),
        sa.Column("attempts", sa.BigInteger(), nullable=False),
        sa.Column("next_attempt_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("delivered_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("error", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["campaign_id"], ["campaigns.id"], name=op.f("deliveries_campaign_id_fkey")),
        sa.PrimaryKeyConstraint("campaign_id", name=op.f("deliveries_pkey")),
    )
    op.create_index(op.f("deliveries_by_next_attempt_at"), "deliveries", ["next_attempt_at"], unique=False)
    op.create_table(
        "events",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("finding_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("author", sa.Text(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["finding_id"], ["findings.id"], name=op.f("events_finding_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("events_pkey")),
    )
    op.create_index(op.f("events_by_finding_id"), "events", ["finding_id"], unique=False)
    op.create_index(op.f("events_by_kind_at"), "events", ["kind", "at"], unique=False)
    op.create_table(
        "kind_counts",
        sa.Column("campaign_id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["campaign_id"], ["campaigns.id"], name=op.f("kind_counts_campaign_id_fkey")),
        sa.PrimaryKeyConstraint("campaign_id", "kind", name=op.f("kind_counts_pkey")),
    )
    op.create_table(
        "lanes",
        sa.Column("campaign_id", sa.BigInteger(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("next_number", sa.BigInteger(), nullable=False),
        sa.Column("trials_done", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["campaign_id"], ["campaigns.id"], name=op.f("lanes_campaign_id_fkey")),
        sa.PrimaryKeyConstraint("campaign_id", "target", name=op.f("lanes_pkey")),
    )
    op.create_table(
        "outcome_counts",
        sa.Column("campaign_id", sa.BigInteger(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("file_id", sa.BigInteger(), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["campaign_id"], ["campaigns.id"], name=op.f("outcome_counts_campaign_id_fkey")
        ),
        sa.ForeignKeyConstraint(["file_id"], ["files.id"], name=op.f("outcome_counts_file_id_fkey")),
        sa.PrimaryKeyConstraint(
            "campaign_id", "target", "file_id", "outcome", name=op.f("outcome_counts_pkey")
        ),
    )
    op.create_table(
        "sightings",
        sa.Column("campaign_id", sa.BigInteger(), nullable=False),
        sa.Column("finding_id", sa.BigInteger(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.Column("first_seen", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["campaign_id"], ["campaigns.id"], name=op.f("sightings_campaign_id_fkey")),
        sa.ForeignKeyConstraint(["finding_id"], ["findings.id"], name=op.f("sightings_finding_id_fkey")),
        sa.PrimaryKeyConstraint("campaign_id", "finding_id", name=op.f("sightings_pkey")),
    )
    op.create_index(op.f("sightings_by_finding_id"), "sightings", ["finding_id"], unique=False)
    op.create_table(
        "time_counts",
        sa.Column("campaign_id", sa.BigInteger(), nullable=False),
        sa.Column("at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["campaign_id"], ["campaigns.id"], name=op.f("time_counts_campaign_id_fkey")),
        sa.PrimaryKeyConstraint("campaign_id", "at", name=op.f("time_counts_pkey")),
    )
    op.create_table(
        "trials",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("campaign_id", sa.BigInteger(), nullable=False),
        sa.Column("number", sa.BigInteger(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("file_id", sa.BigInteger(), nullable=False),
        sa.Column("module", sa.Text(), nullable=False),
        sa.Column("seed", sa.BigInteger(), nullable=False),
        sa.Column("build_id", sa.BigInteger(), nullable=False),
        sa.Column("options", postgresql.JSONB(astext_type=sa.Text()), nullable=False),
        sa.Column("outcome", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("variant_sha256", sa.LargeBinary(), nullable=True),
        sa.Column("log", sa.LargeBinary(), nullable=True),
        sa.Column("steps", sa.BigInteger(), nullable=False),
        sa.Column("seconds", sa.Double(), nullable=False),
        sa.Column("finding_id", sa.BigInteger(), nullable=True),
        sa.Column("created_at", sa.DateTime(timezone=True), server_default=sa.text("now()"), nullable=False),
        sa.ForeignKeyConstraint(["build_id"], ["builds.id"], name=op.f("trials_build_id_fkey")),
        sa.ForeignKeyConstraint(["campaign_id"], ["campaigns.id"], name=op.f("trials_campaign_id_fkey")),
        sa.ForeignKeyConstraint(["file_id"], ["files.id"], name=op.f("trials_file_id_fkey")),
        sa.ForeignKeyConstraint(["finding_id"], ["findings.id"], name=op.f("trials_finding_id_fkey")),
        sa.ForeignKeyConstraint(["log"], ["blobs.sha256"], name=op.f("trials_log_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("trials_pkey")),
        sa.UniqueConstraint(
            "campaign_id", "number", "target", name=op.f("trials_unique_campaign_id_number_target")
        ),
    )
    op.create_index(
        op.f("trials_by_campaign_id_outcome_number_target"),
        "trials",
        ["campaign_id", "outcome", "number", "target"],
        unique=False,
    )
    op.create_index(op.f("trials_by_log"), "trials", ["log"], unique=False)
    op.create_table(
        "work",
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("target", sa.Text(), nullable=False),
        sa.Column("campaign_id", sa.BigInteger(), nullable=True),
        sa.Column("subject_id", sa.BigInteger(), nullable=True),
        sa.Column("build_id", sa.BigInteger(), nullable=True),
        sa.Column("first", sa.BigInteger(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("checkpoint", sa.LargeBinary(), nullable=True),
        sa.Column("attempts", sa.BigInteger(), nullable=False),
        sa.Column("error", sa.Text(), nullable=False),
        sa.Column("is_set_aside", sa.Boolean(), nullable=False),
        sa.Column("sent_at", sa.DateTime(timezone=True), nullable=True),
        sa.Column("lease", sa.Text(), nullable=True),
        sa.Column("lease_until", sa.DateTime(timezone=True), nullable=True),
        sa.Column("worker", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["build_id"], ["builds.id"], name=op.f("work_build_id_fkey")),
        sa.ForeignKeyConstraint(["campaign_id"], ["campaigns.id"], name=op.f("work_campaign_id_fkey")),
        sa.PrimaryKeyConstraint("id", name=op.f("work_pkey")),
    )
    op.create_index(op.f("work_by_campaign_id"), "work", ["campaign_id"], unique=False)
