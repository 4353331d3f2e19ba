"""The kinds of statement. A new one is a function with `@statement`, in a file that the package imports."""

from collections.abc import Callable
from typing import NamedTuple

from fuzzcore.generator.generation import Generation
from fuzzcore.generator.policy import Policy

Write = Callable[[Generation], None]


class Statement(NamedTuple):
    name: str
    #: The percentage of programs that have it.
    share: int
    suits: Callable[[Policy], bool]
    #: Runs once at the start of the entry point, and gives what writes one statement.
    prepare: Callable[[Generation], Write]
    #: Whether it needs the whole workgroup to run it together.
    needs_all: bool


STATEMENTS: dict[str, Statement] = {}


def prepared_statement(
    share: int, suits: Callable[[Policy], bool] = lambda policy: True, needs_all: bool = False
) -> Callable[[Callable[[Generation], Write]], Callable[[Generation], Write]]:
    """For a kind that first declares something, such as a buffer."""

    def register(prepare: Callable[[Generation], Write]) -> Callable[[Generation], Write]:
        STATEMENTS[prepare.__name__] = Statement(prepare.__name__, share, suits, prepare, needs_all)
        return prepare

    return register


def statement(
    share: int, suits: Callable[[Policy], bool] = lambda policy: True, needs_all: bool = False
) -> Callable[[Write], Write]:
    """It may write nothing where it does not fit."""

    def register(write: Write) -> Write:
        STATEMENTS[write.__name__] = Statement(write.__name__, share, suits, lambda g: write, needs_all)
        return write

    return register


def is_compute(policy: Policy) -> bool:
    return policy.stage == "COMPUTE"
