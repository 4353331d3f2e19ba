"""Runs a group's invocations through a function together, so that they meet again as early as they can.

Blocks are ranked so that a construct's blocks come before its merge block, and a loop's body before its
continue target. The invocations that wait at the block of the least rank run next.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from fuzzcore.interpreter.descriptors import checking_its_index, has_to_be_uniform
from fuzzcore.interpreter.lanes import Lane
from fuzzcore.interpreter.program import Program
from fuzzcore.interpreter.semantics import COLLECTIVE, EFFECTS, GLSL, PURE
from fuzzcore.interpreter.site import Meaning, Site
from fuzzcore.interpreter.values import Cause, Unknown, Value, typical
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.grammar import opcodes_in
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block, Function
from fuzzcore.spirv.opcodes import MERGES

Step = Callable[[Lane], object]
#: Gives the invocations that go on, if not all do.
JointStep = Callable[[list[Lane]], list[Lane] | None]
#: What a terminator gives in place of a label.
_RETURNED, _KILLED = 0, -1
#: Makes a step that watches an instruction. It runs before a call or a terminator, and after any other.
Observer = Callable[[Site], Step]
#: lavapipe ends loops after 65,535 trips, which all loops and all lanes of a vector share. It also makes
#: trips with no lane active, and the lanes beside a pixel or a vertex are not interpreted.
_MOST_TRIPS, _MOST_TRIPS_ALONE = 1 << 15, 1 << 13
_IGNORED = MERGES | {Op.Phi, Op.Nop, Op.LifetimeStart, Op.LifetimeStop}


class _Compiled(NamedTuple):
    #: The steps that each invocation takes alone, and then perhaps one that they take together.
    parts: list[tuple[list[Step], JointStep | None]]
    leave: Callable[[Lane], Id]
    length: int
    block: Block


class Lockstep:
    def __init__(self, program: Program, observer: Observer | None = None) -> None:
        self._program, self._index, self._observer = program, program.index, observer
        self._ranks: dict[Id, int] = {}
        self._compiled: dict[Id, _Compiled] = {}
        self._follows_meetings = bool(program.index.instructions(*opcodes_in("Non-Uniform")))

    def call(self, function: Function, lanes: list[Lane]) -> list[Lane]:
        """Gives those that return."""
        if function.entry.id not in self._ranks:
            self._rank(function)
        waiting, returned, spend = {function.entry.id: lanes}, [], self._program.budget.spend
        while waiting:
            label = min(waiting, key=self._ranks.__getitem__) if len(waiting) > 1 else next(iter(waiting))
            lanes = waiting.pop(label)
            parts, leave, length, block = self._compiled.get(label) or self._compile(
                self._index.block_at(label)
            )
            spend(length * len(lanes))
            if self._follows_meetings and lanes:
                self._meet(block, lanes)
            for steps, joint in parts:
                for lane in lanes:
                    for step in steps:
                        step(lane)
                if joint and lanes and (survivors := joint(lanes)) is not None:
                    lanes = survivors
            if self._follows_meetings and lanes:
                self._part(block, lanes)
            for lane in lanes:
                target, lane.came_from = leave(lane), label
                if target > 0:
                    waiting.setdefault(target, []).append(lane)
                elif target == _RETURNED:
                    returned.append(lane)
        return returned

    def _meet(self, block: Block, lanes: list[Lane]) -> None:
        """Invocations that entered a construct together meet again at its merge block, if all get there."""
        group = lanes[0].group
        if block.id in group.meetings:
            group.meetings.remove(block.id)
            group.is_parted = len(lanes) < len(group.lanes) and not self._program.reconverges
        if block.merge and not group.is_parted:
            group.meetings.add(block.merge.merge_block)
        elif block.merge and not block.is_loop_header:
            group.meetings.discard(block.merge.merge_block)

    def _part(self, block: Block, lanes: list[Lane]) -> None:
        """Different selectors need not meet in a case that they share, even with maximal reconvergence."""
        end = block.terminator
        if end.opcode == Op.Switch or (end.opcode == Op.BranchConditional and not self._program.reconverges):
            first = typical(lanes[0].values[end.condition])
            if len(set(end.targets)) > 1 and any(typical(o.values[end.condition]) != first for o in lanes):
                lanes[0].group.is_parted = True

    @property
    def reached(self) -> int:
        """How many instructions are in the blocks that have run."""
        return sum(block.length for block in self._compiled.values())

    def _rank(self, function: Function) -> None:
        def followers(block: Block) -> list[Id]:
            return [*(block.merge.ids if block.merge else ()), *block.terminator.targets][::-1]

        seen, stack = {function.entry.id}, [(function.entry, followers(function.entry))]
        while stack:
            pending = stack[-1][1]
            if not pending:
                self._ranks[stack.pop()[0].id] = -len(self._ranks)
            elif (label := pending.pop()) not in seen:
                seen.add(label)
                stack.append((self._index.block_at(label), followers(self._index.block_at(label))))

    def _compile(self, block: Block) -> _Compiled:
        parts: list[tuple[list[Step], JointStep | None]] = []
        steps = [self._phis(block.phis)] if block.phis else []
        for phi in block.phis:
            steps += self._observing(phi)
        if block.merge and block.is_loop_header:
            parts.append(([], _counting_trips(Site(self._program, block.merge))))
        for instruction in block.instructions[:-1]:
            if instruction.opcode in _IGNORED or self._index.is_debug(instruction):
                continue
            site = Site(self._program, instruction)
            if instruction.opcode == Op.FunctionCall:
                parts.append((steps + self._observing(instruction), self._call(site)))
                steps = []
            elif instruction.opcode in COLLECTIVE:
                parts.append((steps, COLLECTIVE[site.opcode](site)))
                steps = self._observing(instruction)
            else:
                steps += (self._step(site), *self._observing(instruction))
        steps += self._observing(block.terminator)
        leave = self._terminator(Site(self._program, block.terminator))
        self._compiled[block.id] = _Compiled([*parts, (steps, None)], leave, len(block.instructions), block)
        return self._compiled[block.id]

    def _observing(self, instruction: Instruction) -> list[Step]:
        return [self._observer(Site(self._program, instruction))] if self._observer else []

    def _phis(self, phis: Sequence[Instruction]) -> Step:
        sources = {label: [phi.incoming[label] for phi in phis] for label in phis[0].incoming}
        sites = [Site(self._program, phi) for phi in phis]

        def step(lane: Lane) -> None:
            values = lane.values
            for site, value in zip(sites, [values[id_] for id_ in sources[lane.came_from]], strict=True):
                values[site.instruction.result] = site.relax(value)

        return step

    def _step(self, site: Site) -> Step:
        instruction, ids = site.instruction, site.arguments
        if instruction.opcode in EFFECTS:
            return _with_lane(site.relaxing(EFFECTS[site.opcode](site), False), instruction.result, ids)
        is_glsl = self._index.glsl_opcode(instruction)
        maker = GLSL.get(is_glsl) if instruction.opcode == Op.ExtInst else PURE.get(site.opcode)
        if maker is None:
            site.refuse(instruction.name)
        step = _of_values(site.decorated(maker(site)), instruction.result, ids)
        return checking_its_index(site, step) if has_to_be_uniform(site) else step

    def _call(self, site: Site) -> JointStep:
        call, callee = site.instruction, self._index.functions[site.instruction.callee]
        if not callee.blocks:
            site.refuse("a function with no body")
        passed = [
            (parameter.result, id_) for parameter, id_ in zip(callee.parameters, call.arguments, strict=True)
        ]

        relaxed = [(id_, self._index.type_of(id_)) for id_, _ in passed if self._program.is_relaxed(id_)]
        is_relaxed = site.is_relaxed or self._program.is_relaxed(callee.id)

        def step(lanes: list[Lane]) -> list[Lane]:
            for lane in lanes:
                for parameter, argument in passed:
                    lane.values[parameter] = lane.values[argument]
                for parameter, type_ in relaxed:
                    lane.values[parameter] = site.relax(lane.values[parameter], type_)
            group, count = lanes[0].group, len(lanes)
            was_parted, lanes = group.is_parted, self.call(callee, lanes)
            group.is_parted = was_parted or len(lanes) < count
            for lane in lanes:
                lane.values[call.result] = (
                    site.relax(lane.returned, site.type) if is_relaxed else lane.returned
                )
            return lanes

        return step

    def _terminator(self, site: Site) -> Callable[[Lane], Id]:
        end = site.instruction
        if end.opcode in (Op.Branch, Op.Return, Op.Kill, Op.TerminateInvocation):
            target = end.operands[0] if end.operands else _RETURNED if end.opcode == Op.Return else _KILLED
            return lambda lane: target
        if end.opcode == Op.ReturnValue:
            return _return(end.returned)
        if end.opcode == Op.BranchConditional:
            return _branch(site)
        if end.opcode == Op.Switch:
            width, words = site.operand_type(0).width, end.operands
            cases = {
                sum(word << 32 * n for n, word in enumerate(words[start + 1 : slot]))
                & (1 << width) - 1: words[slot]
                for start, slot in zip(end.target_slots, end.target_slots[1:], strict=False)
            }
            return lambda lane: cases.get(site.settled(lane.values[end.condition], "a switch"), words[1])
        if end.opcode == Op.Unreachable:
            return lambda lane: site.misbehave("code that is said to be unreachable is reached")
        return lambda lane: site.refuse(end.name)


def _counting_trips(site: Site) -> JointStep:
    def count(lanes: list[Lane]) -> None:
        group = lanes[0].group
        group.trips += 1
        if group.trips == (_MOST_TRIPS if group.watch else _MOST_TRIPS_ALONE):
            doubt = site.doubt(Cause.VARIES, "so many trips of loops that lavapipe may cut them short")
            site.program.choices.note_steering(doubt)

    return count


def _return(value: Id) -> Callable[[Lane], Id]:
    def leave(lane: Lane) -> Id:
        lane.returned = lane.values[value]
        return _RETURNED

    return leave


def _branch(site: Site) -> Callable[[Lane], Id]:
    condition, (if_true, if_false) = site.instruction.condition, site.instruction.targets

    def leave(lane: Lane) -> Id:
        value: Value = lane.values[condition]
        if value.__class__ is Unknown and if_true != if_false:
            if value.doubt.cause == Cause.VARIES:
                value = site.program.choices.choose((value.typical, not value.typical), *value.doubt[1:3])
            value = site.settled(value, "a branch")
        return if_true if value else if_false

    return leave


def _of_values(meaning: Meaning, result: Id, ids: Sequence[Id]) -> Step:
    """The two common lengths have steps of their own, for speed."""
    a, b = (*ids, 0, 0)[:2]

    def unary(lane: Lane) -> None:
        values = lane.values
        values[result] = meaning(values[a])

    def binary(lane: Lane) -> None:
        values = lane.values
        values[result] = meaning(values[a], values[b])

    def general(lane: Lane) -> None:
        values = lane.values
        values[result] = meaning(*[values[id_] for id_ in ids])

    return {1: unary, 2: binary}.get(len(ids), general)


def _with_lane(meaning: Meaning, result: Id, ids: Sequence[Id]) -> Step:
    a = ids[0] if ids else 0

    def unary(lane: Lane) -> None:
        values = lane.values
        values[result] = meaning(lane, values[a])

    def general(lane: Lane) -> None:
        values = lane.values
        values[result] = meaning(lane, *[values[id_] for id_ in ids])

    return unary if len(ids) == 1 else general
