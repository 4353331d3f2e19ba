"""Every table. A change here needs a migration, and a test holds the two equal."""

import hashlib
import json
from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

from sqlalchemy import (
    BigInteger,
    DateTime,
    ForeignKey,
    Index,
    LargeBinary,
    MetaData,
    SmallInteger,
    Text,
    UniqueConstraint,
    false,
    func,
    select,
    text,
    true,
)
from sqlalchemy.dialects.postgresql import JSONB
from sqlalchemy.orm import (
    DeclarativeBase,
    Mapped,
    column_property,
    mapped_column,
    query_expression,
    relationship,
)

from harness.trials.sources import generated_name

Key = Annotated[int, mapped_column(primary_key=True)]
Created = Annotated[datetime, mapped_column(server_default=func.now())]
Words = Annotated[str, mapped_column(default="")]
Count = Annotated[int, mapped_column(default=0)]
Flag = Annotated[bool, mapped_column(server_default=false())]
BlobKey = Annotated[bytes, mapped_column(ForeignKey("blobs.sha256"), index=True)]
CampaignKey = Annotated[int, mapped_column(ForeignKey("campaigns.id"), primary_key=True)]
FindingKey = Annotated[int, mapped_column(ForeignKey("findings.id"), primary_key=True)]


def version_of(*values: object) -> str:
    """A digest of what a person can edit, by which an edit of an older reading is caught."""
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


class Base(DeclarativeBase):
    metadata = MetaData(
        naming_convention={
            "ix": "%(table_name)s_by_%(column_0_N_name)s",
            "uq": "%(table_name)s_unique_%(column_0_N_name)s",
            "fk": "%(table_name)s_%(column_0_name)s_fkey",
            "pk": "%(table_name)s_pkey",
        }
    )
    type_annotation_map: ClassVar[dict[Any, Any]] = {
        int: BigInteger,
        str: Text,
        bytes: LargeBinary,
        datetime: DateTime(timezone=True),
        list[str]: JSONB,
        list[list[str]]: JSONB,
        list[tuple[float, int]]: JSONB,
        dict[str, Any]: JSONB,
        list[dict[str, Any]]: JSONB,
    }


class Blob(Base):
    """Compressed, and named by the hash of what it holds."""

    __tablename__ = "blobs"
    sha256: Mapped[bytes] = mapped_column(primary_key=True)
    data: Mapped[bytes]


class Corpus(Base):
    """One revision. It never changes once it is ready."""

    __tablename__ = "corpora"
    __table_args__ = (UniqueConstraint("name", "revision"),)
    id: Mapped[Key]
    name: Mapped[str]
    revision: Mapped[int]
    state: Mapped[str] = mapped_column(default="importing")
    error: Mapped[Words]
    shaders: Mapped[Count]
    refused: Mapped[int] = mapped_column(server_default=text("0"))
    created_at: Mapped[Created]


class RevisionCount(Base):
    """How many revisions a corpus has ever had, so that a removed one's number is not given again."""

    __tablename__ = "revision_counts"
    name: Mapped[str] = mapped_column(primary_key=True)
    count: Mapped[int]


class Upload(Base):
    """A file as it was sent."""

    __tablename__ = "uploads"
    id: Mapped[Key]
    corpus_id: Mapped[int] = mapped_column(ForeignKey("corpora.id"), index=True)
    name: Mapped[str]
    blob: Mapped[BlobKey]


class File(Base):
    """Of a corpus. One that has none stands for all generated programs, so that their trials are counted."""

    __tablename__ = "files"
    id: Mapped[Key]
    corpus_id: Mapped[int | None] = mapped_column(ForeignKey("corpora.id"), index=True)
    name: Mapped[str]
    status: Mapped[str]
    reason: Mapped[Words]
    #: The compiled shader, because another glslang gives other bytes.
    shader: Mapped[BlobKey | None]
    picture: Mapped[BlobKey | None]


class Build(Base):
    __tablename__ = "builds"
    __table_args__ = (UniqueConstraint("target", "digest"),)
    id: Mapped[Key]
    target: Mapped[str]
    digest: Mapped[str]
    kind: Mapped[str]
    version: Mapped[str]
    features: Mapped[list[str]]
    #: All that its trials have run, if it is instrumented.
    edges: Mapped[bytes | None] = mapped_column(deferred=True)
    created_at: Mapped[Created]


