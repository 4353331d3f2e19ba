"""Which features programs may use, and how often. Each program's mix is drawn from it."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from fuzzcore.errors import InputError
from fuzzcore.generator.features import ALTERNATIVES, BASELINE, FEATURES, matching, with_needs

_INTERPRETED_ROWS = 33
#: The groups that no program can do without.
_ESSENTIAL = (*ALTERNATIVES, "results")
#: What a statement needs besides operations, where all of their group is avoided.
_PLUMBING = ("operand.other_sign", "operand.mixed_signs", "type.vector")


@dataclass(frozen=True)
class Wishes:
    """What a user asks for, as names or patterns. Of two that match a feature, the narrower one decides."""

    avoid: tuple[str, ...] = ()
    favour: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        """Raises `InputError` if a pattern matches nothing, or if no program is left."""
        left = self.weights()
        for group in _ESSENTIAL:
            if not any(FEATURES[name].group == group for name in left):
                raise InputError(f"every feature {group}.* is avoided, and a program needs one")
        if self.favour and not any(self.favoured()):
            raise InputError("every feature that is favoured is avoided too")

    def favoured(self) -> list[tuple[str, ...]]:
        """For each pattern."""
        avoided = [set(matching(pattern)) for pattern in self.avoid]
        return [
            tuple(name for name in names if not any(name in a and len(a) <= len(names) for a in avoided))
            for names in map(matching, self.favour)
        ]

    def weights(self) -> dict[str, float]:
        """A favoured feature brings back what it needs, and the basics of each group that is all avoided."""
        avoided = {name for pattern in self.avoid for name in matching(pattern)}
        found = {name: feature.weight for name, feature in FEATURES.items() if name not in avoided}
        kept = {FEATURES[name].group for name in found}
        for name, feature in FEATURES.items() if self.favour else ():
            if feature.group not in kept and (feature.is_basic or feature.group == "op" or name in _PLUMBING):
                found[name] = feature.weight if feature.is_basic and feature.group != "type" else 0
        return found | {name: FEATURES[name].weight for name in with_needs(sum(self.favoured(), ()))}


@dataclass(frozen=True, eq=False)
class Policy:
    #: Of each feature that may appear. One with the weight 0 is not drawn, though other code may need it.
    weights: Mapping[str, float]
    #: Each program has some of each of these sets.
    favoured: tuple[tuple[str, ...], ...] = ()
    #: These appear only in a few programs of their own.
    rare: tuple[str, ...] = ()
    #: What a user or a survey rules out, which no rewrite may bring in. A device's own limits are not here.
    unwanted: frozenset[str] = frozenset()
    most_invocations: int = 256

    def for_the_interpreter(self) -> "Policy":
        """For programs that it will run whole, one invocation at a time."""
        return dataclasses.replace(self, most_invocations=_INTERPRETED_ROWS)


def usable(names: Collection[str]) -> list[str]:
    """Those whose needs are among them, in the table's order."""
    found: dict[str, None] = {}
    for name, feature in FEATURES.items():
        if name in names and all(map(found.__contains__, feature.needs)):
            found[name] = None
    return list(found)


def lacking_on(device: Collection[str]) -> dict[str, str]:
    """The features that need more than these of Vulkan's, each with the first that it lacks."""
    missing = ((f.name, [need for need in f.device if need not in device]) for f in FEATURES.values())
    return {name: needs[0] for name, needs in missing if needs}


def policy_for(
    device: Collection[str] = BASELINE,
    wishes: Wishes | None = None,
    lacking: Collection[str] = (),
    rare: Sequence[str] = (),
    raised: Mapping[str, float] = {},
) -> Policy:
    """For a target that offers `device`, and on which no wish brings back a feature that is `lacking`.

    `raised` has weights in place of the table's. A group that no program can do without keeps its basics
    whatever the target makes of them, so that its trials say what is wrong.
    """
    wishes = wishes or Wishes()
    wished, favoured = wishes.weights(), wishes.favoured()
    offered = wished.keys() - lacking_on(device).keys()
    wanted = set(with_needs(sum(favoured, ())))
    lost, seldom = set(lacking), [name for name in rare if name not in wanted]
    for group in _ESSENTIAL:
        basics = [name for name in offered if FEATURES[name].group == group and FEATURES[name].is_basic]
        if not any(FEATURES[name].group == group for name in usable(offered - lost - set(seldom))):
            basics = with_needs(tuple(basics)) or [
                n for n, f in FEATURES.items() if f.group == group and not f.device
            ]
            offered, lost = offered | set(basics), lost - set(basics)
            seldom = [name for name in seldom if name not in basics]
    weights = {
        name: raised.get(name, wished.get(name, FEATURES[name].weight)) for name in usable(offered - lost)
    }
    kept = (tuple(name for name in names if name in weights) for names in favoured)
    unwanted = frozenset(usable(FEATURES.keys() - lacking_on(device).keys())).difference(weights)
    return Policy(
        weights, tuple(filter(None, kept)), tuple(name for name in seldom if weights.get(name)), unwanted
    )
