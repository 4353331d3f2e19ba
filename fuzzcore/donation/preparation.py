"""Reads donated code, checks it, and makes it livesafe if it is to run.

A log holds the function as it was extracted, and is not trusted to have made it safe. It is trusted to
have kept the code well typed, as the original is.
"""

import functools
from typing import NamedTuple

from fuzzcore.analysis.effects import is_pure
from fuzzcore.analysis.type_table import allows_arithmetic
from fuzzcore.context import Context
from fuzzcore.donation.code import Code, read_code
from fuzzcore.donation.guards import guard_operands
from fuzzcore.donation.loop_limits import limit_loops
from fuzzcore.errors import InputError
from fuzzcore.spirv.enums import Capability, Op, StorageClass
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.module import Function
from fuzzcore.spirv.opcodes import BRANCHES, CONSTANTS, MERGES, RETURNS

_GIVES_POINTER = frozenset({Op.Variable, Op.AccessChain})
_IMPURE = (
    BRANCHES
    | MERGES
    | RETURNS
    | _GIVES_POINTER
    | {Op.Unreachable, Op.Phi, Op.FunctionCall, Op.Load, Op.Store, Op.CopyMemory}
)


class Prepared(NamedTuple):
    """Shared between steps, so never changed."""

    declarations: list[Instruction]
    #: With no parameters and no blocks.
    callees: list[Function]
    function: Function
    #: The opcode and the width of each integer and float type.
    numbers: list[tuple[int, int]]
    has_equal_arms: bool

    def suits(self, ctx: Context) -> bool:
        """Whether a module can take the function with the capabilities and the version that it has."""
        return (
            Capability.Shader in ctx.capabilities
            and all(allows_arithmetic(ctx.capabilities, opcode, width) for opcode, width in self.numbers)
            and not (self.has_equal_arms and ctx.version >= (1, 6))
        )


@functools.lru_cache(maxsize=512)
def prepare(code: Code, loop_limit: int) -> Prepared | None:
    """None if the code is malformed, or cannot be made livesafe. A limit of 0 leaves it as it is."""
    try:
        ctx = Context(read_code(code))
        *callees, function = ctx.module.functions
        if not _is_well_formed(ctx, callees, function):
            return None
        if loop_limit and not _make_livesafe(ctx, function, loop_limit):
            return None
    except (InputError, LookupError, TypeError):
        return None  # An edited log, in which an operand is missing or is not what its instruction takes.
    numbers = [(type_.opcode, type_.width) for type_ in ctx.types.values() if type_.width]
    has_equal_arms = any(len(set(branch.targets)) == 1 for branch in ctx.instructions(Op.BranchConditional))
    return Prepared(ctx.module.globals, callees, function, numbers, has_equal_arms)


def _make_livesafe(ctx: Context, function: Function, loop_limit: int) -> bool:
    if not limit_loops(ctx, function, loop_limit):
        return False
    guard_operands(ctx, function)
    returns = ctx.types[function.return_type]
    for end in ctx.instructions(Op.Unreachable):
        if ctx.is_reachable(end.owner):
            operands = () if returns.is_void else (ctx.declare.zero(returns),)
            ctx.edit.rewrite(end, Op.ReturnValue if operands else Op.Return, *operands)
    return True


def _is_well_formed(ctx: Context, callees: list[Function], function: Function) -> bool:
    module = ctx.module
    if module.annotations or not function.blocks or any(callee.blocks or callee.head for callee in callees):
        return False
    if function.head != function.parameters:
        return False
    declared = {0}
    for declaration in module.globals:
        if not (
            declared.issuperset((declaration.type_id, *declaration.ids)) and _may_declare(ctx, declaration)
        ):
            return False
        declared.add(declaration.result)
    heads = [each.definition for each in module.functions] + function.head
    if not all(
        declared.issuperset((head.type_id, *head.ids)) and head.type_id in ctx.types for head in heads
    ):
        return False
    return all(_may_run(ctx, instruction, function) for instruction in function.body())


def _may_declare(ctx: Context, declaration: Instruction) -> bool:
    if declaration.opcode == Op.Variable:
        return declaration.storage_class == StorageClass.Private and bool(declaration.initializer)
    type_ = ctx.types.get(declaration.result)
    if type_ is None:
        return declaration.opcode in CONSTANTS
    if type_.is_pointer:
        return type_.storage_class in (StorageClass.Function, StorageClass.Private) and type_.pointee.is_plain
    return type_.is_plain or type_.is_void or type_.opcode == Op.TypeFunction


def _may_run(ctx: Context, instruction: Instruction, function: Function) -> bool:
    opcode = instruction.opcode
    labels = (
        instruction.incoming
        if opcode == Op.Phi
        else instruction.ids
        if opcode in MERGES
        else instruction.targets
    )
    values = instruction.arguments if opcode in (Op.FunctionCall, Op.ExtInst) else instruction.ids
    if not all(map(ctx.block, labels)) or not all(id_ in labels or ctx.value(id_) for id_ in values):
        return False
    if instruction.type_id:
        type_ = ctx.types.get(instruction.type_id)
        if type_ is None or type_.is_pointer != (opcode in _GIVES_POINTER):
            return False
    if opcode == Op.FunctionCall:
        return instruction.callee in ctx.functions and instruction.callee != function.id
    if opcode == Op.Variable:
        return bool(instruction.initializer)
    return opcode in _IMPURE or is_pure(ctx, instruction)
