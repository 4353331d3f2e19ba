"""Cuts short expressions out of a trace. A compiler's rules match chains of up to four instructions."""

from collections.abc import Iterator

from fuzzcore.expressions.features import BY_DECORATION
from fuzzcore.expressions.tree import Application, Expression, Leaf, Source, applications
from fuzzcore.expressions.types import (
    bits_of,
    unbound,
)
from fuzzcore.interpreter.float_controls import controls_at, controls_of
from fuzzcore.interpreter.pointers import Address, Local
from fuzzcore.spirv.enums import Glsl, Op
from fuzzcore.spirv.grammar import FORMS
from fuzzcore.spirv.types import Type
from harness.culprits.graph import Node

_GLSL_NAMES = {number: name for name, number in vars(Glsl).items() if not name.startswith("_")}
_SPEC_SCALARS = (Op.SpecConstant, Op.SpecConstantTrue, Op.SpecConstantFalse)
_DEPTH, _MOST_OPERATIONS = 4, 12


def _operation_name(node: Node) -> str:
    instruction = node.instruction
    if glsl := node.index.glsl_opcode(instruction):
        return _GLSL_NAMES[glsl]
    if instruction.opcode == Op.SpecConstantOp:
        return FORMS[instruction.operands[0]].name.removeprefix("Op")
    return "CompositeConstruct" if instruction.block is None else instruction.name.removeprefix("Op")


class _Window:
    """If it `sees_through` variables, phis and calls, it has what a compiler may find after optimising."""

    def __init__(self, sees_through: bool) -> None:
        self._sees_through = sees_through
        self._numbers: dict[object, int] = {}

    def of(self, node: Node, depth: int) -> Expression:
        type_ = unbound(node.index.types[node.instruction.type_id])
        while node.same_as and self._sees_through and not node.path:
            node = node.same_as
        instruction, index = node.instruction, node.index
        if node.same_as and self._sees_through and depth > 0 and not node.is_constant:
            return Application("CompositeExtract", type_, (self.of(node.same_as, depth - 1),), node.path)
        is_plain_constant = instruction.opcode == Op.ConstantComposite and not any(
            source.instruction.opcode in (Op.ConstantNull, Op.Undef) for source in node.sources
        )
        if not node.is_computed or is_plain_constant or (depth <= 0 and instruction.block):
            return self._leaf(node, type_)
        if depth < -_DEPTH:
            return self._leaf(node, type_)
        first_literal = instruction.id_slots[-1] + 1
        decorations = (kind for kind in BY_DECORATION if index.is_decorated(instruction.result, kind))
        return Application(
            _operation_name(node),
            type_,
            tuple(self.of(source, depth - 1) for source in node.sources),
            instruction.operands[first_literal:],
            (*decorations, *controls_at(index, controls_of(index), instruction)),
            instruction.block is None,
        )

    def _leaf(self, node: Node, type_: Type) -> Leaf:
        instruction, bits = node.instruction, bits_of(type_, node.value)
        if instruction.opcode in (Op.ConstantNull, Op.Undef):
            return Leaf(type_, bits, "null" if instruction.opcode == Op.ConstantNull else "undef")
        if node.is_constant and (self._sees_through or not node.same_as):
            return Leaf(type_, bits, "constant")
        number = self._numbers.setdefault(_origin(node), len(self._numbers))
        if instruction.opcode in _SPEC_SCALARS:
            words = instruction.operands or (instruction.opcode == Op.SpecConstantTrue,)
            default = sum(word << 32 * n for n, word in enumerate(words)) & (1 << (type_.width or 1)) - 1
            return Leaf(type_, bits, "spec", number, None if default == bits else default)
        source: Source = "varying" if node.is_varying else "uniform"
        return Leaf(type_, bits, source, number)


def _origin(node: Node) -> object:
    """Two loads of one input are one value to a compiler."""
    if node.instruction.opcode == Op.Load and len(node.sources) == 1:
        if isinstance(node.pointer, Local):
            return id(node.pointer.cell), node.pointer.path
        if isinstance(node.pointer, Address):
            return id(node.pointer.region.storage), node.pointer.offset
    return node


def windows(node: Node) -> list[Application]:
    """The instruction alone, and with the chains that lead to it. None for one that is not computed."""
    found: dict[Application, None] = {}
    for sees_through, deepest in ((True, 1), (True, _DEPTH), (False, _DEPTH)) if node.is_computed else ():
        for depth in range(deepest, 0, -1):
            window = _Window(sees_through).of(node, depth)
            if isinstance(window, Application) and len(applications(window)) <= _MOST_OPERATIONS:
                found[window] = None
                break
    return list(found)


def within_window(node: Node, depth: int = _DEPTH) -> Iterator[Node]:
    """The instructions that its longest chains hold, but for itself."""
    for source in node.sources if depth > 1 else ():
        while source.same_as:
            source = source.same_as
        if source.is_computed:
            yield source
            yield from within_window(source, depth - 1)
