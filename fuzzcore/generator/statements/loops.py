"""Counted loops, in the shapes that front ends and optimisers give them."""

from fuzzcore.expressions.evaluation import evaluate
from fuzzcore.expressions.tree import constant
from fuzzcore.expressions.types import BOOL
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.scope import Scope, Target
from fuzzcore.generator.statements.branches import branch_on, conditional_exit, write_body
from fuzzcore.generator.statements.checks import check, check_id
from fuzzcore.generator.statements.counters import Counter, canonical_counter, counter_for
from fuzzcore.generator.statements.registry import statement
from fuzzcore.generator.statements.variables import assign, check_local, declare_local
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.enums import Decoration, LoopControl, Op
from fuzzcore.spirv.instruction import Id

#: They bound the interpreter's work for one statement: in all invocations together, or else in each.
_MOST_ROWS, _TRIPS_OF_EACH = 48, 6


@statement("statement.loop")
def loop(g: Generation) -> None:
    most = min(
        g.rng.choice((3, 4, 4, 6, 9)), max(_MOST_ROWS, _TRIPS_OF_EACH * g.mix.invocations) // g.scope.rows
    )
    if g.scope.room <= 0 or most < 2:
        return
    if len(g.scope.registers) + len(g.scope.places) < 3:
        declare_local(g)
    canonical = canonical_counter(g, most) if g.mix.roll("control.canonical_loop") else None
    counted = canonical or counter_for(g, most)
    # Two alike, with nothing between them, can be fused.
    for _ in range(2 if canonical and g.rng.percent(20) else 1):
        _Loop(g, *counted, is_canonical=bool(canonical)).write()
    check_local(g)


