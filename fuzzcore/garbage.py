"""Keeps Python's cycle collector from walking a module again and again while it is being edited."""

import functools
import gc
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")

#: A few times the objects of a usual variant, so that a very long one still has its garbage collected.
_YOUNG_OBJECTS = 300_000


def collected_afterwards(function: Callable[P, T]) -> Callable[P, T]:
    """For a function that builds a module and drops it. A module is all cycles, and alive until the end.

    Left alone, the collector moves it to the oldest generation, whose pauses cost a quarter of the time.
    """

    @functools.wraps(function)
    def wrapped(*arguments: P.args, **named: P.kwargs) -> T:
        young, *older = gc.get_threshold()
        if not (gc.isenabled() and 0 < young < _YOUNG_OBJECTS):
            return function(*arguments, **named)
        gc.set_threshold(_YOUNG_OBJECTS, *older)
        try:
            return function(*arguments, **named)
        finally:
            gc.collect(0)
            gc.set_threshold(young, *older)

    return wrapped
