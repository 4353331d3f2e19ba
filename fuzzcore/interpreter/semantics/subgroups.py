"""Subgroup operations.

Vulkan promises which invocations run one together only in uniform control flow, and never says which pixels
share a subgroup. Elsewhere, a result is in doubt unless it is the same whoever takes part.
"""

import functools
import math
from collections.abc import Callable, Iterable

from fuzzcore.analysis.uniformity import is_uniform
from fuzzcore.interpreter.lanes import Lane
from fuzzcore.interpreter.semantics.integers import decided_by
from fuzzcore.interpreter.site import COLLECTIVE, EFFECTS, Meaning, Site, means, on_known
from fuzzcore.interpreter.values import Cause, Doubt, Value, doubt_in, is_same, scalars, tainted, typical
from fuzzcore.spirv.enums import Op

#: The active invocations of one subgroup, by their place in it.
Active = dict[int, Lane]
_REDUCE, _INCLUSIVE, _EXCLUSIVE, _CLUSTERED = range(4)
_SOURCES: dict[int, Callable[[int, int], int]] = {
    Op.GroupNonUniformBroadcast: lambda own, n: n,
    Op.GroupNonUniformShuffle: lambda own, n: n,
    Op.GroupNonUniformShuffleXor: lambda own, n: own ^ n,
    Op.GroupNonUniformShuffleUp: lambda own, n: own - n,
    Op.GroupNonUniformShuffleDown: lambda own, n: own + n,
    Op.GroupNonUniformQuadBroadcast: lambda own, n: own & ~3 | n if n < 4 else -1,
    Op.GroupNonUniformQuadSwap: lambda own, n: own ^ n + 1,
}
_IN_A_QUAD = frozenset({Op.GroupNonUniformQuadBroadcast, Op.GroupNonUniformQuadSwap})
_NOT_IDEMPOTENT = frozenset(
    {Op.GroupNonUniformIAdd, Op.GroupNonUniformIMul, Op.GroupNonUniformFAdd, Op.GroupNonUniformFMul}
    | {Op.GroupNonUniformBitwiseXor, Op.GroupNonUniformLogicalXor}
)
_REDUCTIONS = range(Op.GroupNonUniformIAdd, Op.GroupNonUniformLogicalXor + 1)


def words_of(places: Iterable[int]) -> tuple[int, ...]:
    """A ballot."""
    mask = sum(1 << place for place in places)
    return tuple(mask >> shift & 0xFFFFFFFF for shift in (0, 32, 64, 96))


def _in_subgroups(site: Site, compute: Callable[[Active, Lane, Doubt | None], Value]) -> Meaning:
    """`compute` gets the doubt that goes on a result which depends on who takes part."""
    unsure = site.doubt(Cause.VARIES, "which invocations run a subgroup operation together")

    def run(lanes: list[Lane]) -> None:
        group = lanes[0].group
        is_sure = group.watch and not group.is_parted
        subgroups: dict[int, Active] = {}
        for lane in sorted(lanes, key=lambda lane: lane.place):
            subgroups.setdefault(lane.subgroup, {})[lane.place] = lane
        for lane in lanes:
            found = compute(subgroups[lane.subgroup], lane, None if is_sure else unsure)
            lane.values[site.instruction.result] = site.relax(found)

    return run


def _unanimity(site: Site, source: int) -> Callable[[Active, Lane], bool]:
    """Whether all who may take part have the same value."""
    if is_uniform(site.index, source):
        return lambda active, lane: True
    return lambda active, lane: (
        lane.group.watch is not None
        and all(is_same(other.values[source], lane.values[source]) for other in active.values())
    )


@means(COLLECTIVE, Op.GroupNonUniformElect)
def elect(site: Site) -> Meaning:
    return _in_subgroups(site, lambda active, lane, unsure: tainted(lane.place == min(active), unsure))


@means(COLLECTIVE, Op.GroupNonUniformAll, Op.GroupNonUniformAny)
def vote(site: Site) -> Meaning:
    source, decisive = site.arguments[1], site.opcode == Op.GroupNonUniformAny
    decide, is_unanimous = decided_by(decisive), _unanimity(site, source)

    def compute(active: Active, lane: Lane, unsure: Doubt | None) -> Value:
        if lane.values[source] is decisive or is_unanimous(active, lane):
            return lane.values[source]
        return tainted(decide(*(other.values[source] for other in active.values())), unsure)

    return _in_subgroups(site, compute)


@means(COLLECTIVE, Op.GroupNonUniformAllEqual)
def all_equal(site: Site) -> Meaning:
    source = site.arguments[1]
    is_unanimous = _unanimity(site, source)

    def compute(active: Active, lane: Lane, unsure: Doubt | None) -> Value:
        values = [tuple(scalars(other.values[source])) for other in active.values()]
        doubt = doubt_in(scalars(tuple(values)))
        if is_unanimous(active, lane) and not doubt:
            return True
        if any(scalar is not typical(scalar) for scalar in scalars(tuple(values))):
            doubt = doubt or site.doubt(Cause.VARIES, "the equality of floats that may vary")
        return tainted(len({tuple(map(typical, value)) for value in values}) == 1, doubt or unsure)

    return _in_subgroups(site, compute)


@means(COLLECTIVE, Op.GroupNonUniformBroadcastFirst)
def broadcast_first(site: Site) -> Meaning:
    source = site.arguments[1]
    is_unanimous = _unanimity(site, source)
    return _in_subgroups(
        site,
        lambda active, lane, unsure: tainted(
            active[min(active)].values[source], None if is_unanimous(active, lane) else unsure
        ),
    )


