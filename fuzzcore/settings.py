"""How variants are made."""

import dataclasses
import difflib
from collections.abc import Iterable, Mapping
from typing import Any

from fuzzcore import catalogue, codec
from fuzzcore.errors import InputError
from fuzzcore.spirv.binary import MAX_BOUND
from fuzzcore.spirv.debug_info import EXTENSION
from fuzzcore.spirv.enums import Capability
from fuzzcore.strategies import STRATEGIES

SUBGROUP_CAPABILITIES = tuple(
    f"GroupNonUniform{name}"
    for name in ("", "Vote", "Arithmetic", "Ballot", "Shuffle", "ShuffleRelative", "Clustered", "Quad")
)
#: The capabilities, and the one extension, that some pass adds where the settings allow it.
ADDABLE_CAPABILITIES = (*SUBGROUP_CAPABILITIES, "Int8", "Int16", "Int64", "Float16", "Float64", EXTENSION)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    #: Use just these passes. With none named, each variant draws its own subset.
    passes: tuple[str, ...] = ()
    #: Use every pass in every variant.
    all_passes: bool = False
    #: Never use these passes.
    without: tuple[str, ...] = ()
    #: How passes are ordered. With none named, each variant draws one.
    strategy: str | None = None
    max_transformations: int = 2000
    #: The fuzzer stops once it has added this many ids.
    max_new_ids: int = 50_000
    #: Allow only steps that cannot change a float's value.
    exact_floats: bool = False
    #: The SPIR-V capabilities and extensions that a variant may have though its original lacks them.
    capabilities: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in (*self.passes, *self.without):
            check_name("pass", name, catalogue.passes())
        if self.strategy is not None:
            check_name("strategy", self.strategy, STRATEGIES)
        for name in self.capabilities:
            check_name(
                "capability", name, [EXTENSION, *(known for known in vars(Capability) if known[0] != "_")]
            )
        if self.passes and self.all_passes:
            raise InputError("name some passes or ask for all, not both")
        if not 0 <= self.max_transformations <= 1_000_000:
            raise InputError("max_transformations must be from 0 to 1000000")
        if not 0 <= self.max_new_ids <= MAX_BOUND // 2:
            raise InputError(f"max_new_ids must be from 0 to {MAX_BOUND // 2}")

    def to_json(self) -> dict[str, Any]:
        return {
            name: list(value) if isinstance(value, tuple) else value for name, value in vars(self).items()
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Settings":
        for name in fields:
            check_name("setting", name, [field.name for field in dataclasses.fields(cls)])
        return codec.decode_record(cls, fields)


def check_name(what: str, name: str, known: Iterable[str]) -> None:
    """Refuse a name that is not known, and suggest the nearest."""
    names = sorted(known)
    if name not in names:
        near = difflib.get_close_matches(name, names, n=1)
        listed = f"; there is {', '.join(names)}" if len(names) < 12 else ""
        hint = f"; did you mean {near[0]!r}?" if near else listed
        raise InputError(f"unknown {what} {name!r}{hint}")
