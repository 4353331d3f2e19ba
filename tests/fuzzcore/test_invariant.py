"""Any subset of a log gives a valid module with the original's result."""

import functools
import os
import subprocess
import sys

import pytest

from fuzzcore import Log, Settings, catalogue, fuzz, replay
from fuzzcore.rng import Rng
from fuzzcore.settings import SUBGROUP_CAPABILITIES
from fuzzcore.transformation import Transformation
from harness.oracle.preparing import cropped
from harness.readers.modules import from_glsl
from harness.readers.pipelines.building import build_shader
from harness.readers.pipelines.parts import Part, Parts
from harness.system.config import Tools
from tests.support.corpora import CHECKOUT
from tests.support.modules import donors, own_shaders
from tests.support.stages import in_version_1_3
from tests.support.tools import complaint

SEEDS = 4
#: Those that both software drivers have.
CAPABILITIES = tuple(name for name in SUBGROUP_CAPABILITIES if name != "GroupNonUniformClustered")
#: It has no float, so that there is a float type to add.
INTEGERS_ONLY = "#version 450\nlayout(local_size_x = 1) in;\nshared uint x;\nvoid main() { x = 1u; }\n"


@functools.cache
def samples():
    integers = build_shader(Parts(Tools(), {"s": Part.of(from_glsl(Tools(), INTEGERS_ONLY, "comp"))}, "s"))
    shaders = own_shaders() | {"integers": integers, "types alone": integers}
    found = []
    for n, (name, whole) in enumerate(shaders.items()):
        for seed in range(n * SEEDS, (n + 1) * SEEDS):
            shader = in_version_1_3(whole.for_seed(seed)) if seed % 4 >= 2 else whole.for_seed(seed)
            settings = Settings(all_passes=seed % 2 == 0, capabilities=CAPABILITIES)
            if name == "types alone":
                # Most other passes declare the boolean type within their own steps, and get there first.
                settings = Settings(passes=("add_composite_types",), max_transformations=40)
            variant = fuzz(shader.code.spirv, seed, settings, uniforms=shader.code.uniforms, donors=donors())
            rng = Rng(seed)
            subset = variant.log.with_steps(step for step in variant.log.steps if rng.percent(70 + seed % 25))
            found.append(
                (
                    f"{name} seed {seed}",
                    shader,
                    variant,
                    replay(shader.code.spirv, subset, uniforms=shader.code.uniforms),
                )
            )
    return found


def never_applied(logs):
    return set(catalogue.transformations()) - {kind for log in logs for kind in log.kinds}


def test_every_kind_is_applied_in_a_subset():
    assert never_applied(subset.log for *_, subset in samples()) == set()


def test_a_kind_that_no_pass_applies_is_noticed(monkeypatch):
    monkeypatch.setitem(catalogue.transformations(), "forgotten", Transformation)
    assert "forgotten" in never_applied(subset.log for *_, subset in samples())


def test_variants_and_subsets_are_valid():
    for name, _, variant, subset in samples():
        assert complaint(variant.spirv) == "", name
        assert complaint(subset.spirv) == "", name


def test_a_log_replays_to_the_same_bytes():
    for name, shader, variant, subset in samples()[::3]:
        for made in (variant, subset):
            again = replay(
                shader.code.spirv, Log.from_bytes(made.log.to_bytes()), uniforms=shader.code.uniforms
            )
            assert (again.spirv, again.skipped) == (made.spirv, ()), name


def without_debug_info(shader):
    """SwiftShader crashes on it, and has to be heard where lavapipe goes wrong."""
    if b"NonSemantic." not in shader.code.spirv:
        return shader
    command = ["spirv-opt", "--skip-validation", "--strip-nonsemantic", "-", "-o", "-"]
    return shader.with_spirv(subprocess.check_output(command, input=shader.code.spirv))


def test_subsets_give_the_result_of_the_original(targets):
    """Each driver has bugs that such variants find, so a difference counts when both show one."""
    compared = 0
    for name, whole, _, subset in samples():
        shader, verdicts = cropped(whole, (48, 48)) if whole.may_crop else whole, []
        for driver in ("lavapipe",) if "merge_is_loop_header" in name else ("swiftshader", "lavapipe"):
            original = targets[driver].run(without_debug_info(shader), 60)
            if original.status == "ok":
                changed = targets[driver].run(without_debug_info(shader.with_spirv(subset.spirv)), 20)
                verdicts.append(changed.buffers == original.buffers)
                if verdicts[-1]:
                    break
        assert any(verdicts), name
        compared += 1
    assert compared > 100


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_another_process_makes_and_replays_the_same_bytes(tmp_path, hash_seed):
    _, shader, *_ = samples()[0]
    variant = fuzz(shader.code.spirv, 5, Settings(all_passes=True))
    (tmp_path / "in").write_bytes(shader.code.spirv)
    (tmp_path / "log").write_bytes(variant.log.to_bytes())
    program = (
        "import fuzzcore as f, sys; original, log = (open(name, 'rb').read() for name in sys.argv[1:]);"
        "made = f.fuzz(original, 5, f.Settings(all_passes=True)), f.replay(original, f.Log.from_bytes(log));"
        "sys.stdout.buffer.write(made[0].spirv + made[1].spirv)"
    )
    # With -S there is nothing but the standard library to import.
    command, env = (
        [sys.executable, "-S", "-c", program, tmp_path / "in", tmp_path / "log"],
        {"PYTHONHASHSEED": hash_seed},
    )
    assert subprocess.check_output(command, cwd=CHECKOUT, env=os.environ | env) == 2 * variant.spirv
