"""Writes a new module's words from front to back. The editor would keep analyses that nobody asks for."""

import contextlib
import struct
from collections.abc import Iterator, Sequence

from fuzzcore.analysis.index import GLSL
from fuzzcore.expressions import operations
from fuzzcore.expressions.features import BY_DECORATION, Habits, features_of, type_features, variable_features
from fuzzcore.expressions.operations import Fact, Operation
from fuzzcore.expressions.types import UINT, WIDTH_CAPABILITIES, children, width_name
from fuzzcore.generator.features import BY_OPCODE
from fuzzcore.generator.layouts import LaidOut
from fuzzcore.interpreter.float_controls import mode_and_width, name_of
from fuzzcore.interpreter.values import Value
from fuzzcore.rng import Rng
from fuzzcore.spirv.binary import MAGIC
from fuzzcore.spirv.enums import Capability, Decoration, MemoryModel, Op, StorageClass
from fuzzcore.spirv.instruction import Id, string_words
from fuzzcore.spirv.opcodes import REPLICATING
from fuzzcore.spirv.types import Type

_LOGICAL, _PHYSICAL = 0, 5348


def _words(opcode: int, *operands: int) -> tuple[int, ...]:
    return ((len(operands) + 1) << 16 | opcode, *operands)


class _Function:
    def __init__(self, head: list[int], label: Id) -> None:
        self.head, self.label = head, label
        self.variables: list[int] = []
        self.prologue: list[int] = []
        self.body: list[int] = []


