"""What every step can do."""

import abc
import re
from collections.abc import Mapping
from typing import NamedTuple

from harness.model.entry_points import EntryPoint, entry_points
from harness.model.languages import Language
from harness.model.result import Result
from harness.model.shader import Shader, stage_name
from harness.system.tools import GLSL_SUFFIXES
from harness.targets.base import Build, Command, Configured, Options

_RAY_SUFFIXES = {"RAYGEN": "rgen", "INTERSECTION": "rint", "ANY_HIT": "rahit", "CLOSEST_HIT": "rchit"}
_SUFFIXES = GLSL_SUFFIXES | _RAY_SUFFIXES | {"MISS": "rmiss", "CALLABLE": "rcall"}
#: HLSL's, by the suffix of the stage. Ray tracing shaders are libraries.
_PROFILES = {"comp": "cs_6_2", "vert": "vs_6_2", "frag": "ps_6_2", "geom": "gs_6_2", "tesc": "hs_6_2"}
_PROFILES |= {"tese": "ds_6_2", "mesh": "ms_6_5", "task": "as_6_5"}


def suffix_of(entry: EntryPoint) -> str:
    """Of its stage, such as "comp"."""
    return _SUFFIXES.get(stage_name(entry.model), "comp")


class Call(NamedTuple):
    """One use of a step."""

    #: What it reads, and the names of the files that it reads and writes.
    data: bytes
    input: str
    output: str
    #: The latest module of the line, which may be `data`, and the entry point that is being translated.
    spirv: bytes
    entry: EntryPoint
    options: Options = ()

    @property
    def stage(self) -> str:
        return suffix_of(self.entry)

    @property
    def profile(self) -> str:
        return _PROFILES.get(self.stage, "lib_6_3")

    @property
    def entry_name(self) -> str:
        """In `data`. A translator that does not keep the module's name writes `main`."""
        is_kept = self.input.endswith(".spv") or re.search(
            rb"\b(?:void|fn|\w+_Output) %b\(" % re.escape(self.entry.name.encode()), self.data
        )
        return self.entry.name if is_kept else "main"

    @property
    def has_other_entries(self) -> bool:
        return len(list(entry_points(self.spirv))) > 1


class Step(Configured):
    reads: Language = "spirv"
    #: None for one that only takes its input.
    writes: Language | None = None
    #: Whether it takes a module's entry points one at a time. Every step that writes a text does.
    is_for_one_entry = False
    #: Whether it reads its language by rules of its own, so that what it makes of a text clears no writer.
    is_lenient = False
    common_options: tuple[Options, ...] = ()

    def __init__(self, name: str, env: Mapping[str, str] = {}) -> None:
        super().__init__(name, env)
        #: Two steps of one compiler have the same, so that one is no second opinion on the other.
        self.family = name

    @property
    @abc.abstractmethod
    def build(self) -> Build: ...

    @abc.abstractmethod
    def commands(self, call: Call) -> list[Command]:
        """What a maintainer runs in its place, in a folder that has the input's file."""

    @abc.abstractmethod
    def apply(self, call: Call, seconds: float) -> tuple[Result, bytes | None]:
        """With what it wrote, or None if it does not write anything for such an input."""

    @abc.abstractmethod
    def backtrace(self, call: Call, seconds: float, is_hang: bool) -> str: ...

    @property
    def gives_output(self) -> bool:
        return self.writes is not None

    def capabilities_among(self, offered: tuple[str, ...]) -> tuple[str, ...]:
        return offered

    def options_for(self, seed: int, shader: Shader | None = None) -> Options:
        return ()

    def passes_in(self, options: Options) -> Options:
        return ()
