"""Every operation at every width, with edge values in each form of operand: the expressions of a survey."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from fuzzcore.expressions import types
from fuzzcore.expressions.drawing import application, may_relax, may_specialise, wanted_part
from fuzzcore.expressions.features import features_of
from fuzzcore.expressions.numbers import Numbers, edges
from fuzzcore.expressions.operations import Fact, Operation
from fuzzcore.expressions.signatures import Signature, TypeChoices
from fuzzcore.expressions.tree import Application, Column, Expression, Leaf, constant
from fuzzcore.expressions.trust import Trust, trust_in, trust_on
from fuzzcore.expressions.types import FLOAT, INT, UINT, Bits, bits_of, filled, value_of
from fuzzcore.interpreter.values import Value
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Decoration
from fuzzcore.spirv.types import Type

#: A value for each operand.
Row = tuple[Value, ...]
#: The lengths of columns: for the edges of one operand, and for each pair of two operands' edges.
SHORT, LONG = 32, 256
#: How many of the first edges are tried as constants.
_CONSTANT_EDGES = 6
#: The features of types that are allowed together, and unusual.
ODD_TYPES = ("operand.odd_width", "operand.mixed_signs", "operand.other_sign")
_DRAWN_ROWS, _DRAWN_SIGNATURES = 8, 6
_AGGREGATES = (types.array(UINT, 3), types.struct((INT, FLOAT)), types.struct((types.array(INT, 2), UINT)))
_MATRIX_SHAPES = ((2, 2), (3, 4))


class Typed(NamedTuple):
    """An operation with the types of its operands."""

    operation: Operation
    signature: Signature

    @property
    def features(self) -> tuple[str, ...]:
        return features_of(self.operation, self.signature.result, self.signature.operands)

    @property
    def signs(self) -> str:
        """The feature that its types are, or ""."""
        return next((name for name in ODD_TYPES if name in self.features), "")

    @property
    def is_scalar(self) -> bool:
        return all(type_.is_scalar for type_ in self.signature.operands)

    def on(self, *operands: Expression) -> Application:
        return application(self.operation, self.signature, operands)

    def on_constants(self, row: Row) -> Application:
        return self.on(*map(constant, self.signature.operands, row))


@functools.cache
def typings_of(operation: Operation, version: int) -> list[Typed]:
    """One for each kind of result, of first operand and of signs, with scalars and vectors of four."""
    choices = TypeChoices(Rng(operation.opcode), types.INT_WIDTHS, types.FLOAT_WIDTHS, version)
    choices.counts, choices.floats, choices.aggregates = (4,), 50, list(_AGGREGATES)
    results = [t for t in operation.results if t.count in (0, 4) and not t.is_matrix]
    results += [t for t in operation.results if t.is_matrix and (t.count, t.element.count) in _MATRIX_SHAPES]
    results = (results or list(operation.results)) + list(filter(operation.gives, _AGGREGATES))
    found: dict[object, Typed] = {}
    for result, n in itertools.product(results, range(4 * _DRAWN_SIGNATURES)):
        choices.preferred_ints, choices.preferred_floats = (
            [types.INT_WIDTHS[n % 4]],
            [types.FLOAT_WIDTHS[n % 3]],
        )
        choices.mixed_signs = 0 if n < 2 * _DRAWN_SIGNATURES else 100
        if signature := operation.shape(choices, result):
            typed, first = Typed(operation, signature), signature.operands[0]
            # Where the operation has no sign, each of the two is as natural as the other.
            sign = result.scalar.signed and not operation.facts & {Fact.MOVES, Fact.GLUE}
            key = (
                types.width_name(result),
                result.size,
                sign,
                typed.features[0],
                first.is_scalar,
                signature.member,
            )
            found.setdefault((*key, typed.signs), typed)
    return list(found.values())


def _of_components(typed: Typed) -> Typed | None:
    """The same on scalars, if it works on vectors one component at a time."""
    result, operands = typed.signature.result, typed.signature.operands
    shapes = {type_.count * type_.is_vector for type_ in (*(result.members or (result,)), *operands)}
    if len(shapes) > 1 or 0 in shapes or typed.operation.facts & {Fact.ACROSS_COMPONENTS, Fact.ONLY_A_ROOT}:
        return None
    one = types.struct([member.scalar for member in result.members]) if result.members else result.scalar
    return typed._replace(
        signature=typed.signature._replace(result=one, operands=tuple(t.scalar for t in operands))
    )


@functools.lru_cache(4096)
def _rows(typed: Typed, count: int) -> list[Row | None]:
    """Each combination of the first `count` edges, and a few drawn rows. None stands for an undefined one."""
    operation, signature = typed
    numbers, rows = Numbers(Rng(operation.opcode), {"values.small": 50, "values.random": 50}), list[Row]()
    if typed.is_scalar:
        most = count if len(signature.operands) < 3 else min(count, 6 if len(signature.operands) == 3 else 4)
        rows += itertools.product(*(edges(type_)[:most] for type_ in signature.operands))
    for _ in range(_DRAWN_ROWS if len(rows) < LONG else 0):
        numbers.forget_pivots()
        draws = [
            functools.partial(
                lambda d, t: d.draw(numbers, t, signature) if d else numbers.rng.choice(edges(t)), domain
            )
            for domain in operation.domains_for(signature)
        ]
        rows.append(tuple(map(filled, signature.operands, draws)))
    node = typed.on(*(Leaf(type_, None, "varying") for type_ in signature.operands))
    if trust_on(node, list(zip(*rows, strict=True))) >= Trust.BOUNDED:
        return list(rows)
    return [row if trust_on(node, [[x] for x in row]) >= Trust.BOUNDED else None for row in rows]


def _defined_rows(typed: Typed, count: int = _CONSTANT_EDGES) -> list[Row]:
    """For a vector: those of its components, so many to a row."""
    scalar, size = _of_components(typed), typed.signature.operands[0].count
    rows = list(filter(None, _rows(scalar or typed, count)))
    if not (scalar and rows):
        return rows
    rows += rows[:1] * (-len(rows) % size)
    return [tuple(zip(*rows[start : start + size], strict=True)) for start in range(0, len(rows), size)]


def _spread(rows: Sequence[Row], count: int) -> list[Row]:
    """From the middle of each of that many parts, where the edges are neither 0 nor 1."""
    return (
        list(dict.fromkeys(rows[(2 * n + 1) * len(rows) // (2 * count)] for n in range(count)))
        if rows
        else []
    )


def _varying(type_: Type, values: Sequence[Value]) -> Leaf:
    length = SHORT if len(values) <= SHORT else LONG
    bits = [bits_of(type_, value) for value in values]
    return _shared_leaf(type_, tuple(itertools.islice(itertools.cycle(bits), length)))


@functools.lru_cache(1024)
def _shared_leaf(type_: Type, bits: tuple[Bits, ...]) -> Leaf:
    """Equal columns are one input, which is loaded once."""
    values = {each: value_of(type_, each) for each in bits}
    return Leaf(type_, None, "varying", column=Column([values[each] for each in bits]))


def _on_columns(typed: Typed, rows: Sequence[Row]) -> Application:
    return typed.on(*map(_varying, typed.signature.operands, zip(*rows, strict=True)))


# The forms. Each gives the expressions for one typed operation.


def one_of_constants(typed: Typed) -> Iterator[Application]:
    yield from map(typed.on_constants, _defined_rows(typed)[-1:])


def constants(typed: Typed) -> Iterator[Application]:
    """Vectors hold every pair of the first edges, four to an instruction. Scalars have a few."""
    rows = _defined_rows(typed)
    is_whole = _of_components(typed) or len(typed.signature.operands) == 1 == typed.is_scalar
    yield from map(typed.on_constants, rows if is_whole and len(rows) <= 12 else _spread(rows, 2))


def edge_pairs(typed: Typed) -> Iterator[Application]:
    """An undefined row gives way to another, so that the rest keep their places and share their columns."""
    if _of_components(typed) and (typed.signs or typed.signature.operands[0].scalar.width not in (0, 32)):
        return  # Vectors take the longest to compile, and most compilers make scalars of them at once.
    rows = _rows(typed, 16) if typed.is_scalar else _defined_rows(typed)[:SHORT]
    if usual := next(filter(None, rows), None):
        yield _on_columns(typed, [row or usual for row in rows])


def uniforms(typed: Typed) -> Iterator[Application]:
    """A compiler may have other code for these than for values that differ by invocation."""
    rows = _defined_rows(typed) if typed.is_scalar else []
    for row in rows[:_CONSTANT_EDGES] if len(typed.signature.operands) == 1 else _spread(rows, 2):
        pairs = zip(typed.signature.operands, row, strict=True)
        yield typed.on(*(Leaf(type_, bits_of(type_, x), "uniform") for type_, x in pairs))


def one_constant(typed: Typed, count: int = 4) -> Iterator[Application]:
    """Each of the first edges, on each side of a column of the others."""
    operands = typed.signature.operands
    rows = list(filter(None, _rows(typed, 16))) if typed.is_scalar and len(operands) == 2 else []
    for n in range(2) if rows else ():
        for edge in edges(operands[n])[: min(count, 3) if operands[n].is_float else count]:
            if others := [row[1 - n] for row in rows if row[n] == edge][:SHORT]:
                pair = [constant(operands[n], edge), _varying(operands[1 - n], others)]
                yield typed.on(*pair[:: -1 if n else 1])


def identities(typed: Typed) -> Iterator[Application]:
    """With 0, 1 and -1, by which an operation is most often folded away."""
    return one_constant(typed, 3)


def nulls(typed: Typed) -> Iterator[Application]:
    """Each operand in turn."""
    for row in _spread(_defined_rows(typed), 1):
        plain = typed.on_constants(row).operands
        for n, type_ in enumerate(typed.signature.operands):
            null = Leaf(type_, types.nested(type_, itertools.repeat(0)), "null")
            yield typed.on(*plain[:n], null, *plain[n + 1 :])


def null_components(typed: Typed) -> Iterator[Application]:
    """The first that keeps it defined."""
    for row in _spread(_defined_rows(typed), 1):
        plain = typed.on_constants(row).operands
        for n, (type_, value) in enumerate(zip(typed.signature.operands, row, strict=True)):
            if type_.is_composite:
                null = Leaf(type_.parts[0], types.nested(type_.parts[0], itertools.repeat(0)), "null")
                parts = (null, *map(constant, type_.parts[1:], value[1:]))
                node = typed.on(
                    *plain[:n],
                    Application("CompositeConstruct", type_, parts, is_global=True),
                    *plain[n + 1 :],
                )
                if trust_in(node) >= Trust.BOUNDED:
                    yield node
                    return


def _specialised(node: Expression) -> Expression:
    assert isinstance(node, Leaf)
    if node.type.is_scalar:
        return node._replace(source="spec")
    parts = (_specialised(Leaf(*part, "constant")) for part in zip(node.type.parts, node.bits, strict=True))
    return Application("CompositeConstruct", node.type, tuple(parts), is_global=True)


def spec_constants(typed: Typed) -> Iterator[Application]:
    for node in one_of_constants(typed) if typed.is_scalar else ():
        yield node._replace(operands=tuple(map(_specialised, node.operands)))


def spec_operations(typed: Typed, version: int) -> Iterator[Application]:
    rows = _defined_rows(typed)
    nodes = constants(typed) if typed.is_scalar or _of_components(typed) else map(typed.on_constants, rows)
    for node in nodes:
        if may_specialise(node, version):
            yield node._replace(operands=(_specialised(node.operands[0]), *node.operands[1:]), is_global=True)


def decorated(decorations: Sequence[int], fact: Fact) -> Callable[[Typed], Iterator[Application]]:
    def form(typed: Typed) -> Iterator[Application]:
        for decoration in decorations if typed.is_scalar and fact in typed.operation.facts else ():
            nodes = (
                typed.on_constants(row)._replace(decorations=(decoration,)) for row in _defined_rows(typed)
            )
            rows = [
                tuple(value_of(leaf.type, leaf.bits) for leaf in node.operands if isinstance(leaf, Leaf))
                for node in nodes
                if (decoration != Decoration.RelaxedPrecision or may_relax(node))
                and trust_in(node) >= Trust.BOUNDED
            ]
            if rows:
                yield _on_columns(typed, rows[:SHORT])._replace(decorations=(decoration,))

    return form


def checked(typed: Typed, nodes: Iterator[Application]) -> list[Expression]:
    """Those that are well defined, each as the value to check."""
    return [wanted_part(node, typed.signature) for node in nodes if trust_in(node) >= Trust.BOUNDED]
