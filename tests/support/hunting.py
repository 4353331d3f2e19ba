"""Trials, triage and hunts in the test's own process, on a compiler that can be made unwell."""

import contextlib
import json
import re
import shlex
import sys
from pathlib import Path

from fuzzcore import Settings
from harness.bundles.bundle import read_bundle
from harness.findings import filer
from harness.hunt.folder import Folder
from harness.hunt.hunt import Hunt
from harness.hunt.ledger import Ledger
from harness.hunt.plan import Plan, Request
from harness.hunt.state import Lane, State
from harness.oracle.arbiter import arbitrate
from harness.oracle.comparison import Baseline
from harness.oracle.oracle import Oracle
from harness.oracle.qualification import qualify
from harness.readers.inputs import read_shader
from harness.system.config import Tools, load_config
from harness.targets.registry import Targets
from harness.triage.context import Budget
from harness.triage.triage import triage
from harness.trials.loop import TrialLoop
from harness.trials.sources import Original, Originals
from tests.support import in_process, planted_compiler
from tests.support.planted import WEIGHTS, small_shader, write_files

#: What the compiler does instead of compiling.
OUTAGES = {
    "killed": "kill -KILL $$",
    "stalls": "sleep 600",
    "licence": "echo 'error: no licence server' >&2; exit 1",
    "asserts": "echo 'FATAL: not ready'; kill -ABRT $$",
    "library": "echo 'mycc: error while loading shared libraries: libmy.so.1' >&2; exit 127",
}
#: What the title of a finding holds, if one of those made it.
OUTAGE_TITLE = re.compile("SIGKILL|no licence server|not ready|libmy.so")


class Compiler:
    """The planted compiler behind a script. Its bugs are part of its build, and its outages are not."""

    def __init__(self, folder, *bugs, settings=""):
        self.folder, self.program, self._outage = folder, folder / "mycc", folder / "outage"
        self.install(*bugs)
        text = "[targets.planted]\nkind = 'command'\ncommand = ['./mycc', '{input}', '{output}']\n"
        self.config = write_files(folder, {"config.toml": f"{text}output = 'spirv'\n{settings}"})

    def install(self, *bugs, version=""):
        listed = write_files(self.folder, {f"bugs-{'-'.join(bugs)}": " ".join(bugs)})
        words = [sys.executable, "-IS", str(Path(__file__).with_name("planted_compiler.py")), str(listed)]
        outage = shlex.quote(str(self._outage))
        script = f'#!/bin/sh\n# {version}\nOUTAGE={outage}\neval "$(cat "$OUTAGE" 2>/dev/null)"\n'
        draft = write_files(self.folder, {"mycc.new": f'{script}exec {shlex.join(words)} "$@"\n'})
        draft.chmod(0o755)
        draft.replace(self.program)

    def fall_ill(self, outage, once=False):
        """`outage` is a name in `OUTAGES`, or a line for the shell."""
        cure = 'rm -f "$OUTAGE"; ' if once else ""
        write_files(self.folder, {"outage.new": cure + OUTAGES.get(outage, outage)}).replace(self._outage)

    def recover(self):
        self._outage.unlink(missing_ok=True)

    @contextlib.contextmanager
    def taken_away(self):
        aside = self.program.replace(self.folder / "aside")
        try:
            yield
        finally:
            aside.replace(self.program)

    def targets(self):
        return Targets(load_config(self.config))


def planted_in_process(spirv, bugs_file):
    try:
        return planted_compiler.compiled(spirv, bugs_file)
    except planted_compiler.AbortError as error:
        raise in_process.CrashError(str(error)) from None
    except SystemExit as error:
        raise in_process.RefusalError(str(error)) from None


def quick_config(folder, *bugs):
    """The planted compiler, called in this process and its forks."""
    in_process.install()
    listed = write_files(folder, {"bugs": " ".join(bugs)})
    return write_files(
        folder, {"config.toml": in_process.target_config("planted", planted_in_process, listed)}
    )


def small(folder):
    return Original("small.frag", read_shader(small_shader(folder), Tools()))


def trial_loop(original, targets, name="planted", fuzzer=WEIGHTS):
    """The original is qualified now."""
    found = qualify(original.shader, targets[name])
    return TrialLoop(Originals([original], 1), Settings.from_json(fuzzer), targets, lambda *_: found)


def first_case(original, targets, name="planted", fuzzer=WEIGHTS):
    loop = trial_loop(original, targets, name, fuzzer)
    return next(case for number in range(50) for case in loop.run(number, targets[name]).cases)


class Findings(Ledger):
    """A hunt's folder, whose failures are triaged in this process."""

    def __init__(self, targets, folder):
        folder.mkdir(parents=True, exist_ok=True)
        super().__init__(Folder(folder), State(Request((), (), 1, 0, {}), "", {}), targets.tools)
        self.targets = targets

    def reproducer(self, id_):
        return read_bundle(self.folder.path / self.state.findings[id_].summary["bundle"])

    def triage(self, case, budget=None, on_progress=lambda case: None):
        return triage(case, self.targets, self.state.known, self.reproducer, budget or Budget(), on_progress)

    def file(self, triaged):
        return filer.file(self, triaged, None, None)

    def add(self, case, budget=None):
        """Gives the id of the finding that takes it."""
        return self.file(self.triage(case, budget or Budget(reducing=0)))


def triage_alone(case, targets, budget=None, on_progress=lambda case: None):
    return triage(case, targets, (), None, budget or Budget(), on_progress)


def triaged(case, targets, budget=None):
    return triage_alone(case, targets, budget).case


def hunted(
    folder,
    config,
    on_tick=lambda state: None,
    trials=3,
    targets=("planted",),
    fuzzer=WEIGHTS,
    corpus=(),
    known=(),
    generated=0,
    baseline="",
):
    """Gives the report. A hunt that is already in the folder is resumed. `known` has cases by their names."""
    request, loaded = (
        Request((), targets, 1, generated, fuzzer, trials=trials, baseline=baseline),
        load_config(config),
    )
    originals = Originals(corpus or [small(folder)], 1, generated)
    plan = Plan(request, originals, Settings.from_json(fuzzer), loaded, folder / "cache")
    (out := Folder(folder / "out")).path.mkdir(exist_ok=True, parents=True)
    state = out.read_state() or State(request, "", {name: Lane() for name in targets})
    state.resume(request)
    ledger = Ledger(out, state, loaded.tools)
    for name in known:
        ledger.add_known(name, known[name])
    Hunt(plan, ledger, 1).run(lambda: on_tick(state))
    return json.loads(json.dumps(state.report()))


def verdict_on(shader, variant, expected, actual):
    """`expected` is what was given for the original."""
    spots = Oracle("baseline", Baseline(expected)).wrong_spots(shader, actual)
    return arbitrate(shader, variant, spots, actual, expected)
