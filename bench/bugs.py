"""Distinct bugs in equal time: the first 88 kinds, all kinds, all with feedback, and spirv-fuzz.

Each run has one core to itself, and tries every variant on every target.
"""

import argparse
import itertools
import multiprocessing
import os
import statistics
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bench.bug_count import NO_STEPS, BugCount, Steps
from bench.peer import Peer
from fuzzcore import Settings, catalogue, replay
from harness.oracle.memory import Qualifications, default_folder
from harness.system.config import Config, Tools
from harness.system.tools import scratch_folder
from harness.system.validator import validate
from harness.targets.registry import Targets
from harness.triage.grouping import Group
from harness.trials.feedback import Feedback
from harness.trials.loop import Original, Specimen, TrialLoop
from tests.support import corpora

_TARGETS = ("swiftshader", "lavapipe", "spirv-opt", "spirv-cross")
#: The families that spirv-fuzz has no counterpart of.
_NEW_FAMILIES = ("loops", "opaque", "round_trips", "switches")
#: Lavapipe 22.3 takes too long to compile these unchanged.
_LEFT_OUT = ("stable_pillars", "stable_binarysearch_tree")


class PeerLoop(TrialLoop):
    peer: Peer
    steps: Steps

    def make(self, number: int, seed: int, member: Original, settings: Settings) -> Specimen:
        code = member.shader.code
        made = self.peer.fuzz(code, seed, seconds=5)
        if made is None or validate(Tools(), made.spirv).error:
            return Specimen(number, seed, member, fault="spirv-fuzz failed")
        self.steps = Steps(made.kinds, lambda kept: self.peer.replay(code, [made.steps[n] for n in kept]))
        return Specimen(number, seed, member, NO_STEPS, made.spirv)


def _steps_of(specimen: Specimen) -> Steps:
    log, code = specimen.log or NO_STEPS, specimen.member.shader.code
    return Steps(
        log.kinds,
        lambda kept: (
            replay(code.spirv, log.with_steps(log.steps[n] for n in kept), uniforms=code.uniforms).spirv
        ),
    )


def hunt(
    arm: str, seed: int, members: Sequence[Original], options: argparse.Namespace, scratch: Path
) -> list[float]:
    """For each bug, the seconds that had passed when a trial first showed it."""
    new = [
        n for n, p in catalogue.passes().items() if catalogue.describe(p.propose)["family"] in _NEW_FAMILIES
    ]
    feedback = Feedback([member.name for member in members]) if arm == "feedback" else None
    with Targets(Config()) as targets, scratch_folder() as own:
        settings = Settings(
            without=tuple(new) * (arm == "88"), capabilities=targets.common_capabilities(_TARGETS)
        )
        qualified = Qualifications(default_folder(), scratch)
        loop = (PeerLoop if arm == "peer" else TrialLoop)(
            members, seed, settings, Tools(), qualified, feedback
        )
        if isinstance(loop, PeerLoop):
            loop.peer = Peer(options.peer, [member.shader.code.spirv for member in members], own)
        count, outcomes = BugCount(targets), Counter[str]()
        found: dict[Group, float] = {}
        start, numbers = time.monotonic(), itertools.count()
        while time.monotonic() - start < options.seconds:
            if feedback:
                feedback.know(count.lessons)
            for trial in loop.run(next(numbers), [targets[name] for name in _TARGETS], count.confirmed):
                outcomes[trial.outcome] += 1
                passed = time.monotonic() - start
                if trial.failure and passed < options.seconds:
                    count.add(trial, loop.steps if isinstance(loop, PeerLoop) else _steps_of(trial.specimen))
                    found |= dict.fromkeys(count.bugs - found.keys(), passed)
    lines = [f"{arm}, seed {seed}: {len(count.bugs)} bugs; {dict(outcomes)}"]
    lines += [
        f"  {passed:5.0f} s  {group.target}: {group.title[:150]} ({count.hits[group]} hits)"
        for group, passed in found.items()
    ]
    print("\n".join(lines), flush=True)
    return list(found.values())


def _take_a_core(cores: "multiprocessing.SimpleQueue[int]") -> None:
    os.sched_setaffinity(0, {cores.get()})


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.bugs", description=__doc__)
    parser.add_argument("--peer", type=Path, help="a spirv-fuzz binary")
    parser.add_argument("--seconds", type=float, default=2400, help="of one core, for each run")
    parser.add_argument("--early", type=float, default=400, help="also count the bugs after these seconds")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--arms", default="88,feedback,all,peer")
    options = parser.parse_args()
    shaders = corpora.read_all(["stable", "bundled"], Tools())
    members = [
        Original(n, s) for n, s in shaders.items() if Path(n).stem not in _LEFT_OUT and len(s.subjects) == 1
    ]
    arms = [arm for arm in options.arms.split(",") if options.peer or arm != "peer"]
    context = multiprocessing.get_context("fork")
    cores: multiprocessing.SimpleQueue[int] = context.SimpleQueue()
    for core in os.sched_getaffinity(0):
        cores.put(core)
    with scratch_folder() as scratch:
        with Targets(Config()) as targets:
            for member, name in itertools.product(members, _TARGETS):
                Qualifications(default_folder(), scratch)(member, targets[name])
        runs = [
            (arm, seed, members, options, scratch) for seed in range(1, options.seeds + 1) for arm in arms
        ]
        with context.Pool(len(os.sched_getaffinity(0)), _take_a_core, (cores,)) as pool:
            times = pool.starmap(hunt, runs, chunksize=1)
    for limit in sorted({min(options.early, options.seconds), options.seconds}):
        for n, arm in enumerate(arms):
            counts = [sum(passed < limit for passed in run) for run in times[n :: len(arms)]]
            print(f"{arm}, in {limit:.0f} s: {counts}, {statistics.mean(counts):.1f} on average")


if __name__ == "__main__":
    main()
