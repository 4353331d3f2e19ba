"""The filer's contract, on a hunt's folder and on Postgres."""

import dataclasses
import zlib

import pytest
from sqlalchemy import select

from harness.bundles.bundle import read_bundle
from harness.findings import filer
from harness.hunt.folder import Folder
from harness.hunt.ledger import Ledger
from harness.hunt.plan import Request
from harness.hunt.state import Lane, State
from harness.model import stored
from harness.model.signature import Signature
from harness.oracle.judge import Failure
from harness.system.config import Tools
from harness.triage.case import Case, Judgement, Repeats, Setup, Trait
from harness.triage.identity import identities_of, traits_of
from harness.triage.recheck import Recheck
from harness.triage.triage import Triaged
from store import campaigns, filing, findings
from store.models import Trial, Work
from tests.support import rows
from tests.support.corpora import CHECKOUT

BUNDLE = CHECKOUT / "tests" / "released" / "0.1.0" / "bundles" / "1-planted-confirmed-crash.zip"


class InFolder:
    def __init__(self, request):
        folder = Folder(request.getfixturevalue("tmp_path"))
        state = State(Request((), ("swiftshader",), 1, 0, {}), "", {"swiftshader": Lane()})
        self.repository = Ledger(folder, state, Tools())

    def waiting(self):
        return [self.repository.folder.read_case(id_) for id_ in self.repository.state.waiting]

    def listed(self):
        return sorted(finding["id"] for finding in self.repository.state.report()["findings"])

    def reproducer(self, id_):
        bundle = self.repository.state.findings[id_].summary["bundle"]
        return stored.load(Case, (self.repository.folder.path / bundle / "case.json").read_bytes())


class InPostgres:
    def __init__(self, request):
        db = self._db = request.getfixturevalue("db")
        build, _ = rows.build(db, "a"), rows.build(db, "b")
        rows.ready_corpus(db)
        self._campaign = campaigns.create(db, rows.request()).id
        fixed = {"number": 0, "file_id": 1, "module": "", "seed": 1, "options": [], "seconds": 0}
        trial = Trial(
            campaign_id=self._campaign, target="swiftshader", build_id=build, outcome="crash", **fixed
        )
        db.add(trial)
        db.flush()
        self.repository = filing.Findings(db, trial)

    def waiting(self):
        saved = self._db.scalars(select(Work.checkpoint).filter_by(kind="triage").order_by(Work.id))
        return [stored.load(Case, zlib.decompress(data)) for data in saved]

    def listed(self):
        page = findings.page(self._db, findings.Filter(campaign=self._campaign), 100, None, "id")
        return [finding.id for finding in page.items]

    def reproducer(self, id_):
        return findings.reproducer(self._db, id_)


@pytest.fixture(params=[InFolder, InPostgres])
def kept(request):
    return request.param(request)


@pytest.fixture(scope="module")
def crash():
    """Makes a crash in a function, or in no known place. With a status, triage is done with it."""
    old = read_bundle(BUNDLE)

    def made(function="", status="", build="a", line=1, **fields):
        place = {"function": function, "frames": (function,), "file": "a.c", "line": line} if function else {}
        failure = Failure("crash", Signature("SIGSEGV", **place), phase="compile")
        about = ("swiftshader", Setup("vulkan", "1", build), "a.frag", old.shader, old.oracle, 1.0)
        case = Case(*about, old.log_bytes, (), failure, is_attributed=bool(function))
        return dataclasses.replace(case, judgement=Judgement(status, "why") if status else None, **fields)

    return made


def file(kept, case, reported_in=None, **fields):
    files = {"case.json": stored.dump(case)} if case.judgement else None
    return filer.file(kept.repository, Triaged(case, **fields), files, reported_in)


def hits(kept, case):
    return {known.id: known.hits for known in kept.repository.known(case)}


def test_a_failure_waits_until_its_bug_is_known_and_then_only_counts(kept, crash):
    assert filer.admit(kept.repository, crash("fold")) is None
    assert [file(kept, crash("fold", "confirmed")) for _ in range(3)] == [1, 1, 1]
    assert [filer.admit(kept.repository, crash(name)) for name in ("fold", "peel")] == [1, None]
    assert (hits(kept, crash()), kept.waiting()) == ({1: 4}, [crash("fold"), crash("peel")])


