"""Cuts for a module that has to go on computing something. Most of them keep its values."""

import functools
from collections import Counter
from collections.abc import Callable
from typing import Any

from fuzzcore.context import Context
from fuzzcore.reduction import cuts
from fuzzcore.reduction.cuts import Cut, Cutter
from fuzzcore.reduction.members import drop_members, flatten_buffers
from fuzzcore.reduction.repair import Repair, body_of, end_with, make, replace_value, substitute
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block, Function
from fuzzcore.spirv.opcodes import ACCESS_CHAINS, CONSTANTS, SPEC_CONSTANTS, WRITES
from fuzzcore.transformation import Transformation, perform
from fuzzcore.transformations.control_flow.merge_blocks import MergeBlocks
from fuzzcore.transformations.functions.inline_function import InlineFunction
from fuzzcore.transformations.round_trips.replace_variable_with_opphis import ReplaceVariableWithOpphis

#: How many other values are tried in the place of one.
_STAND_INS = 3
_SHORT = 16
#: These are needed even where their result is not.
_EFFECTS = WRITES | {Op.FunctionCall}


def forward_stores(repair: Repair) -> list[Cut]:
    """A load takes the value of the store that comes last before it."""

    def cut(load: Instruction, store: Instruction) -> None:
        replace_value(repair, load, store.stored)

    found: list[Cut] = []
    stores: dict[Id, Instruction] = {}
    for instruction in body_of(repair):
        if instruction.opcode == Op.Store:
            stores[instruction.pointer] = instruction
        elif instruction.opcode == Op.Load and instruction.pointer in stores:
            found.append(functools.partial(cut, instruction, stores[instruction.pointer]))
    return found


def drop_unread(repair: Repair) -> list[Cut]:
    """All at once, whatever no effect depends on, and the variables that are only written."""
    body = body_of(repair)
    own = (StorageClass.Function, StorageClass.Private)
    variables = [
        v for v in (*repair.module.globals, *body) if v.opcode == Op.Variable and v.storage_class in own
    ]
    doomed: dict[Instruction, None] = {}
    while True:
        alive = [instruction for instruction in body if instruction not in doomed]
        reads = Counter(id_ for i in alive for id_ in i.ids[i.opcode == Op.Store :])
        bases = Counter(i.pointer for i in alive if i.opcode in ACCESS_CHAINS and not reads[i.result])
        local = {v.result for v in variables if reads[v.result] == bases[v.result]}
        local |= {i.result for i in alive if i.opcode in ACCESS_CHAINS and i.pointer in local}
        stored = {i.pointer for i in alive if i.opcode == Op.Store} - local
        more = [
            i
            for i in alive
            if (i.pointer in local if i.opcode == Op.Store else i.result and i.opcode not in _EFFECTS)
            and not reads[i.result]
            and i.result not in stored
        ]
        if not more:
            return [functools.partial(repair.remove, doomed)] if doomed else []
        doomed.update(dict.fromkeys(more))


def drop_uncalled(repair: Repair) -> list[Cut]:
    module = repair.module
    called = [entry.entry_function for entry in module.declared(Op.EntryPoint)]
    bodies = {function.id: function.body() for function in module.functions}
    for id_ in called:
        called += [
            i.callee for i in bodies.get(id_, ()) if i.opcode == Op.FunctionCall and i.callee not in called
        ]
    doomed = [function.definition for function in module.functions if function.id not in called]
    return [functools.partial(repair.remove, doomed)] if doomed else []


def drop_calls(repair: Repair) -> list[Cut]:
    return [functools.partial(repair.remove, [i]) for i in body_of(repair) if i.opcode == Op.FunctionCall]


def drop_stores(repair: Repair) -> list[Cut]:
    return [functools.partial(repair.remove, [i]) for i in body_of(repair) if i.opcode in WRITES]


