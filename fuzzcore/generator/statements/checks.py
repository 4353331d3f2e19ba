"""Gives a value a slot of its own."""

from fuzzcore.generator.expressions import Expression
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.types import FLOAT, UINT, like, vector
from fuzzcore.interpreter.values import scalars
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

_PARTS_CHECKED = 2


def check_expression(g: Generation) -> None:
    """Only the root is stored, since many folds need their operands to have a single use."""
    root = g.trees.root(g.rng.between(max(1, g.policy.depth - 1), g.policy.depth))
    check(g, root)
    if g.rng.percent(25) and not (root.operation and root.operation.is_only_a_root):
        g.scope.values.append(root)


def check(g: Generation, value: Expression) -> None:
    has_sure_bits = value.is_known and all(isinstance(x, float) and x for x in scalars(tuple(value.samples)))
    check_id(g, value.type, g.emit(value), has_sure_bits)


def check_id(g: Generation, type_: Type, id_: Id, has_sure_bits: bool = False) -> None:
    """There are several ways to a slot for each type, so that no one bug on the way spoils them all."""
    builder, rng, scalar = g.builder, g.rng, type_.scalar
    if not type_.is_scalar_or_vector:
        for _, n in zip(range(_PARTS_CHECKED), rng.shuffled(range(type_.count)), strict=False):
            part = type_.component(n)
            check_id(g, part, builder.emit(Op.CompositeExtract, part, id_, n), has_sure_bits)
        return
    g.checks += 1
    words, is_exact = like(type_, UINT), not scalar.is_float or has_sure_bits
    if (
        is_exact
        and scalar is not FLOAT
        and g.stage.can_store(type_)
        and (scalar.width == 32 or rng.percent(70))
    ):
        g.stage.store(g.scope.number, type_, id_, True)
    elif scalar.is_float:
        single = like(type_, FLOAT)
        g.stage.store(
            g.scope.number, single, id_ if single is type_ else builder.emit(Op.FConvert, single, id_), False
        )
    elif scalar.is_bool:
        yes, no = rng.choice(((1, 0), (1, 0), (0xFFFFFFFF, 0), (3, 8)))
        g.stage.store(
            g.scope.number,
            words,
            builder.emit(Op.Select, words, id_, g.splat(words, yes), g.splat(words, no)),
            True,
        )
    elif scalar.width < 64:
        opcode = Op.Bitcast if scalar.width == 32 else rng.choice((Op.UConvert, Op.SConvert))
        g.stage.store(
            g.scope.number, words, id_ if words is type_ else builder.emit(opcode, words, id_), True
        )
    elif type_.size <= 2 and rng.coin():
        words = vector(UINT, 2 * type_.size)
        g.stage.store(g.scope.number, words, builder.emit(Op.Bitcast, words, id_), True)
    else:
        half = id_ if rng.coin() else builder.emit(Op.ShiftRightLogical, type_, id_, g.splat(type_, 32))
        g.stage.store(g.scope.number, words, builder.emit(Op.UConvert, words, half), True)
