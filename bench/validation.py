"""Runs generated programs, scripts and fossils under the validation layers, synchronisation included.

Any message of theirs is a fault of our runner, or a shader that it should have refused, and exits 1.
"""

import argparse
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from fuzzcore import InputError, fuzz
from fuzzcore.generator.policy import policy_for
from harness.model.shader import Shader
from harness.oracle.preparing import compile_only
from harness.readers.corpus import Reading, read_corpus
from harness.readers.inputs import read_shader
from harness.system.config import Config, Tools, load_config
from harness.system.config_schema import validated
from harness.system.validator import validate
from harness.targets.base import Target
from harness.targets.registry import Targets
from harness.trials.generated import generated_shader
from tests.support import corpora, hardware

_MESSAGE = re.compile(r"Validation Error: \[ (\S+) \].*?MessageID = \w+\s+(?:\| )?(.*)")
#: Older layers have the first number.
_AFTER_FOLDING = {f"VUID-VkPipelineShaderStageCreateInfo-pSpecializationInfo-{n}" for n in ("06719", "06849")}
#: A software driver that says that it is a GPU, so that its work is cut into slices.
_STAND_IN = "stand-in"


def scripts(names: list[str]) -> Iterator[tuple[Path, Shader]]:
    for path in corpora.paths_of(names):
        try:
            yield path, read_shader(path, Tools(), corpora.PUBLIC)
        except InputError:
            continue


def fossils() -> Iterator[tuple[str, Shader]]:
    """Each pipeline as it is, and with a variant of each of its stages."""
    for seed, entry in enumerate(read_corpus(corpora.PUBLIC / "fossils", Reading(Tools()))):
        if entry.shader:
            shader = entry.shader if entry.shader.mode == "run" else compile_only(entry.shader)
            yield entry.name, shader
            for stage in map(shader.about, shader.subjects):
                variant = fuzz(stage.code.spirv, seed, uniforms=stage.code.uniforms)
                yield f"{entry.name}, {stage.subject}, seed {seed}", stage.with_spirv(variant.spirv)
        elif entry.name != "LICENSE.md":
            print(f"refused: {entry.name}: {entry.refusal or entry.remark}"[:300], flush=True)


def with_layers(names: list[str], config: Config) -> Config:
    configs = {}
    with Targets(config) as targets:
        for name in names:
            plain = targets["lavapipe" if name == _STAND_IN else name]
            (table,) = tomllib.loads(plain.config_text())["targets"].values()
            env = {
                **plain.env,
                **hardware.VALIDATION,
                **(hardware.environment() if name == _STAND_IN else {}),
            }
            configs[name] = table | {"env": env}
    return Config(config.tools, {**config.targets, **validated({"targets": configs}, Path()).targets})


def _is_broken_by_folding(spirv: bytes, targets: Targets) -> bool:
    """The layers fold specialisation constants with spirv-opt, and then validate what that made."""
    passes = ("--freeze-spec-const", "--fold-spec-const-op-composite")
    status = targets["spirv-opt"].translate(spirv, 60, passes).result.status
    return validate(targets.tools, spirv).is_valid and status == "invalid_output"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=500, help="generated programs on each target")
    parser.add_argument("--target", nargs="+", default=["swiftshader", _STAND_IN, "radv-navi21"])
    parser.add_argument("--scripts", nargs="*", default=["amber-cts", "amber-cases", "vkrunner"])
    parser.add_argument("--fossils", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--config", type=Path, help="more drivers, which may set VK_LAYER_PATH")
    arguments = parser.parse_args()
    found = Targets(with_layers(arguments.target, load_config(arguments.config)))
    targets = [found[name] for name in arguments.target]
    if not all(any("khronos_validation" in name for name in target.libraries) for target in targets):
        raise SystemExit("the validation layers are not installed")
    tally, errors = Counter[tuple[str, str, str]](), 0

    def run(target: Target, kind: str, name: str, shader: Shader) -> int:
        result = target.run(shader, 60)
        messages = dict(_MESSAGE.findall(result.output))
        outcome: str = result.status
        if messages.keys() & _AFTER_FOLDING and _is_broken_by_folding(shader.code.spirv, found):
            messages = {rule: text for rule, text in messages.items() if rule not in _AFTER_FOLDING}
            outcome = "valid, but broken by the layers' own spirv-opt"
        tally[target.name, kind, "validation error" if messages else outcome] += 1
        if result.status not in ("ok", "unsupported"):
            print(
                f"{target.name}: {name}: {result.status}: {result.message} {result.output[-200:]}", flush=True
            )
        for rule, text in messages.items():
            print(f"{target.name}: {name}: {rule}: {text[:300]}", flush=True)
        return len(messages)

    for target in targets:
        for seed in range(arguments.count):
            errors += run(
                target, "generated", f"seed {seed}", generated_shader(seed, policy_for(target.features))
            )
    for path, shader in scripts(arguments.scripts):
        errors += sum(run(target, "scripts", "/".join(path.parts[-2:]), shader) for target in targets)
    for name, shader in fossils() if arguments.fossils else ():
        errors += sum(run(target, "fossils", name, shader) for target in targets)
    found.close()
    for key, count in sorted(tally.items()):
        print(*key, count, sep="\t")
    raise SystemExit(bool(errors))


if __name__ == "__main__":
    main()
