from fuzzcore.analysis.exits import can_carry, can_carry_result, exits, returns
from fuzzcore.analysis.new_edges import uses_stay_dominated
from fuzzcore.analysis.work import Cost
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block, Function
from fuzzcore.spirv.opcodes import EARLY_TERMINATORS
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.control_flow.add_loop_preheader import AddLoopPreheader
from fuzzcore.transformations.control_flow.split_block import SplitBlock
from fuzzcore.transformations.functions.wrap_early_terminator_in_function import wrap

#: For each block that is to break, the merge block of the innermost loop around it. None is the new loop's.
Breaks = dict[Block, Block | None]
#: The new loop takes one trip on each call, and a driver that limits trips counts it.
_LOOP = Cost(instructions=4, iterations=1, size=4)


class MergeFunctionReturns(Transformation, kind="merge_function_returns"):
    """Leave a function one return, after a loop that runs once. The old returns break out, loop by loop.

    The merge block of each loop on the way, a relay, gains phis for "is returning" and for the value, and
    breaks further out on the first. The invocations that go on are those that went on before, and a relay
    holds nothing but phis, so no operation is reached by other invocations than it was.
    """

    function: Id

    def applicable(self, ctx: Context) -> bool:
        function = ctx.functions.get(self.function)
        if function is None or len(returns(ctx, function)) < 2 or not can_carry_result(ctx, function):
            return False
        breaks, constructs = _breaks(ctx, function), ctx.constructs(function)
        edges = [(source, relay) for source, relay in breaks.items() if relay is not None]
        return (
            function.entry.terminator.opcode == Op.Branch
            and all(_can_relay(ctx, relay, breaks[relay]) for relay in _relays(breaks))
            and not any(map(constructs.in_continue_construct, breaks))
            and all(ctx.facts.is_dead(source) or not ctx.facts.is_dead(relay) for source, relay in edges)
            and uses_stay_dominated(ctx, edges)
            and ctx.work.affords(ctx.work.of_code(_LOOP, function.entry))
        )

    def apply(self, ctx: Context) -> None:
        function = ctx.functions[self.function]
        ctx.work.spend(ctx.work.of_code(_LOOP, function.entry))
        _Merger(ctx, function).merge()


def _breaks(ctx: Context, function: Function) -> Breaks:
    constructs = ctx.constructs(function)
    found: Breaks = {}
    for start in returns(ctx, function):
        block: Block | None = start
        while block is not None and block not in found:
            found[block] = next((c.merge for c in constructs.around(block) if c.kind == "loop"), None)
            block = found[block]
    return found


def _relays(breaks: Breaks) -> list[Block]:
    return [block for block in dict.fromkeys(breaks.values()) if block is not None]


def _can_relay(ctx: Context, block: Block, onward: Block | None) -> bool:
    """Only phis and a branch, which does not lead where the new break will."""
    branch = ctx.first_insertion_point(block)
    return (
        branch.opcode == Op.Branch
        and ctx.successors(block) != [onward]
        and all(can_carry(ctx.types[phi.type_id]) for phi in block.phis)
    )


