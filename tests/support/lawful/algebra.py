"""Without `NoContraction`, floats may be rearranged by any rule that holds for real numbers."""

from collections.abc import Mapping

from fuzzcore.analysis.reaching_stores import ReachingStores
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from tests.support.lawful.code import Value
from tests.support.lawful.compilation import Compilation
from tests.support.lawful.exact import is_safe, lost_in_product

#: A term of a sum or a factor of a product, and whether it is subtracted or divided by.
Term = tuple[Id, bool]
#: Which operands of each instruction are inverted.
_SUMS = {Op.FAdd: (False, False), Op.FSub: (False, True), Op.FNegate: (True,)}
_PRODUCTS = {Op.FMul: (False, False), Op.VectorTimesScalar: (False, False), Op.FDiv: (False, True)}
_MULTIPLIES = (Op.FMul, Op.VectorTimesScalar)
_DEPTH = 3


def _source(run: Compilation, id_: Id) -> Instruction:
    """Where a value was computed, looking through copies and local variables."""
    found = run.ctx.places[id_]
    if found.opcode == Op.CopyObject:
        return _source(run, found.operands[0])
    if found.opcode == Op.Load and (store := _only_store(run, found)):
        return _source(run, store.stored)
    return found


def _only_store(run: Compilation, load: Instruction) -> Instruction | None:
    """The store that a load always reads. The variable must be used only whole, and only by those two."""
    ctx = run.ctx
    variable = ctx.places[load.pointer]
    if variable.opcode != Op.Variable or variable.block is None:
        return None
    users = [u for u in ctx.users(variable.result) if u.block and not ctx.is_debug(u)]
    if any(user.opcode not in (Op.Load, Op.Store) or user.pointer != variable.result for user in users):
        return None
    accesses = sorted((u for u in users if ctx.is_reachable(u.owner)), key=lambda user: user.order)
    origin = ReachingStores(ctx, variable, accesses, (load,)).seen_by[load]
    return origin if isinstance(origin, Instruction) and origin.opcode == Op.Store else None


def _terms(
    run: Compilation, instruction: Instruction, kinds: Mapping[int, tuple[bool, ...]], depth: int = _DEPTH
) -> list[Term]:
    """An instruction of another kind is its own only term."""
    if not depth or instruction.opcode not in kinds or not run.may_rearrange(instruction):
        return [(instruction.result, False)]
    return [
        (id_, is_inverted != is_outer_inverted)
        for operand, is_outer_inverted in zip(instruction.operands, kinds[instruction.opcode], strict=True)
        for id_, is_inverted in _terms(run, _source(run, operand), kinds, depth - 1)
    ]


def _factors(run: Compilation, id_: Id) -> list[Id]:
    """The two factors of a product that may be rearranged, or none."""
    source = _source(run, id_)
    if source.opcode not in _MULTIPLIES or not run.may_rearrange(source):
        return []
    return [_source(run, operand).result for operand in source.operands]


def _regroup(
    run: Compilation, instruction: Instruction, kinds: Mapping[int, tuple[bool, ...]], is_sum: bool
) -> bool:
    if instruction.opcode not in kinds or len(terms := _terms(run, instruction, kinds)) < 3:
        return False
    if run.rng.coin():
        for id_, _ in list(terms):
            if len(terms) > 2 and (id_, True) in terms and (id_, False) in terms:
                terms.remove((id_, True))
                terms.remove((id_, False))
    code = run.before(instruction)
    join, undo = (Op.FAdd, Op.FSub) if is_sum else (Op.FMul, Op.FDiv)
    pending = [(code.value(id_), is_inverted) for id_, is_inverted in terms]
    while len(pending) > 1:
        (a, is_a_inverted), (b, is_b_inverted), *pending = run.rng.shuffled(pending)
        if is_a_inverted == is_b_inverted:
            pending.append((a.apply(join, b), is_a_inverted))
        else:
            pending.append((b.apply(undo, a) if is_a_inverted else a.apply(undo, b), False))
    value, is_inverted = pending[0]
    if is_inverted:
        value = -value if is_sum else 1 / value
    run.replace(instruction, code.value(instruction.result).like(value))
    return True


def regroup_sum(run: Compilation, instruction: Instruction) -> bool:
    """`(a + b) - c` as `(a - c) + b` and so on, and `(a + b) - a` as `b`."""
    return _regroup(run, instruction, _SUMS, is_sum=True)


def regroup_product(run: Compilation, instruction: Instruction) -> bool:
    """`(a * b) / c` as `(a / c) * b` and so on, and `(a * b) / a` as `b`."""
    return _regroup(run, instruction, _PRODUCTS, is_sum=False)


def distribute(run: Compilation, instruction: Instruction) -> bool:
    """`(a + b) * c` as `a * c + b * c`, and likewise for a division by `c`."""
    if instruction.opcode not in _PRODUCTS or not run.may_rearrange(instruction):
        return False
    is_division = instruction.opcode == Op.FDiv
    for slot in (0,) if is_division else run.rng.shuffled((0, 1)):
        inner = _source(run, instruction.operands[slot])
        if inner.opcode in (Op.FAdd, Op.FSub) and run.may_rearrange(inner):
            code = run.before(instruction)
            other = code.value(instruction.operands[1 - slot])
            a, b = (term / other if is_division else term * other for term in run.operands(code, inner))
            run.replace(instruction, a.apply(inner.opcode, b))
            return True
    return False


def factor(run: Compilation, instruction: Instruction) -> bool:
    """`a * c + b * c` as `(a + b) * c`, and `a * c + c` as `(a + 1) * c`."""
    if instruction.opcode not in (Op.FAdd, Op.FSub) or not run.may_rearrange(instruction):
        return False
    left, right = (_factors(run, id_) or [_source(run, id_).result] for id_ in instruction.operands)
    common = next((id_ for id_ in left if id_ in right), None)
    if common is None:
        return False
    code = run.before(instruction)
    left.remove(common)
    right.remove(common)
    a, b = (code.value(rest[0]) if rest else code.value(common).like(1) for rest in (left, right))
    run.replace(instruction, a.apply(instruction.opcode, b) * code.value(common))
    return True


def contract(run: Compilation, instruction: Instruction) -> bool:
    """`a * b + c` without the product's rounding. A driver may split an `Fma`, so the loss is added back."""
    if instruction.opcode not in (Op.FAdd, Op.FSub) or not run.may_rearrange(instruction):
        return False
    slot = next((n for n in run.rng.shuffled((0, 1)) if _factors(run, instruction.operands[n])), None)
    if slot is None or not run.may_choose_rounding(run.type_of(instruction)):
        return False
    code = run.before(instruction)
    addend = code.value(instruction.operands[1 - slot])
    a, b = (addend.like(code.value(id_)) for id_ in _factors(run, instruction.operands[slot]))
    if instruction.opcode == Op.FSub:
        a, addend = (-a, addend) if slot else (a, -addend)
    run.replace(instruction, fused(a, b, addend))
    return True


def fused(a: Value, b: Value, addend: Value) -> Value:
    if a.width == 16:
        return (a.as_width(32) * b.as_width(32) + addend.as_width(32)).as_width(16)
    product = a * b
    total = product + addend
    return total.unless(is_safe(product, a, b), total + lost_in_product(product, a, b))


def use_reciprocal(run: Compilation, instruction: Instruction) -> bool:
    """`a / b` as `a * (1 / b)`."""
    if instruction.opcode != Op.FDiv or not run.may_rearrange(instruction):
        return False
    a, b = run.operands(run.before(instruction), instruction)
    run.replace(instruction, a * (1 / b))
    return True
