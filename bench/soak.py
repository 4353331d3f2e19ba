"""Checks that many variants, and random subsets of their logs, are valid and give the same result.

Every failure is shrunk and saved. The exit status is 1 if there is any, but for the driver's own bugs. In
those, the other driver gives the original's result, and this one crashes as it compiles or is proven wrong.
"""

import argparse
import functools
import multiprocessing
import re
import statistics
import sys
import time
import traceback
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from fuzzcore import FuzzerFaultError, InputError, Log, Settings, catalogue, fuzz, replay, shrink
from fuzzcore.analysis.objections import broken_rule
from fuzzcore.rng import Rng
from fuzzcore.settings import ADDABLE_CAPABILITIES
from harness.model.result import Result
from harness.model.shader import Shader
from harness.oracle.arbiter import HEADLINES, arbitrate
from harness.oracle.comparison import Baseline
from harness.oracle.oracle import Oracle
from harness.system.config import Tools
from harness.system.validator import validate
from harness.targets.base import Target
from harness.targets.drivers import software_drivers
from tests.support import corpora

_RUN_SECONDS = 30
_SHRINK_SECONDS = 120
#: The share of the time limit that a test gets while a hang is shrunk. The result is checked with all of it.
_HANG_PATIENCE = 0.15


@dataclass
class Outcome:
    name: str
    seed: int
    kinds: list[str] = field(default_factory=list)
    cpu_seconds: float = 0.0
    counts: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)
    #: How many of those are bugs of the driver.
    drivers_own: int = 0


