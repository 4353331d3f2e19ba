"""A pass walks the module and proposes transformations. All randomness lives in passes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from fuzzcore.analysis.index import index_in_block
from fuzzcore.analysis.operands import takes_any_value
from fuzzcore.context import Context
from fuzzcore.declare import Declarer
from fuzzcore.rng import Rng
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Perform, Step, Transformation, perform

T = TypeVar("T")
Propose = Callable[["PassRun"], None]

#: A pass looks at no more than this many items for each step that it may still take.
_TRIES_PER_STEP = 8
#: How many candidates `pick` looks at, so that a step costs the same in a module of any size.
_PROBES = 32


class Pass(NamedTuple):
    name: str
    propose: Propose
    #: The range, in percent, that each variant draws this pass's chance from.
    chance: tuple[int, int]
    #: The passes that thrive on what this one makes.
    recommends: tuple[str, ...]
    #: Runs once, after all the others.
    last: bool


#: Filled as passes are defined. Read it through `fuzzcore.catalogue`.
REGISTERED: dict[str, Pass] = {}

#: For each opcode, the step that declares one: from its type, its operands and whether it is irrelevant.
DECLARING_STEPS: dict[int, Callable[[Id, tuple[int, ...], bool], Transformation]] = {}


def fuzzer_pass(
    chance: tuple[int, int], recommends: tuple[str, ...] = (), last: bool = False
) -> Callable[[Propose], Propose]:
    def register(propose: Propose) -> Propose:
        assert propose.__name__ not in REGISTERED, propose.__name__
        REGISTERED[propose.__name__] = Pass(propose.__name__, propose, chance, recommends, last)
        return propose

    return register


class LimitReachedError(Exception):
    """Ends a pass wherever it is. Any prefix of a log is valid, so there is nothing to undo."""


class PassRun:
    """What a pass works with. One object serves all the passes of a variant."""

    def __init__(
        self, ctx: Context, rng: Rng, donors: Sequence[bytes] = (), exact_floats: bool = False
    ) -> None:
        self.ctx = ctx
        self.rng = rng
        self.donors = donors
        self.steps: list[Step] = []
        self.declare = Declarer(ctx, ctx.facts, self._declare)
        #: The running pass's chance, in percent.
        self.chance = 100
        #: `sample` ends once the log is this long, so that no one pass fills a variant.
        self.quota = 1 << 30
        #: Hard limits on the log's length and on the id bound.
        self.most_steps = 1 << 30
        self.most_ids = 1 << 30
        #: The capabilities that a pass may add to the module. A replay adds whatever its steps need.
        self.allowed_capabilities: frozenset[int] = frozenset()
        self.allowed_extensions: frozenset[str] = frozenset()
        #: The step being checked or applied, for the report of a fault.
        self.current: Transformation | None = None
        self.perform: Perform = perform
        self._exact_floats = exact_floats

    def attempt(self, transformation: Transformation) -> bool:
        """Apply and log a transformation if its precondition holds."""
        ctx = self.ctx
        if len(self.steps) >= self.most_steps or ctx.module.bound >= self.most_ids:
            raise LimitReachedError
        self.current = transformation
        allowed = transformation.applicable(ctx) and not (
            self._exact_floats and transformation.is_inexact(ctx)
        )
        if allowed:
            self.steps.append(self.perform(ctx, transformation, len(self.steps) + 1))
        self.current = None
        return allowed

    def make(self, transformation: Transformation) -> Id:
        """`attempt`, giving the first id that the step asked for with no key, or 0 if it did not apply."""
        return self.steps[-1].fresh[0] if self.attempt(transformation) else 0

    def sample(self, items: Iterable[T]) -> Iterator[T]:
        """Each item by the pass's chance, in random order, until the pass has had its share of steps.

        The items are listed first, so one may have left the module by the time that it comes up.
        """
        tries = _TRIES_PER_STEP * (self.quota - len(self.steps))
        for item in self.rng.shuffled(items):
            if tries <= 0 or len(self.steps) >= self.quota:
                return
            if self.rng.percent(self.chance):
                tries -= 1
                yield item

    def sites(self, among: Iterable[Instruction] | None = None) -> Iterator[Instruction]:
        """A `sample` of the instructions that new code may go in front of."""
        for instruction in self.sample(self.ctx.instructions() if among is None else among):
            if self.ctx.can_insert_before(instruction):
                yield instruction

    def operands(self) -> Iterator[tuple[Instruction, Id]]:
        """A `sample` of values in use that a synonym could stand in for, each with a site before the use."""
        ctx = self.ctx
        for user in self.sample(ctx.instructions()):
            slots = [slot for slot in user.id_slots if takes_any_value(ctx, user, slot)]
            if slots:
                slot = self.rng.choice(slots)
                before = ctx.point_of_use(user, slot)
                if ctx.can_insert_before(before):
                    yield before, user.operands[slot]

    def pick(self, before: Instruction, accept: Callable[[Instruction, Type], bool]) -> Instruction | None:
        """A random available value that `accept(definition, type)` takes, most often one made nearby.

        It probes and does not list, so it can miss a rare one.
        """
        ctx, rng, block = self.ctx, self.rng, before.owner
        parents = ctx.dominators(block.function).parent
        pools = [block.instructions[: index_in_block(before)]]
        while block in parents and len(pools) < 8:
            block = parents[block]
            pools.append(block.instructions)
        pools += [block.function.entry.instructions, block.function.head, ctx.module.globals]
        pools = [pool for pool in pools if pool]
        for _ in range(_PROBES):
            found = rng.choice(rng.choice(pools))
            if (
                found.type_id
                and accept(found, ctx.types[found.type_id])
                and ctx.is_available(found.result, before)
            ):
                return found
        return None

    def pick_of_type(
        self, before: Instruction, type_: Type, accept: Callable[[Instruction], bool] | None = None
    ) -> Instruction | None:
        """A random available value of one type, computed at run time more often than constant."""
        ctx = self.ctx
        pool = ctx.values_of_type(type_.id)
        fallback, wants_local = None, self.rng.percent(75)
        for found in self.rng.shuffled(pool) if len(pool) <= _PROBES else self._probes(pool):
            if ctx.is_available(found.result, before) and (accept is None or accept(found)):
                if found.block is not None or not wants_local:
                    return found
                fallback = fallback or found
        return fallback

    def _probes(self, pool: Sequence[T]) -> Iterator[T]:
        return (self.rng.choice(pool) for _ in range(_PROBES))

    def _declare(self, opcode: int, type_id: Id, operands: tuple[int, ...], irrelevant: bool) -> Id:
        step = DECLARING_STEPS[opcode](type_id, operands, irrelevant)
        result = self.make(step)
        assert result, f"a pass asked for a declaration that the module cannot have: {step}"
        return result
