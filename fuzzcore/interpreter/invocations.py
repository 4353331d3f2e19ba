"""Runs a vertex shader for one vertex, or a fragment shader for one pixel with its quad."""

from collections.abc import Callable
from typing import NamedTuple

from fuzzcore.interpreter.arrangements import BY_SUBGROUPS, possible_sizes, uses_subgroups
from fuzzcore.interpreter.choices import Choices, explore, lasting, outlasting
from fuzzcore.interpreter.entry import Entry, Interface, Resources
from fuzzcore.interpreter.lanes import Group
from fuzzcore.interpreter.sampling import Sampler, Texture
from fuzzcore.interpreter.semantics.derivatives import DERIVATIVES
from fuzzcore.interpreter.semantics.images import IMPLICIT_LOD
from fuzzcore.interpreter.values import Doubt, Value, joined, scalars, typical

#: For each size of subgroup, the place in it of the first invocation that runs.
_FIRST_PLACES = {1: 0, 2: 0, 4: 0, 8: 4, 16: 8, 32: 20, 64: 4, 128: 100}


class Shaded(NamedTuple):
    #: Each lawful outcome, the typical one first. None is a fragment that is discarded.
    outcomes: list[Interface | None]
    #: Why there may be others.
    doubt: Doubt | None
    #: What makes them differ.
    reason: Doubt

    def merged(self) -> Interface:
        """Of the outcomes that are not discarded."""
        kept = [outputs for outputs in self.outcomes if outputs is not None]
        return (
            {key: joined([outputs[key] for outputs in kept], self.reason) for key in kept[0]} if kept else {}
        )


class Invocations:
    def __init__(self, entry: Entry, resources: Resources, is_thorough: bool) -> None:
        self._entry, self._values, self._is_thorough = entry, entry.bound(resources), is_thorough
        self._picks: dict[tuple[int, int], Value] = {}
        index, self._uses_subgroups = entry.program.index, uses_subgroups(entry)
        descriptors = [descriptor for found in resources.values() for descriptor in found]
        needs_lod = any(
            d.needs_lod if isinstance(d, Texture) else isinstance(d, Sampler) and d.lods[0] < d.lods[1]
            for d in descriptors
        ) and index.instructions(*IMPLICIT_LOD)
        self._needs_quad = bool(index.instructions(*DERIVATIVES) or needs_lod or self._uses_subgroups)

    def vertex(self, inputs: Interface) -> Shaded:
        return self._shade([inputs], 0)

    def pixel(self, x: int, y: int, inputs_at: Callable[[int, int], Interface]) -> Shaded:
        if not self._needs_quad:
            return self._shade([inputs_at(x, y)], 0)
        return self._shade(
            [inputs_at(x & ~1 | n & 1, y & ~1 | n >> 1) for n in range(4)], (x & 1) + 2 * (y & 1)
        )

    def _shade(self, inputs: list[Interface], own: int) -> Shaded:
        entry = self._entry

        def in_subgroup(size: int) -> Shaded:
            first = _FIRST_PLACES[size]

            def once(choices: Choices) -> Interface | None:
                entry.program.choices, group = choices, Group(size)
                group.picks = self._picks
                lanes = [entry.lane(group, first + n, self._values, given) for n, given in enumerate(inputs)]
                is_kept = lanes[own] in entry.run(group) and not lanes[own].is_helper
                return entry.outputs(lanes[own]) if is_kept else None

            found, doubt, reason = explore(once, self._is_thorough)
            outcomes = [
                outputs and {key: outlasting(value) for key, value in outputs.items()} for outputs in found
            ]
            return Shaded(outcomes, doubt and lasting(doubt), reason)

        usual, *other_sizes = possible_sizes(entry)
        first = in_subgroup(usual)
        if not self._uses_subgroups or first.doubt:
            return first
        others = [in_subgroup(size) for size in other_sizes] if self._is_thorough else []
        is_alike = others and all(not o.doubt and _typical(o) == _typical(first) for o in others)
        return first if is_alike else first._replace(doubt=BY_SUBGROUPS)


def _typical(shaded: Shaded) -> object:
    outputs = shaded.outcomes[0]
    return outputs and [typical(scalar) for scalar in scalars(tuple(outputs.values()))]
