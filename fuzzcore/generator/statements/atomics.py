"""Atomics whose results do not depend on their order."""

from fuzzcore.expressions import types
from fuzzcore.generator.features import FEATURES
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.places import Place
from fuzzcore.generator.statements.buffers import add_member, member_place
from fuzzcore.generator.statements.checks import check, check_id
from fuzzcore.generator.statements.registry import statement
from fuzzcore.spirv.enums import Capability, Op, Scope, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

#: The atomics of one family may run in any order, and leave the same value.
FAMILIES = (
    (Op.AtomicIAdd, Op.AtomicISub, Op.AtomicIIncrement, Op.AtomicIDecrement),
    *((opcode,) for opcode in (Op.AtomicIAdd, Op.AtomicSMin, Op.AtomicUMin, Op.AtomicSMax, Op.AtomicUMax)),
    *((opcode,) for opcode in (Op.AtomicAnd, Op.AtomicOr, Op.AtomicXor)),
)
ATOMICS = (
    *dict.fromkeys(opcode for family in FAMILIES for opcode in family),
    *(Op.AtomicLoad, Op.AtomicStore, Op.AtomicExchange, Op.AtomicCompareExchange),
)


def _feature(storage: int) -> str:
    return f"atomic.{'workgroup' if storage == StorageClass.Workgroup else 'buffer'}.i64"


def atomic_type(g: Generation, storage: int) -> Type:
    is_wide = 64 in g.mix.types.preferred_ints and g.rng.percent(g.mix.rates.get(_feature(storage), 0))
    return types.integer(64 if is_wide else 32, g.rng.coin())


def emit_atomic(g: Generation, opcode: int, type_: Type, storage: int, pointer: Id) -> Id | None:
    """Gives the old value."""
    builder = g.builder
    if type_.width == 64:
        builder.require(Capability.Int64Atomics)
        g.mix.use(_feature(storage))
        g.needs += FEATURES[_feature(storage)].device
    relaxed = builder.number(0)
    words = [
        pointer,
        builder.number(Scope.Workgroup if storage == StorageClass.Workgroup else Scope.Device),
        relaxed,
    ]
    if opcode == Op.AtomicCompareExchange:
        wanted = builder.emit(Op.AtomicLoad, type_, *words) if g.rng.coin() else g.emit(g.expression(type_))
        words += (relaxed, g.emit(g.expression(type_)), wanted)
    elif opcode not in (Op.AtomicLoad, Op.AtomicIIncrement, Op.AtomicIDecrement):
        words.append(g.emit(g.expression(type_)))
    if opcode == Op.AtomicStore:
        builder.do(opcode, *words)
        return None
    return builder.emit(opcode, type_, *words)


@statement("atomic.own")
def own_atomic(g: Generation) -> None:
    """On memory that no other invocation touches, so the old value is known too."""
    storage = StorageClass.Workgroup if g.rng.coin() else g.mutable.storage
    type_ = atomic_type(g, storage)
    places = [p for p in g.scope.places if p.storage == storage and g.memory.holds(p.type, type_)]
    if not places:
        type_ = atomic_type(g, g.mutable.storage)
        places = [member_place(g, add_member(g, g.mutable, type_))]
    place = g.memory.part(g.rng.choice(places), type_)
    for _ in range(g.rng.between(1, 3)):
        old = emit_atomic(g, g.rng.choice(ATOMICS), type_, place.storage, g.memory.pointer(place))
        if old and g.rng.percent(70):
            check_id(g, type_, old)
    check(g, g.memory.loaded(place))


def common_place(g: Generation, type_: Type) -> Place:
    """A new one in the first record, which only the end of the run looks at."""
    buffer, member = g.mutable, add_member(g, g.mutable, type_)
    return Place(type_, buffer.storage, lambda: buffer.path(g.builder.number(0), member))


@statement("atomic.common")
def common_atomic(g: Generation) -> None:
    place, family = common_place(g, atomic_type(g, g.mutable.storage)), g.rng.choice(FAMILIES)
    for _ in range(g.rng.between(1, 2)):
        emit_atomic(g, g.rng.choice(family), place.type, place.storage, g.memory.pointer(place))


@statement("atomic.float")
def float_atomic(g: Generation) -> None:
    """On memory that no other invocation touches."""
    builder = g.builder
    builder.require(Capability.AtomicFloat32AddEXT, "SPV_EXT_shader_atomic_float_add")
    place = member_place(g, add_member(g, g.mutable, types.FLOAT))
    for _ in range(g.rng.between(1, 2)):
        words = (g.memory.pointer(place), builder.number(Scope.Device), builder.number(0))
        old = builder.emit(Op.AtomicFAddEXT, types.FLOAT, *words, g.emit(g.expression(types.FLOAT)))
        if g.rng.percent(70):
            check_id(g, types.FLOAT, old)
    check(g, g.memory.loaded(place))
