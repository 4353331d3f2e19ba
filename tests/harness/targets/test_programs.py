import pytest

from fuzzcore import InputError, Settings, fuzz
from harness.system import process
from harness.system.tools import compile_glsl, disassemble
from tests.support.hardware import compute_script, configured, shader_from
from tests.support.modules import own_shader
from tests.support.planted import write_files


def test_the_output_of_the_tools_is_run(tmp_path):
    shader = own_shader("histogram.comp")
    with configured(
        tmp_path, '[targets.both]\nkind = "chain"\ntargets = ["spirv-opt", "lavapipe"]'
    ) as targets:
        expected, optimiser = targets["swiftshader"].run(shader, 60).buffers, targets["spirv-opt"]
        lists = {optimiser.options_for(seed) for seed in range(1, 20)}
        assert len(lists) > 4
        for name, options in [("both", ()), ("spirv-cross", ()), *(("spirv-opt", found) for found in lists)]:
            assert targets[name].run(shader, 60, options).buffers == expected
        assert [way.run(shader, 60).status for way in targets["spirv-cross"].ways] == ["ok"] * 3
        assert "--merge-return" in optimiser.passes_in(("-O",))


@pytest.mark.parametrize(
    ("language", "call", "words"),
    [
        ("msl", "subgroupInclusiveMax(v)", "Metal doesn't support InclusiveScan"),
        ("hlsl", "subgroupInclusiveMax(v)", "Invalid group operation"),
        ("hlsl", "subgroupBallotFindLSB(uvec4(v))", "Cannot trivially implement"),
    ],
)
def test_a_feature_that_spirv_cross_says_it_lacks_is_no_bug(tmp_path, language, call, words):
    source = f"""#version 450
        #extension GL_KHR_shader_subgroup_arithmetic : require
        #extension GL_KHR_shader_subgroup_ballot : require
        layout(binding = 0) buffer Data {{ uint v; }};
        void main() {{ v = {call}; }}"""
    with configured(tmp_path, "") as targets:
        shader = own_shader("histogram.comp").with_spirv(compile_glsl(targets.tools, source, "comp", 3))
        result = targets["spirv-cross"].way_named(language).run(shader, 60)
    assert result.status == "unsupported"
    assert words in result.message


SCALAR = """#extension GL_EXT_scalar_block_layout : require
layout(scalar, binding = 0) buffer Tight { uvec3 tight[2]; };"""


@pytest.mark.parametrize("needs", ["scalar layout", "LocalSizeId"])
def test_spirv_opt_is_given_the_options_that_a_module_needs(tmp_path, targets, needs):
    if needs == "scalar layout":
        script = compute_script("tight[1].x = 7;", SCALAR).replace("{ uint v[]; }", "{ uint unused; }")
        shader = shader_from(tmp_path, "a.amber", script)
    else:
        script = compute_script("v[3] = 7;", "layout(local_size_x_id = 0) in;", target="spv1.6")
        shader = shader_from(tmp_path, "a.amber", script)
        assert "LocalSizeId" in disassemble(targets.tools, shader.code.spirv)
        shader = shader.with_spirv(shader.code.spirv[:5] + b"\5" + shader.code.spirv[6:])
    result = targets["spirv-opt"].run(shader, 60)
    assert (result.status, result.output) == ("ok", "")
    assert result.buffers["data"][12] == 7


def test_spirv_cross_takes_the_specialisation_constants_of_a_variant(tmp_path):
    shader = own_shader("histogram.comp")
    variant = fuzz(shader.code.spirv, 1, Settings(passes=("add_spec_expressions",), max_transformations=10))
    with configured(tmp_path, "") as targets:
        assert "SpecId" in disassemble(targets.tools, variant.spirv)
        result = targets["spirv-cross"].run(shader.with_spirv(variant.spirv), 60)
    assert (result.status, result.message) == ("ok", "")


