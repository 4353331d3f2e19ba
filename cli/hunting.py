"""`hunt` and `repro`."""

import dataclasses
import os
import shutil
import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from cli import options
from cli.console import complain, plain, print_json, print_table, say
from fuzzcore import InputError, Settings
from harness.system.config import Tools, load_config
from harness.targets.base import TargetError

if TYPE_CHECKING:
    from harness.hunt.ledger import Ledger
    from harness.trials.loop import Original

#: What `git bisect run` takes for good, bad, and cannot be tested.
_BISECT = {"passes": 0, "fails": 1, "cannot tell": 125}
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def hunt(
    corpus: Annotated[
        list[Path], Argument(metavar="CORPUS", help="A folder, an archive, or shaders' files.")
    ],
    target: options.TargetNames,
    output: Annotated[Path, Option("-o", "--output", metavar="DIR")],
    seed: options.Seed = 1,
    seconds: options.Time = None,
    trials: options.Trials = None,
    jobs: Annotated[
        int, Option(min=1, max=1024, help="How many processes. By default one for each core.")
    ] = _CORES,
    passes: options.Passes = "",
    without: options.Without = "",
    all_passes: options.AllPasses = False,
    strategy: options.Strategy = None,
    max_transformations: options.MaxTransformations = Settings.max_transformations,
    exact_floats: options.ExactFloats = False,
    capabilities: options.Capabilities = None,
    feedback: options.Feedback = False,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Run a whole campaign with no servers. Exits 1 if it finds something."""
    from cli.progress import hunt_progress
    from harness.hunt.hunt import Hunt
    from harness.hunt.ledger import Ledger
    from harness.hunt.pool import Plan
    from harness.oracle.memory import default_folder
    from harness.targets.registry import Targets

    options.check_budget(trials, seconds)
    settings = options.settings_of(
        passes, without, all_passes, strategy, max_transformations, exact_floats, capabilities
    )
    loaded, names = load_config(config), options.names_in(*target)
    with Targets(loaded) as targets:
        for name in names:
            say(f"{name}: {targets[name].build.version}")
        if capabilities is None:
            settings = dataclasses.replace(settings, capabilities=targets.common_capabilities(names))
    members = _members(corpus, loaded.tools)
    _make_room(output)
    running = Hunt(
        Plan(members, names, seed, settings, loaded, default_folder(), feedback),
        Ledger(output),
        jobs,
        trials,
        seconds,
    )
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: setattr(running, "is_stopped", True))
    with hunt_progress(running, trials and trials * len(names), seconds) as on_tick:
        running.run(on_tick)
    raise typer.Exit(_conclude(running.ledger, as_json))


def _members(paths: list[Path], tools: Tools) -> "list[Original]":
    from harness.readers.corpus import read_corpus
    from harness.trials.loop import Original

    members: dict[str, Original] = {}
    for path in paths:
        try:
            entries = read_corpus(path, tools)
        except InputError as error:
            if len(paths) == 1:
                raise
            complain(error)
            continue
        for entry in entries:
            name = entry.name if entry.name not in members else f"{path}/{entry.name}"
            if entry.shader and entry.shader.subjects:
                members[name] = Original(name, entry.shader)
            elif entry.refusal:
                say(f"refused: {name}: {entry.refusal}")
    if not members:
        raise InputError("there is no shader in it that can be fuzzed", file=str(paths[0]))
    say(f"{len(members)} shader{'s' * (len(members) != 1)}")
    return list(members.values())


def _make_room(output: Path) -> None:
    """An earlier hunt's results are moved aside, and never mixed in or lost."""
    output.mkdir(parents=True, exist_ok=True)
    earlier = [path for name in ("report.json", "findings", "faults") if (path := output / name).exists()]
    if earlier:
        aside = next(path for n in range(1, 1 << 30) if not (path := output / f"earlier-{n}").exists())
        aside.mkdir()
        for path in earlier:
            shutil.move(path, aside)
        say(f"moved the earlier results to {aside}")


def _conclude(ledger: "Ledger", as_json: bool) -> int:
    report = ledger.report()
    findings = report["findings"]
    for name, skipped in ledger.skipped.items():
        shader, reason = next(iter(skipped.items()))
        say(f"{name}: {len(skipped)} not fuzzed (report.json lists them), such as {shader}: {reason}")
    for cause in ledger.out_of_service.values():
        complain(f"out of service: {cause}")
    if as_json:
        print_json(report)
    else:
        if findings:
            rows = (
                [n, f["target"], f["kind"], f["status"], f["hits"], len(f["transformations"]), f["signature"]]
                for f in findings
                for n in [Path(f["bundle"]).name.partition("-")[0]]
            )
            print_table(("#", "target", "kind", "status", "hits", "steps", "signature"), rows)
        totals = f"{ledger.trials} trials, {len(findings)} findings, {ledger.faults} fuzzer faults"
        print(plain(f"{totals}. The report and the bundles are in {ledger.folder}"))
    has_run = any(outcome != "skipped" for counts in ledger.outcomes.values() for outcome in counts)
    if ledger.trials and not has_run and not findings:
        complain("no shader could be fuzzed on these targets")
    return int(
        any(f["status"] != "flaky" for f in findings)
        or bool(ledger.out_of_service)
        or (bool(ledger.trials) and not has_run)
    )


def repro(
    bundle: Annotated[Path, Argument(metavar="BUNDLE", help="A folder or a zip.")],
    target: Annotated[str, Option(metavar="T", help="By default, the target that it was found on.")] = "",
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Say whether a bundle still fails. Exits 0 if not, 1 if so, and 125 if it cannot tell."""
    from harness.bundles.bundle import read_bundle
    from harness.targets.registry import Targets
    from harness.triage.recheck import Recheck, recheck

    found = read_bundle(bundle)
    with Targets(load_config(config)) as targets:
        chosen = targets[target or found.case.target]
        try:
            answer = recheck(found, chosen)
        except TargetError as error:
            answer = Recheck("cannot tell", str(error))
    if as_json:
        print_json({"target": chosen.name, "result": answer.answer, "reason": answer.reason})
    else:
        print(
            plain(f"{chosen.name}: {'still ' * (answer.answer == 'fails')}{answer.answer}: {answer.reason}")
        )
    raise typer.Exit(_BISECT[answer.answer])
