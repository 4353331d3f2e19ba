"""Holds generated programs to a validator and to drivers, and measures how fast they are checked."""

import argparse
import dataclasses
import math
import time
from collections import Counter, deque
from collections.abc import Collection, Iterator
from pathlib import Path

from bench.makers import children_seconds
from fuzzcore import FuzzerFaultError, Settings, fuzz
from fuzzcore.generator.features import ANY_DEVICE
from fuzzcore.generator.policy import Policy, Wishes, policy_for
from fuzzcore.interpreter.values import Cause
from fuzzcore.settings import ADDABLE_CAPABILITIES
from harness.model.shader import Shader
from harness.oracle.memory import default_folder
from harness.oracle.qualification import GENERATED
from harness.reference.expecting import wrong_spots
from harness.reference.interpretation import STEPS, interpret
from harness.system.config import Tools, load_config
from harness.system.validator import validate
from harness.targets.base import Target
from harness.targets.registry import Targets
from harness.trials.generated import generate_and_judge, generated_shader
from harness.trials.loop import TrialLoop
from harness.trials.sources import Originals, trial_seed
from harness.trials.survey import Survey, policy_of, summary_of
from harness.trials.surveying import advance
from harness.trials.surveys import Surveys

_SECONDS = 20
_DONORS = 3


def _seeds(options: argparse.Namespace) -> range:
    return range(options.seed, options.seed + options.count)


def _policy(targets: Targets, target: Target) -> Policy:
    """That of a hunt."""
    return policy_of(target, Surveys(default_folder()).finished(target, targets.tools), Wishes())


def _faults_in(shader: Shader, tools: Tools, is_rewritten: bool) -> Iterator[tuple[str, str]]:
    for code in [shader.code] if is_rewritten else shader.codes.values():
        found = validate(tools, code.spirv)
        if found.error or found.unchecked:
            yield "INVALID", found.error or found.unchecked
            return
    if not is_rewritten:
        return
    # Only the typical way through the code can be called undefined.
    run = interpret(shader, is_thorough=False, steps=4 * STEPS)
    doubt = run.gravest(shader.results)
    if doubt and doubt.cause == Cause.UNDEFINED:
        yield "UNDEFINED", str(doubt)
    elif run.failed:
        yield "CHANGED", run.failed[0]
    elif run.stop or run.unsure:
        yield "cannot tell", str(run.stop or run.unsure[0])


def validity(targets: Targets, options: argparse.Namespace) -> Counter[str]:
    """One in ten is rewritten, with earlier programs as donors. One in five has no optional feature."""
    tools = dataclasses.replace(targets.tools, validator=options.validator or targets.tools.validator)
    tally, donors = Counter[str](), deque[bytes](maxlen=_DONORS)
    everything = policy_for(ANY_DEVICE, raised={"results.texel_buffer": 50})
    for seed in _seeds(options):
        is_rewritten, has_features = seed % 10 == 1, seed % 5 != 0
        settings = Settings(capabilities=ADDABLE_CAPABILITIES if has_features else ())
        try:
            policy = everything if has_features else policy_for()
            shader = generated_shader(seed, policy.for_the_interpreter() if is_rewritten else policy)
            original = shader.code
            if is_rewritten:
                variant = fuzz(original.spirv, seed, settings, uniforms=original.uniforms, donors=donors)
                shader = shader.with_spirv(variant.spirv)
            donors.append(original.spirv)
            faults = list(_faults_in(shader, tools, is_rewritten))
        except FuzzerFaultError as error:
            faults = [("FAULT", str(error))]
        for kind, text in faults:
            print(f"{kind}: seed {seed}: {text}"[:400], flush=True)
        tally[faults[0][0] if faults else "rewritten" if is_rewritten else "bare"] += 1
    return tally


def _outcome(target: Target, shader: Shader) -> tuple[str, Collection[tuple[str, int]]]:
    """How it failed, if it did, and the wrong places."""
    result = target.run(shader, _SECONDS)
    if result.status != "ok":
        return f"{result.status}: {result.message}"[:200], ()
    spots = wrong_spots(shader, result.buffers or {})
    return f"{len(spots)} wrong: {result.failed[0]}" if spots else "", {(s.name, s.number) for s in spots}


