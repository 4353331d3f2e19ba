"""Subgroup operations, combined so that the result is the same for any size of subgroup and any layout."""

from collections.abc import Callable, Iterable, Sequence

from fuzzcore.expressions import types
from fuzzcore.expressions.types import BOOL, UINT, like, vector
from fuzzcore.generator.features import SUBGROUP_IDENTITIES, matching
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.statements.atomics import common_place
from fuzzcore.generator.statements.checks import check_id
from fuzzcore.generator.statements.registry import statement
from fuzzcore.spirv.enums import BuiltIn, Capability, Glsl, Op, Scope
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

_REDUCE, _INCLUSIVE, _EXCLUSIVE, CLUSTERED = range(4)
BALLOT = vector(UINT, 4)
#: Each reduction, with the instruction of two operands that it repeats, and the atomic.
ARITHMETIC = {
    "IAdd": Op.AtomicIAdd,
    "IMul": None,
    **{name: getattr(Op, f"Atomic{name}") for name in ("SMin", "UMin", "SMax", "UMax")},
    **{f"Bitwise{name}": getattr(Op, f"Atomic{name}") for name in ("And", "Or", "Xor")},
}
_IDEMPOTENT = ("SMin", "UMin", "SMax", "UMax", "BitwiseAnd", "BitwiseOr")
_LOGICAL = {"LogicalAnd": Op.LogicalAnd, "LogicalOr": Op.LogicalOr, "LogicalXor": Op.LogicalNotEqual}


class Code:
    """The operands of one identity, and short ways to write it."""

    def __init__(self, g: Generation, width: str, groups: str) -> None:
        """`width` is such as "i16" or "f32", and `groups` has Vulkan's names for its operations."""
        for name in ("", *groups.split()):
            g.builder.require(getattr(Capability, f"GroupNonUniform{name[:1].upper()}{name[1:]}"))
        self.g, self.rng, self.emit = g, g.rng, g.builder.emit
        self.width = int(width[1:])
        self.type = vector(
            types.integer(self.width if width[0] == "i" else 32, g.rng.coin()),
            g.rng.choice(g.mix.types.counts),
        )

    def reduction(self, names: Iterable[str]) -> str:
        """One of these. The type becomes one that it takes."""
        name = self.rng.choice(list(names))
        if name[0] == "U" or (name[0] == "S" and not self.g.mix.allows("operand.other_sign")):
            self.type = like(self.type, types.integer(self.width, name[0] == "S"))
        return name

    def value(self, type_: Type | None = None, is_uniform: bool = False) -> Id:
        g, type_ = self.g, type_ or self.type
        if is_uniform or g.rng.coin():
            is_constant = is_uniform and g.rng.percent(30)
            return g.emit(g.trees.constant(type_) if is_constant else g.inputs.value(type_, None, is_uniform))
        return g.emit(g.expression(type_))

    def group(self, name: str, type_: Type, *operands: int) -> Id:
        if type_.scalar.width not in (0, 32):
            self.g.needs.append("shaderSubgroupExtendedTypes")
        return self.emit(
            getattr(Op, f"GroupNonUniform{name}"), type_, self.g.builder.number(Scope.Subgroup), *operands
        )

    def binary(self, name: str, type_: Type, a: Id, b: Id) -> Id:
        if hasattr(Glsl, name):
            return self.g.builder.emit_glsl(getattr(Glsl, name), type_, a, b)
        return self.emit(_LOGICAL.get(name) or getattr(Op, name), type_, a, b)

    def labels(self, count: int) -> list[Id]:
        return [self.g.builder.fresh() for _ in range(count)]

    def lane(self) -> Id:
        return self.g.stage.built_in(BuiltIn.SubgroupLocalInvocationId)

    def check(self, type_: Type, id_: Id) -> None:
        check_id(self.g, type_, id_)

    def check_equal(self, type_: Type, a: Id, b: Id) -> None:
        opcode = Op.LogicalNotEqual if type_.scalar.is_bool else Op.FOrdEqual if type_.has_floats else Op.ISub
        result = type_ if opcode == Op.ISub else like(type_, BOOL)
        self.check(result, self.emit(opcode, result, a, b))