class Builder:
    """Instructions go to the end of the function that was begun last and is not yet ended."""

    def __init__(self, version: int, habits: Habits | None = None) -> None:
        """`habits` is told of each feature that is written, and so refuses those that it leaves out."""
        #: The minor version of SPIR-V.
        self.version = version
        self._habits = habits or Habits(Rng(0), {}, ())
        self._bound = 1
        self._capabilities: dict[int, None] = {Capability.Shader: None}
        self._extensions: dict[str, None] = {}
        self._float_controls: dict[int, None] = {}
        #: The functions of its other entry points, which are of the same stage.
        self.other_entries: list[Id] = []
        self._glsl = 0
        self._names: list[int] = []
        self._annotations: list[int] = []
        self._globals: list[int] = []
        self._finished: list[int] = []
        self._open: list[_Function] = []
        self._interface: list[Id] = []
        self._types: dict[Type, Id] = {}
        self._shared: dict[tuple[int, ...], Id] = {}
        self._numbers: dict[int, Id] = {}
        self._type_of: dict[Id, Type] = {}
        self._nulls: set[Id] = set()
        #: Both results of each instruction that stores its second, by an id that stands for their struct.
        self._pairs: dict[Id, tuple[Id, Id]] = {}

    def fresh(self, type_: Type | None = None) -> Id:
        """With the type of the value that it will be, if it will be one."""
        if type_:
            self._type_of[self._bound] = type_
        self._bound += 1
        return self._bound - 1

    def require(self, capability: int | None, extension: str = "", core_from: int = 99) -> None:
        if capability is not None:
            self._capabilities[capability] = None
        if extension and self.version < core_from:
            self._extensions[extension] = None

    def decorate(self, id_: Id, *decoration: int) -> None:
        if mode_and_width(decoration[0]):
            self.control_floats(decoration[0])
            return
        if decoration[0] in BY_DECORATION:
            self._habits.use(BY_DECORATION[decoration[0]])
        self._annotations += _words(Op.Decorate, id_, *decoration)

    def control_floats(self, control: int) -> None:
        """It holds for every entry point."""
        self.require(getattr(Capability, name_of(control)), "SPV_KHR_float_controls", core_from=4)
        self._float_controls[control] = None

    def decorate_member(self, id_: Id, member: int, *decoration: int) -> None:
        self._annotations += _words(Op.MemberDecorate, id_, member, *decoration)

    def name(self, id_: Id, text: str) -> None:
        self._names += _words(Op.Name, id_, *string_words(text))

    def bind(self, variable: Id, binding: int) -> None:
        self.decorate(variable, Decoration.DescriptorSet, 0)
        self.decorate(variable, Decoration.Binding, binding)

    # Types, constants and global variables

    def shared_type(self, opcode: int, *operands: int) -> Id:
        found = self._shared.get((opcode, *operands))
        if found is None:
            found = self._shared[opcode, *operands] = self.fresh()
            self._globals += _words(opcode, found, *operands)
        return found

    def type(self, type_: Type) -> Id:
        return self._types.get(type_) or self.declare_type(type_)

    def pointer(self, storage: int, pointee: Type) -> Id:
        return self.shared_type(Op.TypePointer, storage, self.type(pointee))

    def declare_type(self, type_: Type, id_: Id = 0) -> Id:
        """One that is new. Code may use an id from `fresh` before this."""
        opcode, operands = type_.opcode, [self.type(child) for child in children(type_)]
        if type_.is_pointer:
            self._types[type_] = self.pointer(type_.storage_class, type_.pointee)
            return self._types[type_]
        if type_.width:
            operands = [type_.width, int(type_.signed)] if type_.is_int else [type_.width]
            self.require(WIDTH_CAPABILITIES.get(width_name(type_)))
            self._habits.use(*type_features(type_))
        elif type_.is_array and not type_.count:
            opcode = Op.TypeRuntimeArray
        elif type_.is_array:
            operands.append(self.number(type_.count))
        elif type_.is_vector or type_.is_matrix:
            operands.append(type_.count)
        id_ = self._types[type_] = id_ or self.fresh()
        self._globals += _words(opcode, id_, *operands)
        if isinstance(type_, LaidOut):
            self._decorate_layout(id_, type_)
        return id_

    def _decorate_layout(self, id_: Id, type_: LaidOut) -> None:
        if type_.stride:
            self.decorate(id_, Decoration.ArrayStride, type_.stride)
        for n, (offset, matrix) in enumerate(zip(type_.offsets, type_.matrices, strict=True)):
            self.decorate_member(id_, n, Decoration.Offset, offset)
            if matrix:
                self.decorate_member(id_, n, Decoration.MatrixStride, matrix[0])
                self.decorate_member(id_, n, Decoration.RowMajor if matrix[1] else Decoration.ColMajor)

    def declare(self, opcode: int, type_: Type, *operands: int, id_: Id = 0) -> Id:
        """A new constant, though there may be one like it. Code may use an id from `fresh` before this."""
        type_id, id_ = self.type(type_), id_ or self.fresh(type_)
        if opcode in BY_OPCODE:
            self._habits.use(BY_OPCODE[opcode])
        if opcode == Op.SpecConstantOp:
            operation = operations.BY_OPCODE[False, operands[0]]
            self._habits.use(f"spec.{operation.name}")
            self._note(operation, type_, operands[1:])
        elif opcode == Op.ConstantNull:
            self._nulls.add(id_)
        elif opcode == Op.ConstantComposite and not self._nulls.isdisjoint(operands):
            self._habits.use("operand.null_component")
        opcode, operands = self._replicated(opcode, type_, operands)
        self._globals += _words(opcode, type_id, id_, *operands)
        return id_

    def _replicated(self, opcode: int, type_: Type, operands: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
        """The same instruction, or now and then its form for a composite whose parts are all one."""
        is_even = opcode in REPLICATING and operands == operands[:1] * type_.count
        if not (is_even and self._habits.roll("operand.replicated")):
            return opcode, operands
        self.require(Capability.ReplicatedCompositesEXT, "SPV_EXT_replicated_composites")
        return REPLICATING[opcode], operands[:1]

    def shared_constant(self, opcode: int, type_: Type, *operands: int) -> Id:
        key = (opcode, self.type(type_), *operands)
        found = self._shared.get(key)
        if found is None:
            found = self._shared[key] = self.declare(opcode, type_, *operands)
        return found

    def constant(self, type_: Type, value: Value) -> Id:
        if type_.is_bool:
            return self.shared_constant(Op.ConstantTrue if value else Op.ConstantFalse, type_)
        if type_.is_scalar:
            return self.shared_constant(Op.Constant, type_, *type_.encode(value))
        parts = [self.constant(type_.component(n), part) for n, part in enumerate(value)]
        return self.shared_constant(Op.ConstantComposite, type_, *parts)

    def number(self, value: int) -> Id:
        """An unsigned constant of 32 bits."""
        found = self._numbers.get(value)
        if found is None:
            found = self._numbers[value] = self.constant(UINT, value)
        return found

    def global_variable(self, storage: int, pointee: Id, *initializer: Id, id_: Id = 0) -> Id:
        """Code may use an id from `fresh` before its variable, or the variable's type, is declared."""
        pointer, id_ = self.shared_type(Op.TypePointer, storage, pointee), id_ or self.fresh()
        self._globals += _words(Op.Variable, pointer, id_, storage, *initializer)
        if self.version >= 4 or storage in (StorageClass.Input, StorageClass.Output):
            self._interface.append(id_)
        return id_

    def untyped_pointer(self, storage: int) -> Id:
        self.require(Capability.UntypedPointersKHR, "SPV_KHR_untyped_pointers")
        return self.shared_type(Op.TypeUntypedPointerKHR, storage)

    def untyped_variable(self, storage: int, contents: Id, id_: Id) -> None:
        self._globals += _words(Op.UntypedVariableKHR, self.untyped_pointer(storage), id_, storage, contents)
        self._interface += [id_] * (self.version >= 4)

    # Functions

    def begin_function(self, result: Type, given: Sequence[Type], control: int = 0) -> tuple[Id, list[Id]]:
        """Takes the parameters' types. Gives the ids of the function and of its parameters."""
        id_, ids, returned = self.fresh(), list(map(self.fresh, given)), self.type(result)
        parameters = list(map(self.type, given))
        signature = self.shared_type(Op.TypeFunction, returned, *parameters)
        head, label = [*_words(Op.Function, returned, id_, control, signature)], self.fresh()
        for type_id, parameter in zip(parameters, ids, strict=True):
            head += _words(Op.FunctionParameter, type_id, parameter)
        self._open.append(_Function([*head, *_words(Op.Label, label)], label))
        return id_, ids

    def end_function(self) -> None:
        done = self._open.pop()
        self._finished += (*done.head, *done.variables, *done.prologue, *done.body, *_words(Op.FunctionEnd))

    def own_variable(self, storage: int, type_: Type, *initializer: Id) -> Id:
        """A private or a workgroup one."""
        self._habits.use(*variable_features(type_))
        return self.global_variable(storage, self.type(type_), *initializer)

    def local_variable(self, type_: Type, *initializer: Id) -> Id:
        self._habits.use(*variable_features(type_))
        return self.unnamed_variable(type_, *initializer)

    def unnamed_variable(self, type_: Type, *initializer: Id) -> Id:
        """A local one that counts as no feature, since the program cannot do without it."""
        pointer, id_ = self.pointer(StorageClass.Function, type_), self.fresh()
        self._open[-1].variables += _words(Op.Variable, pointer, id_, StorageClass.Function, *initializer)
        return id_

    def do_first(self, opcode: int, *operands: int) -> None:
        """At the start of the entry point, which is the function that was begun first."""
        self._open[0].prologue += _words(opcode, *operands)

    @contextlib.contextmanager
    def in_prologue(self) -> Iterator[None]:
        """What is emitted meanwhile goes to the start of the current function, and so dominates all of it."""
        function = self._open[-1]
        body, function.body = function.body, function.prologue
        try:
            yield
        finally:
            function.body = body

    @property
    def length(self) -> int:
        """Of the current function's body so far, in words."""
        return len(self._open[-1].body)

    @property
    def label(self) -> Id:
        """Of the block that is being written."""
        return self._open[-1].label

    def begin_block(self, label: Id) -> None:
        self._open[-1].label = label
        self.do(Op.Label, label)

    def do(self, opcode: int, *operands: int) -> None:
        """An instruction with no result."""
        self._open[-1].body += ((len(operands) + 1) << 16 | opcode, *operands)

    def emit_typed(self, opcode: int, type_id: Id, *operands: int) -> Id:
        id_ = self._bound
        self._bound += 1
        self._open[-1].body += ((len(operands) + 3) << 16 | opcode, type_id, id_, *operands)
        return id_

    def emit(self, opcode: int, type_: Type, *operands: int) -> Id:
        if operation := operations.BY_OPCODE.get((False, opcode)):
            self._note(operation, type_, operands)
        elif opcode in BY_OPCODE:
            self._habits.use(BY_OPCODE[opcode])
        if opcode == Op.CompositeConstruct:
            opcode, operands = self._replicated(opcode, type_, operands)
        id_ = self.emit_typed(opcode, self._types.get(type_) or self.declare_type(type_), *operands)
        self._type_of[id_] = type_
        return id_

    def emit_glsl(self, opcode: int, type_: Type, *operands: int) -> Id:
        if operation := operations.BY_OPCODE.get((True, opcode)):
            self._note(operation, type_, operands)
        self._glsl = self._glsl or self.fresh()
        return self.emit(Op.ExtInst, type_, self._glsl, opcode, *operands)

    def _note(self, operation: Operation, type_: Type, words: Sequence[int]) -> None:
        """An operation that has literals has a feature by its first operand alone."""
        has_literals = not operation.facts.isdisjoint((Fact.MOVES, Fact.STORES_SECOND))
        operands = words[:1] if has_literals else words[:2] if operation.family == "dot" else words
        self._habits.use(*features_of(operation, type_, tuple([self._type_of[id_] for id_ in operands])))

    def compute(self, operation: Operation, type_: Type, words: Sequence[int]) -> Id:
        if words[0] in self._pairs:
            return self._pairs[words[0]][words[1]]
        if Fact.STORES_SECOND in operation.facts:
            first, second = type_.members
            id_ = self.emit_glsl(operation.opcode, first, *words, variable := self.local_variable(second))
            self._pairs[pair := self.fresh()] = (id_, self.emit(Op.Load, second, variable))
            return pair
        if operation.family == "dot":
            self._require_dot_product(self._type_of[words[0]])
        if Fact.MOVES in operation.facts:
            self._habits.use(*filter(self._habits.allows, type_features(self._type_of[words[0]])))
        return (self.emit_glsl if operation.is_glsl else self.emit)(operation.opcode, type_, *words)

    def _require_dot_product(self, operand: Type) -> None:
        self.require(Capability.DotProduct, "SPV_KHR_integer_dot_product", core_from=6)
        if operand.is_scalar:
            self.require(Capability.DotProductInput4x8BitPacked)
        elif (operand.count, operand.scalar.width) == (4, 8):
            self.require(Capability.DotProductInput4x8Bit)
        else:
            self.require(Capability.DotProductInputAll)

    def open_phi(self, type_: Type, value: Id, label: Id) -> tuple[Id, int]:
        """For a loop's header. Gives its id, and the place of its back edge for `close_phi`."""
        return self.emit(Op.Phi, type_, value, label, 0, 0), len(self._open[-1].body) - 2

    def close_phi(self, place: int, value: Id) -> None:
        """The current block is the one that branches back."""
        self._open[-1].body[place : place + 2] = (value, self.label)

    def finish(self, model: int, entry: Id, modes: Sequence[Sequence[int]] = ()) -> bytes:
        words = [MAGIC, 0x10000 | self.version << 8, 0, self._bound, 0]
        for capability in self._capabilities:
            words += _words(Op.Capability, capability)
        for extension in self._extensions:
            words += _words(Op.Extension, *string_words(extension))
        if self._glsl:
            words += _words(Op.ExtInstImport, self._glsl, *string_words(GLSL))
        is_physical = Capability.PhysicalStorageBufferAddresses in self._capabilities
        words += _words(Op.MemoryModel, _PHYSICAL if is_physical else _LOGICAL, MemoryModel.GLSL450)
        entries = {entry: "main"} | {id_: f"other{n}" for n, id_ in enumerate(self.other_entries, 1)}
        for id_, name in entries.items():
            words += _words(Op.EntryPoint, model, id_, *string_words(name), *self._interface)
        for mode in (*modes, *filter(None, map(mode_and_width, self._float_controls))):
            words += (word for id_ in entries for word in _words(Op.ExecutionMode, id_, *mode))
        words += (*self._names, *self._annotations, *self._globals, *self._finished)
        return struct.pack(f"<{len(words)}I", *words)