class Soak:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.tools = Tools(validator=options.validator)
        self.drivers: dict[str, Target] = {driver.name: driver for driver in software_drivers()}
        passes = tuple(options.passes.split(",")) if options.passes else ()
        self.settings = Settings(
            passes=passes,
            all_passes=options.all_passes,
            exact_floats=options.exact_floats,
            capabilities=self.drivers[options.run].capabilities if options.run else ADDABLE_CAPABILITIES,
        )
        for driver in self.drivers.values():
            driver.close()
        found = corpora.read_all(options.shaders, self.tools)
        self.shaders = {name: shader for name, shader in found.items() if shader.subjects}
        donors = corpora.read_all(options.donors, self.tools) if options.donors else self.shaders
        self.donors = [shader.codes[name].spirv for shader in donors.values() for name in shader.subjects]
        self._references: dict[tuple[str, str], Result] = {}

    def keep_scripts_that_pass(self) -> None:
        """Only those can show that a variant still meets its expectations."""
        driver = self.options.run
        results = {name: self._reference(driver, name, shader) for name, shader in self.shaders.items()}
        self.shaders = {
            name: self.shaders[name] for name, result in results.items() if result and result.passed
        }
        self.drivers[driver].close()
        print(f"{len(self.shaders)} scripts meet their expectations on {driver}", flush=True)

    def one(self, number: int) -> Outcome:
        names = list(self.shaders)
        outcome = Outcome(names[number % len(names)], self.options.seed + number)
        shader = self.shaders[outcome.name].for_seed(outcome.seed)
        original, uniforms = shader.code.spirv, shader.code.uniforms
        start = time.process_time()
        try:
            variant = fuzz(original, outcome.seed, self.settings, uniforms=uniforms, donors=self.donors)
        except FuzzerFaultError as fault:
            self._report(
                outcome, shader, fault.log, f"exception: {''.join(traceback.format_exception(fault))}"
            )
            return outcome
        outcome.cpu_seconds, outcome.kinds = time.process_time() - start, variant.log.kinds
        self._check(outcome, "variants", shader, Log.from_bytes(variant.log.to_bytes()), variant.spirv)
        rng = Rng(outcome.seed)
        for _ in range(int(self.options.subsets) + rng.percent(int(self.options.subsets % 1 * 100))):
            keep = rng.between(30, 97)
            subset = variant.log.with_steps(step for step in variant.log.steps if rng.percent(keep))
            self._check(outcome, "subsets", shader, subset, None)
        return outcome

    def _check(self, outcome: Outcome, what: str, shader: Shader, log: Log, expected: bytes | None) -> None:
        try:
            spirv = replay(shader.code.spirv, log, uniforms=shader.code.uniforms).spirv
        except Exception:
            self._report(outcome, shader, log, f"exception in a replay of {what}: {traceback.format_exc()}")
            return
        if expected not in (None, spirv):
            self._report(outcome, shader, log, "the log replays to other bytes")
        if (rule := broken_rule(spirv)) and not broken_rule(shader.code.spirv):
            self._report(
                outcome, shader, self._shrunk(shader, log, lambda cut: broken_rule(cut) == rule), rule
            )
        validity = validate(self.tools, spirv)
        outcome.counts[
            f"{what} {'that the validator cannot read' if validity.unchecked else 'validated'}"
        ] += 1
        if validity.error:
            log = self._shrunk(shader, log, lambda module: bool(validate(self.tools, module).error))
            spirv = replay(shader.code.spirv, log, uniforms=shader.code.uniforms).spirv
            self._report(outcome, shader, log, f"invalid: {validate(self.tools, spirv).error}")
        elif self.options.run and self._reference(self.options.run, outcome.name, shader):
            outcome.counts[f"{what} run"] += 1
            self._run(outcome, shader, log, spirv)

    def _run(self, outcome: Outcome, shader: Shader, log: Log, spirv: bytes) -> None:
        differs = functools.partial(self._difference, self.options.run, outcome.name, shader)
        if not (first := differs(spirv)):
            return
        patience = _HANG_PATIENCE if first.startswith("hang") else 1
        shrunk = self._shrunk(shader, log, lambda module: differs(module, patience) == first)
        smaller = replay(shader.code.spirv, shrunk, uniforms=shader.code.uniforms).spirv
        if patience == 1 or differs(smaller) == first:
            log, spirv = shrunk, smaller
        elsewhere = {
            name: self._difference(name, outcome.name, shader, spirv)
            for name in self.drivers
            if name != self.options.run and self._reference(name, outcome.name, shader)
        }
        others = [f"{name}: {difference or 'same as its original'}" for name, difference in elsewhere.items()]
        is_its_fault = first.startswith("crash in compile")
        actual = self.drivers[self.options.run].run(shader.with_spirv(spirv), _RUN_SECONDS).buffers
        if actual and (expected := self._references[self.options.run, outcome.name].buffers):
            spots = Oracle("baseline", Baseline(expected)).wrong_spots(shader, actual)
            verdict = arbitrate(shader, spirv, spots, actual, expected)
            others.append(f"the interpreter: {HEADLINES[verdict.fault]}, {verdict.text}")
            is_its_fault = verdict.fault == "driver"
        self._report(outcome, shader, log, f"{first} on {self.options.run} ({'; '.join(others)})")
        outcome.drivers_own += is_its_fault and set(elsewhere.values()) == {""}

    def _reference(self, driver: str, name: str, shader: Shader) -> Result | None:
        if (driver, name) not in self._references:
            self._references[driver, name] = self.drivers[driver].run(shader, _RUN_SECONDS / 2)
        found = self._references[driver, name]
        return found if found.status == "ok" and not found.failed and shader.mode == "run" else None

    def _difference(self, driver: str, name: str, shader: Shader, spirv: bytes, patience: float = 1) -> str:
        reference = self._references[driver, name]
        seconds = min(_RUN_SECONDS, 5 + 100 * reference.seconds)
        result = self.drivers[driver].run(shader.with_spirv(spirv), patience * seconds)
        if result.status != "ok":
            return f"{result.status} in {result.phase}: {result.message}"
        if self.options.expectations_only:
            return "a failed expectation" if result.failed else ""
        return "another result" if result.buffers != reference.buffers else ""

    def _shrunk(self, shader: Shader, log: Log, fails: Callable[[bytes], bool]) -> Log:
        deadline = time.monotonic() + _SHRINK_SECONDS

        def fails_in_time(module: bytes) -> bool:
            return time.monotonic() < deadline and fails(module)

        try:
            return shrink(shader.code.spirv, log, fails_in_time, uniforms=shader.code.uniforms).log
        except InputError:
            print("a failure did not repeat")
        except Exception:
            traceback.print_exc()
        return log

    def _report(self, outcome: Outcome, shader: Shader, log: Log, cause: str) -> None:
        title = re.sub(r"\W", "_", outcome.name)
        folder = self.options.out / f"{title}-{outcome.seed}-{len(outcome.failures)}"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "original.spv").write_bytes(shader.code.spirv)
        (folder / "log.jsonl").write_bytes(log.to_bytes())
        if not cause.startswith("exception"):
            (folder / "variant.spv").write_bytes(
                replay(shader.code.spirv, log, uniforms=shader.code.uniforms).spirv
            )
        steps = ", ".join(log.kinds) if len(log.kinds) <= 20 else f"{len(log.kinds)} steps"
        outcome.failures.append(f"FAILED {outcome.name} seed {outcome.seed}: {cause}\n  {steps}\n  {folder}")


