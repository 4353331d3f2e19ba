"""Whether a tool's output can take its input's place in a pipeline."""

import dataclasses

from fuzzcore import InputError
from fuzzcore.analysis.index import Index
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Decoration
from harness.model.declarations import declarations
from harness.model.entry_points import new_names
from harness.model.result import Result


def with_interface_checked(result: Result, given: bytes, made: bytes) -> Result:
    """`result`, or why the valid module `made` cannot be run. Renaming, and dropping bindings, are lawful."""
    if not new_names(given, made):
        return dataclasses.replace(
            result, status="invalid_output", message="its output lacks the entry point", phase="run"
        )
    try:
        added = _used_bindings_not_in(given, made)
    except InputError as error:
        message = f"shadefuzz cannot read its output: {error.cause}"
        return dataclasses.replace(result, status="unsupported", message=message)
    if not added:
        return result
    return dataclasses.replace(
        result,
        status="invalid_output",
        message="its output uses binding {1} of set {0}, which the input has not".format(*added[0]),
        phase="run",
        doubt="a tool may renumber bindings, or add some, on purpose",
    )


def _bindings(index: Index) -> dict[int, tuple[int, int]]:
    """The set and the binding of each variable that has them."""
    found = {}
    for variable in index.module.globals:
        if binding := index.decoration(variable.result, Decoration.Binding):
            (set_,) = index.decoration(variable.result, Decoration.DescriptorSet) or (0,)
            found[variable.result] = (set_, binding[0])
    return found


def _used_bindings_not_in(given: bytes, made: bytes) -> list[tuple[int, int]]:
    known = set(_bindings(declarations(given)).values())
    added = {id_: place for id_, place in _bindings(declarations(made)).items() if place not in known}
    if not added:
        return []
    used = {id_ for f in read_module(made).functions for instruction in f.body() for id_ in instruction.ids}
    return sorted(place for id_, place in added.items() if id_ in used)
