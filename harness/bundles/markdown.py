"""Text that Markdown shows as it is."""

import re
from collections.abc import Iterable

from harness.bundles.story import Paragraph

MOST_LINES = 150


def _ticks(text: str) -> int:
    return 1 + max(map(len, re.findall("`+", text)), default=0)


def code_span(text: str) -> str:
    ticks = "`" * _ticks(text)
    space = " " if len(ticks) > 1 else ""
    return f"{ticks}{space}{' '.join(text.split())}{space}{ticks}"


def code_block(text: str, language: str = "", most_lines: int | None = MOST_LINES) -> str:
    lines = text.strip("\n").splitlines()
    if most_lines is not None and len(lines) > most_lines:
        lines[most_lines:] = [f"[{len(lines) - most_lines} more lines]"]
    shown = "\n".join(lines)
    fence = "`" * max(3, _ticks(shown))
    return f"{fence}{language}\n{shown}\n{fence}"


def paragraphs(story: Iterable[Paragraph]) -> list[str]:
    """A quotation of one line follows its words. An example is never cut, since its values come last."""
    found = []
    for text, quoted, language, is_extra in story:
        if "\n" in quoted.strip():
            found += [text, code_block(quoted, language, MOST_LINES if is_extra else None)]
        else:
            found.append(f"{text} {code_span(quoted)}" if quoted else text)
    return list(filter(None, found))
