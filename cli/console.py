"""What the commands print. A terminal gets no control codes from users' names and drivers' messages."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from harness.model.words import counted

_REASONS_SHOWN = 3


def plain(text: object) -> str:
    return "".join(
        character if character.isprintable() or character == "\n" else "?" for character in str(text)
    )


def say(text: object) -> None:
    """Progress and remarks, which are never part of a command's answer."""
    print(plain(text), file=sys.stderr, flush=True)


def complain(error: object) -> None:
    say(f"shadefuzz: {error}")


def say_exercised(exercised: Mapping[str, Any]) -> None:
    """What each target's generated programs covered, and the commonest reasons for skipping a trial."""
    for name, counts in exercised.items():
        if counts["features"]:
            drawn = f"{len(counts['features'])} features drawn, and {len(counts['never_drawn'])} never"
            say(f"{name}: {counts['values']:,} values checked; {drawn}")
        if curve := counts["edges"]:
            seconds, total = curve[-1]
            late = total - next(count for at, count in curve[::-1] if at <= seconds / 2)
            say(f"{name}: {total:,} edges, {counts['new_edges']:,} of them new, {late:,} in the second half")
        for reason, count in sorted(counts["skipped"].items(), key=lambda each: -each[1])[:_REASONS_SHOWN]:
            say(f"{name}: {counted(count, 'trial')} skipped: {reason}")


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
