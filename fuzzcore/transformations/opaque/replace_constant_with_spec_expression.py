from collections.abc import Iterator
from typing import get_args

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id, Instruction, Place
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.opaque._sources import draw_word
from fuzzcore.transformations.opaque._spec_expressions import SPEC_IDS, Name, Operation, SpecExpressions
from fuzzcore.transformations.opaque._uses import find_use, sample_uses

_MOST_OPERATIONS = 5
#: The chance, in percent, that the new constants could be set by a pipeline.
_WITH_SPEC_IDS = 60


class ReplaceConstantWithSpecExpression(Transformation, kind="replace_constant_with_spec_expression"):
    """Exchange one use of a constant for an expression of new specialisation constants, which nothing sets.

    With no operation it is a single such constant. A composite is declared again around one such component.
    """

    user: Place
    slot: int
    operations: tuple[Operation, ...]
    with_spec_ids: bool
    #: Picks the component at each level of a composite, modulo their number.
    component: int = 0

    def applicable(self, ctx: Context) -> bool:
        use = find_use(ctx, self.user, self.slot)
        return (
            use is not None
            and len(self.operations) <= _MOST_OPERATIONS
            and ctx.constant(self._path(ctx, use.value)[-1].result) is not None
            and not (self.with_spec_ids and _has_high_spec_id(ctx))
        )

    def apply(self, ctx: Context) -> None:
        user = ctx.places[self.user]
        *composites, scalar = self._path(ctx, user.operands[self.slot])
        type_, number = ctx.types[scalar.type_id], ctx.constant(scalar.result)
        wanted = number if isinstance(number, int) else scalar.operands or type_.encode(0)
        free = _free_spec_ids(ctx) if self.with_spec_ids else ()
        result = SpecExpressions(ctx, free).build(type_, wanted, self.operations)
        for composite in reversed(composites):
            parts = list(composite.operands)
            parts[self.component % len(parts)] = result
            result = ctx.edit.add_global(Op.SpecConstantComposite, composite.type_id, *parts)
        ctx.edit.set_operand(user, self.slot, result)

    def _path(self, ctx: Context, value: Id) -> list[Instruction]:
        """The value, its chosen component, and so on down."""
        path = [ctx.places[value]]
        while path[-1].opcode == Op.ConstantComposite and (parts := path[-1].operands):
            path.append(ctx.places[parts[self.component % len(parts)]])
        return path


def _spec_ids(ctx: Context) -> dict[Id, int]:
    return {
        annotation.operands[0]: annotation.operands[2]
        for annotation in ctx.module.annotations
        if annotation.opcode == Op.Decorate and annotation.operands[1] == Decoration.SpecId
    }


def _has_high_spec_id(ctx: Context) -> bool:
    """Whether the original numbers a constant where we number ours, so that its pipeline might set one."""
    return any(id_ < ctx.original_bound and n >= SPEC_IDS.start for id_, n in _spec_ids(ctx).items())


def _free_spec_ids(ctx: Context) -> Iterator[int]:
    taken = set(_spec_ids(ctx).values())
    return (number for number in SPEC_IDS if number not in taken)


@fuzzer_pass(chance=(30, 90), recommends=("add_spec_constant_ops",))
def add_spec_expressions(run: PassRun) -> None:
    """Turn constant conditions, indices, stored values and other operands into specialisation constants."""
    rng = run.rng
    for use in sample_uses(run):
        if run.ctx.places[use.value].block is None:
            count = rng.between(0, _MOST_OPERATIONS)
            operations = tuple(Operation(rng.choice(get_args(Name)), draw_word(rng)) for _ in range(count))
            component = rng.below(use.type.count) if use.type.count else 0
            with_ids = rng.percent(_WITH_SPEC_IDS)
            run.attempt(
                ReplaceConstantWithSpecExpression(use.user, use.slot, operations, with_ids, component)
            )
