"""What is said of one campaign: its own findings, its rate, its waiting, and whether to run it longer."""

from datetime import timedelta

import pytest
from sqlalchemy import delete, update

from fuzzcore import InputError, Log, catalogue
from harness.model.shader import Shader
from harness.trials import loop
from harness.trials.sources import Original
from store import campaigns, clocks, corpora, counts, dispatch, findings, fleet, lifecycle, outlook, removal
from store import trials as stored_trials
from store.database import now
from store.models import Membership, Work
from tests.support import rows


@pytest.fixture
def db(db):
    rows.live_worker(db, "one", rows.build(db, "a"))
    rows.ready_corpus(db)
    db.execute(delete(Work))
    return db


def outlook_of(db, campaign):
    return outlook.of_campaign(db, campaign)["swiftshader"]


def test_a_run_has_its_own_hits_and_is_told_apart_from_the_one_before(db):
    old, missed, fixed, early, late = (rows.finding(db, 1, cause) for cause in "abcde")
    first = rows.ended_campaign(db, 900, {old: (6, 5), missed: (1, 9), fixed: (1, 9)})
    first.created_at = first.finished_at = now(db) - timedelta(days=1)
    rows.ended_campaign(db, 0, {})
    second = rows.ended_campaign(db, 1000, {old: (3, 990), fixed: (2, 1), late: (4, 700), early: (1, 20)})
    lifecycle.add_event(db, fixed, "returned", "it fails again")
    own = outlook_of(db, second)
    assert (own.new, own.back, own.known, own.more_time) == (2, 1, 1, "likely")
    assert (own.last_new.finding, own.last_new.after_trials) == (late.id, 700)
    assert (own.previous.campaign, *own.previous[3:]) == (first.id, 900, 3, 3, 2)
    assert (outlook_of(db, first).previous, outlook_of(db, first).new) == (None, 3)
    listed = findings.page(db, findings.Filter(campaign=second.id), 9, None, "-hits").items
    assert [(f.campaign_hits, f.hits) for f in listed] == [(4, 4), (3, 9), (2, 3), (1, 1)]
    known = findings.page(db, findings.Filter(campaign=second.id, novelty="known"), 9, None, grouped=True)
    assert [(f.id, f.group_hits) for f in known.items] == [(old.id, 3)]


def test_more_time_is_judged_by_the_later_half_of_the_trials(db):
    def prospect(trials, *first_hits):
        made = rows.ended_campaign(db, trials, {rows.finding(db, 1): (1, after) for after in first_hits})
        return made, outlook_of(db, made).more_time

    runs = [(199, 150), (200,), (200, 0, 100), (200, 101)]
    assert [prospect(*run)[1] for run in runs] == ["unknown", "unlikely", "unlikely", "likely"]
    campaign, _ = prospect(200, 101)
    db.execute(update(Membership).values(group_id=1))
    assert outlook_of(db, campaign).more_time == "perhaps"
    db.add(Work(kind="triage", campaign_id=campaign.id, target="swiftshader"))
    assert outlook_of(db, campaign).reason == "Triage has yet to say what is new in 1 failure."
    counts.add_outcomes(db, {(campaign.id, "swiftshader", 1, "skipped"): 150})
    assert outlook_of(db, campaign).reason.endswith("and it has 50.")


def record(db, campaign, count, edges=0):
    """A batch of passing trials whose variants have no step."""
    log, original = Log(original_sha256="", uniforms_sha256=""), Original("a.frag", Shader({}, ""))
    made = (
        loop.Trial(loop.Input(n, 0, original, log), "swiftshader", None, "ok", edges=edges)
        for n in range(count)
    )
    batch = [stored_trials.Done(trial, 1, 1) for trial in made]
    stored_trials.record(db, Work(campaign_id=campaign.id, target="swiftshader"), batch)


