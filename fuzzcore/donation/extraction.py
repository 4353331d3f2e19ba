"""Turns the functions of any module into code that any other module can take.

The code is SPIR-V 1.0 for no stage in particular. What cannot be carried over, such as an image, an atomic
or a derivative, leaves a constant, and ways to end the invocation become returns.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fuzzcore.analysis.effects import is_pure
from fuzzcore.analysis.index import Index
from fuzzcore.donation.code import GLSL_ID, Code, write_code
from fuzzcore.donation.declarations import Declarations
from fuzzcore.errors import InputError
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Capability, Op, StorageClass
from fuzzcore.spirv.grammar import id_slots
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Function
from fuzzcore.spirv.opcodes import ACCESS_CHAINS, MERGES, TERMINATORS
from fuzzcore.spirv.types import Type

#: A function with more instructions, debug ones aside, is not offered.
LARGEST_FUNCTION = 1000
#: The hints of a merge instruction that promise nothing and that every version has.
_PLAIN_HINTS = 0b11


class Offer(NamedTuple):
    code: Code
    #: The id in the code of each function that it calls, and of each global, by the donor's id.
    callees: Mapping[Id, Id]
    variables: Mapping[Id, Id]


@functools.lru_cache(maxsize=2048)
def offers(donor: bytes, capabilities: frozenset[int]) -> Mapping[Id, Offer]:
    """A donor's functions by their ids, for a module with these of the `WIDTH_CAPABILITIES`.

    Empty for a donor that is no shader, or that uses an opcode which the grammar lacks.
    """
    try:
        index = Index(read_module(donor))
    except InputError:
        return {}
    if Capability.Shader not in index.capabilities:
        return {}
    return {
        function.id: _Extraction(index, function, capabilities).offer()
        for function in index.module.functions
        if 0 < sum(not index.is_debug(instruction) for instruction in function.body()) <= LARGEST_FUNCTION
    }


class _Extraction:
    """Every plain value of a type that comes along is defined in the code. A pointer may be missing."""

    def __init__(self, donor: Index, function: Function, capabilities: frozenset[int]) -> None:
        self._donor = donor
        self._function = function
        self._declarations = Declarations(donor, capabilities)
        self._ctx = self._declarations.ctx
        self._ids: dict[Id, Id] = {}
        self._pointers: dict[Id, Id] = {}
        self._callees: dict[Id, Id] = {}
        self._heads: list[Instruction] = []
        self._body: list[Instruction] = []

    def offer(self) -> Offer:
        function = self._function
        self._body.append(self._definition(function, self._id(function.id)))
        for parameter, type_ in self._parameters(function).items():
            self._define(parameter, Op.FunctionParameter, type_)
        for block in function.blocks:
            self._body.append(Instruction(Op.Label, 0, self._id(block.id), (), ()))
            for instruction in block.instructions:
                self._carry(instruction)
        self._add(Op.FunctionEnd)
        code = write_code([*self._ctx.module.globals, *self._heads, *self._body])
        return Offer(code, self._callees, self._declarations.variables)

    # Ids and values

    def _id(self, old: Id) -> Id:
        if old not in self._ids:
            self._ids[old] = self._ctx.fresh()
        return self._ids[old]

    def _value(self, old: Id) -> Id:
        """0 for anything but a plain value that comes along."""
        definition = self._donor.places[old]
        type_ = self._declarations.plain(definition.type_id)
        if type_ is None:
            return 0
        if definition.block is None and definition.opcode != Op.FunctionParameter:
            return self._declarations.constant(definition, type_)
        return self._id(old)

    def _pointer(self, old: Id) -> Id:
        """0 for one that does not come along."""
        definition = self._donor.places[old]
        if definition.opcode == Op.Variable and definition.block is None:
            type_ = self._declarations.type(definition.type_id)
            return self._declarations.global_variable(definition, type_) if type_ else 0
        return self._pointers.get(old, 0)

    def _type_of(self, old: Id) -> Type:
        """Of a value or a pointer that comes along."""
        found = self._declarations.type(self._donor.places[old].type_id)
        assert found is not None, old
        return found

    def _add(self, opcode: int, *operands: int, type_id: Id = 0, result: Id = 0) -> Id:
        self._body.append(Instruction(opcode, type_id, result, operands, id_slots(opcode, operands)))
        return result

    def _define(self, old: Instruction, opcode: int, type_: Type, *operands: int) -> bool:
        self._add(opcode, *operands, type_id=type_.id, result=self._id(old.result))
        if type_.is_pointer:
            self._pointers[old.result] = self._id(old.result)
        return True

    # Functions

    def _parameters(self, function: Function) -> dict[Instruction, Type]:
        return {p: type_ for p in function.parameters if (type_ := self._declarations.type(p.type_id))}

    def _returns(self, function: Function) -> Type:
        return self._declarations.plain(function.return_type) or self._ctx.declare.void_type()

    def _definition(self, function: Function, result: Id) -> Instruction:
        returns = self._returns(function)
        signature = self._ctx.declare.function_type(returns, list(self._parameters(function).values()))
        return self._ctx.edit.new(Op.Function, returns.id, 0, signature.id, result=result)

    def _call(self, call: Instruction) -> bool:
        callee = self._donor.functions[call.callee]
        kept, arguments = self._parameters(callee), []
        for parameter, argument in zip(callee.parameters, call.arguments, strict=True):
            if parameter not in kept:
                continue
            if not kept[parameter].is_pointer:
                arguments.append(self._value(argument))
            elif self._donor.places[argument].opcode in (Op.Variable, Op.FunctionParameter):
                arguments.append(self._pointer(argument))
            else:
                return False
        if callee.id not in self._callees:
            self._callees[callee.id] = self._id(callee.id)
            self._heads += [
                self._definition(callee, self._id(callee.id)),
                self._ctx.edit.new(Op.FunctionEnd, 0),
            ]
        return self._define(call, Op.FunctionCall, self._returns(callee), self._id(callee.id), *arguments)

    # Instructions. Those that say False leave a constant, if they have a value.

    def _carry(self, old: Instruction) -> None:
        opcode = old.opcode
        type_ = self._declarations.type(old.type_id) if old.type_id else None
        if opcode in TERMINATORS:
            self._terminator(old)
        elif opcode in MERGES:
            labels = old.operands[: 1 + (opcode == Op.LoopMerge)]
            self._add(opcode, *map(self._id, labels), old.operands[len(labels)] & _PLAIN_HINTS)
        elif opcode in (Op.Store, Op.CopyMemory):
            target = self._pointer(old.pointer)
            source = self._value(old.stored) if opcode == Op.Store else self._pointer(old.source)
            if target and source:
                self._add(opcode, target, source)
        elif opcode == Op.FunctionCall and self._call(old):
            pass
        elif type_ is not None and type_.is_pointer:
            self._derive_pointer(old, type_)
        elif type_ is not None and not self._compute(old, type_):
            self._define(old, Op.CopyObject, type_, self._declarations.filler(type_))

    def _terminator(self, old: Instruction) -> None:
        opcode, returns = old.opcode, self._returns(self._function)
        targets = [self._id(label) for label in old.targets]
        if opcode in (Op.Branch, Op.Unreachable):
            self._add(opcode, *targets)
        elif opcode == Op.BranchConditional:
            self._add(opcode, self._value(old.condition), *targets)
        elif opcode == Op.Switch:
            selector, literals = self._ctx.declare.uint(1), list(range(len(targets) - 1))
            if self._donor.type_of(old.condition).width == 32:
                selector, literals = self._value(old.condition), list(old.operands[2::2])
            cases = [word for case in zip(literals, targets[1:], strict=True) for word in case]
            self._add(opcode, selector, targets[0], *cases)
        elif returns.is_void:
            self._add(Op.Return)
        elif opcode == Op.ReturnValue:
            self._add(opcode, self._value(old.returned))
        else:
            self._add(Op.ReturnValue, self._declarations.filler(returns))

    def _derive_pointer(self, old: Instruction, type_: Type) -> None:
        if old.opcode == Op.Variable:
            initializer = self._declarations.initializer(old, type_.pointee)
            self._define(old, Op.Variable, type_, StorageClass.Function, initializer)
        elif old.opcode == Op.CopyObject:
            self._pointers[old.result] = self._pointer(old.pointer)
        elif old.opcode in ACCESS_CHAINS and (base := self._pointer(old.pointer)):
            part, indices = self._type_of(old.pointer).pointee, []
            for index in map(self._value, old.indices):
                if not part.is_composite:
                    return
                known = self._ctx.integer(index) if index else 0
                if known is not None and not (index and 0 <= known < part.count):
                    index = self._ctx.declare.uint(known % part.count)
                indices.append(index)
                part = part.component((known or 0) % part.count)
            if part is type_.pointee:
                self._define(old, Op.AccessChain, type_, base, *indices)

    def _compute(self, old: Instruction, type_: Type) -> bool:
        opcode = old.opcode
        if opcode == Op.Load:
            pointer = self._pointer(old.pointer)
            return bool(pointer) and self._define(old, opcode, type_, pointer)
        if opcode == Op.Phi:
            incoming = [(self._value(value), self._id(label)) for label, value in old.incoming.items()]
            return self._define(old, opcode, type_, *(word for pair in incoming for word in pair))
        if not is_pure(self._donor, old):
            return False
        if opcode == Op.ExtInst:
            arguments = [self._value(argument) for argument in old.arguments]
            return all(arguments) and self._define(
                old, opcode, type_, GLSL_ID, old.extended_opcode, *arguments
            )
        values = [self._value(id_) for id_ in old.ids]
        if opcode == Op.CompositeConstruct and not type_.is_vector:
            return self._construct(old, type_, values)
        if not all(values):
            return False
        if opcode in (Op.CompositeExtract, Op.CompositeInsert):
            part = type_ if opcode == Op.CompositeExtract else self._type_of(old.inserted)
            if self._type_of(old.composite).at(old.indices) is not part:
                return False
        elif opcode == Op.CopyLogical:
            return self._type_of(old.ids[0]) is type_ and self._define(old, Op.CopyObject, type_, *values)
        elif opcode == Op.Select and self._type_of(old.condition).count != type_.count:
            return self._select_whole(old, type_, values)
        return self._define(old, opcode, type_, *values, *old.operands[len(values) :])

    def _construct(self, old: Instruction, type_: Type, values: Sequence[Id]) -> bool:
        """An array may have been cut, and a struct may have lost members."""
        given = dict(enumerate(values))
        parts = [given.get(n) or self._declarations.filler(type_.component(n)) for n in range(type_.count)]
        return self._define(old, Op.CompositeConstruct, type_, *parts)

    def _select_whole(self, old: Instruction, type_: Type, values: Sequence[Id]) -> bool:
        """Before SPIR-V 1.4 only scalars and vectors are selected, each component by its own condition."""
        condition, first, second = values
        if not type_.is_vector:
            return self._define(old, Op.CopyObject, type_, first)
        conditions = self._ctx.declare.vector_type(self._ctx.declare.bool_type(), type_.count)
        splat = self._add(
            Op.CompositeConstruct, *[condition] * type_.count, type_id=conditions.id, result=self._ctx.fresh()
        )
        return self._define(old, Op.Select, type_, splat, first, second)
