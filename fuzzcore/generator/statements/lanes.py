"""Subgroup operations on values that differ by lane.

A lane's value follows from its number, so plain code can work out the answer from a ballot.
"""

from collections.abc import Callable

from fuzzcore.expressions import types
from fuzzcore.expressions.types import BOOL, UINT, like
from fuzzcore.generator.features import LANE_OPERATIONS, matching
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.statements.registry import Write, prepared_statement, statement
from fuzzcore.generator.statements.subgroups import ARITHMETIC, BALLOT, CLUSTERED, Code, write_identity
from fuzzcore.spirv.enums import BuiltIn, Op
from fuzzcore.spirv.instruction import Id

#: By the group operation: how a lane that counts compares with the invocation's own.
_REACH = {1: Op.ULessThanEqual, 2: Op.ULessThan}
#: Three scans, a broadcast, a vote and a shuffle.
_KINDS = 6
#: For each shuffle, the instruction that gives the lane that it reads from the own lane and its operand.
_SOURCES = {"ShuffleXor": Op.BitwiseXor, "ShuffleUp": Op.ISub, "ShuffleDown": Op.IAdd}


def _value_by_lane(c: Code) -> Callable[[Id], Id]:
    """Takes a lane's number. The factor and the term are the same in all lanes."""
    g, scalar = c.g, c.type.scalar
    factor, term = (c.value(is_uniform=True) for _ in range(2))

    def value_of(lane: Id) -> Id:
        if scalar is not UINT:
            lane = c.emit(Op.Bitcast if scalar.width == 32 else Op.SConvert, scalar, lane)
        if c.type.is_vector:
            lane = c.emit(Op.CompositeConstruct, c.type, *[lane] * c.type.count)
        odd = c.emit(Op.BitwiseOr, c.type, factor, g.splat(c.type, 1))
        return c.emit(Op.IAdd, c.type, c.emit(Op.IMul, c.type, lane, odd), term)

    return value_of


def _chosen(c: Code, condition: Id, one: Id, other: Id) -> Id:
    if c.type.is_vector:
        condition = c.emit(Op.CompositeConstruct, like(c.type, BOOL), *[condition] * c.type.count)
    return c.emit(Op.Select, c.type, condition, one, other)


def _identity(c: Code, name: str) -> Id:
    ones = (1 << c.width) - 1
    identities = {"IMul": 1, "BitwiseAnd": ones, "UMin": ones, "SMin": ones >> 1, "SMax": ones - (ones >> 1)}
    return c.g.splat(c.type, identities.get(name, 0))


def _folded(c: Code, name: str, value_of: Callable[[Id], Id], counts: Callable[[Id], Id | None]) -> Id:
    """Over the active lanes that count, by a loop."""
    builder, active = c.g.builder, c.group("Ballot", BALLOT, c.g.splat(BOOL, True))
    last, before, (header, merge) = c.group("BallotFindMSB", UINT, active), builder.label, c.labels(2)
    builder.do(Op.Branch, header)
    builder.begin_block(header)
    lane, lane_edge = builder.open_phi(UINT, builder.number(0), before)
    so_far, edge = builder.open_phi(c.type, _identity(c, name), before)
    is_in = c.group("BallotBitExtract", BOOL, active, lane)
    if (is_reached := counts(lane)) is not None:
        is_in = c.emit(Op.LogicalAnd, BOOL, is_in, is_reached)
    total = _chosen(c, is_in, c.binary(name, c.type, so_far, value_of(lane)), so_far)
    builder.close_phi(lane_edge, c.emit(Op.IAdd, UINT, lane, builder.number(1)))
    builder.close_phi(edge, total)
    goes_on = c.emit(Op.ULessThan, BOOL, lane, last)
    builder.do(Op.LoopMerge, merge, header, 0)
    builder.do(Op.BranchConditional, goes_on, header, merge)
    builder.begin_block(merge)
    return total


def _scan(c: Code) -> None:
    name, operation, own = c.reduction(ARITHMETIC), c.rng.below(3), c.lane()
    value_of = _value_by_lane(c)
    found = c.group(name, c.type, operation, value_of(own))
    expected = _folded(
        c, name, value_of, lambda n: c.emit(_REACH[operation], BOOL, n, own) if operation else None
    )
    c.check_equal(c.type, found, expected)


