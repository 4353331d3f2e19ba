"""What one Postgres, one Redis and one scheduler spend on a trial, with workers that do no real work."""

import argparse
import dataclasses
import functools
import os
import sys
import time
from pathlib import Path
from typing import Any
from unittest import mock

from sqlalchemy import text

from cli.main import main as shadefuzz
from cli.servers import Service
from harness.system.tools import scratch_folder
from harness.trials.loop import Trial, TrialLoop
from tests.support.cluster import Cluster, bundled_files, cluster, eventually

_CONFIG = '[targets.nothing]\nkind = "command"\ncommand = ["true", "{input}"]\n'
_REAL_TRIALS = 48


class CannedLoop(TrialLoop):
    """Repeats a few real trials. Each log gets its own seed, so that it is stored as a real one would be."""

    made: dict[int, Trial] = {}  # noqa: RUF012

    def run(self, number: int, target: Any) -> Trial:
        if number % _REAL_TRIALS not in self.made:
            self.made[number % _REAL_TRIALS] = super().run(number % _REAL_TRIALS, target)
        trial = self.made[number % _REAL_TRIALS]
        log = trial.input.log and dataclasses.replace(trial.input.log, seed=number)
        return dataclasses.replace(trial, input=dataclasses.replace(trial.input, number=number, log=log))


def family_seconds(service: Service) -> float:
    """The CPU time of a server and of its children."""
    assert service.process
    pid = service.process.pid
    ticks = 0
    for member in (str(pid), *Path(f"/proc/{pid}/task/{pid}/children").read_text().split()):
        ticks += sum(map(int, Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split()[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def stored_bytes(service: Cluster) -> int:
    with service.sessions.begin() as session:
        return int(session.scalar(text("SELECT pg_database_size(current_database())")))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.capacity", description=__doc__)
    parser.add_argument("--trials", type=int, default=10_000)
    parser.add_argument("--workers", type=int, default=4)
    parser.add_argument("--generated", type=int, default=0, help="percent")
    options = parser.parse_args()
    with scratch_folder() as scratch, cluster(scratch / "data") as service:
        (scratch / "config.toml").write_text(_CONFIG)
        service.start_servers()
        service.start_api()
        servers = {
            "Postgres": service.postgres,
            "Redis": service.redis,
            "the scheduler": service.start("scheduler"),
        }
        for _ in range(options.workers):
            words = ("worker", "--config", str(scratch / "config.toml"), "--target", "nothing")
            service.start(*words, module="bench.capacity")
        service.wait_for_workers("nothing", options.workers)
        corpus = service.upload("four", bundled_files("carpet", "early_exits", "swizzles", "histogram"))
        eventually(lambda: service.get(f"/corpora/{corpus}")["state"] == "ready")
        request = {"corpus": corpus, "targets": ["nothing"], "seed": 1, "generated": options.generated}
        start = functools.partial(service.post, "/campaigns", **request)
        service.ended(start(trials=4 * _REAL_TRIALS * options.workers)["id"])
        before, size, began = (
            {n: family_seconds(s) for n, s in servers.items()},
            stored_bytes(service),
            time.monotonic(),
        )
        campaign = start(trials=options.trials)["id"]
        while not service.get(f"/campaigns/{campaign}")["finished_at"]:
            time.sleep(2)
        print(f"{options.trials / (time.monotonic() - began):.0f} trials a second")
        for name, server in servers.items():
            spent = family_seconds(server) - before[name]
            print(f"{name}: {1000 * spent / options.trials:.2f} ms of CPU a trial")
        print(f"{(stored_bytes(service) - size) / options.trials / 1000:.1f} GB for a million trials")


if __name__ == "__main__":
    if sys.argv[1:2] == ["worker"]:
        with mock.patch("worker.tasks.TrialLoop", CannedLoop):
            shadefuzz()
    else:
        main()
