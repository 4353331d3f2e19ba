"""Mixes planted bugs with faults of the machine, through `hunt` and through the service. It needs root.

Each has to report every planted bug in one group, and confirm nothing else.
"""

import argparse
import contextlib
import functools
import json
import os
import random
import signal
import subprocess
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from harness.bundles.bundle import read_bundle
from harness.system.tools import scratch_folder
from tests.support.cluster import Cluster, cluster
from tests.support.corpora import ENVIRONMENT
from tests.support.hunting import OUTAGE_TITLE, OUTAGES, Compiler
from tests.support.planted import FILES, PASSES, write_files

BUGS = ("weights", "copies", "inline", "carry", "flatten")
_MOST_STEPS = 20
_VALIDATOR = '#!/bin/sh\n[ -e "$0.broken" ] && kill -SEGV $$\nexec spirv-val "$@"\n'


def _has_outage(report: Any) -> bool:
    return any("is out of service" in problem for problem in report["problems"])


class Reported(NamedTuple):
    status: str
    title: str
    variant: bytes
    group: int


class Run(Protocol):
    def is_over(self) -> bool: ...
    def is_well(self) -> bool: ...
    def kill_a_part(self) -> None: ...
    def kill_all(self) -> None: ...
    def findings(self) -> list[Reported]: ...


class HuntRun:
    def __init__(self, folder: Path, env: dict[str, str], options: argparse.Namespace) -> None:
        self._out, self._env = folder / "out", ENVIRONMENT | env | {"XDG_CACHE_HOME": str(folder / "cache")}
        words = [
            "hunt",
            write_files(folder / "corpus", FILES),
            "--config",
            folder / "config.toml",
            "--resume",
        ]
        words += ["--target", "planted", "--seed", options.seed, "--trials", options.trials, "-o", self._out]
        words += ["--passes", ",".join(PASSES), "--max-transformations", _MOST_STEPS, "--jobs", 2]
        self._command = [sys.executable, "-m", "cli", *map(str, words)]
        self._start()

    def _start(self) -> None:
        quiet = subprocess.DEVNULL
        self._process = subprocess.Popen(self._command, env=self._env, stdout=quiet, stderr=quiet)

    def _read(self, name: str) -> Any:
        return json.loads((self._out / name).read_text()) if (self._out / name).exists() else None

    def is_over(self) -> bool:
        """As a user would, it resumes a hunt that could not finish."""
        if self._process.poll() is None:
            return False
        state = self._read("state.json")
        if (
            state
            and state[1]["has_ended"]
            and not (state[1]["waiting"] or _has_outage(self._read("report.json")))
        ):
            return True
        self._start()
        return False

    def is_well(self) -> bool:
        report = self._read("report.json")
        is_fresh = report and (self._out / "report.json").stat().st_mtime > time.time() - 1
        return bool(is_fresh and report["trials"] and not _has_outage(report))

    def kill_a_part(self) -> None:
        with contextlib.suppress(OSError):
            pid = self._process.pid
            for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()[:1]:
                os.kill(int(child), signal.SIGKILL)

    def kill_all(self) -> None:
        self._process.kill()
        self._process.wait()
        self._start()

    def findings(self) -> list[Reported]:
        found = self._read("report.json")["findings"]
        return [
            Reported(f["status"], f["signature"], read_bundle(self._out / f["bundle"]).variant, f["group"])
            for f in found
        ]


class ServiceRun:
    def __init__(
        self, service: Cluster, folder: Path, env: dict[str, str], options: argparse.Namespace
    ) -> None:
        self._service, self._folder = service, folder
        service.start_servers()
        service.start_api()
        service.start("scheduler")
        words = ("worker", "--config", str(folder / "config.toml"), "--target", "planted")
        self._workers = [service.start(*words, env=env) for _ in range(2)]
        service.wait_for_workers("planted", 2)
        fields = {"corpus": service.upload("small", FILES), "seed": options.seed, "trials": options.trials}
        fuzzer = {"passes": PASSES, "max_transformations": _MOST_STEPS}
        self._path = (
            f"/campaigns/{service.post('/campaigns', targets=['planted'], fuzzer=fuzzer, **fields)['id']}"
        )

    def is_over(self) -> bool:
        """As a user would, it has set-aside work tried again."""
        for worker in (worker for worker in self._workers if not worker.is_running):
            worker.start()
        has_ended = self._service.get(self._path)["finished_at"]
        return bool(has_ended) and not self._service.http.post(f"{self._path}/retry").is_success

    def is_well(self) -> bool:
        (target,) = self._service.items("/targets")
        return bool(target["workers"] == 2 and self._service.get(self._path)["trials_done"])

    def kill_a_part(self) -> None:
        self._kill(self._workers[:1])

    def kill_all(self) -> None:
        self._kill(self._workers)

    def _kill(self, workers: list[Any]) -> None:
        for worker in workers:
            worker.process.send_signal(signal.SIGKILL)
            worker.process.wait()
        time.sleep(4)  # Until their leases are over.

    def findings(self) -> list[Reported]:
        found = []
        for finding in self._service.items("/findings"):
            bundle = self._service.http.get(f"/findings/{finding['id']}/bundle").content
            if finding["state"] not in ("duplicate", "ignored"):
                variant = read_bundle(write_files(self._folder, {"bundle.zip": bundle})).variant
                found.append(Reported(finding["status"], finding["signature"], variant, finding["group"]))
        return found


