"""`hunt`."""

import dataclasses
import hashlib
import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from cli import options
from cli.console import complain, plain, print_json, print_table, say, say_exercised
from cli.corpora import read_entries, say_what_is_unused
from cli.statuses import exit_status
from fuzzcore import InputError, Settings
from harness.model.words import counted
from harness.system.config import load_config
from harness.system.parallel import CORES

if TYPE_CHECKING:
    from harness.hunt.folder import Folder
    from harness.hunt.plan import Plan, Request
    from harness.hunt.state import State


def hunt(
    output: Annotated[Path, Option("-o", "--output", metavar="DIR")],
    corpus: Annotated[
        list[Path] | None,
        Argument(
            metavar="[CORPUS]", help="A folder, an archive, or shaders' files. By default the bundled one."
        ),
    ] = None,
    target: Annotated[list[str] | None, Option(metavar="T", help="Give it again for more targets.")] = None,
    generated: options.Generated = None,
    avoid: options.Avoid = None,
    favour: options.Favour = None,
    seed: options.Seed = 1,
    seconds: options.Time = None,
    trials: options.Trials = None,
    triage_seconds: options.TriageSeconds = None,
    jobs: Annotated[
        int, Option(min=1, max=1024, help="How many processes. By default one for each core.")
    ] = CORES,
    passes: options.Passes = "",
    without: options.Without = "",
    all_passes: options.AllPasses = False,
    strategy: options.Strategy = None,
    max_transformations: options.MaxTransformations = Settings.max_transformations,
    exact_floats: options.ExactFloats = False,
    capabilities: options.Capabilities = None,
    feedback: options.Feedback = False,
    resume: Annotated[
        bool, Option("--resume", help="Go on with the hunt in DIR. It needs no other option.")
    ] = False,
    known: Annotated[
        list[Path] | None,
        Option(
            metavar="DIR", help="Hits of the bundles under DIR are counted, and leave the exit status alone."
        ),
    ] = None,
    baseline: options.Baseline = "",
    requalify: Annotated[
        bool, Option("--requalify", help="Forget what earlier hunts learnt about these shaders and targets.")
    ] = False,
    config: options.ConfigFile = None,
    as_json: options.Json = False,
) -> None:
    """Run a whole campaign with no servers. Exits 1 for a finding, or else 3 if it could not do its job."""
    from cli.progress import hunt_progress
    from harness.bundles.bundle import bundles_in
    from harness.hunt.folder import taken
    from harness.hunt.hunt import Hunt
    from harness.hunt.ledger import Ledger
    from harness.hunt.plan import Request
    from harness.trials.sources import USUAL_GENERATED
    from harness.trials.survey import needs_survey

    settings = options.settings_of(
        passes, without, all_passes, strategy, max_transformations, exact_floats, capabilities
    )
    wishes = options.wishes_of(avoid, favour)
    generated = (0 if corpus else USUAL_GENERATED) if generated is None else generated
    request = Request(
        tuple(str(path.absolute()) for path in corpus or ()),
        tuple(options.names_in(*target or ())),
        seed,
        generated,
        options.fuzzer_fields(settings, capabilities),
        feedback,
        str(config.absolute()) if config else "",
        trials,
        seconds,
        baseline,
        wishes.avoid,
        wishes.favour,
        needs_survey(generated, trials, seconds),
        triage_seconds,
    )
    if not resume:
        _check(request)
    cases = {
        name: read() for path in known or () for name, read in bundles_in(path, may_be_none=True).items()
    }
    with taken(output) as folder:
        earlier = folder.read_state()
        request = _resumed(request, earlier, output) if resume else request
        plan = _plan(request, time.time() if requalify else 0)
        state = _state(plan, folder, earlier, resume)
        ledger = Ledger(folder, state, plan.config.tools)
        for name, case in cases.items():
            ledger.add_known(name, case)
        running = Hunt(plan, ledger, jobs)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(running, "is_stopped", True))
        with hunt_progress(state) as on_tick:
            running.run(on_tick)
    raise typer.Exit(_conclude(state.report(), output, as_json))


def _check(request: "Request") -> None:
    if not request.targets:
        raise InputError("give a --target; `shadefuzz list targets` shows them")
    if request.favour and not request.generated:
        raise InputError("it is for generated programs, so give --generated too", place="--favour")
    options.check_budget(request.trials, request.seconds)


def _resumed(given: "Request", earlier: "State | None", output: Path) -> "Request":
    """The same command again, or just `--resume`. A budget that is given is the whole hunt's."""
    if earlier is None:
        if not given.targets:
            raise InputError("there is no hunt to resume in this folder", file=str(output))
        _check(given)
        return given
    request = earlier.request
    if (given.targets or given.corpus) and (different := given.differences(request)):
        raise InputError(
            f"the hunt in this folder has other settings ({', '.join(different)}); give just --resume and -o",
            file=str(output),
        )
    if given.trials or given.seconds:
        options.check_budget(given.trials, given.seconds)
        request = dataclasses.replace(request, trials=given.trials, seconds=given.seconds)
    changed = {name: getattr(given, name) for name in ("config", "baseline", "triage_seconds")}
    return dataclasses.replace(request, **{name: value for name, value in changed.items() if value})


