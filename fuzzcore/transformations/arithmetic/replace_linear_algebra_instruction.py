from collections.abc import Callable, Iterable
from itertools import islice

from fuzzcore.analysis.undefined_results import makes_promises
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.transformation import Transformation

#: A scalar of an operand: the operand's id, then the indices that lead to the scalar.
_Scalar = tuple[int, ...]
#: Gives one scalar of the result as a sum of products, from the operands, the length of the sum and
#: the indices of the scalar. A matrix is indexed by column first.
_Formula = Callable[..., list[list[_Scalar]]]

_FORMULAS: dict[int, _Formula] = {
    Op.Transpose: lambda a, _b, _n, column, row: [[(a, row, column)]],
    Op.VectorTimesScalar: lambda a, b, _n, row: [[(a, row), (b,)]],
    Op.MatrixTimesScalar: lambda a, b, _n, column, row: [[(a, column, row), (b,)]],
    Op.OuterProduct: lambda a, b, _n, column, row: [[(a, row), (b, column)]],
    Op.Dot: lambda a, b, n: [[(a, k), (b, k)] for k in range(n)],
    Op.VectorTimesMatrix: lambda a, b, n, column: [[(a, k), (b, column, k)] for k in range(n)],
    Op.MatrixTimesVector: lambda a, b, n, row: [[(a, k, row), (b, k)] for k in range(n)],
    Op.MatrixTimesMatrix: lambda a, b, n, column, row: [[(a, k, row), (b, column, k)] for k in range(n)],
}
#: How many operations one run of the pass spells out. One may take over a hundred instructions.
_MOST_AT_ONCE = 6


class ReplaceLinearAlgebraInstruction(Transformation, kind="replace_linear_algebra_instruction"):
    """Spell out a product of vectors and matrices, or a transpose, in scalar arithmetic."""

    operation: Id

    def applicable(self, ctx: Context) -> bool:
        operation = ctx.in_body(self.operation)
        return (
            operation is not None
            and operation.opcode in _FORMULAS
            and all(ctx.type_of(id_).is_plain for id_ in (self.operation, *operation.operands))
            and ctx.can_insert_before(operation)
            and not makes_promises(ctx, self.operation)
        )

    def is_inexact(self, ctx: Context) -> bool:
        """Products and sums may be rounded and fused in other ways. A transpose has none."""
        return ctx.places[self.operation].opcode != Op.Transpose

    def apply(self, ctx: Context) -> None:
        operation, type_ = ctx.places[self.operation], ctx.type_of(self.operation)
        expansion, edit = _Expansion(ctx, operation), ctx.edit
        if type_.is_scalar:
            *head, last = expansion.products()
            edit.rewrite(operation, Op.FAdd, expansion.fold(Op.FAdd, head), last)
            return
        if type_.is_vector:
            parts = [expansion.scalar(row) for row in range(type_.count)]
        else:
            parts = []
            for column in range(type_.count):
                rows = [expansion.scalar(column, row) for row in range(type_.element.count)]
                parts.append(edit.emit(operation, Op.CompositeConstruct, type_.element.id, *rows))
        edit.rewrite(operation, Op.CompositeConstruct, *parts)
        edit.undecorate(self.operation, Decoration.NoContraction)


class _Expansion:
    """Emits scalar arithmetic in front of an operation, with the precision that the operation has."""

    def __init__(self, ctx: Context, operation: Instruction) -> None:
        self._ctx = ctx
        self._operation = operation
        self._type = ctx.type_of(operation.result).scalar.id
        self._extracted: dict[_Scalar, Id] = {}

    def scalar(self, *indices: int) -> Id:
        return self.fold(Op.FAdd, self.products(*indices))

    def products(self, *indices: int) -> list[Id]:
        first, last = self._operation.operands[0], self._operation.operands[-1]
        terms = _FORMULAS[self._operation.opcode](first, last, self._ctx.type_of(first).count, *indices)
        return [self.fold(Op.FMul, map(self._extract, factors)) for factors in terms]

    def fold(self, opcode: int, values: Iterable[Id]) -> Id:
        edit, operation = self._ctx.edit, self._operation
        so_far, *rest = values
        for value in rest:
            so_far = edit.emit(operation, opcode, self._type, so_far, value)
            edit.copy_decorations(
                operation.result, so_far, Decoration.NoContraction, Decoration.RelaxedPrecision
            )
        return so_far

    def _extract(self, scalar: _Scalar) -> Id:
        if len(scalar) == 1:
            return scalar[0]
        if scalar not in self._extracted:
            self._extracted[scalar] = self._ctx.edit.emit(
                self._operation, Op.CompositeExtract, self._type, *scalar
            )
        return self._extracted[scalar]


@fuzzer_pass(chance=(10, 70), recommends=("make_vector_operations_dynamic", "wrap_vector_synonyms"))
def replace_linear_algebra_instructions(run: PassRun) -> None:
    """Spell out products of vectors and matrices, and transposes."""
    for operation in islice(run.sample(run.ctx.instructions(*_FORMULAS)), _MOST_AT_ONCE):
        run.attempt(ReplaceLinearAlgebraInstruction(operation.result))
