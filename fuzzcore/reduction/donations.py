"""Cuts down the functions that a log's steps donate."""

import dataclasses
from collections.abc import Callable

from fuzzcore.donation.code import read_code, write_code
from fuzzcore.log import Log
from fuzzcore.reduction.cuts import BODY_CUTTERS
from fuzzcore.reduction.modules import cutting, size_of
from fuzzcore.reduction.reducer import Reducer
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.transformations.functions.add_function import AddFunction


def simplify_donations(log: Log, is_interesting: Callable[[Log], bool]) -> Log:
    """`is_interesting` has to say no to a log whose variant is invalid.

    A step makes its function livesafe when it is applied, so a function that has been cut is still safe.
    """
    for n, step in enumerate(log.steps):
        if isinstance(step.transformation, AddFunction):
            log = _simplify(log, n, step.transformation, is_interesting)
    return log


def _simplify(log: Log, n: int, donation: AddFunction, is_interesting: Callable[[Log], bool]) -> Log:
    def with_code(spirv: bytes) -> Log:
        module = read_module(spirv)
        code = write_code(instruction for instruction in module if instruction not in module.preamble)
        step = log.steps[n]._replace(transformation=dataclasses.replace(donation, code=code))
        return log.with_steps((*log.steps[:n], step, *log.steps[n + 1 :]))

    whole = write_module(read_code(donation.code))
    reducer = Reducer(whole, lambda spirv: is_interesting(with_code(spirv)), size_of)
    reducer.run(cutting(BODY_CUTTERS))
    return with_code(reducer.best)
