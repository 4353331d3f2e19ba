"""What REST takes and gives. Programs rely on these fields: add to them, and rename none."""

import re
from datetime import datetime
from typing import Annotated, Any, Generic, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    AliasPath,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
)

from harness.reference.arbiter import Fault
from store import campaigns
from store.lifecycle import FindingState

T = TypeVar("T")


def _storable(text: str) -> str:
    if re.search("[\0\ud800-\udfff]", text):
        raise ValueError("it has a NUL, or half of a character")
    return text


def _web_address(text: str) -> str:
    if text and not (
        re.fullmatch(r"https?://\S+", text, re.I) and text.isprintable() and urlsplit(text).hostname
    ):
        raise ValueError("it is not an http or https address")
    return text


def _no_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it is not a number")
    return value


Text = Annotated[str, AfterValidator(_storable)]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(_storable)
]
Link = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(_web_address)]
Hex = Annotated[str, BeforeValidator(lambda raw: raw.hex() if isinstance(raw, bytes) else raw)]
Seed = Annotated[int, Field(ge=0, lt=2**53), BeforeValidator(_no_boolean)]
Role = Literal["viewer", "submitter", "admin"]


class In(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Out(BaseModel):
    model_config = ConfigDict(from_attributes=True, populate_by_name=True)


class Problem(Out):
    type: str
    title: str
    status: int
    detail: str


class Items(Out, Generic[T]):
    items: list[T]
    next: str | None


class CorpusName(In):
    name: Name


class FileOut(Out):
    id: int
    name: str
    status: Literal["results", "crashes", "refused", "ignored"]
    reason: str


class CorpusOut(Out):
    id: int
    name: str
    revision: int
    state: Literal["importing", "ready", "failed"]
    error: str
    shaders: int
    created_at: datetime


class CorpusDetail(CorpusOut):
    files: list[FileOut] = []


class CampaignIn(In):
    name: Name | Literal[""] = ""
    corpus: Annotated[int, Field(strict=True)] | Name | None = Field(
        None, description="A name, for its latest revision, or an id. By default the bundled shaders."
    )
    targets: list[Name] = Field(min_length=1, max_length=64)
    seed: Seed | None = Field(None, description="By default, a random one.")
    trials: Annotated[int, Field(ge=1, le=10**12), BeforeValidator(_no_boolean)] | None = Field(
        None, description="For each target."
    )
    seconds: Annotated[float, Field(gt=0, le=366 * 86400), BeforeValidator(_no_boolean)] | None = None
    fuzzer: dict[Text, Any] = Field({}, description="The fields of fuzzcore.Settings.")
    feedback: Annotated[bool, Field(strict=True)] = Field(
        False, description="Shift passes and shaders toward what is new, and off known bugs."
    )
    generated: Annotated[int, Field(ge=0, le=100), BeforeValidator(_no_boolean)] | None = Field(
        None,
        description="The percentage of trials that start from a generated program. "
        "By default 0 with a corpus, and 50 without.",
    )

    def request(self) -> campaigns.Request:
        return campaigns.Request(**self.model_dump())


class CloneIn(In):
    seed: Seed | None = None


class CampaignOut(Out):
    id: int
    name: str
    state: Literal["queued", "running", "paused", "finished", "cancelled", "failed"]
    error: str
    corpus: str = Field(validation_alias=AliasPath("corpus", "name"))
    corpus_id: int
    targets: list[str]
    seed: int
    trials: int | None
    seconds: float | None
    fuzzer: dict[str, Any]
    feedback: bool
    generated: int
    trials_done: int
    schedule_id: int | None
    created_at: datetime
    started_at: datetime | None
    ends_at: datetime | None
    finished_at: datetime | None


class CampaignDetail(CampaignOut):
    outcomes: dict[str, dict[str, int]] = Field({}, description="By target.")
    fuzzer_faults: int = 0
    findings: int = 0
    warnings: list[str] = []
    problems: list[str] = Field(
        [], description="Once it has ended: the ways in which it did not do its whole job."
    )


class TrialOut(Out):
    id: int
    campaign_id: int
    number: int
    shader: str = Field(validation_alias="shader_name")
    module: str
    target: str
    build: str = Field(validation_alias=AliasPath("build", "digest"))
    options: list[str]
    seed: int
    outcome: str
    message: str
    variant_sha256: Hex | None
    steps: int
    seconds: float
    finding_id: int | None


class VerdictOut(Out):
    fault: Fault = Field(description="Only `driver` is a proof that the target is wrong.")
    text: str


class FindingOut(Out):
    id: int
    target: str
    kind: str
    signature: str
    status: Literal["confirmed", "unconfirmed", "flaky"]
    reason: str
    verdict: VerdictOut | None = Field(description="What the interpreter says of a wrong result.")
    state: FindingState
    is_regression: bool
    tracker_url: str
    duplicate_of: int | None
    hits: int
    shader: str
    transformations: list[str]
    first_seen: datetime
    last_seen: datetime
    first_campaign_id: int | None = None


class EventOut(Out):
    kind: str
    text: str
    author: str
    at: datetime


class BuildOut(Out):
    digest: str
    version: str


class CheckOut(Out):
    build: BuildOut
    answer: str
    reason: str
    at: datetime


class FindingDetail(FindingOut):
    events: list[EventOut] = []
    builds: list[CheckOut] = []


class FindingChange(In):
    state: FindingState | None = None
    tracker_url: Link | None = None
    duplicate_of: Annotated[int, Field(ge=1, lt=2**63)] | None = None


class NoteIn(In):
    text: Annotated[
        str,
        StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000),
        AfterValidator(_storable),
    ]


class ScheduleIn(In):
    name: Name
    cron: Name
    timezone: Name = "UTC"
    campaign: CampaignIn


class ScheduleChange(In):
    name: Name | None = None
    cron: Name | None = None
    timezone: Name | None = None
    enabled: bool | None = None
    campaign: CampaignIn | None = None


class ScheduleOut(Out):
    id: int
    name: str
    cron: str
    timezone: str
    campaign: dict[str, Any]
    enabled: bool
    next_run_at: datetime
    remark: str


class FeaturesOut(BuildOut):
    features: list[str]


class TargetOut(Out):
    name: str
    kind: str
    workers: int
    builds: list[FeaturesOut]
    errors: list[str]


class WorkerTarget(Out):
    name: str
    version: str = ""
    build: str = ""
    error: str = ""


class WorkerOut(Out):
    name: str
    host: str
    version: str
    alive: bool
    draining: bool
    targets: list[WorkerTarget]
    started_at: datetime


class TokenIn(In):
    name: Name
    role: Role


class TokenOut(Out):
    id: int
    name: str
    role: Role
    created_at: datetime
    revoked_at: datetime | None


class NewToken(TokenOut):
    token: str = Field("", description="Shown only now.")


class WebhookIn(In):
    url: Annotated[Link, StringConstraints(min_length=1)]
    secret: Name | None = Field(None, description="By default, a random one.")


class WebhookOut(Out):
    url: str


class NewWebhook(WebhookOut):
    secret: str = Field(description="Shown only now.")