class _Merger:
    def __init__(self, ctx: Context, function: Function) -> None:
        self._ctx = ctx
        self._function = function
        self._type = ctx.types[function.return_type]
        self._breaks = _breaks(ctx, function)
        #: What each breaking block hands on: whether it is returning, and the value, if there is one.
        self._returning: dict[Block, Id] = {}
        self._value: dict[Block, Id] = {}

    def merge(self) -> None:
        ctx, relays = self._ctx, _relays(self._breaks)
        end = self._add_loop()
        for block in self._breaks:
            if block in relays:
                self._returning[block] = ctx.fresh(f"returning {block.id}")
            if not self._type.is_void:
                self._value[block] = ctx.fresh(block.id) if block in relays else block.terminator.returned
        for relay in relays:
            self._add_phis(relay)
        if self._type.is_void:
            ctx.edit.emit(end, Op.Return, 0)
        else:
            incoming = {source.id: self._value[source] for source in self._sources(None)}
            ctx.edit.emit(end, Op.ReturnValue, 0, ctx.edit.add_phi(end, self._type.id, incoming))
        for block in self._breaks:
            branch, target = block.terminator, self._breaks[block] or end
            if block in relays:
                ctx.edit.rewrite(branch, Op.BranchConditional, self._returning[block], target.id, *branch.ids)
            else:
                ctx.edit.rewrite(branch, Op.Branch, target.id)
        self._rename_phis_with_synonyms(relays)

    def _sources(self, target: Block | None) -> list[Block]:
        return [source for source, relay in self._breaks.items() if relay is target]

    def _add_loop(self) -> Block:
        """Gives the loop's merge block, still empty. Nothing branches to its continue target."""
        ctx, entry = self._ctx, self._function.entry
        header = ctx.edit.split_block(entry.terminator)
        latch, end = ctx.edit.add_block(self._function), ctx.edit.add_block(self._function)
        ctx.edit.emit(latch, Op.Branch, 0, header.id)
        ctx.edit.emit(header.terminator, Op.LoopMerge, 0, end.id, latch.id, 0)
        for block in (latch, end):
            ctx.facts.inherit(block.id, entry.id)
        return end

    def _add_phis(self, relay: Block) -> None:
        ctx, declare = self._ctx, self._ctx.declare
        old, new = [block.id for block in ctx.predecessors(relay)], self._sources(relay)
        for phi in relay.phis:
            placeholder = declare.placeholder(ctx.types[phi.type_id])
            ctx.edit.set_incoming(phi, phi.incoming | {source.id: placeholder for source in new})
        incoming = dict.fromkeys(sorted(old), declare.boolean(False))
        incoming |= {source.id: self._returning.get(source) or declare.boolean(True) for source in new}
        ctx.edit.add_phi(relay, declare.bool_type().id, incoming, self._returning[relay])
        if not self._type.is_void:
            incoming = dict.fromkeys(sorted(old), declare.placeholder(self._type))
            incoming |= {source.id: self._value[source] for source in new}
            ctx.edit.add_phi(relay, self._type.id, incoming, self._value[relay])

    def _rename_phis_with_synonyms(self, relays: list[Block]) -> None:
        """A phi that may now be a placeholder no longer equals its synonyms. A new id has no such facts."""
        ctx = self._ctx
        with_synonyms = set(ctx.facts.synonyms.ids()) if relays else ()
        for phi in [phi for relay in relays for phi in relay.phis if phi.result in with_synonyms]:
            ctx.edit.replace_uses(phi.result, ctx.edit.clone(phi, phi, {}).result)
            ctx.edit.remove(phi)


def merge_returns(run: PassRun, function: Function) -> bool:
    """Take the steps that give a function the shape that merging needs, and merge."""
    ctx = run.ctx
    if len(returns(ctx, function)) < 2:
        return False
    entry = function.entry
    if entry.terminator.opcode != Op.Branch and not _split(run, ctx.first_insertion_point(entry)):
        _split(run, entry.end)
    for relay in _relays(_breaks(ctx, function)):
        if relay.is_loop_header:
            run.attempt(AddLoopPreheader(relay.id))
    breaks = _breaks(ctx, function)
    for relay in _relays(breaks):
        if not _can_relay(ctx, relay, breaks[relay]):
            _split(run, ctx.first_insertion_point(relay))
    return run.attempt(MergeFunctionReturns(function.id))


def _split(run: PassRun, before: Instruction) -> bool:
    return run.attempt(SplitBlock(before.position))


@fuzzer_pass(chance=(20, 90), recommends=("inline_functions", "add_dead_breaks"))
def merge_function_returns(run: PassRun) -> None:
    """Give functions that return early a single return, after turning their kills into calls."""
    ctx = run.ctx
    for function in run.sample(ctx.module.functions):
        ways_out = exits(ctx, function)
        if len(ways_out) < 2 or not returns(ctx, function):
            continue
        for terminator in (block.terminator for block in ways_out):
            if terminator.opcode in EARLY_TERMINATORS:
                wrap(run, terminator)
        merge_returns(run, function)
