"""Puts expressions alone in a compute shader, each with its own inputs and its own place in the output.

No two expressions share a load. So the compiler cannot merge them, and a fold that needs a single use fires
in each as it would if that one were alone.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fuzzcore.expressions.emitting import emit_expression, spec_constant
from fuzzcore.expressions.features import Habits
from fuzzcore.expressions.tree import (
    Application,
    Expression,
    Leaf,
    applications,
    float_controls,
    is_global,
    is_loaded,
    leaves,
)
from fuzzcore.expressions.types import UINT, VOID, Bits, filled, like
from fuzzcore.generator.builder import Builder
from fuzzcore.generator.layouts import Layout, round_up
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import (
    BuiltIn,
    Capability,
    Decoration,
    ExecutionMode,
    ExecutionModel,
    Op,
    StorageClass,
)
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type
from harness.culprits.mistakes import Fault
from harness.model import elements
from harness.model.shader import Binding, Buffer, Code, Descriptor, Run, Shader, Stage
from harness.oracle.judge import Comparison
from harness.reference.lawful import Spot

GIVEN, MADE = "given", "made"
_WRAP_DECORATIONS = {Decoration.NoSignedWrap, Decoration.NoUnsignedWrap}


class Isolated(NamedTuple):
    shader: Shader
    #: Where each expression's value is stored.
    spots: list[list[Spot]]
    #: The same, as the bytes of each scalar and vector within an invocation's row.
    spans: list[list[range]]
    row_bytes: int

    def fault(self, number: int, expression: Application, found: Comparison, spot: Spot) -> Fault:
        """As the invocation that owns the spot gave it. A scalar that is lawful counts as right."""
        row, actual = spot.span.start // self.row_bytes * self.row_bytes, []
        for piece, span in zip(_pieces(expression.type), self.spans[number], strict=True):
            size = piece.scalar.width // 8
            for start in (row + start for start in span[::size]):
                is_wrong = found.is_wrong(spot._replace(number=start // spot.buffer.element.stride))
                data = (
                    found.actual[MADE]
                    if is_wrong or piece.scalar.is_int
                    else found.expected.memory[MADE].data
                )
                actual.append(int.from_bytes(data[start : start + size], "little"))
        return Fault(expression, actual)


def _pieces(type_: Type) -> Iterator[Type]:
    """The scalars and vectors that a value is stored as."""
    if not type_.is_scalar_or_vector:
        for part in type_.parts:
            yield from _pieces(part)
    else:
        yield like(type_, UINT) if type_.scalar.is_bool else type_


def _bytes(type_: Type, bits: Bits) -> bytes:
    if type_.parts:
        return b"".join(map(_bytes, type_.parts, bits))
    return int(bits).to_bytes((type_.width or 32) // 8, "little")


class _Block:
    """A storage buffer with a member for each piece, and a row of them for each invocation."""

    def __init__(self, builder: Builder, pieces: Sequence[Type], binding: int, rows: int) -> None:
        self._builder, self._pieces, self._rows, self._next = builder, pieces, rows, 0
        layout = Layout("std430", Habits(Rng(0), {}, ()))
        members = [m._replace(alignment=max(4, m.alignment)) for m in map(layout.place, pieces)]
        self.spans: list[range] = []
        for member in members:
            start = round_up(self.spans[-1].stop if self.spans else 0, member.alignment)
            self.spans.append(range(start, start + member.size))
        self.variable = self.stride = 0
        if members:
            block = layout.struct(members, [span.start for span in self.spans])
            self.stride = block.size
            type_id = builder.type(
                (layout.struct([layout.array(block, rows)], [0]) if rows > 1 else block).type
            )
            builder.decorate(type_id, Decoration.Block)
            self.variable = builder.global_variable(StorageClass.StorageBuffer, type_id)
            builder.bind(self.variable, binding)
        self.row = bytearray(self.stride)

    def take(self, row: Id) -> tuple[Id, Type, range]:
        """A pointer to the next member. `row` is 0 for the first row."""
        builder, number = self._builder, self._next
        self._next += 1
        piece, uint = self._pieces[number], builder.number
        if piece.scalar.width == 8:
            builder.require(Capability.StorageBuffer8BitAccess, "SPV_KHR_8bit_storage")
        elif piece.scalar.width == 16:
            builder.require(Capability.StorageBuffer16BitAccess)
        path = (uint(0), row or uint(0), uint(number)) if self._rows > 1 else (uint(number),)
        pointer = builder.pointer(StorageClass.StorageBuffer, piece)
        return builder.emit_typed(Op.AccessChain, pointer, self.variable, *path), piece, self.spans[number]


class _Shader:
    def __init__(self, expressions: Sequence[Expression], has_one_buffer: bool) -> None:
        loaded = [leaf for expression in expressions for leaf in leaves(expression) if is_loaded(leaf)]
        nodes = (node for expression in expressions for node in applications(expression))
        self.rows = 2 if any(leaf.source == "varying" for leaf in loaded) else 1
        self._builder = builder = Builder(4 if any(map(_needs_version_1_4, nodes)) else 3)
        self._entry, _ = builder.begin_function(VOID, ())
        self.outputs = [piece for expression in expressions for piece in _pieces(expression.type)]
        inputs = [piece for leaf in loaded for piece in _pieces(leaf.type)]
        if has_one_buffer:
            self.given = self.made = _Block(builder, inputs + self.outputs, 1, self.rows)
        else:
            self.given = _Block(builder, inputs, 0, self.rows)
            self.made = _Block(builder, self.outputs, 1, self.rows)
        if inputs and not has_one_buffer and any(map(float_controls, expressions)):
            builder.decorate(self.given.variable, Decoration.NonWritable)  # Only then is a zero's sign sure.
        self._invocation = self._spec_ids = 0
        if self.rows > 1:
            variable = builder.global_variable(StorageClass.Input, builder.type(UINT))
            builder.decorate(variable, Decoration.BuiltIn, BuiltIn.LocalInvocationIndex)
            self._invocation = builder.emit(Op.Load, UINT, variable)
        self.specialization: dict[int, bytes] = {}

    def _splat(self, type_: Type, number: int) -> Id:
        return self._builder.constant(type_, filled(type_, lambda _: number))

    def add(self, expression: Expression) -> list[range]:
        """Gives the bytes of a row that its value goes to."""
        return list(self._store(emit_expression(self._builder, expression, self._hidden), expression.type))

    def _hidden(self, leaf: Leaf) -> Id:
        if leaf.source != "spec":
            return self._load(leaf.type, leaf.bits, self._invocation if leaf.source == "varying" else 0)
        id_ = spec_constant(self._builder, leaf.type, leaf.bits if leaf.default is None else leaf.default)
        self._builder.decorate(id_, Decoration.SpecId, self._spec_ids)
        if leaf.default is not None:
            self.specialization[self._spec_ids] = _bytes(leaf.type, leaf.bits)
        self._spec_ids += 1
        return id_

    def _load(self, type_: Type, bits: Bits, row: Id) -> Id:
        emit = self._builder.emit
        if not type_.is_scalar_or_vector:
            parts = [self._load(*part, row) for part in zip(type_.parts, bits, strict=True)]
            return emit(Op.CompositeConstruct, type_, *parts)
        pointer, piece, span = self.given.take(row)
        self.given.row[span.start : span.stop] = _bytes(piece, bits)
        value = emit(Op.Load, piece, pointer)
        return value if piece is type_ else emit(Op.INotEqual, type_, value, self._splat(piece, 0))

    def _store(self, value: Id, type_: Type) -> Iterator[range]:
        emit = self._builder.emit
        if not type_.is_scalar_or_vector:
            for n, part in enumerate(type_.parts):
                yield from self._store(emit(Op.CompositeExtract, part, value, n), part)
            return
        pointer, piece, span = self.made.take(self._invocation)
        if piece is not type_:
            value = emit(Op.Select, piece, value, self._splat(piece, 1), self._splat(piece, 0))
        self._builder.do(Op.Store, pointer, value)
        yield span

    def finish(self) -> bytes:
        self._builder.do(Op.Return)
        self._builder.end_function()
        size = (ExecutionMode.LocalSize, self.rows, 1, 1)
        return self._builder.finish(ExecutionModel.GLCompute, self._entry, [size])


def _needs_version_1_4(operation: Application) -> bool:
    if operation.name == "Select":
        return bool(operation.type.parts) and not operation.operands[0].type.parts
    is_spec_conversion = operation.name == "UConvert" and is_global(operation)
    return is_spec_conversion or not _WRAP_DECORATIONS.isdisjoint(operation.decorations)


def isolate(expressions: Sequence[Expression], has_one_buffer: bool = False) -> Isolated:
    """A single expression may have one buffer for its inputs and its result, which makes a shorter module."""
    builder = _Shader(expressions, has_one_buffer)
    spans = [builder.add(expression) for expression in expressions]
    spirv, given, made = builder.finish(), builder.given, builder.made
    word, scalars = elements.scalars("UINT", 32), {piece.scalar for piece in builder.outputs}
    only = scalars.pop()
    element = word if scalars else elements.of_scalar(only)
    has_inputs = given.variable and given is not made
    buffers = {GIVEN: Buffer(bytes(given.row) * builder.rows, word)} if has_inputs else {}
    buffers[MADE] = Buffer(bytes(made.row) * builder.rows, element)
    bindings = tuple(
        Binding(0, n, "STORAGE_BUFFER", (Descriptor(name),))
        for n, name in enumerate((GIVEN, MADE))
        if name in buffers
    )
    run = Run((Stage("COMPUTE", "main", specialization=builder.specialization),), bindings)
    spots = [
        [
            Spot(MADE, buffers[MADE], (row * made.stride + start) // element.stride)
            for row in range(builder.rows)
            for span in own
            for start in span[:: element.stride]
        ]
        for own in spans
    ]
    return Isolated(Shader({"main": Code(spirv)}, "main", buffers, (run,)), spots, spans, made.stride)
