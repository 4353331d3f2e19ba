"""Definitions, uses, types and constants of a module. The editor keeps them current."""

from bisect import bisect_left
from collections.abc import Collection, Iterator
from operator import attrgetter

from fuzzcore.analysis.type_table import TypeTable
from fuzzcore.spirv import debug_info
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.grammar import implied_capabilities
from fuzzcore.spirv.instruction import Id, Instruction, Place
from fuzzcore.spirv.module import Block, Function, Module
from fuzzcore.spirv.opcodes import ANNOTATIONS, BRANCHES, CONSTANTS, EXTENDED, LINES, TYPES
from fuzzcore.spirv.types import Type

#: The room between the `order` of neighbours, so that most insertions renumber nothing.
ORDER_GAP = 1 << 40
GLSL = "GLSL.std.450"
_DEBUG_SETS = ("NonSemantic.", "OpenCL.DebugInfo", "DebugInfo")
_SHARED = TYPES | CONSTANTS | {Op.Undef}
_ORDER = attrgetter("order")
_NO_USERS: Collection[Instruction] = ()


class Index:
    """Dictionaries stand in for sets throughout, because their order is the same in every process."""

    def __init__(self, module: Module) -> None:
        self.module = module
        self.version = module.version
        self.capabilities = implied_capabilities(i.operands[0] for i in module.declared(Op.Capability))
        self.entry_points = module.declared(Op.EntryPoint)
        self.types = TypeTable(module.version, self.capabilities)
        self.functions: dict[Id, Function] = {function.id: function for function in module.functions}
        #: The function that each parameter belongs to.
        self.parameter_of: dict[Id, Function] = {}
        self.instruction_sets: dict[Id, str] = {}
        self.places: dict[Place, Instruction] = {}
        #: The instruction at a place, or with a result id. None if there is none, or none any more.
        self.definition = self.places.get
        #: Undecorated types, constants and undefs by (opcode, type, operands), so that they can be reused.
        self.declarations: dict[tuple[int, Id, tuple[int, ...]], list[Id]] = {}
        self._users: dict[Id, dict[Instruction, None]] = {}
        self._annotations: dict[Id, list[Instruction]] = {}
        #: The answers of `decoration`, for the ids that it was asked about since an annotation last changed.
        self._decorated: dict[Id, dict[tuple[int, int | None], tuple[int, ...]]] = {}
        self._by_opcode: dict[int, dict[Instruction, None]] = {}
        self._by_type: dict[Id, list[Instruction]] = {}
        self._index_original()

    def _index_original(self) -> None:
        unnamed = 0
        for instruction in self.module:
            if instruction.block is not None:
                if not instruction.result:
                    instruction.place = f"0.{unnamed}"
                    unnamed += 1
                instruction.origin = instruction.place
            self.register(instruction)
        for function in self.module.functions:
            self.parameter_of.update((parameter.result, function) for parameter in function.parameters)
            for block in function.blocks:
                renumber(block)

    # For the editor

    def register(self, instruction: Instruction) -> None:
        opcode, operands = instruction.opcode, instruction.operands
        if instruction.place:
            self.places[instruction.place] = instruction
        self.add_uses(instruction)
        if instruction.type_id and opcode != Op.Function:
            self._by_type.setdefault(instruction.type_id, []).append(instruction)
        if instruction.block is not None:
            return
        result = instruction.result
        if opcode in TYPES:
            decorations = {decoration for _, decoration, _ in self._decorations(result)}
            self.types.add(instruction, decorations, self.integer)
        elif opcode == Op.TypeForwardPointer:
            self.types.announce_pointer(operands[0])
        elif opcode == Op.ExtInstImport:
            self.instruction_sets[result] = instruction.string(0)
        if opcode in _SHARED and result not in self._annotations:
            self.declarations.setdefault((opcode, instruction.type_id, operands), []).append(result)

    def unregister(self, instruction: Instruction) -> None:
        """Types and constants are never removed, so their tables need no undoing."""
        if self.places.get(instruction.place) is instruction:
            del self.places[instruction.place]
        self.drop_uses(instruction)
        if instruction.type_id and instruction.opcode != Op.Function:
            self._by_type[instruction.type_id].remove(instruction)

    def add_uses(self, instruction: Instruction) -> None:
        users, operands = self._users, instruction.operands
        for slot in instruction.id_slots:
            known = users.get(operands[slot])
            if known is None:
                users[operands[slot]] = {instruction: None}
            else:
                known[instruction] = None
        if instruction.block is not None:
            self._by_opcode.setdefault(instruction.opcode, {})[instruction] = None
        elif instruction.opcode in ANNOTATIONS:
            self._decorated.clear()
            for target in _annotated(instruction):
                self._annotations.setdefault(target, []).append(instruction)

    def drop_uses(self, instruction: Instruction) -> None:
        operands = instruction.operands
        for slot in instruction.id_slots:
            self._users[operands[slot]].pop(instruction, None)
        if instruction.block is not None:
            del self._by_opcode[instruction.opcode][instruction]
        elif instruction.opcode in ANNOTATIONS:
            self._decorated.clear()
            for target in _annotated(instruction):
                self._annotations[target].remove(instruction)

    # Definitions and uses

    def in_body(self, place: Place) -> Instruction | None:
        """The instruction at a place, if it is in a block and is not its label."""
        found = self.places.get(place)
        return found if found is not None and found.block and found.opcode != Op.Label else None

    def block(self, label: Id) -> Block | None:
        found = self.places.get(label)
        return found.block if found is not None and found.opcode == Op.Label else None

    def block_at(self, label: Id) -> Block:
        """`block`, for a label that an instruction of the module names."""
        return self.places[label].owner

    def users(self, id_: Id) -> Collection[Instruction]:
        """Whatever has the id as an operand, names and decorations too. Copy it before editing."""
        return self._users.get(id_, _NO_USERS)

    def uses(self, id_: Id) -> list[tuple[Instruction, int]]:
        """Each use in a block, as the user and the operand's slot."""
        return [
            (user, slot)
            for user in self.users(id_)
            if user.block is not None
            for slot in user.id_slots
            if user.operands[slot] == id_
        ]

    def instructions(self, *opcodes: int) -> list[Instruction]:
        """The instructions in blocks that have one of these opcodes; with none given, all but labels."""
        found: list[Instruction] = []
        for opcode in sorted(opcodes):
            found += self._by_opcode.get(opcode, ())
        if not opcodes:
            for function in self.module.functions:
                found += function.body()
        return found

    def count(self, opcode: int) -> int:
        """Of those in blocks."""
        return len(self._by_opcode.get(opcode, ()))

    def blocks(self) -> list[Block]:
        return [block for function in self.module.functions for block in function.blocks]

    def values_of_type(self, type_id: Id) -> list[Instruction]:
        """Anywhere in the module. Do not change the list."""
        return self._by_type.get(type_id, [])

    def successors(self, block: Block) -> list[Block]:
        """Each once, however often the terminator names it."""
        places, end = self.places, block.instructions[-1]
        if end.opcode == Op.Branch:
            return [places[end.operands[0]].owner]
        if end.opcode == Op.BranchConditional:
            first, second = places[end.operands[1]].owner, places[end.operands[2]].owner
            return [first] if first is second else [first, second]
        return [places[label].owner for label in dict.fromkeys(end.targets)]

    def predecessors(self, block: Block) -> list[Block]:
        """Each once. Unreachable ones count, as they do in a phi."""
        return [user.owner for user in self.users(block.id) if user.opcode in BRANCHES]

    # Types and constants

    def type_of(self, id_: Id) -> Type:
        """The type of a value that exists."""
        return self.types[self.places[id_].type_id]

    def held_by(self, variable: Instruction) -> Type:
        """The type of a variable's contents, which an untyped one names itself."""
        is_named = variable.opcode == Op.UntypedVariableKHR and len(variable.operands) > 1
        return self.types[variable.operands[1]] if is_named else self.types[variable.type_id].pointee

    def value(self, id_: Id) -> Instruction | None:
        """The definition of an id that has a value: not a type, a label, a function or a void result."""
        found = self.places.get(id_)
        if found is None or not found.type_id or found.opcode == Op.Function:
            return None
        return None if self.types[found.type_id].is_void else found

    def constant(self, id_: Id) -> int | float | None:
        """The value of a scalar constant; a bool for a boolean. None for anything else."""
        found = self.places.get(id_)
        if found is None or found.opcode not in CONSTANTS:
            return None
        type_ = self.types[found.type_id]
        if type_.is_bool:
            return found.opcode == Op.ConstantTrue
        return type_.decode(found.operands) if type_.is_int or (type_.is_float and type_.is_plain) else None

    def integer(self, id_: Id) -> int | None:
        """The value of an integer constant, or None."""
        found = self.constant(id_)
        return found if type(found) is int else None

    # Decorations and extended instructions

    def annotations(self, id_: Id) -> list[Instruction]:
        """The instructions that decorate an id, with those of its decoration groups in their place."""
        found: list[Instruction] = []
        for annotation in self._annotations.get(id_, ()):
            if annotation.opcode == Op.GroupDecorate:
                found += self._annotations.get(annotation.operands[0], ())
            else:
                found.append(annotation)
        return found

    def _decorations(self, id_: Id) -> Iterator[tuple[int | None, int, tuple[int, ...]]]:
        for annotation in self.annotations(id_):
            words = annotation.operands
            if annotation.opcode in (Op.Decorate, Op.DecorateId, Op.DecorateString):
                yield None, words[1], words[2:]
            elif annotation.opcode != Op.GroupMemberDecorate:
                yield words[1], words[2], words[3:]
            else:
                for target, member in zip(words[1::2], words[2::2], strict=True):
                    if target == id_:
                        yield from ((member, kind, rest) for _, kind, rest in self._decorations(words[0]))

    def decoration(self, id_: Id, kind: int, member: int | None = None) -> tuple[int, ...] | None:
        """The parameters of a decoration on an id or on a struct's member, or None if it is not there."""
        if id_ not in self._annotations:
            return None
        if id_ not in self._decorated:
            found = list(self._decorations(id_))[::-1]
            self._decorated[id_] = {(decoration, on): parameters for on, decoration, parameters in found}
        return self._decorated[id_].get((kind, member))

    def is_decorated(self, id_: Id, *kinds: int) -> bool:
        """Whether the id, or any member of it, has one of the decorations."""
        return id_ in self._annotations and any(found in kinds for _, found, _ in self._decorations(id_))

    def glsl_opcode(self, instruction: Instruction) -> int:
        """The instruction's number in GLSL.std.450, or 0."""
        if instruction.opcode == Op.ExtInst and self.instruction_sets[instruction.instruction_set] == GLSL:
            return instruction.extended_opcode
        return 0

    def debug_opcode(self, instruction: Instruction) -> int:
        """The instruction's number in NonSemantic.Shader.DebugInfo, or 0."""
        name = self.instruction_sets[instruction.instruction_set] if instruction.opcode in EXTENDED else ""
        return instruction.extended_opcode if name.startswith(debug_info.ANY_VERSION) else 0

    def is_debug(self, instruction: Instruction) -> bool:
        """A line or a non-semantic instruction. These may sit among phis and variables."""
        if instruction.opcode in EXTENDED:
            return self.instruction_sets[instruction.instruction_set].startswith(_DEBUG_SETS)
        return instruction.opcode in LINES


def index_in_block(instruction: Instruction) -> int:
    return bisect_left(instruction.owner.instructions, instruction.order, key=_ORDER)


def renumber(block: Block) -> None:
    for number, instruction in enumerate(block.instructions, 1):
        instruction.order = number * ORDER_GAP


def _annotated(annotation: Instruction) -> list[Id]:
    ids = annotation.ids
    return ids[1:] if annotation.opcode in (Op.GroupDecorate, Op.GroupMemberDecorate) else ids[:1]
