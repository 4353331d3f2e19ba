"""Tells what kind of file something is, from its name and its first bytes."""

import functools
import re
from pathlib import Path
from typing import Literal

from fuzzcore.spirv.binary import MAGIC
from harness.system.tools import GLSL_STAGES

Kind = Literal["spirv", "assembly", "source", "amber", "vkscript", "vkrunner", "stored", "fossilize"]
FOSSILIZE_MAGIC = b"\x81FOSSILIZEDB"
SUFFIXES: dict[str, Kind] = {
    "spv": "spirv",
    "spvasm": "assembly",
    **dict.fromkeys((*GLSL_STAGES, "glsl", "hlsl"), "source"),
    "amber": "amber",
    "vkscript": "vkscript",
    **dict.fromkeys(("shader_test", "vk_shader_test"), "vkrunner"),
    "shadefuzz": "stored",
    "foz": "fossilize",
}
#: Other words that a file's name or a pragma has for a stage.
STAGE_WORDS = {
    **{suffix: suffix for suffix in GLSL_STAGES},
    **dict.fromkeys(("vs", "vertex"), "vert"),
    **dict.fromkeys(("ps", "fs", "pixel", "fragment"), "frag"),
    **dict.fromkeys(("cs", "compute"), "comp"),
    **dict.fromkeys(("gs", "geometry"), "geom"),
    **dict.fromkeys(("hs", "hull", "tesscontrol"), "tesc"),
    **dict.fromkeys(("ds", "domain", "tesseval"), "tese"),
}
#: What only one stage has. The first that is found counts.
_TELLTALES = {
    "comp": r"\[\s*numthreads\b|\blocal_size_x",
    "geom": r"\[\s*maxvertexcount\b",
    "tesc": r"\[\s*patchconstantfunc\b",
    "tese": r"\bSV_DomainLocation\b",
    "frag": r"\bSV_(Target\d?|Depth\w*)\b",
    "vert": r"\bSV_Position\b",
}


def suffix_of(path: Path) -> str:
    return path.suffix[1:].lower()


def kind_of(path: Path) -> Kind | None:
    """A magic number counts, whatever the name."""
    try:
        with path.open("rb") as stream:
            start = stream.read(len(FOSSILIZE_MAGIC))
    except OSError:
        start = b""
    if start[:4] in (MAGIC.to_bytes(4, "little"), MAGIC.to_bytes(4, "big")):
        return "spirv"
    return "fossilize" if start == FOSSILIZE_MAGIC else SUFFIXES.get(suffix_of(path))


def is_hlsl(path: Path, text: str) -> bool:
    """HLSL is also saved under glslang's suffixes."""
    has_version = re.search(r"^\s*#\s*version\b", text, re.M)
    return suffix_of(path) == "hlsl" or bool(
        not has_version and re.search(r":\s*SV_|\[numthreads", text, re.I)
    )


def stage_of_source(path: Path, text: str) -> str:
    """As glslang's suffix for it, or "" if it cannot be told. Its name says most, and then its text."""
    pragmas = re.findall(r"^\s*#\s*pragma\s+shader_stage\s*\(\s*(\w+)", text, re.M)
    stem, *suffixes = path.name.lower().split(".")
    words = [*suffixes[::-1], *pragmas, stage_of_code(text), re.split("[-_ ]", stem)[-1]]
    return next((STAGE_WORDS[word] for word in words if word in STAGE_WORDS), "")


def stage_of_code(text: str) -> str:
    """By its attributes and semantics alone."""
    return next((stage for stage, telltale in _TELLTALES.items() if re.search(telltale, text, re.I)), "")


def companion(path: Path, suffix: str) -> Path | None:
    """The file with the same stem. That of `x.frag.spv` is `x.frag`, or else `x`."""
    stems = [path.stem] + ([Path(path.stem).stem] if suffix_of(Path(path.stem)) in GLSL_STAGES else [])
    return _existing(path, [f"{stem}.{spelling}" for stem in stems for spelling in _spellings(suffix)])


def vertex_of_job(path: Path) -> Path | None:
    """The vertex shader that a fragment shader's job runs with, if it has one."""
    return companion(path, "vert") if suffix_of(path) == "frag" and companion(path, "json") else None


def sibling(path: Path, stage: str) -> Path | None:
    """The file whose name differs only in its stage: `x.vert.spv` for `x.frag.spv`, or `vert.spv`."""
    words = path.name.split(".")
    for n, word in reversed(list(enumerate(words))):
        if word.lower() in GLSL_STAGES:
            return _existing(
                path, [".".join([*words[:n], own, *words[n + 1 :]]) for own in _spellings(stage)]
            )
    return None


def _existing(beside: Path, names: list[str]) -> Path | None:
    paths = (beside.with_name(name) for name in names if len(name.encode(errors="replace")) < 256)
    return next((path for path in paths if path.is_file()), None)


@functools.cache
def _spellings(suffix: str) -> tuple[str, ...]:
    return (suffix, suffix.upper(), suffix.title())
