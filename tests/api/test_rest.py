import hashlib
import hmac
import io
import json
import os
import re
import zipfile
from collections import Counter
from xml.etree import ElementTree

import pytest

from harness.model import stored
from harness.model.shader import Shader
from store import blobs
from store.models import Trial
from store.packs import unpack
from tests.support import rows
from tests.support.bursts import burst
from tests.support.cluster import eventually
from tests.support.planted import FILES, WEIGHTS, shadefuzz, small_shader, write_files
from tests.support.receivers import receiver
from worker.summaries import fields_of

CALM = {"passes": ["split_blocks"], "max_transformations": 5}


@pytest.fixture(scope="module")
def corpus(service):
    return service.upload("small", FILES | {"bad.frag": b"#version 450\noops", "../up.frag": b""})


def start(service, corpus, **fields):
    return service.post("/campaigns", **{"corpus": corpus, "targets": ["planted"], "seed": 1} | fields)["id"]


def test_a_campaign_waits_for_its_corpus_and_records_each_trial(service, corpus, tmp_path):
    campaign = service.ended(
        start(
            service,
            "small",
            targets=["swiftshader", "spirv-cross"],
            trials=20,
            fuzzer={"max_transformations": 20},
        )
    )
    trials = service.items(f"/campaigns/{campaign['id']}/trials", limit=7)
    assert (campaign["state"], campaign["trials_done"], campaign["fuzzer_faults"]) == ("finished", 40, 0)
    assert [(t["number"], t["target"]) for t in trials] == [
        (n, t) for n in range(20) for t in ("spirv-cross", "swiftshader")
    ]
    assert campaign["exercised"]["swiftshader"] == {
        "compared": 20,
        "compiled": 0,
        "skipped": {},
        "values": 0,
        "features": {},
        "never_drawn": [],
        "edges": [],
        "new_edges": 0,
    }
    assert campaign["surveys"] == {}
    trial = trials[-1]
    (tmp_path / "log").write_bytes(service.http.get(f"/trials/{trial['id']}/log").content)
    shadefuzz("replay", small_shader(tmp_path), tmp_path / "log", "-o", tmp_path / "v.spv")
    assert hashlib.sha256((tmp_path / "v.spv").read_bytes()).hexdigest() == trial["variant_sha256"]
    assert service.http.get(f"/trials/{trial['id']}/variant").content == (tmp_path / "v.spv").read_bytes()
    assert (
        'shadefuzz_trials{outcome="ok",target="swiftshader"} 20.0'
        in service.http.get(f"{service.url}/metrics").text
    )


def test_a_generated_trial_comes_back_with_its_answers_and_replays(service, tmp_path):
    rows.ready_surveys(service.sessions, "lavapipe")
    request = {"targets": ["lavapipe"], "seed": 1, "trials": 12, "fuzzer": CALM}
    assert (
        service.post("/schedules", name="s", cron="0 0 29 2 *", campaign=request)["campaign"]["generated"]
        == 50
    )
    campaign = service.ended(
        service.post("/campaigns", corpus=service.upload("g", FILES), generated=75, **request)["id"]
    )
    trials = service.items(f"/campaigns/{campaign['id']}/trials")
    generated = [trial for trial in trials if trial["shader"] == f"generated-{trial['seed']}"]
    assert (campaign["generated"], campaign["fuzzer_faults"], len(generated)) == (75, 0, 9)
    for trial in (min(generated, key=lambda t: t["steps"]), max(generated, key=lambda t: t["steps"])):
        files = {what: service.http.get(f"/trials/{trial['id']}/{what}").content for what in ("input", "log")}
        given = write_files(tmp_path, {"trial.shadefuzz": files["input"], "log": files["log"]})
        shadefuzz("replay", given, tmp_path / "log", "-o", tmp_path / "v.spv")
        assert hashlib.sha256((tmp_path / "v.spv").read_bytes()).hexdigest() == trial["variant_sha256"]
        said = shadefuzz("run", given, "--target", "lavapipe").stdout
        assert re.search(r"[1-9]\d* expectations? passed, 0 failed", said), said
    with service.sessions() as session:
        row = session.get(Trial, trial["id"])
        packed = stored.load(Shader, unpack(blobs.get(session, row.log), row.place).shader)
    assert len(packed.commands) == 1


