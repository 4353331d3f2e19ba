"""An undefined value may be anything. Drivers mostly give zero or something sensible, and this gives junk."""

from collections.abc import Callable

from fuzzcore.spirv.enums import Decoration, ExecutionModel, Glsl, Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type
from tests.support.lawful.code import Value
from tests.support.lawful.compilation import GLSL, Compilation

_NO_COMPONENT = 0xFFFFFFFF
#: In scalars. A larger constant would only slow the driver.
_LARGEST_JUNK = 256


def _junk(run: Compilation, type_: Type) -> Id:
    declare, rng = run.ctx.declare, run.rng
    if type_.is_struct:
        return declare.composite(type_, [_junk(run, member) for member in type_.members])
    if type_.is_composite:
        return declare.composite(type_, [_junk(run, type_.element)] * type_.count)
    if type_.is_float:
        return declare.constant(type_, rng.between(-999, 999) / rng.choice((1, 1024)))
    return declare.constant(type_, rng.coin() if type_.is_bool else rng.bits(rng.choice((4, type_.width))))


def _takes_junk(type_: Type) -> bool:
    return type_.is_storable and type_.size <= _LARGEST_JUNK


def _is_field_outside(result: Value, *operands: Value) -> Value:
    *_, offset, count = operands
    is_outside = offset.test(Op.UGreaterThan, result.width) | count.test(Op.UGreaterThan, result.width)
    if offset.width != count.width:
        return is_outside
    return is_outside | offset.apply(Op.IAdd, count).test(Op.UGreaterThan, result.width)


def _does_not_fit(is_signed: bool) -> Callable[[Value, Value], Value]:
    def test(result: Value, x: Value) -> Value:
        x, limit = x.as_width(max(32, x.width)), 2.0 ** (result.width - is_signed)
        return (x >= limit) | (x < -limit - 1 if is_signed else x <= -1)

    return test


def _is_signed_remainder_undefined(result: Value, a: Value, b: Value) -> Value:
    """Negative operands need the feature `maintenance8`, which the runner does not ask for."""
    return a.test(Op.SLessThan, 0) | b.test(Op.SLessThanEqual, 0)


def _is_exponent_too_large(result: Value, x: Value, exponent: Value) -> Value:
    largest = min(1024 if x.width == 64 else 128, 2 ** (exponent.width - 1) - 1)
    return exponent.test(Op.SGreaterThan, largest)


#: Each takes the result and the operands, and tells where the result is undefined.
_OUTSIDE: dict[int, Callable[..., Value]] = {
    **dict.fromkeys(
        (Op.ShiftLeftLogical, Op.ShiftRightLogical, Op.ShiftRightArithmetic),
        lambda result, base, shift: shift.test(Op.UGreaterThanEqual, result.width),
    ),
    **dict.fromkeys((Op.BitFieldInsert, Op.BitFieldSExtract, Op.BitFieldUExtract), _is_field_outside),
    **dict.fromkeys((Op.UDiv, Op.SDiv, Op.UMod), lambda result, a, b: b.test(Op.IEqual, 0)),
    **dict.fromkeys((Op.SRem, Op.SMod), _is_signed_remainder_undefined),
    **dict.fromkeys((Op.FRem, Op.FMod), lambda result, x, y: y.equals(0)),
    Op.ConvertFToS: _does_not_fit(is_signed=True),
    Op.ConvertFToU: _does_not_fit(is_signed=False),
    Op.VectorExtractDynamic: lambda result, vector, n: n.test(Op.UGreaterThanEqual, vector.type.count),
    Op.VectorInsertDynamic: lambda result, vector, _, n: n.test(Op.UGreaterThanEqual, vector.type.count),
    GLSL + Glsl.Sqrt: lambda result, x: x < 0,
    **{GLSL + number: lambda result, x: x <= 0 for number in (Glsl.InverseSqrt, Glsl.Log, Glsl.Log2)},
    **{GLSL + number: lambda result, x: abs(x) > 1 for number in (Glsl.Asin, Glsl.Acos)},
    GLSL + Glsl.Acosh: lambda result, x: x < 1,
    GLSL + Glsl.Atanh: lambda result, x: abs(x) >= 1,
    GLSL + Glsl.Atan2: lambda result, y, x: y.equals(0) & x.equals(0),
    GLSL + Glsl.Pow: lambda result, x, y: (x < 0) | (x.equals(0) & (y <= 0)),
    GLSL + Glsl.SmoothStep: lambda result, low, high, x: low >= high,
    **{GLSL + number: lambda result, x, low, high: low > high for number in (Glsl.FClamp, Glsl.NClamp)},
    GLSL + Glsl.UClamp: lambda result, x, low, high: low.test(Op.UGreaterThan, high),
    GLSL + Glsl.SClamp: lambda result, x, low, high: low.test(Op.SGreaterThan, high),
    GLSL + Glsl.Ldexp: _is_exponent_too_large,
}


def junk_outside_domain(run: Compilation, instruction: Instruction) -> bool:
    is_outside = _OUTSIDE.get(run.operation(instruction))
    if is_outside is None:
        return False

    def spoilt(result: Value, *operands: Value) -> Value:
        return result.unless(is_outside(result, *operands), result.code.value(_junk(run, result.type)))

    run.change_result(instruction, spoilt)
    return True


def junk_in_shuffle(run: Compilation, instruction: Instruction) -> bool:
    if instruction.opcode != Op.VectorShuffle or _NO_COMPONENT not in instruction.operands[2:]:
        return False

    def filled(result: Value, *operands: Value) -> Value:
        for n, component in enumerate(instruction.operands[2:]):
            if component == _NO_COMPONENT:
                junk = _junk(run, result.type.element)
                result = result.code.emit(Op.CompositeInsert, result.type, junk, result.id, n)
        return result

    run.change_result(instruction, filled)
    return True


def junk_for_undef(run: Compilation, instruction: Instruction) -> bool:
    """Each use of an `OpUndef` may see another value."""
    if instruction.opcode != Op.Undef or not _takes_junk(type_ := run.type_of(instruction)):
        return False
    uses = run.ctx.uses(instruction.result)
    for user, slot in uses:
        run.ctx.edit.set_operand(user, slot, _junk(run, type_))
    return bool(uses)


def junk_in_variable(run: Compilation, variable: Instruction) -> bool:
    """A local or private variable, or an output, starts with junk unless it has an initialiser."""
    ctx = run.ctx
    if variable.opcode != Op.Variable or variable.initializer:
        return False
    if not _takes_junk(type_ := run.type_of(variable).pointee):
        return False
    if variable.storage_class == StorageClass.Function:
        ctx.edit.rewrite(variable, Op.Variable, StorageClass.Function, _junk(run, type_))
        return True
    entries = [entry for entry in ctx.entry_points if _starts_undefined(run, variable, entry)]
    for entry in entries:
        start = ctx.first_insertion_point(ctx.functions[entry.entry_function].entry)
        ctx.edit.emit(start, Op.Store, 0, variable.result, _junk(run, type_))
    return bool(entries)


def _starts_undefined(run: Compilation, variable: Instruction, entry: Instruction) -> bool:
    """Built-in outputs have defaults, and other stages share their outputs between invocations."""
    ctx = run.ctx
    if variable.storage_class == StorageClass.Private:
        return ctx.version < (1, 4) or variable.result in entry.interface
    return (
        variable.storage_class == StorageClass.Output
        and entry.execution_model in (ExecutionModel.Vertex, ExecutionModel.Fragment)
        and variable.result in entry.interface
        and ctx.is_decorated(variable.result, Decoration.Location)
    )
