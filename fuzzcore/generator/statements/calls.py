"""Functions, with values and pointers as parameters. One is written at its first call."""

from collections.abc import Sequence
from typing import NamedTuple

from fuzzcore.expressions import types
from fuzzcore.expressions.evaluation import column
from fuzzcore.expressions.tree import Expression
from fuzzcore.expressions.types import VOID
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.places import Place, variable_place
from fuzzcore.generator.scope import Scope
from fuzzcore.generator.statements.branches import write_body, write_returns
from fuzzcore.generator.statements.checks import check
from fuzzcore.generator.statements.registry import Write, prepared_statement, statement
from fuzzcore.spirv.enums import Decoration, FunctionControl, Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type


class _Function(NamedTuple):
    id: Id
    result: Type
    values: Sequence[Type]
    pointees: Sequence[Type]
    #: Whether its pointers may be the same.
    is_aliased: bool


@prepared_statement("statement.call")
def call(g: Generation) -> Write:
    #: Those that assume nothing of their arguments.
    reusable: list[_Function] = []

    def write(g: Generation) -> None:
        rng, mix = g.rng, g.mix
        if g.scope.room <= 0:
            return
        is_plain_place = g.scope.rows <= 2 * mix.invocations and g.scope.returns is None
        if reusable and is_plain_place and rng.coin():
            function = rng.choice(reusable)
            arguments = [g.emit(g.expression(type_)) for type_ in function.values]
        else:
            values = [g.expression(mix.any_type()) for _ in range(rng.between(0, 3))]
            arguments, is_reusable = [g.emit(value) for value in values], rng.coin()
            function = _write_function(g, values, is_reusable)
            if is_reusable:
                reusable.append(function)
        places = _variables_for(g, function)
        pointers = [g.memory.pointer(place) for place in places]
        result = g.builder.emit(Op.FunctionCall, function.result, function.id, *arguments, *pointers)
        if not function.result.is_void:
            g.scope.values.append(g.unknown(function.result, result))
            check(g, g.scope.values[-1])
        for place in places:
            check(g, g.memory.loaded(g.memory.any_part(place)))

    return write


@statement("interface.entry_points")
def add_entry_point(g: Generation) -> None:
    """It shares the first one's variables, and may call its functions."""
    if g.scope.room > 0 and not g.builder.other_entries:
        caller, (id_, _) = g.scope, g.builder.begin_function(VOID, ())
        g.builder.other_entries.append(id_)
        g.scope = Scope(None, g.first_number(), g.mix.invocations, places=g.global_places.copy(), room=1)
        write_body(g)
        g.builder.do(Op.Return)
        g.builder.end_function()
        g.scope = caller
        g.mix.use("interface.entry_points")


def _variables_for(g: Generation, function: _Function) -> list[Place]:
    """The caller's own, or copies as glslang makes them."""
    places: list[Place] = []
    for type_ in function.pointees:
        own = [p for p in g.scope.places if p.type is type_ and p.storage == StorageClass.Function]
        # A parameter may be another's alias already.
        own = [place for place in own if place not in places and g.scope.returns is None]
        if function.is_aliased and places and g.rng.percent(70):
            places.append(places[0])
        elif own and g.rng.coin():
            places.append(g.rng.choice(own))
        else:
            places.append(g.local_place(type_))
            g.memory.store(places[-1], g.emit(g.expression(type_)))
    return places


def _write_function(g: Generation, values: Sequence[Expression], is_reusable: bool) -> _Function:
    builder, rng, mix, caller = g.builder, g.rng, g.mix, g.scope
    result, is_aliased = VOID if rng.percent(15) else mix.any_type(), rng.percent(15)
    pointees = [mix.any_type()] * 2 if is_aliased else [mix.any_type() for _ in range(rng.between(0, 2))]
    taken = [*(value.type for value in values), *(types.pointer(StorageClass.Function, t) for t in pointees)]
    control = g.hint(FunctionControl.Inline, FunctionControl.DontInline)
    id_, parameters = builder.begin_function(result, taken, control)
    rows = mix.invocations if is_reusable else caller.rows
    g.scope = scope = Scope(result, g.first_number(), rows, room=min(2, caller.room - 1))
    if is_reusable and caller.rows > 2 * mix.invocations:
        scope.room = 0
    scope.places = g.global_places.copy()
    for value, parameter in zip(values, parameters, strict=False):
        given = g.values.leaf(value.type, None if is_reusable else column(value), parameter)
        (scope.registers if rng.percent(mix.rates.get("control.phi", 0)) else scope.values).append(given)
    for type_, parameter in zip(pointees, parameters[len(values) :], strict=True):
        scope.places.append(variable_place(type_, StorageClass.Function, parameter))
        if is_aliased:
            builder.decorate(parameter, Decoration.Aliased)
    write_body(g, 4)
    write_returns(g)
    builder.end_function()
    g.scope = caller
    return _Function(id_, result, [value.type for value in values], pointees, is_aliased)
