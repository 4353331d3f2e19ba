"""What the float controls of an entry point make sure, which is otherwise left to the driver.

They hold only for a few instructions, and only where nothing may be regrouped: on arithmetic that has
`NoContraction`, whose operands are constants, inputs or more of the same. Anywhere else a float has the range
that it has with no control.
"""

import math
import operator
from collections.abc import Callable, Collection
from fractions import Fraction
from typing import Any

from fuzzcore.analysis.flow import Flow
from fuzzcore.analysis.index import Index
from fuzzcore.analysis.memory import is_read_only
from fuzzcore.interpreter.floats import FORMATS, quotient
from fuzzcore.interpreter.values import Approx, Value
from fuzzcore.spirv.enums import Capability, Decoration, ExecutionMode, Op, StorageClass
from fuzzcore.spirv.grammar import enumerant_name
from fuzzcore.spirv.instruction import Id, Instruction

MODES = (
    ExecutionMode.DenormPreserve,
    ExecutionMode.DenormFlushToZero,
    ExecutionMode.SignedZeroInfNanPreserve,
    ExecutionMode.RoundingModeRTE,
    ExecutionMode.RoundingModeRTZ,
)
_PRESERVE, _FLUSH, _SPECIALS, _TO_EVEN, _TO_ZERO = MODES
ARITHMETIC: dict[int, Callable[..., Any]] = {
    Op.FAdd: operator.add,
    Op.FSub: operator.sub,
    Op.FMul: operator.mul,
    Op.FDiv: quotient,
    Op.FNegate: operator.neg,
}
_ORDERED = {
    Op.FOrdEqual: operator.eq,
    Op.FOrdNotEqual: operator.ne,
    Op.FOrdLessThan: operator.lt,
    Op.FOrdLessThanEqual: operator.le,
    Op.FOrdGreaterThan: operator.gt,
    Op.FOrdGreaterThanEqual: operator.ge,
}
#: Each unordered comparison follows its ordered one.
UNORDERED = {opcode + 1: test for opcode, test in _ORDERED.items()}
COMPARISONS = _ORDERED | UNORDERED
_CLASSES = {Op.IsNan: math.isnan, Op.IsInf: math.isinf}
TESTS = (*COMPARISONS, *_CLASSES)
_CONSTANTS = (Op.Constant, Op.ConstantComposite, Op.ConstantNull)


def control(mode: int, width: int) -> int:
    """One number for both. It stands among an expression's decorations, and is larger than any of those."""
    return mode << 8 | width


def mode_and_width(decoration: int) -> tuple[int, int] | None:
    return (mode_of(decoration), width_of(decoration)) if mode_of(decoration) in MODES else None


def controls_of(index: Index) -> frozenset[int]:
    """Those that all entry points share. With fast-math flags, each instruction may have rules of its own."""
    if Capability.FloatControls2 in index.capabilities:
        return frozenset()
    declared = {
        mode.operands for mode in index.module.declared(Op.ExecutionMode) if mode.operands[1] in MODES
    }
    functions = [entry.entry_function for entry in index.entry_points]
    return frozenset(
        control(mode, width)
        for _, mode, width in declared
        if all((function, mode, width) in declared for function in functions)
    )


def mode_of(control: int) -> int:
    return control >> 8


def width_of(control: int) -> int:
    return control & 255


def name_of(control: int) -> str:
    return enumerant_name("ExecutionMode", mode_of(control))


def controls_at(index: Flow, controls: Collection[int], instruction: Instruction) -> tuple[int, ...]:
    """Those of the module's that hold for this instruction."""
    if not (controls and _is_strict(index, instruction, {})):
        return ()
    width = index.type_of(instruction.operands[0]).scalar.width
    return tuple(sorted(each for each in controls if width_of(each) == width))


def _is_strict(index: Flow, instruction: Instruction, known: dict[Id, bool]) -> bool:
    is_alone = instruction.opcode in ARITHMETIC and index.is_decorated(
        instruction.result, Decoration.NoContraction
    )
    return (
        (is_alone or instruction.opcode in TESTS)
        and not index.is_decorated(instruction.result, Decoration.RelaxedPrecision)
        and all(_has_sure_bits(index, id_, known) for id_ in instruction.operands)
    )


