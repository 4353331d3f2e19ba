"""The service loses no failure, and a campaign never looks clean without having looked."""

import json
import os
from xml.etree import ElementTree

import pytest
from sqlalchemy import select, update

from harness.findings.queue import MOST_ATTEMPTS
from store.models import Work
from tests.support.cluster import eventually
from tests.support.fixtures import running_service
from tests.support.hunting import Compiler
from tests.support.planted import FILES, WEIGHTS, shadefuzz, write_files
from worker.summaries import fields_of

#: Puts a Python process's clock 90 seconds ahead.
FAST_CLOCK = """
import datetime, time
real = time.time
time.time = lambda: real() + 90
class Ahead(datetime.datetime):
    @classmethod
    def now(cls, tz=None):
        return cls.fromtimestamp(time.time(), tz)
datetime.datetime = Ahead
"""


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    compiler = Compiler(folder := tmp_path_factory.mktemp("outages"))
    with running_service(folder, 1, compiler.config, SHADEFUZZ_LEASE_SECONDS="2") as running:
        running.compiler, running.corpus = compiler, running.upload("small", FILES)
        yield running


@pytest.fixture(autouse=True)
def well(service):
    service.compiler.recover()
    service.compiler.install()
    service.wait_for_workers("planted", 1)


def start(service, trials):
    fields = {"corpus": service.corpus, "targets": ["planted"], "seed": 1, "fuzzer": WEIGHTS}
    return service.post("/campaigns", trials=trials, **fields)["id"]


def test_an_unwell_target_shows_everywhere_and_its_work_can_be_tried_again(service, tmp_path):
    assert service.ended(start(service, 1))["problems"] == []
    service.compiler.fall_ill("killed")
    env = os.environ | {"SHADEFUZZ_URL": service.url, "SHADEFUZZ_TOKEN": service.token}
    words = ("submit", "small", "--target", "planted", "--seed", 1, "--trials", 3)
    words += ("--junit", tmp_path / "junit.xml", "--json")
    campaign = json.loads(shadefuzz(*words, env=env, status=3).stdout)
    assert (campaign["findings"], campaign["outcomes"]) == ([], {"planted": {"inconclusive": 1}})
    assert "it is unwell" in campaign["problems"][0]
    assert "it is unwell" in next(t for t in service.items("/targets") if t["name"] == "planted")["errors"][0]
    assert int(ElementTree.parse(tmp_path / "junit.xml").getroot().get("errors")) == len(campaign["problems"])
    with service.sessions() as session:
        assert fields_of(session, campaign["id"], "")["campaign"]["problems"] == campaign["problems"]
    service.compiler.recover()
    service.wait_for_workers("planted", 1)
    shadefuzz("retry", campaign["id"], env=env)
    again = service.ended(campaign["id"])
    assert (again["trials_done"], again["problems"]) == (3, [])
    assert service.http.post(f"/campaigns/{campaign['id']}/retry").status_code == 409


def test_triage_that_is_set_aside_is_reported_unshrunk_until_it_is_tried_again(service):
    def set_aside():
        with service.sessions.begin() as session:
            spent = update(Work).filter_by(kind="triage").values(attempts=MOST_ATTEMPTS, lease=None)
            return session.scalar(spent.returning(Work.id))

    service.compiler.install("weights")
    campaign = start(service, 1)
    eventually(set_aside)
    assert service.ended(campaign)["problems"] == ["1 failure did not get through triage"]
    (unshrunk,) = service.items("/findings", campaign=campaign)
    service.post(f"/campaigns/{campaign}/retry")
    assert service.ended(campaign)["problems"] == []
    (shrunk,) = service.items("/findings", campaign=campaign)
    assert (unshrunk["status"], shrunk["status"]) == ("unconfirmed", "confirmed")
    assert (shrunk["id"], shrunk["hits"]) == (unshrunk["id"], 1)


def test_a_replaced_program_is_another_build_at_once(service):
    builds = set()
    for version in "ab":
        service.compiler.install(version=version)
        campaign = service.ended(start(service, 1))["id"]
        builds |= {trial["build"] for trial in service.items(f"/campaigns/{campaign}/trials")}
    assert len(builds) == 2


def test_a_refusal_while_qualifying_is_not_held_against_the_next_campaign(service):
    service.compiler.install(version="unqualified")
    service.compiler.fall_ill("licence")
    campaign = service.ended(start(service, 1))
    ((reason, count),) = campaign["exercised"]["planted"]["skipped"].items()
    assert ("licence" in reason, count) == (True, 1)
    assert campaign["problems"] == [
        f"planted ran no trial to a result (1 skipped), most often because {reason}"
    ]
    service.compiler.recover()
    assert service.ended(start(service, 1))["outcomes"] == {"planted": {"ok": 1}}
    assert service.http.delete("/targets/planted/qualifications").status_code == 204
    assert service.http.delete("/targets/absent/qualifications").status_code == 404


def test_a_task_has_a_deadline_and_a_fast_clock_drops_no_work(service, tmp_path):
    service.workers[0].stop()
    path = f"{write_files(tmp_path, {'sitecustomize.py': FAST_CLOCK}).parent}:{service.env['PYTHONPATH']}"
    words = ("worker", "--config", str(service.compiler.config), "--target", "planted")
    service.start(*words, env={"PYTHONPATH": path, "SHADEFUZZ_TASK_SECONDS": "5"})
    service.compiler.install(version="slow")
    service.compiler.fall_ill("stalls")
    campaign = start(service, 1)

    def error():
        with service.sessions() as session:
            return session.scalar(select(Work.error).filter_by(campaign_id=campaign))

    assert "the task took more than 5 seconds" in eventually(error)
    service.compiler.recover()
    assert service.ended(campaign)["outcomes"] == {"planted": {"ok": 1}}
