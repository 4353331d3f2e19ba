"""What each instruction means. Each file here adds to the tables, so take them from this module."""

from fuzzcore.interpreter.semantics import (
    atomics,
    composites,
    conversions,
    derivatives,
    elementary,
    float_operations,
    geometry,
    images,
    integers,
    memory,
    subgroups,
)
from fuzzcore.interpreter.site import COLLECTIVE, EFFECTS, GLSL, PURE

__all__ = [
    "COLLECTIVE",
    "EFFECTS",
    "GLSL",
    "PURE",
    "atomics",
    "composites",
    "conversions",
    "derivatives",
    "elementary",
    "float_operations",
    "geometry",
    "images",
    "integers",
    "memory",
    "subgroups",
]
