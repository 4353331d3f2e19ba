"""The key and the title of a fault that stands alone, and what it shares with related faults."""

from fuzzcore.expressions.operations import Fact
from fuzzcore.expressions.tree import (
    Application,
    Expression,
    Leaf,
    applications,
    float_controls,
    is_global,
    is_loaded,
    leaves,
    subtrees,
)
from fuzzcore.expressions.types import (
    shape_name,
    width_name,
)
from fuzzcore.interpreter.float_controls import name_of
from fuzzcore.spirv.types import Type
from harness.culprits.examples import remark_on, value_text, worked_expression
from harness.culprits.mistakes import NEGATED, Fault, mistakes_in
from harness.culprits.simpler import edge_value, signs_of
from harness.culprits.witness import Culprit

_NOUNS = {
    "uniform": "variable",
    "varying": "divergent value",
    "constant": "constant",
    "null": "null constant",
    "spec": "specialisation constant",
    "undef": "undefined value",
}
_COUNTS = {2: "two", 3: "three", 4: "four"}


def culprit_of(fault: Fault) -> Culprit:
    modes = sorted(map(name_of, float_controls(fault.expression)))
    title = f"{_title(fault)}, under {listed(modes)}" if modes else _title(fault)
    words = (worked_expression(fault), _values(fault), remark_on(fault))
    return Culprit(key_of(fault.expression), title, *_family(fault.expression), *words)


def key_of(expression: Application) -> str:
    """Its operations in their order, their types, and each operand's source. Of values, only edge values."""
    numbers = {leaf: n for n, leaf in enumerate(filter(is_loaded, leaves(expression)))}

    def form(node: Expression) -> str:
        if isinstance(node, Leaf):
            name = f"{node.source}{numbers.get(node, '')}{'*' if node.default is not None else ''}"
            return f"{name}:{_type_name(node.type)}{edge_value(node) and '='}{edge_value(node)}"
        forms = [form(operand) for operand in node.operands]
        name = "+".join((f"Spec{node.name}" if is_global(node) else node.name, *map(str, node.decorations)))
        return f"{name}({','.join(forms)}):{_type_name(node.type)}"

    return f"{form(expression)} {signs_of(expression)}".strip()


def _type_name(type_: Type) -> str:
    if type_.is_struct:
        return f"{{{','.join(map(_type_name, type_.parts))}}}"
    if type_.parts:
        return f"{_type_name(type_.element)}{shape_name(type_)[0]}{type_.count}"
    return "b" if type_.is_bool else width_name(type_)


def _moves(node: Application) -> bool:
    return Fact.MOVES in node.operation.facts


def _family(expression: Application) -> tuple[str, str]:
    """The outer operations often only show the value. One piece of code reads each odd kind of constant."""
    innermost = next((o for o in applications(expression) if not _moves(o)), expression)
    if any(map(_is_partly_null, subtrees(expression))):
        return "", "a constant vector with a null component"
    if _has_narrow_constants_of_the_other_sign(innermost):
        return "", "narrow constants of the other sign"
    # A clamp is folded by its constant bounds, as their minimum or maximum would be.
    constants = [not any(map(is_loaded, leaves(operand))) for operand in innermost.operands]
    if is_global(innermost):
        operands = "specialisation constants"
    else:
        operands = "constants" if all(constants) or sum(constants) > 1 else "variables"
    return innermost.operation.kin or innermost.name, operands


def _has_narrow_constants_of_the_other_sign(node: Application) -> bool:
    scalars = [scalar for operand in node.operands for scalar in operand.type.scalars]
    return (
        node.operation.is_signed is not None
        and not any(map(is_loaded, leaves(node)))
        and any(s.is_int and s.width < 32 and s.signed != node.operation.is_signed for s in scalars)
    )


def _is_partly_null(node: Expression) -> bool:
    """Whether it is a constant vector that is put together from nulls and other constants."""
    if isinstance(node, Leaf) or not node.type.is_vector:
        return False
    sources = {leaf.source for leaf in leaves(node)}
    only_moves = all(map(_moves, applications(node)))
    return only_moves and "null" in sources and sources <= {"null", "constant"}


def _widths(expression: Expression) -> list[str]:
    widths = {scalar.width for node in subtrees(expression) for scalar in node.type.scalars}
    return [f"{width}-bit" for width in sorted(widths - {0, 32})]


def _title(fault: Fault) -> str:
    expression = fault.expression
    if any(map(_is_partly_null, expression.operands)) and not _moves(expression):
        return f"{expression.name} of a constant vector with a null component {_outcome(fault)}"
    if all(isinstance(operand, Leaf) for operand in expression.operands):
        name = f"SpecConstantOp {expression.name}" if is_global(expression) else expression.name
        return f"{name} of {_operands(expression)} {_outcome(fault)}"
    names = dict(zip((leaf for leaf in leaves(expression) if is_loaded(leaf)), "xyzwuv", strict=False))
    at = f" at {' and '.join(_widths(expression)).replace('-bit', '')} bits" if _widths(expression) else ""
    return f"{_formula(expression, names)}{at} {_outcome(fault)}"


def _formula(node: Expression, names: dict[Leaf, str]) -> str:
    if isinstance(node, Application):
        parts = [*(_formula(operand, names) for operand in node.operands), *map(str, node.literals)]
        return f"{node.name}({', '.join(parts)})"
    if node.source == "constant":
        return "constant" if node.type.parts else _number(node.type, node.bits)
    return names.get(node, node.source)


def _operands(node: Application) -> str:
    """Signedness is named where it is not the operation's own."""
    is_signed, phrases = node.operation.is_signed, []
    for leaf in node.operands:
        assert isinstance(leaf, Leaf)
        scalar, words = leaf.type.scalars[0], _widths(leaf)
        if is_signed is not None and scalar.is_int and scalar.signed != is_signed:
            words.append("signed" if scalar.signed else "unsigned")
        if leaf.type.parts:
            words.append(shape_name(leaf.type))
        phrases.append(" ".join((*words, _NOUNS[leaf.source])))
    if len(set(phrases)) == 1 and len(phrases) > 1:
        if len(set(node.operands)) == 1 and is_loaded(node.operands[0]):
            return f"{_with_article(phrases[0])} and itself"
        return f"{_COUNTS.get(len(phrases), 'several')} {phrases[0]}s"
    return listed([_with_article(phrase) for phrase in phrases])


def _with_article(phrase: str) -> str:
    return f"an {phrase}" if phrase.startswith(("a", "e", "i", "o", "un", "8")) else f"a {phrase}"


def listed(phrases: list[str]) -> str:
    return f"{', '.join(phrases[:-1])} and {phrases[-1]}" if len(phrases) > 1 else phrases[0]


def _number(type_: Type, bits: int) -> str:
    text = value_text(type_, bits)
    return f"{bits:#x}" if type_.is_int and abs(int(text)) >= 1 << 16 else text


def _outcome(fault: Fault) -> str:
    name, mistakes = fault.expression.name, mistakes_in(fault)
    if name[1:] in ("Min", "Max") and not mistakes.isdisjoint(("operand 0", "operand 1")):
        return "gives the larger" if name.endswith("Min") else "gives the smaller"
    if NEGATED in mistakes and not fault.expression.type.parts:
        return "has the wrong sign"
    return _values(fault)


def _values(fault: Fault) -> str:
    """Of the first scalar that differs."""
    type_, n = fault.expression.type.scalars[fault.wrong_at], fault.wrong_at
    return f"gives {value_text(type_, fault.actual[n])} instead of {value_text(type_, fault.right[n])}"
