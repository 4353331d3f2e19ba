"""Each program's own small mix of features, types and operations, so that rare pairs meet."""

from collections.abc import Collection, Sequence
from typing import TypeVar

from fuzzcore.expressions import types
from fuzzcore.expressions.features import Habits, features_of
from fuzzcore.expressions.operations import (
    CONVERSIONS,
    FLOAT_OPERATIONS,
    INTEGER_OPERATIONS,
    MOVING_OPERATIONS,
    NAMED,
    Fact,
    Operation,
)
from fuzzcore.expressions.signatures import Signature, TypeChoices
from fuzzcore.generator.features import ALTERNATIVES, FEATURES, with_needs
from fuzzcore.generator.layouts import Rules
from fuzzcore.generator.policy import Policy, usable
from fuzzcore.interpreter.float_controls import control
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import ExecutionMode
from fuzzcore.spirv.types import Type

T = TypeVar("T")

#: The percentage of programs that are about one of the policy's rare features. Each gets 1 at most.
RARE_SHARE = 6
#: Each theme's operations, and the percentage of its values that are floats.
_THEMES = {
    "integers": (INTEGER_OPERATIONS + MOVING_OPERATIONS, 0),
    "floats": (FLOAT_OPERATIONS + CONVERSIONS + MOVING_OPERATIONS, 80),
    "both": (INTEGER_OPERATIONS + FLOAT_OPERATIONS + CONVERSIONS + MOVING_OPERATIONS, 40),
}
#: Some are no multiple of a wave. Vulkan promises workgroups of 128.
_MANY, _LARGEST_WORKGROUP = (32, 33, 64, 64, 100, 128, 128, 160, 200, 256, 256), 128
#: How many times likelier a form of operand is, by the number of invocations.
_FORM_FACTORS = {"one": {"operand.constant": 3}, "few": {}, "many": {"operand.varying": 3}}
#: The percentage of programs that prefer vectors. On many rows those take twice as long to compile.
_WITH_VECTORS = {"one": 60, "few": 60, "many": 25}
_FORMS = ("operand.constant", "operand.uniform", "operand.varying", "operand.specialisation")
_GROUPS = {group: [f.name for f in FEATURES.values() if f.group == group] for group in ALTERNATIVES}
_RATED = [
    f for f in FEATURES.values() if f.group not in (*ALTERNATIVES, "op", "spec", "type", "storage", "inputs")
]
_LARGEST_AGGREGATE = 16


def some_of(rng: Rng, items: Sequence[T], most: int) -> list[T]:
    """At least one, if there are any."""
    return [item for _, item in zip(range(rng.between(1, most)), rng.shuffled(items), strict=False)]


