"""The kinds of statement. A new one is a feature, and a function with `@statement` in this package."""

from collections.abc import Callable

from fuzzcore.generator.generation import Generation, Statement, Write

__all__ = ["STATEMENTS", "Statement", "Write", "prepared_statement", "statement"]

STATEMENTS: list[Statement] = []


def prepared_statement(
    *features: str, needs_all: bool = False
) -> Callable[[Callable[[Generation], Write]], Callable[[Generation], Write]]:
    """For a kind that first declares something, such as a buffer."""

    def register(prepare: Callable[[Generation], Write]) -> Callable[[Generation], Write]:
        STATEMENTS.append(Statement(features, prepare, needs_all))
        STATEMENTS.sort(key=lambda kind: kind.features)
        return prepare

    return register


def statement(*features: str, needs_all: bool = False) -> Callable[[Write], Write]:
    """It may write nothing where it does not fit."""

    def register(write: Write) -> Write:
        prepared_statement(*features, needs_all=needs_all)(lambda g: write)
        return write

    return register
