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

from api.describing import add_fuzzer_fields
from harness.model.limits import MOST_TRIAGE_SECONDS
from harness.oracle.arbiter import Fault
from harness.trials import survey
from store import campaigns, outlook, webhooks
from store.lifecycle import FindingState

T = TypeVar("T")
_MOST_PATTERNS, _LONGEST_PATTERN = 200, 100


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


def _patterns(given: list[str]) -> list[str]:
    """Each item may hold several, as people type them: with commas or spaces between, and in quotes."""
    words = (word.strip("'\"") for item in given for word in item.replace(",", " ").split())
    found = list(dict.fromkeys(filter(None, words)))
    if len(found) > _MOST_PATTERNS:
        raise ValueError(f"it has more than {_MOST_PATTERNS} names; a pattern can stand for many")
    if any(len(word) > _LONGEST_PATTERN for word in found):
        raise ValueError(f"it has a name of more than {_LONGEST_PATTERN} characters")
    return found


Text = Annotated[str, AfterValidator(_storable)]
Name = Annotated[
    str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200), AfterValidator(_storable)
]
Link = Annotated[str, StringConstraints(strip_whitespace=True, max_length=2000), AfterValidator(_web_address)]
Hex = Annotated[str, BeforeValidator(lambda raw: raw.hex() if isinstance(raw, bytes) else raw)]
Seed = Annotated[int, Field(ge=0, lt=2**53), BeforeValidator(_no_boolean)]
Key = Annotated[int, Field(ge=1, lt=2**63), BeforeValidator(_no_boolean)]
Keys = Annotated[list[Key], Field(min_length=1, max_length=10_000)]
Versions = Annotated[
    dict[Key, Text],
    Field(description="Each `version` as it was read, by id. If one has changed since, the answer is 409."),
]
Role = Literal["viewer", "submitter", "admin"]
Status = Literal["confirmed", "unconfirmed", "flaky"]
CorpusState = Literal["importing", "ready", "failed"]
CampaignState = Literal["queued", "running", "paused", "finished", "cancelled", "failed"]
DeliveryState = Literal["due", "delivered", "failed"]
Targets = Annotated[list[Name], Field(min_length=1, max_length=64)]
Patterns = Annotated[list[Text], AfterValidator(_patterns)]
_CAMPAIGN: dict[str, Any] = {"corpus": "bundled", "targets": ["swiftshader"], "trials": 20}


def _example(**fields: Any) -> ConfigDict:
    return ConfigDict(json_schema_extra={"examples": [fields]})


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
    state: CorpusState
    error: str
    shaders: int
    refused: int
    created_at: datetime


class CorpusDetail(CorpusOut):
    files: list[FileOut] = []


class CampaignIn(In):
    model_config = _example(**_CAMPAIGN, generated=50, fuzzer={"max_transformations": 500})
    name: Name | Literal[""] = ""
    corpus: Annotated[int, Field(strict=True)] | Name | None = Field(
        None, description="A name, for its latest revision, or an id. By default the bundled shaders."
    )
    targets: Targets
    seed: Seed | None = Field(None, description="By default, a random one.")
    trials: Annotated[int, Field(ge=1, le=10**12), BeforeValidator(_no_boolean)] | None = Field(
        None, description="For each target."
    )
    seconds: Annotated[float, Field(gt=0, le=366 * 86400), BeforeValidator(_no_boolean)] | None = None
    triage_seconds: (
        Annotated[float, Field(ge=1, le=MOST_TRIAGE_SECONDS), BeforeValidator(_no_boolean)] | None
    ) = Field(
        None,
        description="The most time to shrink one failure, and again to reduce it. "
        "By default 90, or less in a short campaign.",
    )
    fuzzer: dict[Text, Any] = Field(
        {}, description="How variants are made.", json_schema_extra=add_fuzzer_fields
    )
    feedback: Annotated[bool, Field(strict=True)] = Field(
        False, description="Shift passes and shaders toward what is new, and off known bugs."
    )
    generated: Annotated[int, Field(ge=0, le=100), BeforeValidator(_no_boolean)] | None = Field(
        None,
        description="The percentage of trials that start from a generated program. "
        "By default 0 with a corpus, and 50 without.",
    )
    avoid: Patterns = Field(
        [], description="Features to leave out: names from `/features`, or patterns such as `subgroup.*`."
    )
    favour: Patterns = Field([], description="Features that generated programs draw often.")
    baseline: Name | Literal[""] = Field(
        "", description="A target. A finding that fails in the same way there is known, and not new."
    )

    def request(self) -> campaigns.Request:
        return campaigns.Request(**self.model_dump())


class CampaignChange(CampaignIn):
    """Only the fields that are given change. So do the fields of `fuzzer`, where null gives the default."""

    model_config = _example(trials=100)
    targets: Targets = []


class CloneIn(In):
    model_config = _example(seed=1)
    seed: Seed | None = None


