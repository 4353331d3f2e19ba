from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.instruction import Id, Place
from fuzzcore.spirv.module import Block
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.synonyms.recording import Part, record_parts


class Incoming(NamedTuple):
    #: The terminator of the predecessor.
    edge: Place
    value: Id


class AddOpPhiSynonym(Transformation, kind="add_opphi_synonym"):
    """Add a phi whose values are all synonyms, which makes it one more.

    Edges come and go as a log shrinks. One that has gone is passed over, and one that the step does
    not name takes the first of the other edges' values that is available on it.
    """

    block: Id
    incoming: tuple[Incoming, ...]

    def applicable(self, ctx: Context) -> bool:
        block = ctx.block(self.block)
        if block is None or not _takes_phi(ctx, block):
            return False
        values = list(self._values(ctx, block).values())
        return all(values) and all(
            _may_be_in_phi(ctx, value)
            and ctx.type_of(value) is ctx.type_of(values[0])
            and ctx.facts.synonyms.hold(value, values[0])
            for value in values
        )

    def apply(self, ctx: Context) -> None:
        block = ctx.block_at(self.block)
        incoming = self._values(ctx, block)
        values = list(incoming.values())
        phi = ctx.edit.add_phi(block, ctx.type_of(values[0]).id, incoming)
        record_parts(ctx, phi, [Part((), value) for value in values])

    def _values(self, ctx: Context, block: Block) -> dict[Id, Id]:
        """The value for each predecessor's label, or 0 where none is available."""
        ends = [source.terminator for source in _predecessors(ctx, block)]
        given = dict(self.incoming)
        named = {end: given[end.place] for end in ends if end.place in given}
        found = {}
        for end in ends:
            offered = [named[end]] if end in named else named.values()
            found[end.owner.id] = next((value for value in offered if ctx.is_available(value, end)), 0)
        return found


def _predecessors(ctx: Context, block: Block) -> list[Block]:
    return sorted(ctx.predecessors(block), key=lambda source: source.id)


def _takes_phi(ctx: Context, block: Block) -> bool:
    return not ctx.facts.is_dead(block) and bool(ctx.predecessors(block)) and ctx.is_reachable(block)


def _may_be_in_phi(ctx: Context, id_: Id) -> bool:
    return ctx.facts.can_be_synonym(id_) and ctx.type_of(id_).is_plain


@fuzzer_pass(chance=(5, 70), recommends=("apply_id_synonyms",))
def add_opphi_synonyms(run: PassRun) -> None:
    """Add phis that choose among synonyms, where possible among different ones."""
    ctx = run.ctx
    groups, lone = _classes(ctx)
    blocks = (block for block in run.sample(ctx.blocks()) if _takes_phi(ctx, block))
    phis = (phi for block in blocks if (phi := _plan(run, block, groups, lone)))
    for phi in list(islice(phis, run.quota - len(run.steps))):
        run.attempt(phi)


def _classes(ctx: Context) -> tuple[list[list[Id]], list[Id]]:
    """The classes of several synonyms of one type, and the ids that are a class by themselves."""
    groups = []
    for synonyms in ctx.facts.synonyms.classes():
        by_type: dict[Id, list[Id]] = {}
        for id_ in synonyms if len(synonyms) > 1 else ():
            if _may_be_in_phi(ctx, id_):
                by_type.setdefault(ctx.places[id_].type_id, []).append(id_)
        groups += [group for group in by_type.values() if len(group) > 1]
    grouped = {id_ for group in groups for id_ in group}
    values = (v.result for t in ctx.types.values() if t.is_plain for v in ctx.values_of_type(t.id))
    return groups, [id_ for id_ in values if id_ not in grouped]


def _plan(run: PassRun, block: Block, groups: list[list[Id]], lone: list[Id]) -> AddOpPhiSynonym | None:
    rng, sources = run.rng, _predecessors(run.ctx, block)
    offers = _choose_class(run, sources, groups, lone)
    if not offers:
        return None
    picks = [rng.choice(offer) for offer in offers]
    with_choice = [n for n, offer in enumerate(offers) if len(offer) > 1]
    if len(picks) > 1 and len(set(picks)) == 1 and with_choice:
        changed = rng.choice(with_choice)
        picks[changed] = rng.choice([id_ for id_ in offers[changed] if id_ != picks[changed]])
    edges = [source.terminator.place for source in sources]
    return AddOpPhiSynonym(block.id, tuple(map(Incoming, edges, picks)))


def _choose_class(
    run: PassRun, sources: list[Block], groups: list[list[Id]], lone: list[Id]
) -> list[list[Id]]:
    """What a class that suits offers each predecessor. Empty if none suits."""
    ctx = run.ctx
    for group in run.rng.shuffled(groups) if len(sources) > 1 else ():
        offers = _offers(ctx, sources, group)
        if len({id_ for offer in offers for id_ in offer}) > 1:
            return offers
    for n in run.rng.shuffled(range(len(groups) + len(lone))):
        members = groups[n] if n < len(groups) else [lone[n - len(groups)]]
        if (offers := _offers(ctx, sources, members)) and _may_be_in_phi(ctx, members[0]):
            return offers
    return []


def _offers(ctx: Context, sources: list[Block], members: Sequence[Id]) -> list[list[Id]]:
    """The members that are available in each predecessor. Empty if one has none."""
    offers = []
    for source in sources:
        offers.append([id_ for id_ in members if ctx.is_available(id_, source.terminator)])
        if not offers[-1]:
            return []
    return offers
