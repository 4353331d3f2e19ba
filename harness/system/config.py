"""The config file of a worker or a command: where the tools are, and more targets."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from fuzzcore import InputError
from harness.system.files import decode_text, read_file

if TYPE_CHECKING:
    from harness.system.config_schema import TargetConfig


@dataclass(frozen=True)
class Tools:
    """The programs that we rely on. None of them is under test, even where a target has the same name."""

    validator: str = "spirv-val"
    assembler: str = "spirv-as"
    disassembler: str = "spirv-dis"
    glslang: str = "glslangValidator"
    linker: str = "spirv-link"


@dataclass(frozen=True)
class Config:
    tools: Tools = Tools()
    targets: Mapping[str, "TargetConfig"] = field(default_factory=dict)
    #: A folder in which Mesa was built or installed. Its drivers take the place of the system's.
    mesa: Path | None = None


def load_config(path: Path | None) -> Config:
    """A folder stands for a file that has only `mesa`."""
    if path is None:
        return Config()
    if path.is_dir():
        return Config(mesa=_mesa(path))
    # Only now, because pydantic slows the start of a command by a third.
    from harness.system.config_schema import validated

    try:
        try:
            document = tomllib.loads(decode_text(read_file(path)))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"not TOML: {error}") from None
        file = validated(document, path.absolute().parent)
        mesa = _mesa(Path(file.mesa)) if file.mesa else None
    except InputError as error:
        raise error.in_file(path) from None
    return Config(Tools(**file.tools.model_dump(exclude_unset=True)), file.targets, mesa)


def _mesa(folder: Path) -> Path:
    if not any(folder.rglob("*_icd*.json")):
        raise InputError(f"{folder} is no build of Mesa with a Vulkan driver: it has no file *_icd*.json")
    return folder.absolute()