class CampaignOut(Out):
    id: int
    name: str
    state: CampaignState
    error: str
    corpus: str = Field(validation_alias=AliasPath("corpus", "name"))
    corpus_id: int
    revision: int = Field(validation_alias=AliasPath("corpus", "revision"))
    targets: list[str]
    seed: int
    trials: int | None
    seconds: float | None
    triage_seconds: float | None
    fuzzer: dict[str, Any]
    feedback: bool
    generated: int
    avoid: list[str]
    favour: list[str]
    baseline: str
    trials_done: int
    schedule_id: int | None
    created_at: datetime
    started_at: datetime | None
    ends_at: datetime | None
    finished_at: datetime | None


class ExercisedOut(Out):
    compared: int = Field(description="The trials whose results were checked.")
    compiled: int = Field(description="Those in which only a crash, a refusal or invalid output could show.")
    skipped: dict[str, int] = Field(description="By reason.")
    values: int = Field(description="How many values its generated programs checked.")
    features: dict[str, int] = Field(description="How many of those programs had each feature.")
    never_drawn: list[str] = Field(description="The other features. Empty if it ran no generated program.")
    edges: list[tuple[float, int]] = Field(
        description="If it is instrumented: the edges that its build had ever run, after so many seconds."
    )
    new_edges: int = Field(description="How many of those were first run in this campaign.")


class BuildOut(Out):
    digest: str
    version: str


class FeatureOut(Out):
    name: str
    summary: str


class SurveyedFeature(FeatureOut):
    status: survey.Status
    reason: str


class SurveyOut(Out):
    id: int
    build: BuildOut
    progress: float = Field(description="From 0 to 1.")
    counts: dict[str, int] = Field(description="Once it is finished: how many features have each status.")


class SurveyDetail(SurveyOut):
    features: list[SurveyedFeature] = Field(description="Once it is finished. Failing ones come first.")


class LastNewOut(Out):
    finding: int
    at: datetime
    after_trials: int = Field(description="How many trials of the target it took. 0 if a survey found it.")


class PreviousOut(Out):
    campaign: int
    name: str
    finished_at: datetime
    trials: int
    findings: int
    new: int
    hit_again: int = Field(description="How many of its findings the later campaign has hit too.")


class OutlookOut(Out):
    trials: int
    new: int = Field(description="The findings that this campaign hit first, and that its baseline lacks.")
    back: int = Field(description="Those that had been fixed, and returned while it ran.")
    known: int
    last_new: LastNewOut | None
    previous: PreviousOut | None = Field(description="The latest earlier campaign that ran on the target.")
    more_time: outlook.Prospect = Field(description="Whether as many trials again would find a new bug.")
    reason: str


class CampaignDetail(CampaignOut):
    outlook: dict[str, OutlookOut] = Field({}, description="By target.")
    exercised: dict[str, ExercisedOut] = Field({}, description="By target.")
    outcomes: dict[str, dict[str, int]] = Field({}, description="By target.")
    surveys: dict[str, list[SurveyOut]] = Field({}, description="By target, with one for each build.")
    fuzzer_faults: int = 0
    findings: int = 0
    progress: float = Field(0, description="From 0 to 1.")
    trials_per_second: float = Field(0, description="Over the time that it has run, without pauses.")
    pending: list[str] = Field([], description="Work that may still add a finding, even after a cancel.")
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
    finding_id: int | None = Field(
        validation_alias="shown_finding",
        description="For a trial that was skipped because its shader fails unchanged, it is that shader's.",
    )


class VerdictOut(Out):
    fault: Fault = Field(description="Only `driver` is a proof that the target is wrong.")
    text: str


class FindingOut(Out):
    id: int
    target: str
    kind: str
    step: str = Field(description="The step of the target that is at fault, or every step that it could be.")
    signature: str
    status: Status
    is_proven: bool
    reason: str
    verdict: VerdictOut | None = Field(description="What the interpreter says of a wrong result.")
    state: FindingState
    is_regression: bool
    tracker_url: str
    duplicate_of: int | None
    hits: int = Field(description="In all campaigns.")
    campaign_hits: int | None = Field(description="With `campaign`: its hits in that one.")
    shader: str
    transformations: list[str]
    first_seen: datetime
    last_seen: datetime
    appeared_at: datetime = Field(description="When it was first seen, or last returned.")
    first_campaign_id: int | None = None
    group: int = Field(description="The id of its group's earliest finding, which is its own if it is alone.")
    group_reason: str
    group_findings: list[int] | None = Field(
        description="With `grouped`: the findings that this one stands for, itself first."
    )
    group_targets: list[str] | None = Field(description="With `grouped`: their targets.")
    group_hits: int | None = Field(
        description="With `grouped`: their hits together. With `campaign`, in that one."
    )
    is_in_baseline: bool | None = Field(
        description="With `campaign`: whether it fails in the same way on that campaign's baseline."
    )
    version: str = Field(description="It changes with `state`, `tracker_url` and `duplicate_of`.")


