from datetime import timedelta

import pytest
from sqlalchemy import delete, func, select, update

from fuzzcore import InputError
from harness.triage.recheck import Recheck
from store import lifecycle
from store.models import Check, Work
from tests.support import rows

FAILS, PASSES = Recheck("fails", ""), Recheck("passes", "")


def test_two_builds_do_not_flip_a_finding(db):
    old, new, newer = (rows.build(db, name) for name in "abc")
    finding, states = rows.finding(db, old), []
    for build, result in [(old, PASSES), (new, PASSES), (old, FAILS), (newer, FAILS), (new, PASSES)]:
        lifecycle.record_check(db, finding, build, result)
        states.append((finding.state, finding.is_regression))
    assert states == [("new", False), ("fixed", False), ("fixed", False), ("new", True), ("new", True)]


@pytest.mark.parametrize(("kinds", "state"), [((), "new"), (("load",), "fixed")])
def test_a_hit_reopens_a_fixed_finding_only_by_its_signature(db, kinds, state):
    old, new = rows.build(db, "a"), rows.build(db, "b")
    finding = rows.finding(db, old, kinds=kinds)
    lifecycle.record_check(db, finding, new, PASSES)
    lifecycle.note_hit(db, finding, old)
    assert finding.state == "fixed"
    lifecycle.note_hit(db, finding, new)
    assert finding.state == state


def test_open_findings_run_again_each_day_and_on_each_new_build(db):
    def queued():
        lifecycle.queue_rechecks(db)
        return db.execute(delete(Work).returning(Work.subject_id, Work.build_id)).all()

    old = rows.build(db, "a")
    finding, ignored = rows.finding(db, old), rows.finding(db, old, "another")
    lifecycle.change(db, ignored.id, "me", "ignored", None, None)
    lifecycle.note_hit(db, finding, old)
    rows.live_worker(db, "one", old)
    assert queued() == []
    db.execute(update(Check).values(at=func.now() - timedelta(hours=25)))
    assert queued() == [(finding.id, old)]
    rows.live_worker(db, "one", new := rows.build(db, "b"))
    assert queued() == [(finding.id, new)]
    assert db.scalar(select(func.count()).select_from(Check)) == 1


def test_a_state_needs_what_goes_with_it(db):
    first, second = (rows.finding(db, rows.build(db, "a"), cause) for cause in "xy")
    assert lifecycle.change(db, second.id, "me", None, None, first.id).state == "duplicate"
    for state, other, cause in (
        ("reported", None, "link"),
        ("duplicate", None, "needs"),
        ("duplicate", second.id, "itself"),
    ):
        with pytest.raises(InputError, match=cause), db.begin_nested():
            lifecycle.change(db, first.id, "me", state, None, other)
    assert first.state == "new"
