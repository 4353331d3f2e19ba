"""The key and the title of a fault that stands alone."""

import re

from fuzzcore.expressions.evaluation import evaluate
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
from fuzzcore.interpreter.values import scalars, signed
from harness.culprits.probing import Fault

_MARKS = {
    "uniform": "x",
    "varying": "x",
    "constant": "const",
    "null": "null",
    "spec": "spec",
    "undef": "undef",
}
_NOUNS = {
    "uniform": "variable",
    "varying": "divergent value",
    "constant": "constant",
    "null": "null constant",
    "spec": "specialisation constant",
    "undef": "undefined value",
}
#: The part of an opcode's name that says how it reads its integers.
_SIGN_MARK = re.compile(r"(?<![A-Z])[SU](?=[A-Z])|Arithmetic|RightLogical")
_MOVES = ("Composite", "VectorShuffle", "VectorExtract", "VectorInsert")
_COUNTS = {2: "two", 3: "three", 4: "four"}


def key_of(expression: Operation) -> str:
    """Its operations, which operands are constant, and any width but 32. Order and values do not count."""

    def form(node: Expression) -> str:
        if isinstance(node, Leaf):
            return _MARKS[node.source]
        forms = sorted(map(form, node.operands))
        if node.name == "CompositeConstruct":
            return f"{node.name}({','.join(dict.fromkeys(forms))})"
        return f"{'Spec' if is_global(node) else ''}{node.name}({','.join(forms)})"

    if _folds_partly_null(expression):
        # One piece of code folds every operation on vectors, so the operand says more than the opcode.
        has_floats = expression.operands[-1].type.has_floats
        return f"{'float' if has_floats else 'integer'} operation on a partly null vector"
    return " ".join((form(expression), *_widths(expression)))


def _is_partly_null(node: Expression) -> bool:
    """Whether it is a constant vector that is put together from nulls and other constants."""
    if isinstance(node, Leaf) or node.type.kind != "vector":
        return False
    sources = {leaf.source for leaf in leaves(node)}
    only_moves = all(operation.name.startswith(_MOVES) for operation in operations(node))
    return only_moves and "null" in sources and sources <= {"null", "constant"}


def _folds_partly_null(expression: Operation) -> bool:
    return any(map(_is_partly_null, expression.operands)) and not expression.name.startswith(_MOVES)


def _widths(expression: Expression) -> list[str]:
    widths = {scalar.width for node in subtrees(expression) for scalar in node.type.scalars}
    return [f"{width}-bit" for width in sorted(widths - {0, 32})]


def title_of(fault: Fault) -> str:
    expression = fault.expression
    if _folds_partly_null(expression):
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
    return names.get(node, _MARKS[node.source])


def _operands(operation: Operation) -> str:
    """Signedness is named where it is not the operation's own."""
    mark = _SIGN_MARK.search(operation.name)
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
    expression = fault.expression
    values = list(scalars(evaluate(expression)))
    triples = zip(expression.type.scalars, values, fault.actual, strict=True)
    pairs = [(type_, type_.bits_of(value), actual) for type_, value, actual in triples]
    type_, expected, actual = next((pair for pair in pairs if pair[1] != pair[2]), pairs[0])
    given = [
        o.type.bits_of(evaluate(o)) if o.type.scalar.width == type_.width else None
        for o in expression.operands
    ]
    if expression.name[1:] in ("Min", "Max") and actual in given:
        return "gives the larger" if expression.name.endswith("Min") else "gives the smaller"
    if type_.kind != "bool" and not expression.type.parts and expected:
        negated = expected ^ 1 << type_.width - 1 if type_.kind == "float" else -expected % (1 << type_.width)
        if actual == negated:
            return "has the wrong sign"
    return f"gives {_number(type_, actual)} instead of {_number(type_, expected)}"
