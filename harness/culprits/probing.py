"""Asks a target about many expressions in one run, and simplifies those that it gets wrong."""

import weakref
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from fuzzcore.expressions.freedoms import is_dependable
from fuzzcore.expressions.tree import Expression, Leaf, Operation, leaves
from harness.culprits.examiner import Examiner
from harness.culprits.isolation import MADE, isolate
from harness.culprits.simpler import plainer, rebuilt, simpler
from harness.targets.base import Target

#: A compiler's time grows faster than the size of a module.
_BATCH = 150
#: How often a batch is halved where it gives no result. Some other bug may crash on one expression in it.
_HALVINGS = 4
_REMEMBERED = 10_000


class Fault(NamedTuple):
    """An expression that a target gets wrong."""

    expression: Operation
    #: The bits of each scalar that it gave.
    actual: list[int]


#: For each target, build, options and outline: the simplest fault that such an expression has led to.
_KNOWN: weakref.WeakKeyDictionary[Target, dict[object, Fault]] = weakref.WeakKeyDictionary()


def faults_among(examiner: Examiner, expressions: Iterable[Operation]) -> dict[Operation, Fault]:
    listed = [expression for expression in dict.fromkeys(expressions) if is_dependable(expression)]
    found: dict[Operation, Fault] = {}
    for start in range(0, len(listed), _BATCH):
        found |= _probe(examiner, listed[start : start + _BATCH], _HALVINGS)
    return found


def _probe(examiner: Examiner, expressions: Sequence[Operation], halvings: int) -> dict[Operation, Fault]:
    examiner.check_time()
    isolated = isolate(expressions)
    shader = isolated.shader
    expected = examiner.interpret(shader)
    outcome = None if expected.stop else examiner.examine(shader, expected)
    if outcome:
        actual = outcome.actual[MADE]
        return {
            expression: Fault(expression, isolated.stored(n, expression.type, actual, spot))
            for n, expression in enumerate(expressions)
            if (spot := next(outcome.wrong(isolated.spots[n]), None))
        }
    if not halvings or len(expressions) == 1:
        return {}
    half = len(expressions) // 2
    return _probe(examiner, expressions[:half], halvings - 1) | _probe(
        examiner, expressions[half:], halvings - 1
    )


def outline(expression: Expression) -> Expression:
    """Without its values."""
    numbers = {leaf: n for n, leaf in enumerate(leaves(expression))}
    return rebuilt(
        expression,
        lambda old, new: Leaf(old.type, None, old.source, numbers[old]) if isinstance(old, Leaf) else new,
    )


def simplest(examiner: Examiner, faults: Sequence[Fault]) -> list[Fault | None]:
    """For each fault, the simplest that it leads to. None if that is wrong only beside others in its run.

    A fault with the outline of one that was simplified before costs no run, so a common bug stays cheap.
    """
    target = examiner.target
    known, setting = _KNOWN.setdefault(target, {}), (target.build.digest, examiner.options)
    if len(known) > _REMEMBERED:
        known.clear()
    widths = (32, *(width for width in (16, 64) if examiner.is_tool or f"Int{width}" in target.capabilities))
    paths = {outline(fault.expression): [fault] for fault in reversed(faults)}
    done: dict[Expression, Fault | None] = {}
    while pending := [start for start in paths if start not in done]:
        steps: dict[Expression, list[Operation]] = {}
        for start in pending:
            last = paths[start][-1].expression
            if remembered := known.get((setting, outline(last))):
                done[start] = remembered
            else:
                steps[start] = simpler(last, widths)
        wrong = faults_among(examiner, (step for listed in steps.values() for step in listed))
        for start, listed in steps.items():
            if step := next((wrong[step] for step in listed if step in wrong), None):
                paths[start].append(step)
            else:
                last = paths[start][-1].expression
                done[start] = known.get((setting, outline(last))) or faults_among(examiner, [last]).get(last)
                if alone := done[start]:
                    known[setting, outline(last)] = alone
    for start, path in paths.items():
        if alone := done[start]:
            known.update(((setting, outline(fault.expression)), alone) for fault in path)
    return [done[outline(fault.expression)] for fault in faults]


def plainest(examiner: Examiner, fault: Fault) -> Fault:
    """With numbers that are easy to check in one's head, where they show it too."""
    for _ in range(2 * len(leaves(fault.expression))):
        wrong = faults_among(examiner, plainer(fault.expression))
        same_outline = (f for f in wrong.values() if outline(f.expression) == outline(fault.expression))
        if (easier := next(same_outline, None)) is None:
            break
        fault = easier
    return fault
