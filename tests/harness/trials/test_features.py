"""What a user avoids is not in a program, what they favour is, and a program says what it has."""

import itertools
import json
import re

import pytest

from fuzzcore import InputError, Settings
from fuzzcore.expressions.operations import OPERATIONS
from fuzzcore.generator.enumerating import typings_of
from fuzzcore.generator.features import FEATURES, matching
from fuzzcore.generator.filtering import features_in
from fuzzcore.generator.policy import Wishes, policy_for
from fuzzcore.generator.probes import programs_with
from fuzzcore.generator.program import generate
from harness.oracle.qualification import qualify
from harness.system.config import Tools, load_config
from harness.system.tools import disassemble
from harness.targets.registry import Targets
from harness.trials.generated import judged
from harness.trials.loop import TrialLoop
from harness.trials.sources import Original, Originals
from tests.support.hunting import quick_config
from tests.support.modules import own_shader
from tests.support.partial_compilers import a_third, features_shown
from tests.support.planted import shadefuzz, write_files
from tests.support.surveys import VALIDATED_DEVICE, store_clean_surveys


def programs(count, avoid=(), favour=(), wanted=("size.60",), **more):
    policy = policy_for(VALIDATED_DEVICE, Wishes(avoid, favour), **more).for_the_interpreter()
    return [generate(seed, policy, wanted) for seed in range(count)]


def test_an_operation_is_a_feature_at_just_the_widths_that_it_takes():
    for operation in OPERATIONS:
        drawn = {typed.features[0] for typed in typings_of(operation, 5)}
        assert drawn == set(matching(f"op.{operation.name}")), operation.name


def test_a_feature_comes_after_those_that_it_needs():
    names = list(FEATURES)
    assert [f.name for n, f in enumerate(FEATURES.values()) if not set(f.needs) <= set(names[:n])] == []


def test_a_program_names_every_operation_that_is_in_it():
    for program in programs(30):
        shown = {
            name for name in features_in(program.spirv) if name.startswith(("op.", "spec.", "decoration."))
        }
        assert shown <= set(program.features) <= set(FEATURES)


def test_what_is_avoided_is_in_no_instruction_even_as_plumbing():
    def opcodes(found):
        return set(re.findall(r"Op\w+|SMin", " ".join(disassemble(Tools(), p.spirv) for p in found)))

    avoided = {"OpIAdd", "OpSelect", "SMin", "OpLoopMerge", "OpConstantNull", "OpPhi"}
    patterns = ("op.IAdd", "op.Select.*", "*.SMin.*", "statement.loop", "operand.null", "control.phi")
    assert avoided <= opcodes(programs(40))
    assert not avoided & opcodes(programs(40, (*patterns, "memory.variable_pointer", "subgroup.*")))


@pytest.mark.parametrize("seed", range(4))
def test_no_program_has_a_feature_that_the_target_lacks(seed):
    for program in programs(25, lacking=a_third(seed)):
        judged(program)
        # A module does not show which of the subgroup features an instruction belongs to.
        shown = features_in(program.spirv) - {"subgroup.ids", "subgroup.scan.i32"}
        assert not a_third(seed) & {*program.features, *shown}


@pytest.mark.parametrize(
    "name", ["op.SMin.i16", "op.FRem.f64", "statement.switch", "stage.vertex", "type.matrix"]
)
def test_what_is_favoured_is_in_most_programs(name):
    usual, favoured = (sum(name in p.features for p in programs(20, favour=f)) for f in ((), (name,)))
    assert usual < 10 < 15 < favoured


@pytest.mark.parametrize("avoid", [("*",), ("op.*", "statement.*", "subgroup.*")])
def test_only_subgroups_at_16_bits(avoid):
    for program in programs(8, avoid, ("subgroup.*.i16",), ()):
        used = [name for name in program.features if name.startswith(("subgroup.", "statement."))]
        assert used
        assert all(re.fullmatch(r"subgroup\.[\w.]+\.i16", name) for name in used)
        assert {"subgroup.ids", "type.i16"} <= features_shown(program.spirv)
        assert judged(program).expressions


@pytest.mark.parametrize("name", ["memory.copy", "control.phi", "control.kill", "operand.undef"])
def test_a_surveys_program_for_a_feature_has_its_instruction(name):
    found = list(itertools.islice(programs_with(name, set(FEATURES) - {name}), 3))
    assert [name in features_in(program.spirv) for program in found] == [True] * 3


