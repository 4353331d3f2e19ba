import gc

import pytest

from fuzzcore import FuzzerFaultError, InputError, Settings, catalogue, fuzz
from fuzzcore.context import Context
from fuzzcore.strategies import STRATEGIES
from tests.support.modules import donors, own_shader


def variant(seed, shader="shears.frag", given=(), **settings):
    code = own_shader(shader).code
    return fuzz(code.spirv, seed, Settings(**settings), uniforms=code.uniforms, donors=given)


def test_the_order_of_donors_does_not_matter():
    assert variant(3, given=donors(), all_passes=True) == variant(3, given=donors()[::-1], all_passes=True)


def test_seeds_and_strategies_give_different_variants():
    made = {variant(seed, strategy=strategy).spirv for seed in (1, 2) for strategy in STRATEGIES}
    assert len(made) == 2 * len(STRATEGIES)


@pytest.mark.parametrize("limit", [0, 1, 25])
def test_keeps_to_the_limit_of_steps(limit):
    assert len(variant(1, max_transformations=limit, passes=("split_blocks",)).log.steps) == limit


def test_uses_only_the_passes_that_are_named():
    assert set(variant(1, passes=("split_blocks",)).log.kinds) == {"split_block"}


def test_exact_floats_leaves_out_inexact_steps():
    passes = ("add_synonyms", "replace_linear_algebra_instructions", "add_no_contraction_decorations")
    assert any(step.inexact for step in variant(1, passes=passes).log.steps)
    assert not any(step.inexact for step in variant(1, passes=passes, exact_floats=True).log.steps)


def test_a_bug_of_ours_comes_with_the_log_up_to_it(monkeypatch):
    monkeypatch.setattr(catalogue.transformations()["split_block"], "apply", lambda self, ctx: 1 / 0)
    with pytest.raises(FuzzerFaultError, match="ZeroDivisionError") as caught:
        variant(1, passes=("split_blocks",))
    assert caught.value.log.kinds == ["split_block"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"passes": ["split_block"]}, "did you mean 'split_blocks'"),
        ({"stratgy": "simple"}, "did you mean 'strategy'"),
        ({"strategy": "best"}, "unknown strategy"),
        ({"capabilities": ["GroupNonUniformVotes"]}, "unknown capability .* 'GroupNonUniformVote'"),
        ({"max_transformations": "many"}, "max_transformations"),
        ({"passes": ["split_blocks"], "all_passes": True}, "not both"),
    ],
)
def test_wrong_settings_are_named(fields, cause):
    with pytest.raises(InputError, match=cause):
        Settings.from_json(fields)


def test_leaves_no_module_behind_and_the_collector_as_it_was():
    def modules():
        return sum(isinstance(found, Context) for found in gc.get_objects())

    variant(1)
    gc.collect()
    before = modules(), gc.get_threshold()
    variant(1)
    assert (modules(), gc.get_threshold()) == before