def drivers(targets: Targets, options: argparse.Namespace) -> Counter[str]:
    """The targets take turns to say which features a program may have. Each failure is put to the others."""
    tally, chosen = Counter[str](), [targets[name] for name in options.target]
    for seed in _seeds(options):
        target = chosen[seed % len(chosen)]
        shader = generated_shader(seed, policy_for((target.driver or target).features))
        failure, places = _outcome(target, shader)
        if not failure:
            tally["passed"] += 1
            continue
        others = {other.name: _outcome(other, shader) for other in chosen if other is not target}
        able = {name: found for name, found in others.items() if not found[0].startswith("unsupported")}
        agreeing = [name for name, (_, theirs) in able.items() if any(p in theirs for p in places)]
        opinions = f"wrong there too: {', '.join(agreeing) or 'none'} of {len(able)}"
        print(f"seed {seed} on {target.name}: {failure}; {opinions}", flush=True)
        tally["ALL AGAINST US" if able and len(agreeing) == len(able) else f"failed on {target.name}"] += 1
    return tally


def speed(targets: Targets, options: argparse.Namespace) -> Counter[str]:
    """An expression counts if it is stored and has bounds. It is one value in each invocation."""
    target, tally = targets[options.target[0]], Counter[str]()
    policy = _policy(targets, target)
    target.close()
    our_start, their_start = time.process_time(), children_seconds()
    for seed in _seeds(options):
        shader, expressions, values = generate_and_judge(seed, policy)
        status = (
            target.run(shader, _SECONDS).status
            if validate(targets.tools, shader.code.spirv).is_valid
            else "INVALID"
        )
        tally.update({status: 1} | ({"expressions": expressions, "values": values} if status == "ok" else {}))
        tally["with 32 or more invocations"] += "invocations.many" in shader.features
    # A child's time is counted once it has ended.
    target.close()
    ours, theirs = time.process_time() - our_start, children_seconds() - their_start
    print(f"{ours:.1f} CPU-seconds to generate, and {theirs:.1f} in the validator, the runner and the driver")
    print(
        ", ".join(f"{tally[what] / (ours + theirs):.0f} {what}" for what in ("expressions", "values")),
        "a CPU-second",
    )
    return tally


def compared(targets: Targets, options: argparse.Namespace) -> Counter[str]:
    """The share of a hunt's generated trials whose results reach a comparison, in each way of each target."""
    tally = Counter[str]()
    for target in (targets[name] for name in options.target):
        found = Surveys(default_folder()).finished(target, targets.tools)
        settings = Settings(capabilities=targets.common_capabilities([target.name]))
        for way in (way for way in target.ways if way.runs_shaders):
            loop = TrialLoop(Originals([], options.seed, 100), settings, targets, lambda *_: GENERATED)
            policy, own = policy_of(way, found, Wishes()), Counter[str]()
            for number in range(options.count):
                made = loop.generated(number, trial_seed(options.seed, number), policy)
                result = (
                    None if made.fault else way.run(made.original.shader.with_spirv(made.spirv), _SECONDS)
                )
                own["FAULT" if result is None else "compared" if result.is_checked else result.status] += 1
            print(
                f"{target.name} {way.way}: {own['compared'] / options.count:.0%} of {dict(own)}", flush=True
            )
            tally += own
    return tally


def survey(targets: Targets, options: argparse.Namespace) -> Counter[str]:
    """It is done afresh, whatever is stored."""
    target, found = targets[options.target[0]], Survey()
    our_start, their_start = time.process_time(), children_seconds()
    advance(found, target, targets.tools, math.inf)
    target.close()
    seconds = time.process_time() - our_start + children_seconds() - their_start
    for name in found.having("refused", "wrong"):
        print(f"{name}: {found.answers[name].reason}"[:200])
    print(f"{summary_of(found.counts)}, in {seconds:.1f} CPU-seconds and {found.seconds:.1f} by the clock")
    return Counter(case.failure.kind for case in found.cases)


def main() -> None:
    runs = {"validity": validity, "drivers": drivers, "speed": speed, "compared": compared, "survey": survey}
    parser = argparse.ArgumentParser(prog="python -m bench.generated", description=__doc__)
    parser.add_argument("what", choices=runs)
    parser.add_argument("--seed", type=int, default=0, help="the first")
    parser.add_argument("--count", type=int, default=500, help="programs")
    parser.add_argument("--validator", help="another spirv-val")
    parser.add_argument("--config", type=Path)
    parser.add_argument(
        "--target", nargs="+", default=["lavapipe", "swiftshader"], help="speed and survey take the first"
    )
    options = parser.parse_args()
    with Targets(load_config(options.config)) as targets:
        tally = runs[options.what](targets, options)
    print(dict(tally))
    raise SystemExit(any(kind.isupper() for kind in tally))


if __name__ == "__main__":
    main()
