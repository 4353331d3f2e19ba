"""A wrong result as a worked example: what is computed from which inputs, and the right and wrong values."""

import dataclasses
import math
import textwrap
from collections.abc import Mapping
from typing import NamedTuple

from fuzzcore.expressions.tree import Application, Expression, Leaf, applications, is_global, leaves
from fuzzcore.expressions.types import Bits, nested
from fuzzcore.generator.resources import UNWRITTEN
from fuzzcore.interpreter.float_controls import mode_and_width, name_of
from fuzzcore.interpreter.pointers import Address
from fuzzcore.interpreter.values import doubt_in, scalars
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.grammar import enumerant_name
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type
from harness.culprits.graph import ancestors, is_data
from harness.culprits.mistakes import Fault
from harness.culprits.tracing import Trace
from harness.culprits.witness import Witness
from harness.model import elements
from harness.model.shader import ExpectValues, Shader
from harness.reference.interpretation import STEPS
from harness.reference.lawful import Spot
from harness.system.config import Tools
from harness.system.tools import disassemble

_SOURCES = {
    "uniform": "loaded from a buffer",
    "varying": "loaded by each invocation from its own place",
    "spec": "a specialisation constant",
}
_NAMES = {"int32_t": "int", "uint32_t": "uint", "float32_t": "float", "float64_t": "double"}
_VECTORS = {"bool": "b", "int": "i", "uint": "u", "float": "", "double": "d"}


def type_name(type_: Type) -> str:
    """As in GLSL."""
    if type_.is_struct:
        return "struct"
    if type_.is_array:
        return f"{type_name(type_.element)}[{type_.count}]"
    if type_.parts:
        scalar = type_name(type_.scalar)
        shape = f"mat{type_.count}x{type_.element.count}" if type_.is_matrix else f"vec{type_.count}"
        return _VECTORS.get(scalar, f"{scalar[0]}{type_.scalar.width}") + shape
    name = f"{'float' if type_.is_float else 'int' if type_.signed else 'uint'}{type_.width}_t"
    return "bool" if type_.is_bool else _NAMES.get(name, name)


def value_text(type_: Type, bits: Bits) -> str:
    if type_.parts:
        return f"{type_name(type_)}({', '.join(map(value_text, type_.parts, bits))})"
    if type_.is_bool:
        return "true" if bits else "false"
    (field,) = elements.of_scalar(type_).fields
    return elements.shown(field, elements.from_bits(field, bits))


def _with_type(type_: Type, bits: Bits) -> str:
    """A large integer is given in hexadecimal too."""
    text = value_text(type_, bits)
    if type_.parts or type_.is_bool:
        return text
    return f"{type_name(type_)}({text})" + f" = {bits:#x}" * (type_.is_int and abs(int(text)) >= 1 << 15)


def worked_expression(fault: Fault) -> str:
    root = fault.expression
    inputs = [leaf for leaf in leaves(root) if leaf.source in _SOURCES]
    names = {leaf: "xyzw"[n] if len(inputs) <= 4 else f"x{n}" for n, leaf in enumerate(inputs)}

    def formula(node: Expression) -> str:
        if isinstance(node, Application):
            return f"{_heading(node)}({', '.join([*map(formula, node.operands), *map(str, node.literals)])})"
        if node.source == "constant":
            return _with_type(node.type, node.bits).partition(" = ")[0]
        return names.get(node) or f"{node.source} {type_name(node.type)}"

    right, wrong = (_with_type(root.type, nested(root.type, iter(b))) for b in (fault.right, fault.actual))
    lines = [f"{names[leaf]} = {_with_type(leaf.type, leaf.bits)}, {_source_of(leaf)}" for leaf in inputs]
    return "\n".join([*lines, formula(root), f"  must be {right}", f"  but is  {wrong}"])


def _source_of(leaf: Leaf) -> str:
    default = "" if leaf.default is None else f" whose default is {value_text(leaf.type, leaf.default)}"
    return _SOURCES[leaf.source] + default


def _heading(node: Application) -> str:
    marks = [
        name_of(each) if mode_and_width(each) else enumerant_name("Decoration", each)
        for each in node.decorations
    ]
    marks += ["SpecConstantOp"] * (is_global(node) and node.name != "CompositeConstruct")
    return f"{node.name}[{', '.join(marks)}]" if marks else node.name


def remark_on(fault: Fault) -> str:
    """The rule that a reader is likeliest to doubt, if there is one."""
    for node in applications(fault.expression):
        is_signed = node.operation.is_signed
        signs = {scalar.signed for o in node.operands for scalar in o.type.scalars if scalar.is_int}
        if is_signed is not None and (not is_signed) in signs:
            return f"{node.name} takes its operands as {'un' * (not is_signed)}signed, whatever their type."
    return ""


