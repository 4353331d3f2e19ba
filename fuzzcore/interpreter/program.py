"""One entry point of a module, with its constants worked out and its blocks compiled as they are reached."""

from collections.abc import Mapping

from fuzzcore.analysis.flow import Flow
from fuzzcore.interpreter.pointers import Stray
from fuzzcore.interpreter.semantics import PURE
from fuzzcore.interpreter.site import Site
from fuzzcore.interpreter.state import ProgramState
from fuzzcore.interpreter.storage import Codec
from fuzzcore.interpreter.values import Cause, Doubt, StoppedError, Value, typical
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import BuiltIn, Decoration, ExecutionMode, Op
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.opcodes import VARIABLES

_BOOLEANS = {Op.ConstantTrue: True, Op.SpecConstantTrue: True, Op.ConstantFalse: False}
_BOOLEANS |= {Op.SpecConstantFalse: False}


class Program(ProgramState):
    def __init__(
        self, spirv: bytes, model: int, entry: str, specialization: Mapping[int, bytes] = {}
    ) -> None:
        index = Flow(read_module(spirv))
        super().__init__(index)
        found = [e for e in index.entry_points if (e.execution_model, e.entry_name) == (model, entry)]
        if not found:
            raise StoppedError(Doubt(Cause.UNMODELLED, f"the module has no entry point named {entry}"))
        self.entry = found[0]
        self.function = index.functions[self.entry.entry_function]
        modes = index.module.declared(Op.ExecutionMode) + index.module.declared(Op.ExecutionModeId)
        self.modes = {m.operands[1]: m for m in modes if m.operands[0] == self.function.id}
        self.reconverges = ExecutionMode.MaximallyReconvergesKHR in self.modes
        self.null = Stray("a null pointer", Site(self, self.entry))
        for instruction in index.module.globals:
            if instruction.opcode == Op.TypeArray:
                length = typical(self.constants[instruction.operands[1]])
                index.types[instruction.result].count = length if isinstance(length, int) else 0
            elif (
                instruction.type_id
                and instruction.opcode not in VARIABLES
                and not index.is_debug(instruction)
            ):
                self.constants[instruction.result] = self._constant(instruction, specialization)

    def _constant(self, instruction: Instruction, specialization: Mapping[int, bytes]) -> Value:
        type_, opcode, operands = (
            self.index.types[instruction.type_id],
            instruction.opcode,
            instruction.operands,
        )
        spec_id = self.index.decoration(instruction.result, Decoration.SpecId)
        given = specialization.get(spec_id[0]) if spec_id else None
        if opcode in _BOOLEANS:
            return _BOOLEANS[opcode] if given is None else any(given)
        if opcode in (Op.Constant, Op.SpecConstant):
            codec, data = Codec.of(type_), given or b"".join(word.to_bytes(4, "little") for word in operands)
            if not type_.is_plain and codec not in (Codec(True, 2), Codec(False, 1), Codec(False, 2)):
                Site(self, instruction).refuse("this type")
            return codec.decode(data.ljust(codec.size, b"\0")[: codec.size])
        if opcode == Op.ConstantNull:
            return self.filled(type_, None)
        site = Site(self, instruction.unwrapped)
        if site.instruction.opcode not in PURE:
            site.refuse(site.instruction.name)
        return PURE[site.opcode](site)(*(self.constants[id_] for id_ in site.arguments))

    @property
    def workgroup_size(self) -> tuple[int, ...]:
        for constant in self.index.module.globals:
            if self.index.decoration(constant.result, Decoration.BuiltIn) == (BuiltIn.WorkgroupSize,):
                return tuple(map(typical, self.constants[constant.result]))
        if mode := self.modes.get(ExecutionMode.LocalSizeId):
            return tuple(typical(self.constants[id_]) for id_ in mode.operands[2:])
        return self.modes[ExecutionMode.LocalSize].operands[2:]
