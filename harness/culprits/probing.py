"""Asks a target about many expressions in one run, and simplifies those that it gets wrong."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from fuzzcore.expressions.tree import Application, Leaf, subtrees
from fuzzcore.expressions.trust import is_dependable
from fuzzcore.expressions.types import (
    nested,
)
from fuzzcore.reduction.modules import instruction_count
from harness.culprits.isolation import Isolated, isolate
from harness.culprits.mistakes import Fault, is_wrong_alike, scalar_bits
from harness.culprits.naming import culprit_of, key_of
from harness.culprits.simpler import comparisons, replaced, simpler
from harness.culprits.witness import Witness, witness
from harness.oracle.judge import Judge
from harness.reference.interpretation import STEPS, interpret

#: A compiler's time grows faster than the size of a module.
_BATCH = 150
#: How often a batch is halved where it gives no result. Some other bug may crash on one expression in it.
_HALVINGS = 4
_REMEMBERED = 2000
#: In instructions, with its declarations.
SHORT_TEST = 40
#: By a build, its way, its options and a key: a fault with that key, and the test that it was simplified to.
Simplified = dict[object, tuple[Fault, Witness]]


@dataclass(frozen=True)
class Prober:
    judge: Judge
    check_budget: Callable[[], None]
    #: Whoever meets the same bugs again and again keeps one, so that a common bug stays cheap.
    simplified: Simplified

    def faults_among(self, expressions: Iterable[Application]) -> dict[Application, Fault]:
        listed = [expression for expression in dict.fromkeys(expressions) if is_dependable(expression)]
        found: dict[Application, Fault] = {}
        for start in range(0, len(listed), _BATCH):
            found |= self._probe(listed[start : start + _BATCH], _HALVINGS)
        return found

    def _probe(self, expressions: Sequence[Application], halvings: int) -> dict[Application, Fault]:
        self.check_budget()
        isolated = isolate(expressions)
        expected = interpret(isolated.shader)
        if found := not expected.stop and self.judge.compare(isolated.shader, expected):
            return {
                expression: isolated.fault(n, expression, found, spot)
                for n, expression in enumerate(expressions)
                if (spot := next(filter(found.is_wrong, isolated.spots[n]), None))
            }
        if not halvings or len(expressions) == 1:
            return {}
        half = len(expressions) // 2
        return self._probe(expressions[:half], halvings - 1) | self._probe(expressions[half:], halvings - 1)

    def proof_of(self, fault: Fault) -> Witness | None:
        """A test of the simplest expression that is wrong alike. None if it is wrong only beside others."""
        target, path = self.judge.target, [fault]
        widths = (
            32,
            *(width for width in (16, 64) if target.checker or f"Int{width}" in target.capabilities),
        )
        setting = (target.build.digest, target.way, self.judge.options)
        while True:
            last = path[-1]
            earlier, proof = self.simplified.get((setting, key_of(last.expression)), (last, None))
            if proof and is_wrong_alike(earlier, last):
                break
            steps = simpler(last.expression, widths)
            corroborating = {first: rest for first, *rest in comparisons(last.expression)}
            wrong = self.faults_among(steps)
            found = (wrong[step] for step in steps if step in wrong)
            if step := next((f for f in found if self._is_same_bug(last, f, corroborating)), None):
                path.append(step)
                continue
            if (proof := self._test_of(last.expression)) is None:
                return None
            break
        if len(self.simplified) > _REMEMBERED:
            self.simplified.clear()
        self.simplified.update(((setting, key_of(each.expression)), (each, proof)) for each in path)
        return proof

    def _test_of(self, expression: Application) -> Witness | None:
        """Two buffers are easier to read than one, unless the test is long."""
        usual = self._proven(expression, isolate([expression]))
        if usual and instruction_count(usual.shader.code.spirv) > SHORT_TEST:
            shorter = self._proven(expression, isolate([expression], has_one_buffer=True))
            return shorter if shorter and shorter.culprit == usual.culprit else usual
        return usual

    def _proven(self, expression: Application, isolated: Isolated) -> Witness | None:
        found = witness(self.judge, isolated.shader, isolated.spots[0], STEPS)
        return found and found._replace(
            culprit=culprit_of(isolated.fault(0, expression, found.comparison, found.spot))
        )

    def _is_same_bug(
        self, old: Fault, new: Fault, corroborating: Mapping[Application, list[Application]]
    ) -> bool:
        """One wrong use of a value may be that use's own bug, so another has to be wrong too."""
        if new.expression in corroborating:
            return bool(self.faults_among(corroborating[new.expression]))
        is_copy = new.expression.name == "CopyObject" != old.expression.name
        part = new.expression.operands[0] if is_copy else new.expression
        if part not in subtrees(old.expression):
            return is_wrong_alike(old, new)
        # A part stands for the whole only if its wrong value leads to the whole's.
        wrong = Leaf(new.expression.type, nested(new.expression.type, iter(new.actual)), "constant")
        return scalar_bits(replaced(old.expression, part, wrong)) == old.actual
