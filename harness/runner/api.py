"""Calls Vulkan with dictionaries and lists in place of structs and arrays."""

import functools
import re
from collections.abc import Callable, Mapping
from types import TracebackType
from typing import Any, Self

import vulkan

from harness.model.result import UnsupportedError

ffi: Any = vulkan.ffi
lib: Any = vulkan.lib
NULL: Any = ffi.NULL
Handle = Any


class VulkanError(Exception):
    def __init__(self, function: str, code: int) -> None:
        self.name = ffi.string(ffi.cast("VkResult", code))
        super().__init__(f"{function} gave {self.name}")


def enum(*parts: str) -> int:
    """`enum("FORMAT", "R8_UINT")` is `VK_FORMAT_R8_UINT`."""
    name = "_".join(("VK", *parts))
    value = getattr(lib, name, None)
    if not isinstance(value, int):
        raise UnsupportedError(f"{name} is not part of Vulkan")
    return value


def flags(prefix: str, *names: str) -> int:
    return sum({enum(prefix, name, "BIT") for name in names})


def call(function: str, *arguments: Any) -> None:
    code = getattr(lib, function)(*arguments)
    if code:
        raise VulkanError(function, code)


def listed(function: str, ctype: str, *arguments: Any) -> list[Any]:
    """The answer of a function that is called once for a count and once for the items."""
    count = ffi.new("uint32_t *")
    call(function, *arguments, count, NULL)
    items = ffi.new(f"{ctype}[]", count[0])
    call(function, *arguments, count, items)
    return [ffi.new(f"{ctype} *", item)[0] for item in items]


def text(characters: Any) -> str:
    return str(ffi.string(characters).decode(errors="replace"))


@functools.cache
def fields_of(ctype: Any) -> dict[str, Any]:
    return {name: field.type for name, field in ctype.fields}


@functools.cache
def _structure_types() -> dict[str, int]:
    prefix = "VK_STRUCTURE_TYPE_"
    return {n[len(prefix) :].replace("_", ""): v for n, v in ffi.typeof("VkStructureType").relements.items()}


@functools.cache
def _structure_type(ctype: Any) -> int:
    return _structure_types()[re.sub(r"^(struct )?Vk", "", ctype.cname).upper()]


class Scope:
    """Keeps the memory of the structs that it makes alive, and destroys its objects when it ends."""

    def __init__(self, device: Handle = None) -> None:
        self.device = device
        self._kept: list[Any] = []
        self._undo: list[Callable[[], None]] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: TracebackType | None) -> None:
        # After a driver's error the process ends, and destroying things could only hide that error.
        while self._undo and not isinstance(error, VulkanError):
            self._undo.pop()()

    def new(self, name: str, fields: Mapping[str, Any] = {}) -> Any:
        """A pointer to a struct. A string in an integer's place is the name of an enumerant."""
        return self.array(name, [fields])

    def array(self, name: str, items: list[Any]) -> Any:
        return self._array(ffi.typeof(name), items)

    def create(self, kind: str, fields: Mapping[str, Any]) -> Handle:
        handle = ffi.new(f"Vk{kind} *")
        call(f"vkCreate{kind}", self.device, self.new(f"Vk{kind}CreateInfo", fields), NULL, handle)
        return self.owned(f"vkDestroy{kind}", handle[0])

    def owned(self, destroyer: str, handle: Handle) -> Handle:
        self._undo.append(lambda: getattr(lib, destroyer)(self.device, handle, NULL))
        return handle

    def _array(self, item: Any, items: list[Any]) -> Any:
        array = ffi.new(ffi.getctype(item, "[]"), len(items))
        self._kept.append(array)
        for n, value in enumerate(items):
            if isinstance(value, Mapping):
                self._fill(array[n], item, value)
            else:
                array[n] = self._value(item, value)
        return array

    def _fill(self, struct: Any, ctype: Any, given: Mapping[str, Any]) -> None:
        types = fields_of(ctype)
        if "sType" in types:
            struct.sType = _structure_type(ctype)
        for name, value in given.items():
            if isinstance(value, Mapping) and types[name].kind != "pointer":
                self._fill(getattr(struct, name), types[name], value)
            elif value is not None:
                setattr(struct, name, self._value(types[name], value))

    def _value(self, ctype: Any, value: Any) -> Any:
        if ctype.kind != "pointer":
            return enum(value.removeprefix("VK_")) if isinstance(value, str) else value
        if isinstance(value, str | bytes):
            self._kept.append(ffi.new("char[]", value.encode() if isinstance(value, str) else value))
            return ffi.cast(ctype, self._kept[-1])
        if isinstance(value, Mapping):
            return self._array(ctype.item, [value])
        if isinstance(value, list):
            return self._array(ctype.item, value) if value else NULL
        return value
