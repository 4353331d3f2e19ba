"""Which failure is triaged next, and how much of the workers' time that may take."""

from collections import Counter
from collections.abc import Container, Iterable, Sequence

#: While this many failures of a target wait for triage, it is given no more trials. None is ever dropped.
MOST_WAITING = 500
#: Work that has failed this often is set aside.
MOST_ATTEMPTS = 5


def triage_share(workers: int, is_fuzzing: bool) -> int:
    """How many of the workers may triage at once. A common bug must not starve fuzzing."""
    return (workers + 1) // 2 if is_fuzzing else workers


def next_to_triage(
    waiting: Sequence[str], running: Iterable[str], room: int, named: Container[str] = ()
) -> list[int]:
    """Positions in `waiting`, which has a key for each case, the oldest first. The rarest key goes first.

    A `named` key counts as rare however many have it, since one triage makes them all known.
    """
    counts, taken, chosen = Counter(waiting), set(running), list[int]()
    for n in sorted(range(len(waiting)), key=lambda n: 1 if waiting[n] in named else counts[waiting[n]]):
        if len(chosen) < room and waiting[n] not in taken:
            taken.add(waiting[n])
            chosen.append(n)
    return chosen


def pause_after(attempts: int) -> float:
    """In seconds. A full disk or a licence server needs time, so attempts must not be used up at once."""
    return min(60.0, 2.0 ** min(attempts, 6))
