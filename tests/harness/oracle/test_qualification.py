import pytest

from harness.oracle import qualification
from harness.oracle.comparison import Reference
from harness.oracle.memory import Qualifications
from harness.oracle.qualification import qualify
from harness.readers.inputs import read_shader
from harness.system.config import Tools
from harness.trials.loop import Original
from tests.support.corpora import CHECKOUT
from tests.support.modules import own_shader, own_shaders
from tests.support.planted import write_files


def drawing(folder, red):
    source = f"""#version 450
        layout(location = 0) out vec4 color;
        void main() {{ float x = gl_FragCoord.x; color = vec4({red}); }}"""
    return read_shader(write_files(folder, {"a.frag": source}), Tools())


def test_every_bundled_shader_is_exact(targets):
    bundled = [shader for name, shader in own_shaders().items() if "/corpus/" in f"/{name}"]
    assert {qualify(shader, targets["swiftshader"]).verdict for shader in bundled} == {"results"}


@pytest.mark.parametrize(
    ("red", "verdict"),
    [
        ("floor(x) / 256.0", "results"),
        ("float(floor(x) + 1.0 == 7.0)", "results"),
        ("fract(sin(x) * 43758.5)", "crashes"),
        ("floor(floor(x) / 3.0) / 128.0", "crashes"),
        ("float(mod(floor(x), 5.0) < 1.0)", "crashes"),
    ],
)
def test_finds_out_whether_lawful_differences_reach_the_output(tmp_path, targets, red, verdict):
    assert qualify(drawing(tmp_path, red), targets["swiftshader"]).verdict == verdict


def test_only_a_channel_at_a_tie_may_round_either_way(tmp_path, targets):
    shader = drawing(tmp_path, "floor(x) / 510.0")
    reference = qualify(shader, targets["swiftshader"]).reference
    for pixel, value, is_wrong in ((1, 0, False), (1, 1, False), (1, 2, True), (2, 0, True)):
        pixels = bytearray(reference.buffers["framebuffer"])
        pixels[4 * pixel] = value
        assert bool(reference.difference(shader, {"framebuffer": bytes(pixels)})) == is_wrong


def test_two_swapped_pixels_are_a_difference(targets):
    shader = own_shader("bit_tricks.frag")
    good = targets["swiftshader"].run(shader, 60).buffers
    pixels = good["framebuffer"]
    found = Reference(good).difference(shader, {"framebuffer": pixels[4:8] + pixels[:4] + pixels[8:]})
    assert found.description.startswith("2 pixels differ in framebuffer: pixel (0, 0)")


def test_a_slow_shader_is_cropped(targets, monkeypatch):
    monkeypatch.setattr(qualification, "_SLOW_SECONDS", -0.1)
    found = qualify(own_shader("carpet.frag"), targets["swiftshader"])
    assert (found.verdict, found.crop, len(found.reference.buffers["framebuffer"])) == (
        "results",
        (16, 16),
        1024,
    )


def test_made_up_inputs_are_for_crashes_only(targets):
    found = qualify(own_shader("shared_memory.spvasm"), targets["swiftshader"])
    assert (found.verdict, found.reference) == ("crashes", None)


def test_a_script_that_fails_its_own_expectation_is_not_compared(tmp_path, targets):
    text = (CHECKOUT / "corpus" / "vertex_colors.amber").read_text().replace("EQ_RGBA 70", "EQ_RGBA 99")
    found = qualify(read_shader(write_files(tmp_path, {"a.amber": text}), Tools()), targets["swiftshader"])
    assert (found.verdict, found.fails_expectations) == ("crashes", True)


def test_the_answer_is_remembered_by_shader_and_build(tmp_path, targets, monkeypatch):
    member = Original("a", own_shader("histogram.comp"))
    first = Qualifications(tmp_path / "cache", tmp_path)(member, targets["swiftshader"])
    monkeypatch.setattr(
        "harness.oracle.memory.qualify", lambda *_: qualification.Qualification("unsupported")
    )
    assert Qualifications(tmp_path / "cache", tmp_path)(member, targets["swiftshader"]) == first
    assert Qualifications(tmp_path / "cache", tmp_path)(member, targets["lavapipe"]).verdict == "unsupported"