def test_a_campaign_avoids_and_favours_features_and_says_which_it_drew(service):
    rows.ready_surveys(service.sessions, "spirv-opt")
    env = os.environ | {"SHADEFUZZ_URL": service.url, "SHADEFUZZ_TOKEN": service.token}
    service.upload("wishes", FILES)
    words = ("submit", "wishes", "--target", "spirv-opt", "--generated", 100, "--trials", 6, "--seed", 1)
    avoided = ["op.*", "statement.*", "debug.*", "operand.mixed_signs"]  # Debian's spirv-opt fails the last.
    words += ("--avoid", ", ".join(avoided), "--favour", "op.IMul.i32", "--max-transformations", 0)
    done = shadefuzz(*words, "--wait", "--json", env=env)
    campaign = json.loads(done.stdout)
    exercised = campaign["exercised"]["spirv-opt"]
    assert (campaign["avoid"], campaign["favour"]) == (avoided, ["op.IMul.i32"])
    assert exercised["features"]["op.IMul.i32"] == exercised["compared"] + exercised["compiled"] == 6
    assert {"op.FMax.f32", "statement.loop"} <= set(exercised["never_drawn"])
    names = [feature["name"] for feature in service.items("/features")]
    assert sorted([*exercised["features"], *exercised["never_drawn"]]) == sorted(names)
    assert exercised["values"] > 0
    assert f"spirv-opt: {exercised['values']:,} values checked" in done.stderr
    assert f"spirv-opt: {campaign['surveys']['spirv-opt'][0]['counts']['works']} features" in done.stderr


def test_an_import_reports_each_file(service, corpus):
    found = eventually(lambda: (c := service.get(f"/corpora/{corpus}"))["state"] == "ready" and c)
    statuses = {file["name"]: file["status"] for file in found["files"]}
    assert statuses == {
        "../up.frag": "refused",
        "bad.frag": "refused",
        "small.frag": "results",
        "small.json": "ignored",
    }
    assert "does not compile" in next(f["reason"] for f in found["files"] if f["name"] == "bad.frag")


def test_a_campaign_fails_with_a_corpus_that_has_no_shader(service):
    response = service.http.post(
        "/campaigns",
        json={"corpus": service.upload("none", {"a.txt": b""}), "targets": ["planted"], "trials": 1},
    )
    cause = response.json()["detail"] if response.is_error else service.ended(response.json()["id"])["error"]
    assert "none of its files" in cause


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"targets": ["swiftshaber"]}, "did you mean 'swiftshader'"),
        ({"baseline": "swiftshaber"}, "unknown baseline target 'swiftshaber'"),
        ({"corpus": "absent"}, "corpus: there is no corpus named 'absent'"),
        ({"seconds": 5}, "either trials or seconds"),
        ({"trails": 5}, "trails: there is no such field"),
        ({"fuzzer": {"passes": ["x"]}}, "fuzzer: unknown pass 'x'"),
        ({"avoid": ["subgrup.*"]}, "avoid: unknown feature 'subgrup.*'"),
        ({"favour": ["op.Smin.i32"], "generated": 1}, "favour: unknown feature 'op.Smin.i32'"),
        ({"avoid": ["stage"]}, "avoid: every feature stage.* is avoided"),
        ({"favour": ["op.IMul.i32"]}, "favour: it is for generated programs"),
        ({"avoid": [f"op.{n}" for n in range(201)]}, "avoid: it has more than 200 names"),
        ({"avoid": ["*" * 101]}, "avoid: it has a name of more than 100 characters"),
        ({"seed": 2**53}, "seed"),
        ({"name": "a\0b"}, "NUL"),
    ],
)
def test_a_bad_request_is_a_problem_document(service, corpus, fields, cause):
    response = service.http.post(
        "/campaigns", json={"corpus": corpus, "targets": ["planted"], "trials": 1} | fields
    )
    assert (response.status_code, response.headers["content-type"]) == (422, "application/problem+json")
    assert cause in response.json()["detail"]


def test_two_campaigns_share_the_workers_through_a_burst_of_requests_and_can_be_steered(service, corpus):
    rows.ready_surveys(service.sessions, "planted", config=service.bugs.with_name("config.toml"))
    first, second = (start(service, corpus, trials=10**6, fuzzer=CALM) for _ in range(2))

    def done(id_):
        return service.get(f"/campaigns/{id_}")["trials_done"]

    eventually(lambda: done(first))
    paths = ["/api/v1/tokens", "/api/v1/corpora", "/api/v1/schedules", "/api/v1/trackers"] * 250
    answers = burst(service.url, paths, {"Authorization": f"Bearer {service.token}"}, 120)
    assert Counter(answer.status for answer in answers) == {200: 1000}
    eventually(lambda: done(first) + done(second) >= 192)
    assert min(done(first), done(second)) >= 32
    assert service.post(f"/campaigns/{first}/pause")["state"] == "paused"
    assert service.http.post(f"/campaigns/{first}/pause").status_code == 409
    paused, other = done(first), done(second)
    eventually(lambda: done(second) >= other + 128)
    assert done(first) <= paused + 64
    service.post(f"/campaigns/{second}/cancel")
    service.post(f"/campaigns/{first}/resume")
    eventually(lambda: done(first) > paused + 64)
    assert service.post(f"/campaigns/{first}/cancel")["state"] == "cancelled"


