from collections.abc import Mapping
from itertools import islice
from typing import NamedTuple

from fuzzcore.context import Context
from fuzzcore.donation.code import WIDTH_CAPABILITIES
from fuzzcore.donation.extraction import LARGEST_FUNCTION, Offer, offers
from fuzzcore.donation.grafting import graft, variable_key
from fuzzcore.donation.preparation import prepare
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.instruction import Id
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.functions.function_call import call_somewhere

HIGHEST_LOOP_LIMIT = 20
_LOOP_LIMITS = (2, 5, HIGHEST_LOOP_LIMIT)
#: A variant takes no more lines of donated code than this, and one for each step so far.
#: More would leave the other passes little of the original to work on.
_ALLOWANCE = LARGEST_FUNCTION // 2
_DONORS_TRIED = 3


class Link(NamedTuple):
    #: A callee or a private variable of the code, and what in the module it stands for.
    declared: int
    target: Id


class AddFunction(Transformation, kind="add_function"):
    """Add a function of another shader, either for dead blocks to call, or made livesafe.

    The step holds the function with all that it needs, and so depends on no other. Where a link leads
    nowhere, the function gets a variable of its own, or a zero in place of the call.
    """

    #: As `donation/code.py` describes it.
    code: tuple[str, ...]
    links: tuple[Link, ...] = ()
    #: How often a block of the livesafe function may run in one call. With 0, all its blocks are dead.
    loop_limit: int = 0

    def applicable(self, ctx: Context) -> bool:
        prepared = prepare(self.code, self.loop_limit) if self.loop_limit <= HIGHEST_LOOP_LIMIT else None
        return prepared is not None and prepared.suits(ctx)

    def apply(self, ctx: Context) -> None:
        prepared = prepare(self.code, self.loop_limit)
        assert prepared is not None
        function = graft(ctx, prepared, dict(self.links), livesafe=bool(self.loop_limit))
        if not self.loop_limit:
            for block in function.blocks:
                ctx.facts.mark_dead(block)
            return
        ctx.facts.mark_livesafe(function)
        ctx.work.note_shared_limit(
            (block for block in function.blocks if block.is_loop_header), self.loop_limit
        )


@fuzzer_pass(
    chance=(40, 90),
    recommends=("add_function_calls", "inline_functions", "merge_function_returns", "replace_irrelevant_ids"),
)
def donate_modules(run: PassRun) -> None:
    """Add a function of a donor with the functions that it calls, and call it."""
    rng = run.rng
    donated = sum(len(s.transformation.code) for s in run.steps if isinstance(s.transformation, AddFunction))
    room = _ALLOWANCE + len(run.steps) - donated
    if room <= 0 or not rng.percent(run.chance):
        return
    capabilities = run.ctx.capabilities.intersection(WIDTH_CAPABILITIES)
    for donor in islice(rng.shuffled(run.donors), _DONORS_TRIED):
        offered = offers(donor, capabilities)
        # The first donation may be of any size, or the larger functions would never be given.
        fitting = [id_ for id_, offer in offered.items() if not donated or len(offer.code) <= room]
        if fitting:
            loop_limit = rng.choice(_LOOP_LIMITS) if rng.coin() else 0
            if function := _Donation(run, offered, loop_limit, room).add(rng.choice(fitting)):
                call_somewhere(run, run.ctx.functions[function])
            return


class _Donation:
    """The functions that one donor gives at one time. They share its private variables."""

    def __init__(self, run: PassRun, offered: Mapping[Id, Offer], loop_limit: int, room: int) -> None:
        self._run = run
        self._offered = offered
        self._loop_limit = loop_limit
        self._room = room
        #: What the donor's functions and variables have become. 0 for a function that was refused.
        self._added: dict[Id, Id] = {}

    def add(self, function: Id) -> Id:
        """After those of its callees that there is room for."""
        run, offer, added = self._run, self._offered[function], self._added
        self._room -= len(offer.code)
        added[function] = 0
        for callee in offer.callees:
            if (
                callee not in added
                and callee in self._offered
                and len(self._offered[callee].code) <= self._room
            ):
                self.add(callee)
        declared = {**offer.callees, **offer.variables}
        links = tuple(Link(id_, added[old]) for old, id_ in declared.items() if added.get(old))
        added[function] = run.make(AddFunction(offer.code, links, self._loop_limit))
        if not added[function] and self._loop_limit:
            added[function] = run.make(AddFunction(offer.code, links))
        if added[function]:
            fresh = run.steps[-1].fresh_by_key
            added |= {
                old: fresh[key] for old, id_ in offer.variables.items() if (key := variable_key(id_)) in fresh
            }
        return added[function]
