"""Where a wrong result differs from the right one."""

from typing import NamedTuple

from harness.model.elements import values_at
from harness.reference.lawful import Spot
from harness.triage.case import Case


class Difference(NamedTuple):
    element: int
    pixel: tuple[int, int] | None
    expected: str
    actual: str


class Differences(NamedTuple):
    buffer: str = ""
    total: int = 0
    first: tuple[Difference, ...] = ()


def differences_of(case: Case, most: int = 50) -> Differences:
    reference = case.expected
    found = (
        reference.difference(case.shader, case.failure.actual) if reference and case.failure.actual else None
    )
    if not (found and reference and case.failure.actual):
        return Differences()
    name, buffer = found.buffer, case.shader.buffers[found.buffer]
    expected, actual = reference.buffers[name], case.failure.actual[name]
    wrong = reference.wrong_elements(name, buffer, actual)
    first = (
        Difference(
            n, Spot(name, buffer, n).pixel, values_at(buffer, expected, n), values_at(buffer, actual, n)
        )
        for n in map(int, wrong[:most])
    )
    return Differences(name, len(wrong), tuple(first))
