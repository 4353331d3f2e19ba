import pytest
from hypothesis import settings

pytest.register_assert_rewrite("tests.support")
pytest_plugins = ["tests.support.fixtures"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

#: These have few tests and slow ones. Started last, they would leave the other processes idle at the end.
FIRST = (
    "tests/worker/",
    "tests/cli/",
    "tests/released/",
    "tests/api/",
    "tests/harness/triage/",
    "tests/harness/",
)


def pytest_collection_modifyitems(items):
    def turn(item):
        return next((n for n, folder in enumerate(FIRST) if item.nodeid.startswith(folder)), len(FIRST))

    items.sort(key=turn)