class Mix(Habits):
    def __init__(
        self, policy: Policy, rng: Rng, wanted: Sequence[str] = (), without: Collection[str] = ()
    ) -> None:
        """It has the `wanted` features if it can, besides some that the policy favours."""
        super().__init__(rng, {}, ())
        focus = [*wanted, *(name for names in policy.favoured for name in some_of(rng, names, 3))]
        if policy.rare and not wanted and rng.percent(min(RARE_SHARE, len(policy.rare))):
            focus.insert(0, rng.choice(policy.rare))
        self.wanted = with_needs(tuple(focus))
        self._weights = dict(policy.weights)
        for name in (*(name for name in policy.rare if name not in self.wanted), *without):
            self._weights.pop(name, None)
        self._weights = {name: self._weights[name] for name in usable(self._weights)}

        self.stage = self._one_of("stage").upper()
        least = max(FEATURES[name].version for name in (*self.wanted, f"stage.{self.stage.lower()}"))
        #: The minor version of SPIR-V.
        self.version = int(self._one_of("spirv", [f"spirv.1.{n}" for n in range(least, 7)])[2:])
        self.amount = self._one_of("invocations") if self.stage == "COMPUTE" else "few"
        #: How many expressions it checks, about.
        self.size, self.depth = int(self._one_of("size")), int(self._one_of("depth"))
        names = usable({name for name in self._weights if FEATURES[name].version <= self.version})
        self.left_out = FEATURES.keys() - names
        self.wanted = [name for name in self.wanted if name not in self.left_out]
        self.rates = {
            f.name: max(f.rates) if f.name in self.wanted else rng.choice(f.rates)
            for f in _RATED
            if f.name not in self.left_out and (f.name in self.wanted or rng.percent(self._weights[f.name]))
        }
        self.used |= dict.fromkeys(name for name in self.rates if name.startswith("values."))
        self.invocations, self.groups = self._invocations(policy.most_invocations)
        factors = _FORM_FACTORS[self.amount]
        self.forms = {name: self.rates[name] * factors.get(name, 1) for name in _FORMS if name in self.rates}
        #: The percentage of inputs that are loaded once and shared, and not where they are used.
        self.pooled = rng.choice(
            (0, 70) if self.size <= 12 else (100,) if self.amount == "many" else (100, 100, 95, 70)
        )
        self._choose_types()
        self.operations = self._operations()

    def _one_of(self, group: str, suitable: Collection[str] | None = None) -> str:
        """Gives the last part of its name. The others are left out."""
        weights = {name: self._weights[name] for name in _GROUPS[group] if self._weights.get(name)}
        weights = weights or {_GROUPS[group][0]: 1}
        weights = {name: w for name, w in weights.items() if suitable is None or name in suitable} or weights
        chosen = next((name for name in self.wanted if name in weights), None) or self.rng.weighted(weights)
        for name in _GROUPS[group]:
            if name != chosen:
                self._weights.pop(name, None)
        self.used[chosen] = None
        return chosen.partition(".")[2]

    def _invocations(self, most: int) -> tuple[int, int]:
        """With the number of workgroups. A draw has one for each pixel, and whole quads."""
        rng, may_split = self.rng, self.allows("workgroups.several")
        if self.amount != "many":
            count = (
                1
                if self.amount == "one"
                else rng.choice((2, 2, 3, 4) if self.stage == "COMPUTE" else (2, 2, 4))
            )
        else:
            count = rng.choice(
                [n for n in _MANY if n <= (most if may_split else min(most, _LARGEST_WORKGROUP))]
            )
        is_split = count > _LARGEST_WORKGROUP or (count > 3 and "workgroups.several" in self.rates)
        return count, rng.choice([n for n in (2, 3, 4) if not count % n]) if is_split else 1

    @property
    def local_size(self) -> int:
        return self.invocations // self.groups

    @property
    def float_control(self) -> int:
        """The one that it has, or 0."""
        names = [
            name for name in (*self.wanted, *self.rates) if name.startswith("mode.") and name in self.rates
        ]
        if not names:
            return 0
        _, mode, width = names[0].split(".")
        return control(getattr(ExecutionMode, mode), int(width[1:]))

    def roll(self, feature: str) -> bool:
        """One that is wanted takes its first chance."""
        if feature in self.wanted and feature in self.rates and feature not in self.used:
            self.use(feature)
            return True
        return super().roll(feature)

    def is_drawn(self, feature: str) -> bool:
        return feature not in self.left_out and (self._weights[feature] > 0 or feature in self.wanted)

    def draws(self, operation: Operation, signature: Signature) -> bool:
        own = features_of(operation, signature.result, signature.operands)[0]
        return super().draws(operation, signature) and self.is_drawn(own)

    def rules(self, is_uniform: bool) -> Rules:
        if self.rng.percent(self.rates.get("layout.scalar", 0)):
            return "scalar"
        return (
            "std430" if not is_uniform and self.rng.percent(self.rates.get("layout.std430", 0)) else "std140"
        )

    def scalar_or_vector(self, bools: int = 10) -> Type:
        """One of the program's own types."""
        rng, choices = self.rng, self.types
        scalar = choices.floating() if rng.percent(choices.floats) else choices.integer()
        return types.vector(types.BOOL if rng.percent(bools) else scalar, rng.choice(choices.counts))

    def index_type(self) -> Type:
        found = self.types.index()
        return found if found.width == 32 or self.allows("memory.odd_index") else types.UINT

    def any_type(self) -> Type:
        if self.types.aggregates and self.rng.coin():
            return self.rng.choice(self.types.aggregates)
        return self.scalar_or_vector()

    def _choose_types(self) -> None:
        rng, wanted = self.rng, [name[5:] for name in self.wanted if name.startswith("type.")]
        wanted += (f"i{name.rpartition('.')[2]}" for name in self.wanted if name.startswith("storage."))
        kinds = (("i", types.INT_WIDTHS), ("f", types.FLOAT_WIDTHS))
        ints, floats = ([w for w in widths if self.is_drawn(f"type.{kind}{w}")] for kind, widths in kinds)
        own_ints, own_floats = (
            [w for w in ints if f"i{w}" in wanted],
            [w for w in floats if f"f{w}" in wanted],
        )
        suitable = ["theme.both"] if ints and floats else []
        suitable += ["theme.integers"] * bool(ints and not own_floats and "matrix" not in wanted) + [
            "theme.floats"
        ] * bool(floats and not own_ints)
        self._theme, share = _THEMES[self._one_of("theme", suitable)]
        if not wanted and 32 in ints and 32 in floats and rng.percent(15):
            ints = floats = [32]
        self.types = choices = TypeChoices(rng, ints or [32], floats or [32], self.version)
        choices.preferred_ints = own_ints or some_of(rng, choices.int_widths, 3)
        choices.preferred_floats = own_floats or some_of(rng, choices.float_widths, 2)
        choices.floats, choices.mixed_signs = share * bool(floats), self.rates.get("operand.mixed_signs", 0)
        if self.is_drawn("type.vector") and ("vector" in wanted or rng.percent(_WITH_VECTORS[self.amount])):
            count = rng.between(2, 4)
            choices.counts = rng.choice(((1, 1, count), (1, 2, 3, 4), (count,)))
        shapes = [shape for shape in ("matrix", "array", "struct") if self.is_drawn(f"type.{shape}")]
        own = [shape for shape in shapes if shape in wanted]
        if any(name.endswith(".aggregate") for name in self.wanted):
            own = own or [shape for shape in shapes if shape != "matrix"]
        for _ in range(4 if own else rng.choice((0, 0, 2, 4))):
            self._add_aggregate(own or [shape for shape in shapes if shape != "matrix" or choices.floats])

    def _add_aggregate(self, shapes: Sequence[str]) -> None:
        """It may hold those made before it."""
        rng, choices = self.rng, self.types
        shape = rng.choice(shapes) if shapes else None
        while shape:
            if shape == "matrix":
                made = types.matrix(
                    types.vector(choices.floating(), choices.count()), rng.choice(types.COUNTS)
                )
            elif shape == "array":
                made = types.array(self.any_type(), rng.between(1, 4))
            else:
                made = types.struct([self.any_type() for _ in range(rng.between(1, 4))])
            if made.size <= _LARGEST_AGGREGATE:
                choices.aggregates.append(made)
                return

    def _operations(self) -> list[Operation]:
        """Each is as likely as the next. Half are those that are wanted, if any are."""
        rng = self.rng

        def is_usable(o: Operation) -> bool:
            is_drawn = any(self.is_drawn(f"op.{o.name}.{width}") for width in o.widths)
            return is_drawn and any(map(self.types.allows, o.results))

        usable = list(filter(is_usable, self._theme))
        families = some_of(rng, list(dict.fromkeys(o.family for o in usable)), 4)
        if self.types.aggregates:
            families += ["composite", *["matrix"] * ("type.matrix" in self.wanted)]
        kin = [o for o in usable if o.family in families]
        chosen = rng.choice((usable, kin, kin, some_of(rng, kin, 6) + some_of(rng, usable, 4)))
        chosen = chosen + some_of(rng, [o for o in usable if Fact.COMMON in o.facts], 4)
        own = [NAMED[name.split(".")[1]] for name in self.wanted if name.startswith("op.")]
        own = list(filter(is_usable, own))
        return chosen + own * max(1, len(chosen) // max(1, len(own)))
