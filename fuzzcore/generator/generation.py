"""One program being written: all that a statement works with."""

from collections.abc import Callable, Sequence

from fuzzcore.generator import domains, types
from fuzzcore.generator.buffers import Buffer
from fuzzcore.generator.builder import Builder
from fuzzcore.generator.draws import Fragment, Vertex
from fuzzcore.generator.emitter import Emitter
from fuzzcore.generator.expressions import Expression, Form
from fuzzcore.generator.inputs import Inputs
from fuzzcore.generator.numbers import Numbers
from fuzzcore.generator.places import Memory, Place, variable_place
from fuzzcore.generator.policy import Policy
from fuzzcore.generator.resources import Resource
from fuzzcore.generator.scope import Edge, Scope, Target
from fuzzcore.generator.stages import Compute, Stage
from fuzzcore.generator.trees import Trees
from fuzzcore.generator.types import BOOL, UINT, Draw
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

#: Gives a leaf of a type, known if it has to be, or None if it has none.
Source = Callable[[Type, bool], Expression | None]

_STAGES: dict[str, Callable[[Builder, Policy], Stage]] = {
    "COMPUTE": Compute,
    "FRAGMENT": Fragment,
    "VERTEX": Vertex,
}
_RECENT_VALUES = 12


class Generation:
    def __init__(self, policy: Policy) -> None:
        self.policy, self.rng = policy, policy.rng
        rng, self.builder = policy.rng, Builder(policy.version)
        self.numbers = Numbers(rng)
        self.emit = Emitter(self.builder, rng, policy.nulls, policy.spec_operations)
        self.stage = _STAGES[policy.stage](self.builder, policy)
        self.memory = Memory(self.builder, self.emit, policy, self.index)
        self.inputs = Inputs(self.stage, self.memory, lambda: self.scope.number)
        self.trees = Trees(policy.types, self.numbers, policy.operations, self._leaf, policy.habits)
        self.scope = Scope(None, 0, policy.invocations, is_uniform=policy.stage == "COMPUTE")
        #: Each is as likely as the next. They are set before the first is written.
        self.statements: list[Callable[[Generation], None]] = []
        #: Whether some statements need the whole workgroup, so that no invocation may leave early.
        self.needs_all = False
        #: How many expressions it checks so far.
        self.checks = 0
        #: The places that every function can reach, and inputs that have parts.
        self.global_places: list[Place] = []
        self.tables: list[Place] = []
        self.mutable = Buffer(self.builder, policy, "memory", "STORAGE_BUFFER", policy.invocations, True)
        self.buffers: list[Buffer] = [*self.stage.buffers, *self.inputs.buffers, self.mutable]
        #: Each takes a binding, and declares a resource that is no buffer.
        self.finishers: list[Callable[[int], Resource]] = []
        self.needs: list[str] = []
        self.sources: list[Source] = [self._earlier, self._register, self._loaded, self._loaded]
        self._reuse, self._indirection = rng.choice((10, 35, 60)), rng.choice((0, 0, 0, 0, 10, 30))
        self._forms = rng.choice(("cuv", "cuv", "cuuv", "cccu", "cvv", "ccccccccu", "ccsu", "csssuv"))
        self._is_indexing = False

    # Expressions

    def expression(self, type_: Type, must_know: bool = False) -> Expression:
        return self.trees.of_type(type_, self.rng.between(0, self.policy.depth), must_know)

    def condition(self, must_know: bool = False) -> Expression:
        return self.trees.of_type(BOOL, self.rng.between(1, 2), must_know)

    def index(self, count: int, must_know: bool = False) -> Expression:
        """Below `count`. It is no constant, and its own operands have no dynamic indices."""
        fitting = [
            value
            for value in self.scope.values[-_RECENT_VALUES:]
            if value.type.is_int and value.is_known and max(value.samples) < min(count, 128)
        ]
        if fitting and self.rng.percent(70):
            return self.rng.choice(fitting)
        type_ = self.policy.types.index()
        if self._is_indexing or self.rng.coin():
            return self.inputs.value(type_, lambda _: self.rng.below(count), self.rng.coin())
        self._is_indexing = True
        found = self.trees.within(type_, domains.index_below(count), must_know)
        self._is_indexing = False
        return found

    def first_number(self) -> Id:
        """For a function that has just begun."""
        with self.builder.in_prologue():
            return self.stage.number()

    def own_number(self) -> Expression:
        return Expression(UINT, range(self.policy.invocations), id_=self.scope.number)

    def _leaf(self, type_: Type, draw: Draw | None, must_know: bool) -> Expression:
        rng = self.rng
        if draw is None and rng.percent(self._reuse):
            for source in rng.shuffled(self.sources):
                if found := source(type_, must_know):
                    return found
        # A constant, a specialisation constant, a uniform input or a varying one.
        form = self._forms[rng.below(len(self._forms))]
        if form in "uv" and draw is None and rng.percent(self.policy.pooled):
            found = self.inputs.pooled(self.scope.pool, type_, self.numbers.any, is_uniform=form == "u")
        elif form in "uv" and (draw is None or rng.coin()):
            found = self.inputs.value(type_, draw or self.numbers.any, is_uniform=form == "u")
        else:
            found = self.trees.constant(type_, draw)
            found.form = Form.SPECIALISATION if form == "s" else Form.CONSTANT
        if rng.percent(self._indirection):
            return found.copied(lambda: self._through_variable(found))
        return found

    def _through_variable(self, value: Expression) -> Id:
        variable = self.builder.local_variable(value.type)
        self.builder.do(Op.Store, variable, self.emit(value))
        return self.builder.emit(Op.Load, value.type, variable)

    def _earlier(self, type_: Type, must_know: bool) -> Expression | None:
        return self._one_of(self.scope.values[-_RECENT_VALUES:], type_, must_know)

    def _register(self, type_: Type, must_know: bool) -> Expression | None:
        return self._one_of(self.scope.registers, type_, must_know)

    def _one_of(self, values: Sequence[Expression], type_: Type, must_know: bool) -> Expression | None:
        alike = [value for value in values if value.type is type_ and (value.is_known or not must_know)]
        return self.rng.choice(alike) if alike else None

    def _loaded(self, type_: Type, must_know: bool) -> Expression | None:
        places = self.tables if must_know else self.tables + self.scope.places
        holding = [place for place in places if self.memory.holds(place.type, type_)]
        return self.memory.loaded(self.memory.part(self.rng.choice(holding), type_)) if holding else None

    def local_place(self, type_: Type, *initializer: Id) -> Place:
        return variable_place(type_, StorageClass.Function, self.builder.local_variable(type_, *initializer))

    def splat(self, type_: Type, value: float) -> Id:
        return self.builder.constant(type_, types.filled(type_, lambda _: value))

    # Statements and control flow

    @property
    def is_done(self) -> bool:
        return self.checks >= self.policy.size or self.stage.is_full

    def write_statements(self, most: int = 3) -> None:
        for _ in range(self.rng.between(1, most)):
            if not self.stage.is_full:
                self.rng.choice(self.statements)(self)

    def hint(self, *controls: int) -> int:
        """A control mask that changes no result."""
        return self.rng.choice(controls) if self.rng.percent(self.policy.hints) else 0

    def target(self) -> Target:
        return Target(self.builder.fresh(), [])

    def edge_to(self, target: Target) -> Id:
        """Notes that the current block branches there. Gives the label."""
        target.edges.append(Edge(self.builder.label, self.scope.registers.copy()))
        return target.label

    def branch_to(self, target: Target) -> None:
        self.builder.do(Op.Branch, self.edge_to(target))

    def enter(self, target: Target, scope: Scope) -> None:
        """Begins its block, in that scope, with a phi for each register that the edges differ on."""
        self.builder.begin_block(target.label)
        self.scope = scope
        for n, register in enumerate(scope.registers):
            values = [edge.registers[n] for edge in target.edges]
            if all(value is register for value in values) and not self.rng.percent(10):
                continue
            if len(values) == 1 and self.rng.coin():
                scope.registers[n] = Expression(register.type, None, id_=values[0].id)
                continue
            words = [
                word
                for value, edge in zip(values, target.edges, strict=True)
                for word in (value.id, edge.label)
            ]
            scope.registers[n] = Expression(
                register.type, None, id_=self.builder.emit(Op.Phi, register.type, *words)
            )
