"""What each release wrote opens whole, and programs that were written against it keep working."""

import hashlib
import io
import json
import subprocess
import sys
import tarfile
import zipfile
import zlib
from pathlib import Path

import pytest
from sqlalchemy import select

from harness.bundles.bundle import read_bundle
from harness.model.shader import Shader
from harness.model.stored import load
from harness.system.config import load_config
from store import blobs, fleet
from store.models import Base, Blob, File, Trial, Work
from store.packs import unpack
from tests.support import rows
from tests.support.cluster import cluster, eventually
from tests.support.corpora import CHECKOUT
from tests.support.planted import WEIGHTS, shadefuzz, small_shader, write_files
from tests.support.postgres import new_database

FIRST, SECOND = RELEASES = [Path(__file__).parent / version for version in ("0.1.0", "0.2.0")]
#: In the `env` of the second release's planted targets. The upgrade hides it.
LICENCE_KEY = "made-up-7Q4X-91KD-licence"
HIDDEN_WORDS = (LICENCE_KEY.encode(), b"PLANTED=yes")
#: The bugs of each planted target. Those with "folds" in their name are `planted_folds.py`.
BUGS = {
    **{bug: bug for bug in ("pixel", "garbage", "flaky", "hang", "original")},
    "planted": "weights copies inline relaxed",
    "mended": "weights",
    "late": "weights carry",
    "folds": "xor",
    "loop-folds": "loop",
    "common-folds": "common",
    "late-folds": "common",
    "sound": "",
}
#: The first release called every planted target "planted". By number, its bundles that need other bugs.
RENAMED = {"2": "pixel", "3": "garbage", "4": "flaky", "9": "hang"}


def config_in(folder, bugs=BUGS):
    text = "[targets.peeling]\nkind = 'spirv-opt'\npasses = ['--loop-peeling']\n"
    for name, listed in bugs.items():
        script = CHECKOUT / "tests" / "support" / f"planted_{'folds' if 'folds' in name else 'compiler'}.py"
        words = [sys.executable, "-IS", script, write_files(folder, {name: listed}), "{input}", "{output}"]
        text += f"[targets.{name}]\nkind = 'command'\ncommand = {json.dumps(words, default=str)}\n"
        text += "output = 'spirv'\n"
    return write_files(folder, {"config.toml": text})


def unpacked(archive, folder):
    with tarfile.open(archive) as opened:
        opened.extractall(folder, filter="data")
    return folder


def files_of(bundle):
    if isinstance(bundle, Path) and bundle.is_dir():
        return {file.name: file.read_bytes() for file in bundle.iterdir()}
    with zipfile.ZipFile(bundle) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def kept(old, new):
    """`new` without the keys that `old` lacks."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: kept(old[key], new[key]) for key in old.keys() & new.keys()}
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [kept(*pair) for pair in zip(old, new, strict=True)]
    return new


def stored(release, name):
    return json.loads((release / name).read_text())


def hunted(*words, status):
    return json.loads(shadefuzz("hunt", *words, "--jobs", 1, "--json", status=status).stdout)


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def bundles(release, tmp_path_factory):
    """A folder of them, each named NUMBER-TARGET-STATUS-KIND. Those of the database have its ids."""
    if release == FIRST:
        return release / "bundles"
    return unpacked(release / "bundles.tar.xz", tmp_path_factory.mktemp("bundles"))


@pytest.fixture(scope="module")
def upgraded(release, tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("released"), new_database(release / "database.dump")) as service:
        service.folder.start_redis()
        service.start_api()
        yield service


def test_the_database_gives_the_answers_and_the_bundles_that_it_gave(release, upgraded, bundles):
    for path, old in stored(release, "answers.json").items():
        new = upgraded.get(path)
        if old.get("new_issue_url"):  # Its text is made afresh, and has the test or says to attach it.
            assert ("Save+this+as" in new["new_issue_url"]) != new["new_issue_needs_attachment"]
            assert LICENCE_KEY not in new["new_issue_url"]
            for answer in (old, new):
                answer["new_issue_url"] = answer["new_issue_url"].partition("?")[0]
        assert kept(old, new) == old, path
    for finding in upgraded.items("/findings"):
        old = files_of(next(bundles.glob(f"{finding['id']}-*")))
        new = files_of(io.BytesIO(upgraded.http.get(f"/findings/{finding['id']}/bundle").content))
        assert old.keys() <= new.keys()
        changed = [name for name in old if old[name] != new[name] and name != "repro.sh"]
        assert [name for name in changed if not any(word in old[name] for word in HIDDEN_WORDS)] == []
        assert without_env(new["case.json"]) == without_env(old["case.json"])


def without_env(case):
    """A case's fields, less its variables and their assignments in its commands."""
    fields = json.loads(case)[1]
    commands = [[word for word in words if word != "env" and "=" not in word] for words in fields["commands"]]
    return fields | {"env": {}, "commands": commands}


