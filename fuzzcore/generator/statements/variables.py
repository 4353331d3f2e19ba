"""Locals, and memory that only one invocation uses."""

from fuzzcore.expressions import types
from fuzzcore.expressions.evaluation import column
from fuzzcore.expressions.features import variable_features
from fuzzcore.expressions.operations import NAMED
from fuzzcore.expressions.tree import Expression
from fuzzcore.generator.generation import Generation
from fuzzcore.generator.layouts import logical
from fuzzcore.generator.places import Place, variable_place
from fuzzcore.generator.statements.checks import check, check_expression
from fuzzcore.generator.statements.registry import Write, prepared_statement, statement
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

_MOST_LOCALS = 6
_UPDATES = {
    "int": ("IAdd", "IAdd", "ISub", "IMul", "BitwiseXor", "BitwiseOr", "BitwiseAnd", "SMax", "UMin"),
    "float": ("FAdd", "FSub", "FMul", "FMax"),
    "bool": ("LogicalAnd", "LogicalOr", "LogicalNotEqual"),
}


def declare_local(g: Generation, type_: Type | None = None) -> None:
    """As a register or as a variable."""
    scope, rng, type_ = g.scope, g.rng, type_ or g.mix.any_type()
    if rng.percent(g.mix.rates.get("control.phi", 0)):
        scope.registers.append(g.values.kept(g.trees.constant(type_) if rng.coin() else g.expression(type_)))
    elif rng.percent(25):
        scope.places.append(g.local_place(type_, g.emit(g.initializer(type_))))
    else:
        place = g.local_place(type_)
        g.memory.store(place, g.emit(g.expression(type_)))
        scope.places.append(place)


def _updated(g: Generation, old: Expression) -> Expression:
    """Often of the old value, so that each trip of a loop and each arm of a branch leaves a trace."""
    type_, other = old.type, g.expression(old.type)
    if not type_.is_scalar_or_vector:
        signature = NAMED["CompositeInsert"].shape(g.mix.types, type_)
        assert signature
        part = g.expression(signature.operands[0])
        return g.trees.apply("CompositeInsert", type_, part, old, literals=signature.literals) or other
    names = _UPDATES["int" if type_.scalar.is_int else "float" if type_.has_floats else "bool"]
    operands = (old, other) if g.rng.percent(70) else (other, old)
    return g.trees.apply(g.rng.choice(names), type_, *operands) or other


def store_into(g: Generation, place: Place) -> None:
    part = g.memory.any_part(place)
    value = _updated(g, g.memory.loaded(part)) if g.rng.coin() else g.expression(logical(part.type))
    g.memory.store(part, g.emit(value))


def assign(g: Generation) -> None:
    scope, rng = g.scope, g.rng
    count = len(scope.places) + len(scope.registers)
    if not count or (count < _MOST_LOCALS and rng.percent(15)):
        declare_local(g)
    elif (n := rng.below(count)) < len(scope.registers):
        old = scope.registers[n]
        kin = [register for register in scope.registers if register.type is old.type]
        value = (
            rng.choice(kin)
            if rng.percent(15)
            else _updated(g, old)
            if rng.percent(60)
            else g.expression(old.type)
        )
        scope.registers[n] = g.values.kept(value)
    else:
        store_into(g, scope.places[n - len(scope.registers)])


def check_local(g: Generation) -> None:
    scope = g.scope
    count = len(scope.places) + len(scope.registers)
    if not count:
        check_expression(g)
    elif (n := g.rng.below(count)) < len(scope.registers):
        check(g, scope.registers[n])
    else:
        check(g, g.memory.loaded(g.memory.any_part(scope.places[n - len(scope.registers)])))


@statement("statement.local")
def use_local(g: Generation) -> None:
    g.rng.choice((assign, assign, check_local))(g)