def _transformed(make_step: Callable[[Any], Transformation], opcode: int) -> Cutter:
    """The fuzzer's own steps keep every value. One that adds code stands only if tidying takes away more."""

    def cut(repair: Repair, ctx: Context, step: Transformation) -> None:
        if step.applicable(ctx):
            perform(ctx, step, ctx.module.bound)
            repair.module = ctx.module

    def cutter(repair: Repair) -> list[Cut]:
        ctx = Context(write_module(repair.module))
        steps = [make_step(instruction.place) for instruction in ctx.instructions(opcode)]
        return [functools.partial(cut, repair, ctx, step) for step in steps if step.applicable(ctx)]

    return cutter


inline_calls = _transformed(InlineFunction, Op.FunctionCall)
merge_blocks = _transformed(MergeBlocks, Op.Branch)
promote_variables = _transformed(ReplaceVariableWithOpphis, Op.Variable)


def use_constants(repair: Repair) -> list[Cut]:
    """A value becomes one of the module's constants."""
    constants: dict[Id, list[Id]] = {}
    for instruction in repair.module.globals:
        if instruction.opcode in CONSTANTS:
            constants.setdefault(instruction.type_id, []).append(instruction.result)
    computed = [i for i in repair.module.globals if i.opcode in SPEC_CONSTANTS] + body_of(repair)
    return [
        functools.partial(replace_value, repair, instruction, constant)
        for n in range(_STAND_INS)
        for instruction in computed
        for constant in constants.get(instruction.type_id, ())[-1 - n :][:1]
        if n < len(constants[instruction.type_id])
    ]


def use_earlier_values(repair: Repair) -> list[Cut]:
    """A value, a variable or a constant becomes an earlier one of its type."""
    found: list[Cut] = []
    earlier: dict[Id, list[Id]] = {}
    for instruction in (*repair.module.globals, *body_of(repair)):
        if instruction.type_id:
            others = earlier.setdefault(instruction.type_id, [])
            found += [
                functools.partial(replace_value, repair, instruction, other) for other in others[-_STAND_INS:]
            ]
            others.append(instruction.result)
    return found


def drop_parameters(repair: Repair) -> list[Cut]:
    """The last one of a function, if it is not used."""

    def cut(function: Function) -> None:
        function.head.pop()
        old, module = repair.definitions[function.function_type], repair.module
        types = (i for i in module.globals if (i.opcode, i.operands) == (old.opcode, old.operands[:-1]))
        new = next(types, None) or make(old.opcode, 0, module.bound, *old.operands[:-1])
        if new.result == module.bound:
            module.globals.append(new)
            module.bound += 1
        substitute(function.definition, {old.result: new.result})
        for call in body_of(repair):
            if call.opcode == Op.FunctionCall and call.callee == function.id:
                call.operands, call.id_slots = call.operands[:-1], call.id_slots[:-1]

    used = {id_ for instruction in body_of(repair) for id_ in instruction.ids}
    return [
        functools.partial(cut, f) for f in repair.module.functions if f.head and f.head[-1].result not in used
    ]


def skip_empty_blocks(repair: Repair) -> list[Cut]:
    def cut(block: Block) -> None:
        for other in block.function.blocks:
            for end in (other.end, other.terminator):
                substitute(end, {block.id: block.terminator.targets[0]})

    blocks = [block for function in repair.module.functions for block in function.blocks[1:]]
    return [functools.partial(cut, block) for block in blocks if block.instructions[0].opcode == Op.Branch]


def drop_selection_merges(repair: Repair) -> list[Cut]:
    """A branch needs none if one of its ways breaks or continues."""

    def cut(block: Block) -> None:
        end_with(block, block.terminator)

    merges = [instruction for instruction in body_of(repair) if instruction.opcode == Op.SelectionMerge]
    return [functools.partial(cut, merge.owner) for merge in merges]


