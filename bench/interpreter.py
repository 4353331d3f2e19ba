"""Holds the interpreter to a driver and to scripts' expectations, and variants to the interpreter."""

import argparse
import itertools
from collections import Counter

from fuzzcore import Settings, fuzz
from fuzzcore.interpreter.values import Cause
from harness.model.shader import Shader
from harness.reference.interpretation import OWN_FAULT
from harness.system.config import Config, Tools
from harness.targets.registry import REFERENCE, Targets
from tests.support import corpora
from tests.support.spots import lawful_spots


def against_driver(shaders: dict[str, Shader], targets: Targets, options: argparse.Namespace) -> Counter[str]:
    tally = Counter[str]()
    for name, shader in shaders.items():
        result, own, notes = targets[options.target].run(shader, 60), Counter[str](), {}
        for spot, lawful, doubt in lawful_spots(shader, options.count) if result.buffers else ():
            assert result.buffers
            actual = result.buffers[spot.name]
            verdict = (
                "DISAGREES" if lawful and not lawful.admits(actual) else "cannot tell" if doubt else "agrees"
            )
            if verdict == "cannot tell" and lawful and lawful.is_typically(actual):
                verdict = "agrees, with no bound"
            verdict = "BUG" if OWN_FAULT in doubt else verdict
            own[verdict] += 1
            notes[verdict] = doubt or f"{spot} must be {lawful}, and is {spot.shown(actual)}"
        print(name, dict(own) or result.status, *(v for k, v in notes.items() if k != "agrees"), flush=True)
        tally += own
    return tally


def against_scripts(
    shaders: dict[str, Shader], targets: Targets, options: argparse.Namespace
) -> Counter[str]:
    """The scripts of compute shaders alone that a software driver passes."""
    tally = Counter[str]()
    for name, shader in shaders.items():
        results = (targets[driver].run(shader, 60) for driver in ("swiftshader", "lavapipe"))
        if any(run.draw for run in shader.runs) or not any(r.passed and not r.failed for r in results):
            continue
        result = targets[REFERENCE].run(shader, 60)
        verdict = {"ok": "meets them", "unsupported": "cannot tell", "error": "undefined"}[result.status]
        verdict = "WRONG" if result.failed else verdict
        if verdict != "meets them":
            print(f"{verdict}: {name}: {result.message} {result.failed[:1]}"[:400], flush=True)
        tally[verdict] += 1
    return tally


def variants(shaders: dict[str, Shader], targets: Targets, options: argparse.Namespace) -> Counter[str]:
    """At one pixel each. This finds undefined behaviour of ours that no driver happens to show."""
    tally, donors = Counter[str](), [shader.code.spirv for shader in shaders.values()]
    settings = Settings(capabilities=targets[options.target].capabilities)
    for seed, (name, shader) in zip(range(options.count), itertools.cycle(shaders.items()), strict=False):
        made = fuzz(shader.code.spirv, seed, settings, uniforms=shader.code.uniforms, donors=donors)
        verdicts = {"same": ""}
        pairs = zip(*(lawful_spots(s, 1, seed) for s in (shader, shader.with_spirv(made.spirv))), strict=True)
        for (spot, before, old), (_, after, new) in pairs:
            if new.startswith(Cause.UNDEFINED.name) and not old.startswith(Cause.UNDEFINED.name):
                verdicts["UNDEFINED"] = new
            elif before and after and not before.meets(after):
                verdicts["CHANGED"] = f"{spot} was {before} and is {after}"
            elif new and not old:
                verdicts["cannot tell"] = new
        verdict = min(verdicts)
        if verdict != "same":
            print(f"{verdict}: {name} seed {seed}: {verdicts[verdict]}"[:300], flush=True)
        tally[verdict] += 1
    return tally


def main() -> None:
    checks = {"driver": against_driver, "scripts": against_scripts, "variants": variants}
    parser = argparse.ArgumentParser(prog="python -m bench.interpreter", description=__doc__)
    parser.add_argument("what", choices=checks)
    parser.add_argument("sets", nargs="+", help=f"files, folders, or any of {', '.join(corpora.SETS)}")
    parser.add_argument("--count", type=int, default=32, help="pixels of each shader, or variants in all")
    parser.add_argument("--target", default="swiftshader")
    options = parser.parse_args()
    with Targets(Config()) as targets:
        tally = checks[options.what](corpora.read_all(options.sets, Tools()), targets, options)
    print(dict(tally))
    raise SystemExit(any(verdict.isupper() for verdict in tally))


if __name__ == "__main__":
    main()
