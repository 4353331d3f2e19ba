"""A device with 16-bit mediump, or with other subgroups, gives other results and is not proven wrong."""

import contextlib

import pytest

from harness.targets.vulkan import VulkanTarget
from tests.support import hunting
from tests.support.glsl import compute
from tests.support.hardware import icd_of, stand_in


def verdict_on(shader, usual, device):
    theirs, ours = usual.run(shader, 60).buffers, device.run(shader, 60).buffers
    assert theirs != ours
    return hunting.verdict_on(shader, shader.code.spirv, theirs, ours)


@pytest.mark.parametrize(
    "expression", ["length(p)", "distance(p, -p)", "normalize(p).x", "p.x * 11.0 + 0.25", "dot(p, p) * 0.01"]
)
def test_a_step_of_mediump_may_round_or_overflow_at_16_bits(tmp_path, targets, monkeypatch, expression):
    monkeypatch.setenv("SHADEFUZZ_LOCK_FOLDER", str(tmp_path))
    body = f"mediump vec2 p = vec2(given[0], given[1]); mediump float r = {expression}; made[0] = r;"
    shader = compute(tmp_path, body, (301.1, 400), scalar="float")
    with stand_in("lavapipe", mediump=True) as gpu:
        assert verdict_on(shader, targets["lavapipe"], gpu).fault in ("shader", "unknown")


@pytest.mark.parametrize("body", ["made[me] = subgroupAdd(1);", "made[me] = int(gl_SubgroupSize == 8);"])
def test_subgroups_may_have_another_size(tmp_path, body):
    """llvmpipe's subgroups are as wide as its vectors."""
    narrow, wide = (
        VulkanTarget("gpu", icd_of("lavapipe"), env={"LP_NATIVE_VECTOR_WIDTH": bits})
        for bits in ("128", "256")
    )
    with contextlib.closing(narrow), contextlib.closing(wide):
        verdict = verdict_on(compute(tmp_path, body, size=8), wide, narrow)
    assert (verdict.fault, "how the device forms its subgroups" in verdict.text) == ("unknown", True)


@pytest.mark.parametrize("size", [1, 2, 16, 64, 128])
def test_a_result_that_only_one_size_of_subgroup_gives_is_lawful(tmp_path, size):
    shader = compute(tmp_path, f"made[me] = int(gl_SubgroupSize == {size});", results=1)
    usual, theirs = ({"made": number.to_bytes(4, "little")} for number in (0, 1))
    assert hunting.verdict_on(shader, shader.code.spirv, usual, theirs).fault == "unknown"
