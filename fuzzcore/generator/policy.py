"""Each program's own small mix of features, types and operations, so that rare pairs meet."""

from collections.abc import Collection, Sequence
from typing import Literal, TypeVar

from fuzzcore.generator import types
from fuzzcore.generator.layouts import Rules
from fuzzcore.generator.operations import (
    CONVERSIONS,
    FLOAT_OPERATIONS,
    INTEGER_OPERATIONS,
    MOVING_OPERATIONS,
    NAMED,
    Operation,
)
from fuzzcore.generator.signatures import TypeChoices
from fuzzcore.generator.trees import Habits
from fuzzcore.rng import Rng
from fuzzcore.spirv.types import Type

T = TypeVar("T")
StageName = Literal["COMPUTE", "FRAGMENT", "VERTEX"]

#: What every device of Vulkan 1.1 has, of the features that the generator asks about.
BASELINE = frozenset({"SubgroupSupportedOperations.basic", "SubgroupSupportedStages.compute"})
#: Every feature that some program uses.
ALL_FEATURES = BASELINE | {
    *(
        "Vulkan 1.2",
        "Vulkan 1.3",
        "shaderInt8",
        "shaderInt16",
        "shaderInt64",
        "shaderFloat16",
        "shaderFloat64",
    ),
    *(
        f"{block}{width}BitAccess"
        for block in ("storageBuffer", "uniformAndStorageBuffer")
        for width in (8, 16)
    ),
    *("storagePushConstant8", "storagePushConstant16", "scalarBlockLayout", "shaderIntegerDotProduct"),
    *("shaderTerminateInvocation", "shaderDemoteToHelperInvocation", "variablePointersStorageBuffer"),
    *(
        "shaderBufferInt64Atomics",
        "shaderSharedInt64Atomics",
        "shaderSubgroupExtendedTypes",
        "bufferDeviceAddress",
    ),
    *(
        f"SubgroupSupportedOperations.{name}"
        for name in ("vote", "arithmetic", "ballot", "shuffle", "shuffleRelative", "clustered")
    ),
}
_THEMES: Sequence[Sequence[Operation]] = (
    *[INTEGER_OPERATIONS + MOVING_OPERATIONS] * 5,
    *[FLOAT_OPERATIONS + CONVERSIONS + MOVING_OPERATIONS] * 2,
    *[INTEGER_OPERATIONS + FLOAT_OPERATIONS + CONVERSIONS + MOVING_OPERATIONS] * 3,
)
#: Compilers have more rules for these than for all the rest.
_COMMON = "IAdd ISub IMul SNegate BitwiseAnd BitwiseOr Select FAdd FSub FMul FDiv FNegate CompositeExtract"
_LARGEST_AGGREGATE = 16


def some_of(rng: Rng, items: Sequence[T], most: int) -> list[T]:
    """At least one."""
    return [item for _, item in zip(range(rng.between(1, most)), rng.shuffled(items), strict=False)]