def _bounds(c: Code) -> None:
    lower, upper = c.rng.choice(
        (
            (BuiltIn.SubgroupLocalInvocationId, BuiltIn.SubgroupSize),
            (BuiltIn.SubgroupId, BuiltIn.NumSubgroups),
        )
    )
    c.check(BOOL, c.emit(Op.ULessThan, BOOL, c.g.stage.built_in(lower), c.g.stage.built_in(upper)))


def _scans(c: Code) -> None:
    """An inclusive scan is the exclusive one and the invocation's own value."""
    name, type_ = (
        (c.rng.choice(list(_LOGICAL)), like(c.type, BOOL))
        if c.rng.percent(20)
        else (c.reduction(ARITHMETIC), c.type)
    )
    x = c.value(type_, is_uniform=c.rng.percent(35))
    inclusive, exclusive = (c.group(name, type_, operation, x) for operation in (_INCLUSIVE, _EXCLUSIVE))
    c.check_equal(type_, inclusive, c.binary(name, type_, exclusive, x))


def _absorption(c: Code) -> None:
    name, is_uniform = c.reduction(_IDEMPOTENT), c.rng.percent(30)
    x = c.value(is_uniform=is_uniform)
    whole = c.group(name, c.type, c.rng.choice((_REDUCE, _INCLUSIVE)), x)
    if is_uniform:
        c.check(c.type, whole)
    else:
        c.check_equal(c.type, whole, c.binary(name, c.type, whole, x))


def _floats(c: Code) -> None:
    """Of whole numbers so small that every order is exact."""
    g, (name, twin) = (
        c.g,
        c.rng.choice((("FAdd", "IAdd"), ("FMul", "IMul"), ("FMin", "SMin"), ("FMax", "SMax"))),
    )
    x = g.emit(g.inputs.value(types.INT, lambda _: c.rng.between(-5, 5) & 0xFFFFFFFF, c.rng.percent(30)))
    operation, type_ = c.rng.choice((_REDUCE, _INCLUSIVE)), types.floating(c.width)
    whole = c.group(name, type_, operation, c.emit(Op.ConvertSToF, type_, x))
    c.check_equal(type_, whole, c.emit(Op.ConvertSToF, type_, c.group(twin, types.INT, operation, x)))


def _total(c: Code) -> None:
    """One invocation of each subgroup adds its share."""
    g, builder = c.g, c.g.builder
    name = c.rng.choice([name for name, atomic in ARITHMETIC.items() if atomic])
    place, inside, merge = common_place(g, UINT), builder.fresh(), builder.fresh()
    share, is_chosen = c.group(name, UINT, _REDUCE, c.value(UINT, c.rng.percent(30))), c.group("Elect", BOOL)
    builder.do(Op.SelectionMerge, merge, 0)
    builder.do(Op.BranchConditional, is_chosen, inside, merge)
    builder.begin_block(inside)
    c.emit(
        ARITHMETIC[name] or 0,
        UINT,
        g.memory.pointer(place),
        builder.number(Scope.Device),
        builder.number(0),
        share,
    )
    builder.do(Op.Branch, merge)
    builder.begin_block(merge)


def _votes(c: Code) -> None:
    if c.rng.percent(30):
        c.check(
            BOOL,
            c.group(
                "AllEqual",
                BOOL,
                c.value(c.type.scalar if c.type.scalar.width == 32 else UINT, is_uniform=True),
            ),
        )
        return
    vote = c.value(BOOL)
    none_against = c.emit(Op.LogicalNot, BOOL, c.group("Any", BOOL, c.emit(Op.LogicalNot, BOOL, vote)))
    c.check_equal(BOOL, c.group("All", BOOL, vote), none_against)


def _own_ballot(c: Code) -> None:
    ballot = c.group("Ballot", BALLOT, c.value(BOOL))
    if c.rng.coin():
        c.check(BOOL, c.group("BallotBitExtract", BOOL, ballot, c.lane()))
        return
    inclusive, exclusive = (
        c.group("BallotBitCount", UINT, operation, ballot) for operation in (_INCLUSIVE, _EXCLUSIVE)
    )
    c.check_equal(UINT, inclusive, exclusive)


def _inverse_ballot(c: Code) -> None:
    c.check(BOOL, c.group("InverseBallot", BOOL, c.group("Ballot", BALLOT, c.value(BOOL))))