class Qualified(Base):
    __tablename__ = "qualifications"
    shader: Mapped[bytes] = mapped_column(ForeignKey("blobs.sha256"), primary_key=True)
    build_id: Mapped[int] = mapped_column(ForeignKey("builds.id"), primary_key=True)
    #: Of shadefuzz.
    version: Mapped[str] = mapped_column(primary_key=True)
    grade: Mapped[str]
    reason: Mapped[str]
    blob: Mapped[BlobKey]


class Survey(Base):
    """What a build makes of each feature."""

    __tablename__ = "surveys"
    id: Mapped[Key]
    #: Its `survey_key`, and the build for which it was first asked. Another target may have the same key.
    key: Mapped[str] = mapped_column(index=True)
    build_id: Mapped[int] = mapped_column(ForeignKey("builds.id"))
    #: Whether later campaigns may use it. Only one with each key is kept.
    is_kept: Mapped[bool] = mapped_column(default=True)
    #: From 0 to 1.
    progress: Mapped[float] = mapped_column(default=0)
    #: Once it is finished: how many features have each status, and its table with the failing ones first.
    counts: Mapped[dict[str, Any]] = mapped_column(default=dict)
    features: Mapped[list[dict[str, Any]]] = mapped_column(default=list, deferred=True)
    #: The harness's survey, as far as it has got, and compressed.
    data: Mapped[bytes | None] = mapped_column(deferred=True)
    created_at: Mapped[Created]

    build: Mapped[Build] = relationship(lazy="selectin")


class SurveyUse(Base):
    """A survey in one lane."""

    __tablename__ = "survey_uses"
    campaign_id: Mapped[CampaignKey]
    target: Mapped[str] = mapped_column(primary_key=True)
    survey_id: Mapped[int] = mapped_column(ForeignKey("surveys.id"), primary_key=True, index=True)
    #: Whether its failures have been filed in the campaign. The lane's trials wait for that.
    is_filed: Mapped[Flag]


class Worker(Base):
    __tablename__ = "workers"
    name: Mapped[str] = mapped_column(primary_key=True)
    host: Mapped[str]
    version: Mapped[str]
    #: Each has `name`, and either `build_id` and `survey_key`, or `error`.
    targets: Mapped[list[dict[str, Any]]]
    is_draining: Mapped[bool] = mapped_column(default=False)
    started_at: Mapped[Created]
    alive_until: Mapped[datetime]


class Schedule(Base):
    __tablename__ = "schedules"
    id: Mapped[Key]
    name: Mapped[str]
    cron: Mapped[str]
    timezone: Mapped[str]
    campaign: Mapped[dict[str, Any]]
    enabled: Mapped[bool] = mapped_column(default=True)
    next_run_at: Mapped[datetime]
    #: Why the last due time started no campaign, if it did not.
    remark: Mapped[Words]
    created_at: Mapped[Created]

    @property
    def version(self) -> str:
        return version_of(self.name, self.cron, self.timezone, json.dumps(self.campaign, sort_keys=True))


