import itertools
from datetime import timedelta

import pytest
from alembic import command
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import func, select, text, update
from sqlalchemy.orm import Session

from cli.servers import data_folder
from harness.findings import queue
from harness.model.shader import Shader
from harness.trials import loop
from harness.trials.sources import Original
from store import (
    blobs,
    campaigns,
    clocks,
    counts,
    database,
    dispatch,
    findings,
    fleet,
    leases,
    removal,
    retention,
    schema,
)
from store.models import Base, Blob, Campaign, ExercisedCount, Sighting, Trial, Work
from tests.support import rows


@pytest.fixture
def campaign(db):
    rows.live_worker(db, "one", rows.build(db, "a"))
    rows.ready_corpus(db)
    db.query(Work).delete()
    return campaigns.create(db, rows.request())


def lease(db, work_id, worker, builds=(("swiftshader", 1),)):
    work = leases.acquire(db, work_id, worker, 60, builds)
    if work:
        db.expunge(work)
    return work


def test_the_migrations_equal_the_models(db):
    assert compare_metadata(MigrationContext.configure(db.connection()), Base.metadata) == []


def test_a_campaign_of_the_first_schema_survives_the_upgrade(tmp_path):
    with data_folder(tmp_path) as folder:
        folder.start_postgres("fsync=off")
        engine = database.make_engine(folder.database_url)
        with engine.begin() as connection:
            command.upgrade(schema.alembic_config(connection), "0001")
            for statement in (
                "INSERT INTO corpora (name, revision, state, error, shaders) VALUES ('c', 1, 'ready', '', 1)",
                "INSERT INTO campaigns (name, corpus_id, seed, fuzzer, state, error, is_thinned) "
                "VALUES ('old', 1, 7, '{}', 'finished', '', true)",
            ):
                connection.execute(text(statement))
        schema.migrate(folder.database_url)
        with Session(engine) as session:
            old = session.get(Campaign, 1)
            assert (old.name, old.seed, old.feedback, old.is_thinned) == ("old", 7, False, False)
        engine.dispose()


def test_batches_are_made_lazily_and_announced_again_if_no_worker_comes(db, campaign):
    sent = dispatch.tick(db)
    assert ([queue for _, queue in sent], campaign.lanes[0].next_number) == (["trials.swiftshader"] * 2, 30)
    assert dispatch.tick(db) == []
    db.execute(update(Work).values(sent_at=func.now() - timedelta(minutes=1)))
    assert dispatch.tick(db) == sent


def test_batches_get_smaller_towards_the_end_and_leave_no_trial_out(db, campaign):
    campaign.trials, sizes = 150, []
    while dispatch.tick(db):
        for work in db.scalars(select(Work).order_by(Work.id)):
            assert work.first == sum(sizes)
            sizes.append(work.count)
            db.delete(work)
    assert sizes == [32, 32, 32, 27, 13, 8, 6]


def test_only_the_latest_holder_of_a_lease_may_write(db, campaign):
    work_id = dispatch.tick(db)[0][0]
    assert lease(db, work_id, "other", [("lavapipe", 1)]) is None
    first = lease(db, work_id, "first")
    assert lease(db, work_id, "second") is None
    db.execute(update(Work).filter_by(id=work_id).values(lease_until=func.now() - timedelta(seconds=1)))
    dispatch.tick(db)
    second = lease(db, work_id, "second")
    with pytest.raises(leases.LeaseLostError):
        leases.finish(db, first)
    leases.finish(db, second)


def test_triage_of_one_signature_is_handed_out_one_at_a_time_and_the_rarest_first(db, campaign):
    db.add_all(
        made := [Work(kind="triage", target="swiftshader", key=key) for key in ("common", "common", "rare")]
    )
    assert [id_ for id_, queue in dispatch.tick(db) if queue == "triage.swiftshader"] == [made[2].id]


