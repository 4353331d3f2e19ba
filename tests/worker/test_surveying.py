"""Surveys by real workers."""

import os
import signal

from playwright.sync_api import expect
from sqlalchemy import select

from store.models import Survey, Work
from tests.support.browsing import browsing
from tests.support.cluster import eventually
from tests.support.fixtures import running_service
from tests.support.folds import folds_config
from tests.support.hunting import Compiler
from tests.support.planted import FILES, shadefuzz
from tests.support.rows import ready_surveys

PLAIN = {"targets": ["planted"], "seed": 1, "fuzzer": {"max_transformations": 0}}


def test_two_workers_share_one_survey_and_its_bug_is_filed_in_each_campaign(tmp_path):
    with running_service(tmp_path, config=folds_config(tmp_path, "reverse")) as service:
        request = PLAIN | {"corpus": service.upload("small", FILES), "generated": 100}
        request |= {"avoid": ["op.BitReverse"]}
        ids = [
            service.post("/campaigns", **request, **each)["id"] for each in ({"seconds": 3}, {"trials": 2})
        ]
        seen = []

        def is_past(share):
            with service.sessions() as session:
                holders = select(Work.worker).filter_by(kind="survey").where(Work.lease.is_not(None))
                seen.extend(
                    (name, session.scalar(select(Survey.progress))) for name in session.scalars(holders)
                )
            return seen and seen[-1][1] > share

        eventually(lambda: is_past(0.1))
        (first,) = {name for name, _ in seen}
        next(w for w in service.workers if f"-{w.process.pid}-" in first).process.send_signal(signal.SIGTERM)
        with browsing(service) as open_page:
            page = open_page(service.token)
            page.goto(f"/campaigns/{ids[0]}")
            expect(page.locator("[data-surveying]")).to_contain_text("% done")
            page.goto("/workers")
            expect(page.locator("#surveys tr", has_text="planted")).to_contain_text("% done")
        ended = [service.ended(id_) for id_ in ids]
        for campaign in ended:
            assert (campaign["problems"], campaign["outcomes"]["planted"].keys()) == ([], {"ok"})
            assert [(survey["id"], survey["progress"]) for survey in campaign["surveys"]["planted"]] == [
                (1, 1)
            ]
        worst = service.get("/surveys/1")["features"][0]
        assert (worst["name"], worst["status"]) == ("op.BitReverse.i32", "wrong")
        found, again = (service.items("/findings", campaign=id_) for id_ in ids)
        assert {(f["is_proven"], "BitReverse" in f["signature"]) for f in found} == {(True, True)}
        assert [f["id"] for f in found] == [f["id"] for f in again]
        env = os.environ | {"SHADEFUZZ_URL": service.url, "SHADEFUZZ_TOKEN": service.token}
        words = ("submit", "small", "--target", "planted", "--generated", 100, "--avoid", "op.BitReverse")
        assert (
            "BitReverse" in shadefuzz(*words, "--seed", 1, "--trials", 1, "--wait", env=env, status=1).stdout
        )
        hits = [sum(f["hits"] for f in each) for each in (found, service.items("/findings"))]
        assert 3 * hits[0] == 2 * hits[1]


def test_trials_on_a_new_build_go_by_its_own_survey(tmp_path):
    compiler = Compiler(tmp_path)
    with running_service(tmp_path, 1, compiler.config) as service:
        for version in ("new", "old"):
            compiler.install(version=version)
            ready_surveys(service.sessions, "planted", config=compiler.config)
        request = PLAIN | {"corpus": service.upload("small", FILES), "fuzzer": {"max_transformations": 1}}
        id_ = service.post("/campaigns", trials=10**6, **request)["id"]

        def builds():
            return {trial["build"] for trial in service.items(f"/campaigns/{id_}/trials", limit=1000)}

        eventually(builds)
        compiler.install(version="new")
        eventually(lambda: len(builds()) == 2)
        service.post(f"/campaigns/{id_}/cancel")
        used = service.get(f"/campaigns/{id_}")["surveys"]["planted"]
        assert {survey["build"]["digest"] for survey in used} == builds()
