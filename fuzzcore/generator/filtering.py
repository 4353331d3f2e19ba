"""Finds the generator's features in any module, so that rewrites can keep to a policy too."""

from collections.abc import Iterator, Set

from fuzzcore.analysis.index import Index
from fuzzcore.expressions import operations
from fuzzcore.expressions.features import BY_DECORATION, features_of, type_features
from fuzzcore.expressions.operations import Fact
from fuzzcore.expressions.types import unbound
from fuzzcore.fuzzer import Variant
from fuzzcore.generator.features import BY_OPCODE
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.grammar import opcodes_in
from fuzzcore.spirv.instruction import Instruction

_BY_OPCODE = BY_OPCODE | {
    Op.Switch: "statement.switch",
    Op.LoopMerge: "statement.loop",
    Op.Kill: "control.kill",
    Op.TerminateInvocation: "control.terminate",
    Op.DemoteToHelperInvocation: "statement.demote",
    Op.CopyMemory: "memory.copy",
    **dict.fromkeys(opcodes_in("Non-Uniform"), "subgroup.ids"),
}
#: The steps that make no instruction of their own.
_BY_KIND = {
    "add_no_contraction_decoration": {"decoration.no_contraction"},
    "add_relaxed_decoration": {"decoration.relaxed"},
    **{f"set_{what}_control": {"control.hints"} for what in ("function", "loop", "selection")},
}


def features_in(spirv: bytes) -> set[str]:
    """Those that single instructions show."""
    index = Index(read_module(spirv))
    return {
        name
        for instruction in (*index.module.globals, *index.instructions())
        for name in _at(index, instruction)
    }


def features_by_step(variant: Variant, original: bytes) -> dict[int, Set[str]]:
    """By each step's number: those of the instructions that it made, which the original lacks."""
    index, had = Index(read_module(variant.spirv)), features_in(original)
    found: dict[int, Set[str]] = {}
    for step in variant.log.steps:
        made = [index.places[id_] for id_ in step.new_ids if id_ in index.places]
        # What has no id of its own is found by its block.
        made += [
            i
            for label in made
            if label.opcode == Op.Label and label.block
            for i in label.block.instructions
            if not i.result
        ]
        names = {name for instruction in made for name in _at(index, instruction)}
        found[step.number] = (names | _BY_KIND.get(step.kind, set())) - had
    return found


def _at(index: Index, instruction: Instruction) -> Iterator[str]:
    opcode = instruction.opcode
    if opcode in _BY_OPCODE:
        yield _BY_OPCODE[opcode]
    if opcode in (Op.TypeInt, Op.TypeFloat):
        yield from type_features(index.types[instruction.result])
    elif opcode == Op.ConstantComposite and any(
        index.places[id_].opcode == Op.ConstantNull for id_ in instruction.ids
    ):
        yield "operand.null_component"
    glsl = index.glsl_opcode(instruction)
    key = (
        (True, glsl) if glsl else (False, instruction.operands[0] if opcode == Op.SpecConstantOp else opcode)
    )
    if operation := operations.BY_OPCODE.get(key):
        yield from [f"spec.{operation.name}"] * (opcode == Op.SpecConstantOp)
        ids = instruction.arguments if glsl else instruction.ids
        is_first_enough = operation.facts & {Fact.MOVES, Fact.STORES_SECOND}
        used = [index.type_of(id_) for id_ in (instruction.result, *ids[: 1 if is_first_enough else None])]
        if len(used) > 1 and all(type_.is_scalar or type_.is_composite for type_ in used):
            result, *operands = map(unbound, used)
            yield from features_of(operation, result, tuple(operands))
        yield from (
            name for kind, name in BY_DECORATION.items() if index.is_decorated(instruction.result, kind)
        )
