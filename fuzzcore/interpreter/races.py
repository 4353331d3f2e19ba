"""Finds the accesses of one dispatch that nothing orders."""

import functools
from collections import defaultdict
from typing import NamedTuple

from fuzzcore.analysis.memory import has_decoration
from fuzzcore.interpreter.lanes import Lane
from fuzzcore.interpreter.site import Site
from fuzzcore.interpreter.storage import Storage
from fuzzcore.interpreter.values import Cause
from fuzzcore.spirv.enums import Capability, Decoration, ImageOperands, MemoryAccess, Op
from fuzzcore.spirv.opcodes import ATOMICS


class _Access(NamedTuple):
    site: Site
    barriers: int
    subgroup_barriers: int
    is_write: bool


#: For each way of accessing, the last such access of each invocation. A way is "read", "write", "repeat" (a
#: write of the value that is there), or a family of atomics whose order makes no difference among themselves.
_History = dict[str, dict[Lane, _Access]]
_First = tuple[str, Lane, tuple[Site, int, int, bool]]
_PLAIN = ("read", "write", "repeat")
#: An atomic store, exchange or load. No order of these is as good as another.
ATOMIC_WRITE, ATOMIC_READ = "atomic write", "atomic read"
_HARMLESS = frozenset({"read", "repeat", ATOMIC_READ})


def _is_coherent(site: Site) -> bool:
    """Whether an access to a buffer or an image is one that barriers order among invocations."""
    index, access = site.index, site.instruction
    if access.opcode in ATOMICS:
        return True
    is_image = site.operand_type(0).is_image
    if Capability.VulkanMemoryModel in index.capabilities:
        masks = (
            access.operands[2 + (access.opcode == Op.ImageWrite) :] if is_image else access.memory_operands
        )
        wanted = ImageOperands.NonPrivateTexel if is_image else MemoryAccess.NonPrivatePointer
        return bool(masks and masks[0] & wanted)
    pointers = access.ids[: 1 + (access.opcode == Op.CopyMemory)]
    if is_image:
        made = index.places[pointers[0]]
        while made.opcode in (Op.CopyObject, Op.Image, Op.SampledImage):
            made = index.places[made.operands[0]]
        pointers = [made.pointer] if made.opcode == Op.Load else []
    return any(
        has_decoration(index, pointer, decoration)
        for pointer in pointers
        for decoration in (Decoration.Coherent, Decoration.Volatile)
    )


class Watch:
    def __init__(self, grain: int, synchronises_by_atomics: bool) -> None:
        """`grain` is the size of the smallest scalar."""
        self._grain, self._may_be_ordered = grain, synchronises_by_atomics
        #: By grain. Most are accessed only once, and have just that way, its invocation and its `_Access`.
        self._histories = defaultdict[Storage, dict[int, _History | _First]](dict)
        self._shared: set[Storage] = set()
        self._is_coherent = functools.cache(_is_coherent)
        #: For each place, the one invocation that ran atomics on it, if only one did, and those atomics.
        self._atomics: dict[tuple[Storage, int], tuple[Lane | None, list[Site]]] = {}

    def share(self, storage: Storage) -> None:
        """Says that this is a workgroup's own memory, which every barrier orders."""
        self._shared.add(storage)

    def note(self, lane: Lane, site: Site, storage: Storage, offset: int, size: int, way: str) -> bool:
        """Says whether the order of atomics matters here. A data race goes to the run's choices."""
        histories, fields = (
            self._histories[storage],
            (site, lane.group.barriers, lane.barriers, way not in _HARMLESS),
        )
        grains = range(offset // self._grain, (offset + size - 1) // self._grain + 1)
        for grain in grains if way not in _PLAIN else ():
            self._note_atomic(lane, site, (storage, grain))
        if histories.keys().isdisjoint(grains):
            histories.update(dict.fromkeys(grains, (way, lane, fields)))
            return False
        access, order_matters = _Access(*fields), False
        for grain in grains:
            history = histories.setdefault(grain, {})
            if isinstance(history, tuple):
                history = histories[grain] = {history[0]: {history[1]: _Access(*history[2])}}
            for other_way, earlier in history.items():
                if other_way == way and way not in ("write", ATOMIC_WRITE):
                    continue
                if {way, other_way} <= _HARMLESS or (way, other_way) == ("repeat", "write"):
                    continue
                if (way, other_way) == ("read", "write") and lane in history.get("repeat", ()):
                    continue
                rival = next(
                    (a for who, a in earlier.items() if not self._precedes(who, a, lane, site, storage)), None
                )
                if rival and (way in _PLAIN or other_way in _PLAIN):
                    self._race(site, rival)
                order_matters |= bool(rival) and other_way != ATOMIC_READ
            if way == "write":
                history.clear()
            history.setdefault(way, {})[lane] = access
        return order_matters

    def _note_atomic(self, lane: Lane, site: Site, place: tuple[Storage, int]) -> None:
        owner, sites = self._atomics.setdefault(place, (lane, []))
        if site not in sites and site.index.uses(site.instruction.result):
            sites.append(site)
        if owner is not lane:
            site.program.contended.update(other.instruction for other in sites)
            self._atomics[place] = (None, [])

    def _precedes(self, who: Lane, earlier: _Access, lane: Lane, site: Site, storage: Storage) -> bool:
        if who is lane or who.group is not lane.group:
            return who is lane
        if storage not in self._shared and not (self._is_coherent(earlier.site) and self._is_coherent(site)):
            return False
        if earlier.barriers < lane.group.barriers:
            if earlier.is_write and earlier.barriers >= lane.group.fenced and storage not in self._shared:
                doubt = earlier.site.doubt(Cause.VARIES, "a barrier that does not say that it orders buffers")
                earlier.site.program.choices.note_steering(doubt)
            return True
        return who.subgroup == lane.subgroup and earlier.subgroup_barriers < lane.barriers

    def _race(self, site: Site, rival: _Access) -> None:
        if not self._may_be_ordered:
            site.stray(f"a data race with another invocation's {rival.site.where}")
            return
        site.program.choices.note_steering(site.doubt(Cause.VARIES, "accesses that atomics may order"))
