"""Makes a case be about one wrong value, which the interpreter knows."""

import dataclasses

from harness.model.shader import Expectation
from harness.oracle.comparison import Baseline
from harness.reference.arbiter import Oracle
from harness.reference.expecting import wrong_spots
from harness.reference.lawful import Spot
from harness.triage.case import Case


def narrowed_to(case: Case, buffer: str, element: int) -> Case:
    """It then expects only that element, and its baseline differs from its result only there."""
    assert case.actual
    shader, actual = case.shader, case.actual[buffer]
    spot = Spot(buffer, shader.buffers[buffer], element)
    lawful, doubt = Oracle(shader).at(spot)
    if lawful is None or doubt or lawful.admits(actual):
        return case
    commands = (*(c for c in shader.commands if not isinstance(c, Expectation)), lawful.expectation(actual))
    right = actual[: spot.span.start] + lawful.typical + actual[spot.span.stop :]
    baseline = Baseline(case.actual | {buffer: right})
    message = f"{spot} is {spot.shown(actual)}, and must be {lawful}"
    return dataclasses.replace(
        case,
        shader=dataclasses.replace(shader, commands=commands),
        qualification=dataclasses.replace(case.qualification, grade="expectations", baseline=baseline),
        failure=dataclasses.replace(case.failure, message=message),
    )


def narrowed_to_a_wrong_value(case: Case) -> Case:
    """For a shader with known answers: its culprit's, or else the first. Others may differ lawfully."""
    if case.culprit:
        return narrowed_to(case, case.culprit.buffer, case.culprit.element)
    spots = wrong_spots(case.shader, case.actual or {})
    return narrowed_to(case, spots[0].name, spots[0].number) if spots else case
