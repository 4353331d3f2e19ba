"""Finds a start, a step, a test and a bound with which a loop ends after a few trips."""

import functools
from typing import NamedTuple

from fuzzcore.expressions.evaluation import column, in_each_row, is_uniform
from fuzzcore.expressions.operations import NAMED, OPERATIONS, Operation
from fuzzcore.expressions.tree import Expression, constant, is_known
from fuzzcore.expressions.types import BOOL, UINT, integer
from fuzzcore.generator.generation import Generation
from fuzzcore.interpreter.evaluation import meaning_of
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.types import Type

_INT_TESTS = [operation for operation in OPERATIONS if operation.family == "comparison"]
_FLOAT_TESTS = [o for o in OPERATIONS if o.family == "float comparison" and o.name.startswith("F")]
_INT_STEPS = [
    NAMED[name]
    for name in ["IAdd"] * 6
    + ["ISub"] * 3
    + ["IMul", "ShiftLeftLogical", "ShiftRightLogical", "ShiftRightArithmetic"]
]
_ATTEMPTS = 16


class Counter(NamedTuple):
    start: Expression
    advance: Operation
    step: Expression
    test: Operation
    bound: Expression
    #: Whether the bound is the test's first operand, and the answer on which the loop goes on.
    is_swapped: bool
    goes_on: bool
    #: Whether the test follows the body, and then whether it is of the value after the step.
    tests_last: bool
    tests_next: bool

    @property
    def is_uniform(self) -> bool:
        return all(map(is_uniform, (self.start, self.step, self.bound)))

    def trips(self, most: int) -> list[list[Value]] | None:
        """Its value in each trip, for each row around the loop. None if it makes too many."""
        type_ = self.start.type
        advance = meaning_of(self.advance.opcode, type_, (type_, type_))
        test = meaning_of(self.test.opcode, BOOL, (type_, type_))

        def run(value: Value, step: Value, bound: Value) -> list[Value] | None:
            seen: list[Value] = []
            while len(seen) <= most:
                following = advance(value, step)
                tested = following if self.tests_next else value
                answer = test(bound, tested) if self.is_swapped else test(tested, bound)
                if following.__class__ is not value.__class__ or answer.__class__ is not bool:
                    return None
                if self.tests_last or answer == self.goes_on:
                    seen.append(value)
                if answer != self.goes_on:
                    return seen if len(seen) <= most else None
                value = following
            return None

        found = in_each_row(
            functools.cache(run), *(column(e) or () for e in (self.start, self.step, self.bound))
        )
        return None if None in found else found


def counter_for(g: Generation, most: int) -> tuple[Counter, list[list[Value]]]:
    """With its `trips`."""
    has_floats = NAMED["FAdd"] in g.mix.operations and g.rng.coin()
    type_ = g.mix.types.floating() if has_floats else g.mix.types.integer()
    for _ in range(_ATTEMPTS):
        counter = _proposal(g, type_, most)
        trips = counter.trips(most) if _is_taken(g, counter) else None
        if trips and (max(map(len, trips)) > 1 or g.rng.percent(12)):
            return counter, trips
    zero, one, two = (constant(UINT, n) for n in range(3))
    return Counter(zero, NAMED["IAdd"], one, NAMED["ULessThan"], two, False, True, False, False), [[0, 1]]


def canonical_counter(g: Generation, most: int) -> tuple[Counter, list[list[Value]]] | None:
    """All constant, of 32 bits, and tested first, as in `for (int n = 0; n < 4; n++)`. With its `trips`."""
    rng, type_ = g.rng, integer(32, g.rng.percent(70))
    is_rising, is_strict = rng.percent(75), rng.percent(70)
    stride, count = rng.choice((1, 1, 1, 2, 3)), rng.between(1, most)
    low = rng.choice((0, 0, 0, 1, -2 * type_.signed)) + stride * (not is_rising)
    first, last = (low, low + stride * (count - 1))[:: 1 if is_rising else -1]
    bound = last + (rng.between(1, stride) if is_strict else 0) * (1 if is_rising else -1)
    is_sum = is_rising or rng.coin()
    step = stride if is_rising or not is_sum else -stride
    name = (
        f"{'S' if type_.signed else 'U'}{'Less' if is_rising else 'Greater'}Than{'Equal' * (not is_strict)}"
    )
    start, amount, end = (constant(type_, number & 0xFFFFFFFF) for number in (first, step, bound))
    advance, test = NAMED["IAdd" if is_sum else "ISub"], NAMED[name]
    counter = Counter(start, advance, amount, test, end, False, True, False, False)
    trips = counter.trips(most) if _is_taken(g, counter) else None
    return (counter, trips) if trips else None


def _is_taken(g: Generation, counter: Counter) -> bool:
    type_ = counter.start.type
    return g.mix.takes(counter.advance, type_, type_, type_) and g.mix.takes(counter.test, BOOL, type_, type_)


def _proposal(g: Generation, type_: Type, most: int) -> Counter:
    rng, mask = g.rng, (1 << type_.width) - 1

    def operand(options: list[Value], hidden: int) -> Expression:
        if not rng.percent(hidden):
            return constant(type_, rng.choice(options))
        outer = [
            value for value in g.scope.values[-4:] if value.type is type_ and is_known(value) and type_.is_int
        ]
        if outer and rng.coin():
            return rng.choice(outer)
        return g.inputs.value(type_, lambda _: rng.choice(options), rng.coin())

    first: Value
    step: Value
    if type_.is_float:
        advance, test = NAMED[rng.choice(("FAdd", "FSub"))], rng.choice(_FLOAT_TESTS)
        first, step = rng.between(-8, 8) / 2, rng.choice((1.0, 0.5, 2.0, -1.0, 0.75))
    else:
        advance, test = rng.choice(_INT_STEPS), rng.choice(_INT_TESTS)
        first = rng.choice((0, 0, 1, g.numbers.any(type_), g.numbers.any(type_) - rng.between(1, 4) & mask))
        step = rng.choice((1, 1, 1, 2, 3, mask, mask - 1, g.numbers.any(type_)))
        if advance.family == "shift":
            first, step = first or mask, rng.choice((1, 2, type_.width // 4, type_.width - 1))
    values, next_of = [first], meaning_of(advance.opcode, type_, (type_, type_))
    for _ in range(most):
        values.append(next_of(values[-1], step))
    ends = (
        values[1:]
        if type_.is_float
        else [value + rng.choice((0, 0, 0, 1, -1)) & mask for value in values[1:]]
    )
    tests_last = rng.percent(35)
    return Counter(
        operand(values[:2] if rng.percent(20) else values[:1], 20),
        advance,
        operand([step], 10),
        test,
        operand(ends, 35),
        is_swapped=rng.percent(25),
        goes_on=rng.percent(70),
        tests_last=tests_last,
        tests_next=rng.percent(70 if tests_last else 10),
    )
