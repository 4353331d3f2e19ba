"""Writes debug instructions, and declares each source, type and scope that they name once."""

import functools

from fuzzcore.context import Context
from fuzzcore.editor.instructions import Where
from fuzzcore.spirv import debug_info
from fuzzcore.spirv.debug_info import Debug
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Function
from fuzzcore.spirv.types import Type

FILE = "shader.glsl"
#: Flags.
PUBLIC, LOCAL, DEFINITION = 3, 4, 8
#: Each line's number is a constant, so there are few.
_LINES = 24
_STRUCTURE = 1


def line_of(number: int) -> int:
    return 1 + number % _LINES


def function_with_body(ctx: Context, id_: Id) -> Function | None:
    found = ctx.functions.get(id_)
    return found if found and found.blocks else None


def scope_of(ctx: Context, function: Function) -> Id:
    """Its `DebugFunction`, or 0."""
    definitions = (i for i in function.entry.instructions if ctx.debug_opcode(i) == Debug.FunctionDefinition)
    return next((definition.arguments[0] for definition in definitions), 0)


def after_declarations(ctx: Context, function: Function) -> Instruction:
    return ctx.first_insertion_point(function.entry)


class Writer:
    def __init__(self, ctx: Context) -> None:
        self._ctx, self.number, self.string = ctx, ctx.declare.uint, ctx.edit.add_string
        self._void = ctx.declare.void_type().id
        if ctx.version < (1, 6):
            ctx.edit.add_extension(debug_info.EXTENSION)
        sets = (id_ for id_, name in ctx.instruction_sets.items() if name.startswith(debug_info.ANY_VERSION))
        self._set = next(sets, 0) or ctx.edit.import_set(debug_info.SET)
        self._declared = {i.operands[1:]: i.result for i in ctx.module.globals if ctx.debug_opcode(i)}
        self._types: dict[Type, Id] = {}

    def declare(self, opcode: Debug, *operands: Id) -> Id:
        words = (int(opcode), *operands)
        if words not in self._declared:
            self._declared[words] = self._ctx.edit.add_global(Op.ExtInst, self._void, self._set, *words)
        return self._declared[words]

    def emit(self, where: Where, opcode: Debug, *operands: Id) -> None:
        self._ctx.edit.emit(where, Op.ExtInst, self._void, self._set, int(opcode), *operands)

    @functools.cached_property
    def source(self) -> Id:
        return self.declare(Debug.Source, self.string(FILE))

    def at(self, number: int) -> tuple[Id, Id, Id]:
        """A source, a line and a column."""
        return self.source, self.number(line_of(number)), self.number(0)

    def unit(self, language: int = 2) -> Id:
        """The module's own, if it has one."""
        units = (id_ for words, id_ in self._declared.items() if words[0] == Debug.CompilationUnit)
        versions = (self.number(1), self.number(4))
        return next(units, 0) or self.declare(
            Debug.CompilationUnit, *versions, self.source, self.number(language)
        )

    def function(self, name: str, signature: Id, line: int) -> Id:
        text, place = self.string(name), self.at(line)
        return self.declare(
            Debug.Function, text, signature, *place, self.unit(), text, self.number(PUBLIC), place[1]
        )

    def signature(self, result: Type, parameters: tuple[Type, ...]) -> Id:
        returned = result.id if result.is_void else self.type(result)
        return self.declare(Debug.TypeFunction, self.number(PUBLIC), returned, *map(self.type, parameters))

    def local(self, id_: Id, type_: Type, scope: Id, *argument: int) -> Id:
        """A variable of the source, which is named for that id."""
        about = (self.string(f"v{id_}"), self.type(type_), *self.at(id_), scope, self.number(LOCAL))
        return self.declare(Debug.LocalVariable, *about, *map(self.number, argument))

    def type(self, type_: Type) -> Id:
        if type_ not in self._types:
            self._types[type_] = self._opaque(type_)  # A struct may point to itself.
            self._types[type_] = self._described(type_) or self._types[type_]
        return self._types[type_]

    def _opaque(self, type_: Type) -> Id:
        """0 for a type that is sure to be described."""
        if type_.is_plain:
            return 0
        return self._composite(f"@t{type_.id}", type_, self.declare(Debug.InfoNone))

    def _composite(self, name: str, type_: Type, size: Id, *members: Id) -> Id:
        text = self.string(name)
        about = (text, self.number(_STRUCTURE), *self.at(type_.id), self.unit(), text, size)
        return self.declare(Debug.TypeComposite, *about, self.number(PUBLIC), *members)

    def _described(self, type_: Type) -> Id:
        number = self.number
        if type_.is_scalar:
            kinds = {Op.TypeBool: ("bool", 2), Op.TypeFloat: ("float", 3)}
            name, encoding = kinds.get(type_.opcode, ("int", 4) if type_.signed else ("uint", 6))
            sizes = (number(type_.width or 32), number(encoding), number(0))
            return self.declare(Debug.TypeBasic, self.string(f"{name}{type_.width or ''}"), *sizes)
        if type_.is_vector:
            return self.declare(Debug.TypeVector, self.type(type_.element), number(type_.count))
        if type_.is_matrix:
            is_by_column = self._ctx.declare.boolean(True)
            return self.declare(Debug.TypeMatrix, self.type(type_.element), number(type_.count), is_by_column)
        if type_.is_array and type_.count:
            return self.declare(Debug.TypeArray, self.type(type_.element), number(type_.count))
        if type_.is_struct:
            unplaced = (number(0), number(0), number(PUBLIC))
            members = [
                self.declare(Debug.TypeMember, self.string(f"m{n}"), self.type(own), *self.at(n), *unplaced)
                for n, own in enumerate(type_.members)
            ]
            return self._composite(f"t{type_.id}", type_, number(0), *members)
        return 0