def _plan(request: "Request", requalify_before: float) -> "Plan":
    import corpus as bundled
    from harness.hunt.plan import Plan
    from harness.oracle.accounts import account_of
    from harness.oracle.memory import default_folder
    from harness.targets.registry import Targets
    from harness.trials.sources import Original, Originals

    config = load_config(Path(request.config) if request.config else None)
    with Targets(config) as targets:
        for name in filter(None, (*request.targets, request.baseline)):
            say(f"{name}: {targets[name].build.version}")
        allowed = {"capabilities": list(targets.common_capabilities(request.targets))}
    paths = [Path(path) for path in request.corpus] or [Path(bundled.__file__).parent]
    entries = read_entries(paths, config.tools)
    if not request.corpus:
        entries = [entry for entry in entries if not entry.name.endswith((".py", ".pyc"))]
    accounts = tuple(sorted(map(account_of, entries), key=lambda account: account.name))
    say_what_is_unused(list(accounts))
    corpus = [
        Original(entry.name, entry.shader) for entry in entries if entry.shader and entry.shader.subjects
    ]
    if not corpus:
        raise InputError("there is no shader in it that can be fuzzed", file=str(paths[0]))
    originals = Originals(corpus, request.seed, request.generated)
    settings = Settings.from_json(allowed | request.fuzzer)
    return Plan(request, originals, settings, config, default_folder(), requalify_before, accounts)


def _state(plan: "Plan", folder: "Folder", earlier: "State | None", resume: bool) -> "State":
    from harness.hunt.state import Lane, State

    codes = (code.spirv for _, shader in plan.originals.corpus for code in shader.codes.values())
    corpus = hashlib.sha256(b"".join(codes)).hexdigest()
    if earlier and resume:
        if earlier.corpus != corpus:
            raise InputError("its corpus has changed, so the hunt cannot be resumed", file=str(folder.path))
        earlier.resume(plan.request)
        earlier.files = plan.accounts
        return earlier
    if earlier and earlier.waiting and not earlier.has_ended:
        raise InputError(
            "a hunt was killed here while failures waited for triage; give --resume, or another folder",
            file=str(folder.path),
        )
    if aside := folder.move_aside():
        say(f"moved the earlier results to {aside}")
    return State(plan.request, corpus, {name: Lane() for name in plan.request.targets}, files=plan.accounts)


def _row(group: list[dict[str, Any]]) -> list[object]:
    """The group's best finding stands for it."""
    first, *others = group
    targets, hits = ", ".join(dict.fromkeys(f["target"] for f in group)), sum(f["hits"] for f in group)
    more = f" (and {', '.join(format(f['id'], '02') for f in others)})" if others else ""
    about = (first["kind"], first["status"], hits, len(first["transformations"]), first["signature"] + more)
    return [f"{first['id']:02}", targets, *about]


def _conclude(report: dict[str, Any], output: Path, as_json: bool) -> int:
    findings = report["findings"]
    for name, skipped in report["skipped"].items():
        say(f"{name}: {len(skipped)} not fuzzed (report.json lists them), such as {next(iter(skipped))}")
    say_exercised(report["exercised"])
    for name, uncompared in report["not_compared"].items():
        shader, reason = next(iter(uncompared.items()))
        say(f"{name}: {len(uncompared)} fuzzed only for crashes, such as {shader}: {reason}")
    for known in (known for known in report["known"] if known["hits"]):
        hits = counted(known["hits"], "hit")
        say(f"known: {known['target']}: {known['signature']}: {hits} ({known['source']})")
    if as_json:
        print_json(report)
    else:
        if findings:
            by_id = {finding["id"]: finding for finding in findings}
            rows = (_row([by_id[id_] for id_ in group["findings"]]) for group in report["groups"])
            print_table(("#", "target", "kind", "status", "hits", "steps", "signature"), rows)
        found = counted(len(findings), "finding")
        if len(report["groups"]) < len(findings):
            found += f" in {counted(len(report['groups']), 'group')}"
        trials, faults = counted(report["trials"], "trial"), counted(report["fuzzer_faults"], "fuzzer fault")
        totals = f"{trials}, {found}, {faults}"
        print(plain(f"{totals}. The report and the bundles are in {output}"))
    for problem in report["problems"]:
        complain(problem)
    if any((output / "waiting").glob("*.json")):
        say(f"To finish their triage: shadefuzz hunt --resume -o {output}")
    return exit_status(bool(findings), report["problems"])
