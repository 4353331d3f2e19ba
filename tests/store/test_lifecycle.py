from datetime import timedelta

import pytest
from sqlalchemy import delete, func, select, update

from fuzzcore import InputError
from harness.triage.recheck import Recheck
from store import editing, fleet, lifecycle, rechecks
from store.models import Check, Work
from tests.support import rows

FAILS, PASSES = Recheck("fails", ""), Recheck("passes", "")


def seen(db, finding, *answers):
    """Each build is then the only live one. Gives the finding's state after each."""
    states = []
    for build, result in answers:
        rows.live_worker(db, "one", build)
        lifecycle.record_check(db, finding, build, result)
        states.append("regression" if finding.is_regression else finding.state)
    return states


def test_a_finding_is_fixed_by_a_later_build_and_returns_in_a_later_one(db):
    old, new, newer = (rows.build(db, name) for name in "abc")
    answers = [(old, PASSES), (new, PASSES), (newer, FAILS)]
    assert seen(db, rows.finding(db, old), *answers) == ["new", "fixed", "regression"]


def test_a_rollback_reopens_a_bug_and_fixes_none(db):
    old, new = rows.build(db, "a", "cc 2.10.0"), rows.build(db, "b", "cc 2.11.0")
    assert seen(db, rows.finding(db, old), (new, PASSES), (old, FAILS), (new, PASSES)) == [
        "fixed",
        "new",
        "fixed",
    ]
    unseen = rows.build(db, "c", "cc 2.9.1")
    assert seen(db, rows.finding(db, new), (old, PASSES), (unseen, PASSES)) == ["new", "new"]


def test_a_bug_is_open_for_as_long_as_a_live_build_shows_it(db):
    old, new = rows.build(db, "a"), rows.build(db, "b")
    finding = rows.finding(db, old)
    rows.live_worker(db, "other", old)
    lifecycle.note_hit(db, finding, old, ())
    assert seen(db, finding, (new, PASSES)) == ["new"]
    fleet.leave(db, "other")
    rechecks.queue(db)
    lifecycle.note_hit(db, finding, old, ())
    assert finding.state == "fixed"


def test_a_finding_that_was_marked_fixed_is_run_again_and_so_are_its_duplicates(db):
    rows.live_worker(db, "one", build := rows.build(db, "a"))
    first, second, ignored = (rows.finding(db, build, cause) for cause in "xyz")
    for finding, state, other in (
        (second, None, first.id),
        (first, "fixed", None),
        (ignored, "ignored", None),
    ):
        lifecycle.note_hit(db, finding, build, ())
        editing.change(db, finding.id, "me", state, None, other)
    rechecks.queue(db)
    assert set(db.scalars(select(Work.subject_id))) == {first.id, second.id}
    assert [seen(db, found, (build, FAILS)) for found in (second, first, ignored)] == [
        ["new"],
        ["new"],
        ["ignored"],
    ]
    assert second.duplicate_of is None


def test_two_findings_that_turn_out_to_fail_in_one_place_are_merged(db):
    build = rows.build(db, "a")
    first, second = (rows.finding(db, build, cause) for cause in "xy")
    for finding in (first, second):
        seen(db, finding, (build, Recheck("fails", "", ("crash in Loop::IsLCSSA",))))
    assert (first.state, second.state, second.duplicate_of) == ("new", "duplicate", first.id)


def test_open_findings_run_again_each_day_and_on_each_new_build(db):
    def queued():
        rechecks.queue(db)
        return db.execute(delete(Work).returning(Work.subject_id, Work.build_id)).all()

    old = rows.build(db, "a")
    finding, ignored = rows.finding(db, old), rows.finding(db, old, "another")
    editing.change(db, ignored.id, "me", "ignored", None, None)
    lifecycle.note_hit(db, finding, old, ())
    rows.live_worker(db, "one", old)
    assert queued() == []
    db.execute(update(Check).values(at=func.now() - timedelta(hours=25)))
    assert queued() == [(finding.id, old)]
    rows.live_worker(db, "one", new := rows.build(db, "b"))
    assert queued() == [(finding.id, new)]
    assert db.scalar(select(func.count()).select_from(Check)) == 1


def test_a_state_needs_what_goes_with_it(db):
    first, second = (rows.finding(db, rows.build(db, "a"), cause) for cause in "xy")
    assert editing.change(db, second.id, "me", None, None, first.id).state == "duplicate"
    for state, other, cause in (
        ("reported", None, "link"),
        ("duplicate", None, "needs"),
        ("duplicate", second.id, "itself"),
    ):
        with pytest.raises(InputError, match=cause), db.begin_nested():
            editing.change(db, first.id, "me", state, None, other)
    assert first.state == "new"
