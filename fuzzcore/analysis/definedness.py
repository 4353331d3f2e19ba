"""Whether a value is surely defined.

An undefined value is harmless where the original has it, but not in a new role: (a + b) - b need not
be a, and a branch on it may do anything. A yes stays true under later steps, because it never rests on
an irrelevant id or pointee, nor on the arguments of a function that may gain live calls.
"""

from collections.abc import Callable
from typing import NamedTuple

from fuzzcore.analysis.undefined_results import is_total
from fuzzcore.context import Context
from fuzzcore.spirv.enums import BuiltIn, Decoration, Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Function
from fuzzcore.spirv.opcodes import (
    ACCESS_CHAINS,
    ANNOTATIONS,
    CONSTANTS,
    DERIVES_POINTER,
    NAMES,
    SPEC_CONSTANTS,
)

#: How many instructions one question may look at. The answer is no when they run out.
_BUDGET = 300
_KNOWN = (CONSTANTS | SPEC_CONSTANTS) - {Op.SpecConstantOp}
_MENTIONS = ANNOTATIONS | NAMES | {Op.EntryPoint, Op.Load}
#: Inputs that have a value whatever the earlier stages wrote.
_ALWAYS_SET = frozenset(
    {BuiltIn.FragCoord, BuiltIn.FrontFacing, BuiltIn.VertexIndex, BuiltIn.InstanceIndex}
    | {BuiltIn.GlobalInvocationId, BuiltIn.LocalInvocationId, BuiltIn.LocalInvocationIndex}
    | {BuiltIn.WorkgroupId, BuiltIn.NumWorkgroups}
)


def is_defined(ctx: Context, id_: Id) -> bool:
    """Whether every component of a value is defined, each time that it is computed. No if in doubt."""
    return _Walk(ctx).run(id_)


class _Location(NamedTuple):
    """A part of a variable, or of what a parameter points at."""

    root: Instruction
    path: tuple[int, ...]


