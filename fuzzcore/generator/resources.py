"""What the generator gives: a module, and all that a run of it needs."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from fuzzcore.generator.policy import StageName

#: Each byte of a slot until it is written. As a float it is normal, and far from any likely result.
UNWRITTEN = 0xCD

Kind = Literal[
    "UNIFORM_BUFFER", "STORAGE_BUFFER", "STORAGE_IMAGE", "COMBINED_IMAGE_SAMPLER", "UNIFORM_TEXEL_BUFFER",
    "PUSH_CONSTANT", "ADDRESSED", "COLOR", "POSITIONS",
]  # fmt: skip


@dataclass(frozen=True)
class Resource:
    name: str
    #: A Vulkan descriptor type, or another way to reach it.
    kind: Kind
    data: bytes
    #: Its binding in set 0, or the location of a colour attachment.
    number: int = 0
    #: Whether its words are floats, which have a tolerance, and not bits.
    has_floats: bool = False
    #: The offsets of the words that hold results. A driver may write to padding.
    checked: tuple[int, ...] = ()
    #: Of an image or a texel buffer.
    format: str = ""
    size: tuple[int, int] | None = None
    #: For one that is reached by its address: the resource that has to hold the address, and where.
    address_at: tuple[str, int] | None = None


class Slot(NamedTuple):
    """Where one checked expression starts, for each invocation."""

    resource: str
    offsets: tuple[int, ...]


@dataclass(frozen=True)
class Generated:
    spirv: bytes
    stage: StageName
    #: The module of a draw's other stage, which only passes values on.
    partner: bytes | None
    #: A draw has one triangle for each, over one pixel of a single row.
    invocations: int
    groups: int
    resources: tuple[Resource, ...]
    slots: tuple[Slot, ...]
    #: The features that it needs and no capability implies.
    needs: tuple[str, ...]
