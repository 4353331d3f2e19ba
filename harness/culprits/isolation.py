"""Puts expressions alone in a compute shader, each with its own inputs and its own place in the output.

No two expressions share a load. So the compiler cannot merge them, and a fold that needs a single use fires
in each as it would if that one were alone.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from fuzzcore.context import Context
from fuzzcore.expressions.emitting import declare_type, emit_expression, empty_compute_shader, literal_words
from fuzzcore.expressions.tree import (
    UINT,
    Bits,
    DataType,
    Expression,
    Leaf,
    Operation,
    is_global,
    is_loaded,
    leaves,
    operations,
)
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import BuiltIn, Capability, Decoration, Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction, string_words
from harness.model import elements
from harness.model.shader import Binding, Buffer, Code, Descriptor, Run, Shader, Stage
from harness.reference.lawful import Spot

GIVEN, MADE = "given", "made"
_DOT_PRODUCTS = ("SDot", "UDot", "SUDot")
_WRAP_DECORATIONS = {Decoration.NoSignedWrap, Decoration.NoUnsignedWrap}


class Isolated(NamedTuple):
    shader: Shader
    #: Where each expression's value is stored.
    spots: list[list[Spot]]
    #: The same, as the bytes of each scalar and vector within an invocation's row.
    spans: list[list[range]]
    row_bytes: int

    def stored(self, number: int, type_: DataType, data: bytes | bytearray, spot: Spot) -> list[int]:
        """The bits of each scalar of an expression's value, as the invocation that owns the spot gave it."""
        row = spot.span.start // self.row_bytes * self.row_bytes
        return [
            int.from_bytes(data[row + start : row + start + piece.scalar.width // 8], "little")
            for piece, span in zip(_pieces(type_), self.spans[number], strict=True)
            for start in span[:: piece.scalar.width // 8]
        ]


def _pieces(type_: DataType) -> Iterator[DataType]:
    """The scalars and vectors that a value is stored as."""
    if not type_.is_scalar_or_vector:
        for part in type_.parts:
            yield from _pieces(part)
    else:
        yield UINT.times(len(type_.parts)) if type_.scalar.kind == "bool" else type_


def _bytes(type_: DataType, bits: Bits) -> bytes:
    if type_.parts:
        return b"".join(map(_bytes, type_.parts, bits))
    return int(bits).to_bytes((type_.width or 32) // 8, "little")


class _Block:
    """A storage buffer with a member for each piece, and a row of them for each invocation."""

    def __init__(self, ctx: Context, pieces: Sequence[DataType], binding: int, rows: int) -> None:
        self._ctx, self._pieces, self._rows, self._next = ctx, pieces, rows, 0
        self.spans: list[range] = []
        end, widest = 0, 4
        for piece in pieces:
            size, count = piece.scalar.width // 8, len(piece.scalars)
            alignment = max(4, size * (4 if count == 3 else count))
            start, widest = -(-end // alignment) * alignment, max(widest, alignment)
            end = start + size * count
            self.spans.append(range(start, end))
        self.stride = -(-end // widest) * widest
        self.row = bytearray(self.stride)
        self.variable = self._declare(binding) if pieces else 0

    def _declare(self, binding: int) -> Id:
        ctx, edit = self._ctx, self._ctx.edit

        def struct(members: list[Id], offsets: list[int]) -> Id:
            id_ = ctx.fresh()
            for n, offset in enumerate(offsets):
                ctx.module.annotations.append(
                    edit.new(Op.MemberDecorate, 0, id_, n, Decoration.Offset, offset)
                )
                ctx.register(ctx.module.annotations[-1])
            return edit.add_global(Op.TypeStruct, 0, *members, result=id_)

        members = [declare_type(ctx, piece).id for piece in self._pieces]
        block = struct(members, [span.start for span in self.spans])
        if self._rows > 1:
            edit.decorate(array := ctx.fresh(), Decoration.ArrayStride, self.stride)
            edit.add_global(Op.TypeArray, 0, block, ctx.declare.uint(self._rows), result=array)
            block = struct([array], [0])
        edit.decorate(block, Decoration.Block)
        pointer = ctx.declare.pointer_type(StorageClass.StorageBuffer, ctx.types[block])
        variable = edit.add_global(Op.Variable, pointer.id, StorageClass.StorageBuffer)
        edit.decorate(variable, Decoration.DescriptorSet, 0)
        edit.decorate(variable, Decoration.Binding, binding)
        return variable

    def take(self, before: Instruction, row: Id) -> tuple[Id, DataType, range]:
        """A pointer to the next member. `row` is 0 for the first row."""
        ctx, number = self._ctx, self._next
        self._next += 1
        piece, uint = self._pieces[number], ctx.declare.uint
        path = (uint(0), row or uint(0), uint(number)) if self._rows > 1 else (uint(number),)
        pointer = ctx.declare.pointer_type(StorageClass.StorageBuffer, declare_type(ctx, piece))
        chain = ctx.edit.emit(before, Op.AccessChain, pointer.id, self.variable, *path)
        return chain, piece, self.spans[number]


class _Builder:
    def __init__(self, expressions: Sequence[Expression]) -> None:
        loaded = [leaf for expression in expressions for leaf in leaves(expression) if is_loaded(leaf)]
        self._operations = [node for expression in expressions for node in operations(expression)]
        self.rows = 2 if any(leaf.source == "varying" for leaf in loaded) else 1
        version = (1, 4) if any(map(_needs_version_1_4, self._operations)) else (1, 3)
        self._ctx, self._end = ctx, _ = empty_compute_shader(version, self.rows)
        self._inputs = [piece for leaf in loaded for piece in _pieces(leaf.type)]
        self.outputs = [piece for expression in expressions for piece in _pieces(expression.type)]
        self.given, self.made = (
            _Block(ctx, self._inputs, 0, self.rows),
            _Block(ctx, self.outputs, 1, self.rows),
        )
        self._interface = [b.variable for b in (self.given, self.made) if b.variable and version >= (1, 4)]
        self._invocation = self._load_invocation() if self.rows > 1 else 0
        self.specialization: dict[int, bytes] = {}
        self._spec_ids = itertools.count()

    def _load_invocation(self) -> Id:
        ctx = self._ctx
        uint = ctx.declare.int_type()
        pointer = ctx.declare.pointer_type(StorageClass.Input, uint)
        variable = ctx.edit.add_global(Op.Variable, pointer.id, StorageClass.Input)
        ctx.edit.decorate(variable, Decoration.BuiltIn, BuiltIn.LocalInvocationIndex)
        self._interface.append(variable)
        return self._emit(Op.Load, UINT, variable)

    def _emit(self, opcode: int, type_: DataType, *operands: int) -> Id:
        return self._ctx.edit.emit(self._end, opcode, declare_type(self._ctx, type_).id, *operands)

    def _splat(self, type_: DataType, number: int) -> Id:
        return self._ctx.declare.constant(declare_type(self._ctx, type_), number)

    def add(self, expression: Expression) -> list[range]:
        """Gives the bytes of a row that its value goes to."""
        result = emit_expression(self._ctx, self._end, expression, self._hidden)
        return list(self._store(result, expression.type))

    def _hidden(self, leaf: Leaf) -> Id:
        if leaf.source == "spec":
            return self._spec_constant(leaf)
        return self._load(leaf.type, leaf.bits, self._invocation if leaf.source == "varying" else 0)

    def _spec_constant(self, leaf: Leaf) -> Id:
        """It is a scalar."""
        edit, type_, number = self._ctx.edit, declare_type(self._ctx, leaf.type), next(self._spec_ids)
        written = leaf.bits if leaf.default is None else leaf.default
        if type_.is_bool:
            id_ = edit.add_global(Op.SpecConstantTrue if written else Op.SpecConstantFalse, type_.id)
        else:
            id_ = edit.add_global(Op.SpecConstant, type_.id, *literal_words(type_, written))
        edit.decorate(id_, Decoration.SpecId, number)
        if leaf.default is not None:
            self.specialization[number] = _bytes(leaf.type, leaf.bits)
        return id_

    def _load(self, type_: DataType, bits: Bits, row: Id) -> Id:
        if not type_.is_scalar_or_vector:
            parts = [self._load(*part, row) for part in zip(type_.parts, bits, strict=True)]
            return self._emit(Op.CompositeConstruct, type_, *parts)
        pointer, piece, span = self.given.take(self._end, row)
        self.given.row[span.start : span.stop] = _bytes(piece, bits)
        value = self._emit(Op.Load, piece, pointer)
        return value if piece == type_ else self._emit(Op.INotEqual, type_, value, self._splat(piece, 0))

    def _store(self, value: Id, type_: DataType) -> Iterator[range]:
        if not type_.is_scalar_or_vector:
            for n, part in enumerate(type_.parts):
                yield from self._store(self._emit(Op.CompositeExtract, part, value, n), part)
            return
        pointer, piece, span = self.made.take(self._end, self._invocation)
        if piece != type_:
            value = self._emit(Op.Select, piece, value, self._splat(piece, 1), self._splat(piece, 0))
        self._ctx.edit.emit(self._end, Op.Store, 0, pointer, value)
        yield span

    def finish(self) -> bytes:
        ctx, extensions = self._ctx, []
        widths = {piece.scalar.width for piece in self._inputs + self.outputs}
        if 16 in widths:
            ctx.edit.add_capability(Capability.StorageBuffer16BitAccess)
        if 8 in widths:
            ctx.edit.add_capability(Capability.StorageBuffer8BitAccess)
            extensions.append("SPV_KHR_8bit_storage")
        for operation in self._operations:
            if operation.name.startswith(_DOT_PRODUCTS):
                is_packed = bool(operation.literals)
                ctx.edit.add_capability(Capability.DotProduct)
                ctx.edit.add_capability(
                    Capability.DotProductInput4x8BitPacked if is_packed else Capability.DotProductInputAll
                )
                extensions.append("SPV_KHR_integer_dot_product")
        at = len(ctx.module.declared(Op.Capability))
        ctx.module.preamble[at:at] = [
            ctx.edit.new(Op.Extension, 0, *string_words(name)) for name in dict.fromkeys(extensions)
        ]
        entry = ctx.entry_points[0]
        ctx.edit.rewrite(entry, entry.opcode, *entry.operands, *self._interface)
        return write_module(ctx.module)


def _needs_version_1_4(operation: Operation) -> bool:
    if operation.name == "Select":
        return bool(operation.type.parts) and not operation.operands[0].type.parts
    is_spec_conversion = operation.name == "UConvert" and is_global(operation)
    return is_spec_conversion or not _WRAP_DECORATIONS.isdisjoint(operation.decorations)


def isolate(expressions: Sequence[Expression]) -> Isolated:
    builder = _Builder(expressions)
    spans = [builder.add(expression) for expression in expressions]
    spirv, given, made = builder.finish(), builder.given, builder.made
    word, scalars = elements.scalars("UINT", 32), {piece.scalar for piece in builder.outputs}
    only = scalars.pop()
    # An expectation of a float has a tolerance, which needs the buffer to hold floats.
    element = elements.scalars("SFLOAT", only.width) if only.kind == "float" and not scalars else word
    buffers = {GIVEN: Buffer(bytes(given.row) * builder.rows, word)} if given.variable else {}
    buffers[MADE] = Buffer(bytes(made.stride * builder.rows), element)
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
