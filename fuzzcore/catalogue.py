"""Every transformation and pass, found by importing the files under `transformations/`."""

import functools
import importlib
from pathlib import Path

from fuzzcore import passes as _passes
from fuzzcore import transformation as _transformation


@functools.cache
def _import_all() -> None:
    for source in sorted((Path(__file__).parent / "transformations").glob("*/[!_]*.py")):
        importlib.import_module(f"fuzzcore.transformations.{source.parent.name}.{source.stem}")


@functools.cache
def transformations() -> dict[str, type[_transformation.Transformation]]:
    """By kind, in alphabetical order."""
    _import_all()
    return {kind: found.completed() for kind, found in sorted(_transformation.REGISTERED.items())}


@functools.cache
def passes() -> dict[str, _passes.Pass]:
    """By name, in alphabetical order."""
    _import_all()
    return dict(sorted(_passes.REGISTERED.items()))


def describe(definition: object) -> dict[str, str]:
    """The family of a transformation's class or a pass's function, and its docstring's first paragraph."""
    summary = " ".join((definition.__doc__ or "").partition("\n\n")[0].split())
    return {"family": definition.__module__.split(".")[2], "summary": summary}