class Campaign(Base):
    __tablename__ = "campaigns"
    __table_args__ = (UniqueConstraint("schedule_id", "due_at"),)
    id: Mapped[Key]
    name: Mapped[str]
    corpus_id: Mapped[int] = mapped_column(ForeignKey("corpora.id"))
    seed: Mapped[int]
    trials: Mapped[int | None]
    seconds: Mapped[float | None]
    triage_seconds: Mapped[float | None]
    #: With no "capabilities", each target's own are allowed.
    fuzzer: Mapped[dict[str, Any]]
    feedback: Mapped[Flag]
    #: The percentage of its trials that start from a generated program.
    generated: Mapped[int] = mapped_column(server_default=text("0"))
    #: Features, as names or patterns.
    avoid: Mapped[list[str]] = mapped_column(server_default="[]")
    favour: Mapped[list[str]] = mapped_column(server_default="[]")
    #: Whether its trials go by the survey of each build, and since when they have been waiting for one.
    is_surveyed: Mapped[Flag]
    surveying_since: Mapped[datetime | None]
    #: The target on which its findings are tried at the end, and since when they have waited for a worker.
    baseline: Mapped[str] = mapped_column(server_default="")
    baseline_absent_since: Mapped[datetime | None]
    state: Mapped[str] = mapped_column(default="queued", index=True)
    error: Mapped[Words]
    schedule_id: Mapped[int | None] = mapped_column(ForeignKey("schedules.id", ondelete="SET NULL"))
    due_at: Mapped[datetime | None]
    created_at: Mapped[Created]
    started_at: Mapped[datetime | None]
    paused_at: Mapped[datetime | None]
    #: When a campaign that runs for a time stops fuzzing. A pause moves it.
    ends_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]
    #: How long its clock has stood still, and when a scheduler last saw it running.
    idle_seconds: Mapped[float] = mapped_column(server_default=text("0"))
    ticked_at: Mapped[datetime | None]
    #: Whether retention has taken all the trials that it may.
    is_thinned: Mapped[bool] = mapped_column(default=False)

    corpus: Mapped[Corpus] = relationship(lazy="selectin")
    lanes: Mapped[list["Lane"]] = relationship(lazy="selectin", order_by="Lane.target")

    @property
    def targets(self) -> list[str]:
        return [lane.target for lane in self.lanes]

    @property
    def trials_done(self) -> int:
        return sum(lane.trials_done for lane in self.lanes)

    @property
    def is_over(self) -> bool:
        return self.state in ("finished", "cancelled", "failed")

    @property
    def is_removed(self) -> bool:
        """Its row stays only until its trials have been deleted."""
        return self.state == "removed"


class Lane(Base):
    """A campaign on one target."""

    __tablename__ = "lanes"
    campaign_id: Mapped[CampaignKey]
    target: Mapped[str] = mapped_column(primary_key=True)
    next_number: Mapped[Count]
    trials_done: Mapped[Count]
    #: When its latest batch was recorded, and how long its batches ran on while the campaign's clock stood.
    recorded_at: Mapped[datetime | None]
    overtime_seconds: Mapped[float] = mapped_column(server_default=text("0"))
    #: How many values its generated programs checked, and how many of those programs had each feature.
    values_checked: Mapped[int] = mapped_column(server_default=text("0"))
    features: Mapped[dict[str, Any]] = mapped_column(server_default="{}", deferred=True)
    #: As in `Exercised`.
    edges: Mapped[list[tuple[float, int]]] = mapped_column(server_default="[]", deferred=True)
    new_edges: Mapped[int] = mapped_column(server_default=text("0"))
    #: Failures that version 0.2.0 did not keep.
    overflow: Mapped[int] = mapped_column(server_default=text("0"))
    #: Why no work gets done on the target, since when, and for how long none did before.
    outage: Mapped[str] = mapped_column(server_default="")
    outage_since: Mapped[datetime | None]
    lost_seconds: Mapped[float] = mapped_column(server_default=text("0"))
    is_given_up: Mapped[Flag]


class Work(Base):
    """Something for a worker to do. It is deleted in the transaction that records its result."""

    __tablename__ = "work"
    id: Mapped[Key]
    #: "import", "survey", "batch", "triage", "recheck" or "baseline".
    kind: Mapped[str]
    target: Mapped[Words]
    campaign_id: Mapped[int | None] = mapped_column(ForeignKey("campaigns.id"), index=True)
    #: The corpus, the survey, the trial or the finding that it is about. A survey's failure has no trial.
    subject_id: Mapped[int | None]
    #: The only build that may do it.
    build_id: Mapped[int | None] = mapped_column(ForeignKey("builds.id"))
    first: Mapped[Count]
    count: Mapped[Count]
    #: Work with one key could make the same finding, so only one of it is handed out at a time.
    key: Mapped[Words]
    #: Whether its case has a culprit, and so takes only seconds, and whether it has an identity.
    is_quick: Mapped[Flag]
    is_named: Mapped[Flag]
    #: The case, as far as it has been shrunk.
    checkpoint: Mapped[bytes | None] = mapped_column(deferred=True)
    attempts: Mapped[Count]
    error: Mapped[Words]
    is_set_aside: Mapped[bool] = mapped_column(default=False)
    #: After a failed attempt it waits until then.
    not_before: Mapped[datetime | None]
    #: For triage: whether its result is the trial's outcome. Once set aside: whether it has been looked at
    #: for reporting unshrunk, and the finding of which it then became a hit.
    decides_trial: Mapped[bool] = mapped_column(server_default=true())
    is_reviewed: Mapped[Flag]
    reported_in: Mapped[int | None] = mapped_column(ForeignKey("findings.id"))
    sent_at: Mapped[datetime | None]
    #: Only the holder of this token may record a result.
    lease: Mapped[str | None]
    lease_until: Mapped[datetime | None]
    worker: Mapped[Words]

    @property
    def cause(self) -> str:
        """The last line of the error, which may be a traceback."""
        return self.error.strip().rpartition("\n")[2]


