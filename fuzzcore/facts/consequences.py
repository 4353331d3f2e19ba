"""The rules that derive synonyms from equations and from components."""

from fuzzcore.facts.value_class import Equation, ValueClass
from fuzzcore.spirv.enums import Op

_XORS = frozenset({Op.BitwiseXor, Op.LogicalNotEqual})
_COMMUTES = _XORS | {Op.IAdd}
_OWN_INVERSE = frozenset({Op.SNegate, Op.FNegate, Op.Not, Op.LogicalNot})
#: The opcodes whose operands can cancel out, if they are defined.
CANCELLING = _XORS | {Op.IAdd, Op.ISub}


def equal_by_components(composite: ValueClass) -> list[ValueClass]:
    """The composites of the same type whose components all equal this one's."""
    parts = composite.parts()
    if not parts:
        return []
    rarest = min(parts, key=lambda part: len(part.holders))
    others = dict.fromkeys(holder.root for holder, _ in rarest.holders)
    return [o for o in others if o.type.same_but_for_sign(composite.type) and o.parts() == parts]


def equal_by_equation(equation: Equation) -> list[ValueClass]:
    """The classes that the equation's result equals."""
    cancelled = [left for left, gone in _cancellations(equation) if gone.is_defined]
    return _congruent(equation) + _undone(equation) + cancelled


def _congruent(equation: Equation) -> list[ValueClass]:
    """The results of the same operation on the same values.

    Float synonyms may differ in their last bits, so integers made from them are not known to be equal.
    """
    operands, type_ = equation.roots, equation.result.type
    if operands[0].type.has_floats and not type_.has_floats:
        return []
    orders = [operands, operands[::-1]] if equation.opcode in _COMMUTES else [operands]
    return [
        other.result.root
        for other in min((operand.users for operand in operands), key=len)
        if other.opcode == equation.opcode
        and other.roots in orders
        and other.result.type.same_but_for_sign(type_)
    ]


def _undone(equation: Equation) -> list[ValueClass]:
    """What an operation with one operand gives back."""
    opcode, operand, type_ = equation.opcode, equation.operands[0].root, equation.result.type
    if opcode in _OWN_INVERSE:
        return [x for (x,) in operand.made_by(opcode)]
    if opcode in (Op.Any, Op.All):
        parts = operand.parts()
        return parts[:1] if all(part is parts[0] for part in parts) else []
    # Bits do not survive a stay in a float: a denormal may be flushed, and a NaN changed.
    if opcode == Op.Bitcast and not operand.type.has_floats:
        sources = [operand] + [x for (x,) in operand.made_by(opcode)]
        return [source for source in sources if source.type.same_but_for_sign(type_)]
    return []


def _cancellations(equation: Equation) -> list[tuple[ValueClass, ValueClass]]:
    """Each is what is left and what cancels out. Integer arithmetic wraps, so these are exact."""
    opcode = equation.opcode
    if opcode not in CANCELLING:
        return []
    a, b = equation.roots
    if opcode == Op.IAdd:  # (x - y) + y
        return [(x, y) for p, q in ((a, b), (b, a)) for x, y in p.made_by(Op.ISub) if y is q]
    if opcode == Op.ISub:  # (x + y) - y, and y - (y - x)
        return _without(a, Op.IAdd, b) + [(x, y) for y, x in b.made_by(Op.ISub) if y is a]
    return _without(a, opcode, b) + _without(b, opcode, a)  # (x ^ y) ^ y


def _without(made: ValueClass, opcode: int, operand: ValueClass) -> list[tuple[ValueClass, ValueClass]]:
    return [(x, y) for p, q in made.made_by(opcode) for x, y in ((p, q), (q, p)) if y is operand]