def in_its_own_type(found: Witness) -> Witness:
    """With its buffer read as numbers of the type that the test stores at the wrong spot."""
    shader, spot = found.shader, found.spot
    stores = [] if spot.buffer.format else Trace(shader, [spot], 4 * STEPS).stores_to(spot)
    for type_ in (s.pointer.type.scalar for s in stores if isinstance(s.pointer, Address)):
        element, data = type_.is_scalar and elements.of_scalar(type_), spot.buffer.data
        if (
            element
            and not len(data) % element.stride
            and all(map(math.isfinite, elements.unpack(element, data)))
        ):
            buffer = dataclasses.replace(spot.buffer, element=element)
            spots = (Spot(spot.name, buffer, offset // element.stride) for offset in spot.span)
            if wrong := next(filter(found.comparison.is_wrong, spots), None):
                shader = dataclasses.replace(shader, buffers=shader.buffers | {spot.name: buffer})
                return found._replace(shader=shader, spot=wrong)
    return found


class Outcome(NamedTuple):
    """Of the one expectation of a test."""

    place: str
    right: str
    wrong: str
    #: How far from the right value a result may be, or "".
    margin: str = ""
    #: Whether each is the mark that a generated program's results have until they are stored.
    is_lost: bool = False
    is_stray: bool = False

    def __str__(self) -> str:
        if self.is_lost or self.is_stray:
            return f"loses a store of {self.right}" if self.is_lost else f"has a stray store of {self.wrong}"
        return f"gives {self.wrong} instead of {self.right}"

    def lines(self) -> list[str]:
        right = f"{self.right} ± {self.margin}" if self.margin else self.right
        right = f"keep its first value, {right}" if self.is_stray else f"be {right}"
        wrong = f"the store is lost, and it keeps its first value, {self.wrong}"
        return [
            self.place,
            f"  must {right}",
            f"  but {wrong}" if self.is_lost else f"  but is  {self.wrong}",
        ]


def outcome_of(found: Witness) -> Outcome:
    expected, actual = found.test[0].commands[-1], found.comparison.actual[found.spot.name]
    if not isinstance(expected, ExpectValues):
        return Outcome(str(found.spot), *found.values)
    (field,), start = expected.element.fields, expected.offset
    right, wrong = expected.values[0], next(elements.unpack(expected.element, actual, start))
    mark = bytes([UNWRITTEN]) * expected.element.stride
    is_marked = found.spot.buffer.data[start : start + len(mark)] == mark
    is_wrong_marked, is_right_marked = (
        is_marked and elements.pack(expected.element, [number]) == mark for number in (wrong, right)
    )
    parts = (
        f.channel for f in found.spot.buffer.element.fields if found.spot.span.start + f.offset // 8 == start
    )
    return Outcome(
        " of ".join([*filter(None, parts), str(found.spot)]),
        elements.shown(field, right),
        elements.shown(field, wrong),
        "".join(f"{tolerance.amount:.2g}" for tolerance in expected.tolerances),
        is_lost=is_wrong_marked,
        is_stray=is_right_marked and not _is_given_a_computed_value(found),
    )


def _is_given_a_computed_value(found: Witness) -> bool:
    """A cut may have put the mark into an expression."""
    stores = Trace(found.shader, [found.spot], 4 * STEPS).stores_to(found.spot)
    return any(store.sources[-1].instruction.block for store in stores)


def worked_function(tools: Tools, found: Witness) -> str:
    """Its functions, with the value of each instruction that leads to the wrong spot and has just one."""
    shader, values = found.shader, dict[Id, set[str]]()
    stores = Trace(shader, [found.spot], 4 * STEPS).stores_to(found.spot)
    is_ours = bool(stores) and write_module(stores[0].index.module) == shader.code.spirv
    for node in ancestors(stores, with_branches=True) if is_ours else ():
        if is_data(node.index, node.instruction.type_id):
            is_sure = not doubt_in(scalars(node.value))
            text = value_text(node.index.type_of(node.instruction.result), node.bits) if is_sure else ""
            values.setdefault(node.instruction.result, set()).add(text)
    notes = {id_: texts.pop() for id_, texts in values.items() if len(texts) == 1}
    listings = [functions_in(tools, shader.code.spirv, notes)]
    listings += (functions_in(tools, shader.codes[name].spirv) for name in _other_subjects(shader))
    return "\n".join([*listings, "", *outcome_of(found).lines()])


def _other_subjects(shader: Shader) -> list[str]:
    return [name for name in shader.subjects if name != shader.subject]


def functions_in(tools: Tools, spirv: bytes, notes: Mapping[Id, str] = {}) -> str:
    """With the disassembler's names for types and constants, so that they can be read alone."""
    instructions = list(read_module(spirv))
    first = next((n for n, each in enumerate(instructions) if each.opcode == Op.Function), len(instructions))
    code = instructions[first:]
    listed = disassemble(tools, spirv).rstrip().splitlines()
    lines = textwrap.dedent("\n".join(listed[len(listed) - len(code) :])).splitlines()
    width = min(
        60,
        max((len(line) for line, each in zip(lines, code, strict=True) if notes.get(each.result)), default=0),
    )
    return "\n".join(
        f"{line:{width}}  ; {notes[each.result]}" if notes.get(each.result) else line
        for line, each in zip(lines, code, strict=True)
    )
