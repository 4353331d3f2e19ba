"""Instructions that only move values."""

from fuzzcore.analysis.undefined_results import UNDEFINED_COMPONENT
from fuzzcore.interpreter.pointers import part_at, with_part
from fuzzcore.interpreter.site import PURE, Meaning, Site, means
from fuzzcore.interpreter.values import Cause, Unknown, Value, is_same, joined, tainted, typical
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.opcodes import REPLICATING


@means(PURE, Op.CopyObject, Op.CopyLogical)
def copy(site: Site) -> Meaning:
    return lambda value: value


@means(PURE, Op.Undef)
def undef(site: Site) -> Meaning:
    value = site.program.filled(site.type, site.doubt(Cause.UNDEFINED, "an undefined value"))
    return lambda: value


@means(PURE, Op.CompositeConstruct, Op.ConstantComposite, Op.SpecConstantComposite)
def construct(site: Site) -> Meaning:
    if not site.type.is_vector or site.type.count == len(site.arguments):
        return lambda *parts: parts
    return lambda *parts: tuple(s for part in parts for s in (part if part.__class__ is tuple else (part,)))


@means(PURE, *REPLICATING.values())
def replicate(site: Site) -> Meaning:
    count = site.type.count or site.refuse("a replicated value of this type")
    return lambda part: (part,) * count


@means(PURE, Op.CompositeExtract)
def extract(site: Site) -> Meaning:
    path = site.instruction.indices
    return lambda composite: part_at(composite, path)


@means(PURE, Op.CompositeInsert)
def insert(site: Site) -> Meaning:
    path = site.instruction.indices
    return lambda part, composite: with_part(composite, path, part)


@means(PURE, Op.VectorShuffle)
def shuffle(site: Site) -> Meaning:
    picks = [-1 if n == UNDEFINED_COMPONENT else n for n in site.instruction.operands[2:]]
    nothing = site.program.filled(site.type.scalar, site.doubt(Cause.UNDEFINED, "a component left undefined"))

    def compute(a: Value, b: Value) -> Value:
        both = (*a, *b, nothing)
        return tuple([both[n] for n in picks])

    return compute


@means(PURE, Op.VectorExtractDynamic, Op.VectorInsertDynamic)
def dynamic_component(site: Site) -> Meaning:
    def compute(vector: Value, *rest: Value) -> Value:
        n = site.settled(rest[-1], "an index")
        if n >= len(vector):
            site.misbehave(f"index {n} is out of bounds for {len(vector)} components")
        return with_part(vector, (n,), rest[0]) if len(rest) == 2 else vector[n]

    return compute


@means(PURE, Op.Transpose)
def transpose(site: Site) -> Meaning:
    return lambda matrix: tuple(zip(*matrix, strict=True))


def select(condition: Value, a: Value, b: Value) -> Value:
    if condition.__class__ is not Unknown:
        return a if condition else b
    if a.__class__ is tuple:
        return tuple(select(condition, x, y) for x, y in zip(a, b, strict=True))
    options = (a, b) if condition.typical else (b, a)
    if is_same(a, b):
        return a
    if condition.doubt.cause == Cause.VARIES:
        return joined(options, condition.doubt)
    return tainted(options[0], condition.doubt)


@means(PURE, Op.Select)
def selection(site: Site) -> Meaning:
    if site.type.is_pointer:
        return lambda condition, a, b: a if typical(site.settled(condition, "a pointer")) else b
    return site.each(select) if site.operand_type(0).is_vector else select
