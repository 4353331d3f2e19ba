"""Finds the generator's features in any module, so that rewrites can keep to a policy too."""

from collections.abc import Iterable, Iterator, Set

from fuzzcore.analysis.index import Index
from fuzzcore.context import Context
from fuzzcore.expressions import operations
from fuzzcore.expressions.features import BY_DECORATION, features_of, type_features, variable_features
from fuzzcore.expressions.operations import Fact
from fuzzcore.expressions.types import unbound
from fuzzcore.generator.features import BY_OPCODE
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.debug_info import Debug
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.grammar import opcodes_in
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.transformation import Step, Transformation, perform

#: These have no id, so a step is seen to make one only by their number.
_WITHOUT_IDS = {
    Op.Switch: "statement.switch",
    Op.LoopMerge: "statement.loop",
    Op.Kill: "control.kill",
    Op.Unreachable: "control.unreachable",
    Op.TerminateInvocation: "control.terminate",
    Op.DemoteToHelperInvocation: "statement.demote",
    Op.CopyMemory: "memory.copy",
    Op.Line: "debug.lines",
}
_BY_OPCODE = BY_OPCODE | _WITHOUT_IDS | {Op.CopyLogical: "memory.copy_logical"}
_BY_OPCODE |= dict.fromkeys(opcodes_in("Non-Uniform"), "subgroup.ids")
#: The commonest of those that show none.
_PLAIN = frozenset({Op.Label, Op.Load, Op.Constant, Op.TypePointer, Op.Function, Op.FunctionParameter})
_OWN_MEMORY = (StorageClass.Function, StorageClass.Private, StorageClass.Workgroup)
#: The steps that make no instruction of their own.
_BY_KIND = {
    "add_no_contraction_decoration": {"decoration.no_contraction"},
    "add_relaxed_decoration": {"decoration.relaxed"},
    "toggle_access_chain_instruction": {"memory.in_bounds"},
    **{f"set_{what}_control": {"control.hints"} for what in ("function", "loop", "selection")},
}


def features_in(spirv: bytes) -> set[str]:
    """Those that single instructions show."""
    return _all_in(Index(read_module(spirv)))


def shows(spirv: bytes, feature: str) -> bool:
    """False if the feature has an opcode of its own, which the module lacks."""
    return feature not in (BY_OPCODE | _WITHOUT_IDS).values() or feature in features_in(spirv)


class StepFeatures:
    """Finds those that each step brings into one module: of the instructions that it makes or changes."""

    def __init__(self) -> None:
        #: By a step's number, if it has any that the original lacks.
        self.by_step: dict[int, Set[str]] = {}
        self._had: set[str] | None = None
        self._counts: dict[int, int] = {}

    def perform(self, ctx: Context, transformation: Transformation, number: int) -> Step:
        if self._had is None:
            self._had = _all_in(ctx)
            self._counts = {opcode: 0 for opcode, name in _WITHOUT_IDS.items() if name not in self._had}
        named = [id_ for id_ in vars(transformation).values() if type(id_) is int and id_ in ctx.places]
        before = _at_each(ctx, named)
        step = perform(ctx, transformation, number)
        made = _at_each(ctx, step.new_ids) | (_at_each(ctx, named) - before) | _BY_KIND.get(step.kind, set())
        for opcode, earlier in self._counts.items():
            self._counts[opcode] = ctx.count(opcode)
            if self._counts[opcode] > earlier:
                made.add(_WITHOUT_IDS[opcode])
        if new := made - self._had:
            self.by_step[number] = new
        return step


def _all_in(index: Index) -> set[str]:
    return {
        name
        for instruction in (*index.module.globals, *index.instructions())
        for name in _at(index, instruction)
    }


def _at_each(index: Index, ids: Iterable[Id]) -> set[str]:
    return {name for id_ in ids if id_ in index.places for name in _at(index, index.places[id_])}


def debug_features(index: Index, instruction: Instruction) -> Iterator[str]:
    opcode = index.debug_opcode(instruction)
    yield from ["debug.lines"] * (instruction.opcode == Op.Line)
    yield from ["debug.scopes"] * bool(opcode)
    if opcode == Debug.Scope and len(instruction.arguments) > 1:
        yield "debug.inlined"
    elif opcode in (Debug.Declare, Debug.Value):
        yield "debug.variables" if index.type_of(instruction.arguments[1]).is_pointer else "debug.values"
    elif opcode == Debug.GlobalVariable:
        yield "debug.variables"


def _at(index: Index, instruction: Instruction) -> Iterator[str]:
    opcode = instruction.opcode
    if opcode in _PLAIN:
        return
    yield from debug_features(index, instruction)
    if opcode in _BY_OPCODE:
        yield _BY_OPCODE[opcode]
    if opcode == Op.Variable and instruction.storage_class in _OWN_MEMORY:
        yield from variable_features(index.type_of(instruction.result).pointee)
    if Op.GroupNonUniformIAdd <= opcode <= Op.GroupNonUniformLogicalXor and instruction.operands[1]:
        yield "subgroup.scan.i32"
    if opcode == Op.Switch and index.type_of(instruction.operands[0]).width != 32:
        yield "control.odd_selector"
    if opcode in (Op.AccessChain, Op.InBoundsAccessChain):
        yield from {"memory.odd_index" for id_ in instruction.indices if index.type_of(id_).width != 32}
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
