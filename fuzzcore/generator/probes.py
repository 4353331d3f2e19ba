"""The small, fixed programs of a survey. Each stage tries new features beside those that work."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from fuzzcore.expressions import types
from fuzzcore.expressions.evaluation import column
from fuzzcore.expressions.features import BY_DECORATION, type_features
from fuzzcore.expressions.operations import OPERATIONS, Fact, Operation
from fuzzcore.expressions.tree import Application, Expression, applications, constant, leaves
from fuzzcore.generator import enumerating as forms
from fuzzcore.generator.enumerating import Typed
from fuzzcore.generator.features import ALTERNATIVES, FEATURES, matching, with_needs
from fuzzcore.generator.filtering import shows
from fuzzcore.generator.mix import Mix
from fuzzcore.generator.policy import Policy
from fuzzcore.generator.program import generate, table_of
from fuzzcore.generator.resources import Generated, Slot
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Decoration

#: What the plainest program has: one invocation stores a constant. They stand or fall together.
BASE = (
    *("stage.compute", "invocations.one", "size.12", "depth.1", "theme.integers"),
    *("type.i32", "operand.constant", "results.storage_buffer"),
)
#: The families that take a result to its slot. They go first, so that no other is blamed for them.
_PLUMBING = ("resize", "select", "conversion", "composite", "shift")
_OPERATIONS_IN_A_STAGE = 24
_SEEDS = 30


class Entry(NamedTuple):
    """One expression of a table."""

    expression: Expression
    #: The feature that it is about, and others that it is the first to try.
    subject: str
    also: tuple[str, ...] = ()
    #: Those that have to work already.
    needs: tuple[str, ...] = ()

    @property
    def rows(self) -> int:
        return max(len(column(leaf) or ()) for leaf in leaves(self.expression))


class Table(NamedTuple):
    """A stage that checks many expressions to a compile."""

    #: Takes the minor version of SPIR-V.
    entries: Callable[[int], list[Entry]]
    #: What its operands are, such as "constants".
    words: str
    #: The feature that all its entries share. It is blamed, and not their operations, if many of those fail.
    form: str = ""


def _storage(version: int) -> list[Entry]:
    return [
        Entry(constant(types.integer(width, False), 7), f"storage.buffer.{width}", needs=(f"type.i{width}",))
        for width in (8, 16)
        if version >= 3
    ]


def _needs(expression: Expression) -> Iterator[str]:
    for node in applications(expression):
        yield from (name for operand in (node, *node.operands) for name in type_features(operand.type))
    if any(leaf.source == "varying" for leaf in leaves(expression)):
        yield from ("operand.varying", "invocations.many", "workgroups.several")
    yield from (f"operand.{leaf.source}" for leaf in leaves(expression) if leaf.source == "uniform")


def _operations(
    operations: Sequence[Operation],
    make: Callable[[Typed], Iterator[Application]] | None,
    signs: str,
    form: tuple[str, ...],
    version: int,
) -> list[Entry]:
    found = []
    for typed in (typed for operation in operations for typed in forms.typings_of(operation, version)):
        subject, *others = typed.features
        if typed.signs == signs and FEATURES[subject].version <= version:
            nodes = make(typed) if make else forms.spec_operations(typed, version)
            for expression in forms.checked(typed, nodes):
                needs = {*others, *_needs(expression)} - {
                    *form,
                    *["type.struct"] * (Fact.TWO_RESULTS in typed.operation.facts),
                }
                own = subject if make else f"spec.{typed.operation.name}"
                found.append(Entry(expression, own, form, tuple(sorted(needs | {subject} - {own}))))
    return found


def _tables(
    words: str, make: Callable[[Typed], Iterator[Application]] | None, *form: str, fact: Fact | None = None
) -> Iterator[Table]:
    """`form` has the features of its operands. The first is the one that may be blamed."""
    signs = form[0] if form and form[0] in forms.ODD_TYPES else ""
    chosen = [o for o in OPERATIONS if fact is None or fact in o.facts]
    first, rest = ([o for o in chosen if (o.family in _PLUMBING) == is_first] for is_first in (True, False))
    parts = (
        [rest]
        if form
        else [rest[n : n + _OPERATIONS_IN_A_STAGE] for n in range(0, len(rest), _OPERATIONS_IN_A_STAGE)]
    )
    for operations in [first + rest] if form else (first, *parts):
        yield Table(
            functools.partial(_operations, operations, make, signs, form), words, next(iter(form), "")
        )


def _stages() -> Iterator[Table | tuple[str, ...]]:
    """A tuple names features that each get a small program of their own. The empty one has whole programs."""
    yield matching("spirv.*")
    yield matching("type.*")
    yield Table(_storage, "a store of it")
    yield from _tables("one set of constants", forms.one_of_constants)
    yield ("inputs.uniform_buffer", "inputs.storage_buffer", "inputs.push_constant", "operand.uniform")
    yield (
        "invocations.few",
        "operand.varying",
        "results.texel_buffer",
        "invocations.many",
        "workgroups.several",
    )
    yield from _tables("constants", forms.constants)
    yield from _tables("loaded values", forms.edge_pairs)
    yield from _tables("a loaded value and a constant", forms.one_constant)
    yield from _tables("uniform values", forms.uniforms)
    for signs, words in (
        ("operand.other_sign", "of the other sign"),
        ("operand.mixed_signs", "of mixed signs"),
        ("operand.odd_width", "with a count of another width"),
    ):
        yield from _tables(f"constants {words}", forms.constants, signs)
        yield from _tables(f"loaded values {words}", forms.edge_pairs, signs)
        yield from _tables(f"a loaded value and a constant {words}", forms.identities, signs)
    yield from _tables("a null", forms.nulls, "operand.null")
    yield from _tables("a constant with a null in it", forms.null_components, "operand.null_component")
    yield from _tables("specialisation constants", forms.spec_constants, "operand.specialisation")
    yield from _tables(
        "constants in OpSpecConstantOp",
        None,
        "operand.spec_operation",
        "operand.specialisation",
        fact=Fact.ON_SPEC_CONSTANTS,
    )
    for decorations, fact in (
        ((Decoration.NoContraction,), Fact.ROUNDS),
        ((Decoration.RelaxedPrecision,), Fact.MAY_BE_RELAXED),
        ((Decoration.NoSignedWrap, Decoration.NoUnsignedWrap), Fact.MAY_PROMISE_NO_WRAP),
    ):
        form = BY_DECORATION[decorations[0]]
        yield from _tables(f"loaded values, with {form}", forms.decorated(decorations, fact), form, fact=fact)
    yield ("layout.std430", "layout.matrix", "statement.local", "memory.aggregate")
    # A feature that changes statements comes after them, and the stages that need no statement come first.
    late = ("control.phi", "control.hints", "memory.dynamic_index", "memory.odd_index", "layout.nested")
    last = (
        "memory.copy_logical",
        "memory.pointer_phi",
        "decoration.relaxed_variable",
        *matching("subgroup.lanes.*"),
    )
    names = sorted(FEATURES, key=lambda name: (name in late) + 2 * (name in last))
    rest = (name for name in names if FEATURES[name].group not in ("op", "spec"))
    yield from (tuple(group) for _, group in itertools.groupby(rest, lambda name: FEATURES[name].group))
    yield (*matching("op.*"), *matching("spec.*"))
    yield ()


STAGES = tuple(_stages())
#: What a program needs in order to show a feature that only changes how other things are written.
_SHOWN_BY = {
    "inputs": ("operand.uniform",),
    "storage": ("operand.uniform",),
    "layout": ("operand.uniform",),
    "operand.uniform": ("inputs.uniform_buffer", "inputs.storage_buffer", "inputs.push_constant"),
    "operand.replicated": ("operand.constant", "invocations.one"),
    "operand.varying": ("invocations.few",),
    "invocations.many": ("operand.varying",),
    "workgroups": ("invocations.many",),
    "results.texel_buffer": ("invocations.few",),
    "results.widened": ("type.i64",),
    "control": ("statement.branch", "statement.local"),
    "control.fall_through": ("statement.local",),
    "debug": ("statement.local", "statement.branch", "statement.call"),
    "memory.pointer_phi": ("control.phi",),
    "interface": ("stage.fragment", "operand.varying"),
    "interface.entry_points": ("memory.private",),
    "control.odd_selector": ("statement.switch", "type.i64", "type.i16"),
    "memory.dynamic_index": ("memory.table", "type.vector"),
    "memory.aggregate": ("statement.local", "type.array", "type.struct"),
    "memory.table_copy": ("type.array",),
    "memory.empty_chain": ("memory.table", "type.array"),
    "memory.odd_index": ("memory.table", "type.i64", "type.i16"),
    "memory.copy_logical": ("memory.table", "type.struct", "layout.nested"),
    "layout.matrix": ("operand.uniform", "type.matrix"),
    "layout.nested": ("operand.uniform", "memory.table", "type.array", "type.struct"),
}


def newest_version(working: Collection[str]) -> int:
    """Up to 1.5, after which nothing that a table uses has changed."""
    versions = [int(name[8:]) for name in working if name.startswith("spirv.")]
    return max((version for version in versions if version <= 5), default=max(versions, default=0))


def _policy(names: Collection[str]) -> Policy:
    return Policy({name: FEATURES[name].weight or 100 for name in names})


def table_program(
    entries: Sequence[Entry], working: Collection[str]
) -> tuple[Generated, dict[int, list[Slot]]]:
    """With the slots of each entry that could be written. Their columns have to be of one length."""
    rows, tried = entries[0].rows, {name for entry in entries for name in (entry.subject, *entry.also)}
    plain = {
        name for name in working if not name.startswith(("layout.gaps", "results.widened", "layout.scalar"))
    }
    wanted = [
        *BASE[:1],
        f"spirv.1.{newest_version(working)}",
        "invocations.many" if rows > 1 else "invocations.one",
    ]
    wanted += ["results.texel_buffer"] * (rows > 1 and "results.texel_buffer" in working)
    mix = Mix(_policy(plain | tried), Rng(0), [*wanted, "size.12"])
    mix.invocations, mix.groups = rows, 2 if rows == forms.LONG else 1
    return table_of([entry.expression for entry in entries], mix)


def _programs_on(type_feature: str, working: Collection[str]) -> Iterator[Generated]:
    """Each has one operation on that type, and another than the last, which may be what the target lacks."""
    for operation in OPERATIONS:
        entries = _operations([operation], forms.one_of_constants, "", (), newest_version(working))
        for entry in (entry for entry in entries if set(entry.needs).difference(working) == {type_feature}):
            yield table_program([entry._replace(also=(type_feature,))], working)[0]
            break


def programs_with(feature: str, working: Collection[str]) -> Iterator[Generated]:
    """Small ones that use it, and nothing else that is not known to work."""
    group = FEATURES[feature].group
    if group == "type":
        return _programs_on(feature, working)
    shown_by = _SHOWN_BY.get(feature) or _SHOWN_BY.get(group, ())
    is_first = not any(name.startswith("inputs.") for name in working) or feature == "operand.uniform"
    helpers = [name for name in shown_by if name in working or is_first]
    # An input and its buffer are tried together, since neither can be written without the other.
    helpers += ["operand.uniform"] * (group == "inputs")
    wanted = (feature, *helpers, *["size.12"] * (group != "size"))
    # Those that a program has only by chance are left out, so that a failure is more likely this one's.
    steady = [
        name for name in working if FEATURES[name].weight == 100 or FEATURES[name].group in ALTERNATIVES
    ]
    needs = [name for name in with_needs(wanted) if name in working]
    narrow = {*matching("stage.*"), "invocations.many"} - {*BASE, *needs, *wanted}
    policy = _policy({*BASE, *steady, *needs, *wanted} - narrow)
    programs = (generate(seed, policy, wanted) for seed in range(_SEEDS))
    return (program for program in programs if feature in program.features and shows(program.spirv, feature))
