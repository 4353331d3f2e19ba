import pytest

from harness.model.result import Result
from harness.targets.output_rules import OutputRules
from tests.support.hardware import configured
from tests.support.modules import own_shader

RULES = OutputRules(fail_on="^ACO ERROR", unsupported="not supported", signature=r"^error: (\w+)|^fatal")
ACO = """ACO ERROR:
    In file ../src/amd/compiler/aco_validate.cpp:83
    Wrong source position for SGPR argument: v1: %12 = v_add_f32 %3, %4
"""


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        (Result(output=ACO), ("crash", "ACO ERROR: Wrong source position for SGPR argument")),
        (
            Result("error", output=f"not supported\n{ACO}"),
            ("crash", "ACO ERROR: Wrong source position for SGPR argument"),
        ),
        (Result(output="no ACO ERROR\nerror: harmless\nnot supported"), ("ok", "")),
        (Result("error", output="f16 is not supported"), ("unsupported", "")),
        (Result("crash", "SIGABRT", "f16 is not supported"), ("unsupported", "")),
        (Result("crash", "SIGSEGV", "f16 is not supported"), ("crash", "")),
        (Result("error", output="Validation Error\nerror: phi at 12"), ("error", "phi")),
        (Result("crash", "SIGSEGV", "fatal: no registers"), ("crash", "fatal: no registers")),
        (Result("hang", output="error: phi"), ("hang", "")),
    ],
)
def test_output_decides_as_the_rules_say(given, expected):
    result = RULES.applied(given)
    assert (result.status, result.signature) == expected


@pytest.mark.parametrize(
    "target",
    [
        "kind = 'command'\ncommand = ['sh', '-c', 'echo NIR oops', '{input}']",
        "kind = 'spirv-opt'\npasses = ['--print-all', '--ccp']",
        "kind = 'chain'\ntargets = ['spirv-opt', 'talkative']",
        "kind = 'vulkan'\nicd = 'ICD'\nmode = 'compile'\nenv = { RADV_DEBUG = 'shaders', SETTINGS }",
    ],
)
def test_every_kind_of_target_takes_them(tmp_path, targets, target):
    talkative = "[targets.talkative]\nkind = 'command'\ncommand = ['echo', 'NIR', '{input}']\n"
    settings = ", ".join(f"{name} = '{value}'" for name, value in targets["radv-navi21"].env.items())
    target = target.replace("SETTINGS", settings)
    # Only this shader has atomics, so the driver still passes the control.
    for rule, status in (("", "ok"), ("fail_on = '^NIR|AtomicIAdd|atomic_add'", "crash")):
        text = f"{talkative}[targets.t]\n{target.replace('ICD', targets['radv-navi21'].icd)}\n{rule}"
        with configured(tmp_path, text) as found:
            assert found["t"].run(own_shader("histogram.comp"), 60).status == status


def test_a_config_replaces_a_kinds_own_rule(tmp_path):
    with configured(tmp_path, "[targets.t]\nkind = 'spirv-cross'\nsignature = 'x'") as found:
        assert rules_of(found["t"]).unsupported == rules_of(found["spirv-cross"]).unsupported != ""
    with configured(tmp_path, "[targets.t]\nkind = 'spirv-cross'\nunsupported = ''") as found:
        assert rules_of(found["t"]) == OutputRules()


def rules_of(target):
    return target.ways[0]._steps[0].rules
