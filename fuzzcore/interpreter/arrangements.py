"""The ways in which a device may form its subgroups."""

from collections.abc import Sequence
from typing import NamedTuple

from fuzzcore.interpreter.entry import SUBGROUP_BUILT_INS, Entry
from fuzzcore.interpreter.values import Cause, Doubt
from fuzzcore.spirv.enums import BuiltIn, Capability, Op
from fuzzcore.spirv.grammar import opcodes_in

#: The typical one comes first.
SUBGROUP_SIZES = (4, 1, 2, 8, 16, 32, 64, 128)
BY_SUBGROUPS = Doubt(Cause.VARIES, "how the device forms its subgroups")
_SIZE_BUILT_INS = (BuiltIn.SubgroupSize, BuiltIn.SubgroupGeMask, BuiltIn.SubgroupGtMask)
_BALLOT_READERS = (
    Op.GroupNonUniformInverseBallot,
    *range(Op.GroupNonUniformBallotBitExtract, Op.GroupNonUniformBallotFindMSB + 1),
)


class Arrangement(NamedTuple):
    size: int
    #: Whether invocations are dealt to the subgroups in turn, last first. Vulkan promises no order.
    is_dealt: bool = False

    def position(self, index: int, count: int) -> int:
        """Among the lanes of all subgroups, of the invocation with that local index, out of `count`."""
        if not self.is_dealt:
            return index
        place, subgroup = divmod(count - 1 - index, -(-count // self.size))
        return subgroup * self.size + place


def uses_subgroups(entry: Entry) -> bool:
    operations = entry.program.index.instructions(*opcodes_in("Non-Uniform"))
    return bool(operations) or not SUBGROUP_BUILT_INS.isdisjoint(entry.input_keys)


def possible_sizes(entry: Entry, sizes: Sequence[int] = SUBGROUP_SIZES) -> list[int]:
    """A device that has quad operations has subgroups of at least a quad."""
    has_quads = Capability.GroupNonUniformQuad in entry.program.index.capabilities
    return [size for size in sizes if size >= 4 or not has_quads] or [*sizes]


def arrangements(entry: Entry, count: int, sizes: Sequence[int]) -> list[Arrangement]:
    """For a workgroup of `count`. Those that the module could not tell from an earlier one are left out."""
    if not uses_subgroups(entry):
        return [Arrangement(sizes[0])]
    index, sizes = entry.program.index, possible_sizes(entry, sizes)
    enough = min((size for size in sizes if size >= count), default=max(sizes))
    sees_idle_lanes = (
        any(built_in in entry.input_keys for built_in in _SIZE_BUILT_INS)
        or Capability.GroupNonUniformClustered in index.capabilities
        or index.instructions(*_BALLOT_READERS)
    )
    in_order = [Arrangement(size) for size in sizes if size <= enough or size == sizes[0] or sees_idle_lanes]
    return in_order + [Arrangement(size, True) for size in sizes if size <= enough and count > 1]