class Membership(Base):
    """A finding's place in a group."""

    __tablename__ = "memberships"
    finding_id: Mapped[FindingKey]
    #: The id of the group's earliest finding.
    group_id: Mapped[int]
    reason: Mapped[str]
    #: The finding's, as they were when it was grouped.
    traits: Mapped[list[list[str]]]


class Finding(Base):
    __tablename__ = "findings"
    id: Mapped[int] = mapped_column(primary_key=True)
    target: Mapped[str] = mapped_column(index=True)
    kind: Mapped[str]
    #: The step of the target that is at fault, or every step that it could be.
    step: Mapped[str] = mapped_column(server_default="")
    #: What it may have in common with related findings.
    traits: Mapped[list[list[str]]] = mapped_column(server_default="[]")
    #: Its title.
    signature: Mapped[str]
    #: What triage proved, and why.
    status: Mapped[str]
    reason: Mapped[str]
    #: The interpreter's `fault` and `text`, for a wrong result.
    verdict: Mapped[dict[str, Any] | None] = mapped_column(JSONB(none_as_null=True))
    #: Of its reproducer.
    is_triaged: Mapped[bool] = mapped_column(server_default=true())
    shader: Mapped[str]
    transformations: Mapped[list[str]]
    bundle: Mapped[BlobKey]
    hits: Mapped[Count]
    #: Where it stands with the team.
    state: Mapped[str] = mapped_column(default="new")
    tracker_url: Mapped[Words]
    duplicate_of: Mapped[int | None] = mapped_column(ForeignKey("findings.id"))
    #: For a duplicate that a person has merged: the fields of a `merging.Before`.
    before_merge: Mapped[dict[str, Any] | None] = mapped_column(JSONB(none_as_null=True))
    is_regression: Mapped[bool] = mapped_column(default=False)
    #: The latest build that it has failed on, and the one that it was fixed in.
    failing_build_id: Mapped[int] = mapped_column(ForeignKey("builds.id"))
    fixed_build_id: Mapped[int | None] = mapped_column(ForeignKey("builds.id"))
    first_seen: Mapped[Created]
    last_seen: Mapped[Created]
    #: When it was first seen, or last returned.
    appeared_at: Mapped[Created]
    #: It stays when that campaign is removed, so that the finding is never new again.
    first_campaign_id: Mapped[int | None]
    #: Those of the target's output, once each and in lower case, to search in.
    words: Mapped[str] = mapped_column(server_default="", deferred=True)

    #: It is alone until it has been grouped.
    group: Mapped[int] = column_property(
        func.coalesce(select(Membership.group_id).where(Membership.finding_id == id).scalar_subquery(), id)
    )
    group_reason: Mapped[str] = column_property(
        func.coalesce(select(Membership.reason).where(Membership.finding_id == id).scalar_subquery(), "")
    )
    #: In a list with one row for a group: of the group's findings that match the filter, the best first.
    group_findings: Mapped[list[int] | None] = query_expression()
    group_targets: Mapped[list[str] | None] = query_expression()
    group_hits: Mapped[int | None] = query_expression()
    group_last_seen: Mapped[datetime | None] = query_expression()
    #: In a list of one campaign's findings.
    is_in_baseline: Mapped[bool | None] = query_expression()
    campaign_hits: Mapped[int | None] = query_expression()
    first_hit_at: Mapped[datetime | None] = query_expression()

    @property
    def is_proven(self) -> bool:
        return self.status == "confirmed" and (self.verdict or {}).get("fault") == "driver"

    @property
    def version(self) -> str:
        return version_of(self.state, self.tracker_url, self.duplicate_of)


