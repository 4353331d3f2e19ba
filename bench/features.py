"""Measures what the survey gives on two made-up compilers: one with a rare bug, and one that lacks much."""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from fuzzcore.generator.features import FEATURES
from harness.bundles.bundle import read_bundle
from tests.support import corpora, in_process, partial_compilers

_WITHIN_SECONDS = 60


def _hunt(config: Path, target: str, *words: object) -> tuple[dict[str, Any], float]:
    """On one core, with no stored survey. Gives its report, and how long it took."""
    folder = config.parent
    command = [sys.executable, "-m", in_process.MODULE, "hunt", "--config", config, "--target", target]
    command += ["--generated", 100, "--jobs", 1, "-o", folder / "hunt", "--json", *words]
    env, start = corpora.ENVIRONMENT | {"XDG_CACHE_HOME": str(folder / "cache")}, time.monotonic()
    done = subprocess.run(list(map(str, command)), env=env, capture_output=True, text=True, check=False)
    if not done.stdout:
        raise SystemExit(done.stderr)
    return json.loads(done.stdout), time.monotonic() - start


def edges(folder: Path, options: argparse.Namespace) -> bool:
    """Each bug gets a whole hunt of one trial, so the time covers the survey, triage and the bundle."""
    found = 0
    for n, bug in enumerate(partial_compilers.edge_bugs(options.seed, options.count)):
        (own := folder / str(n)).mkdir()
        report, seconds = _hunt(partial_compilers.edge_bug_config(own, bug), "planted", "--trials", 1)
        cases = (read_bundle(own / "hunt" / finding["bundle"]) for finding in report["findings"])
        titles = [case.culprit.title for case in cases if case.culprit and case.judged.status == "confirmed"]
        is_found = seconds < _WITHIN_SECONDS and any(title.startswith(bug.name) for title in titles)
        found += is_found
        print(f"{bug}: {'found' if is_found else 'MISSED'} in {seconds:.0f} s: {titles}", flush=True)
    print(f"{found} of {options.count} were proven within {_WITHIN_SECONDS} seconds")
    return bool(found == options.count)


def lacking(folder: Path, options: argparse.Namespace) -> bool:
    shares = []
    for seed in range(options.seed, options.seed + options.count):
        (own := folder / str(seed)).mkdir()
        report, seconds = _hunt(
            partial_compilers.lacking_config(own, seed), "partial", "--trials", options.trials
        )
        done = report["exercised"]["partial"]
        shares.append((done["compared"] + done["compiled"]) / report["trials"])
        drawn = f"{len(done['features'])} of {len(FEATURES)} features drawn, {done['values']} values"
        print(
            f"seed {seed}: {shares[-1]:.1%} taken; {drawn}; {len(report['findings'])} findings",
            f"in {seconds:.0f} s",
        )
        print(
            *(f"  {count} skipped: {why}" for why, count in done["skipped"].items()),
            *report["problems"],
            sep="\n",
            flush=True,
        )
    return bool(min(shares) >= 0.9)


def main() -> None:
    runs = {"edges": edges, "lacking": lacking}
    parser = argparse.ArgumentParser(prog="python -m bench.features", description=__doc__)
    parser.add_argument("what", choices=runs)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=20, help="compilers")
    parser.add_argument("--trials", type=int, default=200, help="on each that lacks features")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(not runs[options.what](Path(folder), options))


if __name__ == "__main__":
    main()
