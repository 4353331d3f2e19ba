"""Print `fuzzcore/spirv/enums.py`, made from the Khronos grammar that we ship."""

import json
import keyword
from collections.abc import Iterable, Iterator
from pathlib import Path

KHRONOS = Path(__file__).parent.parent / "fuzzcore" / "spirv" / "khronos"
KINDS = (
    "BuiltIn",
    "Capability",
    "Decoration",
    "Dim",
    "ExecutionMode",
    "ExecutionModel",
    "FunctionControl",
    "ImageOperands",
    "LoopControl",
    "MemoryAccess",
    "MemoryModel",
    "MemorySemantics",
    "Scope",
    "SelectionControl",
    "StorageClass",
)
HEADER = '''"""SPIR-V's numbers by name. Made by `scripts/generate_enums.py`; do not edit.

They are plain integers because `enum` members are slower to look up and to import.
"""'''


def _class(name: str, members: Iterable[tuple[str, int | str]]) -> Iterator[str]:
    yield f"\n\nclass {name}:"
    for member, value in members:
        if member[0].isdigit():
            member = name + member
        elif keyword.iskeyword(member):
            member += "_"
        yield f"    {member} = {int(str(value), 0)}"


def render() -> str:
    core = json.loads((KHRONOS / "spirv.core.grammar.json").read_bytes())
    glsl = json.loads((KHRONOS / "extinst.glsl.std.450.grammar.json").read_bytes())
    kinds = {kind["kind"]: kind for kind in core["operand_kinds"]}
    lines = [HEADER]
    lines += _class("Op", ((i["opname"].removeprefix("Op"), i["opcode"]) for i in core["instructions"]))
    lines += _class("Glsl", ((i["opname"], i["opcode"]) for i in glsl["instructions"]))
    for kind in KINDS:
        lines += _class(kind, ((e["enumerant"], e["value"]) for e in kinds[kind]["enumerants"]))
    return "\n".join(lines)


if __name__ == "__main__":
    print(render())
