"""Adding and changing functions, variables and global declarations."""

from collections.abc import Sequence

from fuzzcore.analysis.index import GLSL
from fuzzcore.editor.blocks import BlockEditor
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction, string_words
from fuzzcore.spirv.module import Function

_PREAMBLE_ORDER = (
    *(Op.Capability, Op.Extension, Op.ExtInstImport, Op.MemoryModel),
    *(Op.EntryPoint, Op.ExecutionMode, Op.ExecutionModeId, Op.String),
)


class FunctionEditor(BlockEditor):
    def add_function(self, return_type: Id, function_type: Id, control: int = 0, result: Id = 0) -> Function:
        """A function with no parameter and no block, at the end of the module."""
        function = Function(self.new(Op.Function, return_type, control, function_type, result=result))
        self._flow.module.functions.append(function)
        self._flow.functions[function.id] = function
        self._flow.register(function.definition)
        return function

    def set_parameters(self, function: Function, parameters: Sequence[Instruction]) -> None:
        """Make these the parameters: old ones in any order, and others made with `new`.

        The function's type and its calls are the caller's to change.
        """
        flow, old = self._flow, function.head
        function.head = list(parameters)
        for instruction in old:
            if instruction not in function.head:
                self._retire(instruction)
        for parameter in parameters:
            flow.parameter_of[parameter.result] = function
            if parameter not in old:
                flow.register(parameter)

    def set_function_type(self, function: Function, function_type: Id) -> None:
        self.set_operand(function.definition, 1, function_type)

    def demote_parameter(
        self, parameter: Instruction, where: Instruction, opcode: int, *operands: int
    ) -> None:
        """Make a parameter an instruction of the body. It keeps its result, decorations and facts.

        The debug instructions that name it go, since they may come earlier or need a parameter.
        """
        flow = self._flow
        for user in list(flow.users(parameter.result)):
            if user.block is not None and flow.is_debug(user):
                self.remove(user)
        flow.parameter_of.pop(parameter.result).head.remove(parameter)
        flow.unregister(parameter)
        parameter.opcode, parameter.operands = opcode, operands
        parameter.id_slots = self._id_slots(opcode, operands)
        self.insert(where, parameter)

    def swap_functions(self, first: Function, second: Function) -> None:
        functions = self._flow.module.functions
        a, b = functions.index(first), functions.index(second)
        functions[a], functions[b] = second, first

    def add_global(
        self, opcode: int, type_id: Id, *operands: int, result: Id = 0, irrelevant: bool = False
    ) -> Id:
        """A type, a constant or an undef, whether or not there is one like it. `ctx.declare` reuses."""
        declaration = self.new(opcode, type_id, *operands, result=result)
        self._flow.module.globals.append(declaration)
        self._flow.register(declaration)
        if irrelevant:
            self._facts.mark_irrelevant(declaration.result)
        return declaration.result

    def add_global_variable(self, pointer_type: Id, initializer: Id = 0, result: Id = 0) -> Id:
        """From SPIR-V 1.4 it joins every entry point's interface, so that any function may use it."""
        storage_class = self._flow.types[pointer_type].storage_class
        operands = (storage_class, initializer) if initializer else (storage_class,)
        variable = self.add_global(Op.Variable, pointer_type, *operands, result=result)
        if self._flow.version >= (1, 4):
            for entry in self._flow.entry_points:
                self.rewrite(entry, Op.EntryPoint, *entry.operands, variable)
        return variable

    def add_local_variable(
        self, function: Function, pointer_type: Id, initializer: Id = 0, result: Id = 0
    ) -> Id:
        entry = function.entry
        operands = (StorageClass.Function, initializer) if initializer else (StorageClass.Function,)
        where = entry.instructions[0] if entry.instructions else entry
        return self.emit(where, Op.Variable, pointer_type, *operands, result=result)

    def add_variable(self, function: Function, pointer_type: Id, initializer: Id = 0, result: Id = 0) -> Id:
        """A variable that the function may use: its own or a global one, as the pointer's type says."""
        if self._flow.types[pointer_type].storage_class == StorageClass.Function:
            return self.add_local_variable(function, pointer_type, initializer, result)
        return self.add_global_variable(pointer_type, initializer, result)

    def import_glsl(self) -> Id:
        return self.import_set(GLSL)

    def import_set(self, name: str) -> Id:
        """The id of an extended instruction set, imported if the module lacks it."""
        return self._named(Op.ExtInstImport, name, name)

    def add_extension(self, name: str) -> None:
        self._named(Op.Extension, name)

    def add_string(self, text: str) -> Id:
        return self._named(Op.String, text)

    def _named(self, opcode: int, text: str, key: str | None = None) -> Id:
        """Finds it in the preamble, or puts it last of its kind there."""
        preamble, words = self._flow.module.preamble, tuple(string_words(text))
        found = next((i for i in preamble if i.opcode == opcode and i.operands == words), None)
        if found is None:
            found = self.new(opcode, 0, *words, result=self._fresh(key) if key else 0)
            earlier = _PREAMBLE_ORDER[: _PREAMBLE_ORDER.index(opcode) + 1]
            preamble.insert(1 + max(n for n, i in enumerate(preamble) if i.opcode in earlier), found)
            self._flow.register(found)
        return found.result

    def add_line_before(self, function: Function, *operands: int) -> None:
        function.leading = (*function.leading, self.new(Op.Line, 0, *operands))
        self._flow.register(function.leading[-1])