@statement("memory.copy")
def copy_memory(g: Generation) -> None:
    """From one place to another of its type, which may be a new variable."""
    scope, memory, rng = g.scope, g.memory, g.rng
    if not scope.places + g.tables:
        declare_local(g)
        return
    origin = rng.choice(scope.places + g.tables)
    source = memory.any_part(origin)
    type_ = logical(source.type)
    others = [place for place in scope.places if memory.holds(place.type, type_)]
    whole = rng.choice(others) if others and rng.coin() else g.local_place(type_)
    target = memory.part(whole, type_)
    is_physical = StorageClass.PhysicalStorageBuffer in (source.storage, target.storage)
    are_apart = source.storage != target.storage or whole not in others
    if source.type is target.type and are_apart and not is_physical:
        g.builder.do(Op.CopyMemory, memory.pointer(target), memory.pointer(source))
    else:
        memory.store(target, memory.load(source))
    if whole not in others and len(scope.places) < _MOST_LOCALS:
        scope.places.append(whole)
    if rng.coin() and origin.values is None:
        store_into(g, origin)
    check(g, memory.loaded(memory.any_part(whole)))


@prepared_statement("memory.private")
def use_private(g: Generation) -> Write:
    places = []
    for _ in range(g.rng.between(1, 3)):
        type_, is_initialised = g.mix.any_type(), g.rng.coin()
        initializer = [g.emit(g.initializer(type_))] if is_initialised else []
        id_ = g.builder.own_variable(StorageClass.Private, type_, *initializer)
        places.append(variable_place(type_, StorageClass.Private, id_))
        if not is_initialised:
            g.memory.store(places[-1], g.emit(g.expression(type_)))
    return sharing(g, places)


def sharing(g: Generation, places: list[Place]) -> Write:
    """Lets every function use these places. Gives a statement that stores to one, or checks one."""
    g.global_places += places
    g.scope.places += places

    def write(g: Generation) -> None:
        if not places:
            return
        if g.rng.percent(60):
            store_into(g, g.rng.choice(places))
        else:
            check(g, g.memory.loaded(g.memory.any_part(g.rng.choice(places))))

    return write


@prepared_statement("memory.table")
def use_table(g: Generation) -> Write:
    """Loads parts of nested inputs, and of arrays of constants."""
    for _ in range(g.rng.between(1, 3)):
        type_ = g.mix.any_type()
        type_ = (
            types.array(type_, g.rng.between(2, 4))
            if type_.size <= 4 and g.mix.allows("type.array")
            else type_
        )
        table = g.inputs.table(type_) if g.rng.percent(75) else None
        if table is None:
            value = g.trees.constant(type_)
            id_ = g.builder.own_variable(StorageClass.Private, type_, g.emit(value))
            table = variable_place(type_, StorageClass.Private, id_)._replace(values=column(value))
        g.tables.append(table)

    def write(g: Generation) -> None:
        table = g.rng.choice(g.tables)
        if _can_copy(g, table.type) and g.mix.roll("memory.table_copy"):
            copy = g.local_place(logical(table.type))._replace(values=table.values)
            g.memory.store(copy, _loaded_whole(g, table))
            table = copy
            if not copy.type.is_struct and g.mix.allows("memory.dynamic_index"):
                # Otherwise an optimiser splits the copy into scalars, and has no array left to propagate.
                check(g, g.memory.loaded(g.memory.any_part(g.memory.any_component(copy))))
        check(g, g.memory.loaded(g.memory.any_part(table)))

    return write


def _can_copy(g: Generation, type_: Type) -> bool:
    plain = logical(type_)
    return type_.is_composite and g.mix.allows(*variable_features(plain)) and _can_build(g, plain)


def _can_build(g: Generation, type_: Type) -> bool:
    return type_.is_scalar_or_vector or (
        g.mix.takes(NAMED["CompositeConstruct"], type_, *type_.parts)
        and all(_can_build(g, part) for part in type_.parts)
    )


def _loaded_whole(g: Generation, table: Place) -> Id:
    """In one of the ways in which a front end takes a value out of its layout."""
    builder, mix, plain = g.builder, g.mix, logical(table.type)
    if plain.is_scalar_or_vector or (g.memory.holds(table.type, plain) and g.rng.percent(25)):
        return g.memory.load(table)
    parts = [_loaded_whole(g, g.memory.component(table, n, may_vary=False)) for n in range(table.type.count)]
    if not (g.rng.percent(35) and all(mix.takes(NAMED["CompositeInsert"], plain, p) for p in plain.parts)):
        return builder.emit(Op.CompositeConstruct, plain, *parts)
    whole = g.emit(g.trees.constant(plain))
    for n, part in enumerate(parts):
        whole = builder.emit(Op.CompositeInsert, plain, part, whole, n)
    return whole
