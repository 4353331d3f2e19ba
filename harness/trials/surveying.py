"""Surveys a build: runs each stage's probes, splits those that fail, and blames a feature."""

import dataclasses
import itertools
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fuzzcore.expressions.operations import NAMED, Fact
from fuzzcore.garbage import collected_afterwards
from fuzzcore.generator import probes
from fuzzcore.generator.features import FEATURES, with_needs
from fuzzcore.generator.policy import lacking_on
from fuzzcore.generator.probes import BASE, STAGES, Entry, Table
from fuzzcore.generator.resources import Generated, Slot
from harness.model import outputs
from harness.oracle.judge import Failure, Judge
from harness.oracle.qualification import GENERATED
from harness.reference.expecting import wrong_spots
from harness.system.config import Tools
from harness.system.validator import validate
from harness.targets.base import Target, TargetError
from harness.triage.case import empty_log, new_case
from harness.trials.fitting import HABITS, Sample, spoiling_features
from harness.trials.generated import judged, unjudged
from harness.trials.survey import ONLY_COMPILED, Answer, Survey

#: A compiler's time grows faster than the size of a module. By the length of the columns.
_BATCH = {1: 200, 32: 100, 256: 50}
#: `OpSpecConstantOp` as a whole is to blame once this many of its operations fail.
_SPEC_OPERATIONS = 6
#: Finding one that spoils a whole run takes several runs, so a stage of a form looks for no more than these.
_MOST_SPLITS = 8
#: How often a failure has to come again to be believed, and a program is run to get past one that does not.
_REPEATS, _MOST_RUNS = 4, 10
_PROGRAMS, _ENTRIES_IN_A_CASE = 3, 4
_WORKS = Answer("works")
_VERBS = {
    "crash": "crashes",
    "hang": "hangs",
    "invalid_output": "gives invalid output",
    "rejected": "is refused",
}


class _Outcome(NamedTuple):
    answer: Answer
    judge: Judge
    failure: Failure | None = None


