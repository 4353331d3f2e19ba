"""What became of one file or pipeline of a corpus."""

from dataclasses import dataclass
from pathlib import Path

from harness.model.shader import Shader

#: How the remark starts for a file that belongs to another.
PART_OF = "part of "


@dataclass(frozen=True)
class Entry:
    """One file or pipeline. Without a shader, it is either refused or not a shader's file at all."""

    name: str
    shader: Shader | None = None
    refusal: str = ""
    remark: str = ""
    #: The other files that it was read with.
    used: frozenset[Path] = frozenset()