@pytest.mark.parametrize(
    ("script", "status", "message"),
    [
        ("test -s $0", "ok", ""),
        ("exit 3", "error", "exit status 3"),
        ("kill -SEGV $$", "crash", "SIGSEGV"),
        ("exit 134", "crash", "SIGABRT"),
        ("echo ==1==ERROR: AddressSanitizer: heap-use-after-free; exit 1", "crash", "exit status 1"),
        ("sleep 100 & yes", "hang", "it did not finish in time"),
        ("sleep 100 & exit 0", "ok", ""),
    ],
)
def test_what_a_command_does_becomes_a_result(tmp_path, script, status, message):
    targets = configured(
        tmp_path, f"[targets.mine]\nkind = 'command'\ncommand = ['sh', '-c', '{script}', '{{input}}']"
    )
    result = targets["mine"].run(own_shader("carpet.frag"), 1 if status == "hang" else 60)
    assert (result.status, result.message) == (status, message)
    assert len(result.output) < 40_000


@pytest.mark.parametrize("command", [["tail", "/dev/zero"], ["sh", "-c", "tail /dev/zero; exit"]])
def test_a_command_that_eats_memory_is_stopped(tmp_path, monkeypatch, command):
    monkeypatch.setattr(process, "MEMORY_LIMIT", 50 << 20)
    assert "memory" in process.run(command, tmp_path, 5).over_limit


def test_a_changed_tool_is_another_build(tmp_path):
    digests = set()
    for text in ("exit 0", "exit 0", "exit 1"):
        write_files(
            tmp_path, {"tool": f"#!/bin/sh\n{text} # {'.' * len(digests) * (text == 'exit 1')}"}
        ).chmod(0o755)
        digests.add(
            configured(tmp_path, "[targets.t]\nkind = 'command'\ncommand = ['./tool', '{input}']")[
                "t"
            ].build.digest
        )
    assert len(digests) == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "[targets.t]\nkind = 'command'\ncomand = []",
            "config.toml: targets.t: unknown key 'comand'; did you mean 'command'",
        ),
        ("[target.t]", "did you mean 'targets'"),
        ("[targets.t]\nkind = 'vulcan'", "did you mean 'vulkan'"),
        ("[targets.t]\nkind = 'command'\ncommand = 'cc {input}'", "targets.t.command: expected a list"),
        ("[targets.t]\nkind = 'command'\ncommand = ['cc']", "{input}"),
        ("[targets.'a b']\nkind = 'spirv-opt'", "a target's name"),
        ("[targets.t]\nkind = 'chain'\ntargets = ['spirv-opt', 't']", "part of itself"),
        ("[targets.t]\nkind = 'spirv-opt'\nfail_on = '(oops'", "targets.t.fail_on: not a regular expression"),
        ("[targets.t]\nkind = 'spirv-opt'\nunsupported = 'no|'", "matches any output"),
        ("[targets.t]\nkind = 'vulkan'\nicd = 'x'\nmode = 'compiled'", "did you mean 'compile'"),
        ("[targets.t]\nkind = 'vulkan'", "targets.t: a vulkan target needs 'icd'"),
        ("[targets.t]\nicd = 'x'", "targets.t: 'kind' is missing; there is vulkan, command"),
        ("[targets.t]\nkind = 'vulkan'\nicd = 'x'\nenv = { A = 1 }", "targets.t.env.A: expected a string"),
        ("[tools]\nvalidater = 'x'", "tools: unknown key 'validater'; did you mean 'validator'"),
        ("targets = 1", "targets: expected a table"),
        ("[targets.t]\nkind = 'command'\ncommand = ['c', '{input}']\noutput = 'spv'", "did you mean 'spirv'"),
        ("[targets.t]\nkind = 'command'\ncommand = ['c', '{input}']\ninput = 'hlls'", "did you mean 'hlsl'"),
        ("[targets.t]\nkind = 'chain'\ntargets = ['lavapipe', 'spirv-opt']", "lavapipe writes nothing"),
        ("[targets.t]\nkind = 'tint'\nlanguages = ['glsl']", "unknown language 'glsl'"),
        ("[targets.t]\nkind = 'spirv-opt'\nenv = ['A=1']", "targets.t.env: expected a table"),
        ("[targets.t\n", "not TOML: .*line 1"),
        ("", "unknown target 't'"),
    ],
)
def test_a_wrong_config_is_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        configured(tmp_path, text)["t"]
