"""Two workers, each in a network namespace of its own, finish a campaign through a partition. Needs root."""

import argparse
import contextlib
import os
import subprocess
import time
from collections.abc import Iterator

from harness.system.tools import scratch_folder
from tests.support.cluster import bundled_files, cluster, eventually
from tests.support.outages import SHADERS

_TRIALS = 300
_CUT_SECONDS = 30


def _ip(words: str) -> None:
    subprocess.run(["ip", *words.split()], check=True)


@contextlib.contextmanager
def _host(n: int) -> Iterator[tuple[str, str]]:
    """Gives the namespace, which is also its link's name, and our own address on that link."""
    name = f"sfz{os.getpid()}-{n}"
    _ip(f"netns add {name}")
    try:
        _ip(f"link add {name} type veth peer name eth0 netns {name}")
        _ip(f"address add 198.18.{n}.1/30 dev {name}")
        _ip(f"-n {name} address add 198.18.{n}.2/30 dev eth0")
        _ip(f"link set {name} up")
        _ip(f"-n {name} link set eth0 up")
        yield name, f"198.18.{n}.1"
    finally:
        _ip(f"netns delete {name}")


def main() -> None:
    argparse.ArgumentParser(prog="python -m bench.partition", description=__doc__).parse_args()
    with (
        _host(1) as one,
        _host(2) as two,
        scratch_folder() as scratch,
        cluster(scratch, SHADEFUZZ_LEASE_SECONDS="5") as service,
    ):
        rules = scratch / "postgres" / "rules"
        rules.write_text("local all all trust\nhost all all 198.18.0.0/22 trust\n")
        scratch.chmod(0o711)
        listen = (f"listen_addresses={one[1]},{two[1]}", f"hba_file={rules}")
        service.start_servers(listen, ("--port", "6399", "--bind", one[1], two[1], "--protected-mode", "no"))
        service.start_api()
        service.start("scheduler")
        for name, address in (one, two):
            env = {
                "SHADEFUZZ_DATABASE_URL": f"postgresql://shadefuzz@{address}/postgres",
                "SHADEFUZZ_BROKER_URL": f"redis://{address}:6399",
            }
            service.start("worker", "--target", "swiftshader", env=env, before=("ip", "netns", "exec", name))
        service.wait_for_workers("swiftshader", 2)
        request = {
            "corpus": service.upload("partition", bundled_files(*SHADERS)),
            "targets": ["swiftshader"],
            "seed": 7,
        }
        request |= {"trials": _TRIALS, "fuzzer": {"max_transformations": 30}}
        calm = service.ended(service.post("/campaigns", **request)["id"])["id"]
        cut = service.post("/campaigns", **request)["id"]
        eventually(lambda: service.get(f"/campaigns/{cut}")["trials_done"])
        for name, _ in (one, two):
            _ip(f"link set {name} down")
        service.wait_for_workers("swiftshader", 0)
        during = service.get(f"/campaigns/{cut}")
        print(f"cut off at {during['trials_done']} of {_TRIALS} trials: {during['warnings']}")
        time.sleep(_CUT_SECONDS)
        for name, _ in (one, two):
            _ip(f"link set {name} up")
        state = service.ended(cut)["state"]
        service.wait_for_workers("swiftshader", 2)
        is_same = service.variants(cut) == service.variants(calm)
    print(f"{state}; both workers are back; each trial is there once, with the calm run's variant: {is_same}")
    raise SystemExit(not is_same or state != "finished" or during["trials_done"] == _TRIALS)


if __name__ == "__main__":
    main()
