"""Runs a compute shader's workgroups."""

import itertools
import math
from collections.abc import Callable, Iterator, Mapping, Sequence

from fuzzcore.interpreter.arrangements import BY_SUBGROUPS, Arrangement, arrangements
from fuzzcore.interpreter.choices import Choices, Outcomes, explore, lasting, outlasting
from fuzzcore.interpreter.entry import Entry, Interface, Resources
from fuzzcore.interpreter.lanes import Group
from fuzzcore.interpreter.races import Watch
from fuzzcore.interpreter.storage import Storage
from fuzzcore.interpreter.values import (
    Cause,
    Doubt,
    StoppedError,
    Unknown,
    doubt_in,
    gravest,
    joined,
    tainted,
    typical,
)
from fuzzcore.spirv.enums import BuiltIn, MemorySemantics, Op
from fuzzcore.spirv.opcodes import ATOMICS

Memory = dict[str, Storage]

_ORDERING = MemorySemantics.Acquire | MemorySemantics.Release | MemorySemantics.AcquireRelease


class Dispatch:
    def __init__(self, entry: Entry, groups: Sequence[int]) -> None:
        self._entry, self._groups, self._program = entry, tuple(groups), entry.program
        self._size = self._program.workgroup_size
        self._program.budget.spend(math.prod(self._size) * math.prod(groups))

    def run(
        self,
        memory: Memory,
        written: Sequence[str],
        bind: Callable[[Memory], Resources],
        sizes: Sequence[int],
        is_thorough: bool,
        most_arrangements: int | None = None,
    ) -> Doubt | None:
        """Changes `memory`, and says why some lawful way through the code was not followed, if one was not.

        `sizes` are those that a subgroup may have, with the typical one first.
        """

        def outcomes(arrangement: Arrangement) -> Outcomes[Memory]:
            def once(choices: Choices) -> Memory:
                own = memory | {name: memory[name].copy() for name in written}
                self._program.choices = choices
                self._run_groups(bind(own), arrangement)
                for storage in (own[name] for name in written):
                    for offset in storage.unknown_stores:
                        choices.note_output(storage.load(offset, storage.stores[offset]))
                return own

            while True:
                known = len(self._program.contended)
                found = explore(once, is_thorough)
                # An atomic's result is sure until a run shows that another invocation has a say in it.
                if len(self._program.contended) == known:
                    return found

        ways = arrangements(self._entry, math.prod(self._size), sizes)[:most_arrangements]
        tried: list[Outcomes[Memory]] = []
        stops: list[Doubt] = []
        for arrangement in ways:
            try:
                tried.append(outcomes(arrangement))
            except StoppedError as stop:
                stops.append(stop.doubt)
        if not tried:
            raise StoppedError(stops[0])
        # What is undefined only with some sizes of subgroup may be defined on the device.
        defined = [found for found in tried if not _is_undefined(found.doubt)]
        first, *others = (_merged(found, written) for found in defined or tried[:1])
        for name in written:
            _keep_common(first[name], [other[name] for other in others])
            if defined and len(defined) < len(ways):
                first[name].forget(BY_SUBGROUPS)
            memory[name] = first[name]
        return gravest([*stops, *(found.doubt for found in tried if found.doubt)])

    def _run_groups(self, resources: Resources, arrangement: Arrangement) -> None:
        count, subgroup_size = math.prod(self._size), arrangement.size
        entry, size, index = self._entry, self._size, self._program.index
        widths = [type_.width // 8 for type_ in index.types.values() if type_.width]
        atomics = index.instructions(*ATOMICS)
        orders = index.instructions(Op.MemoryBarrier) or any(
            typical(self._program.constants[atomic.operands[2]]) & _ORDERING for atomic in atomics
        )
        watch, values = Watch(min([4, *widths]), bool(atomics and orders)), entry.bound(resources)
        for group_id in _grid(self._groups):
            group = Group(subgroup_size, watch)
            for id_, address in entry.shared_memory().items():
                values[id_] = address
                watch.share(address.region.storage)
            for number, local in enumerate(_grid(size)):
                place = tuple(g * side + n for g, side, n in zip(group_id, size, local, strict=True))
                inputs: Interface = {
                    BuiltIn.NumWorkgroups: self._groups,
                    BuiltIn.WorkgroupId: group_id,
                    BuiltIn.LocalInvocationId: local,
                    BuiltIn.LocalInvocationIndex: number,
                    BuiltIn.GlobalInvocationId: place,
                    BuiltIn.NumSubgroups: -(-count // subgroup_size),
                }
                entry.lane(group, arrangement.position(number, count), values, inputs)
            entry.run(group)
            for lane in group.lanes:
                lane.values = []


def _is_undefined(doubt: Doubt | None) -> bool:
    return doubt is not None and doubt.cause == Cause.UNDEFINED


def _grid(sides: Sequence[int]) -> Iterator[tuple[int, ...]]:
    """With x changing fastest."""
    return (place[::-1] for place in itertools.product(*map(range, sides[::-1])))


def _merged(outcomes: Outcomes[Memory], written: Sequence[str]) -> Mapping[str, Storage]:
    first = outcomes.found[0]
    for name in written:
        copies = [memory[name] for memory in outcomes.found]
        stores = {
            offset: storage.stores[offset]
            for storage in copies
            for offset in (storage.stores if len(copies) > 1 else storage.unknown_stores)
        }
        for offset, codec in stores.items():
            value = joined([storage.load(offset, codec) for storage in copies], outcomes.reason)
            if len(copies) > 1 or value.__class__ is Unknown:
                first[name].store(offset, codec, outlasting(value))
        if outcomes.doubt:
            first[name].forget(lasting(outcomes.doubt))
    return first


def _keep_common(first: Storage, others: Sequence[Storage]) -> None:
    if not others:
        return
    stores = {offset: codec for storage in (first, *others) for offset, codec in storage.stores.items()}
    for offset, codec in stores.items():
        values = [storage.load(offset, codec) for storage in (first, *others)]
        is_undefined = [_is_undefined(doubt_in([value])) for value in values]
        if any(is_undefined) and not all(is_undefined):
            first.store(offset, codec, Unknown(typical(values[0]), BY_SUBGROUPS))
        elif all(typical(value) == typical(values[0]) for value in values):
            first.store(offset, codec, joined(values, BY_SUBGROUPS))
        else:
            first.store(offset, codec, tainted(values[0], BY_SUBGROUPS))
