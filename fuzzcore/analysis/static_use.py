"""Which global variables each entry point of the original uses and writes.

Static use has effects that no validator sees. The first use of a descriptor needs a binding that the
pipeline may lack, the first store to `FragDepth` turns off early depth tests, and the first store to a
buffer needs a device feature. So a variant uses and writes only what its original does.
"""

from fuzzcore.analysis.flow import Flow
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Function
from fuzzcore.spirv.opcodes import ATOMICS, DERIVES_POINTER, VARIABLES

_WRITES = (ATOMICS - {Op.AtomicLoad}) | {Op.Store, Op.CopyMemory}


class StaticUse:
    def __init__(self, flow: Flow) -> None:
        self._flow = flow
        self._used: dict[Id, set[Id]] = {}
        self._written: dict[Id, set[Id]] = {}
        for variable in flow.module.globals:
            if variable.opcode in VARIABLES:
                users, writers = self._functions_that_touch(variable.result)
                self._used[variable.result] = self._entries_above(users)
                self._written[variable.result] = self._entries_above(writers)

    def may_use(self, variable: Instruction, function: Function) -> bool:
        """Whether the function may gain a use of this global variable."""
        return self._allowed(self._used, variable, function)

    def may_write(self, variable: Instruction, function: Function) -> bool:
        """Whether the function may gain a store to this global variable, if only in a dead block."""
        return self._allowed(self._written, variable, function)

    def _allowed(self, entries: dict[Id, set[Id]], variable: Instruction, function: Function) -> bool:
        flow = self._flow
        if variable.storage_class == StorageClass.Private:
            return flow.version < (1, 4) or all(variable.result in e.interface for e in flow.entry_points)
        # A function that nothing calls may be called later, from any entry point.
        reaching = flow.calls.entry_points_reaching(function) or flow.entry_points
        allowed = entries.get(variable.result, ())
        return all(entry.entry_function in allowed for entry in reaching)

    def _functions_that_touch(self, variable: Id) -> tuple[set[Function], set[Function]]:
        users, writers = set(), set()
        pending = [variable]
        while pending:
            pointer = pending.pop()
            for user in self._flow.users(pointer):
                if user.block is None or self._flow.is_debug(user):
                    continue
                users.add(user.block.function)
                if user.opcode in DERIVES_POINTER:
                    pending.append(user.result)
                elif user.opcode in _WRITES and user.pointer == pointer:
                    writers.add(user.block.function)
        return users, writers

    def _entries_above(self, functions: set[Function]) -> set[Id]:
        calls = self._flow.calls
        return {entry.entry_function for f in functions for entry in calls.entry_points_reaching(f)}
