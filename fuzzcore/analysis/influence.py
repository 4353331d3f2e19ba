"""Which operands could hold any value at all, with no effect but a wrong result.

Two backward slices answer that. One starts at whatever a wrong value could make undefined, endless or
divergent, and the other at the shader's outputs. Both follow operands, memory, calls and branches.
"""

from collections.abc import Iterable, Iterator

from fuzzcore.analysis.memory import OWN_MEMORY, is_constant, is_in_bounds, locate
from fuzzcore.analysis.undefined_results import is_total, takes_all_values
from fuzzcore.context import Context
from fuzzcore.spirv.enums import BuiltIn, Decoration, ExecutionModel, Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block
from fuzzcore.spirv.opcodes import ACCESS_CHAINS, BRANCHES, DERIVES_POINTER, PLAIN_ACCESSES

_BUFFERS = (StorageClass.Uniform, StorageClass.StorageBuffer)
#: These hand their operands on, and nothing but a pointer among them has to be right.
_PASSING = frozenset({Op.Phi, Op.Store, Op.ReturnValue})
_STRUCTURE = BRANCHES | {Op.Label, Op.SelectionMerge, Op.Phi}
_WRITES = (Op.Store, Op.CopyMemory)
_ACCESSES = PLAIN_ACCESSES | DERIVES_POINTER
#: In the place of a variable: memory that may be any other.
_ANYWHERE: Id = 0

#: The indices into a variable, with None for one that is not a constant.
_Path = tuple[int | None, ...]


