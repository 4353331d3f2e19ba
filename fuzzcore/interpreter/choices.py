"""Follows each way that a run may lawfully go.

A comparison of floats that may come out either way gives an `Unknown`. Most never matter. When one steers a
branch, an address or an output, the run is made again with that choice forced to each of its outcomes.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

from fuzzcore.interpreter.values import Cause, Doubt, StoppedError, Unknown, Value, gravest, typical

T = TypeVar("T")

_MOST_RUNS = 64


class Budget:
    """The instructions that may still run, counted once for each invocation."""

    def __init__(self, steps: int, check: Callable[[], None] = lambda: None) -> None:
        """`check` is called now and then, and may raise `StoppedError`."""
        self.limit, self.used, self._check, self._next_check = steps, 0, check, 0

    def spend(self, steps: int) -> None:
        self.used += steps
        if self.used > self._next_check:
            if self.used > self.limit:
                raise StoppedError(Doubt(Cause.UNMODELLED, f"it takes more than {self.limit} steps"))
            self._next_check = min(self.limit, self.used + 50_000)
            self._check()


class Choices:
    """Those of one run."""

    def __init__(self, forced: Mapping[int, int] = {}) -> None:
        self._forced = forced
        self._widths: list[int] = []
        #: The choices that matter and are not forced.
        self.open: dict[int, Doubt] = {}
        #: An open choice that steered the run, and not just a value.
        self.steered: Doubt | None = None
        #: Why no number of runs would show every outcome. It may be undefined behaviour.
        self.lost: Doubt | None = None
        self.gives_undefined = False

    def choose(self, options: Sequence[Value], text: str, where: str) -> Value:
        """The first option is the typical one."""
        number = len(self._widths)
        self._widths.append(len(options))
        if number in self._forced:
            return options[self._forced[number]]
        return Unknown(typical(options[0]), Doubt(Cause.CHOICE, text, where, number))

    def note_output(self, scalar: Value) -> None:
        if scalar.__class__ is Unknown:
            self.gives_undefined |= scalar.doubt.cause == Cause.UNDEFINED
            if scalar.doubt.cause == Cause.CHOICE:
                self.open.setdefault(scalar.doubt.choice, scalar.doubt)

    def note_steering(self, doubt: Doubt) -> None:
        if doubt.cause == Cause.CHOICE:
            self.open.setdefault(doubt.choice, doubt)
            self.steered = self.steered or doubt
        else:
            self.lost = gravest((self.lost or doubt, doubt))

    def forks(self) -> list[dict[int, int]]:
        """Later choices get other numbers once an earlier one goes another way, so they are let go."""
        number = min(self.open)
        earlier = {n: option for n, option in self._forced.items() if n < number}
        return [earlier | {number: option} for option in range(self._widths[number])]


class Outcomes(NamedTuple, Generic[T]):
    #: The first is the typical one.
    found: list[T]
    #: Why there may be others.
    doubt: Doubt | None = None
    #: What makes them differ.
    reason: Doubt = Doubt(Cause.VARIES, "")


def explore(run: Callable[[Choices], T], is_thorough: bool) -> Outcomes[T]:
    """Raises `StoppedError` if the typical run does."""
    first = Choices()
    try:
        outcome = run(first)
    except StoppedError as stop:
        raise StoppedError(gravest((first.lost or stop.doubt, stop.doubt)) or stop.doubt) from None
    alone = Outcomes([outcome], first.lost or first.steered)
    if first.lost or not first.open or not is_thorough or 1 << len(first.open) > _MOST_RUNS:
        return alone
    found, pending = [], first.forks()[::-1]
    for _ in range(_MOST_RUNS):
        choices = Choices(pending.pop())
        try:
            outcome = run(choices)
        except StoppedError:
            # Bounds are loose, so no driver may ever go this way.
            return alone
        if choices.lost or (first.steered and choices.gives_undefined > first.gives_undefined):
            return alone
        if choices.open:
            pending += choices.forks()[::-1]
        else:
            found.append(outcome)
        if not pending:
            return Outcomes(found, None, first.open[min(first.open)]._replace(cause=Cause.VARIES, choice=0))
    return alone


def lasting(doubt: Doubt) -> Doubt:
    """For after the run. A choice that was not followed up is one that we know nothing more about."""
    return doubt._replace(cause=Cause.VARIES, choice=0) if doubt.cause == Cause.CHOICE else doubt


def outlasting(value: Value) -> Value:
    if value.__class__ is tuple:
        return tuple(map(outlasting, value))
    is_open = value.__class__ is Unknown and value.doubt.cause == Cause.CHOICE
    return Unknown(value.typical, lasting(value.doubt)) if is_open else value
