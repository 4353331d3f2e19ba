"""One program being written: all that a statement works with."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from fuzzcore.expressions import domains, types
from fuzzcore.expressions.drawing import Trees
from fuzzcore.expressions.evaluation import column
from fuzzcore.expressions.features import variable_features
from fuzzcore.expressions.numbers import Numbers
from fuzzcore.expressions.operations import NAMED
from fuzzcore.expressions.tree import Application, Expression, Leaf, constant, is_known
from fuzzcore.expressions.trust import Trust
from fuzzcore.expressions.types import BOOL, UINT, Draw, filled
from fuzzcore.generator.buffers import Buffer
from fuzzcore.generator.builder import Builder
from fuzzcore.generator.draws import Fragment, Vertex
from fuzzcore.generator.inputs import Inputs
from fuzzcore.generator.mix import Mix
from fuzzcore.generator.places import Memory, Place, variable_place
from fuzzcore.generator.primitives import Geometry, Mesh, TessellationControl, TessellationEvaluation
from fuzzcore.generator.resources import Resource
from fuzzcore.generator.scope import Edge, Scope, Target
from fuzzcore.generator.stages import Compute, Stage
from fuzzcore.generator.values import Values
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

Write = Callable[["Generation"], object]
#: Gives a leaf of a type, known if it has to be, or None if it has none.
Source = Callable[[Type, bool], Expression | None]

_STAGES: dict[str, Callable[[Builder, Mix], Stage]] = {
    "COMPUTE": Compute,
    "FRAGMENT": Fragment,
    "VERTEX": Vertex,
    "GEOMETRY": Geometry,
    "TESSELLATION_CONTROL": TessellationControl,
    "TESSELLATION_EVALUATION": TessellationEvaluation,
    "MESH": Mesh,
}
_RECENT_VALUES = 12


class Statement(NamedTuple):
    #: A program has it if it has any of these.
    features: tuple[str, ...]
    #: Runs once at the start of the entry point, and gives what writes one statement.
    prepare: Callable[["Generation"], Write]
    #: Whether it needs the whole workgroup to run it together.
    needs_all: bool


class Generation:
    def __init__(self, mix: Mix, kinds: Sequence[Statement]) -> None:
        self.mix, self.rng, self.kinds = mix, mix.rng, kinds
        self.builder, self.numbers = Builder(mix.version, mix), Numbers(mix.rng, mix.rates)
        self.values = Values(self.builder, lambda leaf: self.inputs.load(leaf))
        self.emit = self.values.emit
        self.stage = _STAGES[mix.stage](self.builder, mix)
        self.memory = Memory(self.builder, self.values, mix, self.index)
        self.inputs: Inputs = Inputs(self.stage, self.memory, self.numbers, lambda: self.scope.number)
        least = Trust.MOST_ROWS if mix.amount == "many" and not kinds else Trust.BOUNDED
        self.trees = Trees(mix.types, self.numbers, mix.operations, self._leaf, mix, least)
        self.scope = Scope(None, 0, mix.invocations, is_uniform=mix.stage == "COMPUTE")
        #: Each with its features, and as likely as the next. They are set before the first is written.
        self.statements: list[tuple[tuple[str, ...], Write]] = []
        #: The features of each statement that is being written, the innermost last.
        self.writing: list[tuple[str, ...]] = []
        #: Whether some statements need the whole workgroup, so that no invocation may leave early.
        self.needs_all = any(kind.needs_all for kind in kinds)
        #: How many expressions it checks so far.
        self.checks = 0
        #: The places that every function can reach, and inputs that have parts.
        self.global_places: list[Place] = []
        self.tables: list[Place] = []
        self.mutable = Buffer(self.builder, mix, "memory", "STORAGE_BUFFER", mix.invocations, True)
        self.buffers: list[Buffer] = [*self.stage.buffers, *self.inputs.buffers, self.mutable]
        #: Each takes a binding, and declares there the resources that are no buffers.
        self.finishers: list[Callable[[int], Sequence[Resource]]] = []
        self.needs: list[str] = []
        self.sources: list[Source] = [self._earlier, self._register, self._loaded, self._loaded]
        self._is_indexing = False

    # Expressions

    def expression(self, type_: Type, must_know: bool = False) -> Expression:
        return self.trees.of_type(type_, self.rng.between(0, self.mix.depth), must_know)

    def condition(self, must_know: bool = False) -> Expression:
        return self.trees.of_type(BOOL, self.rng.between(1, 2), must_know)

    def index(self, count: int, must_know: bool = False) -> Expression:
        """Below `count`. It is no constant, and its own operands have no dynamic indices."""
        fitting = [
            value
            for value in self.scope.values[-_RECENT_VALUES:]
            if value.type.is_int
            and (value.type.width == 32 or self.mix.allows("memory.odd_index"))
            and max(column(value) or [count]) < min(count, 128)
        ]
        if fitting and self.rng.percent(70):
            return self.rng.choice(fitting)
        type_ = self.mix.index_type()
        if self._is_indexing or self.rng.coin():
            return self.inputs.value(type_, lambda _: self.rng.below(count), self.rng.coin())
        self._is_indexing = True
        found = self.trees.within(type_, domains.index_below(count), must_know)
        self._is_indexing = False
        return found

    def initializer(self, type_: Type) -> Expression:
        if "operand.specialisation" in self.mix.forms and self.rng.coin():
            found = self._spec_constant(type_, filled(type_, self.numbers.any))
            if self.mix.takes_all(found):
                return found
        return self.trees.constant(type_)

    def first_number(self) -> Id:
        """For a function that has just begun."""
        with self.builder.in_prologue():
            return self.stage.number()

    def own_number(self) -> Expression:
        return self.values.leaf(UINT, list(range(self.mix.invocations)), self.scope.number)

    def unknown(self, type_: Type, id_: Id) -> Expression:
        """A value in the module that depends on what the program has done so far."""
        return self.values.leaf(type_, None, id_)

    def _leaf(self, type_: Type, draw: Draw | None, must_know: bool, key: object) -> Expression:
        rng, mix = self.rng, self.mix
        if draw is None and mix.roll("operand.reused"):
            for source in rng.shuffled(self.sources):
                if found := source(type_, must_know):
                    return found
        form = rng.weighted(mix.forms) if mix.forms else "operand.constant"
        if form == "operand.constant":
            mix.used[form] = None
            found = self.trees.constant(type_, draw)
        elif form == "operand.specialisation":
            found = self._spec_constant(type_, filled(type_, draw or self.numbers.any))
        elif key is not None and rng.percent(mix.pooled):
            found = self.inputs.pooled(self.scope.pool, key, type_, draw, form == "operand.uniform")
        else:
            found = self.inputs.value(type_, draw, form == "operand.uniform")
        if mix.allows(*variable_features(type_)) and mix.roll("operand.through_variable"):
            return self.values.leaf(type_, column(found), lambda: self._through_variable(found))
        if type_.is_scalar and "operand.undef" in mix.rates and self._may_pass_through(type_):
            if rng.percent(mix.rates["operand.undef"]):
                return self.values.leaf(type_, column(found), lambda: self._beside_undef(found))
        return found

    def _may_pass_through(self, scalar: Type) -> bool:
        whole, takes = types.vector(scalar, 2), self.mix.takes
        return takes(NAMED["CompositeInsert"], whole, scalar) and takes(
            NAMED["CompositeExtract"], scalar, whole
        )

    def _beside_undef(self, value: Expression) -> Id:
        builder, whole = self.builder, types.vector(value.type, self.rng.between(2, 4))
        n, undefined = self.rng.below(whole.count), builder.shared_constant(Op.Undef, whole)
        inserted = builder.emit(Op.CompositeInsert, whole, self.emit(value), undefined, n)
        return builder.emit(Op.CompositeExtract, value.type, inserted, n)

    def _spec_constant(self, type_: Type, value: Value) -> Expression:
        if type_.is_scalar:
            return Leaf(type_, types.bits_of(type_, value), "spec", self.values.number())
        parts = [
            (constant if n and self.rng.coin() else self._spec_constant)(*part)
            for n, part in enumerate(zip(type_.parts, value, strict=True))
        ]
        return Application("CompositeConstruct", type_, tuple(parts), is_global=True)

    def _through_variable(self, value: Expression) -> Id:
        variable = self.builder.local_variable(value.type)
        self.builder.do(Op.Store, variable, self.emit(value))
        return self.builder.emit(Op.Load, value.type, variable)

    def _earlier(self, type_: Type, must_know: bool) -> Expression | None:
        return self._one_of(self.scope.values[-_RECENT_VALUES:], type_, must_know)

    def _register(self, type_: Type, must_know: bool) -> Expression | None:
        return self._one_of(self.scope.registers, type_, must_know)

    def _one_of(self, values: Sequence[Expression], type_: Type, must_know: bool) -> Expression | None:
        alike = [value for value in values if value.type is type_ and (not must_know or is_known(value))]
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
        return self.checks >= self.mix.size or self.stage.is_full

    def write_statements(self, most: int = 3) -> None:
        for _ in range(self.rng.between(1, most)):
            if not self.stage.is_full:
                features, write = self.rng.choice(self.statements)
                with self.statement(features):
                    write(self)

    def write_statement(self, feature: str) -> None:
        """Of that kind, if the program has it."""
        write = next((write for features, write in self.statements if feature in features), None)
        if write and not self.stage.is_full:
            with self.statement((feature,)):
                write(self)

    @contextlib.contextmanager
    def statement(self, features: tuple[str, ...]) -> Iterator[None]:
        """After a `LeftOutError`, `writing` still says whose it is."""
        self.writing += [features] if features else []
        before = self.builder.length
        yield
        if features:
            self.writing.pop()
        if len(features) == 1 and self.builder.length > before:
            self.mix.use(*features)

    def hint(self, *controls: int) -> int:
        """A control mask that changes no result."""
        return self.rng.choice(controls) if self.mix.roll("control.hints") else 0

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
                scope.registers[n] = self.unknown(register.type, self.emit(values[0]))
                continue
            words = [
                word
                for value, edge in zip(values, target.edges, strict=True)
                for word in (self.emit(value), edge.label)
            ]
            scope.registers[n] = self.unknown(register.type, self.builder.emit(Op.Phi, register.type, *words))
