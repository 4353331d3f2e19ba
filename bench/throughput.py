"""Trials a second: the service against `hunt`, and two workers against one. It needs two idle cores."""

import argparse
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from cli.servers import Service
from harness.system.tools import scratch_folder
from tests.support import corpora
from tests.support.cluster import Cluster, cluster, eventually, resident_megabytes

#: spirv-cross with its failures ignored, so that no triage runs. Cheap trials show the service's costs most.
_CONFIG = """
[targets.cross]
kind = "command"
command = ["sh", "-c", 'timeout 2 spirv-cross --vulkan-semantics "$0" >/dev/null 2>&1; true', "{input}"]
"""


def _rate(seconds: Callable[[int], float], trials: int) -> float:
    """Neither side is charged for starting and ending, which is what a run of one trial takes."""
    return (trials - 1) / (seconds(trials) - seconds(1))


def campaign_rate(service: Cluster, corpus: int, trials: int) -> float:
    def seconds(count: int) -> float:
        campaign = service.post("/campaigns", corpus=corpus, targets=["cross"], seed=1, trials=count)
        while not campaign["finished_at"]:
            time.sleep(2)
            campaign = service.get(f"/campaigns/{campaign['id']}")
        start, end = (datetime.fromisoformat(campaign[field]) for field in ("created_at", "finished_at"))
        return (end - start).total_seconds()

    return _rate(seconds, trials)


def add_worker(service: Cluster, scratch: Path, corpus: int, count: int) -> Service:
    """Starts one more, to make `count`, and warms them up."""
    worker = service.start("worker", "--config", str(scratch / "config.toml"), "--target", "cross")
    service.wait_for_workers("cross", count)
    eventually(lambda: service.get(f"/corpora/{corpus}")["state"] == "ready")
    campaign_rate(service, corpus, 64)
    return worker


def hunt_rate(scratch: Path, trials: int) -> float:
    def seconds(count: int) -> float:
        words = "hunt corpus --target cross --config config.toml --jobs 2 --seed 1 -o out --json"
        start = time.monotonic()
        done = subprocess.run(
            [sys.executable, "-m", "cli", *words.split(), "--trials", str(count)],
            cwd=scratch,
            env=corpora.ENVIRONMENT,
            capture_output=True,
            check=True,
        )
        assert json.loads(done.stdout)["trials"] == count
        return time.monotonic() - start

    return _rate(seconds, trials)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.throughput", description=__doc__)
    parser.add_argument("--trials", type=int, default=600, help="in each run")
    parser.add_argument("--runs", type=int, default=5, help="the service and hunt take turns")
    options = parser.parse_args()
    trials = options.trials
    stable = corpora.paths_of(["stable"])
    files = {p.name: p.read_bytes() for path in stable for p in (path, path.with_suffix(".json"))}
    with scratch_folder() as scratch:
        (scratch / "config.toml").write_text(_CONFIG)
        (scratch / "corpus").mkdir()
        for name, data in files.items():
            (scratch / "corpus" / name).write_bytes(data)
        with cluster(scratch / "data") as service:
            service.start_servers()
            service.start_api()
            scheduler = service.start("scheduler")
            corpus, rates = service.upload("stable", files), []
            add_worker(service, scratch, corpus, count=1)
            one = campaign_rate(service, corpus, trials)
            worker = add_worker(service, scratch, corpus, count=2)
            for _ in range(options.runs):
                two = campaign_rate(service, corpus, trials)
                scheduler.stop()  # It takes CPU time even when idle, and `hunt` must not pay for that.
                alone = hunt_rate(scratch, trials)
                scheduler.start()
                rates.append((two, alone))
                print(f"trials a second: two workers {two:.1f}, hunt {alone:.1f}", flush=True)
            print(f"a worker holds {resident_megabytes(worker):.0f} MB")
    print(f"the service against hunt, at the median: {statistics.median(a / b for a, b in rates):.2f}")
    print(f"two workers against one: {statistics.median(a for a, _ in rates) / one:.2f}")


if __name__ == "__main__":
    main()
