"""Writes an expression into a module, with the types, constants and capabilities that it needs."""

from collections.abc import Callable

from fuzzcore.context import Context
from fuzzcore.expressions.tree import Bits, DataType, Expression, Leaf, Operation, is_global, subtrees
from fuzzcore.spirv.enums import Capability, ExecutionMode, ExecutionModel, Glsl, Op
from fuzzcore.spirv.grammar import id_slots
from fuzzcore.spirv.instruction import Id, Instruction, string_words
from fuzzcore.spirv.module import Block, Function, Module
from fuzzcore.spirv.opcodes import SPEC_CONSTANTS
from fuzzcore.spirv.types import Type

#: By whether it is a float's, and the width.
WIDTH_CAPABILITIES = {
    (False, 8): Capability.Int8,
    (False, 16): Capability.Int16,
    (False, 64): Capability.Int64,
    (True, 16): Capability.Float16,
    (True, 64): Capability.Float64,
}
_LOGICAL, _GLSL450 = 0, 1


def empty_compute_shader(version: tuple[int, int], invocations: int = 1) -> tuple[Context, Instruction]:
    """With its `OpReturn`, in front of which code can go."""

    def make(opcode: int, type_id: Id, result: Id, *operands: int) -> Instruction:
        return Instruction(opcode, type_id, result, operands, id_slots(opcode, operands))

    main, void, signature, label = range(1, 5)
    function, end = Function(make(Op.Function, void, main, 0, signature)), make(Op.Return, 0, 0)
    end.block = Block(make(Op.Label, 0, label), function)
    end.block.instructions.append(end)
    function.blocks.append(end.block)
    module = Module(version, 0, label + 1, functions=[function])
    module.preamble += (
        make(Op.Capability, 0, 0, Capability.Shader),
        make(Op.MemoryModel, 0, 0, _LOGICAL, _GLSL450),
        make(Op.EntryPoint, 0, 0, ExecutionModel.GLCompute, main, *string_words("main")),
        make(Op.ExecutionMode, 0, 0, main, ExecutionMode.LocalSize, invocations, 1, 1),
    )
    module.globals += (make(Op.TypeVoid, 0, void), make(Op.TypeFunction, 0, signature, void))
    return Context(module), end


def declare_type(ctx: Context, type_: DataType) -> Type:
    declare = ctx.declare
    if type_.kind == "bool":
        return declare.bool_type()
    if not type_.parts:
        if capability := WIDTH_CAPABILITIES.get((type_.kind == "float", type_.width)):
            ctx.edit.add_capability(capability)
        if type_.kind == "float":
            return declare.float_type(type_.width)
        return declare.int_type(type_.width, type_.kind == "sint")
    if type_.kind == "struct":
        return declare.struct_type([declare_type(ctx, part) for part in type_.parts])
    makers = {"vector": declare.vector_type, "matrix": declare.matrix_type, "array": declare.array_type}
    return makers[type_.kind](declare_type(ctx, type_.parts[0]), len(type_.parts))


def literal_words(type_: Type, bits: int) -> tuple[int, ...]:
    """Of a scalar constant. A float's bits are kept as they are, even a NaN's."""
    if type_.is_int:
        return type_.encode(bits)
    return (bits & 0xFFFFFFFF, bits >> 32) if type_.width > 32 else (bits,)


def declare_constant(ctx: Context, type_: DataType, bits: Bits) -> Id:
    declared = declare_type(ctx, type_)
    if type_.parts:
        parts = [declare_constant(ctx, *part) for part in zip(type_.parts, bits, strict=True)]
        return ctx.declare.composite(declared, parts)
    if type_.kind == "bool":
        return ctx.declare.boolean(bool(bits))
    return ctx.declare.get(Op.Constant, declared.id, literal_words(declared, bits))


def emit_expression(
    ctx: Context, before: Instruction, expression: Expression, hidden: Callable[[Leaf], Id]
) -> Id:
    """`hidden` gives the id of each leaf that is loaded, or is a specialisation constant."""
    ids: dict[Expression, Id] = {}
    for node in subtrees(expression):
        if isinstance(node, Operation):
            ids[node] = emit_operation(ctx, before, node, [ids[operand] for operand in node.operands])
        elif node.source == "constant":
            ids[node] = declare_constant(ctx, node.type, node.bits)
        elif node.source == "null":
            ids[node] = ctx.declare.null(declare_type(ctx, node.type))
        elif node.source == "undef":
            ids[node] = ctx.declare.undef(declare_type(ctx, node.type))
        else:
            ids[node] = hidden(node)
    return ids[expression]


def emit_operation(ctx: Context, before: Instruction, operation: Operation, operands: list[Id]) -> Id:
    edit, type_id = ctx.edit, declare_type(ctx, operation.type).id
    words = (*operands, *operation.literals)
    if hasattr(Glsl, operation.name):
        result = edit.emit(
            before, Op.ExtInst, type_id, edit.import_glsl(), getattr(Glsl, operation.name), *words
        )
    elif not is_global(operation):
        result = edit.emit(before, getattr(Op, operation.name), type_id, *words)
    elif operation.name != "CompositeConstruct":
        result = edit.add_global(Op.SpecConstantOp, type_id, getattr(Op, operation.name), *words)
    elif SPEC_CONSTANTS.isdisjoint(ctx.places[id_].opcode for id_ in operands):
        result = ctx.declare.get(Op.ConstantComposite, type_id, words)
    else:
        result = edit.add_global(Op.SpecConstantComposite, type_id, *words)
    for decoration in operation.decorations:
        edit.decorate(result, decoration)
    return result
