"""A hunt on the lawful compiler confirms nothing. `bench/lawful.py` does the same at length."""

import json
import subprocess
import sys

import pytest

from tests.support.corpora import CHECKOUT
from tests.support.lawful.targets import write_config
from tests.support.surveys import store_clean_surveys


@pytest.mark.parametrize(("source", "trials"), [("generated", 16), ("bait", 36)])
def test_nothing_is_confirmed(tmp_path, source, trials):
    """The compiler's survey is real. The driver behind it, which has bugs of its own, gets a ready one."""
    config = write_config(tmp_path, 1, [], None)
    store_clean_surveys(config, "lawful-lavapipe", folder=tmp_path / "cache" / "shadefuzz" / "qualifications")
    words = ["--source", source, "--trials", str(trials), "--jobs", "1", "-o", tmp_path]
    command = [sys.executable, "-m", "bench.lawful", *words]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    outcomes = json.loads((tmp_path / source / "report.json").read_text())["outcomes"]
    assert all(outcomes[target]["ok"] > trials / 4 for target in ("lawful", "lawful-lavapipe"))
