"""What attribution and reduction give."""

from dataclasses import dataclass
from typing import NamedTuple

from harness.model.shader import Shader


@dataclass(frozen=True)
class Culprit:
    """Bundles store it by these field names."""

    #: Equal for two hits of one bug, and different for two bugs.
    key: str
    #: What is wrong, such as "SMin of two unsigned constants gives the larger".
    title: str
    #: Whether the fault shows in a module with only this instruction, or its short chain, and its operands.
    #: If not it needs its surroundings, and the key names the constructs among them.
    stands_alone: bool
    #: A place where it shows.
    buffer: str
    element: int


class Proof(NamedTuple):
    #: With an expectation that the target fails, and every correct driver meets.
    test: Shader
    culprit: Culprit
