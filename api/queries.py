"""The filters of the lists, for REST and the pages alike. An unknown name or value is refused."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from fastapi import Query
from pydantic import BeforeValidator, ConfigDict, Field, model_validator
from sqlalchemy.orm import Session

from api.schemas import CampaignState, CorpusState, DeliveryState, In, Key, Status, Text
from fuzzcore import InputError
from harness.oracle.judge import Kind
from store import campaigns, findings, fleet
from store.database import require
from store.lifecycle import FindingState
from store.models import Campaign, Corpus, Finding, Schedule

Outcome = Literal["ok", Kind, "flaky", "inconclusive", "skipped", "fuzzer_fault"]


def _moment(given: Any) -> datetime:
    """ISO 8601 alone. pydantic would take `2026` for seconds since 1970, which everything comes after."""
    # The plus of an offset that was pasted into an address arrives as a space.
    text = re.sub(r"(T[\d:.]+) (?=\d)", r"\1+", str(given).strip())
    try:
        moment = datetime.fromisoformat(text)
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"{text!r:.40} is not a date such as 2026-12-31 or 2026-12-31 22:00") from None


Moment = Annotated[datetime, BeforeValidator(_moment)]


class Paging(In):
    model_config = ConfigDict(populate_by_name=True)
    limit: int = Field(100, ge=1, le=10_000)
    cursor: Text | None = Field(None, max_length=120)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: dict[str, Any]) -> dict[str, Any]:
        """A form sends the fields that are left empty."""
        return {name: value for name, value in given.items() if not isinstance(value, str) or value.strip()}


class FindingQuery(Paging):
    campaign: Key | None = None
    target: Text | None = None
    kind: Kind | None = None
    status: Status | None = None
    state: Literal["open", FindingState] | None = None
    q: Text | None = Field(
        None, description="A finding's id, or words in its title, shader, steps, output, link or notes."
    )
    since: Moment | None = Field(
        None, description="First seen, or last returned, from then on. By default UTC."
    )
    until: Moment | None = Field(None, description="The same, before then.")
    fixed_since: Moment | None = None
    regression: bool | None = None
    proven: bool | None = Field(None, description="Whether the interpreter proves its result wrong.")
    ids: list[Key] = Field([], max_length=1000)
    group: list[Key] = Field([], max_length=1000, description="In the group of one of these findings.")
    in_baseline: bool | None = Field(
        None, description="With `campaign`: whether it fails in the same way on that campaign's baseline."
    )
    novelty: findings.Novelty | None = Field(
        None, description="With `campaign`: it hit it first, it returned during it, or it was known."
    )
    sort: findings.Sort = "-id"
    grouped: bool = Field(False, description="One row for each group: the best of its findings that match.")

    def filter(self, db: Session) -> findings.Filter:
        fleet.check_target(db, self.target)
        if self.campaign:
            require(db, Campaign, self.campaign)
        elif self.in_baseline is not None or self.novelty:
            raise InputError("it needs a campaign", place="novelty" if self.novelty else "in_baseline")
        for id_ in self.group:
            require(db, Finding, id_)
        return findings.Filter(**self.model_dump(exclude={"limit", "cursor", "sort", "grouped"}))


class CampaignQuery(Paging):
    state: CampaignState | None = None
    target: Text | None = None
    schedule: Key | None = None
    corpus: Key | None = Field(None, description="A revision's id.")
    q: Text | None = Field(None, description="Words in its name.")

    def filter(self, db: Session) -> campaigns.Filter:
        fleet.check_target(db, self.target)
        if self.schedule:
            require(db, Schedule, self.schedule)
        if self.corpus:
            require(db, Corpus, self.corpus)
        return campaigns.Filter(**self.model_dump(exclude={"limit", "cursor"}))


class CorpusQuery(Paging):
    state: CorpusState | None = None
    q: Text | None = Field(None, description="Words in its name.")


class TrialQuery(Paging):
    outcome: Outcome | None = None


class DeliveryQuery(Paging):
    state: DeliveryState | None = None


TroubleKey = Annotated[str | None, Query(pattern="^[0-9a-f]{16}$", description="Dismiss just this one.")]
Pages = Annotated[Paging, Query()]
Findings = Annotated[FindingQuery, Query()]
Campaigns = Annotated[CampaignQuery, Query()]
Corpora = Annotated[CorpusQuery, Query()]
Trials = Annotated[TrialQuery, Query()]
Deliveries = Annotated[DeliveryQuery, Query()]
