"""An expression with the values that it takes. One that could be undefined is never made."""

import enum
import math
from collections.abc import Callable, Sequence

from fuzzcore.generator.operations import Operation, Rounding
from fuzzcore.generator.signatures import Signature
from fuzzcore.generator.types import filled
from fuzzcore.interpreter.evaluation import meaning_of
from fuzzcore.interpreter.floats import FORMATS
from fuzzcore.interpreter.values import StoppedError, Unknown, Value, scalars
from fuzzcore.spirv.enums import Decoration, Glsl
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

#: The instructions that store their second result, and those that give both.
WITH_POINTER = {"Modf": Glsl.ModfStruct, "Frexp": Glsl.FrexpStruct}


class Form(enum.Enum):
    CONSTANT = enum.auto()
    SPECIALISATION = enum.auto()
    COMPUTED = enum.auto()


class Expression:
    """`samples` has its value in each *context*: each invocation, in each trip of the loops around it.

    Contexts are numbered with the invocation changing fastest, then the outermost loop. A value that depends
    on fewer of these has fewer samples, which repeat. So one sample means one value everywhere.

    A value that is not known is still the same on every driver, if it is no float. Its one sample is the
    worst that it could be for the operation that takes it.
    """

    __slots__ = (
        *("type", "samples", "is_known", "is_guarded", "form", "operation", "signature", "operands"),
        *("decorations", "make", "id"),
    )

    def __init__(
        self, type_: Type, samples: Sequence[Value] | None, make: Callable[[], Id] | None = None, id_: Id = 0
    ) -> None:
        """A leaf is in the module already as `id_`, or `make` puts it there when it is first used."""
        self.type, self.make, self.id = type_, make, id_
        self.is_known, self.is_guarded = samples is not None, False
        self.samples = [filled(type_, _worst)] if samples is None else samples
        self.form = Form.COMPUTED
        self.operation: Operation | None = None
        self.signature: Signature | None = None
        self.operands: Sequence[Expression] = ()
        self.decorations: tuple[int, ...] = ()

    @property
    def is_uniform(self) -> bool:
        return self.is_known and len(self.samples) == 1

    def copied(self, make: Callable[[], Id] | None = None, id_: Id = 0) -> "Expression":
        """A leaf that gets this value by another road, such as a variable or a parameter."""
        return Expression(self.type, self.samples if self.is_known else None, make, id_)


def _worst(scalar: Type) -> Value:
    if scalar.is_int:
        return 1 << scalar.width - 1
    return 1.0 if scalar.is_float else False


def constant(type_: Type, value: Value) -> Expression:
    made = Expression(type_, [value])
    made.form = Form.CONSTANT
    return made


def in_each_context(function: Callable[..., Value], *columns: Sequence[Value]) -> list[Value]:
    count = max(map(len, columns))
    if count > 1:
        columns = tuple([[*column] * (count // len(column)) for column in columns])
    return list(map(function, *columns))


def _is_dependable(value: Value, type_: Type) -> bool:
    if value.__class__ is tuple:
        return all([_is_dependable(part, type_.component(n)) for n, part in enumerate(value)])  # noqa: C419
    if isinstance(value, float):
        return not value or FORMATS[type_.width].least_normal <= abs(value) < math.inf
    return value.__class__ is not Unknown or bool(value.parts)


def _may_take(operation: Operation, operands: Sequence[Expression]) -> bool:
    for n, operand in enumerate(operands):
        domain = operation.domain(n)
        if not operand.is_known:
            if (domain and not operand.is_guarded) or (
                operand.type.has_floats and not operation.is_continuous
            ):
                return False
        elif domain and domain.accepts and not all(map(domain.accepts, scalars(tuple(operand.samples)))):
            return False
    return True


def apply(
    operation: Operation,
    signature: Signature,
    operands: Sequence[Expression],
    decorations: tuple[int, ...] = (),
) -> Expression | None:
    """None if, in some context, the result would be undefined or have no bounds."""
    if not _may_take(operation, operands):
        return None
    result, opcode = signature.result, WITH_POINTER.get(operation.name, operation.opcode)
    meaning = meaning_of(
        opcode,
        signature.whole or result,
        signature.operands,
        signature.literals,
        decorations,
        operation.is_glsl,
    )
    try:
        samples = in_each_context(meaning, *[operand.samples for operand in operands])
    except StoppedError:
        return None
    if signature.whole:
        samples = [both[signature.member] for both in samples]
    for sample in samples:
        if not _is_dependable(sample, result):
            return None
    made = Expression(result, samples if all(operand.is_known for operand in operands) else None)
    made.operation, made.signature, made.operands, made.decorations = (
        operation,
        signature,
        operands,
        decorations,
    )
    return made


def make_precise(expression: Expression) -> None:
    """Adds `NoContraction`, as far as the expression is not in the module yet."""
    if expression.id or not expression.operation or Decoration.NoContraction in expression.decorations:
        return
    if expression.operation.rounding not in (Rounding.NONE, Rounding.COMPARISON):
        expression.decorations += (Decoration.NoContraction,)
    for operand in expression.operands:
        if operand.type.has_floats:
            make_precise(operand)