def _cluster(c: Code) -> None:
    """Only where the subgroup is as large as the cluster."""
    builder, name, own, bits = c.g.builder, c.reduction(ARITHMETIC), c.lane(), c.rng.between(1, 3)
    value_of, size, (inside, merge) = _value_by_lane(c), builder.number(1 << bits), c.labels(2)
    fits, before = (
        c.emit(Op.ULessThanEqual, BOOL, size, c.g.stage.built_in(BuiltIn.SubgroupSize)),
        builder.label,
    )
    builder.do(Op.SelectionMerge, merge, 0)
    builder.do(Op.BranchConditional, fits, inside, merge)
    builder.begin_block(inside)
    found = c.group(name, c.type, CLUSTERED, value_of(own), size)
    expected = _folded(
        c, name, value_of, lambda n: c.emit(Op.ULessThan, BOOL, c.emit(Op.BitwiseXor, UINT, n, own), size)
    )
    difference, last = c.emit(Op.ISub, c.type, found, expected), builder.label
    builder.do(Op.Branch, merge)
    builder.begin_block(merge)
    c.check(c.type, c.emit(Op.Phi, c.type, difference, last, c.g.splat(c.type, 0), before))


def _shuffle(c: Code) -> None:
    """What comes from a lane that is not active is undefined, and is not looked at."""
    g, own, value_of, name = c.g, c.lane(), _value_by_lane(c), c.rng.choice(("Shuffle", *_SOURCES))
    size, one = g.stage.built_in(BuiltIn.SubgroupSize), g.builder.number(1)
    amount = g.emit(g.inputs.value(UINT, lambda _: c.rng.between(1, 5), is_uniform=name != "Shuffle"))
    amount = c.emit(Op.BitwiseAnd, UINT, amount, c.emit(Op.ISub, UINT, size, one))
    source = c.emit(_SOURCES[name], UINT, own, amount) if name in _SOURCES else amount
    found, is_inside = c.group(name, c.type, value_of(own), amount), c.emit(Op.ULessThan, BOOL, source, size)
    active = c.group("Ballot", BALLOT, g.splat(BOOL, True))
    is_active = c.group("BallotBitExtract", BOOL, active, c.emit(Op.Select, UINT, is_inside, source, own))
    expected = value_of(source)
    c.check_equal(
        c.type, _chosen(c, c.emit(Op.LogicalAnd, BOOL, is_inside, is_active), found, expected), expected
    )


_WRITERS = {"scan": _scan, "cluster": _cluster, "shuffle": _shuffle}
_FEATURES = [name for operation in LANE_OPERATIONS for name in matching(f"subgroup.lanes.{operation}")]


@statement(*_FEATURES, needs_all=True)
def check_lanes(g: Generation) -> None:
    if g.scope.is_uniform and g.scope.rows <= g.mix.invocations:
        write_identity(g, _FEATURES, lambda name: (LANE_OPERATIONS[name][0], _WRITERS[name]))


@prepared_statement("subgroup.divergent")
def use_anywhere(g: Generation) -> Write:
    """Each kind comes once at the start, so that a survey sees a target lack any of them."""
    for kind in range(_KINDS):
        _unchecked(g, kind)
    return lambda g: _unchecked(g, g.rng.below(_KINDS))


def _unchecked(g: Generation, kind: int) -> None:
    """Vulkan does not say who takes part in divergent control flow, so results there are only stored."""
    is_extended = g.mix.allows("subgroup.divergent_extended")
    type_ = g.mix.scalar_or_vector() if is_extended else types.vector(UINT, g.rng.choice(g.mix.types.counts))
    g.mix.use(*["subgroup.divergent_extended"] * (type_.scalar.width not in (0, 32)))
    c = Code(g, f"i{type_.scalar.width or 32}", "arithmetic ballot shuffle vote")
    c.type = type_ if type_.scalar.is_int else c.type
    if kind < 3:
        others = ("FAdd", "FMin", "FMax") if type_.has_floats else ("LogicalAnd", "LogicalOr", "LogicalXor")
        name = c.reduction(ARITHMETIC) if type_.scalar.is_int else g.rng.choice(others)
        type_ = c.type if type_.scalar.is_int else type_
        c.check(type_, c.group(name, type_, kind, c.value(type_)))
    elif kind == 3:
        c.check(type_, c.group("BroadcastFirst", type_, c.value(type_)))
    elif kind == 4:
        c.check(BOOL, c.group("AllEqual", BOOL, c.value(type_)))
    else:
        first = c.group("BallotFindLSB", UINT, c.group("Ballot", BALLOT, g.splat(BOOL, True)))
        c.check(type_, c.group("Shuffle", type_, c.value(type_), first))