def test_no_key_is_left_in_the_database(upgraded):
    with upgraded.sessions() as session:
        texts = [
            str(row).encode()
            for table in Base.metadata.sorted_tables
            for row in session.execute(select(table))
        ]
        texts += map(zlib.decompress, filter(None, session.scalars(select(Work.checkpoint))))
        for data in map(zlib.decompress, session.scalars(select(Blob.data))):
            texts += files_of(io.BytesIO(data)).values() if data.startswith(b"PK") else [data]
    assert [word for word in HIDDEN_WORDS for text in texts if word.lower() in text.lower()] == []
    assert any(b"=<hidden>" in text for text in texts)


def test_the_scripts_of_upgraded_bundles_show_their_bugs_or_ask_for_the_hidden_variable(upgraded, tmp_path):
    statuses = set()
    for finding in upgraded.items("/findings"):
        files = files_of(io.BytesIO(upgraded.http.get(f"/findings/{finding['id']}/bundle").content))
        if "repro.sh" in files:
            folder = write_files(tmp_path / str(finding["id"]), files).parent
            done = subprocess.run(["sh", folder / "repro.sh"], capture_output=True, text=True, check=False)
            is_real = finding["target"] in ("spirv-opt", "peeling")
            assert done.returncode not in (0, 125) if is_real else "cannot tell: set " in done.stderr, finding
            statuses.add(done.returncode)
            assert read_bundle(folder).variant == files["variant.spv"]
    assert len(statuses) > 1


def test_its_trials_give_the_modules_that_they_ran(release, upgraded):
    replayed = 0
    for path, old in stored(release, "answers.json").items():
        for trial in old["items"] if path.endswith("/trials") else ():
            if trial["variant_sha256"]:
                variant = upgraded.http.get(f"/trials/{trial['id']}/variant").content
                assert hashlib.sha256(variant).hexdigest() == trial["variant_sha256"], trial
                original, log = (upgraded.http.get(f"/trials/{trial['id']}/{x}") for x in ("original", "log"))
                assert hashlib.sha256(original.content).hexdigest() in log.text.partition("\n")[0]
                replayed += 1
    assert replayed


def test_its_generated_programs_come_back_as_they_were_stored(release, upgraded):
    with upgraded.sessions() as session:
        packed = select(Trial).join(File).where(File.corpus_id.is_(None), Trial.place.is_not(None))
        programs = {
            trial.id: load(Shader, unpack(blobs.get(session, trial.log), trial.place).shader)
            for trial in session.scalars(packed)
        }
    assert bool(programs) == (release != FIRST)
    for id_, program in programs.items():
        assert load(Shader, upgraded.http.get(f"/trials/{id_}/input").content) == program


def test_every_route_still_takes_and_gives_what_it_did(release, upgraded):
    old, new = stored(release, "openapi.json"), upgraded.get(f"{upgraded.url}/openapi.json")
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


def live_targets(service):
    with service.sessions() as session:
        return {name for name, status in fleet.targets(session).items() if status.workers}


def test_its_waiting_failures_are_triaged_and_its_findings_take_new_hits(release, upgraded, tmp_path):
    waiting = [campaign for campaign in upgraded.items("/campaigns") if not campaign["finished_at"]]
    assert len(waiting) == {FIRST: 1, SECOND: 3}[release]
    with upgraded.sessions.begin() as session:
        related = rows.finding(session, 1)
        related.traits = [["planted", "place", "weigh", ""]]
    assert upgraded.get("/findings/1")["group_reason"] == ""
    targets = {"planted", *(target for campaign in waiting for target in campaign["targets"])}
    upgraded.start("worker", "--config", str(config_in(tmp_path)), "--target", ",".join(targets))
    # A campaign whose time is up waits only one lease for a worker, and a busy machine may take longer.
    eventually(lambda: targets <= live_targets(upgraded))
    upgraded.start("scheduler")
    for campaign in waiting:
        ended = upgraded.ended(campaign["id"])
        assert ended["problems"] == [], ended
        found = upgraded.items("/findings", campaign=campaign["id"])
        assert {f["status"] for f in found} == {"confirmed"}
        assert len({f["group"] for f in found}) == 1, found
    # An upgraded finding has no traits until it has been rechecked.
    eventually(lambda: upgraded.get(f"/findings/{related.id}")["group"] == 1)
    hits, again = upgraded.get("/findings/1")["hits"], upgraded.post("/campaigns/1/clone", seed=1)["id"]
    upgraded.ended(again)
    assert [(f["id"], f["hits"] > hits) for f in upgraded.items("/findings", campaign=again)] == [(1, True)]


