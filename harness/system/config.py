"""The config file of a worker or a command: where the tools are, and more targets."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from fuzzcore import InputError
from fuzzcore.settings import check_name
from harness.system.files import decode_text, read_file

#: A target's name is also the name of a queue and part of a folder's.
TARGET_NAME = r"[A-Za-z0-9][A-Za-z0-9._+-]{0,79}"
_KEYS_BY_KIND = {
    "vulkan": {"icd", "device", "env"},
    "command": {"command", "env", "output", "version_command", "driver"},
    "spirv-opt": {"program", "env", "passes", "driver"},
    "spirv-cross": {"program", "env", "languages", "driver"},
    "chain": {"targets"},
}
_REQUIRED = {"vulkan": "icd", "command": "command", "chain": "targets"}
_LISTS = {"command", "version_command", "passes", "languages", "targets"}


@dataclass(frozen=True)
class Tools:
    """The programs that we rely on. None of them is under test, even where a target has the same name."""

    validator: str = "spirv-val"
    assembler: str = "spirv-as"
    disassembler: str = "spirv-dis"
    glslang: str = "glslangValidator"


@dataclass(frozen=True)
class TargetConfig:
    kind: str
    env: Mapping[str, str] = field(default_factory=dict)
    icd: str = ""
    device: str = ""
    command: tuple[str, ...] = ()
    version_command: tuple[str, ...] = ()
    output: str = ""
    program: str = ""
    passes: tuple[str, ...] = ()
    languages: tuple[str, ...] = ()
    #: The target that runs a tool's output. None picks one, and "" is none.
    driver: str | None = None
    targets: tuple[str, ...] = ()


@dataclass(frozen=True)
class Config:
    tools: Tools = Tools()
    targets: Mapping[str, TargetConfig] = field(default_factory=dict)


def load_config(path: Path | None) -> Config:
    if path is None:
        return Config()
    try:
        try:
            document = tomllib.loads(decode_text(read_file(path)))
        except (tomllib.TOMLDecodeError, RecursionError) as error:
            raise InputError(f"not TOML: {error}") from None
        return _Reader(path.absolute().parent).config(document)
    except InputError as error:
        raise error.in_file(path) from None


class _Reader:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def config(self, document: dict[str, Any]) -> Config:
        _check_keys(document, {"tools", "targets"}, "top level")
        tools = _table(document.get("tools", {}), "tools")
        _check_keys(tools, {tool.name for tool in fields(Tools)}, "tools")
        targets = _table(document.get("targets", {}), "targets")
        return Config(
            Tools(**{name: self._program(_text(value, f"tools.{name}")) for name, value in tools.items()}),
            {name: self._target(name, table) for name, table in targets.items()},
        )

    def _target(self, name: str, table: object) -> TargetConfig:
        place = f"targets.{name}"
        if not re.fullmatch(TARGET_NAME, name):
            raise InputError("a target's name is up to 80 letters, digits and . _ + -", place=place)
        given = dict(_table(table, place))
        if "kind" not in given:
            _check_keys(given, {"kind"}.union(*_KEYS_BY_KIND.values()), place)
            raise InputError(f"'kind' is missing; there is {', '.join(_KEYS_BY_KIND)}", place=place)
        kind = _text(given.pop("kind"), f"{place}.kind")
        _check_keys({kind: None}, set(_KEYS_BY_KIND), place, "kind")
        _check_keys(given, _KEYS_BY_KIND[kind], place)
        if kind in _REQUIRED and not given.get(_REQUIRED[kind]):
            raise InputError(f"a {kind} target needs {_REQUIRED[kind]!r}", place=place)
        values = {key: self._value(key, value, f"{place}.{key}") for key, value in given.items()}
        if kind == "command" and not any("{input}" in word for word in values["command"]):
            raise InputError("no word of the command has {input}, the module's path", place=place)
        if "output" in values:
            _check_keys({values["output"]: None}, {"spirv"}, place, "output")
            if not any("{output}" in word for word in values["command"]):
                raise InputError("no word of the command has {output}, the path to write", place=place)
        return TargetConfig(kind, **values)

    def _value(self, key: str, value: object, place: str) -> Any:
        if key == "env":
            return {
                _text(name, place): _text(v, f"{place}.{name}") for name, v in _table(value, place).items()
            }
        if key not in _LISTS:
            text = _text(value, place)
            return self._path(text) if key == "icd" else self._program(text) if key == "program" else text
        if not isinstance(value, list):
            raise InputError("expected a list of strings", place=place)
        words = [_text(word, place) for word in value]
        if words and key.endswith("command"):
            words[0] = self._program(words[0])
        return tuple(words)

    def _path(self, text: str) -> str:
        """Relative to the config file, wherever the command is run from."""
        return str(self._folder / (Path.home() / text[2:] if text.startswith("~/") else text))

    def _program(self, text: str) -> str:
        return self._path(text) if "/" in text else text


def _table(value: object, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError("expected a table", place=place)
    return value


def _text(value: object, place: str) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise InputError("expected a string", place=place)
    return value


def _check_keys(table: Mapping[str, Any], known: set[str], place: str, what: str = "key") -> None:
    for key in table:
        try:
            check_name(what, key, known)
        except InputError as error:
            raise InputError(error.cause, place=place) from None
