"""Editing and tidying up, by REST and by the commands."""

import functools
import json
import os
import re

import pytest
from sqlalchemy import delete, func, select

from store import removal
from store.models import Blob, Trial, Work
from tests.support.planted import shadefuzz


@pytest.fixture
def command(filled):
    env = os.environ | {"SHADEFUZZ_URL": filled.url, "SHADEFUZZ_TOKEN": filled.token}
    return functools.partial(shadefuzz, env=env)


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ("/findings?kind=crashes", "'wrong_result'"),
        ("/findings?status=proven", "'flaky'"),
        ("/findings?state=closed", "'open'"),
        ("/findings?target=spirvopt", "spirv-opt"),
        ("/findings?sort=size", "'-hits'"),
        ("/findings?since=yesterday", "since"),
        ("/findings?knid=crash", "knid: there is no such field"),
        ("/campaigns?state=done", "'finished'"),
        ("/campaigns/1/trials?outcome=failed", "'fuzzer_fault'"),
        ("/corpora?state=ok", "'ready'"),
        ("/webhook/deliveries?state=lost", "'delivered'"),
    ],
)
def test_a_misspelt_filter_is_refused_with_the_allowed_values(filled, query, said):
    response = filled.http.get(query)
    assert (response.status_code, said in response.json()["detail"]) == (422, True), response.text


def test_a_sorted_list_is_whole_across_its_pages(filled):
    hits = [finding["hits"] for finding in filled.items("/findings", sort="-hits", limit=3, kind="")]
    assert hits == sorted((finding["hits"] for finding in filled.items("/findings")), reverse=True)


def test_a_trials_log_replays_on_its_bare_original(filled, tmp_path):
    for what in ("original", "log", "variant"):
        (tmp_path / what).write_bytes(filled.http.get(f"/trials/2/{what}").content)
    assert json.loads((tmp_path / "log").read_text().splitlines()[0])["uniforms"]
    shadefuzz("replay", tmp_path / "original", tmp_path / "log", "-o", tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "variant").read_bytes()


def test_a_change_of_many_is_all_or_nothing(filled, command):
    assert filled.http.patch("/findings", json={"ids": [6, 99], "state": "ignored"}).status_code == 404
    assert filled.get("/findings/6")["state"] == "new"
    command("mark", "reported", 6, 8, "--link", "https://tracker.example/1")
    command("note", 6, "the same")
    command("merge", 8, 6)
    assert filled.get("/findings/6")["duplicates"] == [8]
    rows = command("findings", "--state", "reported", "--search", "same", "--csv").stdout.splitlines()
    assert [row.partition(",")[0] for row in rows] == ["id", "6"]
    command("merge", 8, 6, "--into", 8)
    command("merge", 6, "--undo")
    assert [filled.get(f"/findings/{id_}")["state"] for id_ in (6, 8)] == ["reported"] * 2


def test_a_part_of_a_schedules_campaign_is_changed_alone(filled, command):
    filled.http.patch("/schedules/1", json={"campaign": {"fuzzer": {"exact_floats": True}, "generated": 9}})
    change = {"name": "daily", "campaign": {"trials": 5, "fuzzer": {"strategy": "simple"}}}
    filled.http.patch("/schedules/1", json=change).raise_for_status()
    run = json.loads(command("schedules", "--run", 1, "--json").stdout)
    keyboard, terminal = os.openpty()
    os.write(keyboard, b"n\n")
    asked = command("schedules", "--run", 1, status=1, stdin=terminal).stderr
    os.close(keyboard)
    os.close(terminal)
    assert f"Campaign {run['id']} of this schedule is still going. Start a second?" in asked
    assert filled.items("/campaigns", schedule=1) == [run]
    assert (run["name"][:6], run["targets"], run["generated"]) == ("daily ", ["planted"], 9)
    assert (run["trials"], run["seconds"]) == (5, None)
    assert (run["fuzzer"]["exact_floats"], run["fuzzer"]["strategy"]) == (True, "simple")


def test_the_description_has_each_role_and_the_fuzzers_fields_and_its_examples_work(filled):
    described = filled.get(f"{filled.url}/openapi.json")
    schemas, tried = described["components"]["schemas"], 0
    assert (
        "split_blocks"
        in schemas["CampaignIn"]["properties"]["fuzzer"]["properties"]["passes"]["items"]["enum"]
    )
    assert "`admin`" in described["paths"]["/api/v1/tokens"]["get"]["description"]
    for path, methods in described["paths"].items():
        for method, operation in methods.items():
            assert "x-role" in operation or path == "/healthz"
            body = operation.get("requestBody", {}).get("content", {}).get("application/json")
            if name := body and re.search(r"schemas/(\w+)", json.dumps(body))[1]:
                url = filled.url + path.format(id=1, target="planted")
                response = filled.http.request(method, url, json=schemas[name]["examples"][0])
                assert response.is_success, (path, response.text)
                tried += 1
    assert tried > 10


def test_removing_frees_the_storage_and_keeps_the_findings(filled, command, monkeypatch):
    def count(model):
        with filled.sessions() as session:
            return session.scalar(select(func.count()).select_from(model))

    findings = filled.items("/findings")
    assert "cancel it first" in command("remove", "campaign", 8, status=2).stderr
    command("cancel", 8)
    assert "for triage" in command("remove", "campaign", 8, status=2).stderr
    monkeypatch.setattr(removal, "_TRIALS_AT_ONCE", 40)
    with filled.sessions.begin() as session:
        removal.remove_campaign(session, 7)
    assert (filled.http.get("/campaigns/7").status_code, filled.items("/campaigns", q="optimiser")) == (
        404,
        [],
    )
    with filled.sessions.begin() as session:
        assert [removal.purge_removed(session) for _ in range(3)] == [True, True, False]
        session.execute(delete(Work).filter_by(kind="triage"))
    for campaign in filled.items("/campaigns"):
        filled.http.post(f"/campaigns/{campaign['id']}/cancel")
        assert filled.http.delete(f"/campaigns/{campaign['id']}").status_code == 204
    assert "schedule 1 (" in command("remove", "corpus", 1, status=2).stderr
    command("remove", "schedule", *(schedule["id"] for schedule in filled.items("/schedules")))
    command("remove", "corpus", *(corpus["id"] for corpus in filled.items("/corpora")))
    assert (count(Trial), count(Blob)) == (0, len(findings))
    assert filled.items("/findings") == findings
    assert filled.http.get("/findings/1/bundle").content.startswith(b"PK")