def test_each_bundle_shows_its_bug_and_passes_once_that_is_fixed(release, bundles, tmp_path):
    def results(paths, *words, status):
        done = shadefuzz("repro", *paths, *words, "--config", config_in(tmp_path), "--json", status=status)
        found = json.loads(done.stdout)
        return [row["result"] for row in (found if len(paths) > 1 else [found])]

    paths = {path.name.partition("-")[0]: path for path in sorted(bundles.iterdir())}
    real = ("spirv-opt", "peeling", "swiftshader", "lavapipe")
    planted = [path for path in paths.values() if not any(name in path.name for name in real)]
    for number, target in RENAMED.items() if release == FIRST else ():
        assert results([paths.pop(number)], "--target", target, status=1) == ["fails"]
    assert results(list(paths.values()), status=1) == ["fails"] * len(paths)
    assert results(planted, "--target", "sound", status=0) == ["passes"] * len(planted)


def test_its_bundles_are_known_to_a_hunt(release, bundles, tmp_path):
    targets = {FIRST: ["planted"], SECOND: ["planted", "garbage", "pixel"]}[release]
    words = (
        "--target",
        ",".join(targets),
        "--config",
        config_in(tmp_path),
        "--known",
        bundles,
        "--trials",
        1,
    )
    words += ("--passes", ",".join(WEIGHTS["passes"]), "--max-transformations", 40, "-o", tmp_path / "out")
    report = hunted(small_shader(tmp_path), *words, status=0)
    assert report["findings"] == []
    assert len({known["source"] for known in report["known"]}) == len(list(bundles.iterdir()))
    assert sorted(known["target"] for known in report["known"] if known["hits"]) == sorted(targets)


def test_a_known_culprit_is_known_in_another_shader(tmp_path):
    bundle = next(unpacked(SECOND / "bundles.tar.xz", tmp_path / "bundles").glob("7-*"))
    words = ("--target", "folds", "--config", config_in(tmp_path), "--known", bundle, "--trials", 1)
    words += ("--max-transformations", 0, "-o", tmp_path / "out")
    report = hunted(bundle / "reduced.shadefuzz", *words, status=0)
    assert (report["findings"], [known["hits"] > 0 for known in report["known"]]) == ([], [True])


def test_a_stopped_hunt_resumes_with_its_findings_whole(tmp_path):
    """The hunt ran in /tmp/release/hunt, so its corpus has to be named anew."""
    out = unpacked(SECOND / "hunt.tar.xz", tmp_path) / "out"
    state = out / "state.json"
    state.write_text(state.read_text().replace("/tmp/release/hunt", str(tmp_path)))
    old = json.loads((out / "report.json").read_text())
    reduced = (out / old["findings"][0]["bundle"] / "reduced.spv").read_bytes()
    config = config_in(tmp_path, {"planted": "weights inline flatten"})
    new = hunted("--resume", "--trials", 23, "--config", config, "-o", out, status=1)
    assert (old["untriaged"], new["untriaged"], new["trials"], new["problems"]) == (3, 0, 23, [])
    found = {finding["id"]: finding for finding in new["findings"]}
    assert {id_: (f["kind"], f["status"]) for id_, f in found.items()} == {
        1: ("wrong_result", "confirmed"),
        2: ("rejected", "confirmed"),
    }
    assert (found[1]["signature"], found[1]["hits"]) == (old["findings"][0]["signature"], 2)
    assert found[2]["hits"] >= 2
    assert (out / found[1]["bundle"] / "reduced.spv").read_bytes() == reduced
    assert new["known"][0]["hits"] >= old["known"][0]["hits"] == 16
    # A later version need not keep "out_of_service", which "problems" replaced.
    for report in (stored(release, "report.json") for release in RELEASES):
        assert report.keys() - {"out_of_service"} <= new.keys()
        assert report["findings"][0].keys() <= found[1].keys()
    assert old["known"][0].keys() <= new["known"][0].keys()


def test_the_config_file_means_what_it_did(release):
    targets = load_config(release / "config.toml").targets
    assert (targets["mesa-main"].icd, targets["mesa-main"].device) == (
        str(release / "mesa/lvp_icd.json"),
        "llvmpipe",
    )
    assert (targets["planted"].command[0], *targets["planted"].env) == ("planted-cc", {"PLANTED": "yes"})
    assert (targets["opt-main"].passes, targets["opt-main"].driver) == (("-O",), "")
    assert (targets["cross"].languages, targets["optimised"].targets) == (
        ("glsl", "msl"),
        ("opt-main", "lavapipe"),
    )
    if release == SECOND:
        planted = targets["planted"]
        assert (planted.fail_on, planted.unsupported) == ("^internal error", "not supported")
        assert (planted.signature, targets["mesa-main"].mode) == (r"error (\w+)", "compile")
