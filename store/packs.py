"""The logs and generated programs of a batch of passing trials, compressed together.

They take nearly all of the disk and are seldom read. Like values compress best side by side, so the steps are
taken apart into a column for each field of each kind. A pack is stored data: its format has to stay readable.
"""

import itertools
import json
import lzma
from array import array
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from fuzzcore.log import Log, lines_of

Line = dict[str, Any]
#: Tuned for text, and with a dictionary no larger than a pack, which is quicker to set up.
_XZ = [{"id": lzma.FILTER_LZMA2, "dict_size": 1 << 20, "pb": 0, "nice_len": 32}]


class Unpacked(NamedTuple):
    log: bytes
    #: A generated program in its stored form.
    shader: bytes | None = None


def pack(trials: Sequence[tuple[Log, bytes | None]]) -> bytes:
    """Each trial is its log, and its program if that was generated."""
    logs = [lines_of(log) for log, _ in trials]
    shapes, order, columns = dict[tuple[str, ...], int](), list[int](), defaultdict[Any, list[Any]](list)
    for _, *steps in logs:
        for step in _relative(steps):
            kind = step.pop("kind")
            order.append(shapes.setdefault((kind, *step), len(shapes)))
            for field, value in step.items():
                columns[field, kind].append(value)
    fields = {
        "headers": [log[0] for log in logs],
        "lengths": [len(log) - 1 for log in logs],
        "shapes": list(shapes),
        "order": order,
        "columns": [columns[name] for name in sorted(columns)],
        "shaders": [shader and _with_words(shader) for _, shader in trials],
    }
    return lzma.compress(json.dumps(fields, separators=(",", ":")).encode(), filters=_XZ)


def unpack(data: bytes, place: int) -> Unpacked:
    """The trial at that place in the pack."""
    fields = json.loads(lzma.decompress(data))
    shapes, lengths, shader = fields["shapes"], fields["lengths"], fields["shaders"][place]
    names = sorted({(field, kind) for kind, *own in shapes for field in own})
    columns = dict(zip(names, map(iter, fields["columns"]), strict=True))
    steps = (
        {"kind": kind} | {field: next(columns[field, kind]) for field in own}
        for kind, *own in (shapes[n] for n in fields["order"])
    )
    wanted = itertools.islice(steps, sum(lengths[:place]), sum(lengths[: place + 1]))
    lines = (fields["headers"][place], *_absolute(wanted))
    return Unpacked(
        "".join(f"{json.dumps(line)}\n" for line in lines).encode(), shader and _with_bytes(shader)
    )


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


def _with_words(shader: bytes) -> Any:
    """Base 64 hides that a module repeats itself."""
    stored = json.loads(shader)
    for code in stored[1]["codes"].values():
        code["spirv"] = array("I", urlsafe_b64decode(code["spirv"])).tolist()
    return stored


def _with_bytes(stored: Any) -> bytes:
    for code in stored[1]["codes"].values():
        code["spirv"] = urlsafe_b64encode(array("I", code["spirv"])).decode()
    return json.dumps(stored, separators=(",", ":")).encode()
