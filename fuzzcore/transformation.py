"""The base of every transformation, and the step that records one being applied."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import ClassVar, NamedTuple, dataclass_transform

from fuzzcore.context import Context
from fuzzcore.spirv.instruction import Id

#: Filled as transformations are defined. Read it through `fuzzcore.catalogue`.
REGISTERED: dict[str, type[Transformation]] = {}
_NO_IDS: Mapping[str, Id] = {}


@dataclass_transform(frozen_default=True)
class Transformation:
    """Plain data with a precondition and an effect. A subclass is a frozen dataclass named by its `kind`.

    `applicable` may be asked about any module with any field values, since a shrunk log is replayed
    on a module that its steps never saw. Where it says yes, `apply` has to leave the module valid, its
    result unchanged and every fact true.
    """

    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str) -> None:
        assert kind not in REGISTERED, kind
        cls.kind = kind
        REGISTERED[kind] = cls

    def __init__(self, *fields: object, **named: object) -> None:
        """Only a kind's first instance comes here."""
        self.completed().__init__(self, *fields, **named)

    @classmethod
    def completed(cls) -> type[Transformation]:
        """A kind becomes a dataclass when it is first used, since making them all slows every start."""
        return cls if dataclasses.is_dataclass(cls) else dataclasses.dataclass(frozen=True)(cls)

    def applicable(self, ctx: Context) -> bool:
        raise NotImplementedError

    def apply(self, ctx: Context) -> None:
        raise NotImplementedError

    def is_inexact(self, ctx: Context) -> bool:
        """Whether this applicable step may change the value that SPIR-V defines for a float."""
        return False


class Step(NamedTuple):
    """One line of a log. `number` stays with the step when others are dropped."""

    number: int
    transformation: Transformation
    fresh: tuple[Id, ...] = ()
    fresh_by_key: Mapping[str, Id] = _NO_IDS
    inexact: bool = False

    @property
    def kind(self) -> str:
        return self.transformation.kind

    @property
    def new_ids(self) -> tuple[Id, ...]:
        return (*self.fresh, *self.fresh_by_key.values())


def perform(
    ctx: Context,
    transformation: Transformation,
    number: int,
    fresh: tuple[Id, ...] = (),
    fresh_by_key: Mapping[str, Id] = _NO_IDS,
) -> Step:
    """Apply an applicable transformation, and give its step with the ids that it really took."""
    inexact = transformation.is_inexact(ctx)
    ctx.fresh.begin(number, fresh, fresh_by_key)
    transformation.apply(ctx)
    return Step(number, transformation, tuple(ctx.fresh.given), ctx.fresh.given_by_key, inexact)


#: `perform`, or a function that calls it and watches what a step does.
Perform = Callable[[Context, Transformation, int], Step]
