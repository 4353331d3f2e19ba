"""The JSON of an archive's entries. It has Vulkan's own structs, with hashes in place of handles."""

from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from fuzzcore import InputError
from harness.readers.fossilize.container import Archives, Tag
from harness.system.files import decode_json

#: The hash that stands for no object.
NONE = "0" * 16


class Record(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, allow_inf_nan=False)


class Extension(Record):
    """Any struct of a `pNext` chain. Each has only some of these fields."""

    s_type: int = 0
    libraries: Annotated[list[str], Field(max_length=4)] = []
    required_subgroup_size: Annotated[int, Field(ge=0, le=128)] = 0
    color_attachment_formats: Annotated[list[int], Field(max_length=32)] = []
    depth_attachment_format: int = 0
    stencil_attachment_format: int = 0


class DynamicState(Record):
    dynamic_state: list[int] = []


R = TypeVar("R", bound=Record)


def read_fields(archives: Archives, tag: Tag, name: str) -> tuple[Any, bytes]:
    """Returns an entry's object, and the bytes that follow its JSON."""
    text, _, rest = archives.payload(tag, name).partition(b"\0")
    lists = [value for value in decode_json(text).values() if isinstance(value, dict)]
    return next((each[name] for each in lists if name in each), None), rest


def validated(model: type[R], fields: Any, tag: Tag, name: str) -> R:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        first = error.errors()[0]
        place = ".".join(map(str, (f"{tag.name.lower()} {name:.16}", *first["loc"])))
        raise InputError(first["msg"], place=place[:200]) from None


def read_record(archives: Archives, tag: Tag, name: str, model: type[R]) -> R:
    return validated(model, read_fields(archives, tag, name)[0], tag, name)