class _Loop:
    def __init__(self, g: Generation, counter: Counter, trips: list[list[Value]], is_canonical: bool) -> None:
        """One that `is_canonical` has no exit but its test."""
        self._g, self._builder, self._outer = g, g.builder, g.scope
        self._counter, self._is_canonical = counter, is_canonical
        self._type, rows = self._counter.start.type, g.scope.rows
        self._length = max(1, *map(len, trips))
        trips = [seen or [evaluate(self._counter.start)] for seen in trips] * (rows // len(trips))
        #: A row that makes fewer trips repeats a value, which asks nothing new of an expression.
        self._column = [seen[min(n, len(seen) - 1)] for n in range(self._length) for seen in trips]
        self._variable = (
            0 if g.rng.percent(g.mix.rates.get("control.phi", 0)) else g.builder.local_variable(self._type)
        )
        self._phi = self._step = self._bound = 0
        self._merge, self._onward = g.target(), g.target()

    def write(self) -> None:
        g, builder, counter, outer = self._g, self._builder, self._counter, self._outer
        start, self._step, self._bound = map(g.emit, (counter.start, counter.step, counter.bound))
        if self._variable:
            builder.do(Op.Store, self._variable, start)
        first = self._start_of_relaxed_sum()
        before, header = builder.label, builder.fresh()
        builder.do(Op.Branch, header)
        builder.begin_block(header)
        phis = [builder.open_phi(register.type, g.emit(register), before) for register in outer.registers]
        outer.registers = [g.unknown(r.type, id_) for r, (id_, _) in zip(outer.registers, phis, strict=True)]
        if not self._variable:
            self._phi, counter_edge = builder.open_phi(self._type, start, before)
        total, total_edge = builder.open_phi(self._type, first, before) if first else (0, 0)
        is_one_block = counter.tests_last and g.rng.percent(30)
        if is_one_block:
            self._begin_body(outer.inner(), is_one_block)
            assign(g)
            if g.rng.percent(40):
                g.write_statement("statement.call")
            assign(g)
        else:
            self._write_blocks()
        current = self._value()
        following = self._advanced(current)
        if self._variable:
            builder.do(Op.Store, self._variable, following)
        else:
            builder.close_phi(counter_edge, following)
        if total:
            builder.close_phi(total_edge, added := builder.emit(Op.IAdd, self._type, total, current))
            for id_ in (total, added):
                builder.decorate(id_, Decoration.RelaxedPrecision)
        for (_, place), register in zip(phis, g.scope.registers, strict=False):
            builder.close_phi(place, g.emit(register))
        if counter.tests_last:
            answer = self._test(following if counter.tests_next else current)
            if is_one_block:
                self._declare(header)
            self._branch(answer, header, g.edge_to(self._merge))
        else:
            builder.do(Op.Branch, header)
        g.enter(self._merge, outer)
        if total:
            check_id(g, self._type, total)
        if g.rng.percent(25 if self._is_canonical else 60):
            last = following if counter.tests_last and len(self._merge.edges) == 1 else self._value()
            outer.values.append(g.unknown(self._type, last))
            check(g, outer.values[-1])

    def _start_of_relaxed_sum(self) -> Id:
        """0 unless the loop is to add up its counter, which is then small, with `RelaxedPrecision`."""
        g, type_ = self._g, self._type
        can_sum = self._is_canonical and g.mix.allows("control.phi", "op.IAdd.i32")
        if not (can_sum and g.mix.roll("decoration.relaxed")):
            return 0
        return g.emit(g.inputs.value(type_, lambda _: g.rng.between(0, 2000), g.rng.coin()))

    def _write_blocks(self) -> None:
        """From the rest of the header to the start of the continue target."""
        g, builder, counter, body = self._g, self._builder, self._counter, self._builder.fresh()
        may_branch = g.mix.allows("statement.branch")
        shapes = ["header", "block", "block", *["selection"] * (may_branch and not self._is_canonical)]
        shape = "last" if counter.tests_last else g.rng.choice(shapes)
        if shape != "header":
            self._declare(self._onward.label)
            second = body if shape == "last" else builder.fresh()
            builder.do(Op.Branch, second)
            builder.begin_block(second)
        if shape != "last":
            answer = self._test(self._advanced(self._value()) if counter.tests_next else self._value())
            if shape == "header":
                self._declare(self._onward.label)
            if shape == "selection":
                leaving = builder.fresh()
                builder.do(Op.SelectionMerge, body, 0)
                self._branch(answer, body, leaving)
                builder.begin_block(leaving)
                g.branch_to(self._merge)
            else:
                self._branch(answer, body, g.edge_to(self._merge))
            builder.begin_block(body)
        self._begin_body(self._outer.inner(), self._is_canonical)
        if self._is_canonical and may_branch and g.rng.percent(40):
            self._branch_on_counter()
        elif may_branch and not self._is_canonical and g.rng.percent(30):
            with g.statement(("statement.branch",)):
                branch_on(g, g.condition(), leaving=100)
        write_body(g)
        if g.rng.percent(15):
            conditional_exit(g)
        assign(g)
        g.branch_to(self._onward)
        g.enter(self._onward, self._outer.inner())
        if g.mix.roll("control.continue_body"):
            self._begin_body(g.scope, has_no_exit=True)
            g.scope.may_leave = g.scope.is_uniform = False
            assign(g)
            if g.rng.coin():
                g.write_statement("statement.call")
            g.write_statements(1)

    def _branch_on_counter(self) -> None:
        """A peeler takes the first or the last trips out of such a loop."""
        g, sign = self._g, "S" if self._type.signed else "U"
        name = g.rng.choice(("IEqual", f"{sign}LessThan", f"{sign}GreaterThan", f"{sign}GreaterThanEqual"))
        edge = constant(self._type, g.rng.choice(self._column))
        if condition := g.trees.apply(name, BOOL, g.scope.values[-1], edge):
            with g.statement(("statement.branch",)):
                branch_on(g, condition)

    def _begin_body(self, scope: Scope, has_no_exit: bool) -> None:
        g = self._g
        g.scope = scope
        scope.rows *= self._length
        scope.is_uniform = scope.is_uniform and self._counter.is_uniform
        exits: list[Target] = [] if has_no_exit else [self._merge, self._onward]
        scope.exits = scope.loop_exits = exits
        scope.values.append(g.values.leaf(self._type, self._column, self._value()))

    def _declare(self, continue_target: Id) -> None:
        control = self._g.hint(LoopControl.Unroll, LoopControl.Unroll, LoopControl.DontUnroll)
        if self._is_canonical and self._g.mix.allows("control.hints") and self._g.rng.percent(60):
            control = LoopControl.Unroll
            self._g.mix.use("control.hints")
        self._builder.do(Op.LoopMerge, self._merge.label, continue_target, control)

    def _value(self) -> Id:
        return self._phi or self._builder.emit(Op.Load, self._type, self._variable)

    def _advanced(self, value: Id) -> Id:
        return self._builder.emit(self._counter.advance.opcode, self._type, value, self._step)

    def _test(self, value: Id) -> Id:
        counter = self._counter
        operands = (self._bound, value) if counter.is_swapped else (value, self._bound)
        return self._builder.emit(counter.test.opcode, BOOL, *operands)

    def _branch(self, answer: Id, onward: Id, out: Id) -> None:
        self._builder.do(
            Op.BranchConditional, answer, *((onward, out) if self._counter.goes_on else (out, onward))
        )
