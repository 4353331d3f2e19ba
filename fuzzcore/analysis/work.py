"""An estimate of the work that steps add to one invocation, and the cap on it.

Calls and loops multiply, and a slow variant looks like a hang. Lavapipe also stops a shader's loops after
65,535 iterations in all, and then draws wrong pixels. So a step that adds a call, a loop or a copy
prices it in its precondition, against the module as it then is, and the cap holds for any subset of a log.

Code that never runs is not free: software drivers inline every call, and go through a dead block with all
lanes masked off.
"""

import itertools
from collections.abc import Iterable
from typing import NamedTuple

from fuzzcore.analysis.call_graph import needs_first
from fuzzcore.analysis.flow import Flow
from fuzzcore.analysis.operands import indexed_types
from fuzzcore.facts.facts import Facts
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block, Function
from fuzzcore.spirv.opcodes import ACCESS_CHAINS


class Cost(NamedTuple):
    #: Instructions run. One that handles an array counts as several.
    instructions: int = 0
    #: Loop iterations.
    iterations: int = 0
    #: Instructions to compile, once every call is inlined.
    size: int = 0

    def plus(self, other: "Cost") -> "Cost":
        return Cost(self[0] + other[0], self[1] + other[1], self[2] + other[2])

    def times(self, runs: int, copies: int = 1) -> "Cost":
        return Cost(self.instructions * runs, self.iterations * runs, self.size * copies)


_FREE = Cost()
CAP = Cost(instructions=15_000, iterations=2_000, size=3_000)
#: What a loop counts as if its bound cannot be read. The cap keeps one of 4,000 trips under lavapipe's limit.
UNKNOWN_TRIPS = 128
#: A counter may start below zero, so no bound that was read counts as less.
_FEWEST_TRIPS = 8
_PER_ELEMENT = 4
_TOUCHES_MEMORY = ACCESS_CHAINS | {Op.Variable, Op.Load, Op.Store, Op.CopyMemory}
_RUNS_MORE = frozenset({Op.LoopMerge, Op.FunctionCall})
_BELOW = frozenset({Op.SLessThan, Op.SLessThanEqual, Op.ULessThan, Op.ULessThanEqual})


