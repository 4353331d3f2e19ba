"""What the Khronos grammar says about each opcode: its name, its class, and which operands are ids."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from fuzzcore.spirv.enums import Op

_Operand = tuple[str, str]  # the operand's kind, and "", "?" or "*"


class Form(NamedTuple):
    name: str
    category: str
    has_type: bool
    has_result: bool
    operands: tuple[_Operand, ...]


class OperandCountError(ValueError):
    """An instruction has fewer words than its opcode needs."""


def _operands(entries: Iterable[dict[str, Any]]) -> tuple[_Operand, ...]:
    return tuple(
        (entry["kind"], entry.get("quantifier", ""))
        for entry in entries
        if entry["kind"] not in ("IdResultType", "IdResult")
    )


def _form(entry: dict[str, Any]) -> Form:
    operands = entry.get("operands", ())
    kinds = [operand["kind"] for operand in operands]
    return Form(
        entry["opname"], entry["class"], "IdResultType" in kinds, "IdResult" in kinds, _operands(operands)
    )


_GRAMMAR = json.loads((Path(__file__).parent / "khronos" / "spirv.core.grammar.json").read_bytes())
_KINDS: dict[str, dict[str, Any]] = {kind["kind"]: kind for kind in _GRAMMAR["operand_kinds"]}
_ENUMERANTS: dict[str, dict[int, dict[str, Any]]] = {
    name: {int(str(entry["value"]), 0): entry for entry in kind["enumerants"]}
    for name, kind in _KINDS.items()
    if "enumerants" in kind
}
_TAKES_PARAMETERS = frozenset(
    name for name, entries in _ENUMERANTS.items() if any("parameters" in e for e in entries.values())
)
FORMS: dict[int, Form] = {entry["opcode"]: _form(entry) for entry in _GRAMMAR["instructions"]}


def opcodes_in(*categories: str) -> frozenset[int]:
    """The opcodes of some of the specification's instruction classes, such as "Arithmetic"."""
    return frozenset(opcode for opcode, form in FORMS.items() if form.category in categories)


def enumerant_name(kind: str, value: int) -> str:
    entry = _ENUMERANTS[kind].get(value)
    return str(entry["enumerant"]) if entry else f"{kind} {value}"


def enumerant_value(kind: str, name: str) -> int | None:
    for value, entry in _ENUMERANTS[kind].items():
        if name == entry["enumerant"] or name in entry.get("aliases", ()):
            return value
    return None


def implied_capabilities(declared: Iterable[int]) -> frozenset[int]:
    """The declared capabilities, and those that they declare implicitly."""
    found: set[int] = set()
    pending = list(declared)
    while pending:
        capability = pending.pop()
        if capability not in found:
            found.add(capability)
            for name in _ENUMERANTS["Capability"].get(capability, {}).get("capabilities", ()):
                pending.append(enumerant_value("Capability", name) or 0)
    return frozenset(found)


class _Walk:
    """One walk over an instruction's operand words, noting where the ids are."""

    def __init__(self, words: Sequence[int]) -> None:
        self.words = words
        self.at = 0
        self.slots: list[int] = []
        self.read_values = False

    def operands(self, operands: Iterable[_Operand]) -> None:
        for kind, quantifier in operands:
            if not quantifier or (quantifier == "?" and self.at < len(self.words)):
                self.operand(kind)
            while quantifier == "*" and self.at < len(self.words):
                self.operand(kind)

    def operand(self, kind: str) -> None:
        if kind.startswith("Pair"):
            self.operands((base, "") for base in _KINDS[kind]["bases"])
            return
        word = self.take()
        if kind.startswith("Id"):
            self.slots.append(self.at - 1)
        elif kind == "LiteralString":
            self.read_values = True
            while word >> 24:
                word = self.take()
        elif kind == "LiteralSpecConstantOpInteger" and word in FORMS:
            self.read_values = True
            self.operands(FORMS[word].operands)
        elif kind in _TAKES_PARAMETERS:
            self.read_values = True
            is_mask = _KINDS[kind]["category"] == "BitEnum"
            for value in [1 << n for n in range(word.bit_length()) if word >> n & 1] if is_mask else [word]:
                self.operands(_operands(_ENUMERANTS[kind].get(value, {}).get("parameters", ())))

    def take(self) -> int:
        if self.at >= len(self.words):
            raise OperandCountError
        self.at += 1
        return self.words[self.at - 1]


#: The answers of `id_slots` that depend on no operand, by opcode and length.
SLOTS_BY_LENGTH: dict[tuple[int, int], tuple[int, ...]] = {}
_LONGEST_REMEMBERED = 64


def id_slots(opcode: int, operands: Sequence[int], selector_words: int = 1) -> tuple[int, ...]:
    """The positions in `operands` that hold ids. A switch's literals are as wide as its selector."""
    if (slots := SLOTS_BY_LENGTH.get((opcode, len(operands)))) is not None:
        return slots
    if opcode == Op.Switch:
        if len(operands) < 2 or (len(operands) - 2) % (selector_words + 1):
            raise OperandCountError
        return (0, *range(1, len(operands), selector_words + 1))
    if opcode == Op.Phi and not len(operands) % 2:
        return tuple(range(len(operands)))
    walk = _Walk(operands)
    walk.operands(FORMS[opcode].operands)
    slots = tuple(walk.slots)
    if not walk.read_values and len(operands) <= _LONGEST_REMEMBERED:
        SLOTS_BY_LENGTH[opcode, len(operands)] = slots
    return slots
