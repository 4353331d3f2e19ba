"""Only execution modes make a compiler keep denormals, the sign of zero, infinities and NaNs."""

from fuzzcore.spirv.enums import Glsl, Op
from fuzzcore.spirv.instruction import Instruction
from fuzzcore.spirv.types import Type
from tests.support.lawful.code import Value
from tests.support.lawful.compilation import GLSL, Compilation, is_float
from tests.support.lawful.operations import COMPUTING, TWINS

_SMALLEST_NORMAL = {16: 2.0**-14, 32: 2.0**-126, 64: 2.0**-1022}
_SIGN_BIT = 1 << 31
#: These keep every other value's bits, but only `SignedZeroInfNanPreserve` makes them keep the sign of zero.
_MOVING = frozenset({Op.Load, Op.Select, Op.CompositeExtract, Op.CompositeConstruct, Op.VectorShuffle})


def _types(run: Compilation, instruction: Instruction) -> list[Type]:
    """Those of its result and its operands that are scalars or vectors of floats."""
    operands = (run.ctx.type_of(instruction.operands[slot]) for slot in run.operand_slots(instruction))
    return [type_ for type_ in (run.type_of(instruction), *operands) if is_float(type_)]


def flush_denormals(run: Compilation, instruction: Instruction) -> bool:
    operation = run.operation(instruction)
    if operation not in COMPUTING or not (types := _types(run, instruction)):
        return False
    has_halves = operation == GLSL + Glsl.UnpackHalf2x16
    if not all(run.may_flush(type_.scalar.width) for type_ in types) or (
        has_halves and not run.may_flush(16)
    ):
        return False

    def flushed(value: Value, *operands: Value) -> Value:
        if not is_float(value.type):
            return value
        return value.unless(abs(value) < _SMALLEST_NORMAL[16 if has_halves else value.width], value * 0)

    if is_float(run.type_of(instruction)) and (len(types) == 1 or run.rng.coin()):
        run.change_result(instruction, flushed)
    else:
        run.change_operands(instruction, flushed)
    return True


def _flipped(run: Compilation, value: Value) -> Value:
    """A driver may undo any flip of a float's zero, but not that of an integer's bit."""
    if value.width != 32:
        return value.unless(value.equals(0), run.rng.choice((-0.0, -0.0, 0.0)))
    bits = value.convert(Op.Bitcast, run.ctx.declare.int_type())
    is_zero = bits.apply(Op.BitwiseAnd, ~_SIGN_BIT).test(Op.IEqual, 0)
    return bits.unless(is_zero, bits.apply(Op.BitwiseXor, _SIGN_BIT)).convert(Op.Bitcast, value.type.scalar)


def _flip(run: Compilation, instruction: Instruction) -> bool:
    if not is_float(run.type_of(instruction)):
        return False
    types = _types(run, instruction)
    if not all(map(run.may_ignore_specials, types)):
        return False
    # Other widths find their zeros by a comparison, which may take a denormal for one.
    width = types[0].scalar.width
    if width != 32 and not (run.operation(instruction) in COMPUTING and run.may_flush(width)):
        return False
    run.change_result(instruction, lambda result, *operands: _flipped(run, result))
    return True


def flip_computed_zero(run: Compilation, instruction: Instruction) -> bool:
    return run.operation(instruction) in COMPUTING and _flip(run, instruction)


def flip_moved_zero(run: Compilation, instruction: Instruction) -> bool:
    return instruction.opcode in _MOVING and _flip(run, instruction)


def assume_finite(run: Compilation, instruction: Instruction) -> bool:
    """Tests for infinities and NaNs go wrong, and a result that would be one is a plain number."""
    opcode, operation = instruction.opcode, run.operation(instruction)
    if operation not in COMPUTING and opcode not in (Op.IsNan, Op.IsInf):
        return False
    if not (types := _types(run, instruction)) or not all(map(run.may_ignore_specials, types)):
        return False
    if opcode in TWINS:
        run.ctx.edit.rewrite(instruction, TWINS[opcode], *instruction.operands)
    elif opcode in (Op.IsNan, Op.IsInf):
        run.replace(instruction, run.before(instruction).value(instruction.result).like(False))
    elif is_float(run.type_of(instruction)) and opcode != Op.QuantizeToF16:
        number = run.rng.between(-999, 999)
        run.change_result(instruction, lambda x, *_: x.unless(x.test(Op.IsNan) | x.test(Op.IsInf), number))
    else:
        return False
    return True