@pytest.mark.parametrize("stop", [campaigns.cancel, campaigns.pause])
def test_trials_that_end_after_a_stop_are_in_the_chart_and_their_time_in_the_rate(db, stop):
    campaign, moment = campaigns.create(db, rows.request()), now(db)
    dispatch.tick(db)
    stop(db, campaign.id)
    campaign.started_at = moment - timedelta(seconds=60)
    setattr(campaign, "paused_at" if campaign.paused_at else "finished_at", moment - timedelta(seconds=55))
    record(db, campaign, 30)
    assert clocks.progress(campaign, moment)[1:3] == (60, 0.5)
    assert counts.timeline(db, campaign, moment)[-1] == (moment.timestamp(), 3, 0)


def test_an_edge_is_new_only_in_the_first_campaign_that_runs_it_on_a_build(db):
    first, second = (campaigns.create(db, rows.request(seed=seed)) for seed in (1, 2))
    dispatch.tick(db)
    record(db, first, 1, edges=0b0111)
    record(db, second, 1, edges=0b1110 | 1 << 100_000)
    found = [counts.exercised(db, campaign)["swiftshader"] for campaign in (first, second)]
    assert [([count for _, count in own.edges], own.new_edges) for own in found] == [([0, 3], 3), ([3, 5], 2)]


def test_a_cancel_is_no_shortfall_but_an_absent_target_and_unchanged_shaders_are(db):
    campaign = campaigns.create(db, rows.request(targets=["swiftshader", "lavapipe", "spirv-opt"]))
    dispatch.tick(db)
    campaigns.cancel(db, campaign.id)
    assert campaigns.problems(db, campaign) == ["no trial ran on lavapipe, spirv-opt: no live worker has it"]
    record(db, campaign, 1)
    _, problem = campaigns.problems(db, campaign)
    assert problem == "its passes could not change any of its shaders, so nothing was fuzzed"


def test_a_timed_campaign_waits_for_a_worker_and_then_has_all_its_time(db):
    fleet.leave(db, "one")
    campaign = campaigns.create(db, rows.request(trials=None, seconds=60))
    dispatch.tick(db)
    campaign.created_at = campaign.lanes[0].outage_since = now(db) - timedelta(hours=11)
    dispatch.tick(db)
    assert campaign.state == "queued"
    rows.live_worker(db, "one", 1)
    dispatch.tick(db)
    assert (campaign.state, campaign.ends_at) == ("running", now(db) + timedelta(seconds=60))
    assert (campaign.lanes[0].outage, campaign.lanes[0].lost_seconds) == ("", 0)


def test_settings_that_fuzz_nothing_are_refused(db):
    for fields in (
        {"fuzzer": {"max_transformations": 0}},
        {"fuzzer": {"max_new_ids": 0}},
        {"fuzzer": {"passes": ["split_blocks"], "without": ["split_blocks"]}, "generated": 50},
        {"fuzzer": {"without": list(catalogue.passes())}},
    ):
        with pytest.raises(InputError, match=r"^fuzzer: .*would be fuzzed"):
            campaigns.create(db, rows.request(**fields))
        assert campaigns.create(db, rows.request(**fields | {"generated": 100})).state == "queued"
    with pytest.raises(InputError, match=r"^seconds: no trial would run"):
        campaigns.create(db, rows.request(trials=None, seconds=0.01))


def test_a_clone_keeps_only_a_name_that_a_person_gave(db):
    names = ("", "c on swiftshader, lavapipe", "c on Tuesday")
    made = [campaigns.create(db, rows.request(name=n, targets=["swiftshader", "lavapipe"])) for n in names]
    assert [campaigns.request_of(campaign).name for campaign in made] == ["", "", "c on Tuesday"]


def test_a_removed_revisions_number_is_not_used_again(db):
    removal.remove_corpus(db, rows.ready_corpus(db).id)
    assert [corpora.create(db, name, []).revision for name in "cd"] == [3, 1]
