"""What the generator gives: a module, and all that a run of it needs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from fuzzcore.expressions.types import FLOAT, UINT
from fuzzcore.facts.uniforms import UniformFact
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.types import Type

#: Each byte of a slot until it is written. As a float it is normal, and far from any likely result.
UNWRITTEN = 0xCD
#: SPIR-V's number for each format of storage image, by its scalar and its number of channels.
STORAGE_FORMATS = {(FLOAT, 4): 1, (FLOAT, 1): 3, (UINT, 4): 30, (UINT, 1): 33}
#: How `OpTypeImage` says what an image is used for.
SAMPLED, STORED = 1, 2

Kind = Literal[
    "UNIFORM_BUFFER", "STORAGE_BUFFER", "STORAGE_IMAGE", "COMBINED_IMAGE_SAMPLER", "UNIFORM_TEXEL_BUFFER",
    "STORAGE_TEXEL_BUFFER", "PUSH_CONSTANT", "ADDRESSED", "COLOR", "POSITIONS", "SAMPLED_IMAGE", "SAMPLER",
]  # fmt: skip


@dataclass(frozen=True)
class Resource:
    name: str
    #: A Vulkan descriptor type, or another way to reach it.
    kind: Kind
    data: bytes
    #: Its binding in set 0, or the location of a colour attachment. Those with one binding are an array.
    number: int = 0
    #: Whether its words are floats, which have a tolerance, and not bits.
    has_floats: bool = False
    #: The offsets of the words that hold results, in its first row. A driver may write to padding.
    checked: tuple[int, ...] = ()
    #: Of an image or a texel buffer.
    format: str = ""
    extent: tuple[int, int, int] | None = None
    view: str = "2D"
    levels: int = 1
    #: Fields of `VkSamplerCreateInfo`, if it is a sampler or has one.
    sampler: dict[str, Value] | None = None
    #: For one that is reached by its address: the resource that has to hold the address, and where.
    address_at: tuple[str, int] | None = None
    #: What a uniform buffer or the push constants hold.
    facts: tuple[UniformFact, ...] = ()
    #: The bytes of a row, if each invocation has its own, and whether the module is silent on how many.
    stride: int = 0
    has_any_length: bool = False


class Slot(NamedTuple):
    """Where one checked value goes, in each row of a resource."""

    resource: str
    offset: int
    type: Type
    #: Its column, if that is known.
    values: Sequence[Value] | None
    #: False for the second half of a value that is stored in two.
    is_counted: bool


@dataclass(frozen=True)
class Generated:
    spirv: bytes
    stage: str
    #: The modules of a draw's other stages, which only pass values on.
    partners: dict[str, bytes]
    #: A draw has one triangle for each, over one pixel of a single row.
    invocations: int
    groups: int
    resources: tuple[Resource, ...]
    slots: tuple[Slot, ...]
    #: What it needs of a device and no capability implies, and the features that it uses.
    needs: tuple[str, ...]
    features: tuple[str, ...]
    #: Whether each invocation stores each slot once, so that the slots' columns say all that it gives.
    is_straight: bool
