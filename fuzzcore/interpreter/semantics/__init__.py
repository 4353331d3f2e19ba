"""What each instruction means. Importing a file here fills the tables of `site`."""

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

__all__ = [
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
