"""The instructions that one invocation ran, with their values and with what each of them read."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from fuzzcore.analysis.flow import Flow
from fuzzcore.expressions.types import (
    Bits,
    bits_of,
)
from fuzzcore.interpreter.pointers import Address, Local, part_at
from fuzzcore.interpreter.site import Site
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.grammar import opcodes_in
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.opcodes import (
    ATOMICS,
    CONSTANTS,
    DERIVES_POINTER,
    RETURNS,
    UNTYPED_CHAINS,
    VARIABLES,
    WRITES,
)
from fuzzcore.spirv.types import Type

_DIVERGENT = ATOMICS | opcodes_in("Non-Uniform", "Derivative")
_COMPUTED = opcodes_in("Arithmetic", "Bit", "Relational_and_Logical", "Conversion", "Composite")
_CONSTANTS = CONSTANTS | {Op.ConstantCompositeReplicateEXT}
_DERIVES_POINTER = DERIVES_POINTER | UNTYPED_CHAINS
_STORES_SEEN = 256
#: A site, its result, the values of its first two ids, and the block that ran before this one.
Event = tuple[Site, Value, Value, Value, Id]


@dataclass(eq=False)
class Node:
    """One run of one instruction."""

    instruction: Instruction
    index: Flow
    value: Value
    #: Everything that it read. For an instruction that `is_computed`, its operands in order.
    sources: list["Node"] = field(default_factory=list)
    #: Whether it is a function of its operands' values alone.
    is_computed: bool = False
    #: What a load, a phi, a parameter or a call hands on, and which part of that.
    same_as: "Node | None" = None
    path: tuple[int, ...] = ()
    #: Of a load or a store: the `Local` or the `Address`.
    pointer: Value = None
    is_constant: bool = False
    is_varying: bool = False
    #: The last branch with a condition that ran before it.
    branch: "Node | None" = None

    @property
    def bits(self) -> Bits:
        return bits_of(self.index.type_of(self.instruction.result), self.value)


def ancestors(roots: Iterable[Node], with_branches: bool = False) -> list[Node]:
    """The roots and all that they read, the nearest first."""
    found = dict.fromkeys(roots)
    listed = list(found)
    for node in listed:
        for source in (*node.sources, node.branch if with_branches else None):
            if source is not None and source not in found:
                found[source] = None
                listed.append(source)
    return listed


def is_data(index: Flow, type_id: Id) -> bool:
    """Whether it is a type of a few numbers, and so can be that of an expression."""
    type_ = index.types.get(type_id)
    return type_ is not None and (type_.scalar.is_scalar or (type_.size <= 64 and _holds_numbers(type_)))


def _holds_numbers(type_: Type) -> bool:
    if not (type_.is_composite and type_.count):
        return type_.is_scalar
    return all(map(_holds_numbers, type_.members or (type_.element,)))


class Graph:
    """Of one invocation. What it reads of another's stores is like any other input."""

    def __init__(self, events: list[Event]) -> None:
        self._program = events[0][0].program
        self._index = self._program.index
        self._nodes: dict[Id, Node] = {}
        self._stores: dict[int, list[tuple[Node, Node | None]]] = {}
        self._calls: list[Instruction] = []
        self._branch: Node | None = None
        self.writes: list[Node] = []
        self.branches: list[Node] = []
        phis: dict[Id, Node] = {}
        for site, value, first, second, came_from in events:
            instruction = site.instruction
            if instruction.opcode == Op.Phi:
                # The phis of a block all read before any of them writes.
                source = self._node(instruction.incoming[came_from])
                phis[instruction.result] = self._add(instruction, value, [source], source)
                continue
            if phis:
                self._nodes |= phis
                phis = {}
            self._step(site, value, first, second)

    def _add(
        self, instruction: Instruction, value: Value, sources: list[Node], same_as: Node | None = None
    ) -> Node:
        node = Node(instruction, self._index, value, sources, same_as=same_as, branch=self._branch)
        node.is_varying = instruction.opcode in _DIVERGENT or any(source.is_varying for source in sources)
        node.is_constant = same_as is not None and same_as.is_constant
        return node

    def _computed(self, node: Node) -> Node:
        types = (source.instruction.type_id for source in (node, *node.sources))
        node.is_computed = all(is_data(self._index, type_id) for type_id in types)
        node.is_constant = node.is_computed and all(source.is_constant for source in node.sources)
        return node

    def _node(self, id_: Id) -> Node:
        if id_ not in self._nodes:
            definition = self._index.places[id_]
            node = self._nodes[id_] = Node(definition, self._index, self._program.constants[id_])
            if definition.opcode in (Op.SpecConstantOp, Op.SpecConstantComposite, Op.ConstantComposite):
                node.sources = [self._node(operand) for operand in definition.ids]
                self._computed(node)
            node.is_constant = definition.opcode in _CONSTANTS
            node.is_varying = (
                definition.opcode in VARIABLES and definition.storage_class == StorageClass.Input
            )
        return self._nodes[id_]

    def _step(self, site: Site, value: Value, first: Value, second: Value) -> None:
        instruction, opcode = site.instruction, site.instruction.opcode
        if opcode in (Op.BranchConditional, Op.Switch):
            self._branch = self._add(instruction, None, [self._node(instruction.condition)])
            self.branches.append(self._branch)
        elif opcode == Op.FunctionCall:
            self._calls.append(instruction)
            parameters = self._index.functions[instruction.callee].parameters
            for parameter, argument in zip(parameters, map(self._node, instruction.arguments), strict=True):
                self._nodes[parameter.result] = self._add(parameter, argument.value, [argument], argument)
        elif opcode in RETURNS and self._calls:
            call = self._calls.pop()
            if opcode == Op.ReturnValue:
                returned = self._node(instruction.returned)
                self._nodes[call.result] = self._add(call, returned.value, [returned], returned)
        elif instruction.result or opcode in WRITES:
            node = self._add(
                instruction, value, [self._node(id_) for id_ in site.arguments[opcode in UNTYPED_CHAINS :]]
            )
            self._nodes[instruction.result] = node
            if opcode == Op.CopyLogical:
                node.same_as, node.is_constant = node.sources[0], node.sources[0].is_constant
            elif opcode in _COMPUTED or self._index.glsl_opcode(instruction):
                self._computed(node)
            elif opcode in (Op.Load, Op.CopyMemory) or opcode in ATOMICS:
                self._read(node, second if opcode == Op.CopyMemory else first)
            elif opcode == Op.Variable and instruction.initializer:
                self._write(node, value, node.sources[0])
            if opcode in WRITES:
                self.writes.append(node)
                self._write(node, first, node.sources[1] if opcode == Op.Store else None)

    def _write(self, node: Node, pointer: Value, stored: Node | None) -> None:
        node.pointer = pointer
        if isinstance(pointer, Local | Address):
            self._stores.setdefault(_memory_of(pointer), []).append((node, stored))

    def _read(self, node: Node, pointer: Value) -> None:
        """Looks back through the stores, until one that covers all of it."""
        node.pointer, is_whole = pointer, node.instruction.opcode == Op.Load
        if not isinstance(pointer, Local | Address):
            return
        for store, stored in self._stores.get(_memory_of(pointer), [])[:-_STORES_SEEN:-1]:
            path = _path_within(pointer, store.pointer)
            if path is None and not _may_overlap(pointer, store.pointer):
                continue
            node.sources.append(store)
            node.is_varying |= store.is_varying
            if path is not None:
                if is_whole and stored and is_data(self._index, stored.instruction.type_id):
                    is_same = isinstance(pointer, Local) or repr(stored.value) == repr(node.value)
                    if is_same:
                        node.same_as, node.path, node.is_constant = stored, path, stored.is_constant
                return
            is_whole = False
        variable = variable_of(node.sources[0]).instruction
        if (
            is_whole
            and isinstance(pointer, Local)
            and variable.opcode == Op.Variable
            and variable.initializer
        ):
            if repr(part_at(self._node(variable.initializer).value, pointer.path)) == repr(node.value):
                node.same_as, node.path = self._node(variable.initializer), pointer.path
                node.is_constant = node.same_as.is_constant


