from collections import Counter

from fuzzcore import Settings, fuzz
from fuzzcore.rng import Rng
from harness.oracle.qualification import qualify
from harness.triage.known import Known
from harness.trials.feedback import Feedback, links_in
from harness.trials.loop import TrialLoop
from harness.trials.sources import Original, Originals
from tests.support.modules import own_shader

DRAWS = 300


def finding(hits, shader, kinds):
    return Known(1, "t", "crash", hits, (0, 1), shader=shader, kinds=kinds)


def pass_counts(feedback, base=None):
    return Counter(
        name for n in range(DRAWS) for name in feedback.settings(base or Settings(), Rng(n)).passes
    )


def test_a_known_bug_is_avoided_and_a_fresh_one_is_followed():
    feedback = Feedback(["a"])
    feedback.know([finding(40, "a", ("peel_loop",)), finding(1, "a", ("rotate_loop",))])
    counts = pass_counts(feedback)
    assert 0 < counts["peel_loops"] < DRAWS / 10
    assert counts["rotate_loops"] > 1.15 * counts["unroll_loops"] > DRAWS / 2


def test_only_the_rarest_kind_of_a_known_bug_is_avoided():
    code, feedback = own_shader("carpet.frag").code, Feedback(["a"])
    feedback.learn("a", Settings(), fuzz(code.spirv, 1, Settings(passes=("split_blocks",))).log, False, 0.1)
    feedback.know([finding(40, "a", ("split_block", "peel_loop"))])
    counts = pass_counts(feedback)
    assert counts["split_blocks"] > 5 * counts["peel_loops"]


def test_passes_and_shaders_that_bring_nothing_new_lose_turns():
    code, feedback = own_shader("carpet.frag").code, Feedback(["stale", "fresh", "failing"])
    settings = Settings(passes=("split_blocks", "add_synonyms", "apply_id_synonyms"), max_transformations=60)
    log = fuzz(code.spirv, 1, settings).log
    assert set(links_in(log))
    for _ in range(30):
        feedback.learn("stale", settings, log, False, 0.0)
        feedback.learn("failing", settings, log, True, 0.0)
    shaders, passes = Counter(feedback.shader(Rng(n)) for n in range(DRAWS)), pass_counts(feedback)
    assert shaders[1] > 1.3 * shaders[0] > 10 * shaders[2]
    assert passes["peel_loops"] > 1.15 * passes["split_blocks"]


def test_it_keeps_within_the_users_choice():
    assert set(pass_counts(Feedback(["a"]), Settings(passes=("peel_loops", "split_blocks")))) == {
        "peel_loops",
        "split_blocks",
    }
    assert "peel_loops" not in pass_counts(Feedback(["a"]), Settings(without=("peel_loops",)))


def test_a_trials_log_has_the_settings_that_make_it_again(targets):
    names = ["carpet.frag", "swizzles.frag"]
    originals = [Original(name, own_shader(name)) for name in names]
    qualified = {original.name: qualify(original.shader, targets["swiftshader"]) for original in originals}
    base, donors = Settings(max_transformations=40), [original.shader.code.spirv for original in originals]
    loop = TrialLoop(
        Originals(originals, 1), base, targets, lambda name, *_: qualified[name], Feedback(names)
    )
    inputs = [loop.run(number, targets["swiftshader"]).input for number in range(5)]
    assert len({tuple(made.log.settings["passes"]) for made in inputs}) == 5
    for made in inputs:
        code, settings = made.original.shader.code, Settings.from_json(made.log.settings)
        assert (
            fuzz(code.spirv, made.seed, settings, uniforms=code.uniforms, donors=donors).spirv == made.spirv
        )