class _Walk:
    """Checks each value that can flow into the first. A cycle, such as a counter's, adds no new source."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        self._budget = _BUDGET
        self._seen: set[Id] = set()
        self._pending: list[tuple[Callable[[Id], bool], Id]] = []

    def run(self, id_: Id) -> bool:
        self._need(self._value, id_)
        while self._pending:
            check, id_ = self._pending.pop()
            if not (self._spend(1) and check(id_)):
                return False
        return True

    def _spend(self, cost: int) -> bool:
        self._budget -= cost
        return self._budget >= 0

    def _need(self, check: Callable[[Id], bool], *ids: Id) -> bool:
        """Leave ids to be checked later. Values get `_value`, and pointers `_writes`."""
        for id_ in ids:
            if id_ not in self._seen:
                self._seen.add(id_)
                self._pending.append((check, id_))
        return True

    def _value(self, id_: Id) -> bool:
        ctx = self._ctx
        value = ctx.value(id_)
        if value is None or not ctx.types[value.type_id].is_plain or ctx.facts.is_irrelevant(id_):
            return False
        opcode = value.opcode
        if opcode in _KNOWN:
            return self._need(self._value, *value.ids)
        if opcode == Op.Load:
            return self._load(value)
        if opcode == Op.Phi:
            live = [v for label, v in value.incoming.items() if not ctx.facts.is_dead(ctx.block_at(label))]
            return self._need(self._value, *live)
        if opcode == Op.FunctionParameter:
            passed = self._passed(value)
            return passed is not None and self._need(self._value, *passed.values())
        if opcode == Op.FunctionCall:
            blocks = ctx.functions[value.callee].blocks
            exits = [b.terminator for b in blocks if b.terminator.opcode == Op.ReturnValue]
            returned = [exit_.returned for exit_ in exits if not ctx.facts.is_dead(exit_.block)]
            return bool(returned) and self._spend(len(blocks) // 8) and self._need(self._value, *returned)
        operands = value.arguments if opcode == Op.ExtInst else value.ids
        return is_total(ctx, value) and self._need(self._value, *operands)

    # Calls

    def _live_calls(self, function: Function) -> list[Instruction] | None:
        """None if there are, or may come to be, other ways to run the function."""
        ctx = self._ctx
        if ctx.facts.is_livesafe(function) or ctx.calls.is_entry_point(function):
            return None
        calls = [call for call in ctx.calls.call_sites(function) if not ctx.facts.is_dead(call.block)]
        return calls if calls and self._spend(len(calls)) else None

    def _passed(self, parameter: Instruction) -> dict[Instruction, Id] | None:
        """The argument that each live call gives for a parameter."""
        function = self._ctx.parameter_of[parameter.result]
        calls, position = self._live_calls(function), function.parameters.index(parameter)
        return None if calls is None else {call: call.arguments[position] for call in calls}

    # Memory

    def _load(self, load: Instruction) -> bool:
        ctx = self._ctx
        location = self._locate(load.pointer)
        if location is None:
            return False
        variable, pointer = location.root.result, ctx.types[location.root.type_id]
        if pointer.storage_class in (StorageClass.Function, StorageClass.Private):
            return self._is_filled(location, load)
        if pointer.storage_class == StorageClass.Input:
            return (ctx.decoration(variable, Decoration.BuiltIn) or (None,))[0] in _ALWAYS_SET
        is_read_only = pointer.storage_class in (StorageClass.Uniform, StorageClass.PushConstant)
        return is_read_only and ctx.is_decorated(pointer.pointee.id, Decoration.Block)

    def _locate(self, pointer: Id) -> _Location | None:
        """None unless every index on the way is a constant that is in bounds."""
        ctx = self._ctx
        found = ctx.places[pointer]
        indices: list[Id] = []
        while found.opcode in DERIVES_POINTER and not ctx.facts.is_irrelevant(found.result):
            indices[:0] = found.indices
            found = ctx.places[found.pointer]
        if found.opcode not in (Op.Variable, Op.FunctionParameter) or ctx.facts.is_pointee_irrelevant(
            pointer
        ):
            return None
        numbers = [ctx.integer(index) for index in indices if not ctx.facts.is_irrelevant(index)]
        path = tuple(number for number in numbers if number is not None)
        in_bounds = len(path) == len(indices) and ctx.types[found.type_id].pointee.at(path)
        return _Location(found, path) if in_bounds else None

    def _is_filled(self, location: _Location, before: Instruction) -> bool:
        """Something fills the location on every path to `before`, and nothing undefined is ever put in it."""
        root = location.root
        if not self._spend(1):
            return False
        if root.opcode == Op.FunctionParameter:
            passed = self._passed(root)
            if passed is None:
                return False
            outer = {call: self._locate(argument) for call, argument in passed.items()}
            if self._is_stored(location, before):
                return all(at is not None and self._is_only_written_defined(at.root) for at in outer.values())
            return all(
                at is not None and self._is_filled(_Location(at.root, at.path + location.path), call)
                for call, at in outer.items()
            )
        self._need(self._writes, root.result)
        if self._is_stored(location, before):
            return True
        if root.initializer:
            return self._need(self._value, root.initializer)
        calls = self._live_calls(before.owner.function) if root.block is None else None
        return calls is not None and all(self._is_filled(location, call) for call in calls)

    def _is_only_written_defined(self, root: Instruction) -> bool:
        """Asked of the variable itself, whose uses lead to every parameter that may alias it."""
        return root.opcode == Op.Variable and self._need(self._writes, root.result)

    def _is_stored(self, location: _Location, before: Instruction) -> bool:
        """Whether a store to the location, or to something around it, dominates `before`."""
        ctx = self._ctx
        pointers = [location.root.result]
        while pointers and self._spend(1):
            pointer = pointers.pop()
            for user in ctx.users(pointer):
                if user.opcode == Op.Store and user.pointer == pointer and ctx.reaches(user, before):
                    return True
                if location.path and user.opcode in ACCESS_CHAINS:
                    part = self._locate(user.result)
                    if part is not None and part.path == location.path[: len(part.path)]:
                        pointers.append(user.result)
        return False

    def _writes(self, pointer: Id) -> bool:
        """Whatever a live instruction writes through this pointer, or one made from it, is defined."""
        ctx = self._ctx
        users = ctx.users(pointer)
        if ctx.facts.is_pointee_irrelevant(pointer) or not self._spend(len(users) // 4):
            return False
        for user in users:
            opcode = user.opcode
            if opcode in _MENTIONS or ctx.facts.is_dead(user.block) or ctx.is_debug(user):
                continue
            if opcode == Op.Store and user.pointer == pointer:
                self._need(self._value, user.stored)
            elif opcode in DERIVES_POINTER:
                self._need(self._writes, user.result)
            elif opcode == Op.FunctionCall and ctx.functions[user.callee].blocks:
                pairs = zip(ctx.functions[user.callee].parameters, user.arguments, strict=True)
                self._need(self._writes, *(p.result for p, argument in pairs if argument == pointer))
            elif opcode != Op.CopyMemory or user.pointer == pointer:
                return False
        return True
