"""The exit statuses. Scripts depend on them."""

from collections.abc import Collection

DONE, FOUND, BAD_INPUT, INCOMPLETE = range(4)


def exit_status(has_found: bool, problems: Collection[str]) -> int:
    """Of a hunt or a campaign. One that could not do its whole job never looks clean."""
    if has_found:
        return FOUND
    return INCOMPLETE if problems else DONE
