"""Reads the inputs beside a module: a GraphicsFuzz job's `.json`, and spirv-fuzz's `.facts`."""

import math
import re
from dataclasses import dataclass, field
from typing import Any

from fuzzcore import InputError, UniformFact
from fuzzcore.facts.uniforms import Slot
from fuzzcore.settings import check_name
from harness.model import limits
from harness.model.elements import Number
from harness.system.files import decode_json, json_list, json_object, whole_number

_FUNCTION = re.compile(r"glUniform(?:([1-4])(?:f|i|ui)v?|Matrix([2-4])(?:x([2-4]))?fv)")
_SAMPLERS = ("sampler2D", "sampler3D")


@dataclass
class Job:
    file: str
    #: The numbers of each uniform, by its name.
    uniforms: dict[str, list[Number]] = field(default_factory=dict)
    #: The uniform that the file puts at a binding, or in the push constants.
    slots: dict[Slot, str] = field(default_factory=dict)
    groups: tuple[int, int, int] = (1, 1, 1)
    storage_binding: int | None = None
    storage_fields: list[list[Number]] = field(default_factory=list)
    size: tuple[int, int] | None = None
    grid: tuple[int, int] | None = None


def read_job(data: bytes, file: str) -> Job:
    job = Job(file)
    for key, value in decode_json(data).items():
        entry = json_object(value, key)
        if not key.startswith("$"):
            _uniform(job, key, entry)
            continue
        check_name("key", key, ("$compute", "$framebuffer", "$grid"))
        if key == "$compute":
            _compute(job, entry)
        elif key == "$grid":
            columns, rows = _whole_numbers(entry.get("dimensions"), 2, "$grid.dimensions", 1024)
            job.grid = (columns, rows)
        else:
            width, height = (
                whole_number(entry.get(side), f"{key}.{side}", 1, limits.IMAGE_SIDE)
                for side in ("width", "height")
            )
            job.size = (width, height)
    return job


def _uniform(job: Job, name: str, entry: dict[str, Any]) -> None:
    function = entry.get("func")
    if function in _SAMPLERS:
        if entry.get("texture", "DEFAULT") != "DEFAULT":
            raise InputError("the only texture is DEFAULT", place=f"{name}.texture")
        job.uniforms[name] = []
    else:
        found = _FUNCTION.fullmatch(function) if isinstance(function, str) else None
        if found is None:
            raise InputError(
                f"expected a function such as glUniform2f, not {function!r:.40}", place=f"{name}.func"
            )
        numbers = job.uniforms[name] = _numbers(entry.get("args"), f"{name}.args")
        each = int(found[1]) if found[1] else int(found[2]) * int(found[3] or found[2])
        if not numbers or len(numbers) % each or (len(numbers) > each and not found[0].endswith("v")):
            raise InputError(f"{function} takes {each} numbers, not {len(numbers)}", place=f"{name}.args")
    if entry.get("push_constant"):
        job.slots[None] = name
    elif "binding" in entry:
        job.slots[0, whole_number(entry["binding"], f"{name}.binding")] = name


def _compute(job: Job, entry: dict[str, Any]) -> None:
    x, y, z = _whole_numbers(entry.get("num_groups"), 3, "$compute.num_groups", limits.WORKGROUPS)
    limits.check("the number of workgroups", x * y * z, limits.WORKGROUPS)
    job.groups = (x, y, z)
    buffer = json_object(entry.get("buffer"), "$compute.buffer")
    job.storage_binding = whole_number(buffer.get("binding", 0), "$compute.buffer.binding")
    for n, item in enumerate(json_list(buffer.get("fields"), "$compute.buffer.fields")):
        place = f"$compute.buffer.fields[{n}]"
        job.storage_fields.append(_numbers(json_object(item, place).get("data"), f"{place}.data"))


def _numbers(value: object, place: str) -> list[Number]:
    numbers = json_list(value, place)
    for number in numbers:
        if not isinstance(number, int | float) or not abs(number) < math.inf:
            raise InputError(f"expected a number, not {number!r:.40}", place=place)
    return numbers


def _whole_numbers(value: object, count: int, place: str, most: int) -> list[int]:
    if len(json_list(value, place)) != count:
        raise InputError(f"expected {count} numbers", place=place)
    return [whole_number(number, place, 1, most) for number in json_list(value, place)]


def read_facts(data: bytes) -> list[UniformFact]:
    """Protobuf's JSON: zero and empty fields may be missing, and keys may be in either case style."""
    facts = []
    for n, item in enumerate(
        json_list(_message(decode_json(data), "top level", "fact").get("fact", []), "fact")
    ):
        place = f"fact[{n}]"
        fact = _message(item, place, "constantUniformFact").get("constantUniformFact")
        fields = _message(fact, place, "uniformBufferElementDescriptor", "constantWord")
        where = _message(
            fields.get("uniformBufferElementDescriptor", {}), place, "descriptorSet", "binding", "index"
        )
        group, binding = (
            whole_number(where.get(key, 0), f"{place}.{key}") for key in ("descriptorSet", "binding")
        )
        indices, words = (
            tuple(whole_number(number, f"{place}.{key}") for number in json_list(source.get(key, []), place))
            for source, key in ((where, "index"), (fields, "constantWord"))
        )
        facts.append(UniformFact((group, binding), indices, words))
    return facts


def _message(value: object, place: str, *known: str) -> dict[str, Any]:
    fields = {re.sub("_(.)", lambda m: m[1].upper(), key): v for key, v in json_object(value, place).items()}
    for key in fields:
        try:
            check_name("key", key, known)
        except InputError as error:
            raise InputError(error.cause, place=place) from None
    return fields
