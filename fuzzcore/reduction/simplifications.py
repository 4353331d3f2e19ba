"""Cuts for a module that has to go on computing something. Most of them keep its values."""

import functools
from collections import Counter

from fuzzcore.reduction import cuts
from fuzzcore.reduction.cuts import Cut, Cutter
from fuzzcore.reduction.repair import Repair, make, substitute
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.opcodes import ACCESS_CHAINS, CONSTANTS, SPEC_CONSTANTS

#: How many other values are tried in the place of one.
_STAND_INS = 3


def _body(repair: Repair) -> list[Instruction]:
    return [instruction for function in repair.module.functions for instruction in function.body()]


def _replace(repair: Repair, old: Instruction, new: Id) -> None:
    for user in (*_body(repair), *repair.module.globals):
        substitute(user, {old.result: new})
    repair.remove([old])


def forward_stores(repair: Repair) -> list[Cut]:
    """A load takes the value of the store that comes last before it."""

    def cut(load: Instruction, store: Instruction) -> None:
        _replace(repair, load, store.stored)

    found: list[Cut] = []
    stores: dict[Id, Instruction] = {}
    for instruction in _body(repair):
        if instruction.opcode == Op.Store:
            stores[instruction.pointer] = instruction
        elif instruction.opcode == Op.Load and instruction.pointer in stores:
            found.append(functools.partial(cut, instruction, stores[instruction.pointer]))
    return found


def drop_unread(repair: Repair) -> list[Cut]:
    """All at once, whatever no effect depends on, and the variables that are only written."""
    body = _body(repair)
    doomed: dict[Instruction, None] = {}
    while True:
        alive = [instruction for instruction in body if instruction not in doomed]
        reads = Counter(id_ for i in alive for id_ in i.ids[i.opcode == Op.Store :])
        local = {i.result for i in alive if i.opcode == Op.Variable and not reads[i.result]}
        stored = {i.pointer for i in alive if i.opcode == Op.Store} - local
        more = [
            i
            for i in alive
            if (i.pointer in local if i.opcode == Op.Store else i.result and i.opcode != Op.FunctionCall)
            and not reads[i.result]
            and i.result not in stored
        ]
        if not more:
            return [functools.partial(repair.remove, doomed)] * bool(doomed)
        doomed.update(dict.fromkeys(more))


def promote_callees(repair: Repair) -> list[Cut]:
    """A function that is called once takes the place of the call."""

    def cut(call: Instruction) -> None:
        callee = next((f for f in repair.module.functions if f.id == call.callee), None)
        caller = next((f for f in repair.module.functions if call in f.body()), None)
        if not callee or not caller or not callee.blocks:
            return
        head = next(block for block in caller.blocks if call in block.instructions)
        exits = [block for block in callee.blocks if block.terminator.opcode in (Op.Return, Op.ReturnValue)]
        if len(exits) != 1 or head.is_loop_header:
            return
        (last,), first, at = exits, callee.entry, head.instructions.index(call)
        renamed = dict(zip((p.result for p in callee.parameters), call.arguments, strict=True))
        for instruction in callee.body():
            substitute(instruction, renamed)
        returned = dict(zip([call.result], last.terminator.operands, strict=False))
        for phi in (phi for block in caller.blocks for phi in block.phis):
            substitute(phi, {head.id: last.id})
        variables, first.instructions = first.variables, first.instructions[len(first.variables) :]
        last.instructions[-1:], last.merge = head.instructions[at + 1 :], head.merge
        head.instructions[at:], head.merge = [make(Op.Branch, 0, 0, first.id)], None
        place = caller.blocks.index(head) + 1
        caller.blocks[place:place] = callee.blocks
        caller.entry.instructions[:0] = variables
        repair.module.functions.remove(callee)
        for instruction in caller.body():
            substitute(instruction, returned)

    calls = [instruction for instruction in _body(repair) if instruction.opcode == Op.FunctionCall]
    counts = Counter(call.callee for call in calls)
    return [functools.partial(cut, call) for call in calls if counts[call.callee] == 1]


def use_constants(repair: Repair) -> list[Cut]:
    """A value becomes one of the module's constants."""
    constants: dict[Id, list[Id]] = {}
    for instruction in repair.module.globals:
        if instruction.opcode in CONSTANTS:
            constants.setdefault(instruction.type_id, []).append(instruction.result)
    computed = [i for i in repair.module.globals if i.opcode in SPEC_CONSTANTS] + _body(repair)
    return [
        functools.partial(_replace, repair, instruction, constant)
        for n in range(_STAND_INS)
        for instruction in computed
        for constant in constants.get(instruction.type_id, ())[-1 - n :][:1]
        if n < len(constants[instruction.type_id])
    ]


def use_earlier_values(repair: Repair) -> list[Cut]:
    """A value, a variable or a constant becomes an earlier one of its type."""
    found: list[Cut] = []
    earlier: dict[Id, list[Id]] = {}
    for instruction in (*repair.module.globals, *_body(repair)):
        if instruction.type_id:
            others = earlier.setdefault(instruction.type_id, [])
            found += [
                functools.partial(_replace, repair, instruction, other) for other in others[-_STAND_INS:]
            ]
            others.append(instruction.result)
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
    definitions, uses = repair.definitions, Counter(id_ for i in _body(repair) for id_ in i.ids)
    for load in _body(repair):
        chain = definitions.get(load.pointer) if load.opcode == Op.Load else None
        if chain and chain.opcode in ACCESS_CHAINS and len(chain.indices) == 1 and uses[chain.result] == 1:
            pointee, index = (
                definitions[definitions[chain.pointer].type_id].operands[1],
                definitions[chain.indices[0]],
            )
            if index.opcode == Op.Constant and definitions[pointee].opcode == Op.TypeVector:
                found.append(functools.partial(cut, load, chain, pointee, index.operands[0]))
    return found


MEANINGFUL_CUTTERS: tuple[Cutter, ...] = (
    cuts.drop_names,
    drop_unread,
    cuts.drop_functions,
    cuts.skip_constructs,
    cuts.take_one_way,
    cuts.drop_instructions,
    forward_stores,
    drop_unread,
    cuts.drop_unused,
    promote_callees,
    cuts.return_early,
    cuts.run_loops_once,
    cuts.bypass_instructions,
    cuts.join_blocks,
    drop_unread,
    cuts.drop_unused,
    cuts.drop_trimmings,
    use_constants,
    use_earlier_values,
    load_whole,
    cuts.drop_initialisers,
    cuts.null_composites,
)
