"""Bundles as a suite for CI, with no service."""

import json
import os
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from tests.support.planted import WEIGHTS, planted_config, shadefuzz, small_shader, write_files


def hunt(folder, *more, status):
    words = (
        "--target",
        "planted",
        "--config",
        folder / "config.toml",
        "--passes",
        ",".join(WEIGHTS["passes"]),
    )
    words += ("--max-transformations", 40, "--trials", 2, "--json", "-o", folder / "out", *more)
    return json.loads(shadefuzz("hunt", small_shader(folder / "corpus"), *words, status=status).stdout)


@pytest.fixture(scope="module")
def suite(tmp_path_factory):
    """A crash and a wrong result."""
    folder = tmp_path_factory.mktemp("suite")
    (folder / "known").mkdir()
    for bug in ("weights", "pixel"):
        planted_config(folder, bug)
        (folder / "out" / hunt(folder, status=1)["findings"][0]["bundle"]).rename(folder / "known" / bug)
    return folder


def test_a_known_bug_is_counted_and_a_new_one_still_fails_the_hunt(suite):
    planted_config(suite, "weights")
    report = hunt(suite, "--known", suite / "known", status=0)
    assert report["findings"] == []
    assert {Path(known["source"]).name: known["hits"] for known in report["known"]} == {
        "weights": 2,
        "pixel": 0,
    }
    planted_config(suite, "garbage")
    assert [found["id"] for found in hunt(suite, "--known", suite / "known", status=1)["findings"]] == [1]
    assert (suite / "known" / "weights" / "case.json").exists()


def test_repro_runs_a_folder_and_writes_junit(suite, tmp_path):
    words = ("--config", planted_config(suite, "pixel"), "--junit", tmp_path / "junit.xml")
    broken = write_files(tmp_path, {"broken/case.json": "{"}).parent
    rows = json.loads(shadefuzz("repro", suite / "known", broken, *words, "--json", status=1).stdout)
    # The fixed crash's variant meets the other bug, which does not hide the fix.
    assert [row["result"] for row in rows] == ["fails", "passes", "cannot tell"]
    totals = ElementTree.parse(tmp_path / "junit.xml").getroot().attrib
    assert (totals["tests"], totals["failures"], totals["errors"]) == ("3", "1", "1")
    planted_config(suite)
    shadefuzz("repro", suite / "known", *words)


def test_the_script_of_a_tools_wrong_result_fails_while_the_bug_is_there(suite):
    bundle, env = suite / "known" / "pixel", {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    assert "reduced.spv" in next(line for line in (bundle / "report.md").open() if line.startswith("It runs"))
    for bugs, status in ((["pixel"], 1), ([], 0)):
        planted_config(suite, *bugs)
        assert subprocess.run(["sh", bundle / "repro.sh"], env=env, check=False).returncode == status
