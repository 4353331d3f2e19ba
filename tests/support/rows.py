"""Rows for tests of the store."""

from harness.system.config import load_config
from harness.targets.base import Build
from harness.targets.registry import Targets
from harness.trials.survey import survey_key
from store import blobs, campaigns, corpora, counts, fleet, surveys
from store.database import now
from store.models import Finding, KindCount, Sighting, Survey
from tests.support.surveys import clean_survey


def ready_corpus(db, name="c"):
    corpus = corpora.create(db, name, [])
    corpora.add_file(db, corpus.id, "a.frag", "results", "", b"a shader")
    corpora.finish_import(db, corpus.id)
    return corpus


def request(**fields):
    return campaigns.Request(**{"name": "", "corpus": "c", "targets": ["swiftshader"], "trials": 40} | fields)


def build(db, digest, version=""):
    return fleet.build_id(db, "swiftshader", "vulkan", Build(version or f"version {digest}", digest))


def live_worker(db, name, build_id):
    target = {"name": "swiftshader", "build_id": build_id, "survey_key": f"key {build_id}"}
    fleet.announce(db, name, "host", [target], 60, False)


def ready_surveys(sessions, *names, config=None, make=clean_survey):
    """Stores one for each of these targets, or for all, as they are now. No worker then has to survey it."""
    with Targets(load_config(config)) as targets:
        for target in (targets[name] for name in names or targets.names()):
            key, build, survey = survey_key(target), target.build, make(target)
            with sessions.begin() as db:
                db.add(row := Survey(key=key, build_id=fleet.build_id(db, target.name, target.kind, build)))
                db.flush()
                surveys.save(db, row.id, survey)


def finding(db, build_id, cause="a cause"):
    texts = dict.fromkeys(("signature", "reason", "shader"), cause) | {
        "target": "swiftshader",
        "kind": "crash",
    }
    made = Finding(transformations=[], status="confirmed", **texts)
    made.bundle, made.failing_build_id = blobs.put(db, b"a bundle"), build_id
    db.add(made)
    db.flush()
    return made


def hit(db, campaign, finding, count, after_trials):
    finding.hits += count
    finding.first_campaign_id = finding.first_campaign_id or campaign.id
    db.add(Sighting(campaign_id=campaign.id, finding_id=finding.id, count=count, after_trials=after_trials))


def ended_campaign(db, trials, hits, state="finished", **fields):
    """It ran so many trials. `hits` has each finding's count, and how many trials its first hit took."""
    campaign = campaigns.create(db, request(**fields))
    campaign.started_at, campaign.lanes[0].trials_done = now(db), trials
    counts.add_outcomes(db, {(campaign.id, campaign.targets[0], 1, "ok"): trials})
    counts.add(db, KindCount, ("campaign_id", "kind"), {(campaign.id, "split_block"): trials})
    for finding, amounts in hits.items():
        hit(db, campaign, finding, *amounts)
    campaigns.end(db, campaign, state)
    return campaign