def leave_loops_after_one_trip(repair: Repair) -> list[Cut]:
    """What follows the loop gets the values that the trip made, and not those that it started with."""

    def cut(header: Block, merge: Id, run_once: Cut) -> None:
        blocks = header.function.blocks
        after = next((n for n, block in enumerate(blocks) if block.id == merge), len(blocks))
        inside = {block.id: block for block in blocks[blocks.index(header) : after]}
        carried = {
            phi.result: v for phi in header.phis for label, v in phi.incoming.items() if label in inside
        }
        for instruction in (instruction for block in blocks[after:] for instruction in block.instructions):
            substitute(instruction, carried)
        for block in inside.values():
            others = [label for label in block.terminator.targets if label != merge]
            if not block.merge and len(others) == 1:
                end_with(block, make(Op.Branch, 0, 0, *others))
        run_once()

    headers = [i for i in body_of(repair) if i.opcode == Op.LoopMerge]
    pairs = zip(headers, cuts.run_loops_once(repair), strict=True)
    return [functools.partial(cut, loop.owner, loop.merge_block, run_once) for loop, run_once in pairs]


def shorten_arrays(repair: Repair) -> list[Cut]:
    """To the length of some other constant."""
    found: list[Cut] = []
    numbers: list[Instruction] = []
    for instruction in repair.module.globals:
        if instruction.opcode == Op.Constant and 0 < instruction.operands[0] <= _SHORT:
            numbers.append(instruction)
        elif instruction.opcode == Op.TypeArray:
            length = instruction.operands[1]
            found += [
                functools.partial(substitute, instruction, {length: n.result}) for n in numbers[:_STAND_INS]
            ]
    return found


def load_whole(repair: Repair) -> list[Cut]:
    """A load of a vector's component needs no pointer type and no constant as an extract."""

    def cut(load: Instruction, chain: Instruction, vector: Id, index: int) -> None:
        chain.opcode, chain.type_id, chain.operands, chain.id_slots = (
            Op.Load,
            vector,
            chain.operands[:1],
            (0,),
        )
        load.opcode, load.operands, load.id_slots = Op.CompositeExtract, (chain.result, index), (0,)

    found: list[Cut] = []
    definitions, uses = repair.definitions, Counter(id_ for i in body_of(repair) for id_ in i.ids)
    for load in body_of(repair):
        chain = definitions.get(load.pointer) if load.opcode == Op.Load else None
        if chain and chain.opcode in ACCESS_CHAINS and len(chain.indices) == 1 and uses[chain.result] == 1:
            pointee, index = (
                definitions[definitions[chain.pointer].type_id].operands[1],
                definitions[chain.indices[0]],
            )
            if index.opcode == Op.Constant and definitions[pointee].opcode == Op.TypeVector:
                found.append(functools.partial(cut, load, chain, pointee, index.operands[0]))
    return found


#: What a cut has left with no use.
TIDIERS: tuple[Cutter, ...] = (drop_uncalled, drop_unread, cuts.drop_unused)
#: The first make a driver's compiling quicker, which is where the time goes.
COARSE_CUTTERS: tuple[Cutter, ...] = (
    cuts.drop_names,
    cuts.drop_debug_info,
    drop_calls,
    cuts.skip_constructs,
    cuts.run_loops_once,
    leave_loops_after_one_trip,
    cuts.take_one_way,
    drop_stores,
    inline_calls,
    forward_stores,
    promote_variables,
    cuts.join_blocks,
    drop_members,
)
FINE_CUTTERS: tuple[Cutter, ...] = (
    cuts.drop_instructions,
    cuts.bypass_instructions,
    cuts.return_early,
    *COARSE_CUTTERS,
    merge_blocks,
    skip_empty_blocks,
    drop_selection_merges,
    drop_parameters,
    shorten_arrays,
    cuts.drop_harmless_trimmings,
    use_constants,
    use_earlier_values,
    load_whole,
    flatten_buffers,
    cuts.drop_initialisers,
    cuts.null_composites,
)
