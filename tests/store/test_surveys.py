"""Who surveys a build, who waits for it, and how long it is kept."""

from datetime import timedelta

import pytest
from sqlalchemy import func, select, update

from fuzzcore.generator.features import FEATURES
from fuzzcore.generator.probes import STAGES
from harness.findings.queue import MOST_ATTEMPTS
from harness.trials import survey as found_out
from store import campaigns, clocks, database, dispatch, fleet, leases, qualifications, removal, surveys
from store.models import Campaign, Survey, Work
from tests.support import rows


@pytest.fixture(autouse=True)
def fleet_of_two(db):
    for name in ("one", "two"):
        rows.live_worker(db, name, rows.build(db, "a"))
    rows.ready_corpus(db)
    db.query(Work).delete()


def start(db, **fields):
    return campaigns.create(db, rows.request(generated=50, **fields))


def due(db):
    return [db.get(Work, id_) for id_, _ in dispatch.tick(db)]


def kinds(works):
    return {(work.kind, work.campaign_id) for work in works}


def answered(status="works", stages=None):
    return found_out.Survey(dict.fromkeys(FEATURES, found_out.Answer(status)), [], stages or len(STAGES))


def finish(db, work, status="works"):
    surveys.save(db, work.subject_id, answered(status))
    surveys.file(db, work, [])
    db.delete(work)
    return work.subject_id


def test_a_short_campaign_with_no_generated_trials_does_without(db):
    campaign = campaigns.create(db, rows.request())
    assert kinds(due(db)) == {("batch", campaign.id)}


def test_two_campaigns_wait_for_one_survey_and_each_files_it(db):
    first, second = start(db), start(db)
    (work,) = due(db)
    assert (kinds([work]), due(db)) == ({("survey", first.id)}, [])
    survey_id = finish(db, work)
    assert kinds(works := due(db)) == {("batch", first.id), ("survey", second.id)}
    assert surveys.for_trials(db, first.id, "swiftshader", "key 1").is_finished
    with pytest.raises(found_out.UnsurveyedError):
        surveys.for_trials(db, second.id, "swiftshader", "key 1")
    assert finish(db, next(work for work in works if work.kind == "survey")) == survey_id
    assert kinds(due(db)) == {("batch", second.id)}


@pytest.mark.parametrize("stop", [campaigns.pause, campaigns.cancel])
def test_another_campaign_goes_on_from_where_one_has_stopped(db, stop):
    first, second = start(db), start(db)
    held = leases.acquire(db, due(db)[0].id, "one", 60, [("swiftshader", 1)])
    for stages in (3, 2):
        surveys.save(db, held.subject_id, answered(stages=stages))
    stop(db, first.id)
    assert (due(db), leases.may_go_on(db, held)) == ([], False)
    leases.release(db, held)
    (work,) = due(db)
    assert (work.campaign_id, surveys.so_far(db, work.subject_id).stages_done) == (second.id, 3)
    assert campaigns.pending(db, first) == []


def test_a_new_build_is_surveyed_and_takes_nothing_of_a_campaigns_time(db):
    campaign = start(db, trials=None, seconds=100)
    finish(db, *due(db))
    assert kinds(due(db)) == {("batch", campaign.id)}
    db.execute(update(Work).values(sent_at=None))
    rows.live_worker(db, "two", rows.build(db, "b"))
    (work,) = due(db)
    assert (work.kind, work.build_id) == ("survey", 2)
    for name in ("started_at", "surveying_since", "ends_at"):
        setattr(campaign, name, getattr(campaign, name) - timedelta(hours=1))
    assert (clocks.progress(campaign, database.now(db)).done, campaigns.warnings(db, campaign)) == (0, [])
    finish(db, work)
    assert kinds(due(db)) == {("batch", campaign.id)}
    assert campaign.ends_at == database.now(db) + timedelta(seconds=100)


def test_a_campaign_does_not_wait_for_the_survey_of_a_build_that_has_gone(db):
    campaign = start(db)
    dispatch.tick(db)
    for name in ("one", "two"):
        rows.live_worker(db, name, rows.build(db, "b"))
    finish(db, *due(db))
    assert kinds(due(db)) == {("batch", campaign.id)}
    assert [build.digest for _, build, _ in surveys.of_campaign(db, campaign.id)] == ["b"]


def test_the_clock_runs_while_the_target_of_a_survey_is_away(db):
    campaign = start(db, trials=None, seconds=60)
    dispatch.tick(db)
    for name in ("one", "two"):
        fleet.leave(db, name)
    dispatch.tick(db)
    campaign.ends_at = campaign.lanes[0].outage_since = database.now(db) - timedelta(seconds=61)
    dispatch.tick(db)
    assert campaigns.problems(db, campaign)[0] == "swiftshader is out of service: no live worker has it"


def test_a_survey_that_keeps_failing_ends_its_campaign_and_can_be_tried_again(db):
    campaign = start(db)
    (work,) = due(db)
    work.attempts, work.error = MOST_ATTEMPTS, "a fault"
    for _ in range(2):
        assert due(db) == []
    assert campaigns.problems(db, campaign)[0] == "swiftshader is out of service: its survey failed: a fault"
    campaigns.retry(db, campaign.id)
    assert due(db) == [work]


@pytest.mark.parametrize("is_doubtful", [True, False])
def test_a_doubtful_or_a_forgotten_survey_serves_only_the_campaign_that_has_it(db, is_doubtful):
    first = start(db)
    survey_id = finish(db, *due(db), "refused" if is_doubtful else "works")
    if not is_doubtful:
        qualifications.clear(db, "swiftshader")
    second = start(db)
    assert kinds(works := due(db)) == {("batch", first.id), ("survey", second.id)}
    assert survey_id not in {work.subject_id for work in works}
    assert surveys.for_trials(db, first.id, "swiftshader", "key 1").is_doubtful == is_doubtful
    removal.remove_campaign(db, campaigns.cancel(db, first.id).id)
    surveys.delete_unused(db, 14)
    assert survey_id not in db.scalars(select(Survey.id)).all()


def test_retention_keeps_a_survey_while_its_build_is_live_or_a_recent_campaign_has_it(db):
    def left():
        surveys.delete_unused(db, 14)
        return db.scalars(select(Survey.key).order_by(Survey.key)).all()

    rows.live_worker(db, "two", rows.build(db, "b"))
    campaign, old = start(db), func.now() - timedelta(days=20)
    for work in due(db):
        finish(db, work)
    campaigns.cancel(db, campaign.id)
    fleet.leave(db, "two")
    db.execute(update(Survey).values(created_at=old))
    assert left() == ["key 1", "key 2"]
    db.execute(update(Campaign).values(finished_at=old))
    assert left() == ["key 1"]
