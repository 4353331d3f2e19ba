"""Whether a known bug hides a new one that looks like it, in `hunt` and in the service.

For each pair, a first run finds one planted bug. The compiler is then rebuilt with both, and a second run has
to report a new finding whose test sets off the other bug alone.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from harness.system.parallel import CORES
from tests.support import in_process
from tests.support.cluster import Cluster, cluster
from tests.support.corpora import ENVIRONMENT
from tests.support.look_alikes import FAMILIES, Pair, install, is_test_of, pair_of
from tests.support.planted import write_files


def by_hunt(pair: Pair, folder: Path) -> str:
    """What went wrong, or ""."""
    write_files(folder / "corpus", pair.files())
    words: list[object] = [sys.executable, "-m", in_process.MODULE, "hunt", folder / "corpus", "--json"]
    words += ("--target", "cc", "--config", folder / "cc.toml", "--trials", pair.trials, "--jobs", 1)
    words += ("--passes", ",".join(pair.passes), "--max-transformations", pair.fuzzer["max_transformations"])

    def hunted(name: str, bugs: list[Any], *more: object) -> list[Path]:
        write_files(folder, {"cc.toml": install(folder, "cc", *bugs)})
        command = list(map(str, (*words, "-o", folder / name, *more)))
        done = subprocess.run(command, capture_output=True, env=ENVIRONMENT, check=False)
        found = json.loads(done.stdout)["findings"] if done.returncode == 1 else []
        return [folder / name / finding["bundle"] for finding in found]

    if not hunted("first", [pair.first]):
        return "the first bug was not found"
    new = hunted("second", [pair.first, pair.second], "--known", folder / "first" / "findings")
    return "" if any(is_test_of(bundle, pair.second, pair.first, folder) for bundle in new) else "HIDDEN"


def by_service(service: Cluster, name: str, pair: Pair, folder: Path) -> str:
    request = {"corpus": service.upload(name, pair.files()), "targets": [name], "trials": pair.trials}

    # The service refuses a campaign that would fuzz nothing.
    fuzzer = pair.fuzzer if pair.passes else {"passes": ["split_blocks"], "max_transformations": 1}

    def first_found(*bugs: Any) -> list[int]:
        install(folder, name, *bugs)
        id_ = service.ended(service.post("/campaigns", **request, seed=1, fuzzer=fuzzer)["id"], 900)["id"]
        return [f["id"] for f in service.items("/findings", campaign=id_) if f["first_campaign_id"] == id_]

    if not first_found(pair.first):
        return "the first bug was not found"
    for id_ in first_found(pair.first, pair.second):
        bundle = write_files(
            folder / name, {"bundle.zip": service.http.get(f"/findings/{id_}/bundle").content}
        )
        if is_test_of(bundle, pair.second, pair.first, folder / name):
            return ""
    return "HIDDEN"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.look_alikes", description=__doc__)
    parser.add_argument("--pairs", type=int, default=2 * len(FAMILIES))
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    pairs = {
        f"cc-{n}": pair_of(FAMILIES[n % len(FAMILIES)], 1000 * options.seed + n) for n in range(options.pairs)
    }
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(CORES) as pool:
        folder = Path(scratch)
        results = {"hunt": list(pool.map(lambda name: by_hunt(pairs[name], folder / "hunts" / name), pairs))}
        config = write_files(folder, {"all.toml": "".join(install(folder, name) for name in pairs)})
        with cluster(folder / "data") as service:
            service.start_servers(["fsync=off"])
            service.start_api()
            service.start("scheduler")
            for _ in range(CORES):
                service.start(
                    "worker", "--config", str(config), "--target", ",".join(pairs), module=in_process.MODULE
                )
            service.wait_for_workers(next(iter(pairs)), CORES)
            with ThreadPoolExecutor(2 * CORES) as users:
                results["service"] = list(
                    users.map(lambda name: by_service(service, name, pairs[name], folder), pairs)
                )
    for way, complaints in results.items():
        for (name, pair), complaint in zip(pairs.items(), complaints, strict=True):
            if complaint:
                print(f"{way}, {name}, {pair.family}: {complaint}: {pair.first}, {pair.second}")
        print(f"{way}: the second bug was reported in {complaints.count('')} of {len(pairs)} pairs")
    sys.exit(any(map(any, results.values())))


if __name__ == "__main__":
    main()
