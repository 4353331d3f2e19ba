"""Grows random expressions from the table of operations."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from fuzzcore.generator import types
from fuzzcore.generator.domains import Domain
from fuzzcore.generator.expressions import Expression, apply, constant, make_precise
from fuzzcore.generator.idioms import FLOAT_IDIOMS, INTEGER_IDIOMS, Idiom
from fuzzcore.generator.numbers import Numbers
from fuzzcore.generator.operations import NAMED, OPERATIONS, Operation, Rounding
from fuzzcore.generator.signatures import Signature, TypeChoices
from fuzzcore.generator.types import BOOL, INT, UINT, Draw, filled, like
from fuzzcore.interpreter.values import Approx, Unknown, Value, scalars
from fuzzcore.spirv.enums import Decoration
from fuzzcore.spirv.types import Type

#: Takes a type, where to draw its value from if not from anywhere, and whether the value has to be known.
Leaves = Callable[[Type, Draw | None, bool], Expression]

_ATTEMPTS = 4
_MAY_PROMISE_NO_WRAP = ("IAdd", "ISub", "IMul", "ShiftLeftLogical")
_MAY_BE_RELAXED = (
    "arithmetic",
    "bitwise",
    "range",
    "float",
    "blend",
    "float range",
    "power",
    "matrix",
    "geometry",
)
#: Those that give a value of any type from a few others.
_GLUE = [NAMED[name] for name in ("Select", "CompositeConstruct", "CompositeExtract", "CompositeInsert")]
_RELATIVES = {
    name: [o.name for o in OPERATIONS if (o.family, o.shape) == (operation.family, operation.shape)]
    for name, operation in NAMED.items()
}
#: By whether they are of floats, and whether they give a boolean.
_IDIOMS = {
    (has_floats, is_test): [i for i in idioms if NAMED[i.names[0]].results[-1].scalar.is_bool == is_test]
    for has_floats, idioms in ((False, INTEGER_IDIOMS), (True, FLOAT_IDIOMS))
    for is_test in (False, True)
}


@dataclass
class Habits:
    """What skews one program's expressions. The numbers are percentages."""

    #: Operations whose operands are all constants but one.
    chains: int = 40
    #: Leaves that are one that the expression has already.
    repeats: int = 30
    idioms: int = 15
    #: Constrained operands that an operation brings into their domain.
    guards: int = 10
    precise: int = 0
    relaxed: int = 0
    no_wrap: int = 0
    #: Whether a float may have a range of lawful values.
    may_round: bool = False
    #: Operations that trees do without, by name. Guards and statements may still use them.
    avoided: Collection[str] = ()


