from datetime import UTC, datetime, timedelta

import pytest

from fuzzcore import InputError
from store import campaigns, schedules
from store.errors import ConflictError
from store.models import Schedule
from tests.support import rows

START = datetime(2031, 5, 1, 22, tzinfo=UTC)


@pytest.fixture
def schedule(db):
    made = schedules.create(db, "nightly", "0 22 * * *", "UTC", rows.request(corpus=rows.ready_corpus(db).id))
    made.next_run_at = START
    db.commit()
    return made


@pytest.mark.parametrize("day", [datetime(2031, 3, 28, tzinfo=UTC), datetime(2031, 10, 24, tzinfo=UTC)])
def test_fires_once_a_night_when_the_clocks_change(day):
    """Asked every ten minutes, as after restarts at any time of those nights."""
    due = {
        schedules.next_run("30 2 * * *", "Europe/Berlin", day + timedelta(minutes=10 * n))
        for n in range(6 * 24 * 4)
    }
    assert [moment.date() for moment in sorted(due)] == [(day + timedelta(n)).date() for n in range(5)]


def test_two_schedulers_start_one_campaign(schedule, sessions):
    with sessions.begin() as one, sessions.begin() as other:
        assert (len(schedules.fire_due(one, START)), schedules.fire_due(other, START)) == (1, [])
    with sessions.begin() as restarted:
        assert schedules.fire_due(restarted, START) == []


def test_catches_up_once_with_a_fresh_seed_and_the_latest_revision(db, schedule):
    (first,) = schedules.fire_due(db, START)
    campaigns.cancel(db, first.id)
    latest = rows.ready_corpus(db)
    (second,) = schedules.fire_due(db, START + timedelta(days=5, hours=1))
    assert (second.corpus_id, schedule.next_run_at) == (latest.id, START + timedelta(days=6))
    assert first.seed != second.seed


def test_does_not_pile_up_behind_a_campaign_that_is_still_going(db, schedule):
    (first,) = schedules.fire_due(db, START)
    assert schedules.fire_due(db, START + timedelta(days=1)) == []
    assert f"campaign {first.id} was still going" in db.get(Schedule, schedule.id).remark


@pytest.mark.parametrize(
    ("cron", "zone", "place"),
    [("* * *", "UTC", "cron"), ("0 0 30 2 *", "UTC", "cron"), ("* * * * *", "../x", "timezone")],
)
def test_a_wrong_line_or_zone_is_named(cron, zone, place):
    with pytest.raises(InputError, match=f"^{place}: "):
        schedules.next_run(cron, zone, START)


def test_a_run_by_hand_does_not_cost_the_nights_run_and_a_second_can_be_refused(db, schedule):
    by_hand = schedules.run_now(db, schedule.id, only_if_idle=True)
    with pytest.raises(ConflictError, match=f"campaign {by_hand.id} of this schedule is still going"):
        schedules.run_now(db, schedule.id, only_if_idle=True)
    assert ([run.due_at for run in schedules.fire_due(db, START)], schedule.remark) == ([START], "")
