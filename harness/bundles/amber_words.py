"""What all parts of the Amber writer share: its refusal, and its way of writing a number."""

import math


class InexpressibleError(Exception):
    """AmberScript has no way to say this."""


def number(value: float) -> str:
    """Amber takes a word for a float only if it has a point, and has no word for an infinity."""
    if isinstance(value, float) and math.isinf(value):
        return "1.0e999" if value > 0 else "-1.0e999"
    text = repr(value)
    return text.replace("e", ".0e") if isinstance(value, float) and "." not in text else text