def test_retention_keeps_of_old_failures_only_what_findings_need(db, campaign):
    old = func.now() - timedelta(days=20)
    new, known = rows.finding(db, 1), rows.finding(db, 1)
    new.first_campaign_id, known.first_campaign_id = campaign.id, campaign.id - 1
    fixed = {"campaign_id": campaign.id, "target": "t", "file_id": 1, "module": "", "seed": 1, "build_id": 1}
    fixed |= {"options": [], "outcome": "crash", "seconds": 0, "created_at": old}
    hits = [known.id, *[new.id] * 5, known.id, None]
    db.add_all(trials := [Trial(number=n, finding_id=id_, **fixed) for n, id_ in enumerate(hits)])
    db.flush()
    db.add(work := Work(kind="triage", campaign_id=campaign.id, subject_id=trials[6].id, is_set_aside=True))
    db.execute(update(Campaign).values(started_at=old, state="finished"))
    assert [retention.thin(db, 14, most=2) for _ in range(3)] == [2, 1, 0]
    assert db.scalars(select(Trial.number).order_by(Trial.number)).all() == [1, 2, 3, 6, 7]
    db.delete(work)
    assert ([retention.thin(db, 14) for _ in range(2)], campaign.is_thinned) == ([1, 0], True)


def test_retention_takes_old_passing_trials_and_keeps_failures_and_counts(db, campaign):
    old = func.now() - timedelta(days=20)
    trials = [
        ("ok", b"own", old),
        ("ok", b"shared", old),
        ("crash", b"shared", old),
        ("ok", b"recent", func.now()),
    ]
    for number, (outcome, log, when) in enumerate(trials):
        fixed = {
            "campaign_id": campaign.id,
            "target": "t",
            "file_id": 1,
            "module": "",
            "seed": 1,
            "build_id": 1,
            "options": [],
        }
        db.add(
            Trial(number=number, outcome=outcome, log=blobs.put(db, log), seconds=0, created_at=when, **fixed)
        )
    counts.add_outcomes(db, {(campaign.id, "t", 1, "ok"): 3})
    db.add(Work(kind="triage", campaign_id=campaign.id))  # Of a survey's failure, which has no trial.
    db.execute(update(Campaign).values(started_at=old))
    assert [retention.thin(db, 14) for _ in range(2)] == [2, 0]
    assert db.scalars(select(Trial.number).order_by(Trial.number)).all() == [2, 3]
    assert {blobs.get(db, key) for key in db.scalars(select(Blob.sha256))} == {
        b"a shader",
        b"shared",
        b"recent",
    }
    assert counts.by_target(db, campaign.id) == {"t": {"ok": 3}}


def test_work_that_failed_waits_and_once_set_aside_can_be_tried_again(db, campaign):
    db.add(work := Work(kind="batch", campaign_id=campaign.id, target="swiftshader", count=1))
    campaign.lanes[0].next_number = campaign.trials
    for _ in range(queue.MOST_ATTEMPTS):
        assert dispatch.tick(db) == [(work.id, "trials.swiftshader")]
        leases.release(db, lease(db, work.id, "one"), "no space left")
        assert (dispatch.tick(db), lease(db, work.id, "one")) == ([], None)
        db.execute(update(Work).values(not_before=func.now()))
    assert campaigns.problems(db, campaign) == ["swiftshader ran no trial", "1 of its trials were set aside"]
    assert campaigns.retry(db, campaign.id).state == "running"
    assert dispatch.tick(db) == [(work.id, "trials.swiftshader")]


@pytest.mark.parametrize("has_started", [True, False])
def test_a_campaign_for_a_time_ends_when_its_target_has_gone(db, campaign, has_started):
    campaign.trials, campaign.seconds = None, 60
    if has_started:
        dispatch.tick(db)
        db.add(Work(kind="triage", campaign_id=campaign.id, target="swiftshader", is_reviewed=True))
    fleet.leave(db, "one")
    dispatch.tick(db)
    assert not campaign.is_over
    waited = timedelta(seconds=61) if has_started else timedelta(hours=12, seconds=1)
    campaign.created_at = campaign.lanes[0].outage_since = database.now(db) - waited
    campaign.ends_at = database.now(db) if has_started else None
    dispatch.tick(db)
    assert campaign.is_over
    assert campaigns.problems(db, campaign)[0] == "swiftshader is out of service: no live worker has it"


