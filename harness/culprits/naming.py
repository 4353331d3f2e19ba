"""The key and the title of a fault that stands alone, and what it shares with related faults."""

from fuzzcore.expressions.tree import (
    DataType,
    Expression,
    Leaf,
    Operation,
    is_global,
    is_loaded,
    leaves,
    operations,
    subtrees,
)
from fuzzcore.interpreter.values import signed
from harness.culprits.mistakes import NEGATED, Fault, mistakes_in, relatives
from harness.culprits.simpler import SIGN_MARK, edge_value, signs_of
from harness.culprits.witness import Culprit

_NOUNS = {
    "uniform": "variable",
    "varying": "divergent value",
    "constant": "constant",
    "null": "null constant",
    "spec": "specialisation constant",
    "undef": "undefined value",
}
_MOVES = ("Composite", "VectorShuffle", "VectorExtract", "VectorInsert")
_COUNTS = {2: "two", 3: "three", 4: "four"}


def culprit_of(fault: Fault) -> Culprit:
    return Culprit(key_of(fault.expression), _title(fault), *_family(fault.expression))


def key_of(expression: Operation) -> str:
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


def _type_name(type_: DataType) -> str:
    if type_.kind == "struct":
        return f"{{{','.join(map(_type_name, type_.parts))}}}"
    if type_.parts:
        return f"{_type_name(type_.parts[0])}{type_.kind[0]}{len(type_.parts)}"
    return f"{'i' if type_.is_int else type_.kind[0]}{type_.width or ''}"


def _family(expression: Operation) -> tuple[str, str]:
    """The outer operations often only show the value. One piece of code handles every null operand."""
    innermost = next((o for o in operations(expression) if not o.name.startswith(_MOVES)), expression)
    if any(map(_is_partly_null, subtrees(expression))):
        return "", "a constant vector with a null component"
    # A clamp is folded by its constant bounds, as their minimum or maximum would be.
    constants = [not any(map(is_loaded, leaves(operand))) for operand in innermost.operands]
    if is_global(innermost):
        operands = "specialisation constants"
    else:
        operands = "constants" if all(constants) or sum(constants) > 1 else "variables"
    return relatives(innermost.name)[0], operands


def _is_partly_null(node: Expression) -> bool:
    """Whether it is a constant vector that is put together from nulls and other constants."""
    if isinstance(node, Leaf) or node.type.kind != "vector":
        return False
    sources = {leaf.source for leaf in leaves(node)}
    only_moves = all(operation.name.startswith(_MOVES) for operation in operations(node))
    return only_moves and "null" in sources and sources <= {"null", "constant"}


def _widths(expression: Expression) -> list[str]:
    widths = {scalar.width for node in subtrees(expression) for scalar in node.type.scalars}
    return [f"{width}-bit" for width in sorted(widths - {0, 32})]


def _title(fault: Fault) -> str:
    expression = fault.expression
    if any(map(_is_partly_null, expression.operands)) and not expression.name.startswith(_MOVES):
        return f"{expression.name} of a constant vector with a null component {_outcome(fault)}"
    if all(isinstance(operand, Leaf) for operand in expression.operands):
        name = f"SpecConstantOp {expression.name}" if is_global(expression) else expression.name
        return f"{name} of {_operands(expression)} {_outcome(fault)}"
    names = dict(zip((leaf for leaf in leaves(expression) if is_loaded(leaf)), "xyzwuv", strict=False))
    at = f" at {' and '.join(_widths(expression)).replace('-bit', '')} bits" if _widths(expression) else ""
    return f"{_formula(expression, names)}{at} {_outcome(fault)}"


def _formula(node: Expression, names: dict[Leaf, str]) -> str:
    if isinstance(node, Operation):
        parts = [*(_formula(operand, names) for operand in node.operands), *map(str, node.literals)]
        return f"{node.name}({', '.join(parts)})"
    if node.source == "constant":
        return "constant" if node.type.parts else _number(node.type, node.bits)
    return names.get(node, node.source)


def _operands(operation: Operation) -> str:
    """Signedness is named where it is not the operation's own."""
    mark = SIGN_MARK.search(operation.name)
    own_sign = mark and ("sint" if mark[0] in ("S", "Arithmetic") else "uint")
    phrases = []
    for leaf in operation.operands:
        assert isinstance(leaf, Leaf)
        scalar, words = leaf.type.scalar, _widths(leaf)
        if own_sign and scalar.is_int and scalar.kind != own_sign:
            words.append("signed" if scalar.kind == "sint" else "unsigned")
        if leaf.type.parts:
            words.append(leaf.type.kind)
        phrases.append(" ".join((*words, _NOUNS[leaf.source])))
    if len(set(phrases)) == 1 and len(phrases) > 1:
        if len(set(operation.operands)) == 1 and is_loaded(operation.operands[0]):
            return f"{_with_article(phrases[0])} and itself"
        return f"{_COUNTS.get(len(phrases), 'several')} {phrases[0]}s"
    return listed([_with_article(phrase) for phrase in phrases])


def _with_article(phrase: str) -> str:
    return f"an {phrase}" if phrase.startswith(("a", "e", "i", "o", "un", "8")) else f"a {phrase}"


def listed(phrases: list[str]) -> str:
    return f"{', '.join(phrases[:-1])} and {phrases[-1]}" if len(phrases) > 1 else phrases[0]


def _number(type_: DataType, bits: int) -> str:
    if type_.kind == "bool":
        return "true" if bits else "false"
    if type_.kind == "float":
        return f"{type_.value_of(bits):.7g}"
    number = signed(bits, type_.width) if type_.kind == "sint" else bits
    return str(number) if abs(number) < 1 << 16 else f"{bits:#x}"


def _outcome(fault: Fault) -> str:
    """Of the first scalar that differs."""
    name, n, mistakes = fault.expression.name, fault.wrong_at, mistakes_in(fault)
    if name[1:] in ("Min", "Max") and not mistakes.isdisjoint(("operand 0", "operand 1")):
        return "gives the larger" if name.endswith("Min") else "gives the smaller"
    if NEGATED in mistakes and not fault.expression.type.parts:
        return "has the wrong sign"
    type_ = fault.expression.type.scalars[n]
    return f"gives {_number(type_, fault.actual[n])} instead of {_number(type_, fault.right[n])}"
