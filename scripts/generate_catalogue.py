"""Print `docs/transformations.md`, made from the transformations' and the passes' docstrings."""

from collections.abc import Iterator, Mapping

from fuzzcore import catalogue

HEADER = """# Transformations and passes

A log names the kinds of transformation, and `--passes` names the passes that propose them.
`python -m scripts.generate_catalogue` makes this page from the code. To add a kind, see
[adding a transformation](adding-a-transformation.md)."""


def _table(heading: str, definitions: Mapping[str, object], family: str) -> Iterator[str]:
    yield from ("", f"| {heading} | What it does |", "|---|---|")
    for name, definition in definitions.items():
        described = catalogue.describe(definition)
        if described["family"] == family:
            yield f"| `{name}` | {described['summary'].replace('|', '&#124;')} |"


def render() -> str:
    kinds, passes = (
        catalogue.transformations(),
        {name: found.propose for name, found in catalogue.passes().items()},
    )
    lines = [HEADER]
    for family in sorted({catalogue.describe(kind)["family"] for kind in kinds.values()}):
        lines += [
            "",
            f"## {family.replace('_', ' ').capitalize()}",
            *_table("Kind", kinds, family),
            *_table("Pass", passes, family),
        ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(render(), end="")
