"""How fast variants are made and tried: beside itself, which should give 1.0, and beside other fuzzers."""

import argparse
import contextlib
import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from bench.makers import TODAY, Made, Maker, Peer, checkout, children_seconds
from fuzzcore import Settings, catalogue, fuzz
from fuzzcore.reduction.modules import instruction_count
from harness.model.shader import Code
from harness.oracle.qualification import qualify
from harness.system.config import Config, Tools
from harness.system.tools import scratch_folder
from harness.system.validator import validate
from harness.targets.registry import Targets
from harness.trials.sources import Original
from tests.support import corpora

#: The variants that a maker finished, by their numbers. Each shader has one in turn.
Variants = dict[int, Made]


def timed(sides: Sequence[tuple[Maker, Sequence[Code]]], count: int) -> list[Variants]:
    """The sides take turns, so that a noisy machine slows all alike. None is charged for its overhead."""
    overheads = [[min(maker.overhead(code) for _ in range(7)) for code in codes] for maker, codes in sides]
    found: list[Variants] = [{} for _ in sides]
    for number in range(count):
        for own, overhead, (maker, codes) in zip(found, overheads, sides, strict=True):
            turn = number % len(codes)
            if made := maker.fuzz(codes[turn], 1 + number):
                own[number] = made._replace(seconds=made.seconds - overhead[turn])
    return found


def rate(variants: Sequence[Made]) -> float:
    return sum(len(v.kinds) for v in variants) / sum(v.seconds for v in variants)


def describe(name: str, variants: Sequence[Made]) -> None:
    declaring = {
        k for k, t in catalogue.transformations().items() if catalogue.describe(t)["family"] == "declarations"
    }
    median, kinds = statistics.median(v.seconds for v in variants), [k for v in variants for k in v.kinds]
    shares = [sum(k in declaring for k in v.kinds) / len(v.kinds) for v in variants if v.kinds]
    print(
        f"{name}: {len(variants)} variants, {rate(variants):.0f} steps per CPU-second, "
        f"{statistics.median(len(v.kinds) / v.seconds for v in variants):.0f} in the median variant; "
        f"median {statistics.median(len(v.kinds) for v in variants):.0f} steps "
        f"of {statistics.median(len(set(v.kinds)) for v in variants):.0f} kinds in {1000 * median:.0f} ms; "
        f"declarations {sum(k in declaring for k in kinds) / len(kinds):.0%} of all steps, "
        f"{statistics.median(shares):.0%} at the median; "
        f"slowest {max(v.seconds for v in variants) / median:.0f} times the median",
        flush=True,
    )


def scaling(codes: Sequence[Code], donors: Sequence[bytes], count: int) -> None:
    def grown(code: Code) -> Code:
        """A variant of a variant, and so on."""
        spirv, seeds = code.spirv, itertools.count()
        while instruction_count(spirv) < 10 * instruction_count(code.spirv):
            spirv = fuzz(spirv, next(seeds), uniforms=code.uniforms, donors=donors).spirv
        return Code(spirv, code.uniforms)

    most = 10 * Settings.max_transformations
    with checkout(TODAY, donors) as usual, checkout(TODAY, donors, max_transformations=most) as long:
        sides = [(usual, codes), (long, codes), (usual, [grown(code) for code in codes])]
        base, *others = (list(variants.values()) for variants in timed(sides, count))
    for what, variants in zip(("ten times the steps", "a module ten times the size"), others, strict=True):
        steps = statistics.median(len(v.kinds) for v in variants)
        print(f"a step costs {rate(base) / rate(variants):.2f} times as much with {what} ({steps:.0f} steps)")


def whole_trials(originals: Sequence[Original], made: dict[str, Variants]) -> None:
    """Make, validate, run, compare. Each side has one runner for all its trials."""
    with Targets(Config()) as targets:
        target = targets["swiftshader"]
        qualified = [(original.shader, qualify(original.shader, target)) for original in originals]
        judges = [found.judge(shader, target, targets.tools) for shader, found in qualified]
        target.close()
        for name, variants in made.items():
            start = time.process_time() + children_seconds()
            for number, variant in variants.items():
                if not validate(targets.tools, variant.spirv).error:
                    judges[number % len(judges)].failure(variant.spirv)
            target.close()
            seconds = time.process_time() + children_seconds() - start
            seconds += sum(variant.seconds for variant in variants.values())
            print(f"{name}: {len(variants) / seconds:.2f} whole trials per CPU-second", flush=True)


def start_up(code: Code, folder: Path) -> None:
    (folder / "shader.spv").write_bytes(code.spirv)
    words = ["fuzz", str(folder / "shader.spv"), "--max-transformations", "0", "-o", str(folder)]
    seconds = []
    environment = {
        name: value for name, value in corpora.ENVIRONMENT.items() if name != "PYTHONDONTWRITEBYTECODE"
    }
    for _ in range(11):
        start = time.monotonic()
        subprocess.run(
            [sys.executable, "-m", "cli", *words], env=environment, capture_output=True, check=True
        )
        seconds.append(time.monotonic() - start)
    print(f"shadefuzz fuzz, with no steps to make: {statistics.median(seconds):.2f} s")


def main() -> None:
    parts = ("variants", "scaling", "trials", "start")
    parser = argparse.ArgumentParser(prog="python -m bench.speed", description=__doc__)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--peer", type=Path, help="a spirv-fuzz binary")
    parser.add_argument("--release", type=Path, help="a checkout of another version of shadefuzz")
    parser.add_argument("--variants", type=int, default=2000, help="the other parts use fewer, in proportion")
    options = parser.parse_args()
    originals = [Original(*item) for item in corpora.read_all(["stable"], Tools()).items()]
    donors = [shader.code.spirv for shader in corpora.read_all(["jobs"], Tools()).values()]
    codes, wanted = [original.shader.code for original in originals], options.only or parts
    with scratch_folder() as scratch, contextlib.ExitStack() as stack:
        folders = {"shadefuzz": TODAY, "shadefuzz again": TODAY, "the release": options.release}
        makers: dict[str, Maker] = {
            name: stack.enter_context(checkout(folder, donors)) for name, folder in folders.items() if folder
        }
        if options.peer:
            makers["spirv-fuzz"] = Peer(options.peer, donors, scratch, timeout=20)

        def race(count: int) -> dict[str, Variants]:
            return dict(zip(makers, timed([(maker, codes) for maker in makers.values()], count), strict=True))

        if "variants" in wanted:
            for name, variants in race(options.variants).items():
                describe(name, list(variants.values()))
        if "scaling" in wanted:
            scaling(codes, donors, options.variants // 20)
        if "trials" in wanted:
            whole_trials(originals, race(options.variants // 10))
        if "start" in wanted:
            start_up(codes[0], scratch)


if __name__ == "__main__":
    main()
