"""Runs generated programs and the public scripts under the validation layers, synchronisation included.

Any message of theirs is a fault of our runner, or a shader that it should have refused, and exits 1.
"""

import argparse
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fuzzcore import InputError
from harness.model.shader import Shader
from harness.readers.inputs import read_shader
from harness.system.config import Config, Tools
from harness.targets.registry import Targets
from harness.targets.vulkan import VulkanTarget
from harness.trials.generated import generated_shader
from tests.support import corpora, hardware

_MESSAGE = re.compile(r"Validation Error: \[ (\S+) \].*?MessageID = \w+ \| (.*)")
#: A software driver that says that it is a GPU, so that its work is cut into slices.
_STAND_IN = "stand-in"


def scripts(names: list[str]) -> Iterator[tuple[Path, Shader]]:
    for path in corpora.paths_of(names):
        try:
            yield path, read_shader(path, Tools(), corpora.PUBLIC)
        except InputError:
            continue


def validated(name: str, targets: Targets) -> VulkanTarget:
    plain = targets["lavapipe" if name == _STAND_IN else name]
    assert isinstance(plain, VulkanTarget)
    env = {**plain.env, **hardware.VALIDATION, **(hardware.environment() if name == _STAND_IN else {})}
    target = VulkanTarget(name, plain.icd, plain.device, env, plain.mode)
    if not any("khronos_validation" in library for library in target.greeting["libraries"]):
        raise SystemExit("the validation layers are not installed")
    return target


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500, help="generated programs on each target")
    parser.add_argument("--target", nargs="+", default=["swiftshader", _STAND_IN, "radv-navi21"])
    parser.add_argument("--scripts", nargs="*", default=["amber-cts", "amber-cases", "vkrunner"])
    arguments = parser.parse_args()
    with Targets(Config()) as found:
        targets = [validated(name, found) for name in arguments.target]
    tally, errors = Counter[tuple[str, str, str]](), 0

    def run(target: VulkanTarget, kind: str, name: str, shader: Shader) -> int:
        result = target.run(shader, 60)
        messages = dict(_MESSAGE.findall(result.output))
        tally[target.name, kind, "validation error" if messages else result.status] += 1
        if result.status not in ("ok", "unsupported"):
            print(
                f"{target.name}: {name}: {result.status}: {result.message} {result.output[-200:]}", flush=True
            )
        for rule, text in messages.items():
            print(f"{target.name}: {name}: {rule}: {text[:300]}", flush=True)
        return len(messages)

    for target in targets:
        for seed in range(arguments.count):
            errors += run(target, "generated", f"seed {seed}", generated_shader(seed, target.build.features))
    for path, shader in scripts(arguments.scripts):
        errors += sum(run(target, "scripts", "/".join(path.parts[-2:]), shader) for target in targets)
    for target in targets:
        target.close()
    for key, count in sorted(tally.items()):
        print(*key, count, sep="\t")
    raise SystemExit(bool(errors))


if __name__ == "__main__":
    main()