class Work:
    def __init__(self, flow: Flow, facts: Facts) -> None:
        self._flow = flow
        self._facts = facts
        self.spent = Cost()
        #: By header. The original's bounds are read now, before steps hide their constants.
        self._trips = {merge.owner.id: self._read_trips(merge) for merge in flow.instructions(Op.LoopMerge)}
        self._shared_limits: dict[Id, int] = {}

    def affords(self, cost: Cost) -> bool:
        return all(total <= cap for total, cap in zip(self.spent.plus(cost), CAP, strict=True))

    def spend(self, cost: Cost) -> None:
        self.spent = self.spent.plus(cost)

    def note_loop(self, header: Block, trips: int) -> None:
        self._trips[header.id] = trips

    def note_same_trips(self, header: Block, like: Block) -> None:
        """A loop takes no more trips than the one that it was made from."""
        for known in (self._trips, self._shared_limits):
            if like.id in known:
                known[header.id] = known[like.id]

    def note_shared_limit(self, headers: Iterable[Block], limit: int) -> None:
        """These loops of one function take no more trips than this between them, however they nest."""
        self._shared_limits.update((header.id, limit) for header in headers)

    # Prices

    def of_code(self, once: Cost, block: Block) -> Cost:
        """What it costs to add code to a block, given the cost of running it once."""
        runs, copies = self._calls_to(block.function, {})
        return once.times(runs * self._runs_per_call(block), copies)

    def of_call(self, callee: Function, block: Block) -> Cost:
        return self.of_code(self._of_function(callee, self._facts.is_dead(block), {}), block)

    def of_copy(self, instructions: Iterable[Instruction], start: Block, masked: bool) -> Cost:
        """Of a second copy of code that starts in a block. A masked copy goes round its own loops once."""
        known: dict[tuple[Id, bool], Cost] = {}
        if masked:
            total = self._of_instructions(list(instructions), True, known).times(self._runs_per_call(start))
        else:
            total = _FREE
            for block, part in itertools.groupby(instructions, lambda instruction: instruction.owner):
                once = self._of_instructions(list(part), self._facts.is_dead(block), known)
                total = total.plus(once.times(self._runs_per_call(block)))
        return total.times(*self._calls_to(start.function, {}))

    def _of_instructions(
        self, code: list[Instruction], masked: bool, known: dict[tuple[Id, bool], Cost]
    ) -> Cost:
        length, loops, called = len(code), 0, _FREE
        for instruction in code:
            opcode = instruction.opcode
            if opcode in _TOUCHES_MEMORY:
                length += self._weight(instruction) - 1
            elif opcode in _RUNS_MORE:
                if opcode == Op.LoopMerge:
                    loops += 1
                else:
                    callee = self._flow.functions[instruction.callee]
                    called = called.plus(self._of_function(callee, masked, known))
        return Cost(length + called.instructions, loops + called.iterations, length + called.size)

    def _of_function(self, function: Function, masked: bool, known: dict[tuple[Id, bool], Cost]) -> Cost:
        """Masked code goes round each of its loops once."""
        if (function.id, masked) in known:
            return known[function.id, masked]

        def callees(key: tuple[Id, bool]) -> list[tuple[Id, bool]]:
            return [
                (call.callee, key[1] or self._facts.is_dead(block))
                for block in self._flow.functions[key[0]].blocks
                for call in block.instructions
                if call.opcode == Op.FunctionCall
            ]

        for id_, is_masked in needs_first((function.id, masked), callees, known):
            each = self._flow.functions[id_]
            total = self._of_instructions(each.body(), True, known) if is_masked else _FREE
            for block in () if is_masked else each.blocks:
                once = self._of_instructions(block.instructions, self._facts.is_dead(block), known)
                total = total.plus(once.times(self._runs_per_call(block)))
            known[id_, is_masked] = total
        return known[function.id, masked]

    def _weight(self, instruction: Instruction) -> int:
        """Drivers keep an invocation's own memory in registers, and index it with a test for each element."""
        flow, opcode = self._flow, instruction.opcode
        pointer = flow.type_of(instruction.result if opcode == Op.Variable else instruction.pointer)
        if pointer.storage_class not in (StorageClass.Function, StorageClass.Private):
            return 1
        if opcode not in ACCESS_CHAINS:
            return 1 + pointer.pointee.size // 4
        indexed = zip(instruction.indices, indexed_types(flow, instruction), strict=True)
        return 1 + sum(_PER_ELEMENT * whole.size for index, whole in indexed if flow.integer(index) is None)

    def _calls_to(self, function: Function, known: dict[Id, tuple[int, int]]) -> tuple[int, int]:
        """How often a function runs, and how often it is inlined. One that nothing calls counts once."""

        def sites(id_: Id) -> list[Instruction]:
            return self._flow.calls.call_sites(self._flow.functions[id_])

        for id_ in needs_first(
            function.id, lambda id_: [call.owner.function.id for call in sites(id_)], known
        ):
            runs = copies = 0
            for call in sites(id_):
                caller_runs, caller_copies = known[call.owner.function.id]
                runs += caller_runs * self._runs_per_call(call.owner)
                copies += caller_copies
            known[id_] = (runs or 1, copies or 1)
        return known[function.id]

    def _runs_per_call(self, block: Block) -> int:
        runs = shared = 1
        for loop in self._flow.constructs(block.function).loops(block):
            header, target = loop.header, loop.continue_target
            if self._facts.is_dead(header) or target is None or not self._flow.is_reachable(target):
                continue
            if header.id in self._shared_limits:
                shared = self._shared_limits[header.id]
            elif header.id in self._trips:
                runs *= self._trips[header.id]
            else:  # A copy of a loop, whose bound may or may not still show.
                runs *= max(self._read_trips(header.end), UNKNOWN_TRIPS)
        return runs * shared

    def _read_trips(self, merge: Instruction) -> int:
        """The n of a loop that goes on while `i < n`."""
        flow = self._flow
        for branch in flow.users(merge.merge_block):
            if branch.opcode == Op.BranchConditional and branch.targets[1] == merge.merge_block:
                test = flow.places[branch.condition]
                if test.opcode in _BELOW and (bound := flow.integer(test.operands[1])) is not None:
                    return max(bound + 1, _FEWEST_TRIPS)
        return UNKNOWN_TRIPS
