"""The ways to cut a module. Each lists the cuts that it could make, and any subset of them may be made."""

import functools
from collections import Counter
from collections.abc import Callable

from fuzzcore.reduction.repair import Repair, end_with, make, substitute
from fuzzcore.spirv.enums import Decoration, Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block, Function
from fuzzcore.spirv.opcodes import EXTENDED, LINES, MERGES, TERMINATORS

Cut = Callable[[], None]
Cutter = Callable[[Repair], list[Cut]]

_NAMES_AND_SOURCES = frozenset(
    {Op.Name, Op.MemberName, Op.Source, Op.SourceExtension, Op.SourceContinued, Op.ModuleProcessed}
)
_OPTIONAL = frozenset({Op.Capability, Op.Extension, Op.ExtInstImport, Op.String})
#: Without one of these a result may be undefined or free to vary, unseen by validator and interpreter.
_PROMISES = frozenset(
    {
        Decoration.Aliased,
        Decoration.AliasedPointer,
        Decoration.Coherent,
        Decoration.Volatile,
        Decoration.NonUniform,
        Decoration.NoContraction,
    }
)


def _removals(repair: Repair, instructions: list[Instruction]) -> list[Cut]:
    return [functools.partial(repair.remove, [instruction]) for instruction in instructions]


def _blocks(repair: Repair) -> list[Block]:
    return [block for function in repair.module.functions for block in function.blocks]


def drop_names(repair: Repair) -> list[Cut]:
    names = [
        instruction for instruction in repair.module.preamble if instruction.opcode in _NAMES_AND_SOURCES
    ]
    return [functools.partial(repair.remove, names)] if names else []


def drop_debug_info(repair: Repair) -> list[Cut]:
    """All the lines at once, and all of each set of debug instructions."""
    everything = list(repair.module)
    sets = [i for i in repair.module.declared(Op.ExtInstImport) if "DebugInfo" in i.string(0)]
    groups = [[i for i in everything if i.opcode in LINES]]
    groups += (
        [own, *(i for i in everything if i.opcode in EXTENDED and own.result in i.ids)] for own in sets
    )
    return [functools.partial(repair.remove, group) for group in groups if group]


def drop_functions(repair: Repair) -> list[Cut]:
    entries = {entry.entry_function for entry in repair.module.declared(Op.EntryPoint)}
    functions = repair.module.functions if entries else []
    return _removals(repair, [function.definition for function in functions if function.id not in entries])


def return_early(repair: Repair) -> list[Cut]:
    def cut(block: Block) -> None:
        zero = repair.zero(block.function.return_type)
        end_with(block, make(Op.ReturnValue, 0, 0, zero) if zero else make(Op.Return, 0, 0))

    return [functools.partial(cut, block) for block in _blocks(repair) if block.terminator.targets]


def skip_constructs(repair: Repair) -> list[Cut]:
    branches = [(block, block.merge.merge_block) for block in _blocks(repair) if block.merge]
    return [functools.partial(end_with, block, make(Op.Branch, 0, 0, label)) for block, label in branches]


def take_one_way(repair: Repair) -> list[Cut]:
    """A selection becomes one of its arms, and a conditional break or continue one of its branches."""
    return [
        functools.partial(end_with, block, make(Op.Branch, 0, 0, label))
        for block in _blocks(repair)
        if block.terminator.opcode != Op.Branch and not block.is_loop_header
        for label in dict.fromkeys(block.terminator.targets)
    ]


def run_loops_once(repair: Repair) -> list[Cut]:
    def cut(header: Block, merge: Instruction) -> None:
        for block in header.function.blocks[header.function.blocks.index(header) :]:
            if header.id in block.terminator.targets:
                end_with(block, make(Op.Branch, 0, 0, merge.merge_block))
        inside = [label for label in header.terminator.targets if label != merge.merge_block]
        end_with(header, make(Op.Branch, 0, 0, inside[0] if inside else merge.merge_block))

    return [functools.partial(cut, b, b.merge) for b in _blocks(repair) if b.merge and b.is_loop_header]


def drop_instructions(repair: Repair) -> list[Cut]:
    body = [instruction for block in _blocks(repair) for instruction in block.instructions]
    return _removals(
        repair, [instruction for instruction in body if instruction.opcode not in MERGES | TERMINATORS]
    )