class EventOut(Out):
    kind: str
    text: str
    author: str
    at: datetime


class CheckOut(Out):
    build: BuildOut
    answer: str
    reason: str
    at: datetime


class FindingDetail(FindingOut):
    events: list[EventOut] = []
    builds: list[CheckOut] = []
    duplicates: list[int] = []
    new_issue_url: str = Field("", description="Its target's tracker, with the issue's text filled in.")
    new_issue_needs_attachment: bool = Field(False, description="Whether that text has no room for the test.")


class DifferenceOut(Out):
    element: int
    pixel: tuple[int, int] | None
    expected: str
    actual: str


class DifferencesOut(Out):
    buffer: str
    total: int
    first: list[DifferenceOut]


class _Edit(In):
    state: FindingState | None = None
    tracker_url: Link | None = None
    duplicate_of: Key | None = None


class FindingChange(_Edit):
    model_config = _example(state="confirmed")
    version: Text | None = Field(
        None, description="As it was read. If it has changed since, the answer is 409."
    )


class BulkChange(_Edit):
    model_config = _example(ids=[1], state="confirmed")
    ids: Keys
    versions: Versions = {}


class MergeIn(In):
    model_config = _example(ids=[1, 2])
    ids: Keys
    into: Key | None = Field(None, description="The one that stays. By default, the earliest that is open.")
    versions: Versions = {}


class NoteIn(In):
    model_config = _example(text="It is in the release branch too.")
    text: Annotated[
        str,
        StringConstraints(strip_whitespace=True, min_length=1, max_length=20_000),
        AfterValidator(_storable),
    ]


class ScheduleIn(In):
    model_config = _example(name="nightly", cron="0 22 * * *", timezone="Europe/Berlin", campaign=_CAMPAIGN)
    name: Name
    cron: Name
    timezone: Name = "UTC"
    campaign: CampaignIn


class ScheduleChange(In):
    model_config = _example(cron="0 23 * * *", campaign={"trials": 100})
    name: Name | None = None
    cron: Name | None = None
    timezone: Name | None = None
    enabled: bool | None = None
    campaign: CampaignChange | None = None
    version: Text | None = Field(
        None, description="As it was read. If it has changed since, the answer is 409."
    )


class ScheduleOut(Out):
    id: int
    name: str
    cron: str
    timezone: str
    campaign: dict[str, Any]
    enabled: bool
    next_run_at: datetime
    remark: str
    version: str = Field(description="It changes with `name`, `cron`, `timezone` and `campaign`.")


class FeaturesOut(BuildOut):
    features: list[str]


class TargetOut(Out):
    name: str
    kind: str
    workers: int
    builds: list[FeaturesOut]
    surveys: list[SurveyOut] = Field([], description="Those of its live builds that have one.")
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
    model_config = _example(name="ci", role="submitter")
    name: Name
    role: Role


class TokenOut(Out):
    id: int
    name: str
    role: Role
    ending: str = Field(
        description="Its last characters. Empty for the one in the settings, and for old ones."
    )
    created_by: str
    created_at: datetime
    used_at: datetime | None = Field(description="To within five minutes.")
    revoked_at: datetime | None


class NewToken(TokenOut):
    token: str = Field("", description="Shown only now.")


class WebhookIn(In):
    model_config = _example(url="https://ci.example/hooks/shadefuzz")
    url: Annotated[Link, StringConstraints(min_length=1)]
    secret: Name | None = Field(None, description="By default, a random one.")
    format: webhooks.Format = Field("json", description="`chat` is a short message for Slack or Mattermost.")


class WebhookOut(Out):
    url: str
    format: webhooks.Format
    warning: str = Field("", description="What to set, if others cannot open the links in its messages.")


class NewWebhook(WebhookOut):
    secret: str = Field(description="Shown only now.")


class DeliveryOut(Out):
    id: int
    campaign_id: int | None = Field(description="Null for a test.")
    state: DeliveryState
    attempts: int
    error: str = Field(description="Of the last try, with what the receiver said.")
    is_waiting: bool | None = Field(description="In a list: whether it waits for its campaign's triage.")
    created_at: datetime
    tried_at: datetime | None
    next_attempt_at: datetime | None


class TrackerIn(In):
    model_config = _example(kind="github", url="https://github.com/KhronosGroup/SPIRV-Tools")
    kind: Literal["github", "gitlab"]
    url: Annotated[Link, StringConstraints(min_length=1)] = Field(description="The project's.")


class TrackerOut(Out):
    target: str
    kind: str
    url: str


class TroubleOut(Out):
    text: str
    path: str
    key: str = Field(description="To dismiss it: `POST /overview/seen?trouble=KEY`.")


class OverviewOut(Out):
    since: datetime = Field(description="For `/findings?state=open&since=` and `/findings?fixed_since=`.")
    new: int
    fixed: int
    troubles: list[TroubleOut]