def test_a_rare_feature_is_only_in_programs_of_its_own():
    found = programs(
        300, wanted=(), rare=("op.IMul.i32",), lacking=matching("size.[124]?0") + matching("size.60")
    )
    assert 0 < sum("op.IMul.i32" in program.features for program in found) < 10


def test_the_narrower_pattern_decides():
    policy = policy_for(VALIDATED_DEVICE, Wishes(("op.SMin.i8",), ("op.SMin",)))
    assert "op.SMin.i8" not in policy.weights
    assert policy.favoured == (("op.SMin.i16", "op.SMin.i32", "op.SMin.i64"),)


@pytest.mark.parametrize(
    ("avoid", "favour", "words"),
    [
        (("op.Smin.i16",), (), "did you mean 'op.SMin.i16'"),
        ((), ("nothing.*",), "unknown feature 'nothing.*'"),
        (("stage.*",), (), "a program needs one"),
        (("op.SMin",), ("op.SMin",), "avoided too"),
    ],
)
def test_wishes_that_cannot_be_met_are_refused(avoid, favour, words):
    with pytest.raises(InputError, match=re.escape(words)):
        Wishes(avoid, favour)


def test_rewrites_and_checked_code_keep_to_a_targets_avoid(tmp_path):
    original, avoided = (
        Original("a", own_shader("carpet.frag")),
        {*matching("op.Bitwise*"), "statement.switch"},
    )

    def gained(more):
        config = quick_config(tmp_path)
        config.write_text(f"{config.read_text()}driver = ''\n{more}")
        with Targets(load_config(config)) as targets:
            found = qualify(original.shader, targets["planted"])
            loop = TrialLoop(Originals([original], 1), Settings(), targets, lambda *_: found)
            trials = [loop.run(number, targets["planted"]) for number in range(6)]
        assert {(trial.outcome, len(trial.input.log.steps) > 50) for trial in trials} == {("ok", True)}
        return set().union(*(features_in(t.input.spirv) for t in trials)) - features_in(
            original.shader.code.spirv
        )

    assert len(gained("") & avoided) > 2
    assert not gained("avoid = ['op.Bitwise*', 'statement.switch']") & avoided


def test_a_bad_pattern_in_a_config_file_is_named(tmp_path):
    text = "[targets.t]\nkind = 'spirv-opt'\navoid = ['op.Smin.i16']"
    done = shadefuzz("list", "targets", "--config", write_files(tmp_path, {"c.toml": text}), status=2)
    assert "avoid" in done.stderr
    assert "did you mean 'op.SMin.i16'" in done.stderr


def test_the_commands_list_features_and_a_script_names_its_own(tmp_path):
    assert [row["name"] for row in json.loads(shadefuzz("list", "features", "--json").stdout)] == list(
        FEATURES
    )
    store_clean_surveys(None, "swiftshader")
    rows = json.loads(shadefuzz("list", "features", "--target", "swiftshader", "--json").stdout)
    statuses = {row["name"]: row["status"] for row in rows}
    assert (statuses["op.SMin.i32"], statuses["op.SMin.i64"]) == ("works", "unsupported")
    words = ("generate", "--seed", 1, "-o", tmp_path, "--json", "--avoid", "op.S*, op.U*", "--favour")
    (written,) = json.loads(shadefuzz(*words, "op.SMin.i32").stdout)
    head = (tmp_path / "generated-1.amber").read_text().partition("\n\n")[0]
    comment = " ".join(re.findall("^# (.*)", head, re.M))
    assert comment.split() == ["Features:", *written["features"]]
    assert [name for name in written["features"] if name.startswith(("op.S", "op.U"))] == ["op.SMin.i32"]
    assert "--target" in shadefuzz(*words, "op.SMin.i64", status=2).stderr


def test_a_hunt_whose_target_lacks_what_is_favoured_does_not_look_clean(tmp_path):
    store_clean_surveys(None, "swiftshader")
    words = ("hunt", "--target", "swiftshader", "--generated", 100, "--trials", 2, "--max-transformations", 0)
    done = shadefuzz(*words, "--avoid", "*", "--favour", "op.*.i16", "--jobs", 1, "-o", tmp_path, status=3)
    assert "no program for swiftshader could have what is favoured by 'op.*.i16'" in done.stderr
