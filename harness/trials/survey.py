"""What a survey has found out about a build, and the policy that follows from it."""

import dataclasses
import hashlib
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from fuzzcore.generator.features import FEATURES, matching
from fuzzcore.generator.policy import Policy, Wishes, policy_for
from fuzzcore.generator.probes import STAGES
from fuzzcore.version import VERSION
from harness.targets.base import Target
from harness.triage.case import Case, setup_of

#: "unsupported" is what the target says it lacks. "refused" is any other failure but a wrong value.
Status = Literal["works", "unsupported", "refused", "wrong"]
STATUSES: tuple[Status, ...] = ("works", "unsupported", "refused", "wrong")
_TELLING: tuple[Status, ...] = ("wrong", "refused", "works", "unsupported")
#: With no generated trials, only a run that is at least this long gains enough from a survey.
_LEAST_SECONDS, _LEAST_TRIALS = 300, 1000
#: The percentage of programs whose results go to texel buffers, where those work and a driver compiles them.
_TEXELS, _TEXEL_SHARE = "results.texel_buffer", 90
#: Rows of values are of no use where nothing runs, and compilers crash in statements and in draws.
_FOR_CRASHES = {"invocations.one": 8, "invocations.few": 50, "invocations.many": 12}
_FOR_CRASHES |= {"stage.fragment": 9, "stage.vertex": 2, "image.sample": 25, "subgroup.divergent": 25}


class UnsurveyedError(Exception):
    """The target has become a build whose survey is not finished, so its trials have to wait."""


@dataclass(frozen=True)
class Answer:
    status: Status
    reason: str = ""


#: For a feature whose results the target does not give, though it gives others.
ONLY_COMPILED = Answer("works", "it is only compiled")


@dataclass
class Survey:
    """It is stored, so add fields with a default."""

    #: By feature. A finished survey has them all.
    answers: dict[str, Answer] = field(default_factory=dict)
    #: A small program for each thing that is refused or wrong, which is filed like any other failure.
    cases: list[Case] = field(default_factory=list)
    stages_done: int = 0
    #: How long it has taken, and when it began, in seconds since 1970.
    seconds: float = 0.0
    at: float = field(default_factory=time.time)
    #: For a target that has several ways: the answers of each, by its name. `answers` then sums them up.
    ways: dict[str, dict[str, Answer]] = field(default_factory=dict)

    @property
    def is_finished(self) -> bool:
        return self.progress >= 1

    def of(self, way: Target) -> "Survey":
        return dataclasses.replace(self, answers=self.ways[way.way]) if way.way in self.ways else self

    def record(self, way: Target, answers: dict[str, Answer]) -> None:
        """A feature's summary is the first way in which it fails, or else one in which it works."""
        if not self.ways:
            self.answers = answers
            return
        self.ways[way.way], self.answers = answers, {}
        for name in FEATURES:
            own = [(way_name, each[name]) for way_name, each in self.ways.items() if name in each]
            for way_name, answer in sorted(own, key=lambda pair: _TELLING.index(pair[1].status))[:1]:
                self.answers[name] = Answer(answer.status, answer.reason and f"{way_name}: {answer.reason}")

    @property
    def is_doubtful(self) -> bool:
        """Whether even the plainest program fails, as it would in an outage. Such a survey is not kept."""
        return bool(self.answers) and "stage.compute" not in self.having("works", "unsupported")

    @property
    def progress(self) -> float:
        return self.stages_done / (len(STAGES) * max(1, len(self.ways)))

    def having(self, *statuses: Status) -> list[str]:
        return [name for name, answer in self.answers.items() if answer.status in statuses]

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(answer.status for answer in self.answers.values())
        return {status: found[status] for status in STATUSES}

    def cases_on(self, target: Target) -> list[Case]:
        """To file. The build may have been surveyed under another name, or at another path."""
        build = target.build
        setups = (setup_of(target.way_named(c.setup.way), build, c.variant, c.options) for c in self.cases)
        pairs = zip(self.cases, setups, strict=True)
        return [dataclasses.replace(case, target=target.name, setup=setup) for case, setup in pairs]

    def table(self) -> list[dict[str, str]]:
        return [
            {"name": name, "summary": FEATURES[name].summary} | vars(self.answers[name]) for name in FEATURES
        ]


def summary_of(counts: Mapping[str, int]) -> str:
    """Such as "640 features work, 20 unsupported, 6 wrong"."""
    others = (f"{counts[status]} {status}" for status in STATUSES[1:] if counts[status])
    return ", ".join([f"{counts['works']} features work", *others])


def survey_key(target: Target) -> str:
    """What a survey is a function of: the build, what the target's output is taken to mean, and ourselves."""
    about = (target.kind, target.build.digest, target.reading_rules, VERSION, list(FEATURES), len(STAGES))
    return hashlib.sha256(repr(about).encode()).hexdigest()[:32]


def needs_survey(generated: int, trials: int | None, seconds: float | None) -> bool:
    """For a hunt or a campaign with this percentage of generated trials, and this budget."""
    return bool(generated) or (trials or 0) >= _LEAST_TRIALS or (seconds or 0) >= _LEAST_SECONDS


def avoided_by(target: Target) -> list[str]:
    return [name for pattern in target.avoid for name in matching(pattern)]


def policy_of(target: Target, survey: Survey | None, wishes: Wishes) -> Policy:
    """It leaves out what is unsupported, and draws only rarely what is refused, wrong or never compared."""
    target = target.ways[0]
    survey = survey and survey.of(target)
    lacking, rare, raised = avoided_by(target), list[str](), dict[str, float]()
    if survey and not survey.is_doubtful:
        lacking, rare = [*lacking, *survey.having("unsupported")], survey.having("refused", "wrong")
        rare += (name for name in matching("stage.*") if survey.answers.get(name) == ONLY_COMPILED)
        raised = {_TEXELS: _TEXEL_SHARE} if _TEXELS in survey.having("works") and not target.checker else {}
    if not target.runs_shaders:
        raised = dict(_FOR_CRASHES)
    policy = policy_for(target.features, wishes, lacking, rare, raised)
    # A tool has no waves to fill, and its output is interpreted.
    return policy.for_the_interpreter() if target.checker else policy
