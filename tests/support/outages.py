"""Kills and restarts every part of the service during a campaign, and compares it with a calm one."""

import contextlib
import itertools
import signal
import time
from collections import Counter
from pathlib import Path

import redis

from cli.servers import Service
from tests.support.cluster import Cluster, bundled_files, cluster, eventually

SHADERS = ("shared_scan", "histogram", "odd_even_sort")
_TARGET = """
[targets.reader]
kind = "command"
command = ["sh", "-c", 'sleep 0.05; cat "$0" >/dev/null', "{input}"]
"""


def _restart(service: Service, how: signal.Signals) -> None:
    assert service.process
    service.process.send_signal(how)
    service.process.wait()
    service.start()


def run(folder: Path, faults: int, trials: int) -> tuple[Counter[str], bool]:
    """Gives the faults that struck while the campaign ran, and whether its trials equal the calm ones."""
    (folder / "config.toml").write_text(_TARGET)
    with cluster(folder / "data", SHADEFUZZ_LEASE_SECONDS="3") as service:
        service.start_servers()
        api, scheduler = service.start_api(), service.start("scheduler")
        workers = [
            service.start("worker", "--config", str(folder / "config.toml"), "--target", "reader")
            for _ in range(2)
        ]
        service.wait_for_workers("reader", 2)
        corpus = service.upload("faults", bundled_files(*SHADERS))
        request = {
            "corpus": corpus,
            "targets": ["reader"],
            "seed": 7,
            "trials": trials,
            "fuzzer": {"max_transformations": 30},
        }
        calm = service.ended(service.post("/campaigns", **request)["id"], 1200)
        strikes = {
            "kill a worker": lambda: _restart(workers[0], signal.SIGKILL),
            "empty Redis": lambda: _empty(service),
            "crash Postgres": lambda: _restart(service.postgres, signal.SIGQUIT),
            "kill the other worker": lambda: _restart(workers[1], signal.SIGKILL),
            "kill Redis": lambda: _restart(service.redis, signal.SIGKILL),
            "kill the API": lambda: _restart(api, signal.SIGKILL),
            "restart Postgres": lambda: _restart(service.postgres, signal.SIGINT),
            "kill the scheduler": lambda: _restart(scheduler, signal.SIGKILL),
        }
        stormy, struck = service.post("/campaigns", **request)["id"], Counter[str]()
        for n, name in zip(range(faults), itertools.cycle(strikes), strict=False):
            done = _done_beyond(service, stormy, n * trials // (2 * faults))
            if done == trials:
                break
            strikes[name]()
            struck[name] += 1
            time.sleep(0.3)
        ended = service.ended(stormy, 1200)
        is_whole = ended["state"] == "finished" and ended["trials_done"] == trials and not ended["warnings"]
        return struck, is_whole and service.variants(stormy) == service.variants(calm["id"])


def _done_beyond(service: Cluster, campaign: int, least: int) -> int:
    def done() -> int:
        count = int(service.get(f"/campaigns/{campaign}")["trials_done"])
        return count * (count > least)

    return eventually(done, 300)


def _empty(service: Cluster) -> None:
    address = service.folder.broker_url.replace("redis+socket", "unix")
    with contextlib.closing(redis.Redis.from_url(address)) as client:
        client.flushall()