@means(COLLECTIVE, *_SOURCES)
def shuffle(site: Site) -> Meaning:
    (_, source, which), place_of = site.arguments, _SOURCES[site.opcode]

    def compute(active: Active, lane: Lane, unsure: Doubt | None) -> Value:
        n, own = lane.values[which], lane.values[source]
        other = active.get(place_of(lane.place, typical(n)))
        if other is None:
            inactive = site.doubt(Cause.UNDEFINED, "the value of an invocation that is not active")
            return tainted(own, doubt_in([n]) or unsure or inactive)
        is_sure = other is lane or (site.opcode in _IN_A_QUAD and len(active) == len(lane.group.lanes))
        return tainted(other.values[source], doubt_in([n]) or (None if is_sure else unsure))

    return _in_subgroups(site, compute)


@means(COLLECTIVE, Op.GroupNonUniformBallot)
def ballot(site: Site) -> Meaning:
    source = site.arguments[1]

    def compute(active: Active, lane: Lane, unsure: Doubt | None) -> Value:
        votes = {place: other.values[source] for place, other in active.items()}
        words = words_of(place for place, value in votes.items() if typical(value))
        return tainted(words, doubt_in(votes.values()) or unsure)

    return _in_subgroups(site, compute)


@means(EFFECTS, Op.GroupNonUniformInverseBallot, Op.GroupNonUniformBallotBitExtract)
@means(EFFECTS, Op.GroupNonUniformBallotBitCount)
@means(EFFECTS, Op.GroupNonUniformBallotFindLSB, Op.GroupNonUniformBallotFindMSB)
def read_ballot(site: Site) -> Meaning:
    opcode, operation = site.opcode, site.instruction.operands[1]

    @on_known
    def read(size: int, place: int, *words: int) -> Value:
        mask = sum(word << 32 * n for n, word in enumerate(words)) & (1 << size) - 1
        if opcode in (Op.GroupNonUniformInverseBallot, Op.GroupNonUniformBallotBitExtract):
            return (
                bool(mask >> place & 1)
                if place < size
                else site.undefined(False, "a bit past a ballot's end")
            )
        if opcode == Op.GroupNonUniformBallotBitCount:
            return (mask & (1 << (size, place + 1, place)[operation]) - 1).bit_count()
        if not mask:
            return site.undefined(0, "a bit of an empty ballot")
        return (mask & -mask if opcode == Op.GroupNonUniformBallotFindLSB else mask).bit_length() - 1

    return lambda lane, scope, words, n=None: read(
        lane.group.subgroup_size, lane.place if n is None else n, *words
    )


def _operation(site: Site) -> tuple[Meaning, Value]:
    """Of two scalars, and its identity."""
    scalar = site.type.scalar
    if scalar.is_float:
        m = site.arithmetic()
        return {
            Op.GroupNonUniformFAdd: (m.add, 0.0),
            Op.GroupNonUniformFMul: (m.multiply, 1.0),
            Op.GroupNonUniformFMin: (m.minimum, math.inf),
            Op.GroupNonUniformFMax: (m.maximum, -math.inf),
        }[site.opcode]
    mask = (1 << scalar.width) - 1
    sign = mask - (mask >> 1)
    table: dict[int, tuple[Meaning, Value]] = {
        Op.GroupNonUniformIAdd: (lambda a, b: a + b & mask, 0),
        Op.GroupNonUniformIMul: (lambda a, b: a * b & mask, 1),
        Op.GroupNonUniformUMin: (min, mask),
        Op.GroupNonUniformUMax: (max, 0),
        Op.GroupNonUniformSMin: (lambda a, b: min(a ^ sign, b ^ sign) ^ sign, mask >> 1),
        Op.GroupNonUniformSMax: (lambda a, b: max(a ^ sign, b ^ sign) ^ sign, sign),
        Op.GroupNonUniformBitwiseAnd: (int.__and__, mask),
        Op.GroupNonUniformBitwiseOr: (int.__or__, 0),
        Op.GroupNonUniformBitwiseXor: (int.__xor__, 0),
        Op.GroupNonUniformLogicalAnd: (bool.__and__, True),
        Op.GroupNonUniformLogicalOr: (bool.__or__, False),
        Op.GroupNonUniformLogicalXor: (bool.__xor__, False),
    }
    function, identity = table[site.opcode]
    return on_known(function), identity


@means(COLLECTIVE, *_REDUCTIONS)
def reduction(site: Site) -> Meaning:
    source, operation = site.arguments[1], site.instruction.operands[1]
    if operation > _CLUSTERED:
        site.refuse("a partitioned subgroup operation")
    (function, identity), is_unanimous = _operation(site), _unanimity(site, source)
    combine, nothing = site.each(function), (identity,) * site.type.count or identity
    cluster = site.program.constants[site.arguments[2]] if operation == _CLUSTERED else 128

    def compute(active: Active, lane: Lane, unsure: Doubt | None) -> Value:
        if operation == _CLUSTERED and cluster > lane.group.subgroup_size:
            site.misbehave("a cluster that is larger than the subgroup")
        is_idempotent = site.opcode not in _NOT_IDEMPOTENT and operation != _EXCLUSIVE
        if cluster == 1 or (is_idempotent and is_unanimous(active, lane)):
            return lane.values[source]
        last = {_INCLUSIVE: lane.place, _EXCLUSIVE: lane.place - 1}.get(operation, 128)
        terms = [
            o.values[source] for n, o in active.items() if n <= last and n // cluster == lane.place // cluster
        ]
        if terms and site.opcode == Op.GroupNonUniformFAdd:
            m = site.arithmetic()
            return tainted(site.each(lambda *parts: m.total(parts))(*terms), unsure)
        return tainted(functools.reduce(combine, terms) if terms else nothing, unsure)

    return _in_subgroups(site, compute)