class Influence:
    """Holds while the module gains only code whose results go to operands that it calls harmless."""

    def __init__(self, ctx: Context) -> None:
        self._ctx = ctx
        live = [i for i in ctx.instructions() if not ctx.facts.is_dead(i.block)]
        #: The branches that may go either way, and those that control each block or choose at its phis.
        self._free_branches: set[Instruction] = set()
        self._controlling: dict[Block, list[Instruction]] = {}
        self._choosing: dict[Block, Instruction] = {}
        self._writes: dict[Id, list[tuple[_Path, Instruction]]] = {}
        self._returns: dict[Id, list[Instruction]] = {}
        self._overlapping = _overlapping(ctx)
        for instruction in live:
            self._record(instruction)
        self._critical = self._slice(self._hazards(live))
        self._visible = self._slice(i for i in live if self._is_output(i))

    def is_harmless(self, user: Instruction, slot: int) -> bool:
        """Whether no value of the operand can reach an index, a pointer, a divisor, a loop's exit, dead
        code, a later stage, or anything that invocations do together."""
        return self._passes_on(user, slot) and self._receiver(user, slot) not in self._critical

    def is_visible(self, user: Instruction, slot: int) -> bool:
        """Whether the operand may reach an output or a buffer."""
        return self._receiver(user, slot) in self._visible

    def _record(self, instruction: Instruction) -> None:
        if instruction.opcode in _WRITES:
            for variable, path in self._pointees(instruction.pointer):
                self._writes.setdefault(variable, []).append((path, instruction))
        elif instruction.opcode == Op.ReturnValue:
            self._returns.setdefault(instruction.owner.function.id, []).append(instruction)
        elif instruction.opcode == Op.SelectionMerge:
            branch, merge = instruction.owner.terminator, self._ctx.block_at(instruction.merge_block)
            if (blocks := self._free_region(instruction.owner, merge)) is not None:
                self._free_branches.add(branch)
                self._choosing[merge] = branch
                for block in blocks:
                    self._controlling.setdefault(block, []).append(branch)

    def _free_region(self, header: Block, merge: Block) -> set[Block] | None:
        """The blocks of a selection, if any may run or not at will and all lead to its merge block."""
        ctx, found, pending = self._ctx, set[Block](), self._ctx.successors(header)
        constructs = ctx.constructs(header.function)
        own = constructs.headed_by.get(header)
        while pending:
            block = pending.pop()
            if block is merge or block in found:
                continue
            if all(around is not own for around in constructs.around(block)) or ctx.facts.is_dead(block):
                return None
            if not all(map(self._may_run_unasked, block.instructions)):
                return None
            found.add(block)
            pending += ctx.successors(block)
        return found

    def _may_run_unasked(self, instruction: Instruction) -> bool:
        ctx, opcode = self._ctx, instruction.opcode
        if opcode in (Op.Load, Op.Store) or opcode in ACCESS_CHAINS:
            pointer = instruction.pointer if opcode in (Op.Load, Op.Store) else instruction.result
            is_own = ctx.type_of(pointer).storage_class in OWN_MEMORY or self._is_final_output(pointer)
            return (is_own or is_constant(ctx, pointer)) and is_in_bounds(ctx, pointer)
        return opcode in _STRUCTURE or ctx.is_debug(instruction) or is_total(ctx, instruction)

    # Where the slices start

    def _hazards(self, live: list[Instruction]) -> Iterator[Instruction]:
        ctx = self._ctx
        # A later step may put a synonym in the place of an index, and shrinking may undo such a step.
        yield from (ctx.places[id_] for id_ in ctx.facts.synonyms.ids())
        for user in live:
            if user.opcode in _WRITES and not self._stays_in_sight(user.pointer):
                yield user
            if not ctx.is_debug(user):
                for slot in user.id_slots:
                    if not self._passes_on(user, slot):
                        yield ctx.places[user.operands[slot]]
                if user.opcode not in _ACCESSES:
                    yield from self._writes_seen_by(user)

    def _passes_on(self, user: Instruction, slot: int) -> bool:
        """Whether the user's own behaviour is defined, and its result too, for any value of the operand."""
        ctx = self._ctx
        if user.opcode == Op.FunctionCall:
            return slot > 0 and bool(ctx.functions[user.callee].blocks)
        if user.opcode == Op.Store:
            return slot == 1
        return user.opcode in _PASSING or user in self._free_branches or takes_all_values(ctx, user, slot)

    def _stays_in_sight(self, pointer: Id) -> bool:
        """Whether all that a shader may do with what is written there is in this module."""
        storage_class = self._ctx.type_of(pointer).storage_class
        if storage_class == StorageClass.Output:
            return self._is_final_output(pointer)
        return storage_class in (*OWN_MEMORY, *_BUFFERS, StorageClass.Workgroup)

    def _is_final_output(self, pointer: Id) -> bool:
        """A fragment's output or a vertex's position. The next stage may use any other as an index."""
        ctx = self._ctx
        if ctx.type_of(pointer).storage_class != StorageClass.Output:
            return False
        stages = {entry.execution_model for entry in ctx.entry_points}
        if stages != {ExecutionModel.Vertex}:
            return stages == {ExecutionModel.Fragment}
        base, indices = locate(ctx, pointer)
        block = ctx.types[base.type_id].pointee
        holder, member = (
            (block.id, ctx.integer(indices[0])) if block.is_struct and indices else (base.result, None)
        )
        return ctx.decoration(holder, Decoration.BuiltIn, member) == (BuiltIn.Position,)

    def _is_output(self, instruction: Instruction) -> bool:
        return instruction.opcode in _WRITES and (
            self._ctx.type_of(instruction.pointer).storage_class in (StorageClass.Output, *_BUFFERS)
        )

    # Slicing

    def _slice(self, starts: Iterable[Instruction]) -> set[Instruction]:
        """These instructions, and all that what they compute or write depends on."""
        found = set(starts)
        pending = list(found)
        while pending:
            for needed in self._needs(pending.pop()):
                if needed not in found:
                    found.add(needed)
                    pending.append(needed)
        return found

    def _needs(self, instruction: Instruction) -> Iterator[Instruction]:
        ctx, opcode, block = self._ctx, instruction.opcode, instruction.block
        if opcode == Op.FunctionParameter:
            yield from (ctx.places[argument] for argument in self._arguments(instruction))
        elif block is None or opcode == Op.Label or ctx.facts.is_dead(block):
            return
        elif opcode == Op.FunctionCall:
            yield from self._returns.get(instruction.callee, ())
        else:
            yield from (ctx.places[id_] for id_ in instruction.ids)
            if opcode in (Op.Load, Op.CopyMemory):
                yield from self._writes_to(instruction.pointer if opcode == Op.Load else instruction.source)
            if opcode in _WRITES or opcode == Op.Phi:
                yield from self._controlling.get(block, ())
            if opcode == Op.Phi and block in self._choosing:
                yield self._choosing[block]

    def _receiver(self, user: Instruction, slot: int) -> Instruction:
        if user.opcode == Op.FunctionCall and slot > 0:
            return self._ctx.functions[user.callee].parameters[slot - 1]
        return user

    def _arguments(self, parameter: Instruction) -> list[Id]:
        ctx = self._ctx
        function = ctx.parameter_of[parameter.result]
        position = function.parameters.index(parameter)
        calls = ctx.calls.call_sites(function)
        return [call.arguments[position] for call in calls if not ctx.facts.is_dead(call.block)]

    # Memory

    def _writes_seen_by(self, user: Instruction) -> Iterator[Instruction]:
        """An atomic, a function with no body or an instruction that we do not model may read any pointer."""
        ctx = self._ctx
        if user.opcode != Op.FunctionCall or not ctx.functions[user.callee].blocks:
            for id_ in user.ids:
                if ctx.value(id_) and ctx.type_of(id_).is_pointer:
                    yield from self._writes_to(id_)

    def _writes_to(self, pointer: Id) -> Iterator[Instruction]:
        """Those that a read through the pointer may see, in any invocation and at any time."""
        for variable, path in self._pointees(pointer):
            for written in list(self._writes) if variable == _ANYWHERE else (variable, _ANYWHERE):
                for other, write in self._writes.get(written, ()):
                    if all(a is None or b is None or a == b for a, b in zip(path, other, strict=False)):
                        yield write

    def _pointees(self, pointer: Id) -> Iterator[tuple[Id, _Path]]:
        ctx, seen = self._ctx, set[tuple[Id, _Path]]()
        pending: list[tuple[Id, _Path]] = [(pointer, ())]
        while pending:
            pointer, rest = pending.pop()
            base, indices = locate(ctx, pointer)
            path = (*map(ctx.integer, indices), *rest)
            if base.opcode == Op.FunctionParameter:
                further = {(argument, path) for argument in self._arguments(base)} - seen
                seen |= further
                pending += further
            elif base.opcode != Op.Variable or base.result in self._overlapping:
                yield _ANYWHERE, ()
            else:
                yield base.result, path


def _overlapping(ctx: Context) -> set[Id]:
    """The variables that may share memory. Vulkan lets a compiler take it that the others do not."""
    found, first_with = set[Id](), dict[object, Id]()
    for id_ in (i.result for i in ctx.module.globals if i.opcode == Op.Variable):
        if ctx.is_decorated(id_, Decoration.Aliased):
            found.add(id_)
        if binding := ctx.decoration(id_, Decoration.Binding):
            first = first_with.setdefault((ctx.decoration(id_, Decoration.DescriptorSet), binding), id_)
            found |= {first, id_} if first != id_ else set()
    return found
