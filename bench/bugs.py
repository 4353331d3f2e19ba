"""Confirmed findings in equal time on one core: rewrites, feedback, the generator, and spirv-fuzz.

Every failure goes through the triage of `hunt`, off the clock. spirv-fuzz's logs are not shrunk.
"""

import argparse
import itertools
import time
from collections.abc import Sequence
from pathlib import Path

from bench.peer import Peer
from fuzzcore import Settings
from harness.oracle.memory import Qualifications, default_folder
from harness.system.config import Tools, load_config
from harness.system.tools import scratch_folder
from harness.targets.registry import Targets
from harness.triage import filing
from harness.triage.case import Case, empty_log
from harness.triage.context import Budget, KnownFindings
from harness.triage.fingerprints import title_of
from harness.triage.triage import triage
from harness.trials.feedback import Feedback
from harness.trials.loop import Input, TrialLoop
from harness.trials.sources import USUAL_GENERATED, Original, Originals
from tests.support import corpora

#: Lavapipe 22.3 takes too long to compile these unchanged.
_LEFT_OUT = ("stable_pillars", "stable_binarysearch_tree")


class PeerLoop(TrialLoop):
    peer: Peer

    def _rewrite(self, number: int, seed: int, original: Original, settings: Settings) -> Input:
        made = self.peer.fuzz(original.shader.code, seed, seconds=5)
        if made is None:
            return Input(number, seed, original, fault="spirv-fuzz failed")
        shader = original.shader.with_spirv(made.spirv)
        return self._validated(
            Input(number, seed, Original(original.name, shader), empty_log(shader.code), made.spirv)
        )


class Findings:
    def __init__(self, targets: Targets) -> None:
        self._targets = targets
        self.known: dict[int, filing.Known] = {}
        self.reproducers: dict[int, Case] = {}

    def add(self, case: Case) -> None:
        known = list(self.known.values())
        triaged = triage(case, self._targets, KnownFindings(known, self.reproducers.__getitem__), Budget())
        if triaged.dismissal:
            return
        decided = triaged.filing_among(known)
        id_ = decided.finding or len(known) + 1
        self.known[id_] = filing.after_hit(self.known.get(id_), id_, decided, triaged.case)
        if decided.is_kept:
            self.reproducers[id_] = triaged.case


def search(arm: str, corpus: Sequence[Original], options: argparse.Namespace) -> None:
    feedback = Feedback([original.name for original in corpus]) if arm == "feedback" else None
    originals = Originals(corpus, options.seed, USUAL_GENERATED if arm == "generated" else 0)
    with Targets(load_config(options.config)) as targets, scratch_folder() as scratch:
        names, qualified = options.targets.split(","), Qualifications(default_folder(), scratch)
        for original, name in itertools.product(corpus, names):
            qualified(original.name, original.shader, targets[name])
        settings = Settings(capabilities=targets.common_capabilities(names))
        loop = (PeerLoop if arm == "peer" else TrialLoop)(originals, settings, targets, qualified, feedback)
        if isinstance(loop, PeerLoop):
            loop.peer = Peer(options.peer, [original.shader.code.spirv for original in corpus], scratch)
        findings, spent, number = Findings(targets), 0.0, 0
        while spent < options.seconds:
            if feedback:
                feedback.know(findings.known.values())
            start = time.monotonic()
            trials = [loop.run(number, targets[name]) for name in names]
            spent, number = spent + time.monotonic() - start, number + 1
            for case in (case for trial in trials for case in trial.cases):
                findings.add(case)
    confirmed = [case for case in findings.reproducers.values() if case.status == "confirmed"]
    print(
        f"{arm}, seed {options.seed}: {len(confirmed)} confirmed findings from {number} trials on each target"
    )
    print("".join(f"  {case.target}: {title_of(case)[:150]}\n" for case in confirmed), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.bugs", description=__doc__)
    parser.add_argument("--peer", type=Path, help="a spirv-fuzz binary")
    parser.add_argument("--seconds", type=float, default=200, help="of trials, for each arm")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--arms", default="rewrites,feedback,generated,peer")
    parser.add_argument("--targets", default="swiftshader,lavapipe,spirv-opt,spirv-cross")
    parser.add_argument("--config", type=Path)
    options = parser.parse_args()
    shaders = corpora.read_all(["stable", "bundled"], Tools())
    corpus = [
        Original(n, s) for n, s in shaders.items() if Path(n).stem not in _LEFT_OUT and len(s.subjects) == 1
    ]
    for arm in options.arms.split(","):
        if options.peer or arm != "peer":
            search(arm, corpus, options)


if __name__ == "__main__":
    main()