def test_only_a_better_reproducer_replaces_one(kept, crash):
    statuses = []
    for status in ("unconfirmed", "flaky", "confirmed", "unconfirmed"):
        assert file(kept, crash("fold", status)) == 1
        statuses.append(kept.reproducer(1).judged.status)
    assert (statuses, hits(kept, crash())) == (["unconfirmed"] * 2 + ["confirmed"] * 2, {1: 4})


def test_on_another_build_a_recheck_says_whose_failure_it_is(kept, crash):
    for name in ("fold", "peel"):
        file(kept, crash(name, "confirmed"))
    moved = crash("fold", build="b", line=2)
    assert filer.admit(kept.repository, moved) is None
    rechecks = {(1, "b"): Recheck("fails", "", identities_of(moved)), (2, "b"): Recheck("passes", "")}
    assert file(kept, moved, rechecks=rechecks) == 1
    assert file(kept, crash("peel", "confirmed", build="b")) == 3
    assert hits(kept, moved) == {1: 2, 2: 1, 3: 1}


def test_a_recheck_gives_traits_only_to_a_finding_with_none(kept, crash):
    trait = Trait("swiftshader", "place", "elsewhere")
    for case in (crash(status="confirmed"), crash("fold", "confirmed")):
        kept.repository.record(file(kept, case), "b", Recheck("fails", "", (), (trait,)))
    traits = {known.id: known.traits for known in kept.repository.known(crash())}
    assert traits == {1: (trait,), 2: traits_of(crash("fold"))}


def test_a_hit_whose_finding_no_longer_has_its_identity_waits_again(kept, crash):
    file(kept, crash("fold", "confirmed"))
    assert file(kept, crash("fold", build="b")) is None
    assert (hits(kept, crash()), kept.waiting()) == ({1: 1}, [crash("fold", build="b")])


def test_an_unfinished_report_is_kept_in_place_once_it_is_triaged(kept, crash):
    assert filer.report_unfinished(kept.repository, crash()) == (1, False)
    assert file(kept, crash("fold", "confirmed"), reported_in=1) == 1
    assert (hits(kept, crash()), kept.reproducer(1)) == ({1: 1}, crash("fold", "confirmed"))


def test_an_unfinished_report_is_taken_back_from_a_finding_with_other_hits(kept, crash):
    assert [filer.report_unfinished(kept.repository, crash()) for _ in range(2)] == [(1, False)] * 2
    assert file(kept, crash("fold", "confirmed"), reported_in=1) == 2
    assert (hits(kept, crash()), kept.listed()) == ({1: 1, 2: 1}, [1, 2])


@pytest.mark.parametrize("dismissal", ["", "the original fails too"])
def test_an_unfinished_report_that_is_another_bug_or_none_is_withdrawn(kept, crash, dismissal):
    file(kept, crash("fold", "confirmed"))
    assert filer.report_unfinished(kept.repository, crash("peel")) == (2, False)
    assert file(kept, crash("fold", "confirmed"), 2, dismissal=dismissal) == (None if dismissal else 1)
    assert (hits(kept, crash()), kept.listed()) == ({1: 1 if dismissal else 2}, [1])
    assert file(kept, crash("peel", "confirmed")) == 3


def test_an_unfinished_failure_is_a_hit_for_good_only_of_a_triaged_finding(kept, crash):
    file(kept, crash("fold", "confirmed"))
    cases = (crash("fold"), crash(repeats=Repeats(2, 2)), crash("fold", build="b"))
    assert [filer.report_unfinished(kept.repository, case) for case in cases] == [
        (1, True),
        (None, False),
        (None, False),
    ]


def test_other_failures_that_triage_met_are_queued_even_if_its_own_is_dismissed(kept, crash):
    assert file(kept, crash("fold"), dismissal="no bug", others=(crash("peel"), crash())) is None
    assert (kept.listed(), kept.waiting()) == ([], [crash("peel"), crash()])


def test_sixty_failures_with_one_key_are_all_kept(kept, crash):
    cases = [crash(seconds=float(n)) for n in range(60)]
    assert {filer.admit(kept.repository, case) for case in cases} == {None}
    assert kept.waiting() == cases
