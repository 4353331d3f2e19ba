"""The logs and generated programs of a batch of passing trials, compressed together.

They take nearly all of the disk and are seldom read. Like values compress best side by side, so the steps are
taken apart into a column for each field of each kind. A pack is stored data: its format has to stay readable.
"""

import dataclasses
import functools
import io
import itertools
import json
import lzma
from array import array
from base64 import urlsafe_b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from fuzzcore.log import Log, lines_of
from harness.model import stored
from harness.model.shader import Shader
from store.packed_modules import from_columns, to_columns

Line = dict[str, Any]
#: Tuned for text, and with a dictionary no larger than a pack, which is quicker to set up.
_XZ = [{"id": lzma.FILTER_LZMA2, "dict_size": 1 << 20, "pb": 0, "nice_len": 32}]


@dataclasses.dataclass
class Unpacked:
    """One trial of a pack. Each part is decoded only when it is asked for."""

    fields: dict[str, Any]
    buffers: bytes
    place: int

    @functools.cached_property
    def log(self) -> bytes:
        return _log_at(self.fields, self.place)

    @functools.cached_property
    def shader(self) -> bytes | None:
        """A generated program in its stored form. Decoding fills it into `fields`, so it is done once."""
        return _program_at(self.fields, self.buffers, self.place)


def pack(trials: Sequence[tuple[Log, Shader | None]]) -> bytes:
    """Each trial is its log, and its program if that was generated."""
    logs = [lines_of(log) for log, _ in trials]
    shapes, order, columns = dict[tuple[str, ...], int](), list[int](), defaultdict[Any, list[Any]](list)
    for _, *steps in logs:
        for step in _relative(steps):
            kind = step.pop("kind")
            order.append(shapes.setdefault((kind, *step), len(shapes)))
            for field, value in step.items():
                columns[field, kind].append(value)
    programs = [shader for _, shader in trials if shader]
    fields = {
        "headers": [log[0] for log in logs],
        "lengths": [len(log) - 1 for log in logs],
        "shapes": list(shapes),
        "order": order,
        "columns": [columns[name] for name in sorted(columns)],
        "shaders": [shader and _hollow(shader) for _, shader in trials],
        "modules": to_columns([code.spirv for shader in programs for code in shader.codes.values()]),
    }
    data = b"".join(buffer.data for shader in programs for buffer in shader.buffers.values())
    return lzma.compress(json.dumps(fields, separators=(",", ":")).encode() + b"\n" + data, filters=_XZ)


def unpack(data: bytes, place: int) -> Unpacked:
    """The trial at that place in the pack."""
    text, _, buffers = lzma.decompress(data).partition(b"\n")
    return Unpacked(json.loads(text), buffers, place)


def _log_at(fields: dict[str, Any], place: int) -> bytes:
    shapes, lengths = fields["shapes"], fields["lengths"]
    names = sorted({(field, kind) for kind, *own in shapes for field in own})
    columns = dict(zip(names, map(iter, fields["columns"]), strict=True))
    steps = (
        {"kind": kind} | {field: next(columns[field, kind]) for field in own}
        for kind, *own in (shapes[n] for n in fields["order"])
    )
    wanted = itertools.islice(steps, sum(lengths[:place]), sum(lengths[: place + 1]))
    lines = (fields["headers"][place], *_absolute(wanted))
    return "".join(f"{json.dumps(line)}\n" for line in lines).encode()


def _relative(steps: Sequence[Line]) -> Iterator[Line]:
    """Step numbers and fresh ids count up, so each is kept as its distance from the one before."""
    number = top = 0
    for step in steps:
        plain, keyed = step.get("fresh", []), step.get("fresh_by_key", {})
        step["step"], number = step["step"] - number, step["step"]
        if plain:
            step["fresh"] = _gaps(top, plain)
        if keyed:
            step["fresh_by_key"], step["fresh keys"] = _gaps(top, list(keyed.values())), list(keyed)
        top = max(top, 0, *plain, *keyed.values())
        yield step


def _absolute(steps: Iterator[Line]) -> Iterator[Line]:
    number = top = 0
    for step in steps:
        plain, keyed = (_sums(top, step.get(field, [])) for field in ("fresh", "fresh_by_key"))
        step["step"] = number = number + step["step"]
        if plain:
            step["fresh"] = plain
        if keyed:
            step["fresh_by_key"] = dict(zip(step.pop("fresh keys"), keyed, strict=True))
        top = max(top, 0, *plain, *keyed)
        yield step


def _gaps(start: int, ids: list[int]) -> list[int]:
    return [after - before for before, after in itertools.pairwise([start, *ids])]


def _sums(start: int, gaps: list[int]) -> list[int]:
    return list(itertools.accumulate(gaps, initial=start))[1:]


def _hollow(shader: Shader) -> Any:
    """Its stored form, with the length of each buffer's data in place of that, and with no modules."""
    codes = {name: dataclasses.replace(code, spirv=b"") for name, code in shader.codes.items()}
    buffers = {name: dataclasses.replace(buffer, data=b"") for name, buffer in shader.buffers.items()}
    hollow = json.loads(stored.dump(dataclasses.replace(shader, codes=codes, buffers=buffers)))
    for name, buffer in shader.buffers.items():
        hollow[1]["buffers"][name]["data"] = len(buffer.data)
    return hollow


def _program_at(fields: dict[str, Any], data: bytes, place: int) -> bytes | None:
    """In its stored form. Version 0.2.0 kept a module's words and its buffers in their own places."""
    shaders, stream = fields["shaders"][: place + 1], io.BytesIO(data)
    if shaders[place] is None:
        return None
    modules = from_columns(fields["modules"]) if "modules" in fields else None
    for _, shader in filter(None, shaders):
        for code in shader["codes"].values():
            spirv = next(modules) if modules else array("I", code["spirv"]).tobytes()
            code["spirv"] = urlsafe_b64encode(spirv).decode()
        for buffer in shader["buffers"].values() if modules else ():
            buffer["data"] = urlsafe_b64encode(stream.read(buffer["data"])).decode()
    return json.dumps(shaders[place], separators=(",", ":")).encode()