def _memory_of(pointer: Local | Address) -> int:
    return id(pointer.cell) if isinstance(pointer, Local) else id(pointer.region.storage)


def bytes_of(address: Address) -> range:
    """No layout is known here, so that of a composite other than a vector is taken to be wide."""
    type_ = address.type
    if type_.is_scalar_or_vector and address.region.has_layout and not address.matrix:
        return range(address.offset, address.offset + type_.size * (type_.scalar.width // 8 or 4))
    return range(address.offset, address.offset + type_.size * (32 if type_.is_composite else 1))


def _path_within(inner: Value, outer: Value) -> tuple[int, ...] | None:
    if isinstance(inner, Local):
        return inner.path[len(outer.path) :] if inner.path[: len(outer.path)] == outer.path else None
    return () if (inner.offset, inner.type) == (outer.offset, outer.type) else None


def _may_overlap(one: Value, other: Value) -> bool:
    if isinstance(one, Local):
        return _path_within(other, one) is not None
    ours, theirs = bytes_of(one), bytes_of(other)
    return ours.start < theirs.stop and theirs.start < ours.stop


def variable_of(pointer: Node) -> Node:
    """As far back as it can be followed."""
    while pointer.same_as or pointer.instruction.opcode in _DERIVES_POINTER:
        pointer = pointer.same_as or pointer.sources[0]
    return pointer