class OriginalHit(Base):
    """A finding that a corpus's shader showed in one campaign before any step changed it."""

    __tablename__ = "original_hits"
    campaign_id: Mapped[CampaignKey]
    target: Mapped[str] = mapped_column(primary_key=True)
    file_id: Mapped[int] = mapped_column(ForeignKey("files.id"), primary_key=True, index=True)
    finding_id: Mapped[FindingKey]


class Trial(Base):
    __tablename__ = "trials"
    __table_args__ = (
        UniqueConstraint("campaign_id", "number", "target"),
        Index(None, "campaign_id", "outcome", "number", "target"),
    )
    id: Mapped[Key]
    campaign_id: Mapped[int] = mapped_column(ForeignKey("campaigns.id"))
    number: Mapped[int]
    target: Mapped[str]
    file_id: Mapped[int] = mapped_column(ForeignKey("files.id"))
    #: A generated program is kept, because another version generates another from the seed.
    shader: Mapped[BlobKey | None]
    #: Which of the shader's modules was fuzzed.
    module: Mapped[str]
    seed: Mapped[int]
    build_id: Mapped[int] = mapped_column(ForeignKey("builds.id"))
    options: Mapped[list[str]]
    outcome: Mapped[str]
    message: Mapped[Words]
    variant_sha256: Mapped[bytes | None]
    log: Mapped[BlobKey | None]
    #: If there is one, `log` names a pack, which has this trial's log and generated program at that place.
    place: Mapped[int | None] = mapped_column(SmallInteger)
    steps: Mapped[Count]
    seconds: Mapped[float]
    finding_id: Mapped[int | None] = mapped_column(ForeignKey("findings.id"))
    created_at: Mapped[Created]

    file: Mapped[File] = relationship(lazy="selectin")
    build: Mapped[Build] = relationship(lazy="selectin")
    if TYPE_CHECKING:
        original_finding: Mapped[int | None]

    @property
    def shader_name(self) -> str:
        return generated_name(self.seed) if self.file.corpus_id is None else self.file.name

    @property
    def shown_finding(self) -> int | None:
        """Its own, or for a trial that was skipped because its shader fails unchanged, the shader's."""
        is_unfuzzed = self.outcome == "skipped" and self.log is None
        return self.finding_id or (self.original_finding if is_unfuzzed else None)


Trial.original_finding = column_property(
    select(func.min(OriginalHit.finding_id))
    .where(OriginalHit.campaign_id == Trial.campaign_id, OriginalHit.target == Trial.target)
    .where(OriginalHit.file_id == Trial.file_id)
    .scalar_subquery()
)


class OutcomeCount(Base):
    """Counts are kept for good, and pages read them and never the trials."""

    __tablename__ = "outcome_counts"
    campaign_id: Mapped[CampaignKey]
    target: Mapped[str] = mapped_column(primary_key=True)
    file_id: Mapped[int] = mapped_column(ForeignKey("files.id"), primary_key=True)
    outcome: Mapped[str] = mapped_column(primary_key=True)
    count: Mapped[int]


class KindCount(Base):
    __tablename__ = "kind_counts"
    campaign_id: Mapped[CampaignKey]
    kind: Mapped[str] = mapped_column(primary_key=True)
    count: Mapped[int]


class ExercisedCount(Base):
    __tablename__ = "exercised_counts"
    campaign_id: Mapped[CampaignKey]
    target: Mapped[str] = mapped_column(primary_key=True)
    #: "compared", "compiled" or "skipped". Only the last has a reason.
    way: Mapped[str] = mapped_column(primary_key=True)
    reason: Mapped[str] = mapped_column(primary_key=True)
    count: Mapped[int]


class TimeCount(Base):
    __tablename__ = "time_counts"
    campaign_id: Mapped[CampaignKey]
    at: Mapped[datetime] = mapped_column(primary_key=True)
    count: Mapped[int]


