"""Grows random expressions from the table of operations."""

import itertools
from collections.abc import Callable, Sequence

from fuzzcore.expressions.domains import Domain
from fuzzcore.expressions.evaluation import column, evaluate
from fuzzcore.expressions.features import Habits
from fuzzcore.expressions.idioms import FLOAT_IDIOMS, INTEGER_IDIOMS, Idiom
from fuzzcore.expressions.numbers import Numbers
from fuzzcore.expressions.operations import NAMED, OPERATIONS, Fact, Operation
from fuzzcore.expressions.signatures import Signature, TypeChoices
from fuzzcore.expressions.tree import Application, Expression, Leaf, constant, is_global, is_known, splat
from fuzzcore.expressions.trust import Trust, trust_in
from fuzzcore.expressions.types import BOOL, INT, UINT, Draw, filled, like, nested
from fuzzcore.interpreter.values import Value, scalars
from fuzzcore.spirv.enums import Decoration
from fuzzcore.spirv.types import Type

#: Takes a type; where to draw its value from, if not from anywhere; whether the value has to be known; and a
#: key, if other leaves with that key would do as well.
Leaves = Callable[[Type, Draw | None, bool, object], Expression]

_ATTEMPTS = 4
_GLUE = [operation for operation in OPERATIONS if Fact.GLUE in operation.facts]
_TESTS = [NAMED[name] for name in ("IEqual", "INotEqual", "ULessThan", "SLessThan", "SGreaterThanEqual")]
#: Those that can take one another's place in an idiom.
_ALIKE = {
    operation.name: [o.name for o in OPERATIONS if (o.family, o.shape) == (operation.family, operation.shape)]
    for operation in OPERATIONS
}
#: By whether they are of floats, and whether they give a boolean.
_IDIOMS = {
    (has_floats, is_test): [i for i in idioms if NAMED[i.names[0]].results[-1].scalar.is_bool == is_test]
    for has_floats, idioms in ((False, INTEGER_IDIOMS), (True, FLOAT_IDIOMS))
    for is_test in (False, True)
}


def application(operation: Operation, signature: Signature, operands: Sequence[Expression]) -> Application:
    return Application(operation.name, signature.result, tuple(operands), signature.literals)


def wanted_part(node: Application, signature: Signature) -> Application:
    """Of an instruction that may have two results."""
    if signature.member is None:
        return node
    return Application("CompositeExtract", node.type.members[signature.member], (node,), (signature.member,))


def may_specialise(node: Application, version: int) -> bool:
    """The validation rules limit its result to scalars and vectors, though `spirv-val` takes any."""
    return (
        Fact.ON_SPEC_CONSTANTS in node.operation.facts
        and (version >= 4 or node.name != "UConvert")
        and node.type.is_scalar_or_vector
        and all(map(is_global, node.operands))
    )


def may_relax(node: Application) -> bool:
    """An integer has to fit 16 bits whether it is taken as signed or not."""
    parts = (node, *node.operands)
    if Fact.MAY_BE_RELAXED not in node.operation.facts or not is_known(node):
        return False
    if any(scalar.width != 32 for part in parts for scalar in part.type.scalars):
        return False
    numbers = (x for part in parts for x in scalars(tuple(column(part) or ())))
    return node.type.has_floats or all(x.__class__ is int and x < 1 << 15 for x in numbers)


def is_only_a_root(node: Expression) -> bool:
    if isinstance(node, Leaf):
        return False
    return Fact.ONLY_A_ROOT in node.operation.facts or trust_in(node) < Trust.BOUNDED


