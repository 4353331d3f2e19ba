from fuzzcore.analysis.work import Cost
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.round_trips._amounts import Amount, draw_amount, remainder
from fuzzcore.transformations.round_trips._builder import Builder
from fuzzcore.transformations.round_trips._uses import Use, draw_uses
from fuzzcore.transformations.round_trips._zeros import zeros

#: The most scalars in one array. A driver may test for each of them at every access.
_LARGEST = 32


class PushOperandThroughArray(Transformation, kind="push_operand_through_array"):
    """Store an operand in one element of a new local array, and use what is loaded from there."""

    use: Use
    length: int
    index: Amount
    #: Whether the next element is overwritten in between, which a compiler has to tell from this one.
    decoy: bool = False
    initialised: bool = False

    def applicable(self, ctx: Context) -> bool:
        type_ = self.use.type(ctx)
        return (
            type_ is not None
            and _can_be_element(type_)
            and 2 <= self.length <= _LARGEST // type_.size
            and self.index.is_usable(ctx, self.length, self.use.site(ctx))
            and ctx.work.affords(self._cost(ctx))
        )

    def apply(self, ctx: Context) -> None:
        ctx.work.spend(self._cost(ctx))
        self.use.reroute(ctx, self._trip)

    def _cost(self, ctx: Context) -> Cost:
        type_ = self.use.type(ctx)
        assert type_ is not None
        scalars = self.length * type_.size
        return ctx.work.of_code(Cost(instructions=scalars, size=scalars), self.use.site(ctx).owner)

    def _trip(self, code: Builder, value: Id) -> Id:
        ctx, declare, type_ = code.ctx, code.ctx.declare, code.ctx.type_of(value)
        array = declare.array_type(type_, self.length)
        variable = ctx.edit.add_local_variable(
            code.before.owner.function,
            declare.pointer_type(StorageClass.Function, array).id,
            zeros(ctx, array) if self.initialised else 0,
        )

        def element(index: Id) -> Id:
            return code.emit(
                Op.AccessChain, declare.pointer_type(StorageClass.Function, type_), variable, index
            )

        index = self.index.emit(code, self.length)
        ctx.edit.emit(code.before, Op.Store, 0, element(index), value)
        if self.decoy:
            following = remainder(code, code.with_constant(Op.IAdd, index, 1), self.length)
            ctx.edit.emit(code.before, Op.Store, 0, element(following), declare.placeholder(type_))
        return code.emit(Op.Load, type_, element(index))


def _can_be_element(type_: Type) -> bool:
    """The new array has no stride, so its element has no layout either."""
    return not type_.has_layout and 2 * type_.size <= _LARGEST


@fuzzer_pass(chance=(10, 40), recommends=("obfuscate_constants", "outline_functions", "mutate_pointers"))
def push_operands_through_arrays(run: PassRun) -> None:
    """Send operands through arrays, most often at an index that is known only at run time."""
    rng = run.rng
    for use, type_ in draw_uses(run, _can_be_element):
        length = rng.between(2, min(6, _LARGEST // type_.size))
        index = draw_amount(run, length, use.site(run.ctx))
        run.attempt(PushOperandThroughArray(use, length, index, rng.coin(), rng.coin()))