class Sighting(Base):
    """A finding in one campaign."""

    __tablename__ = "sightings"
    campaign_id: Mapped[CampaignKey]
    finding_id: Mapped[FindingKey] = mapped_column(index=True)
    count: Mapped[int]
    first_seen: Mapped[Created]
    #: How many trials of its target it took to hit it. 0 if a survey did.
    after_trials: Mapped[int] = mapped_column(server_default=text("0"))
    #: Whether its reproducer fails in the same way on the campaign's baseline. None until it has been tried.
    is_in_baseline: Mapped[bool | None]


class Check(Base):
    """The latest word on a finding in one build."""

    __tablename__ = "checks"
    finding_id: Mapped[FindingKey]
    build_id: Mapped[int] = mapped_column(ForeignKey("builds.id"), primary_key=True)
    answer: Mapped[str]
    reason: Mapped[str]
    #: Those of the failures on this build that are hits of the finding.
    identities: Mapped[list[str]] = mapped_column(server_default="[]")
    #: Whether it has to be asked again before it is believed.
    is_due: Mapped[Flag]
    at: Mapped[Created]

    build: Mapped[Build] = relationship(lazy="selectin")


class Event(Base):
    """In a finding's life: "found", "returned", "fixed", "state" or "note"."""

    __tablename__ = "events"
    __table_args__ = (Index(None, "kind", "at"),)
    id: Mapped[Key]
    finding_id: Mapped[int] = mapped_column(ForeignKey("findings.id"), index=True)
    kind: Mapped[str]
    text: Mapped[Words]
    author: Mapped[Words]
    at: Mapped[Created]


class Token(Base):
    __tablename__ = "tokens"
    id: Mapped[Key]
    name: Mapped[str]
    role: Mapped[str]
    sha256: Mapped[bytes] = mapped_column(unique=True)
    #: To tell it from others of its name: its last characters, who made it, and about when it was last used.
    ending: Mapped[str] = mapped_column(server_default="")
    created_by: Mapped[str] = mapped_column(server_default="")
    used_at: Mapped[datetime | None]
    #: The one in the service's settings, which only they can change.
    is_built_in: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[Created]
    revoked_at: Mapped[datetime | None]
    #: When its holder last opened the home page, and since when that page shows what is new.
    looked_at: Mapped[datetime | None]
    news_since: Mapped[datetime | None]


class Dismissal(Base):
    """A warning of the home page that one user no longer wants to see."""

    __tablename__ = "dismissals"
    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id"), primary_key=True)
    key: Mapped[str] = mapped_column(primary_key=True)


class SignIn(Base):
    __tablename__ = "sign_ins"
    sha256: Mapped[bytes] = mapped_column(primary_key=True)
    token_id: Mapped[int] = mapped_column(ForeignKey("tokens.id"))
    expires_at: Mapped[datetime]


class Webhook(Base):
    """There is at most one."""

    __tablename__ = "webhook"
    id: Mapped[Key]
    url: Mapped[str]
    secret: Mapped[str]
    #: "json" or "chat".
    format: Mapped[str] = mapped_column(server_default="json")

    @property
    def version(self) -> str:
        return version_of(self.url, self.format)


class Delivery(Base):
    __tablename__ = "deliveries"
    id: Mapped[Key]
    #: None for a test.
    campaign_id: Mapped[int | None] = mapped_column(ForeignKey("campaigns.id"))
    created_at: Mapped[Created]
    attempts: Mapped[Count]
    tried_at: Mapped[datetime | None]
    #: None once it has arrived, or been given up.
    next_attempt_at: Mapped[datetime | None] = mapped_column(index=True)
    delivered_at: Mapped[datetime | None]
    error: Mapped[Words]

    #: In a list: whether it is held back until its campaign's failures are triaged.
    is_waiting: Mapped[bool | None] = query_expression()

    @property
    def state(self) -> str:
        """A failed one may still have tries left."""
        return "delivered" if self.delivered_at else "failed" if self.error else "due"


class Tracker(Base):
    __tablename__ = "trackers"
    target: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[str]
    url: Mapped[str]


class Submission(Base):
    """A form of the dashboard, as it was sent."""

    __tablename__ = "submissions"
    key: Mapped[bytes] = mapped_column(primary_key=True)
    #: The page that it led to, once it has done its work.
    location: Mapped[str] = mapped_column(server_default="")
    created_at: Mapped[Created]