@contextlib.contextmanager
def _small_disk(folder: Path) -> Iterator[Path]:
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=32m", "tmpfs", folder], check=True)
    try:
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def _faults(run: Run, compiler: Compiler, disk: Path, rng: random.Random) -> dict[str, Callable[[], None]]:
    def pause() -> None:
        time.sleep(rng.uniform(0.3, 1.5))

    def ill(outage: str) -> None:
        compiler.fall_ill(outage)
        pause()
        compiler.recover()

    def ill_once(outage: str) -> None:
        compiler.fall_ill(outage, once=True)
        pause()

    def away() -> None:
        with compiler.taken_away():
            pause()

    def with_file(path: Path, size: int) -> None:
        with contextlib.suppress(OSError):
            path.write_bytes(bytes(size))
        pause()
        path.unlink()

    return {
        **{f"the compiler is ill: {name}": functools.partial(ill, name) for name in OUTAGES},
        **{f"one run is ill: {name}": functools.partial(ill_once, name) for name in ("killed", "licence")},
        "the compiler is taken away": away,
        "the compiler is rebuilt": lambda: compiler.install(*BUGS, version=str(rng.random())),
        "the validator crashes": lambda: with_file(compiler.folder / "validator.broken", 0),
        "the temp disk is full": lambda: with_file(disk / "filler", 64 << 20),
        "a worker is killed": run.kill_a_part,
        "everything is killed": run.kill_all,
    }


def storm(way: str, folder: Path, options: argparse.Namespace) -> bool:
    rng, struck = random.Random(options.seed), Counter[str]()
    compiler = Compiler(folder, *BUGS, settings="[tools]\nvalidator = './validator'")
    write_files(folder, {"validator": _VALIDATOR}).chmod(0o755)
    with _small_disk(folder / "disk") as disk, contextlib.ExitStack() as stack:
        env = {"TMPDIR": str(disk)}
        run: Run
        if way == "hunt":
            run = HuntRun(folder, env, options)
        else:
            service = stack.enter_context(cluster(folder / "data", SHADEFUZZ_LEASE_SECONDS="3"))
            run = ServiceRun(service, folder, env, options)
        faults = _faults(run, compiler, disk, rng)
        while not run.is_over():
            time.sleep(rng.uniform(0.2, 0.6))
            if struck.total() < options.faults and run.is_well():
                faults[name := rng.choice(list(faults))]()
                struck[name] += 1
        findings = run.findings()
    # An outage may strike a variant that would have set a bug off. That is no report of the bug.
    shown = [
        (found, [] if OUTAGE_TITLE.search(found.title) else _bugs_in(found.variant, folder))
        for found in findings
    ]
    lines = [f"{way}: {struck.total()} faults: {dict(struck)}"]
    lines += [
        f"  {found.status}: {found.title} (planted: {', '.join(bugs) or 'none'})" for found, bugs in shown
    ]
    print("\n".join(lines), flush=True)
    groups = {
        (found.group, found.status, *bugs) for found, bugs in shown if bugs or found.status == "confirmed"
    }
    reported = sorted(group[1:] for group in groups)
    return struck.total() == options.faults and reported == sorted(("confirmed", bug) for bug in BUGS)


def _bugs_in(variant: bytes, folder: Path) -> list[str]:
    """Those that the module sets off, each in a compiler that has no other."""
    found = []
    for bug in BUGS:
        with Compiler(folder / "alone", bug).targets() as targets:
            if targets["planted"].translate(variant, 60, ()).spirv != variant:
                found.append(bug)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.triage_faults", description=__doc__)
    parser.add_argument("--faults", type=int, default=100, help="for each of the two")
    parser.add_argument("--trials", type=int, default=1500)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--ways", default="hunt,service")
    options = parser.parse_args()
    with scratch_folder() as scratch, ThreadPoolExecutor() as pool:
        are_right = list(pool.map(lambda way: storm(way, scratch / way, options), options.ways.split(",")))
    print(f"every planted bug in one group, and nothing else confirmed: {all(are_right)}")
    raise SystemExit(not all(are_right))


if __name__ == "__main__":
    main()
