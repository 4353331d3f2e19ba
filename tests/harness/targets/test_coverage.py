"""The edges of a compiler that was built with AFL++."""

import pytest

from harness.findings.shortfalls import Exercised
from tests.support.glsl import compute
from tests.support.hardware import configured
from tests.support.hunting import hunted
from tests.support.instrumented import driver_table, tool_table
from tests.support.planted import write_files


@pytest.mark.parametrize(("name", "table"), [("counted", tool_table), ("counted-driver", driver_table)])
def test_a_run_gives_its_own_edges(tmp_path, name, table):
    plain, negating = (compute(tmp_path, f"made[0] = {sign}given[0];") for sign in ("", "~"))
    with configured(tmp_path, table(tmp_path)) as targets:

        def edges(target, shader):
            assert targets[target].run(shader, 60).status == "ok"
            return targets[target].take_edges()

        _, before, with_not, after = (edges(name, shader) for shader in (plain, plain, negating, plain))
        assert before == after != 0
        assert with_not & ~before
        assert (targets[name].take_edges(), edges("spirv-opt", plain)) == (0, 0)


def test_a_hunt_has_a_curve_and_an_edge_is_new_only_once(tmp_path):
    config = write_files(tmp_path, {"c.toml": tool_table(tmp_path)})
    first = hunted(tmp_path, config, trials=2, targets=("counted",))["exercised"]["counted"]
    assert (first["edges"][0], first["edges"][-1][1]) == ([0, 0], first["new_edges"])
    (tmp_path / "out").rename(tmp_path / "last-night")
    second = hunted(tmp_path, config, trials=2, targets=("counted",))["exercised"]["counted"]
    assert (second["new_edges"], second["edges"][0][1]) == (0, first["new_edges"])
    assert first["new_edges"] > 3


def test_the_curve_of_a_whole_night_stays_short_and_ends_with_the_latest_count():
    found = Exercised()
    for second in range(1, 40_000):
        found.note_edges(second, second - 1, second)
    assert 50 < len(found.edges) < 300
    assert (found.edges[-1], found.new_edges) == ((39_999, 39_999), 39_999)
