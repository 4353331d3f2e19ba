"""What needs the other invocations of a quad."""

from collections.abc import Callable

from fuzzcore.interpreter.floats import NOT_FINITE, Arithmetic
from fuzzcore.interpreter.lanes import Lane
from fuzzcore.interpreter.site import COLLECTIVE, EFFECTS, Meaning, Site, means
from fuzzcore.interpreter.values import Cause, Value, joined, tainted
from fuzzcore.spirv.enums import Op

ACROSS, DOWN = 1, 2
_AXES = {
    **dict.fromkeys((Op.DPdx, Op.DPdxFine, Op.DPdxCoarse), (ACROSS,)),
    **dict.fromkeys((Op.DPdy, Op.DPdyFine, Op.DPdyCoarse), (DOWN,)),
    **dict.fromkeys((Op.Fwidth, Op.FwidthFine, Op.FwidthCoarse), (ACROSS, DOWN)),
}
DERIVATIVES = frozenset(_AXES)
_FINE = frozenset({Op.DPdxFine, Op.DPdyFine, Op.FwidthFine})


def derivative(
    site: Site, m: Arithmetic, lanes: list[Lane], lane: Lane, axis: int, read: Callable[[Lane], Value]
) -> Value:
    """Unless it is fine, it may be taken along either row or column of the quad."""
    quad = lane.group.lanes
    if len(quad) != 4 or lane.group.watch:
        site.refuse("a derivative outside a fragment shader")
    if len(lanes) < 4:
        return site.undefined(0.0, "a derivative where some of the quad does not run")
    own = quad.index(lane) & ~axis
    starts = (own,) if site.opcode in _FINE else (0, ACROSS + DOWN - axis)
    slopes = [m.subtract(read(quad[start + axis]), read(quad[start])) for start in starts]
    return joined(slopes, site.doubt(Cause.VARIES, NOT_FINITE))


@means(COLLECTIVE, *_AXES)
def derive(site: Site) -> Meaning:
    m, axes, (source,) = site.arithmetic(), _AXES[site.opcode], site.arguments

    def component(lanes: list[Lane], lane: Lane, n: int | None) -> Value:
        def read(other: Lane) -> Value:
            return other.values[source] if n is None else other.values[source][n]

        slopes = [derivative(site, m, lanes, lane, axis, read) for axis in axes]
        return slopes[0] if len(slopes) == 1 else m.add(*map(m.absolute, slopes))

    def compute(lanes: list[Lane]) -> None:
        for lane in lanes:
            parts = tuple(component(lanes, lane, n) for n in range(site.type.count))
            lane.values[site.instruction.result] = parts or component(lanes, lane, None)

    return compute


@means(EFFECTS, Op.DemoteToHelperInvocation)
def demote(site: Site) -> Meaning:
    return lambda lane: setattr(lane, "is_helper", True)


@means(EFFECTS, Op.IsHelperInvocationEXT)
def is_helper(site: Site) -> Meaning:
    doubt = site.doubt(Cause.UNMODELLED, "whether a neighbour is a helper")
    return lambda lane: lane.is_helper or tainted(False, doubt if len(lane.group.lanes) > 1 else None)