def test_a_campaign_for_a_time_ends_and_can_be_cloned(service, corpus):
    campaign = service.ended(start(service, corpus, seconds=3, fuzzer=CALM))
    clone = service.post(f"/campaigns/{campaign['id']}/clone")
    assert (campaign["state"], clone["fuzzer"]) == ("finished", campaign["fuzzer"])
    assert clone["seed"] != campaign["seed"]
    service.post(f"/campaigns/{clone['id']}/cancel")


def test_with_feedback_each_trial_keeps_its_own_settings(service, corpus, targets):
    fuzzer = {"without": ["adjust_branch_weights"], "max_transformations": 1}
    campaign = service.ended(start(service, corpus, trials=4, fuzzer=fuzzer, feedback=True))
    logs = [
        service.http.get(f"/trials/{t['id']}/log").text
        for t in service.items(f"/campaigns/{campaign['id']}/trials")
    ]
    settings = [json.loads(log.splitlines()[0])["settings"] for log in logs]
    assert (campaign["feedback"], len({tuple(found["passes"]) for found in settings})) == (True, 4)
    assert {tuple(found["capabilities"]) for found in settings} == {targets["swiftshader"].capabilities}


def test_a_finding_is_one_across_campaigns_and_suits_ci(service, corpus, tmp_path):
    env = os.environ | {"SHADEFUZZ_URL": service.url, "SHADEFUZZ_TOKEN": service.token}
    words = (
        "submit",
        "small",
        "--target",
        "planted",
        "--seed",
        1,
        "--trials",
        6,
        "--passes",
        ",".join(WEIGHTS["passes"]),
        "--max-transformations",
        40,
    )
    shadefuzz(*words, "--ignore-known", "--junit", tmp_path / "junit.xml", env=env, status=1)
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures") == "1"
    shadefuzz(*words, "--ignore-known", env=env, status=0)
    (finding,) = json.loads(shadefuzz("findings", "--target", "planted", "--json", env=env).stdout)
    # Which hit is shrunk first depends on the workers, and some need a step that makes their branch.
    assert (finding["hits"], finding["status"], finding["transformations"][-1]) == (
        12,
        "confirmed",
        "adjust_branch_weights",
    )
    bundle = zipfile.ZipFile(io.BytesIO(service.http.get(f"/findings/{finding['id']}/bundle").content))
    assert {"original.spv", "variant.spv", "log.jsonl", "report.md"} <= set(bundle.namelist())
    shadefuzz("download", finding["id"], "-o", tmp_path, env=env)
    assert (tmp_path / f"finding-{finding['id']}" / "report.md").read_bytes() == bundle.read("report.md")
    assert "finished" in shadefuzz("campaigns", env=env).stdout


def submitted(service, *words, status):
    """One trial that sets off the planted bugs that branch weights do."""
    env = os.environ | {"SHADEFUZZ_URL": service.url, "SHADEFUZZ_TOKEN": service.token}
    usual = ("--seed", 1, "--trials", 1, "--passes", ",".join(WEIGHTS["passes"]), "--max-transformations", 40)
    return shadefuzz("submit", "small", "--target", "planted", *usual, *words, env=env, status=status)


@pytest.mark.parametrize(("baseline", "is_known"), [("planted", True), ("swiftshader", False)])
def test_a_finding_that_the_baseline_has_too_is_known(service, corpus, tmp_path, baseline, is_known):
    words = ("--baseline", baseline, "--junit", tmp_path / "junit.xml")
    done = submitted(service, *words, status=0 if is_known else 1)
    assert ("failed in weigh" in done.stdout, "known: planted" in done.stderr) == (not is_known, is_known)
    suite = ElementTree.parse(tmp_path / "junit.xml").getroot()
    assert [int(suite.get(name)) for name in ("skipped", "failures", "errors")] == [is_known, not is_known, 0]
    campaign = service.get("/campaigns", limit=1)["items"][0]["id"]
    with service.sessions() as session:
        assert fields_of(session, campaign, "")["counts"]["in_baseline"] == is_known
    clone = service.post(f"/campaigns/{campaign}/clone")
    service.post(f"/campaigns/{clone['id']}/cancel")
    assert clone["baseline"] == baseline


