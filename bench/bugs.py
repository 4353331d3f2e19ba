"""What each fuzzer finds in equal time. Pin it to one core, as with `taskset -c 0`.

Every failure goes through the triage of `hunt`, off the clock. spirv-fuzz's logs cannot be shrunk here, which
may leave its failures unconfirmed, inconclusive or dismissed, so those are listed too.
"""

import argparse
import contextlib
import functools
import itertools
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bench.makers import Maker, Peer, checkout
from fuzzcore import Log, Settings
from fuzzcore.generator.policy import Policy
from harness.oracle.memory import Qualifications, default_folder
from harness.system.config import Tools, load_config
from harness.system.tools import scratch_folder
from harness.targets.base import TargetError
from harness.targets.registry import Targets
from harness.triage.case import Case, empty_log
from harness.triage.context import Budget
from harness.triage.identity import title_of
from harness.trials.feedback import Feedback
from harness.trials.loop import Input, TrialLoop
from harness.trials.sources import USUAL_GENERATED, Original, Originals
from tests.support import corpora
from tests.support.hunting import Findings

#: Lavapipe 22.3 takes too long to compile these unchanged.
_LEFT_OUT = ("stable_pillars", "stable_binarysearch_tree")
#: Enough to name a bug. With the usual time to reduce, a run could take over half an hour.
_BUDGET = Budget(reducing=10)


class OtherLoop(TrialLoop):
    """Trials of another fuzzer's variants."""

    maker: Maker

    @functools.wraps(TrialLoop._variant)  # So that it cannot be renamed there alone.
    def _variant(self, given: Input, settings: Settings, policy: Policy) -> Input:
        number, seed, original = given.number, given.seed, given.original
        made = self.maker.fuzz(original.shader.code, seed)
        if made is None:
            return Input(number, seed, original, fault="the fuzzer failed")
        if made.log:
            return self._validated(Input(number, seed, original, Log.from_bytes(made.log), made.spirv))
        shader = original.shader.with_spirv(made.spirv)
        return self._validated(
            Input(number, seed, Original(original.name, shader), empty_log(shader.code), made.spirv)
        )


def search(arm: str, corpus: Sequence[Original], options: argparse.Namespace) -> None:
    feedback = Feedback([original.name for original in corpus]) if arm == "feedback" else None
    is_other = arm in ("release", "peer")
    originals = Originals(corpus, options.seed, 0 if is_other else USUAL_GENERATED)
    with contextlib.ExitStack() as stack:
        targets = stack.enter_context(Targets(load_config(options.config)))
        scratch = stack.enter_context(scratch_folder())
        names, qualified = options.targets.split(","), Qualifications(default_folder(), scratch)
        for original, name in itertools.product(corpus, names):
            qualified(original.name, original.shader, targets[name])
        settings = Settings(capabilities=targets.common_capabilities(names))
        loop = (OtherLoop if is_other else TrialLoop)(originals, settings, targets, qualified, feedback)
        if isinstance(loop, OtherLoop) and arm == "peer":
            loop.maker = Peer(options.peer, originals.donors, scratch, timeout=5)
        elif isinstance(loop, OtherLoop):
            known = tuple(name for name in settings.capabilities if not name.startswith("SPV_"))
            made = checkout(options.release, originals.donors, capabilities=known)
            loop.maker = stack.enter_context(made)
        print(f"{arm}, seed {options.seed}", flush=True)
        findings = Findings(targets, options.out / f"{arm}-{options.seed}")
        _spend(options.seconds, loop, names, findings, feedback)


def _triaged(case: Case, own: Findings) -> str:
    """What there is to say of it. Nothing, for another hit of a finding."""
    count = len(own.state.findings)
    try:
        triaged = own.triage(case, _BUDGET)
    except TargetError as error:
        return f"inconclusive: {error.cause}"
    if triaged.dismissal:
        return f"dismissed: {triaged.dismissal}"
    own.file(triaged)
    return (
        f"{triaged.case.judged.status}: {title_of(triaged.case)}" if len(own.state.findings) > count else ""
    )


def _spend(
    seconds: float, loop: TrialLoop, names: Sequence[str], own: Findings, feedback: Feedback | None
) -> None:
    spent, number, outcomes = 0.0, 0, Counter[str]()
    while spent < seconds:
        if feedback:
            feedback.know(own.state.known)
        for name in names:
            start = time.monotonic()
            trial = loop.run(number, own.targets[name])
            spent += time.monotonic() - start - trial.naming_seconds
            outcomes[trial.outcome] += 1
            remarks = [_triaged(case, own) for case in trial.cases]
            if trial.outcome == "inconclusive":
                remarks.append(f"inconclusive: {trial.message}")
            for remark in filter(None, remarks):
                print(f"  {spent:4.0f} s, trial {number}, {name}, {remark[:160]}", flush=True)
        number += 1
    kept = Counter(finding.summary["status"] for finding in own.state.findings.values())
    print(f"{number} trials on each target: {dict(outcomes)}\nfindings: {dict(kept)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.bugs", description=__doc__)
    parser.add_argument("--peer", type=Path, help="a spirv-fuzz binary")
    parser.add_argument("--release", type=Path, help="a checkout of another version of shadefuzz")
    parser.add_argument("--seconds", type=float, default=200, help="of trials, for each arm")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--arms", default="shadefuzz,feedback,release,peer")
    parser.add_argument("--targets", default="swiftshader,lavapipe,spirv-opt,spirv-cross")
    parser.add_argument("--config", type=Path)
    parser.add_argument("--out", type=Path, default=Path("build/bugs"), help="where the bundles are saved")
    options = parser.parse_args()
    shaders = corpora.read_all(["stable", "bundled"], Tools())
    corpus = [
        Original(n, s) for n, s in shaders.items() if Path(n).stem not in _LEFT_OUT and len(s.subjects) == 1
    ]
    for arm in options.arms.split(","):
        if arm not in ("release", "peer") or getattr(options, arm):
            search(arm, corpus, options)


if __name__ == "__main__":
    main()