class Trees:
    def __init__(
        self,
        choices: TypeChoices,
        numbers: Numbers,
        operations: Sequence[Operation],
        leaves: Leaves,
        habits: Habits,
    ) -> None:
        self.rng, self._choices, self._numbers, self._habits = choices.rng, choices, numbers, habits
        self._leaves, self._operations = leaves, operations
        self._givers: dict[Type, Sequence[Operation]] = {}
        self._results: dict[Operation, list[Type]] = {}
        self._used: list[Expression] = []

    def root(self, depth: int) -> Expression:
        """Of any type, with each of the program's operations equally likely at the top."""
        self._used = []
        operation = self.rng.choice(self._operations)
        type_ = self.rng.choice(self.results_of(operation))
        found = self._idiom(type_, 1, False) if self.rng.percent(self._habits.idioms) else None
        return found or self.applied(operation, type_, depth, False) or self._grow(type_, depth, False)

    def of_type(self, type_: Type, depth: int, must_know: bool = False) -> Expression:
        self._used = []
        return self._grow(type_, depth, must_know)

    def within(self, type_: Type, domain: Domain, must_know: bool = False) -> Expression:
        """For a domain that does not depend on a signature. Its values are sure to lie in it."""
        self._used = []
        signature = Signature(type_, ())
        return self._guarded(type_, domain, signature, 2, must_know) or self._drawn(type_, domain, signature)

    def results_of(self, operation: Operation) -> list[Type]:
        if operation not in self._results:
            choices = self._choices
            found = [type_ for type_ in operation.results if choices.prefers(type_)]
            found += [type_ for type_ in choices.aggregates if not type_.is_matrix and operation.gives(type_)]
            self._results[operation] = found or list(filter(choices.allows, operation.results))
        return self._results[operation]

    def constant(self, type_: Type, draw: Draw | None = None) -> Expression:
        draw = draw or self._numbers.any
        if type_.is_vector and self.rng.percent(40):
            return constant(type_, (draw(type_.scalar),) * type_.count)
        return constant(type_, filled(type_, draw))

    def _grow(self, type_: Type, depth: int, must_know: bool) -> Expression:
        if depth > 0:
            rng = self.rng
            if type_ not in self._givers:
                self._givers[type_] = [o for o in self._operations if o.gives(type_) and not o.is_only_a_root]
            found = (
                self._idiom(type_, depth - 1, must_know) if rng.percent(self._habits.idioms // 2) else None
            )
            if not found and (givers := self._givers[type_] or self._strangers(type_)):
                found = self.applied(rng.choice(givers), type_, depth, must_know)
            if found:
                return found
        return self._leaf(type_, must_know)

    def _strangers(self, type_: Type) -> Sequence[Operation]:
        """For a type that none of the program's own operations gives."""
        if type_.scalar.is_bool:
            return [
                NAMED[self.rng.choice(("IEqual", "INotEqual", "ULessThan", "SLessThan", "SGreaterThanEqual"))]
            ]
        return [operation for operation in _GLUE if operation.gives(type_)] if self.rng.percent(30) else ()

    def _leaf(self, type_: Type, must_know: bool) -> Expression:
        if self._used and self.rng.percent(self._habits.repeats):
            if alike := [e for e in self._used if e.type is type_ and (e.is_known or not must_know)]:
                return self.rng.choice(alike)
        leaf = self._leaves(type_, None, must_know)
        self._used.append(leaf)
        return leaf

    def applied(self, operation: Operation, type_: Type, depth: int, must_know: bool) -> Expression | None:
        """None if no operands were found for which it is well defined."""
        signature, rng = operation.shape(self._choices, type_), self.rng
        if signature is None or operation.name in self._habits.avoided:
            return None
        is_chain, deepest = rng.percent(self._habits.chains), rng.below(len(signature.operands))
        if operation.domain(deepest) and not operation.domain(0):
            deepest = 0
        operands: list[Expression] = []
        self._numbers.forget_pivots()
        for n, operand in enumerate(signature.operands):
            know = must_know or (operand.has_floats and not operation.is_continuous)
            if domain := operation.domain(n):
                found = self._guarded(operand, domain, signature, depth, know)
                if not found and depth > 1 and rng.percent(70 if n == deepest else 15):
                    found = self._grow(operand, depth - 1, True)
                operands.append(found or self._drawn(operand, domain, signature, is_chain and n != deepest))
            elif n == deepest:
                operands.append(self._grow(operand, depth - 1, know))
            else:
                operands.append(
                    self.constant(operand) if is_chain else self._grow(operand, rng.below(depth), know)
                )
            self._numbers.remember(operand, operands[-1].samples[0])
        for attempt in range(_ATTEMPTS):
            if found := self._decorated(operation, signature, operands):
                self._used += [] if operation.is_only_a_root else [found]
                return found
            self._numbers.forget_pivots()
            for n, operand in enumerate(signature.operands):
                if domain := operation.domain(n):
                    operands[n] = self._drawn(operand, domain, signature, is_chain and n != deepest)
                elif attempt or not operation.domains:
                    operands[n] = self._leaves(operand, self._numbers.any, True)
        return None

    def _drawn(
        self, type_: Type, domain: Domain, signature: Signature, is_constant: bool = False
    ) -> Expression:
        def draw(scalar: Type) -> Value:
            return domain.draw(self._numbers, scalar, signature)

        return self.constant(type_, draw) if is_constant else self._leaves(type_, draw, True)

    def _guarded(
        self, type_: Type, domain: Domain, signature: Signature, depth: int, must_know: bool
    ) -> Expression | None:
        if not (domain.guard and self.rng.percent(self._habits.guards)):
            return None
        guard = domain.guard(type_.scalar, signature)
        operands = (self._grow(type_, depth - 1, must_know), _splat(type_, guard.constant))
        found = apply(NAMED[guard.operation], Signature(type_, (type_, type_)), operands)
        if found and not found.is_known:
            found.samples, found.is_guarded = _splat(type_, guard.worst).samples, True
        return found

    def _decorated(
        self, operation: Operation, signature: Signature, operands: Sequence[Expression]
    ) -> Expression | None:
        found, rng, habits = apply(operation, signature, tuple(operands)), self.rng, self._habits
        if not found or not (habits.may_round or _is_exact(found)):
            return None
        decoration = None
        if found.is_known and operation.name in _MAY_PROMISE_NO_WRAP and rng.percent(habits.no_wrap):
            decoration = rng.choice((Decoration.NoSignedWrap, Decoration.NoUnsignedWrap))
        elif habits.relaxed and rng.percent(habits.relaxed) and _may_relax(operation, found):
            decoration = Decoration.RelaxedPrecision
        if decoration is not None:
            found = apply(operation, signature, found.operands, (decoration,)) or found
        if operation.rounding is not Rounding.NONE and rng.percent(habits.precise):
            make_precise(found)
        return found

    def _idiom(self, result: Type, depth: int, must_know: bool) -> Expression | None:
        if not result.is_scalar_or_vector:
            return None
        rng, type_ = self.rng, result
        if result.scalar.is_bool:
            has_floats = self._operations[rng.below(len(self._operations))].rounding is not Rounding.NONE
            type_ = like(result, self._choices.floating() if has_floats else self._choices.integer())
        idiom = rng.choice(_IDIOMS[type_.has_floats, result.scalar.is_bool])
        leaves = self._idiom_counts(type_)

        def build(part: Idiom) -> Expression | None:
            name = rng.choice(part.names)
            if not part.operands:
                if name not in leaves:
                    leaves[name] = self._idiom_leaf(name, type_, depth, must_know or type_.has_floats)
                return leaves[name]
            operation = NAMED[rng.choice(_RELATIVES[name]) if rng.percent(8) else name]
            operands = [operand for operand in map(build, part.operands) if operand]
            gives = type_ if operation.gives(type_) else like(type_, BOOL)
            is_valid = operation.gives(gives) and (operation.family != "field" or type_ in (INT, UINT))
            if len(operands) < len(part.operands) or not is_valid or operation.name in self._habits.avoided:
                return None
            return self._decorated(operation, Signature(gives, tuple(e.type for e in operands)), operands)

        return build(idiom)

    def _idiom_counts(self, type_: Type) -> dict[str, Expression]:
        if type_.has_floats:
            return {}
        width = type_.scalar.width
        s, t = max(1, self._numbers.up_to(width - 1)), self._numbers.up_to(width - 1)
        numbers = {"s": s, "t": t, "r": width - s, "m": (1 << s) - 1, "top": width - 1}
        return {name: _splat(type_, number) for name, number in numbers.items()}

    def _idiom_leaf(self, name: str, type_: Type, depth: int, must_know: bool) -> Expression:
        if name in ("a", "b", "c"):
            found = self._grow(type_, self.rng.below(depth + 1), must_know)
            self._numbers.remember(type_, found.samples[0])
            return found
        if name in ("k", "l"):
            return self.constant(type_)
        return _splat(type_, float(name) if type_.has_floats else int(name) & (1 << type_.scalar.width) - 1)


def _is_exact(expression: Expression) -> bool:
    return not any(x.__class__ in (Approx, Unknown) for x in scalars(tuple(expression.samples)))


def _splat(type_: Type, value: Value) -> Expression:
    return constant(type_, (value,) * type_.count if type_.is_vector else value)


def _may_relax(operation: Operation, expression: Expression) -> bool:
    """An integer has to fit 16 bits whether it is taken as signed or not."""
    parts = (expression, *expression.operands)
    if operation.family not in _MAY_BE_RELAXED or not expression.is_known:
        return False
    if any(scalar.width != 32 for part in parts for scalar in types.scalar_types(part.type)):
        return False
    return expression.type.has_floats or all(
        x < 1 << 15 for part in parts for x in scalars(tuple(part.samples))
    )
