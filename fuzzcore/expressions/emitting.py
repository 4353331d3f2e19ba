"""Writes an expression into a module, which may be a new one or one that is being rewritten."""

from collections.abc import Callable, Sequence
from typing import Protocol

from fuzzcore.expressions.operations import Operation
from fuzzcore.expressions.tree import Application, Expression, Leaf, is_global, leaves, subtrees
from fuzzcore.expressions.types import Bits
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type


class Writer(Protocol):
    """Each method declares the types and the capabilities that it needs."""

    def type(self, type_: Type) -> Id: ...

    def shared_constant(self, opcode: int, type_: Type, *operands: int) -> Id:
        """One that the module has already, or a new one."""

    def declare(self, opcode: int, type_: Type, *operands: int) -> Id:
        """A new constant, though there may be one like it."""

    def compute(self, operation: Operation, type_: Type, words: Sequence[int]) -> Id:
        """An instruction in a function. `words` are its operands and then its literals."""

    def decorate(self, id_: Id, *decoration: int) -> None: ...


def emit_expression(writer: Writer, expression: Expression, hidden: Callable[[Leaf], Id]) -> Id:
    """`hidden` gives the id of each leaf that is loaded, or is a specialisation constant."""
    ids: dict[Expression, Id] = {}
    for node in subtrees(expression):
        if isinstance(node, Application):
            ids[node] = _application(writer, node, [*map(ids.__getitem__, node.operands), *node.literals])
        elif node.source == "constant":
            ids[node] = _constant(writer, node.type, node.bits)
        elif node.source in ("null", "undef"):
            ids[node] = writer.shared_constant(
                Op.ConstantNull if node.source == "null" else Op.Undef, node.type
            )
        else:
            ids[node] = hidden(node)
    return ids[expression]


def spec_constant(writer: Writer, type_: Type, bits: Bits) -> Id:
    """A scalar with that default. It has no `SpecId` yet."""
    if type_.is_bool:
        return writer.declare(Op.SpecConstantTrue if bits else Op.SpecConstantFalse, type_)
    return writer.declare(Op.SpecConstant, type_, *_literal(type_, bits))


def _literal(type_: Type, bits: int) -> tuple[int, ...]:
    """A float's bits are kept as they are, even a NaN's."""
    if type_.is_int:
        return type_.encode(bits)
    return (bits & 0xFFFFFFFF, bits >> 32) if type_.width > 32 else (bits,)


def _constant(writer: Writer, type_: Type, bits: Bits) -> Id:
    if type_.is_bool:
        return writer.shared_constant(Op.ConstantTrue if bits else Op.ConstantFalse, type_)
    if type_.is_scalar:
        return writer.shared_constant(Op.Constant, type_, *_literal(type_, bits))
    writer.type(type_)  # Logs replay to the ids of this order.
    parts = [_constant(writer, *part) for part in zip(type_.parts, bits, strict=True)]
    return writer.shared_constant(Op.ConstantComposite, type_, *parts)


def _application(writer: Writer, node: Application, words: Sequence[int]) -> Id:
    if not is_global(node):
        result = writer.compute(node.operation, node.type, words)
    elif node.name != "CompositeConstruct":
        result = writer.declare(Op.SpecConstantOp, node.type, node.operation.opcode, *words)
    elif _is_specialised(node):
        result = writer.declare(Op.SpecConstantComposite, node.type, *words)
    else:
        result = writer.shared_constant(Op.ConstantComposite, node.type, *words)
    for decoration in node.decorations:
        writer.decorate(result, decoration)
    return result


def _is_specialised(node: Application) -> bool:
    inner = (n for n in subtrees(node) if isinstance(n, Application))
    return any(leaf.source == "spec" for leaf in leaves(node)) or any(
        n.name != "CompositeConstruct" for n in inner
    )
