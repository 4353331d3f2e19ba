"""Hunts on the most perverse lawful compiler. It exits 1 if anything is confirmed against it.

As a tool, the compiler's output is interpreted or run by the checking driver. As a driver, it stands in front
of a real one, whose own bugs are then found too. A finding is that driver's if the other software driver
passes its reproducer behind the same compiler. If the other cannot run it, the bare driver must fail it, or
else crash or hang on a valid output of the compiler, which the interpreter finds well defined.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from harness.bundles.bundle import read_bundle
from harness.reference.interpretation import interpret
from harness.system.config import load_config
from harness.targets.registry import Targets
from tests.support import corpora, in_process, lawful
from tests.support.lawful.targets import DRIVERS, TOOL, write_config

SOURCES = ("generated", "bundled", "apps", "bait")
#: The stages whose results nothing compares, by their files' names.
_NEVER_RUN = re.compile(r"[./](?:rgen|rchit|rahit|rmiss|rcall|rint|tesc|tese|geom|mesh|task)\.spv$")
#: Small shaders whose results lean on one freedom each.
BAIT = corpora.CHECKOUT / "tests" / "lawful" / "bait"


def shadefuzz(config: Path, *words: object) -> Any:
    """What the command prints as JSON. Nothing that an earlier benchmark learnt is used."""
    command = [sys.executable, "-m", in_process.MODULE, *map(str, words), "--config", str(config), "--json"]
    env = corpora.ENVIRONMENT | {"XDG_CACHE_HOME": str(config.parent / "cache")}
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=False)
    if not done.stdout:
        raise SystemExit(f"{words[0]} ended with status {done.returncode}:\n{done.stderr}")
    return json.loads(done.stdout)


def corpus_words(source: str, every: int) -> list[object]:
    if source == "bait":
        return [BAIT]
    if source != "apps":
        return ["--generated", 100 if source == "generated" else 0]
    return [corpora.SETS["apps"][0]] if every == 1 else list(corpora.paths_of(["apps"])[::every])


def has_sound_output(config: Path, bundle: Path) -> bool:
    case = read_bundle(bundle)
    with Targets(load_config(config)) as targets:
        made = targets[TOOL].translate(case.smallest, 60, ()).spirv
    found = made and interpret(case.smallest_test.with_spirv(made))
    return bool(found and not (found.stop or found.unexplored or found.failed))


def is_drivers_own(config: Path, bundle: Path, target: str) -> bool:
    if target == TOOL:
        return False
    driver = target.removeprefix(f"{TOOL}-")
    other = next(name for name in DRIVERS if name != driver)
    behind_other = shadefuzz(config, "repro", bundle, "--target", f"{TOOL}-{other}")["result"]
    if behind_other == "cannot tell":
        is_bare_wrong = shadefuzz(config, "repro", bundle, "--target", driver)["result"] == "fails"
        is_fatal = read_bundle(bundle).failure.kind in ("crash", "hang")
        return is_bare_wrong or (is_fatal and has_sound_output(config, bundle))
    return bool(behind_other == "passes")


def print_compared(report: dict[str, Any], target: str) -> None:
    shaders = [file for file in report["files"] if file["status"] != "ignored"]
    if sum(report["outcomes"].get(target, {}).values()) < len(shaders):
        print(f"  {target}: too few trials to tell how many of the {len(shaders)} shaders are compared")
        return
    left_out = report["skipped"].get(target, {}) | report["not_compared"].get(target, {})
    count = sum(file["status"] == "results" and file["name"] not in left_out for file in shaders)
    runnable = sum(not _NEVER_RUN.search(file["name"]) for file in shaders)
    share = f"{count / runnable:.1%} of the {runnable} vertex, fragment and compute shaders"
    print(f"  {target}: {count} of {len(shaders)} shaders are compared, which is {share}")


def print_findings(config: Path, folder: Path, report: dict[str, Any]) -> Counter[str]:
    counts = Counter[str]()
    for finding in sorted(report["findings"], key=lambda finding: finding["status"]):
        bundle, label = folder / finding["bundle"], finding["status"]
        if label == "confirmed":
            label = "driver's own" if is_drivers_own(config, bundle, finding["target"]) else "FALSE ALARM"
        counts[label] += 1
        print(
            f"  {label}: {finding['target']}: {finding['signature']} ({finding['hits']} hits)\n    {bundle}"
        )
    return counts


def print_freedoms(tally: Path, freedoms: list[str]) -> None:
    runs = [json.loads(line) for file in tally.iterdir() for line in file.read_text().splitlines()]
    print(f"\n{'freedom':24}{'modules':>9}{'places':>9}   of {len(runs)} compilations")
    for name in freedoms or lawful.FREEDOMS:
        print(f"{name:24}{sum(name in run for run in runs):9}{sum(run.get(name, 0) for run in runs):9}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=5000, help="in all")
    parser.add_argument("--source", action="append", choices=SOURCES, help="by default all but bait")
    parser.add_argument("--role", action="append", choices=("tool", "driver"), help="by default both")
    parser.add_argument("--driver", choices=DRIVERS, default="lavapipe", help="the one behind the compiler")
    parser.add_argument("--freedom", action="append", default=[], choices=lawful.FREEDOMS, metavar="NAME")
    parser.add_argument("--bare", action="store_true", help="rewrite nothing")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="use every Nth file of app-spirv")
    parser.add_argument("--config", type=Path, help="more targets, such as a newer build named lavapipe")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("-o", "--output", type=Path, help="a new folder for the hunts")
    return parser.parse_args()


def main() -> None:
    arguments = parse_arguments()
    folder = arguments.output or Path(tempfile.mkdtemp(prefix="lawful-"))
    if any((folder / source).exists() for source in SOURCES):
        raise SystemExit(f"{folder} has a hunt in it already")
    folder.mkdir(parents=True, exist_ok=True)
    config = write_config(folder.absolute(), arguments.seed, arguments.freedom, arguments.config)
    by_role = {"tool": TOOL, "driver": f"{TOOL}-{arguments.driver}"}
    targets, sources = [by_role[role] for role in arguments.role or by_role], arguments.source or SOURCES[:-1]
    each = -(-arguments.trials // (len(targets) * len(sources)))
    findings, trials, problems = Counter[str](), 0, 0
    for source in sources:
        start = time.monotonic()
        words = [*corpus_words(source, arguments.every), *(f"--target={target}" for target in targets)]
        words += ["--max-transformations", 0] * arguments.bare
        words += ["--trials", each, "--seed", arguments.seed, "--jobs", arguments.jobs, "-o", folder / source]
        shadefuzz(config, "hunt", *words)
        report = json.loads((folder / source / "report.json").read_text())
        print(f"{source}: {report['trials']} trials in {time.monotonic() - start:.0f} s")
        for target in targets:
            print(f"  {target}: {report['outcomes'].get(target, {})}")
            if source != "generated":
                print_compared(report, target)
        for problem in report["problems"]:
            print(f"  problem: {problem}")
        findings += print_findings(config, folder / source, report)
        trials, problems = trials + report["trials"], problems + len(report["problems"])
        sys.stdout.flush()
    print_freedoms(folder / "tally", arguments.freedom)
    print(f"\n{trials} trials, {problems} problems, findings: {dict(findings)}")
    sys.exit(1 if findings["FALSE ALARM"] else 3 if problems else 0)


if __name__ == "__main__":
    main()
