"""The text of a donated function, as a log holds it.

Each line is an instruction, such as `%7 = OpIAdd %2 %5 %6`, with literals as plain words. The types,
constants and private variables come first, then the callees with no body, then the function. The ids are
the text's own, and `%1` is GLSL.std.450.
"""

import struct
from collections.abc import Iterable

from fuzzcore.analysis.index import GLSL
from fuzzcore.errors import InputError
from fuzzcore.spirv.binary import MAGIC, MAX_BOUND, read_module
from fuzzcore.spirv.enums import Capability, Op
from fuzzcore.spirv.grammar import FORMS, id_slots
from fuzzcore.spirv.instruction import Instruction, string_words
from fuzzcore.spirv.module import Module

Code = tuple[str, ...]
GLSL_ID = 1
#: The only capabilities that donated code may need, if the module that it joins has them.
WIDTH_CAPABILITIES = (
    Capability.Int8,
    Capability.Int16,
    Capability.Int64,
    Capability.Float16,
    Capability.Float64,
)

_OPCODES = {form.name: opcode for opcode, form in FORMS.items()}


def empty_module() -> Module:
    """What code is built in."""
    return Module((1, 0), 0, GLSL_ID + 1, preamble=_preamble())


def write_code(instructions: Iterable[Instruction]) -> Code:
    return tuple(map(repr, instructions))


def read_code(code: Code) -> Module:
    """Checks the form, as `read_module` does."""
    body = [word for line in code for word in _words(line)]
    head = [word for instruction in _preamble() for word in _words(repr(instruction))]
    try:
        data = struct.pack(f"<{5 + len(head) + len(body)}I", MAGIC, 0x10000, 0, MAX_BOUND, 0, *head, *body)
    except struct.error:
        raise InputError("a number in donated code does not fit a word") from None
    module = read_module(data)
    module.bound = 1 + max(instruction.result for instruction in module)
    return module


def _preamble() -> list[Instruction]:
    name = string_words(GLSL)
    return [
        *(Instruction(Op.Capability, 0, 0, (capability,), ()) for capability in WIDTH_CAPABILITIES),
        Instruction(Op.ExtInstImport, 0, GLSL_ID, name, id_slots(Op.ExtInstImport, name)),
    ]


def _words(line: str) -> list[int]:
    result, _, rest = line.replace("%", "").rpartition(" = ")
    try:
        name, *operands = rest.split()
        opcode, words = _OPCODES[name], list(map(int, operands))
        if FORMS[opcode].has_result:
            words.insert(FORMS[opcode].has_type, int(result))
    except (KeyError, ValueError):
        raise InputError(f"not an instruction: {line[:40]!r}") from None
    return [(len(words) + 1) << 16 | opcode, *words]
