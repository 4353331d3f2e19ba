import time

import pytest

from harness.oracle import qualification
from harness.oracle.comparison import Baseline
from harness.oracle.memory import Qualifications, remembered
from harness.oracle.qualification import Qualification, qualify
from harness.readers.inputs import read_shader
from harness.system.config import Tools
from tests.support.corpora import CHECKOUT
from tests.support.hunting import Compiler, small
from tests.support.modules import own_shader, own_shaders
from tests.support.planted import shadefuzz, small_shader, write_files


def drawing(folder, red):
    source = f"""#version 450
        layout(location = 0) out vec4 color;
        void main() {{ float x = gl_FragCoord.x; color = vec4({red}); }}"""
    return read_shader(write_files(folder, {"a.frag": source}), Tools())


def test_every_bundled_shader_is_exact(targets):
    bundled = [shader for name, shader in own_shaders().items() if "/corpus/" in f"/{name}"]
    assert {qualify(shader, targets["swiftshader"]).grade for shader in bundled} == {"results"}


@pytest.mark.parametrize(
    ("red", "grade"),
    [
        ("floor(x) / 256.0", "results"),
        ("float(floor(x) + 1.0 == 7.0)", "results"),
        ("fract(sin(x) * 43758.5)", "crashes"),
        ("floor(floor(x) / 3.0) / 128.0", "crashes"),
        ("float(mod(floor(x), 5.0) < 1.0)", "crashes"),
    ],
)
def test_finds_out_whether_lawful_differences_reach_the_output(tmp_path, targets, red, grade):
    assert qualify(drawing(tmp_path, red), targets["swiftshader"]).grade == grade


def test_only_a_channel_at_a_tie_may_round_either_way(tmp_path, targets):
    shader = drawing(tmp_path, "floor(x) / 510.0")
    reference = qualify(shader, targets["swiftshader"]).baseline
    for pixel, value, is_wrong in ((1, 0, False), (1, 1, False), (1, 2, True), (2, 0, True)):
        pixels = bytearray(reference.buffers["framebuffer"])
        pixels[4 * pixel] = value
        assert bool(reference.difference(shader, {"framebuffer": bytes(pixels)})) == is_wrong


def test_two_swapped_pixels_are_a_difference(targets):
    shader = own_shader("bit_tricks.frag")
    good = targets["swiftshader"].run(shader, 60).buffers
    pixels = good["framebuffer"]
    found = Baseline(good).difference(shader, {"framebuffer": pixels[4:8] + pixels[:4] + pixels[8:]})
    assert found.description.startswith("2 pixels differ in framebuffer: pixel (0, 0)")


def test_a_slow_shader_is_cropped(targets, monkeypatch):
    monkeypatch.setattr(qualification, "_SLOW_SECONDS", -0.1)
    found = qualify(own_shader("carpet.frag"), targets["swiftshader"])
    assert (found.grade, found.crop, len(found.baseline.buffers["framebuffer"])) == (
        "results",
        (16, 16),
        1024,
    )


def test_made_up_inputs_are_for_crashes_only(targets):
    found = qualify(own_shader("shared_memory.spvasm"), targets["swiftshader"])
    assert (found.grade, found.baseline) == ("crashes", None)


def test_a_script_that_fails_its_own_expectation_is_not_compared(tmp_path, targets):
    text = (CHECKOUT / "corpus" / "vertex_colors.amber").read_text().replace("EQ_RGBA 70", "EQ_RGBA 99")
    found = qualify(read_shader(write_files(tmp_path, {"a.amber": text}), Tools()), targets["swiftshader"])
    assert (found.grade, found.fails_expectations) == ("crashes", True)


def test_the_answer_is_remembered_by_shader_and_build(tmp_path, targets, monkeypatch):
    def asked(name, not_before=0):
        return Qualifications(tmp_path / "cache", tmp_path, not_before)("a", shader, targets[name])

    shader = own_shader("histogram.comp")
    first = asked("swiftshader")
    monkeypatch.setattr("harness.oracle.memory.qualify", lambda *_: Qualification("unsupported"))
    assert asked("swiftshader") == first
    assert asked("lavapipe").grade == asked("swiftshader", time.time()).grade == "unsupported"


@pytest.mark.parametrize("outage", ["licence", "killed", "asserts"])
def test_one_passing_fault_does_not_spoil_a_qualification(tmp_path, outage):
    with (compiler := Compiler(tmp_path)).targets() as targets:
        compiler.fall_ill(outage, once=True)
        assert qualify(small(tmp_path).shader, targets["planted"]).grade == "results"


def test_a_bad_answer_is_believed_by_others_only_once_it_has_repeated_and_then_expires():
    bad, hour = Qualification("too_slow", is_doubtful=True), 3600
    first = remembered(bad, None, "one", 0)
    assert [first.holds("one", 1), first.holds("two", 1), first.holds("one", hour)] == [True, False, False]
    assert not remembered(bad, first, "two", 1).holds("three", 2)
    repeated = remembered(bad, first, "two", hour)
    assert [repeated.holds("three", 2 * hour), repeated.holds("three", 24 * hour)] == [True, False]


def test_a_refusal_is_asked_for_again_at_each_turn_until_it_has_lasted():
    refusal, known = Qualification("unsupported", is_doubtful=True), None
    for second in range(0, 70, 10):
        known = remembered(refusal, known, "one", second)
        assert known.holds("one", second) == (second == 60)


def test_a_shader_that_was_refused_in_one_hunt_is_fuzzed_in_the_next(tmp_path):
    compiler = Compiler(tmp_path)
    compiler.fall_ill("licence")
    words = (
        "hunt",
        small_shader(tmp_path),
        "--target",
        "planted",
        "--config",
        compiler.config,
        "--trials",
        1,
    )
    assert "ran no trial to a result (1 skipped)" in shadefuzz(*words, "-o", tmp_path / "a", status=3).stderr
    compiler.recover()
    shadefuzz(*words, "-o", tmp_path / "b")
