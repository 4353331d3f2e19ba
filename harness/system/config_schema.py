"""What a config file may hold, and the messages for one that holds something else."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from fuzzcore import InputError
from fuzzcore.generator.policy import Wishes
from fuzzcore.settings import check_name
from harness.model.languages import Language


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("it has a NUL character")
    return text


def _path(text: str, info: ValidationInfo) -> str:
    """Relative to the config file, wherever the command is run from."""
    assert info.context
    return text and str(info.context / (Path.home() / text[2:] if text.startswith("~/") else text))


def _program(text: str, info: ValidationInfo) -> str:
    return _path(text, info) if "/" in text else text


def _command(words: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
    return (_program(words[0], info), *words[1:]) if words else ()


def _target_name(name: str) -> str:
    """It is also the name of a queue and part of a folder's."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,79}", name):
        raise ValueError("a target's name is up to 80 letters, digits and . _ + -")
    return name


def _pattern(text: str) -> str:
    try:
        matches_nothing = re.search(text, "")
    except (re.error, RecursionError, OverflowError) as error:
        raise ValueError(f"not a regular expression: {error}") from None
    if text and matches_nothing:
        raise ValueError("it matches any output at all")
    return text


def _features(patterns: tuple[str, ...]) -> tuple[str, ...]:
    try:
        return Wishes(patterns).avoid
    except InputError as error:
        raise ValueError(error.cause) from None


def _variable(name: str) -> str:
    if not name or "=" in name:
        raise ValueError(f"{name!r} is not the name of a variable")
    return name


Text = Annotated[str, AfterValidator(_without_nul)]
Words = tuple[Text, ...]
Program = Annotated[Text, AfterValidator(_program)]
Command = Annotated[Words, AfterValidator(_command)]
Pattern = Annotated[Text, AfterValidator(_pattern)]
#: A table, or a list of them of which each trial draws one.
Environments = Annotated[
    tuple[dict[Annotated[Text, AfterValidator(_variable)], Text], ...],
    BeforeValidator(lambda given: given or [{}] if isinstance(given, list) else [given]),
]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class ToolsConfig(_Table):
    validator: Program = ""
    assembler: Program = ""
    disassembler: Program = ""
    glslang: Program = ""
    linker: Program = ""


class _TargetConfig(_Table):
    """`OutputRules` says what these mean. Each replaces the kind's own, and "" turns that off."""

    fail_on: Pattern = ""
    unsupported: Pattern = ""
    signature: Pattern = ""
    #: The generator's features that it is never given.
    avoid: Annotated[Words, AfterValidator(_features)] = ()


class VulkanConfig(_TargetConfig):
    kind: Literal["vulkan"] = "vulkan"
    icd: Annotated[Text, AfterValidator(_path), Field(min_length=1)]
    device: Text = ""
    mode: Literal["run", "compile"] = "run"
    env: Environments = ({},)
    #: A command that runs another on the driver's machine. `icd` is then a path there.
    through: Command = ()


class _ProgramConfig(_TargetConfig):
    env: Environments = ({},)
    #: The target that runs its output. None picks one, and "" is none.
    driver: Text | None = None


class CommandConfig(_ProgramConfig):
    kind: Literal["command"] = "command"
    command: Annotated[Command, Field(min_length=1)]
    version_command: Command = ()
    input: Language = "spirv"
    output: Language | None = None

    @model_validator(mode="after")
    def _names_its_files(self) -> Self:
        if not any("{input}" in word for word in self.command):
            raise ValueError("no word of the command has {input}, the path to read")
        if self.output and not any("{output}" in word for word in self.command):
            raise ValueError("no word of the command has {output}, the path to write")
        return self


class OptimiserConfig(_ProgramConfig):
    kind: Literal["spirv-opt"] = "spirv-opt"
    program: Program = ""
    passes: Words = ()


class TranslatorConfig(_ProgramConfig):
    kind: Literal["spirv-cross", "tint"] = "spirv-cross"
    program: Program = ""
    languages: Words = ()


class CompilerConfig(_ProgramConfig):
    kind: Literal["naga", "slang", "dxc"]
    program: Program = ""


class ChainConfig(_TargetConfig):
    kind: Literal["chain"] = "chain"
    targets: Annotated[Words, Field(min_length=1)]


ProgramConfig = CommandConfig | OptimiserConfig | TranslatorConfig | CompilerConfig
TargetConfig = VulkanConfig | ProgramConfig | ChainConfig
_KINDS: dict[str, type[_Table]] = {
    kind: model
    for model in get_args(TargetConfig)
    for kind in get_args(model.model_fields["kind"].annotation)
}


class ConfigFile(_Table):
    mesa: Annotated[Text, AfterValidator(_path)] = ""
    tools: ToolsConfig = Field(default_factory=ToolsConfig)
    targets: dict[
        Annotated[str, AfterValidator(_target_name)], Annotated[TargetConfig, Field(discriminator="kind")]
    ] = {}


_EXPECTED = {
    "string_type": "a string",
    "tuple_type": "a list of strings",
    **dict.fromkeys(("dict_type", "model_type", "model_attributes_type"), "a table"),
}


def validated(document: dict[str, Any], folder: Path) -> ConfigFile:
    """`folder` holds the file. Raises `InputError` for the first thing that is wrong."""
    try:
        return ConfigFile.model_validate(document, context=folder)
    except ValidationError as invalid:
        # A misspelt key also leaves the right one missing.
        error = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
    keys = [key for key in error["loc"] if isinstance(key, str) and key != "[key]"]
    kind = keys.pop(2) if keys[0] == "targets" and len(keys) > 2 else ""
    if error["type"] in ("extra_forbidden", "missing", "too_short", "string_too_short", "literal_error"):
        place = ".".join(keys[:-1]) or "top level"
    else:
        place = ".".join(keys)
    try:
        raise InputError(_cause(error, keys, kind))
    except InputError as explained:
        raise InputError(explained.cause, place=place) from None


def _cause(error: ErrorDetails, keys: list[str], kind: str) -> str:
    """Raises it instead where a name is misspelt."""
    match error["type"]:
        case "extra_forbidden":
            model = _KINDS.get(kind) or (ToolsConfig if len(keys) > 1 else ConfigFile)
            check_name("key", keys[-1], model.model_fields)
        case "union_tag_invalid":
            check_name("kind", str(error["input"]["kind"]), _KINDS)
        case "union_tag_not_found":
            for key in error["input"]:
                check_name("key", key, {name for model in _KINDS.values() for name in model.model_fields})
            return f"'kind' is missing; there is {', '.join(_KINDS)}"
        case "literal_error":
            check_name(keys[-1], str(error["input"]), re.findall("'([^']*)'", error["ctx"]["expected"]))
        case "missing" | "too_short" | "string_too_short":
            return f"a {kind} target needs {keys[-1]!r}"
        case "value_error":
            return str(error["ctx"]["error"])
    return f"expected {_EXPECTED[error['type']]}" if error["type"] in _EXPECTED else error["msg"]