class Trees:
    def __init__(
        self,
        choices: TypeChoices,
        numbers: Numbers,
        operations: Sequence[Operation],
        leaves: Leaves,
        habits: Habits,
        least: Trust,
    ) -> None:
        """Each operand has at least the `least` trust, and is at least `BOUNDED`."""
        self.rng, self._choices, self._numbers, self._habits = choices.rng, choices, numbers, habits
        self._leaves, self._operations = leaves, operations
        self._least_of_roots, self._least = least, max(least, Trust.BOUNDED)
        self._givers: dict[Type, Sequence[Operation]] = {}
        self._results: dict[Operation, list[Type]] = {}
        self._used: list[Expression] = []

    def root(self, depth: int, otherwise: Type = UINT) -> Expression:
        """Of any type, with each of the program's operations equally likely at the top."""
        self._used = []
        for _ in range(_ATTEMPTS if self._operations else 0):
            operation = self.rng.choice(self._operations)
            type_ = self.rng.choice(self._results_of(operation))
            found = self._idiom(type_, 1, False) if self._habits.roll("tree.idiom") else None
            if found := found or self._applied(operation, type_, depth, False, self._least_of_roots):
                return found
        return self._grow(otherwise, depth, False)

    def of_type(self, type_: Type, depth: int, must_know: bool = False) -> Expression:
        self._used = []
        return self._grow(type_, depth, must_know)

    def within(self, type_: Type, domain: Domain, must_know: bool = False) -> Expression:
        """For a domain that does not depend on a signature. Its values are sure to lie in it."""
        self._used = []
        signature = Signature(type_, ())
        return self._guarded(type_, domain, signature, 2, must_know) or self._drawn(type_, domain, signature)

    def apply(
        self, name: str, result: Type, *operands: Expression, literals: tuple[int, ...] = ()
    ) -> Application | None:
        """None unless the program may have it, and it is well defined."""
        node = Application(name, result, operands, literals)
        is_taken = self._habits.takes(node.operation, result, *node.signature.operands)
        return node if is_taken and trust_in(node) >= self._least else None

    def constant(self, type_: Type, draw: Draw | None = None) -> Expression:
        nulls = 0 if draw or type_.is_scalar else self._habits.rates.get("operand.null", 0)
        if nulls and self.rng.percent(nulls // 5):  # Chance alone hardly ever makes all the parts zero.
            return Leaf(type_, nested(type_, itertools.repeat(0)), "null")
        draw = draw or self._numbers.any
        if type_.is_vector and self.rng.percent(40):
            return self._with_nulls(type_, (draw(type_.scalar),) * type_.count)
        return self._with_nulls(type_, filled(type_, draw))

    def _with_nulls(self, type_: Type, value: Value) -> Expression:
        plain, habits = constant(type_, value), self._habits
        if "operand.null" not in habits.rates or all(scalars(plain.bits)):
            return plain
        if not any(scalars(plain.bits)) and self.rng.percent(habits.rates["operand.null"]):
            return plain._replace(source="null")
        if type_.is_scalar or "operand.null_component" not in habits.rates:
            return plain
        parts = tuple(map(self._with_nulls, type_.parts, value))
        if all(isinstance(part, Leaf) and part.source == "constant" for part in parts):
            return plain
        return Application("CompositeConstruct", type_, parts, is_global=True)

    def _results_of(self, operation: Operation) -> list[Type]:
        if operation not in self._results:
            choices = self._choices
            found = [type_ for type_ in operation.results if choices.prefers(type_)]
            found += [type_ for type_ in choices.aggregates if not type_.is_matrix and operation.gives(type_)]
            self._results[operation] = found or list(filter(choices.allows, operation.results))
        return self._results[operation]

    def _grow(self, type_: Type, depth: int, must_know: bool) -> Expression:
        if depth > 0:
            rng = self.rng
            if type_ not in self._givers:
                givers = (o for o in self._operations if o.gives(type_))
                self._givers[type_] = [o for o in givers if Fact.ONLY_A_ROOT not in o.facts]
            is_idiom = rng.coin() and self._habits.roll("tree.idiom")
            found = self._idiom(type_, depth - 1, must_know) if is_idiom else None
            if not found and (choices := self._givers[type_] or self._strangers(type_)):
                found = self._applied(rng.choice(choices), type_, depth, must_know, self._least)
            if found:
                return found
        return self._leaf(type_, must_know)

    def _strangers(self, type_: Type) -> Sequence[Operation]:
        """For a type that none of the program's own operations gives."""
        if type_.scalar.is_bool:
            return _TESTS if type_.is_scalar_or_vector else ()
        return [operation for operation in _GLUE if operation.gives(type_)] if self.rng.percent(30) else ()

    def _leaf(self, type_: Type, must_know: bool) -> Expression:
        alike = [e for e in self._used if e.type is type_ and (not must_know or is_known(e))]
        if alike and self._habits.roll("operand.repeated"):
            return self.rng.choice(alike)
        leaf = self._leaves(type_, None, must_know, "any")
        self._used.append(leaf)
        return leaf

    def _signature(self, operation: Operation, type_: Type) -> Signature | None:
        for _ in range(_ATTEMPTS):
            signature = operation.shape(self._choices, type_)
            if signature and self._habits.draws(operation, signature):
                if signature.member is None or self._habits.takes(
                    NAMED["CompositeExtract"], type_, signature.result
                ):
                    return signature
        return None

    def _applied(
        self, operation: Operation, type_: Type, depth: int, must_know: bool, least: Trust
    ) -> Expression | None:
        """None if no operands were found for which it is well defined."""
        signature, rng = self._signature(operation, type_), self.rng
        if signature is None:
            return None
        domains = operation.domains_for(signature)
        is_chain, deepest = self._habits.roll("tree.chain"), rng.below(len(domains))
        if domains[deepest] and not domains[0]:
            deepest = 0
        operands: list[Expression] = []
        self._numbers.forget_pivots()
        for n, (operand, domain) in enumerate(zip(signature.operands, domains, strict=True)):
            know = must_know or (operand.has_floats and Fact.CONTINUOUS not in operation.facts)
            if domain:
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
            self._remember(operands[-1])
        for attempt in range(_ATTEMPTS):
            if node := self._decorated(application(operation, signature, operands), least):
                node = wanted_part(node, signature)
                self._used += [] if Fact.ONLY_A_ROOT in operation.facts or least < self._least else [node]
                return node
            self._numbers.forget_pivots()
            for n, (operand, domain) in enumerate(zip(signature.operands, domains, strict=True)):
                # Any one row may spoil it, so the last attempt has few.
                is_fixed = n != deepest and (is_chain or attempt == _ATTEMPTS - 2)
                if domain:
                    operands[n] = self._drawn(operand, domain, signature, is_fixed)
                elif attempt or not any(domains):
                    operands[n] = (
                        self.constant(operand) if is_fixed else self._leaves(operand, None, True, "any")
                    )
        return None

    def _remember(self, operand: Expression) -> None:
        if operand.type.is_scalar:
            self._numbers.remember(operand.type, evaluate(operand))

    def _drawn(
        self, type_: Type, domain: Domain, signature: Signature, is_constant: bool = False
    ) -> Expression:
        def draw(scalar: Type) -> Value:
            return domain.draw(self._numbers, scalar, signature)

        key = (
            None
            if domain.is_paired
            else (domain, signature.result.scalars[0], signature.operands[:1], signature.literals)
        )
        return self.constant(type_, draw) if is_constant else self._leaves(type_, draw, True, key)

    def _guarded(
        self, type_: Type, domain: Domain, signature: Signature, depth: int, must_know: bool
    ) -> Expression | None:
        if not (domain.guard and self._habits.roll("operand.guarded")):
            return None
        guard = domain.guard(type_.scalar, signature)
        return self.apply(
            guard.operation, type_, self._grow(type_, depth - 1, must_know), splat(type_, guard.constant)
        )

    def _decorated(self, node: Application, least: Trust) -> Application | None:
        """None if it has too little trust."""
        rng, habits, facts = self.rng, self._habits, node.operation.facts
        trust = trust_in(node)
        if trust < least:
            return None

        def is_drawn(feature: str) -> bool:
            return feature in habits.rates and rng.percent(habits.rates[feature])

        if is_drawn("operand.spec_operation") and may_specialise(node, self._choices.version):
            return node._replace(is_global=habits.allows(f"spec.{node.name}"))
        decorated = node
        if Fact.MAY_PROMISE_NO_WRAP in facts and is_drawn("decoration.no_wrap") and is_known(node):
            decorated = node._replace(
                decorations=(rng.choice((Decoration.NoSignedWrap, Decoration.NoUnsignedWrap)),)
            )
        elif is_drawn("decoration.relaxed") and may_relax(node):
            decorated = node._replace(decorations=(Decoration.RelaxedPrecision,))
        elif Fact.ROUNDS in facts and is_drawn("decoration.no_contraction"):
            decorated = node._replace(decorations=(Decoration.NoContraction,))
        return decorated if decorated is node or trust_in(decorated) >= least else node

    def _idiom(self, result: Type, depth: int, must_know: bool) -> Expression | None:
        if not (result.is_scalar_or_vector and self._operations):
            return None
        rng, type_ = self.rng, result
        if result.scalar.is_bool:
            has_floats = rng.percent(self._choices.floats)
            type_ = like(result, self._choices.floating() if has_floats else self._choices.integer())
        idiom = rng.choice(_IDIOMS[type_.has_floats, result.scalar.is_bool])
        leaves = self._idiom_counts(type_)

        def build(part: Idiom) -> Expression | None:
            if not part.operands:
                name = rng.choice(part.names)
                if name not in leaves:
                    leaves[name] = self._idiom_leaf(name, type_, depth, must_know or type_.has_floats)
                return leaves[name]
            operands = [operand for operand in map(build, part.operands) if operand]
            if len(operands) < len(part.operands):
                return None
            if len(operands) == 2 and operands[0].type is operands[1].type and rng.percent(20):
                operands.reverse()
            for name in rng.shuffled(_ALIKE[rng.choice(part.names)] if rng.percent(8) else part.names):
                operation = NAMED[name]
                gives = type_ if operation.gives(type_) else like(type_, BOOL)
                node = Application(name, gives, tuple(operands))
                is_valid = operation.gives(gives) and (operation.family != "field" or type_ in (INT, UINT))
                if is_valid and self._habits.draws(operation, node.signature):
                    return self._decorated(node, self._least)
            return None

        return build(idiom)

    def _idiom_counts(self, type_: Type) -> dict[str, Expression]:
        if type_.has_floats:
            return {}
        width = type_.scalar.width
        s, t = max(1, self._numbers.up_to(width - 1)), self._numbers.up_to(width - 1)
        numbers = {"s": s, "t": t, "r": width - s, "m": (1 << s) - 1, "top": width - 1}
        return {name: splat(type_, number) for name, number in numbers.items()}

    def _idiom_leaf(self, name: str, type_: Type, depth: int, must_know: bool) -> Expression:
        if name in ("a", "b", "c"):
            found = self._grow(type_, self.rng.below(depth + 1), must_know)
            self._remember(found)
            return found
        if name in ("k", "l"):
            return self.constant(type_)
        return splat(type_, float(name) if type_.has_floats else int(name) & (1 << type_.scalar.width) - 1)