def _count(c: Code) -> None:
    vote, operation, number = c.value(BOOL), c.rng.below(3), c.g.builder.number
    count = c.group("BallotBitCount", UINT, operation, c.group("Ballot", BALLOT, vote))
    c.check_equal(
        UINT, count, c.group("IAdd", UINT, operation, c.emit(Op.Select, UINT, vote, number(1), number(0)))
    )


def _first(c: Code) -> None:
    x, everyone = c.value(), c.group("Ballot", BALLOT, c.g.splat(BOOL, True))
    first = c.group("BallotFindLSB", UINT, everyone)
    name = "Broadcast" if c.g.mix.version >= 5 and c.rng.coin() else "Shuffle"
    c.check_equal(c.type, c.group(name, c.type, x, first), c.group("BroadcastFirst", c.type, x))


def _last(c: Code) -> None:
    x, last = c.value(), c.group("BallotFindMSB", UINT, c.group("Ballot", BALLOT, c.g.splat(BOOL, True)))
    is_last = c.emit(Op.IEqual, BOOL, c.lane(), last)
    if c.type.is_vector:
        is_last = c.emit(Op.CompositeConstruct, like(c.type, BOOL), *[is_last] * c.type.count)
    alone = c.emit(Op.Select, c.type, is_last, x, c.g.splat(c.type, 0))
    c.check_equal(c.type, c.group("Shuffle", c.type, x, last), c.group("IAdd", c.type, _REDUCE, alone))


def _shuffle_in_place(c: Code) -> None:
    name, which = ("Shuffle", c.lane()) if c.rng.coin() else ("ShuffleXor", c.g.builder.number(0))
    c.check(c.type, c.group(name, c.type, c.value(), which))


def _shift_in_place(c: Code) -> None:
    zero = c.g.emit(c.g.inputs.value(UINT, lambda _: 0, True))
    c.check(c.type, c.group(c.rng.choice(("ShuffleUp", "ShuffleDown")), c.type, c.value(), zero))


def _cluster_of_one(c: Code) -> None:
    name = c.reduction(ARITHMETIC)
    c.check(c.type, c.group(name, c.type, CLUSTERED, c.value(), c.g.builder.number(1)))


_IDENTITIES: dict[str, Callable[[Code], None]] = {
    "ids": _bounds,
    "scan": _scans,
    "reduce": _absorption,
    "floats": _floats,
    "elect": _total,
    "vote": _votes,
    "ballot": _own_ballot,
    "inverse_ballot": _inverse_ballot,
    "count": _count,
    "broadcast": _first,
    "last": _last,
    "shuffle": _shuffle_in_place,
    "shift": _shift_in_place,
    "cluster": _cluster_of_one,
}
_FEATURES = [name for name in matching("subgroup.*") if name.split(".")[1] in _IDENTITIES]


@statement("subgroup.fragment")
def scan_in_fragments(g: Generation) -> None:
    """Of a value that is the same everywhere, so it does not matter which fragments and helpers take part."""
    c, operation, is_constant = (
        Code(g, "i32", "arithmetic"),
        g.rng.choice((_REDUCE, _INCLUSIVE, _INCLUSIVE)),
        g.rng.percent(70),
    )
    for name in _IDEMPOTENT:
        type_ = types.integer(32, name[0] == "S")
        x = g.trees.constant(type_) if is_constant else g.inputs.value(type_, None, is_uniform=True)
        c.check(type_, c.group(name, type_, operation, g.emit(x)))


@statement(*_FEATURES, needs_all=True)
def subgroup_identity(g: Generation) -> None:
    for _ in range(g.rng.between(1, 3) if g.scope.is_uniform else 0):
        write_identity(g, _FEATURES, lambda name: (SUBGROUP_IDENTITIES[name][0], _IDENTITIES[name]))


def write_identity(
    g: Generation, features: Sequence[str], find: Callable[[str], tuple[str, Callable[[Code], None]]]
) -> None:
    """One of these. `find` gives an identity's groups of operations, and what writes it."""
    offered = [name for name in features if name in g.mix.wanted] or list(filter(g.mix.is_drawn, features))
    feature = g.rng.choice(offered)
    identity, width, *_ = *feature.removeprefix("subgroup.").removeprefix("lanes.").split("."), "i32"
    groups, write = find(identity)
    with g.statement((feature,)):
        write(Code(g, width, groups))