def bypass_instructions(repair: Repair) -> list[Cut]:
    """The uses of a value take an operand of it that has the same type."""

    def cut(instruction: Instruction, slot: int) -> None:
        for user in instruction.owner.function.body():
            substitute(user, {instruction.result: instruction.operands[slot]})
        repair.remove([instruction])

    types = {id_: definition.type_id for id_, definition in repair.definitions.items()}
    return [
        functools.partial(cut, instruction, slot)
        for block in _blocks(repair)
        for instruction in block.instructions
        for slot in [
            n for n in instruction.id_slots if types.get(instruction.operands[n]) == instruction.type_id
        ][:2]
        if instruction.type_id and instruction.opcode != Op.FunctionCall
    ]


def join_blocks(repair: Repair) -> list[Cut]:
    def cut(function: Function, tail: Block) -> None:
        head = next(
            (block for block in function.blocks if tuple(block.terminator.targets) == (tail.id,)), None
        )
        if head is None or head is tail or head.merge:
            return
        phis = tail.phis
        renamed: dict[Id, Id] = {phi.result: phi.operands[0] for phi in phis} | {tail.id: head.id}
        head.instructions[-1:] = [instruction for instruction in tail.instructions if instruction not in phis]
        head.merge = tail.merge
        function.blocks.remove(tail)
        for instruction in function.body():
            substitute(instruction, renamed)

    blocks = _blocks(repair)
    named = Counter(
        id_ for block in blocks for end in {block.end: None, block.terminator: None} for id_ in end.ids
    )
    return [functools.partial(cut, block.function, block) for block in blocks if named[block.id] == 1]


def drop_unused(repair: Repair) -> list[Cut]:
    """Declarations that no function needs. Outputs stay, since a later stage may read them."""
    module = repair.module
    pending = [
        id_
        for f in module.functions
        for i in (f.definition, *f.head, *f.body())
        for id_ in (i.type_id, *i.ids)
    ]
    pending += [id_ for mode in module.declared(Op.ExecutionModeId) for id_ in mode.ids]
    if any(entry.execution_model < 4 for entry in module.declared(Op.EntryPoint)):
        variables = [instruction for instruction in module.globals if instruction.opcode == Op.Variable]
        pending += [v.result for v in variables if v.storage_class == StorageClass.Output]
    needed: set[Id] = set()
    while pending:
        if (id_ := pending.pop()) not in needed and id_ in repair.definitions:
            needed.add(id_)
            pending += (repair.definitions[id_].type_id, *repair.definitions[id_].ids)
    return _removals(
        repair, [instruction for instruction in module.globals if instruction.result not in needed]
    )


def drop_initialisers(repair: Repair) -> list[Cut]:
    def cut(variable: Instruction) -> None:
        variable.operands, variable.id_slots = variable.operands[:1], ()

    return [functools.partial(cut, i) for i in repair.module if i.opcode == Op.Variable and i.initializer]


def null_composites(repair: Repair) -> list[Cut]:
    def cut(constant: Instruction) -> None:
        constant.opcode, constant.operands, constant.id_slots = Op.ConstantNull, (), ()

    opcodes = (Op.ConstantComposite, Op.ConstantCompositeReplicateEXT)
    return [functools.partial(cut, i) for i in repair.module.globals if i.opcode in opcodes]


def drop_trimmings(repair: Repair) -> list[Cut]:
    optional = [instruction for instruction in repair.module.preamble if instruction.opcode in _OPTIONAL]
    return _removals(repair, optional + repair.module.annotations)


def drop_harmless_trimmings(repair: Repair) -> list[Cut]:
    """For a module whose result has to stay defined."""

    def is_harmless(annotation: Instruction) -> bool:
        at = 2 if annotation.opcode == Op.MemberDecorate else 1
        return _PROMISES.isdisjoint(annotation.operands[at : at + 1])

    optional = [instruction for instruction in repair.module.preamble if instruction.opcode in _OPTIONAL]
    return _removals(repair, optional + list(filter(is_harmless, repair.module.annotations)))


#: These leave every variable's initialiser, so that they keep livesafe code well defined.
BODY_CUTTERS: tuple[Cutter, ...] = (
    skip_constructs,
    drop_instructions,
    return_early,
    take_one_way,
    run_loops_once,
    bypass_instructions,
    join_blocks,
    drop_unused,
)
ALL_CUTTERS: tuple[Cutter, ...] = (
    drop_names,
    drop_debug_info,
    drop_functions,
    *BODY_CUTTERS,
    drop_initialisers,
    null_composites,
    drop_trimmings,
)
