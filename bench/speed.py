"""How fast variants are made and tried, beside spirv-fuzz if a binary of it is given."""

import argparse
import itertools
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from bench.peer import Peer, cpu_seconds
from fuzzcore import Settings, catalogue, fuzz
from fuzzcore.reduction.reducer import instruction_count
from harness.model.shader import Code
from harness.oracle.judge import Judge
from harness.oracle.qualification import qualify
from harness.system.config import Config, Tools
from harness.system.tools import scratch_folder
from harness.system.validator import validate
from harness.targets.registry import Targets
from harness.trials.sources import Original
from tests.support import corpora

#: Gives a variant's module and the kind of each step, or None if it fails.
Maker = Callable[[Code, int], tuple[bytes, list[str]] | None]


class Timed(NamedTuple):
    seconds: float
    kinds: list[str]


def ours(donors: Sequence[bytes], settings: Settings | None = None) -> Maker:
    def make(code: Code, seed: int) -> tuple[bytes, list[str]]:
        variant = fuzz(code.spirv, seed, settings, uniforms=code.uniforms, donors=donors)
        variant.log.to_bytes()
        return variant.spirv, variant.log.kinds

    return make


def theirs(peer: Peer) -> Maker:
    return lambda code, seed: (made.spirv, made.kinds) if (made := peer.fuzz(code, seed)) else None


def timed(makers: Sequence[Maker], codes: Sequence[Code], count: int) -> list[list[Timed]]:
    """The makers take turns, so that a noisy machine slows all alike. What fails is left out."""
    found: list[list[Timed]] = [[] for _ in makers]
    for number, code in zip(range(count), itertools.cycle(codes), strict=False):
        for own, make in zip(found, makers, strict=True):
            start = cpu_seconds()
            if made := make(code, 1 + number):
                own.append(Timed(cpu_seconds() - start, made[1]))
    return found


def rate(variants: Sequence[Timed]) -> float:
    return sum(len(v.kinds) for v in variants) / sum(v.seconds for v in variants)


def describe(name: str, variants: Sequence[Timed]) -> None:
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

    usual, large = ours(donors), {code: grown(code) for code in codes}
    long = ours(donors, Settings(max_transformations=10 * Settings.max_transformations))
    base, *others = timed([usual, long, lambda code, seed: usual(large[code], seed)], codes, count)
    for what, variants in zip(("ten times the steps", "a module ten times the size"), others, strict=True):
        steps = statistics.median(len(v.kinds) for v in variants)
        print(f"a step costs {rate(base) / rate(variants):.2f} times as much with {what} ({steps:.0f} steps)")


def whole_trials(originals: Sequence[Original], makers: dict[str, Maker], count: int) -> None:
    """Make, validate, run, compare. Each side has a warm runner."""
    with Targets(Config()) as targets:
        target = targets["swiftshader"]
        qualified = [(original.shader, qualify(original.shader, target)) for original in originals]
        judges = [Judge(target, found.prepare(shader), found) for shader, found in qualified]
        target.close()
        for name, make in makers.items():
            start = cpu_seconds()
            for number, judge in zip(range(count), itertools.cycle(judges), strict=False):
                made = make(judge.shader.code, 1 + number)
                if made and not validate(targets.tools, made[0]).error:
                    judge.failure(made[0])
            target.close()
            print(f"{name}: {count / (cpu_seconds() - start):.2f} whole trials per CPU-second", flush=True)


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
    parser.add_argument("--variants", type=int, default=2000, help="the other parts use fewer, in proportion")
    options = parser.parse_args()
    originals = [Original(*item) for item in corpora.read_all(["stable"], Tools()).items()]
    donors = [shader.code.spirv for shader in corpora.read_all(["jobs"], Tools()).values()]
    codes, wanted = [original.shader.code for original in originals], options.only or parts
    with scratch_folder() as scratch:
        makers = {"shadefuzz": ours(donors)}
        makers |= {"spirv-fuzz": theirs(Peer(options.peer, donors, scratch))} if options.peer else {}
        if "variants" in wanted:
            for name, variants in zip(
                makers, timed(list(makers.values()), codes, options.variants), strict=True
            ):
                describe(name, variants)
        if "scaling" in wanted:
            scaling(codes, donors, options.variants // 20)
        if "trials" in wanted:
            whole_trials(originals, makers, options.variants // 10)
        if "start" in wanted:
            start_up(codes[0], scratch)


if __name__ == "__main__":
    main()