_soak: Soak


def _one(number: int) -> Outcome:
    return _soak.one(number)


def summarise(outcomes: list[Outcome]) -> None:
    made = [outcome for outcome in outcomes if outcome.cpu_seconds]
    kinds = Counter(kind for outcome in made for kind in outcome.kinds)
    slowest = max(made, key=lambda outcome: outcome.cpu_seconds)
    median = statistics.median(outcome.cpu_seconds for outcome in made)
    for what, count in sorted(sum((outcome.counts for outcome in outcomes), Counter[str]()).items()):
        print(f"{count} {what}")
    failures, drivers_own = sum(len(o.failures) for o in outcomes), sum(o.drivers_own for o in outcomes)
    print(f"{failures} failures, of which {drivers_own} are the driver's own bugs")
    print(f"{kinds.total() / sum(outcome.cpu_seconds for outcome in made):.0f} steps per CPU-second")
    print(
        f"median variant: {statistics.median(len(outcome.kinds) for outcome in made):.0f} steps of "
        f"{statistics.median(len(set(outcome.kinds)) for outcome in made):.0f} kinds, {1000 * median:.0f} ms"
    )
    print(
        f"slowest: {slowest.cpu_seconds / median:.0f} times the median ({slowest.name} seed {slowest.seed})"
    )
    missing = [kind for kind in catalogue.transformations() if kind not in kinds]
    print(f"{len(kinds)} kinds seen; not seen: {', '.join(missing) if len(missing) < 30 else len(missing)}")


def main() -> int:
    global _soak
    parser = argparse.ArgumentParser(prog="python -m bench.soak", description=__doc__)
    parser.add_argument(
        "shaders", nargs="*", default=["stable"], help=f"files, folders or: {', '.join(corpora.SETS)}"
    )
    parser.add_argument("--variants", type=int, default=150, help="in all, spread over the shaders")
    parser.add_argument("--seed", type=int, default=1, help="of the first variant")
    parser.add_argument("--subsets", type=float, default=1, help="for each variant; 0.5 is for half of them")
    parser.add_argument("--passes", default="", help="names with commas between them")
    parser.add_argument("--all-passes", action="store_true")
    parser.add_argument("--exact-floats", action="store_true")
    parser.add_argument("--donors", nargs="*", default=[], help="by default, the shaders themselves")
    parser.add_argument("--validator", default="spirv-val")
    parser.add_argument("--run", choices=("swiftshader", "lavapipe"), help="compare results on this driver")
    parser.add_argument(
        "--expectations-only", action="store_true", help="hold scripts to their own expectations"
    )
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--out", type=Path, default=Path("build/soak"), help="where failures are saved")
    options = parser.parse_args()
    _soak = Soak(options)
    if options.run and options.expectations_only:
        _soak.keep_scripts_that_pass()
    if not _soak.shaders:
        parser.error("there is no shader to fuzz")
    outcomes = []
    with multiprocessing.get_context("fork").Pool(options.jobs) as pool:
        for outcome in pool.imap_unordered(_one, range(options.variants)):
            outcomes.append(outcome)
            for failure in outcome.failures:
                print(failure, flush=True)
    summarise(outcomes)
    return int(any(len(outcome.failures) > outcome.drivers_own for outcome in outcomes))


if __name__ == "__main__":
    sys.exit(main())