class Policy:
    def __init__(self, rng: Rng, features: Collection[str], avoided: Collection[str] = ()) -> None:
        self.rng, self.features = rng, features
        stages: Sequence[StageName] = (*["COMPUTE"] * 27, "FRAGMENT", "FRAGMENT", "VERTEX")  # type: ignore[arg-type]
        self.stage = rng.choice(stages)
        versions = [0, 3, 3]
        if "Vulkan 1.2" in features:
            versions += (4, 5, 6 if "Vulkan 1.3" in features else 5)
        #: The minor version of SPIR-V.
        self.version = rng.choice(versions)
        #: A power of two. A draw has one for each pixel, and whole quads.
        self.invocations = rng.choice((1, 1, 1, 1, 2, 2, 2, 4) if self.stage == "COMPUTE" else (2, 2, 4))
        self.groups = 2 if self.stage == "COMPUTE" and self.invocations == 4 and rng.percent(20) else 1
        #: How many expressions it checks, about.
        self.size = rng.between(300, 500) if rng.percent(2) else rng.choice((12, 60, 100, 150, 200))
        self.depth = rng.choice((1, 1, 2, 2, 2, 2, 3, 3, 4))
        self.types = self._type_choices()
        self.operations = self._operations()
        self.habits = Habits(
            may_round=True,
            chains=rng.choice((10, 40, 80)),
            repeats=rng.choice((10, 30, 60)),
            idioms=rng.choice((0, 10, 30, 80)),
            guards=rng.choice((0, 10, 25)),
            precise=rng.choice((0, 0, 30)),
            relaxed=rng.choice((0, 0, 0, 0, 50)),
            no_wrap=rng.choice((0, 40)) if self.version >= 4 else 0,
            avoided=avoided,
        )
        # The rest are percentages.
        self.nulls = rng.choice((0, 0, 30, 90))
        self.spec_operations = rng.choice((0, 0, 0, 0, 30, 90))
        #: Locals that are phis, as optimisers leave them, and not variables, as glslang writes them.
        self.phis = rng.choice((0, 50, 100))
        self.dynamic_indices = rng.choice((0, 20, 60))
        #: Inputs that are loaded once and shared, and not where they are used.
        self.pooled = rng.choice((100, 100, 95, 70)) if self.size > 12 else rng.choice((0, 70))
        self.gaps = rng.choice((0, 0, 30))
        self.hints = rng.choice((0, 30, 90))

    @property
    def local_size(self) -> int:
        return self.invocations // self.groups

    def rules(self, is_uniform: bool) -> Rules:
        if "scalarBlockLayout" in self.features and self.rng.percent(15):
            return "scalar"
        return "std140" if is_uniform or self.rng.percent(20) else "std430"

    def scalar_or_vector(self, bools: int = 10) -> Type:
        """One of the program's own types."""
        rng, choices = self.rng, self.types
        scalar = choices.floating() if rng.percent(self._floats) else choices.integer()
        return types.vector(types.BOOL if rng.percent(bools) else scalar, rng.choice(choices.counts))

    def any_type(self) -> Type:
        if self.types.aggregates and self.rng.coin():
            return self.rng.choice(self.types.aggregates)
        return self.scalar_or_vector()

    def _type_choices(self) -> TypeChoices:
        rng, features = self.rng, self.features
        ints = [w for w in types.INT_WIDTHS if w == 32 or f"shaderInt{w}" in features]
        floats = [w for w in types.FLOAT_WIDTHS if w == 32 or f"shaderFloat{w}" in features]
        if rng.percent(15):
            ints = floats = [32]
        self.types = choices = TypeChoices(rng, ints, floats, self.version)
        choices.preferred_ints, choices.preferred_floats = some_of(rng, ints, 3), some_of(rng, floats, 2)
        choices.counts = rng.choice(
            ((1,), (1,), (1, 1, rng.between(2, 4)), (1, 2, 3, 4), (rng.between(2, 4),))
        )
        choices.mixed_signs = rng.choice((0, 20, 80))
        self._theme = rng.choice(_THEMES)
        self._floats = 0 if NAMED["FAdd"] not in self._theme else 40 if NAMED["IAdd"] in self._theme else 80
        for _ in range(rng.choice((0, 0, 2, 4))):
            choices.aggregates.append(self._aggregate())
        return choices

    def _aggregate(self) -> Type:
        """It may hold those made before it."""
        rng, choices = self.rng, self.types
        if rng.percent(self._floats // 2):
            return types.matrix(types.vector(choices.floating(), choices.count()), rng.choice(types.COUNTS))
        while True:
            if rng.coin():
                made = types.array(self.any_type(), rng.between(1, 4))
            else:
                made = types.struct([self.any_type() for _ in range(rng.between(1, 4))])
            if made.size <= _LARGEST_AGGREGATE:
                return made

    def _operations(self) -> list[Operation]:
        rng = self.rng
        usable = [o for o in self._theme if self.allows(o)]
        families = some_of(rng, list(dict.fromkeys(o.family for o in usable)), 4)
        if self.types.aggregates:
            families.append("composite")
        kin = [o for o in usable if o.family in families]
        chosen = rng.choice((usable, kin, kin, some_of(rng, kin, 6) + some_of(rng, usable, 4)))
        return chosen + some_of(rng, [o for o in usable if o.name in _COMMON.split()], 4)

    def allows(self, operation: Operation) -> bool:
        if operation.feature and (operation.feature not in self.features or not self.version):
            return False
        return any(map(self.types.allows, operation.results))
