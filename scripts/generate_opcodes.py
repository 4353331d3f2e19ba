"""Print `docs/opcodes.md`: which instructions the generator writes, by width.

It asks the generator for programs of each operation and each statement, and reads what is in them.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fuzzcore.analysis.index import Index
from fuzzcore.expressions import types
from fuzzcore.expressions.operations import OPERATIONS
from fuzzcore.generator.features import ANY_DEVICE, FEATURES
from fuzzcore.generator.policy import policy_for
from fuzzcore.generator.probes import STAGES, Table, table_program
from fuzzcore.generator.program import generate
from fuzzcore.generator.resources import Generated
from fuzzcore.spirv import grammar
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Glsl, Op

HEADER = """# Generated instructions

`python -m scripts.generate_opcodes` makes this page from programs that the [generator](generator.md) writes.
It lists the instructions that Vulkan and its KHR and EXT extensions allow, without cooperative matrices.
The width is that of the result, or of the operands where the result is a boolean."""
GLSL = "GLSL.std.450"
_CLASSES = ("Arithmetic", "Bit", "Conversion", "Relational_and_Logical", "Composite", "Atomic")
#: An instruction that needs a capability is listed if one of these will do.
_CAPABILITIES = {
    *("Shader", "Matrix", "DotProduct", "FMAKHR", "PhysicalStorageBufferAddresses"),
    *("ReplicatedCompositesEXT", "AtomicFloat32AddEXT", "AtomicFloat32MinMaxEXT"),
}
_INTS, _FLOATS = types.INT_WIDTHS, types.FLOAT_WIDTHS
#: The rest take any width of an integer, or of a float if they have a row in the generator's table of floats.
_WIDTHS: dict[tuple[int, ...], str] = {
    (0,): "Any All LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot CopyLogical ConvertUToPtr",
    (32,): """BitFieldInsert BitFieldSExtract BitFieldUExtract BitReverse FindILsb FindSMsb FindUMsb
        QuantizeToF16 PackSnorm4x8 PackUnorm4x8 PackSnorm2x16 PackUnorm2x16 PackHalf2x16 UnpackSnorm4x8
        UnpackUnorm4x8 UnpackSnorm2x16 UnpackUnorm2x16 UnpackHalf2x16 UnpackDouble2x32
        InterpolateAtCentroid InterpolateAtSample InterpolateAtOffset""",
    (64,): "PackDouble2x32 ConvertPtrToU",
    (16, 32): """Radians Degrees Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Atan2
        Pow Exp Log Exp2 Log2""",
    _FLOATS: "FmaKHR Determinant MatrixInverse AtomicFAddEXT AtomicFMinEXT AtomicFMaxEXT",
}
_RESERVED = ("IMix", "Bad")
_STATEMENTS = (
    ("atomic.buffer.i64",),
    ("atomic.float",),
    ("memory.address", "type.i64"),
    ("memory.buffer", "type.array", "spirv.1.5"),
)
_PROGRAMS_OF_A_STATEMENT = 12


class Row(NamedTuple):
    group: str
    name: str
    #: A boolean, a pointer or a struct has the width 0.
    widths: tuple[int, ...]


def rows() -> Iterator[Row]:
    folder = Path(grammar.__file__).parent / "khronos"
    core, glsl = (
        json.loads((folder / f"{name}.grammar.json").read_bytes())["instructions"]
        for name in ("spirv.core", "extinst.glsl.std.450")
    )
    for group in _CLASSES:
        for entry in core:
            if entry["class"] == group and _CAPABILITIES.intersection(entry.get("capabilities", ["Shader"])):
                name = entry["opname"].removeprefix("Op")
                yield Row(group.replace("_", " "), name, _widths_of(name))
    yield from (Row(GLSL, e["opname"], _widths_of(e["opname"])) for e in glsl if e["opname"] not in _RESERVED)


def _widths_of(name: str) -> tuple[int, ...]:
    for widths, names in _WIDTHS.items():
        if name in names.split():
            return widths
    if name.startswith("Atomic"):
        return 32, 64
    own = [operation for operation in OPERATIONS if operation.name == name]
    is_of_floats = name.startswith(("Frexp", "FOrd", "FUnord", "Is")) or (
        own and all(type_.has_floats for operation in own for type_ in operation.results)
    )
    return _FLOATS if is_of_floats else _INTS


def _programs() -> Iterator[Generated]:
    for table in (
        stage for stage in STAGES if isinstance(stage, Table) and stage.words == "one set of constants"
    ):
        yield table_program(table.entries(5), list(FEATURES))[0]
    for wanted in _STATEMENTS:
        for seed in range(_PROGRAMS_OF_A_STATEMENT):
            yield generate(seed, policy_for(ANY_DEVICE), (*wanted, "invocations.one", "size.200"))


def instructions_in(spirv: bytes) -> Iterator[tuple[bool, int, int]]:
    """For each: whether it is of GLSL.std.450, its opcode, and its width."""
    index = Index(read_module(spirv))
    for instruction in index.instructions(Op.ExtInst, *grammar.opcodes_in(*_CLASSES)):
        is_store = instruction.opcode == Op.AtomicStore
        type_ = index.type_of(instruction.operands[-1] if is_store else instruction.result)
        if instruction.opcode != Op.CopyLogical and type_.members:
            type_ = type_.members[0]
        if type_.is_scalar_or_vector and type_.scalar.is_bool:
            type_ = index.type_of(instruction.operands[0])
        width = type_.scalar.width if type_.is_scalar_or_vector or type_.is_matrix else 0
        is_glsl = instruction.opcode == Op.ExtInst
        yield is_glsl, instruction.extended_opcode if is_glsl else instruction.opcode, width


def generated_widths() -> dict[Row, list[int]]:
    found = {each for program in _programs() for each in instructions_in(program.spirv)}

    def widths(row: Row) -> list[int]:
        opcode = getattr(Glsl if row.group == GLSL else Op, row.name)
        return [width for width in row.widths if (row.group == GLSL, opcode, width) in found]

    return {row: widths(row) for row in rows()}


def _listed(widths: list[int]) -> str:
    return ", ".join(map(str, widths)) if any(widths) else "any" if widths else ""


def render() -> str:
    generated = generated_widths()
    whole = sum(len(widths) == len(row.widths) for row, widths in generated.items())
    lines = [HEADER, "", f"{whole} of the {len(generated)} are generated at every width that they take."]
    for group in dict.fromkeys(row.group for row in generated):
        alike: dict[tuple[str, str], list[str]] = {}
        for row, widths in generated.items():
            if row.group == group:
                lacking = [width for width in row.widths if width not in widths]
                alike.setdefault((_listed(widths), _listed(lacking)), []).append(f"`{row.name}`")
        lines += [
            "",
            f"## {group}",
            "",
            "| Instructions | Generated at | Not generated at |",
            "|---|---|---|",
        ]
        lines += [f"| {', '.join(names)} | {' | '.join(widths)} |" for widths, names in alike.items()]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    print(render(), end="")