@collected_afterwards
def advance(survey: Survey, target: Target, tools: Tools, seconds: float) -> None:
    """Does stages until it is finished, or has used that time.

    Raises `TargetError` or `OSError` if the target cannot be used, and then holds what it did before.
    """
    start = last = time.monotonic()
    if not survey.stages_done and len(target.ways) > 1:
        survey.ways = {way.way: {} for way in target.ways}
    while not survey.is_finished and last < start + seconds:
        build, stage = target.build, STAGES[survey.stages_done % len(STAGES)]
        way = target.ways[survey.stages_done // len(STAGES)]
        surveyor = _Surveyor(survey.of(way), way, tools)
        if isinstance(stage, Table):
            surveyor.try_table(stage)
        elif stage:
            surveyor.try_each(stage)
        else:
            surveyor.try_whole_programs()
        if target.build != build:
            raise TargetError(target.name, "it was replaced in the middle of its survey")
        survey.record(way, surveyor.answers)
        survey.cases = surveyor.cases
        survey.stages_done, survey.seconds = (
            survey.stages_done + 1,
            survey.seconds - last + (last := time.monotonic()),
        )


class _Surveyor:
    """For one stage."""

    def __init__(self, survey: Survey, target: Target, tools: Tools) -> None:
        self._target, self._tools = target, tools
        lacking = lacking_on(target.features)
        self.answers = {
            name: Answer("unsupported", f"the device lacks {need}") for name, need in lacking.items()
        }
        self.answers |= survey.answers
        self.cases = list(survey.cases)
        self._steady: dict[Answer, bool] = {}

    @property
    def _working(self) -> list[str]:
        return [name for name, answer in self.answers.items() if answer.status == "works"]

    def _has_failed(self, name: str) -> bool:
        return self.answers.get(name, _WORKS).status != "works"

    def _run(self, name: str, program: Generated) -> _Outcome:
        """A failure that comes and goes says nothing of a feature. It is filed, and the run is repeated."""
        shader, target = judged(program).shader, self._target
        judge = GENERATED.judge(shader, target, self._tools, target.options_for(0, shader))
        for _ in range(_MOST_RUNS):
            outcome = _outcome_of(judge)
            if outcome.answer.status != "refused" or self._is_steady(name, outcome):
                break
        return outcome

    def _is_steady(self, name: str, outcome: _Outcome) -> bool:
        answer, judge, failure = outcome
        assert failure
        if any(earlier.reason.endswith(answer.reason) for earlier in self.answers.values()):
            return True
        if answer not in self._steady:
            self._target.check_health()
            repeats = (_outcome_of(judge).answer for _ in range(1 if failure.kind == "hang" else _REPEATS))
            self._steady[answer] = all(again == answer for again in repeats)
            if not self._steady[answer]:
                self._file(name, outcome)
            elif "stage.compute" in self._working and judge.refuses_anything(failure):
                raise TargetError(self._target.name, f"it refuses a known-good shader: {failure.signature}")
        return self._steady[answer]

    def _file(self, name: str, outcome: _Outcome) -> None:
        """One that says all that is to be known of it has its identity, so that its like need no triage."""
        _, judge, failure = outcome
        if failure and not judge.refuses_anything(failure):
            case = new_case(
                f"survey of {name}", judge, self._target.build, empty_log(judge.shader.code), failure
            )
            has_passes = failure.kind == "invalid_output" and judge.options
            is_told = failure.phase == "compile" and not (failure.lacks_backtrace or has_passes)
            self.cases.append(dataclasses.replace(case, is_attributed=is_told))

    def try_each(self, names: Sequence[str]) -> None:
        """A feature works if one of a few small programs with it does. The others met some other bug."""
        for name in (name for name in names if name not in self.answers):
            is_base = FEATURES[name].group == "spirv"
            needs = (*FEATURES[name].needs, *BASE[: not is_base])
            if lost := next(filter(self._has_failed, needs), None):
                self.answers[name] = Answer(self.answers[lost].status, f"it needs {lost}")
                continue
            answer = Answer("unsupported", "no program can be written with it and with what works")
            is_type = FEATURES[name].group == "type"
            for program in itertools.islice(
                probes.programs_with(name, self._working), _PROGRAMS * (1 + 2 * is_type)
            ):
                if FEATURES[name].device and (cause := validate(self._tools, program.spirv).unchecked):
                    answer = Answer("unsupported", cause)
                    break
                outcome = self._run(name, program)
                self._file(name, outcome)
                answer = outcome.answer
                if answer.status == "works":
                    break
            if answer.status == "wrong" and name in HABITS and not is_base:
                answer = _WORKS  # A large program is likely to meet some bug, which is filed.
            elif answer.status in ("refused", "wrong"):
                answer = Answer(answer.status, f"a program with it {answer.reason}")
            self.answers[name] = answer
            if is_base and (answer.status == "works" or "stage.compute" not in self.answers):
                self.answers |= dict.fromkeys(BASE, answer)

    def try_whole_programs(self) -> None:
        """They are only compiled, since a wrong value spoils no more than its own slot."""

        def run(program: Generated) -> Sample[_Outcome]:
            shader, target = unjudged(program), self._target
            judge = GENERATED.judge(shader, target, self._tools, target.options_for(0, shader))
            outcome = _outcome_of(judge.compiling())
            failure = None if outcome.answer.status == "works" else outcome.answer
            return Sample(frozenset(program.features), failure, outcome)

        lacking = list(filter(self._has_failed, self.answers))
        found = (
            spoiling_features(self._target.features, lacking, run) if "stage.compute" in self._working else ()
        )
        for name, (_, _, outcome) in found:
            self.answers[name] = Answer(
                outcome.answer.status, f"it spoils whole programs: {outcome.answer.reason}"
            )
            self._file(name, outcome)

    def try_table(self, table: Table) -> None:
        form, working = table.form, self._working
        needs = with_needs((form,)) if form else []
        is_off = any(self.answers.get(name, _WORKS).status == "unsupported" for name in needs)
        version = probes.newest_version(working)
        if is_off or "stage.compute" not in working or (form and FEATURES[form].version > version):
            return
        known = {*working, *needs}
        entries = [
            entry
            for entry in table.entries(version)
            if known.issuperset(
                (*entry.needs, *entry.also, *[entry.subject] * bool(form and entry.subject.startswith("op.")))
            )
            and not any(map(self._has_failed, (entry.subject, *FEATURES[entry.subject].needs)))
        ]
        #: The entries that fail, and the features that are tried no further.
        self._failed, self._spent = list[tuple[Entry, Answer]](), set[str]()
        self._passed = set[str]()
        self._table, self._usable = table, [*working, *needs]
        if self._target.checker:  # The interpreter runs a tool's output, and is slower with texels.
            self._usable = [name for name in self._usable if name != "results.texel_buffer"]
        for rows, alike in itertools.groupby(sorted(entries, key=lambda e: e.rows), lambda e: e.rows):
            listed = list(alike)
            for start in range(0, len(listed), _BATCH[rows]):
                self._split(listed[start : start + _BATCH[rows]])
        self._blame()
        self.answers = dict.fromkeys(sorted(self._passed), _WORKS) | self.answers

    def _split(self, entries: Sequence[Entry]) -> bool:
        """Whether any of them fails. A wrong value names its entry. Other failures are found by halves."""
        entries = [entry for entry in entries if entry.subject not in self._spent]
        if not entries or (self._table.form and len(self._spent) >= _MOST_SPLITS):
            return False
        program, slots = probes.table_program(entries, self._usable)
        if not slots:
            return False
        outcome = self._run(entries[0].subject, program)
        if outcome.answer.status in ("works", "wrong"):
            self._passed.update(name for n in slots for name in (entries[n].subject, *entries[n].also))
        if outcome.answer.status == "works":
            return False
        wrong = _wrong_entries(program, slots, outcome)
        if wrong or len(entries) == 1:
            self._failed += ((entries[n], outcome.answer) for n in wrong or [0])
            self._spent.update([] if wrong else [entries[0].subject])
            return True
        half, spent = len(entries) // 2, len(self._spent)
        if not any([self._split(entries[:half]), self._split(entries[half:])]) and spent < _MOST_SPLITS:
            self._file(entries[0].subject, outcome)  # It needs entries of both halves.
        return True

    def _blame(self) -> None:
        """One case is filed for each kin of operations and way of failing, at 32 bits and at other widths."""
        table, groups = self._table, dict[object, list[Entry]]()
        is_forms = table.form and _is_forms_fault([entry for entry, _ in self._failed])
        for entry, answer in self._failed:
            blamed, name = table.form if is_forms else entry.subject, _name(entry)
            if not self._has_failed(blamed):
                about = f"{name} of {table.words}" if name in NAMED else table.words
                self.answers[blamed] = (
                    answer
                    if answer.status == "unsupported"
                    else Answer(answer.status, f"{about} {answer.reason}")
                )
            kin = NAMED[name].kin or name if name in NAMED else entry.subject
            if answer.status != "unsupported":
                groups.setdefault(
                    (
                        kin,
                        any(
                            name.endswith("32")
                            for name in (entry.subject, *entry.needs)
                            if name.startswith("op.")
                        ),
                        entry.rows,
                        answer,
                    ),
                    [],
                ).append(entry)
        for alike in groups.values():
            first = list({entry.subject: entry for entry in reversed(alike)}.values())[-_ENTRIES_IN_A_CASE:]
            outcome = self._run(alike[0].subject, probes.table_program(first, self._usable)[0])
            self._file(alike[0].subject, outcome)


def _outcome_of(judge: Judge) -> _Outcome:
    result = judge.run(judge.shader.code.spirv)
    if result.status == "unsupported":
        return _Outcome(Answer("unsupported", outputs.normalised(result.message)), judge)
    failure = judge.failure_in(result)
    if failure is None:
        is_unseen = judge.target.runs_shaders and judge.shader.mode == "run" and result.buffers is None
        return _Outcome(ONLY_COMPILED if is_unseen else _WORKS, judge)
    if failure.kind == "wrong_result":
        return _Outcome(Answer("wrong", "gives a wrong value"), judge, failure)
    return _Outcome(Answer("refused", f"{_VERBS[failure.kind]}: {failure.signature}"), judge, failure)


def _is_forms_fault(failed: Sequence[Entry]) -> bool:
    """Their operations work without the form, so leaving out either will do. The smaller loss is taken."""
    names = set(map(_name, failed))
    if any(entry.subject.startswith("spec.") for entry in failed):
        return len(names) >= _SPEC_OPERATIONS
    return len(names) > 1 or any(NAMED[name].facts & {Fact.COMMON, Fact.GLUE} for name in names)


def _name(entry: Entry) -> str:
    return entry.subject.split(".")[1]


def _wrong_entries(program: Generated, slots: Mapping[int, list[Slot]], outcome: _Outcome) -> list[int]:
    actual = outcome.failure and outcome.failure.actual
    strides = {resource.name: resource.stride or len(resource.data) for resource in program.resources}
    spots = wrong_spots(outcome.judge.shader, actual) if actual else []
    wrong = {(spot.name, spot.span.start % strides[spot.name]) for spot in spots}

    def is_wrong(slot: Slot) -> bool:
        words = range(slot.offset, slot.offset + slot.type.size * slot.type.scalar.width // 8, 4)
        return any((slot.resource, offset) in wrong for offset in words)

    return [n for n, own in slots.items() if any(map(is_wrong, own))]