def test_a_campaigns_clock_stands_still_while_the_service_is_down_or_it_is_paused(db, campaign):
    campaign.trials, campaign.seconds = None, 100
    dispatch.tick(db)
    for name in ("started_at", "ticked_at", "ends_at"):
        setattr(campaign, name, getattr(campaign, name) - timedelta(hours=1))
    campaign.started_at -= timedelta(seconds=11)
    campaign.ends_at -= timedelta(seconds=11)
    assert "no scheduler is running, so it stands still" in campaigns.warnings(db, campaign)
    dispatch.tick(db)
    moment = database.now(db)
    assert (campaign.state, campaign.ends_at) == ("running", moment + timedelta(seconds=89))
    campaigns.pause(db, campaign.id)
    for name in ("started_at", "paused_at", "ends_at"):
        setattr(campaign, name, getattr(campaign, name) - timedelta(hours=1))
    campaigns.cancel(db, campaign.id)
    assert clocks.progress(campaign, moment).done == 0.11


def test_a_common_crash_does_not_wait_behind_every_rarer_failure():
    waiting = ["crash", "crash", "vague", "vague", "rare"]
    assert queue.next_to_triage(waiting, [], 3, named={"crash"}) == [0, 4, 2]


def test_a_target_gets_no_batch_while_too_many_of_its_failures_wait(db, campaign):
    about = {"kind": "triage", "campaign_id": campaign.id, "target": "swiftshader"}
    db.add_all(waiting := [Work(**about) for _ in range(queue.MOST_WAITING)])
    assert {name for _, name in dispatch.tick(db)} == {"triage.swiftshader"}
    assert (campaign.lanes[0].next_number, campaign.state) == (0, "running")
    db.delete(waiting[-1])
    assert "trials.swiftshader" in {name for _, name in dispatch.tick(db)}


def test_a_campaign_whose_baseline_has_no_worker_ends_with_a_problem_and_can_try_again(db, campaign):
    campaign.baseline, campaign.lanes[0].next_number = "lavapipe", campaign.trials
    campaign.lanes[0].trials_done = campaign.trials
    db.add(Sighting(campaign_id=campaign.id, finding_id=rows.finding(db, 1).id, count=1))
    for _ in range(2):
        dispatch.tick(db)
    assert campaigns.pending(db, campaign) == ["1 finding to try on the baseline"]
    assert campaigns.warnings(db, campaign) == ["no live worker has the target lavapipe"]
    campaign.baseline_absent_since -= timedelta(minutes=3)
    dispatch.tick(db)
    problem = "the baseline lavapipe could not be used for 1 finding: no live worker has it"
    assert (campaign.state, campaigns.problems(db, campaign)[-1]) == ("finished", problem)
    assert findings.totals(db, findings.Filter(campaign=campaign.id, in_baseline=False)).findings == 1
    campaigns.retry(db, campaign.id)
    fleet.announce(db, "two", "host", [{"name": "lavapipe", "build_id": 1}], 60, False)
    assert [name for _, name in dispatch.tick(db)] == ["triage.lavapipe"]


def test_what_was_exercised_is_counted_with_a_bound_on_reasons_and_goes_with_its_campaign(db, campaign):
    def trials(outcome, *messages, features=("type.i32",), **fields):
        made = loop.Input(0, 0, Original("", Shader({}, "", features=features)), values=10)
        return [loop.Trial(made, "swiftshader", None, outcome, message, **fields) for message in messages]

    rare = ["no " + "".join(letters) for letters in itertools.product("ghijklmnopqrstuv", repeat=2)]
    ran = trials("ok", "") + trials("ok", "", "", is_compared=True) + trials("inconclusive", "")
    later = trials("crash", "", features=("type.i32", "type.f32")) + trials("skipped", *rare[150:])
    for batch in (ran, trials("skipped", *["no doubles"] * 99, *rare[:150]), later):
        counts.add_exercised(db, campaign.id, "swiftshader", batch)
        for trial in batch:
            counts.add_outcomes(db, {(campaign.id, "swiftshader", 1, trial.outcome): 1})
    found = counts.exercised(db, campaign)["swiftshader"]
    assert (found.compared, found.compiled, sum(found.skipped.values())) == (2, 2, 99 + len(rare))
    assert (found.values, found.features) == (20, {"type.i32": 4, "type.f32": 1})
    assert len(found.skipped) == counts.MOST_REASONS + 1
    campaigns.cancel(db, campaign.id)
    assert campaigns.problems(db, campaign)[0].endswith("most often because no doubles")
    removal.remove_campaign(db, campaign.id)
    assert db.scalars(select(ExercisedCount)).all() == []
