"""One entry point of a module, with its constants worked out and its blocks compiled as they are reached."""

from collections.abc import Mapping

from fuzzcore.analysis.flow import Flow
from fuzzcore.interpreter import semantics
from fuzzcore.interpreter.choices import Budget, Choices
from fuzzcore.interpreter.floats import relaxed
from fuzzcore.interpreter.pointers import Stray
from fuzzcore.interpreter.site import PURE, Site
from fuzzcore.interpreter.storage import Codec
from fuzzcore.interpreter.values import Cause, Doubt, StoppedError, Unknown, Value, signed, tainted, typical
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Decoration, ExecutionMode, Op
from fuzzcore.spirv.grammar import id_slots
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.opcodes import VARIABLES
from fuzzcore.spirv.types import Type

assert semantics  # Importing it fills the tables.

_BOOLEANS = {Op.ConstantTrue: True, Op.SpecConstantTrue: True, Op.ConstantFalse: False}
_BOOLEANS |= {Op.SpecConstantFalse: False}
_LARGEST_VALUE = 1 << 20


class Program:
    def __init__(
        self, spirv: bytes, model: int, entry: str, specialization: Mapping[int, bytes] = {}
    ) -> None:
        self.index = index = Flow(read_module(spirv))
        found = [e for e in index.entry_points if (e.execution_model, e.entry_name) == (model, entry)]
        if not found:
            raise StoppedError(Doubt(Cause.UNMODELLED, f"the module has no entry point named {entry}"))
        self.entry = found[0]
        self.function = index.functions[self.entry.entry_function]
        modes = index.module.declared(Op.ExecutionMode) + index.module.declared(Op.ExecutionModeId)
        self.modes = {m.operands[1]: m for m in modes if m.operands[0] == self.function.id}
        self.reconverges = not self.modes.keys().isdisjoint(
            (ExecutionMode.SubgroupUniformControlFlowKHR, ExecutionMode.MaximallyReconvergesKHR)
        )
        #: Those of the run in progress.
        self.choices, self.budget, self.invocations = Choices(), Budget(0), 1
        self.null = Stray("a null pointer", Site(self, self.entry))
        #: By id. Every invocation starts with a copy.
        self.constants: list[Value] = [None] * index.module.bound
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
        if opcode == Op.SpecConstantOp:
            opcode, operands = operands[0], operands[1:]
            instruction = Instruction(
                opcode, type_.id, instruction.result, operands, id_slots(opcode, operands)
            )
        site = Site(self, instruction)
        if opcode not in PURE:
            site.refuse(instruction.name)
        return PURE[opcode](site)(*(self.constants[id_] for id_ in site.arguments))

    def filled(self, type_: Type, doubt: Doubt | None) -> Value:
        """With zeros, each in that doubt."""
        if type_.is_struct:
            return tuple(self.filled(member, doubt) for member in type_.members)
        if type_.is_composite:
            if max(type_.count, type_.size) > _LARGEST_VALUE:
                raise StoppedError(Doubt(Cause.UNMODELLED, f"a value of more than {_LARGEST_VALUE} scalars"))
            return (self.filled(type_.element, doubt),) * type_.count
        if not type_.is_scalar:
            return self.null
        return tainted(0.0 if type_.is_float else 0 if type_.is_int else False, doubt)

    def is_relaxed(self, id_: Id) -> bool:
        return self.index.decoration(id_, Decoration.RelaxedPrecision) is not None

    def relax(self, site: Site, value: Value, type_: Type | None = None) -> Value:
        """What `RelaxedPrecision` on the site's result may make of a value."""
        if type_ is None:
            return self.relax(site, value, site.type) if self.is_relaxed(site.instruction.result) else value
        if type_.is_composite:
            return tuple([self.relax(site, part, type_.component(n)) for n, part in enumerate(value)])
        if type_.width != 32:
            return value
        if type_.is_int and (
            value.__class__ is Unknown or signed(value, 32) >> 16 - type_.signed in (0, -type_.signed)
        ):
            return value
        doubt = site.doubt(Cause.VARIES, "a number too large for RelaxedPrecision")
        return relaxed(value, doubt) if type_.is_float else Unknown(value, doubt)

    def describe(self, instruction: Instruction) -> str:
        """As a disassembly with raw ids shows it, with its name and its line where the module has them."""
        index, notes = self.index, []
        named = instruction.result if instruction.opcode in VARIABLES else 0
        if instruction.opcode in (Op.AccessChain, Op.InBoundsAccessChain, Op.Load, Op.Store):
            named = instruction.pointer
        notes += [user.string(1) for user in index.users(named) if user.opcode == Op.Name and user.string(1)]
        if block := instruction.block:
            before = block.instructions[: block.instructions.index(instruction)]
            notes += [f"line {line.operands[1]}" for line in before if line.opcode == Op.Line][-1:]
            names = (user.string(1) for user in index.users(block.function.id) if user.opcode == Op.Name)
            notes += [f"in {name.partition('(')[0]}" for name in names]
        return f"{instruction!r} ({', '.join(notes)})" if notes else repr(instruction)
