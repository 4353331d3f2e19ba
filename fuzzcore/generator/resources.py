"""What the generator gives: a module, and all that a run of it needs."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from fuzzcore.facts.uniforms import UniformFact
from fuzzcore.generator.policy import StageName
from fuzzcore.generator.types import FLOAT, UINT

#: Each byte of a slot until it is written. As a float it is normal, and far from any likely result.
UNWRITTEN = 0xCD
#: SPIR-V's number for each format of storage image, by its scalar and its number of channels.
STORAGE_FORMATS = {(FLOAT, 4): 1, (FLOAT, 1): 3, (UINT, 4): 30, (UINT, 1): 33}
#: How `OpTypeImage` says what an image is used for.
SAMPLED, STORED = 1, 2

Kind = Literal[
    "UNIFORM_BUFFER", "STORAGE_BUFFER", "STORAGE_IMAGE", "COMBINED_IMAGE_SAMPLER", "UNIFORM_TEXEL_BUFFER",
    "STORAGE_TEXEL_BUFFER", "PUSH_CONSTANT", "ADDRESSED", "COLOR", "POSITIONS",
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
    #: What a uniform buffer or the push constants hold.
    facts: tuple[UniformFact, ...] = ()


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
