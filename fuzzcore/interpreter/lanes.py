"""Invocations, and the workgroups that they belong to."""

from typing import Protocol

from fuzzcore.interpreter.site import Site
from fuzzcore.interpreter.storage import Storage
from fuzzcore.interpreter.values import Value


class Watcher(Protocol):
    """Is told of each access to memory that other invocations can reach."""

    def note(self, lane: "Lane", site: Site, storage: Storage, offset: int, size: int, way: str) -> bool: ...


class Group:
    """A workgroup, a quad, or a lone vertex."""

    def __init__(self, subgroup_size: int, watch: Watcher | None = None) -> None:
        self.subgroup_size = subgroup_size
        #: None where invocations cannot write to memory that others see.
        self.watch = watch
        self.lanes: list[Lane] = []
        #: How many barriers it has passed, and how many it had at the last that also ordered buffers.
        self.barriers = 0
        self.fenced = 0
        self.has_fence = False
        #: Whether its invocations have gone different ways, and are not yet promised to have met again.
        self.is_parted = False
        #: The merge blocks of the constructs that they entered together.
        self.meetings: set[int] = set()
        #: The trips of all loops, with one for those that its invocations make together.
        self.trips = 0
        #: How often each invocation has picked a descriptor with each instruction, and which one was picked
        #: each time. The groups of a draw share the second.
        self.turns: dict[tuple[Lane, int], int] = {}
        self.picks: dict[tuple[int, int], Value] = {}


class Lane:
    """One invocation."""

    __slots__ = ("barriers", "came_from", "group", "is_helper", "place", "returned", "subgroup", "values")

    def __init__(self, group: Group, number: int, values: list[Value]) -> None:
        self.group = group
        self.subgroup, self.place = divmod(number, group.subgroup_size)
        #: By id. No function is recursive, so one list serves them all.
        self.values = values
        #: How many subgroup barriers it has passed.
        self.barriers = 0
        self.came_from = 0
        self.returned: Value = None
        self.is_helper = False
        group.lanes.append(self)
