"""Copies a prepared function into a module."""

from collections.abc import Mapping

from fuzzcore.context import Context
from fuzzcore.donation.code import GLSL_ID
from fuzzcore.donation.preparation import Prepared
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block, Function


def variable_key(variable: Id) -> str:
    """The key of the fresh id that a private variable of the code gets, unless it is linked to one."""
    return f"variable {variable}"


def graft(ctx: Context, prepared: Prepared, links: Mapping[Id, Id], livesafe: bool) -> Function:
    """`links` names the module's function or variable for some of the code's callees and variables.

    A link that does not hold is ignored: the variable is declared anew, and the call leaves a zero.
    The function takes the first fresh id, and as many others whichever links hold.
    """
    source = prepared.function
    ids = {0: 0, source.id: ctx.fresh()}
    for declaration in prepared.declarations:
        ids[declaration.result] = _declare(ctx, declaration, ids, links)
    for callee in prepared.callees:
        linked = ctx.functions.get(links.get(callee.id, 0))
        if linked and _can_call(ctx, linked, ids[callee.function_type], livesafe):
            ids[callee.id] = linked.id
    body = source.body()
    for instruction in (*source.head, *(block.label for block in source.blocks), *body):
        if instruction.result:
            ids[instruction.result] = ctx.fresh()
    if any(instruction.opcode == Op.ExtInst for instruction in body):
        ids[GLSL_ID] = ctx.edit.import_glsl()

    function = ctx.edit.add_function(
        ids[source.return_type], ids[source.function_type], result=ids[source.id]
    )
    ctx.edit.set_parameters(function, [_renamed(parameter, ids) for parameter in source.head])
    for old in source.blocks:
        block = ctx.edit.add_block(function, ids[old.id])
        for instruction in old.instructions:
            if instruction.opcode == Op.FunctionCall and instruction.callee not in ids:
                _leave_zero(ctx, block, ids[instruction.type_id], ids[instruction.result])
            else:
                ctx.edit.insert(block, _renamed(instruction, ids))
    return function


def _declare(ctx: Context, declaration: Instruction, ids: Mapping[Id, Id], links: Mapping[Id, Id]) -> Id:
    type_id = ids[declaration.type_id]
    if declaration.opcode != Op.Variable:
        return ctx.declare.get(declaration.opcode, type_id, _operands(declaration, ids))
    linked = ctx.value(links.get(declaration.result, 0))
    if (
        linked is not None
        and (linked.opcode, linked.type_id) == (Op.Variable, type_id)
        and linked.initializer
        and ctx.facts.is_pointee_irrelevant(linked.result)
    ):
        return linked.result
    fresh = ctx.fresh(variable_key(declaration.result))
    ctx.edit.add_global_variable(type_id, ids[declaration.initializer], fresh)
    ctx.facts.mark_pointee_irrelevant(fresh)
    return fresh


def _can_call(ctx: Context, callee: Function, signature: Id, livesafe: bool) -> bool:
    return (
        callee.function_type == signature
        and bool(callee.blocks)
        and (ctx.facts.is_livesafe(callee) or (not livesafe and ctx.facts.is_dead(callee.entry)))
    )


def _leave_zero(ctx: Context, block: Block, type_id: Id, result: Id) -> None:
    type_ = ctx.types[type_id]
    if not type_.is_void:
        ctx.edit.emit(block, Op.CopyObject, type_id, ctx.declare.zero(type_), result=result)


def _operands(instruction: Instruction, ids: Mapping[Id, Id]) -> tuple[int, ...]:
    operands = list(instruction.operands)
    for slot in instruction.id_slots:
        operands[slot] = ids[operands[slot]]
    return tuple(operands)


def _renamed(old: Instruction, ids: Mapping[Id, Id]) -> Instruction:
    return Instruction(old.opcode, ids[old.type_id], ids[old.result], _operands(old, ids), old.id_slots)
