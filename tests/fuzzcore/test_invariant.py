"""Any subset of a log gives a valid module with the original's result."""

import functools
import os
import subprocess
import sys

import pytest

from fuzzcore import Log, Settings, catalogue, fuzz, replay
from fuzzcore.interpreter.values import Cause
from fuzzcore.reduction.cuts import drop_debug_info
from fuzzcore.reduction.repair import Repair
from fuzzcore.rng import Rng
from fuzzcore.settings import SUBGROUP_CAPABILITIES
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.debug_info import EXTENSION
from fuzzcore.transformation import Transformation
from harness.oracle.preparing import cropped
from harness.readers.modules import from_glsl
from harness.readers.pipelines.building import build_shader
from harness.readers.pipelines.parts import Part, Parts
from harness.reference.lawful import Spot
from harness.system.config import Tools
from tests.support.corpora import CHECKOUT
from tests.support.glsl import compute
from tests.support.modules import donors, own_shaders
from tests.support.spots import lawful_at, some_spots
from tests.support.stages import in_version_1_3
from tests.support.tools import complaint

SEEDS = 4
#: Those that both software drivers have.
CAPABILITIES = (*(name for name in SUBGROUP_CAPABILITIES if name != "GroupNonUniformClustered"), EXTENSION)
#: It has no float, so that there is a float type to add.
INTEGERS_ONLY = "#version 450\nlayout(local_size_x = 1) in;\nshared uint x;\nvoid main() { x = 1u; }\n"
#: Among all the passes, others declare the boolean type first, and a dead case is seldom left to fall.
ALONE = {
    "types alone": ("add_composite_types",),
    "switches alone": (
        *("add_dead_blocks", "replace_conditional_branches_with_switches"),
        *("add_dead_cases", "add_dead_fall_throughs"),
    ),
}


@functools.cache
def samples():
    integers = build_shader(Parts(Tools(), {"s": Part.of(from_glsl(Tools(), INTEGERS_ONLY, "comp"))}, "s"))
    shaders = own_shaders() | {"integers": integers} | dict.fromkeys(ALONE, integers)
    found = []
    for n, (name, whole) in enumerate(shaders.items()):
        for seed in range(n * SEEDS, (n + 1) * SEEDS):
            shader = in_version_1_3(whole.for_seed(seed)) if seed % 4 >= 2 else whole.for_seed(seed)
            settings = Settings(all_passes=seed % 2 == 0, capabilities=CAPABILITIES)
            if name in ALONE:
                settings = Settings(passes=ALONE[name], max_transformations=60)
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
    for name, shader, variant, subset in samples():
        for made in (variant, subset):
            again = replay(
                shader.code.spirv, Log.from_bytes(made.log.to_bytes()), uniforms=shader.code.uniforms
            )
            assert (again.spirv, again.skipped) == (made.spirv, ()), name


def without_debug_info(shader):
    """SwiftShader crashes on it, and has to be heard where lavapipe goes wrong."""
    repair = Repair(read_module(shader.code.spirv))
    for cut in drop_debug_info(repair):
        cut()
    return shader.with_spirv(write_module(repair.module))


def spots_that_differ(shader, expected, actual):
    """The first and the last of each buffer."""
    for name in actual:
        buffer = shader.buffers[name]
        offsets = [
            n for n, pair in enumerate(zip(expected[name], actual[name], strict=True)) if len(set(pair)) > 1
        ]
        yield from (Spot(name, buffer, n // buffer.element.stride) for n in offsets[:1] + offsets[-1:])


def interpreter_clears(shader, variant, spots):
    """Fails where it finds the variant unsound. False if it cannot tell at some spot."""
    is_sure = True
    for spot, (old, _), (new, doubt) in zip(
        spots, lawful_at(shader, spots), lawful_at(variant, spots), strict=True
    ):
        if old is None or old.doubt:
            is_sure = False
            continue
        assert not (doubt and doubt.cause == Cause.UNDEFINED), f"{spot}: {doubt}"
        assert new is None or old.meets(new), f"{spot} must be {old}, and is {new}"
        is_sure &= not doubt
    return is_sure


@pytest.mark.parametrize("part", range(SEEDS))
def test_subsets_give_the_result_of_the_original(targets, part):
    """Each driver has bugs that such variants find, and may hide a fault of ours. So the interpreter decides,
    at a random spot and wherever a driver differs. Only where it cannot tell is one driver's word enough."""
    decided = 0
    for name, whole, _, subset in samples()[part::SEEDS]:
        shader = without_debug_info(cropped(whole, (48, 48)) if whole.may_crop else whole)
        variant, agrees = without_debug_info(shader.with_spirv(subset.spirv)), False
        spots = some_spots(shader, 1, part)
        for driver in ("lavapipe",) if "merge_is_loop_header" in name else ("swiftshader", "lavapipe"):
            if not agrees and (original := targets[driver].run(shader, 60)).status == "ok":
                actual = targets[driver].run(variant, 20).buffers
                agrees = actual == original.buffers
                spots += spots_that_differ(shader, original.buffers, actual)
        print(name)  # For a failure's report.
        is_cleared = interpreter_clears(shader, variant, spots)
        assert is_cleared or agrees, name
        decided += is_cleared
    assert decided >= 15


def test_a_variant_with_another_result_is_not_cleared(tmp_path):
    shader, other, undefined = (compute(tmp_path, f"made[0] = given[{n}];", (1, 2)) for n in (0, 1, 2))
    spots = some_spots(shader, 1)
    assert interpreter_clears(shader, shader, spots)
    for variant in (other, undefined):
        with pytest.raises(AssertionError):
            interpreter_clears(shader, variant, spots)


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