def _has_sure_bits(index: Flow, id_: Id, known: dict[Id, bool]) -> bool:
    """Even if it is a zero, an infinity or a NaN. A very long chain is not followed."""
    if id_ not in known and len(known) < 64:
        known[id_], source = False, index.places[id_]
        if index.is_decorated(id_, Decoration.RelaxedPrecision):
            return False
        if source.opcode == Op.Load:
            is_input = index.type_of(source.pointer).storage_class == StorageClass.Input
            known[id_] = not is_input and is_read_only(index, source.pointer)
        elif source.opcode in (Op.CompositeExtract, Op.VectorExtractDynamic):
            known[id_] = _has_sure_bits(index, source.operands[0], known)
        else:
            known[id_] = source.opcode in _CONSTANTS or _is_strict(index, source, known)
    return known.get(id_, False)


class Controlled:
    """The meaning of one such instruction. Where the controls leave it open, it has its `usual` one."""

    def __init__(self, opcode: int, controls: Collection[int], usual: Callable[..., Value]) -> None:
        self._opcode, self._usual = opcode, usual
        self._modes, self._width = set(map(mode_of, controls)), width_of(min(controls))
        self._format = FORMATS[self._width]

    def __call__(self, *operands: Value) -> Value:
        usual = self._usual(*operands)
        if usual.__class__ is tuple:
            return tuple(map(self._scalar, usual, *operands))
        return self._scalar(usual, *operands)

    def _scalar(self, usual: Value, *operands: Value) -> Value:
        if all(isinstance(x, float) and self._keeps(x) for x in operands):
            found = self._test(*operands) if self._opcode in TESTS else self._result(*operands)
            if found is not None:
                return found
        # The next instruction would take a plain zero's sign for sure.
        return Approx(usual, 0.0, 0.0) if isinstance(usual, float) and not usual else usual

    def _keeps(self, x: float) -> bool:
        if not math.isfinite(x):
            return _SPECIALS in self._modes
        return not 0 < abs(x) < self._format.least_normal or _PRESERVE in self._modes

    def _test(self, *operands: float) -> bool:
        if self._opcode in _CLASSES:
            return _CLASSES[self._opcode](*operands)
        if any(map(math.isnan, operands)):
            return self._opcode in UNORDERED
        return bool(COMPARISONS[self._opcode](*operands))

    def _result(self, *operands: float) -> float | None:
        compute, format_ = ARITHMETIC[self._opcode], self._format
        usual: float = compute(*operands)
        if self._opcode == Op.FDiv:  # It is not correctly rounded.
            return usual if _SPECIALS in self._modes and not operands[1] else None
        if not all(map(math.isfinite, operands)):
            return usual
        exact: Fraction = compute(*map(Fraction, operands))
        if not exact:
            # Rounding down, which no mode asks for and none but these rules out, makes x - x a negative zero.
            is_cancelled = self._opcode in (Op.FAdd, Op.FSub) and not self._are_like_zeros(*operands)
            return None if is_cancelled and self._modes.isdisjoint((_TO_EVEN, _TO_ZERO)) else usual
        if abs(exact) > format_.largest:
            return None  # It may be an infinity, or the largest float.
        if abs(exact) < format_.least_normal and _PRESERVE not in self._modes:
            is_flushed = _FLUSH in self._modes and abs(exact) <= format_.least_normal / 2
            return 0.0 if is_flushed and _SPECIALS not in self._modes else None
        return self._rounded(exact, usual)

    def _are_like_zeros(self, a: float, b: float) -> bool:
        added = -b if self._opcode == Op.FSub else b
        return not a and math.copysign(1, a) == math.copysign(1, added)

    def _rounded(self, exact: Fraction, usual: float) -> float | None:
        if self._width == 64:  # It need have only the precision of a single.
            fraction = math.frexp(usual)[0]
            return usual if usual == exact and FORMATS[32].nearest(fraction) == fraction else None
        unit = Fraction(self._format.ulp(usual))
        unit /= 1 + (abs(exact) < abs(usual) and math.frexp(usual)[0] in (0.5, -0.5))
        steps = exact / unit
        if steps.denominator > 1 and self._modes.isdisjoint((_TO_EVEN, _TO_ZERO)):
            return None
        return math.copysign(
            float((math.trunc(steps) if _TO_ZERO in self._modes else round(steps)) * unit), usual
        )
