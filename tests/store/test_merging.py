"""A merge hides no open bug, loses no link, and can be undone."""

import pytest

from harness.triage.recheck import Recheck
from store import editing, lifecycle
from store.errors import ConflictError, StaleError
from tests.support import rows

LINK, OTHER_LINK = "https://tracker.example/1", "https://tracker.example/2"


@pytest.fixture
def made(db):
    """Gives a finding for each state. A link stands for a reported one."""

    def make(*states):
        found = [rows.finding(db, rows.build(db, "a")) for _ in states]
        for finding, state in zip(found, states, strict=True):
            editing.change(db, finding.id, "me", **{"tracker_url" if ":" in state else "state": state})
        return found

    return make


def standing(*found):
    return [(f.state, f.tracker_url, f.duplicate_of, f.is_regression, f.fixed_build_id) for f in found]


def test_an_open_bug_never_goes_under_an_ignored_one(db, made):
    ignored, its_duplicate, open_one, later = made("ignored", "ignored", "confirmed", "new")
    editing.merge(db, [ignored.id, its_duplicate.id], "me")
    assert editing.merge(db, [later.id, open_one.id], "me") is open_one
    before = standing(ignored, its_duplicate, open_one, later)
    for hiding in (
        lambda: editing.merge(db, [open_one.id], "me", into=ignored.id),
        lambda: editing.merge(db, [open_one.id], "me", into=its_duplicate.id),
        lambda: editing.change(db, open_one.id, "me", duplicate_of=its_duplicate.id),
        lambda: editing.change(db, later.id, "me", duplicate_of=ignored.id),
    ):
        with pytest.raises(ConflictError, match="would hide"), db.begin_nested():
            hiding()
    assert standing(ignored, its_duplicate, open_one, later) == before
    assert editing.merge(db, [ignored.id, open_one.id], "me") is open_one
    assert {f.duplicate_of for f in (ignored, its_duplicate, later)} == {open_one.id}


def test_undoing_a_merge_gives_back_states_links_and_duplicates(db, made):
    kept, reported, second, fixed, own = found = made("confirmed", LINK, OTHER_LINK, "fixed", "new")
    reported.is_regression, fixed.fixed_build_id = True, 1
    editing.merge(db, [reported.id, own.id], "me")
    before = standing(*found)
    editing.merge(db, [reported.id, second.id, fixed.id], "me", into=kept.id)
    assert (kept.state, kept.tracker_url, second.tracker_url) == ("reported", LINK, OTHER_LINK)
    assert [f.duplicate_of for f in found] == [None, *[kept.id] * 4]
    editing.unmerge(db, reported.id, "me")
    assert (kept.state, kept.tracker_url) == ("reported", OTHER_LINK)
    for finding in (second, fixed):
        editing.unmerge(db, finding.id, "me")
    assert standing(*found) == before
    with pytest.raises(ConflictError, match="not a duplicate"):
        editing.unmerge(db, kept.id, "me")


def test_undoing_a_merge_keeps_a_link_that_was_set_since_and_a_duplicate_can_take_the_lead(db, made):
    kept, reported = made("new", LINK)
    editing.merge(db, [kept.id, reported.id], "me")
    editing.change(db, kept.id, "you", tracker_url=OTHER_LINK)
    editing.merge(db, [kept.id, reported.id], "me", into=reported.id)
    assert [each[:3] for each in standing(kept, reported)] == [
        ("duplicate", OTHER_LINK, reported.id),
        ("reported", LINK, None),
    ]


def test_a_recheck_does_not_merge_again_what_a_person_took_apart_or_chose_to_keep(db, made):
    _, undone, kept, its_duplicate = found = made("new", "new", "new", "new")
    editing.merge(db, [found[0].id, undone.id], "me")
    editing.unmerge(db, undone.id, "me")
    editing.merge(db, [kept.id, its_duplicate.id], "me")
    for finding in found[:3]:
        lifecycle.record_check(db, finding, 1, Recheck("fails", "", ("crash in one place",)))
    assert [f.duplicate_of for f in found] == [None, None, None, kept.id]


def test_a_merge_catches_a_change_since_the_findings_were_read(db, made):
    first, second = made("new", "new")
    read = editing.versions(db, [first.id, second.id])
    editing.change(db, second.id, "you", tracker_url=LINK)
    with pytest.raises(StaleError, match=f"finding {second.id} is now reported, with the link {LINK}"):
        editing.merge(db, list(read), "me", read=read)
    assert second.duplicate_of is None
