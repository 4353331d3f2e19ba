"""Modules in the form that compresses best: a column for each operand of each opcode. It is stored data.

A result id is kept as its distance from the one before. A word just below the latest result is most likely
an id too, so it becomes its distance below that, which is negative.
"""

from array import array
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from fuzzcore.spirv.binary import HEADER_WORDS, scan
from fuzzcore.spirv.grammar import FORMS

#: Later operands share the last column.
_LAST_COLUMN = 5
#: How far below the latest result a word counts as near, and the least result for which any does.
_NEAR, _LEAST = 24, 65


def _result_place(first_word: int) -> int | None:
    form = FORMS[first_word & 0xFFFF]
    return int(form.has_type) if form.has_result else None


def _column_names(first_word: int) -> list[tuple[int, int]]:
    return [(first_word & 0xFFFF, min(n, _LAST_COLUMN)) for n in range((first_word >> 16) - 1)]


def to_columns(modules: Sequence[bytes]) -> dict[str, Any]:
    """Ready to be written as JSON."""
    columns, headers, orders = defaultdict[tuple[int, int], list[int]](list), [], []
    #: By an instruction's first word: its number, the place of its result, and its columns.
    shapes: dict[int, tuple[int, int | None, list[list[int]]]] = {}
    for module in modules:
        latest, order = 0, []
        for _, opcode, operands in scan(module):
            if (first := (len(operands) + 1) << 16 | opcode) not in shapes:
                shapes[first] = len(shapes), _result_place(first), [columns[n] for n in _column_names(first)]
            number, place, own = shapes[first]
            before, latest = latest, latest if place is None else operands[place]
            low = latest - _NEAR if latest >= _LEAST else latest
            for n, word in enumerate(operands):
                own[n].append(
                    word - before if n == place else word - latest - 1 if low < word <= latest else word
                )
            order.append(number)
        headers.append(array("I", module[: 4 * HEADER_WORDS]).tolist())
        orders.append(order)
    return {
        "headers": headers,
        "shapes": list(shapes),
        "orders": orders,
        "columns": [columns[n] for n in sorted(columns)],
    }


def from_columns(fields: dict[str, Any]) -> Iterator[bytes]:
    shapes = [(first, _result_place(first), _column_names(first)) for first in fields["shapes"]]
    names = sorted({name for _, _, own in shapes for name in own})
    columns = dict(zip(names, map(iter, fields["columns"]), strict=True))
    for header, order in zip(fields["headers"], fields["orders"], strict=True):
        words, latest = array("I", header), 0
        for first, place, own in map(shapes.__getitem__, order):
            kept = [next(columns[name]) for name in own]
            if place is not None:
                latest = kept[place] = latest + kept[place]
            words.extend([first, *(word + latest + 1 if word < 0 else word for word in kept)])
        yield words.tobytes()
