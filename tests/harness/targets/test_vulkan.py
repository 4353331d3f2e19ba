import dataclasses
import os
import signal
from pathlib import Path

import pytest

from harness.oracle.comparison import agree
from harness.oracle.judge import Judge
from harness.oracle.oracle import Oracle
from harness.oracle.preparing import compile_only
from harness.readers.inputs import read_shader
from harness.system.config import Tools
from harness.targets import vulkan
from harness.targets.base import TargetError
from tests.support import corpora
from tests.support.hardware import VALIDATION
from tests.support.modules import own_shader, own_shaders
from tests.support.planted import write_files

ENDLESS = """#version 450
layout(binding = 0) buffer Data { int stop; int trips; };
void main() { while (stop == 0) atomicAdd(trips, 1); }
"""
STRAY = """#version 450
#extension GL_EXT_buffer_reference : require
layout(buffer_reference) buffer Far { int value; };
layout(push_constant) uniform Pushed { Far nowhere; };
void main() { nowhere.value = 1; }
"""


def like(target, **env):
    return vulkan.VulkanTarget(target.name, target.icd, env=env)


def bundled():
    return {name: shader for name, shader in own_shaders().items() if "/corpus/" in f"/{name}"}


def test_both_drivers_agree_on_the_bundled_corpus_and_the_validation_layers_are_silent(targets):
    assert len(bundled()) >= 24
    checked = [like(targets[name], **VALIDATION) for name in ("swiftshader", "lavapipe")]
    for name, shader in bundled().items():
        results = [target.run(shader, 120) for target in checked]
        assert [(r.status, r.failed, r.output) for r in results] == [("ok", [], "")] * 2, name
        assert agree(shader, results[0].buffers, results[1].buffers), name
    unbound = own_shader("carpet.frag")
    unbound = dataclasses.replace(unbound, commands=(dataclasses.replace(unbound.runs[0], bindings=()),))
    assert "Validation Error" in checked[0].run(compile_only(unbound), 120).output
    for target in checked:
        target.close()


def test_computes_and_draws_the_right_values(targets):
    keys = targets["swiftshader"].run(shader := own_shader("odd_even_sort.comp"), 60).buffers["set0_binding0"]
    assert list(memoryview(keys).cast("I")) == sorted(
        memoryview(shader.buffers["set0_binding0"].data).cast("I")
    )
    pixels = targets["swiftshader"].run(own_shader("sampled_tiles.frag"), 60).buffers["framebuffer"]
    assert pixels[4 * (256 * 5 + 9) :][:4] == bytes([9, 9 ^ 5, 5, 255])


def test_a_hang_is_a_result_and_the_next_shader_runs(tmp_path, targets):
    result = targets["swiftshader"].run(read_shader(write_files(tmp_path, {"a.comp": ENDLESS}), Tools()), 2)
    assert result.status == "hang"
    assert targets["swiftshader"].run(own_shader("carpet.frag"), 60).status == "ok"


def test_a_crash_is_a_result_with_a_backtrace_and_the_next_shader_runs(tmp_path, targets):
    shader = read_shader(write_files(tmp_path, {"a.comp": STRAY}), Tools())
    judge = Judge(
        targets["swiftshader"], targets.tools, dataclasses.replace(shader, mode="run"), Oracle(), 60
    )
    failure = judge.with_backtrace(judge.failure(shader.code.spirv), shader.code.spirv)
    assert (failure.kind, str(failure.signature), failure.phase) == (
        "crash",
        "SIGSEGV in generated code",
        "run",
    )
    assert targets["swiftshader"].run(own_shader("carpet.frag"), 60).status == "ok"


def test_the_runner_has_no_secret_and_is_replaced_if_it_is_killed(targets, monkeypatch):
    monkeypatch.setenv("SHADEFUZZ_DATABASE_URL", "a secret")
    target = like(targets["swiftshader"])
    assert target.build.digest != targets["lavapipe"].build.digest
    process = target._host._runner.child._process
    assert b"a secret" not in Path(f"/proc/{process.pid}/environ").read_bytes()
    os.kill(process.pid, signal.SIGKILL)
    process.wait()
    assert target.run(own_shader("carpet.frag"), 60).status == "ok"
    target.close()


def test_bare_modules_of_each_stage_are_compiled(public, targets):
    paths = [
        public / "app-spirv" / folder / "bloom" / f"phongpass.{stage}.spv"
        for folder in ("glsl", "hlsl", "slang")
        for stage in ("vert", "frag")
    ]
    for shader in corpora.read_all(
        [*map(str, paths), str(public / "app-spirv/glsl/computenbody")], Tools()
    ).values():
        assert shader.made_up
        assert targets["lavapipe"].run(compile_only(shader), 60).status == "ok"


def test_a_driver_that_is_not_there_is_named():
    with pytest.raises(TargetError, match=r"/no/such\.json does not exist"):
        vulkan.VulkanTarget("mine", "/no/such.json").run(own_shader("carpet.frag"), 1)
