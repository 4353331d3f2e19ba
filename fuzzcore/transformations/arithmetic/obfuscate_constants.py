"""The passes that hide constants. A compiler folds a branch on a constant, and its dead block with it."""

from itertools import islice

from fuzzcore.facts.uniforms import KnownUniform
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.module import Function
from fuzzcore.spirv.types import Type
from fuzzcore.transformations.arithmetic.replace_boolean_constant_with_builtin_comparison import (
    ReplaceBooleanConstantWithBuiltinComparison,
    comparisons_of,
    has_known_range,
)
from fuzzcore.transformations.arithmetic.replace_boolean_constant_with_constant_binary import (
    ReplaceBooleanConstantWithConstantBinary,
    Words,
    comparisons_giving,
)
from fuzzcore.transformations.arithmetic.replace_constant_with_uniform import (
    ReplaceConstantWithUniform,
    holds,
)

_BOOLEANS = (Op.ConstantTrue, Op.ConstantFalse, Op.ConstantNull)
#: The chance, in percent, of hiding the indices that lead to a uniform too. It halves at each level.
_DEEPER = 40
#: The chance, in percent, of hiding a boolean behind a built-in where a uniform would do too.
_BUILT_IN = 20
#: How many branches the last pass may hide.
_MOST_BRANCHES = 24


class _Obfuscator:
    def __init__(self, run: PassRun) -> None:
        self._run = run
        self._by_number: dict[int | float, list[KnownUniform]] = {}
        self._usable: dict[Function, list[KnownUniform]] = {}
        for known in run.ctx.facts.uniforms:
            self._by_number.setdefault(known.number, []).append(known)
        variables = (found for found in run.ctx.module.globals if found.opcode == Op.Variable)
        self._built_ins = [variable for variable in variables if has_known_range(run.ctx, variable)]
        #: Whether there is anything to hide behind that a compiler cannot know.
        self.has_cover = bool(self._by_number or self._built_ins)

    def uses(self) -> list[tuple[Instruction, int]]:
        """Of booleans, and of the numbers that some uniform holds."""
        ctx = self._run.ctx
        found: list[tuple[Instruction, int]] = []
        for constant in ctx.module.globals:
            if constant.opcode in _BOOLEANS or (constant.opcode == Op.Constant and self._by_number):
                value = ctx.constant(constant.result)
                if isinstance(value, bool) or value in self._by_number:
                    found += ctx.uses(constant.result)
        return found

    def hide(self, user: Instruction, slot: int, deeper: int = _DEEPER) -> None:
        value = self._run.ctx.constant(user.operands[slot])
        if isinstance(value, bool):
            if not self._compare_built_in(user, slot, value):
                self._compare_numbers(user, slot, value)
        elif value is not None:
            self._hide_number(user, slot, value, deeper)

    def _compare_built_in(self, user: Instruction, slot: int, truth: bool) -> bool:
        run = self._run
        if not self._built_ins or (self._uniforms(user.owner.function) and not run.rng.percent(_BUILT_IN)):
            return False
        variable = run.rng.choice(self._built_ins)
        component = run.rng.below(2) if run.ctx.type_of(variable.result).pointee.is_vector else 0
        comparison = run.rng.choice(comparisons_of(run.ctx, variable, truth))
        return run.attempt(
            ReplaceBooleanConstantWithBuiltinComparison(
                user.place, slot, variable.result, component, comparison
            )
        )

    def _compare_numbers(self, user: Instruction, slot: int, truth: bool) -> None:
        run = self._run
        type_, left, right = self._two_numbers(user.owner.function)
        comparison = run.rng.choice(comparisons_giving(truth, type_, left, right))
        step = ReplaceBooleanConstantWithConstantBinary(user.place, slot, comparison, type_.id, left, right)
        if result := run.make(step):
            # With one side left a constant, the compiler has a range to reason about.
            for side in islice(run.rng.shuffled((0, 1)), run.rng.between(1, 2)):
                self.hide(run.ctx.places[result], side)

    def _hide_number(self, user: Instruction, slot: int, number: int | float, deeper: int) -> None:
        run, ctx = self._run, self._run.ctx
        for known in run.rng.shuffled(self._by_number.get(number, ())):
            if holds(ctx, known, user.operands[slot]) and ctx.is_available(known.variable, user):
                chain = run.make(ReplaceConstantWithUniform(user.place, slot, known.variable, known.indices))
                for index in range(len(known.indices)) if chain else ():
                    if run.rng.percent(deeper):
                        self.hide(ctx.places[chain], 1 + index, deeper // 2)
                return

    def _uniforms(self, function: Function) -> list[KnownUniform]:
        """Those that the function may load."""
        ctx = self._run.ctx
        if function not in self._usable:
            variables = dict.fromkeys(known.variable for known in ctx.facts.uniforms)
            usable = [id_ for id_ in variables if ctx.static_use.may_use(ctx.places[id_], function)]
            self._usable[function] = [known for known in ctx.facts.uniforms if known.variable in usable]
        return self._usable[function]

    def _two_numbers(self, function: Function) -> tuple[Type, Words, Words]:
        """From uniforms. Failing those any two will do, which synonyms may hide later."""
        run = self._run
        if pool := self._uniforms(function):
            left = run.rng.choice(pool)
            right = run.rng.choice([known for known in pool if known.type is left.type])
            return left.type, left.words, right.words
        type_ = run.declare.float_type() if run.rng.coin() else run.declare.int_type(signed=True)
        return type_, type_.encode(run.rng.between(-2, 4)), type_.encode(run.rng.between(-2, 4))


def _branches_on_constants(run: PassRun) -> list[Instruction]:
    branches = run.ctx.instructions(Op.BranchConditional)
    return [branch for branch in branches if run.ctx.constant(branch.condition) is not None]


@fuzzer_pass(chance=(40, 90), recommends=("add_synonyms", "apply_id_synonyms"))
def obfuscate_constants(run: PassRun) -> None:
    """Hide constants behind uniforms, built-ins and comparisons, recursively, branch conditions first."""
    obfuscator = _Obfuscator(run)
    for branch in run.sample(_branches_on_constants(run)):
        obfuscator.hide(branch, 0)
    # A comparison of constants hides little, so it gets few steps where nothing better is at hand.
    for user, slot in islice(run.sample(obfuscator.uses()), None if obfuscator.has_cover else 2):
        obfuscator.hide(user, slot)


@fuzzer_pass(chance=(60, 100), last=True)
def obfuscate_branch_conditions(run: PassRun) -> None:
    """Hide the constants that branches still test, so that dead code gets compiled."""
    obfuscator = _Obfuscator(run)
    if obfuscator.has_cover:
        for branch in islice(run.rng.shuffled(_branches_on_constants(run)), _MOST_BRANCHES):
            if run.rng.percent(run.chance):
                obfuscator.hide(branch, 0)
