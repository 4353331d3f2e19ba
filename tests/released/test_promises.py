"""What the first release wrote opens whole, and programs that were written against it keep working."""

import io
import json
import zipfile
from pathlib import Path

import pytest
from sqlalchemy import delete, select

from harness.bundles.bundle import read_bundle
from harness.system.config import Tools, load_config
from harness.triage.recheck import recheck
from store.models import Finding, Work
from tests.support.cluster import cluster
from tests.support.hunting import Compiler, hunted
from tests.support.planted import shadefuzz

HERE = Path(__file__).parent / "0.1.0"
#: The planted bug that each bundle of that target shows, by the bundle's number.
BUGS = {"1": "weights", "2": "pixel", "3": "garbage", "4": "flaky", "5": "inline", "9": "hang"}


def kept(old, new):
    """`new` without the keys that `old` lacks."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: kept(old[key], new[key]) for key in old.keys() & new.keys()}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [kept(*pair) for pair in zip(old, new, strict=True)]
    return new


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("released")
    shadefuzz("restore", HERE / "database.dump", "--data", folder / "data")
    with cluster(folder / "data") as service:
        service.start_servers(["fsync=off"])
        service.start_api()
        yield service


def test_the_database_gives_the_answers_and_the_bundles_that_it_gave(upgraded):
    for path, old in json.loads((HERE / "answers.json").read_text()).items():
        assert kept(old, upgraded.get(path)) == old, path
    for finding in upgraded.items("/findings"):
        (file,) = (HERE / "bundles").glob(f"{finding['id']}-*")
        assert upgraded.http.get(f"/findings/{finding['id']}/bundle").content == file.read_bytes()
    with zipfile.ZipFile(
        io.BytesIO((HERE / "bundles" / "2-planted-confirmed-wrong_result.zip").read_bytes())
    ) as bundle:
        trial = next(t for t in upgraded.items("/campaigns/2/trials") if t["finding_id"])
        assert upgraded.http.get(f"/trials/{trial['id']}/original").content == bundle.read("original.spv")
    assert upgraded.http.get(f"/trials/{trial['id']}/variant").content.startswith(b"\x03\x02\x23\x07")


def test_its_findings_take_new_hits_and_its_waiting_failures_are_triaged(upgraded, tmp_path):
    with upgraded.sessions() as session:
        assert [session.scalar(select(Finding.fingerprints).filter_by(id=id_)) for id_ in (2, 6)] == [
            [["kinds", "adjust_branch_weights"]],
            [["offset", "spirv-opt+0x22a643"], ["pass", "--loop-peeling"]],
        ]
    with upgraded.sessions.begin() as session:
        # All the waiting failures are of one bug, and each takes seconds.
        waiting = select(Work.id).filter_by(kind="triage").order_by(Work.id).offset(1)
        session.execute(delete(Work).where(Work.id.in_(waiting)))
    upgraded.start("scheduler")
    upgraded.start(
        "worker", "--config", str(Compiler(tmp_path, "weights", "relaxed").config), "--target", "planted"
    )
    unfinished = upgraded.ended(upgraded.items("/campaigns")[0]["id"])
    assert (unfinished["name"], unfinished["findings"], unfinished["problems"]) == ("unfinished", 1, [])
    hits, again = upgraded.get("/findings/1")["hits"], upgraded.post("/campaigns/1/clone", seed=1)["id"]
    upgraded.ended(again)
    assert [(f["id"], f["hits"] > hits) for f in upgraded.items("/findings", campaign=again)] == [(1, True)]


def test_every_route_still_takes_and_gives_what_it_did(upgraded):
    old, new = json.loads((HERE / "openapi.json").read_text()), upgraded.get(f"{upgraded.url}/openapi.json")
    for path, methods in old["paths"].items():
        for method, before in methods.items():
            after = new["paths"][path][method]
            names, required = (
                {p["name"] for p in after.get("parameters", ()) if p["required"] >= r} for r in (0, 1)
            )
            assert required <= {p["name"] for p in before.get("parameters", ())} <= names, path
            assert before["responses"].keys() <= after["responses"].keys(), path
    for name, before in old["components"]["schemas"].items():
        after = new["components"]["schemas"][name]
        assert before["properties"].keys() <= after["properties"].keys(), name
        if before.get("additionalProperties") is False:  # What a client sends.
            assert set(after.get("required", ())) <= set(before.get("required", ())), name


@pytest.mark.parametrize("path", sorted((HERE / "bundles").iterdir()), ids=lambda path: path.stem)
def test_a_bundle_still_shows_its_bug(tmp_path, targets, impatient, monkeypatch, path):
    monkeypatch.setattr("harness.triage.recheck.PATIENCE", 1)
    case, (number, *_, status, kind) = read_bundle(path), path.stem.split("-")
    assert (case.status, case.failure.kind, case.variant) == (
        status,
        kind,
        zipfile.ZipFile(path).read("variant.spv"),
    )
    if number not in BUGS:
        assert recheck(case, targets[case.target], Tools()).answer == "fails"
        return
    for bugs, answer in (([BUGS[number]], "fails"), ([], "passes")):
        with Compiler(tmp_path, *bugs).targets() as own:
            assert recheck(case, own["planted"], Tools()).answer == answer


def test_the_config_file_means_what_it_did():
    targets = load_config(HERE / "config.toml").targets
    assert (targets["mesa-main"].icd, targets["mesa-main"].device) == (
        str(HERE / "mesa/lvp_icd.json"),
        "llvmpipe",
    )
    assert (targets["planted"].command[0], targets["planted"].env) == ("planted-cc", {"PLANTED": "yes"})
    assert (targets["opt-main"].passes, targets["opt-main"].driver) == (("-O",), "")
    assert (targets["cross"].languages, targets["optimised"].targets) == (
        ("glsl", "msl"),
        ("opt-main", "lavapipe"),
    )


def test_a_report_has_the_keys_that_it_had(tmp_path):
    old, new = (
        json.loads((HERE / "report.json").read_text()),
        hunted(tmp_path, Compiler(tmp_path, "weights").config, trials=1),
    )
    assert old.keys() <= new.keys()
    assert old["findings"][0].keys() <= new["findings"][0].keys()
