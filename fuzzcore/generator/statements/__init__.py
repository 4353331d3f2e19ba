"""Every kind of statement. Each file here adds to the registry, so take it from this module."""

from fuzzcore.generator.statements import (
    atomics,
    branches,
    buffers,
    calls,
    derivatives,
    float_controls,
    images,
    lanes,
    loops,
    precision,
    sampling,
    subgroups,
    variables,
    workgroups,
)
from fuzzcore.generator.statements.registry import STATEMENTS

__all__ = [
    "STATEMENTS",
    "atomics",
    "branches",
    "buffers",
    "calls",
    "derivatives",
    "float_controls",
    "images",
    "lanes",
    "loops",
    "precision",
    "sampling",
    "subgroups",
    "variables",
    "workgroups",
]
