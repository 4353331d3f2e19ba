import pytest

from harness.triage.context import Budget


@pytest.mark.parametrize(
    ("given", "length", "budget"),
    [
        (None, None, Budget(90, 90)),
        (None, 8 * 3600, Budget(90, 90)),
        (None, 300, Budget(90, 30)),
        (None, 10, Budget(90, 20)),
        (5, 8 * 3600, Budget(5, 5)),
        (200, 300, Budget(200, 200)),
    ],
)
def test_a_short_run_cuts_reducing_unless_the_user_says(given, length, budget):
    assert Budget.of(given, length) == budget
