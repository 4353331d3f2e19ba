"""What the commands print. A terminal gets no control codes from users' names and drivers' messages."""

import json
import sys
from collections.abc import Iterable, Sequence


def plain(text: object) -> str:
    return "".join(
        character if character.isprintable() or character == "\n" else "?" for character in str(text)
    )


def say(text: object) -> None:
    """Progress and remarks, which are never part of a command's answer."""
    print(plain(text), file=sys.stderr, flush=True)


def complain(error: object) -> None:
    say(f"shadefuzz: {error}")


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The last column is never cut or wrapped, so that it can be copied."""
    cells = [list(headings), *([plain(cell).replace("\n", " ") for cell in row] for row in rows)]
    widths = [max(len(row[n]) for row in cells) for n in range(len(headings) - 1)]
    for row in cells:
        print(
            "  ".join(
                [*(cell.ljust(width) for cell, width in zip(row, widths, strict=False)), row[-1]]
            ).rstrip()
        )