def test_a_finding_is_fixed_by_a_new_build_and_returns_in_a_later_one(service, corpus):
    campaign = service.ended(start(service, corpus, trials=1, fuzzer=WEIGHTS))["id"]
    path = f"/findings/{service.items('/findings', campaign=campaign)[0]['id']}"
    service.bugs.write_text("")
    eventually(lambda: service.get(path)["state"] == "fixed")
    service.bugs.write_text("weights again")
    finding = eventually(lambda: (f := service.get(path))["is_regression"] and f)
    assert [check["answer"] for check in finding["builds"]] == ["fails", "passes", "fails"]
    assert [event["kind"] for event in finding["events"]] == ["found", "fixed", "returned"]
    env = os.environ | {"SHADEFUZZ_URL": service.url, "SHADEFUZZ_TOKEN": service.token}
    words = ("submit", "small", "--target", "planted", "--seed", 1, "--trials", 1, "--ignore-known")
    hitting = (*words, "--passes", ",".join(WEIGHTS["passes"]), "--max-transformations", 40)
    service.post(f"{path}/notes", text="a note decides nothing")
    shadefuzz(*hitting, env=env, status=1)
    assert "weights" in shadefuzz(*words, "--passes", "split_blocks", env=env, status=1).stdout
    service.http.patch(path, json={"state": "confirmed"}).raise_for_status()
    shadefuzz(*hitting, env=env, status=0)


def test_submit_uploads_no_link_that_leads_outside(service, tmp_path):
    env = os.environ | {"SHADEFUZZ_URL": service.url, "SHADEFUZZ_TOKEN": service.token}
    secret = write_files(tmp_path, {"outside/secret.json": "{}"})
    shader = write_files(tmp_path / "linked", {"a.frag": FILES["small.frag"]})
    for name, target in (("a.json", secret), ("folder", secret.parent), ("b.frag", shader)):
        shader.with_name(name).symlink_to(target)
    for given, uploaded in ((shader.parent, ["a.frag", "b.frag"]), (shader, ["a.frag"])):
        words = ("--target", "planted", "--seed", 1, "--trials", 1, "--passes", "split_blocks", "--json")
        done = shadefuzz("submit", given, *words, env=env)
        assert "ignored: a.json: it is a link that leads outside" in done.stderr
        campaign = service.ended(json.loads(done.stdout)["id"])
        assert [
            file["name"] for file in service.get(f"/corpora/{campaign['corpus_id']}")["files"]
        ] == uploaded


def test_the_webhook_gets_a_signed_summary_and_is_tried_again(service, corpus):
    with receiver() as hook:
        received = hook.received
        hook.answers.append((500, b""))
        secret = service.http.put("/webhook", json={"url": hook.url}).json()["secret"]
        campaign = start(service, corpus, trials=2, fuzzer=WEIGHTS)
        eventually(lambda: len(received) == 2)
        test = service.post("/webhook/test")["id"]
        eventually(lambda: len(service.items("/webhook/deliveries", state="delivered")) == 2)
        service.http.delete("/webhook")
    assert (received[2][0]["X-Shadefuzz-Delivery"], received[2][1]) == (f"test-{test}", b'{"event": "test"}')
    assert [delivery["attempts"] for delivery in service.items("/webhook/deliveries")] == [1, 2]
    headers, body = received[1]
    signed = hmac.new(secret.encode(), headers["X-Shadefuzz-Timestamp"].encode() + b"." + body, "sha256")
    assert headers["X-Shadefuzz-Signature"] == f"sha256={signed.hexdigest()}"
    summary = json.loads(body)
    assert (summary["campaign"]["id"], summary["findings"][0]["kind"]) == (campaign, "crash")


def test_a_flaky_finding_fails_ci(service, corpus):
    """The new build sets rechecks off. With a seed of its own, no recheck takes the trial's turn to crash."""
    service.bugs.write_text("flaky for-each-module")
    campaign = json.loads(submitted(service, "--seed", 77, "--wait", "--json", status=1).stdout)
    assert [finding["status"] for finding in campaign["findings"]] == ["flaky"]
    with service.sessions() as session:
        assert fields_of(session, campaign["id"], "")["counts"]["new"] == 1
