"""Bytes to module and back. Reading and then writing gives the same bytes."""

import struct
from collections.abc import Iterator

from fuzzcore.errors import InputError
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.grammar import FORMS, OperandCountError, id_slots
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block, Function, Module
from fuzzcore.spirv.opcodes import ANNOTATIONS, EXTENDED, LINES, MERGES, PREAMBLE, TERMINATORS

MAGIC = 0x07230203
#: The specification's limit on the id bound.
MAX_BOUND = 4_194_303
HEADER_WORDS = 5
_MAY_STAND_BETWEEN = LINES | EXTENDED


def _error(word: int, cause: str) -> InputError:
    return InputError(cause, place=f"byte {4 * word}")


def read_module(data: bytes) -> Module:
    """Checks the module's form, not its meaning: that is the validator's job."""
    big_endian = data[:4] == MAGIC.to_bytes(4, "big")
    if not big_endian and data[:4] != MAGIC.to_bytes(4, "little"):
        raise _error(0, "not a SPIR-V module: " + ("the magic number is wrong" if data else "it is empty"))
    if len(data) % 4 or len(data) < 4 * HEADER_WORDS:
        raise _error(len(data) // 4, "the module is truncated: it ends inside its header or inside a word")
    words = struct.unpack(f"{'>' if big_endian else '<'}{len(data) // 4}I", data)
    _, version, generator, bound, schema = words[:HEADER_WORDS]
    if version not in range(0x10000, 0x10601, 0x100):
        raise _error(1, f"SPIR-V version {version >> 16}.{version >> 8 & 0xFF} is not one of 1.0 to 1.6")
    if bound > MAX_BOUND:
        raise _error(3, f"the id bound {bound} is over the limit of {MAX_BOUND}")
    module = Module((1, version >> 8 & 0xFF), generator, bound, schema, big_endian)
    _arrange(module, _decode(words, bound), len(words))
    return module


def scan(data: bytes | bytearray) -> Iterator[tuple[int, int, memoryview]]:
    """Each instruction's offset in bytes, its opcode and its other words, up to the first that is malformed.

    The module is little-endian. This is many times quicker than reading it.
    """
    words, at = memoryview(data)[: len(data) & ~3].cast("I"), HEADER_WORDS
    while at < len(words) and 0 < (length := words[at] >> 16) <= len(words) - at:
        yield 4 * at, words[at] & 0xFFFF, words[at + 1 : at + length]
        at += length


def write_module(module: Module) -> bytes:
    major, minor = module.version
    words = [MAGIC, major << 16 | minor << 8, module.generator, module.bound, module.schema]
    for instruction in module:
        operands = instruction.operands
        if instruction.type_id:
            words += ((len(operands) + 3) << 16 | instruction.opcode, instruction.type_id, instruction.result)
        elif instruction.result:
            words += ((len(operands) + 2) << 16 | instruction.opcode, instruction.result)
        else:
            words.append((len(operands) + 1) << 16 | instruction.opcode)
        words += operands
    return struct.pack(f"{'>' if module.big_endian else '<'}{len(words)}I", *words)


def _decode(words: tuple[int, ...], bound: int) -> Iterator[tuple[int, Instruction]]:
    type_of: dict[Id, Id] = {}
    wide_types: set[Id] = set()
    at = HEADER_WORDS
    while at < len(words):
        length, opcode = words[at] >> 16, words[at] & 0xFFFF
        form = FORMS.get(opcode)
        if form is None:
            raise _error(at, f"opcode {opcode} is not in the SPIR-V grammar that shadefuzz ships")
        if at + length > len(words):
            raise _error(at, f"the module is truncated: {form.name} needs {length} words")
        start = at + 1 + form.has_type + form.has_result
        operands = words[start : at + length]
        try:
            if start > at + length:
                raise OperandCountError
            wide = opcode == Op.Switch and bool(operands) and type_of.get(operands[0]) in wide_types
            slots = id_slots(opcode, operands, 1 + wide)
        except OperandCountError:
            raise _error(at, f"{form.name} has too few operands") from None
        type_id = words[at + 1] if form.has_type else 0
        result = words[start - 1] if form.has_result else 0
        if form.has_result:
            if not 0 < result < bound or (form.has_type and not type_id):
                raise _error(at, f"{form.name} has an id that is 0, or not below the bound of {bound}")
            if result in type_of:
                raise _error(at, f"id {result} is defined twice")
            type_of[result] = type_id
            if opcode == Op.TypeInt and operands[0] > 32:
                wide_types.add(result)
        elif opcode == Op.FunctionEnd and operands:
            raise _error(at, "OpFunctionEnd has operands")
        yield at, Instruction(opcode, type_id, result, operands, slots)
        at += length


def _arrange(module: Module, stream: Iterator[tuple[int, Instruction]], end: int) -> None:
    between: list[Instruction] = []
    for at, instruction in stream:
        opcode = instruction.opcode
        if opcode == Op.Function:
            function = _function(instruction, stream, end)
            function.leading, between = tuple(between), []
            module.functions.append(function)
        elif module.functions:
            if opcode not in _MAY_STAND_BETWEEN:
                raise _error(at, f"{instruction.name} stands between functions")
            between.append(instruction)
        elif opcode in PREAMBLE and not (module.annotations or module.globals):
            module.preamble.append(instruction)
        elif opcode in ANNOTATIONS and not module.globals:
            module.annotations.append(instruction)
        else:
            module.globals.append(instruction)
    module.trailing = tuple(between)
    if not module.functions:
        raise _error(end, "the module has no function: is it truncated?")
    first = module.functions[0]
    while module.globals and module.globals[-1].opcode in LINES:
        first.leading = (module.globals.pop(), *first.leading)


def _function(definition: Instruction, stream: Iterator[tuple[int, Instruction]], end: int) -> Function:
    function = Function(definition)
    block: Block | None = None
    between: list[Instruction] = []
    for at, instruction in stream:
        opcode = instruction.opcode
        if block is not None:
            if opcode in (Op.Label, Op.Function, Op.FunctionEnd):
                raise _error(at, f"block {block.id} has no terminator")
            instruction.block = block
            block.instructions.append(instruction)
            if opcode in MERGES:
                block.merge = instruction
            elif opcode in TERMINATORS:
                block = None
        elif opcode == Op.Label:
            block = Block(instruction, function)
            block.leading, between = tuple(between), []
            function.blocks.append(block)
        elif opcode == Op.FunctionEnd:
            function.trailing = tuple(between)
            return function
        elif opcode in _MAY_STAND_BETWEEN or (opcode == Op.FunctionParameter and not function.blocks):
            (between if function.blocks else function.head).append(instruction)
        else:
            raise _error(at, f"{instruction.name} stands outside a block")
    raise _error(end, f"the module is truncated: function {function.id} has no OpFunctionEnd")
