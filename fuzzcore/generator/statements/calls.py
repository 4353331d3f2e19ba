"""Functions, with values and pointers as parameters. One is written at its first call."""

from collections.abc import Sequence
from typing import NamedTuple

from fuzzcore.generator.expressions import Expression
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.places import Place, variable_place
from fuzzcore.generator.scope import Scope
from fuzzcore.generator.statements.branches import write_body
from fuzzcore.generator.statements.checks import check
from fuzzcore.generator.statements.registry import Write, prepared_statement
from fuzzcore.generator.types import VOID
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


@prepared_statement(share=22)
def call(g: Generation) -> Write:
    #: Those that assume nothing of their arguments.
    reusable: list[_Function] = []

    def write(g: Generation) -> None:
        rng, policy = g.rng, g.policy
        if g.scope.room <= 0:
            return
        is_plain_place = g.scope.contexts <= 2 * policy.invocations and g.scope.returns is None
        if reusable and is_plain_place and rng.coin():
            function = rng.choice(reusable)
            arguments = [g.emit(g.expression(type_)) for type_ in function.values]
        else:
            values = [g.expression(policy.any_type()) for _ in range(rng.between(0, 3))]
            arguments, is_reusable = [g.emit(value) for value in values], rng.coin()
            function = _write_function(g, values, is_reusable)
            if is_reusable:
                reusable.append(function)
        places = _variables_for(g, function)
        pointers = [g.memory.pointer(place) for place in places]
        result = g.builder.emit(Op.FunctionCall, function.result, function.id, *arguments, *pointers)
        if not function.result.is_void:
            g.scope.values.append(Expression(function.result, None, id_=result))
            check(g, g.scope.values[-1])
        for place in places:
            check(g, g.memory.loaded(g.memory.any_part(place)))

    return write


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
    builder, rng, policy, caller = g.builder, g.rng, g.policy, g.scope
    result, is_aliased = VOID if rng.percent(15) else policy.any_type(), rng.percent(15)
    pointees = (
        [policy.any_type()] * 2 if is_aliased else [policy.any_type() for _ in range(rng.between(0, 2))]
    )
    type_ids = [builder.type(value.type) for value in values]
    type_ids += [builder.pointer(StorageClass.Function, type_) for type_ in pointees]
    control = g.hint(FunctionControl.Inline, FunctionControl.DontInline)
    id_, parameters = builder.begin_function(result, type_ids, control)
    contexts = policy.invocations if is_reusable else caller.contexts
    g.scope = scope = Scope(result, g.first_number(), contexts, room=min(2, caller.room - 1))
    if is_reusable and caller.contexts > 2 * policy.invocations:
        scope.room = 0
    scope.places = g.global_places.copy()
    for value, parameter in zip(values, parameters, strict=False):
        given = Expression(value.type, None, id_=parameter) if is_reusable else value.copied(id_=parameter)
        (scope.registers if rng.percent(policy.phis) else scope.values).append(given)
    for type_, parameter in zip(pointees, parameters[len(values) :], strict=True):
        scope.places.append(variable_place(type_, StorageClass.Function, parameter))
        if is_aliased:
            builder.decorate(parameter, Decoration.Aliased)
    write_body(g, 4)
    if result.is_void:
        builder.do(Op.Return)
    else:
        builder.do(Op.ReturnValue, g.emit(g.expression(result)))
    builder.end_function()
    g.scope = caller
    return _Function(id_, result, [value.type for value in values], pointees, is_aliased)
