"""The names of the features that an instruction uses, and how often a program draws each feature."""

import functools
from collections.abc import Container, Mapping

from fuzzcore.expressions.operations import Fact, Operation
from fuzzcore.expressions.signatures import Signature
from fuzzcore.expressions.tree import Expression, applications
from fuzzcore.expressions.types import shape_name, width_name
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import Decoration
from fuzzcore.spirv.types import Type

BY_DECORATION: dict[int, str] = {
    Decoration.NoContraction: "decoration.no_contraction",
    Decoration.RelaxedPrecision: "decoration.relaxed",
    Decoration.NoSignedWrap: "decoration.no_wrap",
    Decoration.NoUnsignedWrap: "decoration.no_wrap",
}


@functools.lru_cache(16384)
def features_of(operation: Operation, result: Type, operands: tuple[Type, ...]) -> tuple[str, ...]:
    """The operation's own comes first. It is named for the first operand, unless that only selects.

    A bitcast is named for its side that is not of 32 bits, so a fault there leaves the plain ones usable.
    """
    is_plain_bits = operation.name == "Bitcast" and operands[0].scalar.width == 32 != result.scalar.width
    first = result if operands[0].scalar.is_bool or is_plain_bits else operands[0]
    if Fact.TWO_RESULTS in operation.facts:
        result = result.members[0] if result.is_struct else result
    elif not (result.scalar.is_scalar and operands[0].scalar.is_scalar):
        first = operands[0] if result.scalar.is_scalar else result
    found = [f"op.{operation.name}.{width_name(first)}"]
    if first.scalar.width:
        found.append(f"type.{width_name(first)}")
    if Fact.MOVES not in operation.facts:
        found += (name for type_ in (result, *operands) for name in type_features(type_))
    counts = [domain and domain.is_count for domain in operation.domains_for(Signature(result, operands))]
    usual = (32, result.scalar.width) if operation.family == "shift" else (32,)
    if any(is_count and t.scalar.width not in usual for t, is_count in zip(operands, counts, strict=False)):
        found.append("operand.odd_width")
    if operation.facts.isdisjoint((Fact.FIXED_SIGNS, Fact.FIXED_WIDTHS, Fact.MOVES)):
        numbers = [result, *(type_ for type_, is_count in zip(operands, counts, strict=True) if not is_count)]
        signs = {type_.scalar.signed for type_ in numbers if type_.scalar.is_int}
        if len(signs) > 1:
            found.append("operand.mixed_signs")
        if operation.is_signed is not None and signs - {operation.is_signed}:
            found.append("operand.other_sign")
    return tuple(dict.fromkeys(found))


def type_features(type_: Type) -> list[str]:
    """Every module may have scalars of 32 bits, and booleans."""
    if type_.is_scalar:
        return [f"type.{width_name(type_)}"] if type_.width not in (0, 32) else []
    return [
        f"type.{shape_name(type_)}",
        *(name for part in dict.fromkeys(type_.parts) for name in type_features(part)),
    ]


def variable_features(type_: Type) -> list[str]:
    """Of one in function, private or workgroup memory."""
    return ["memory.aggregate"] * (type_.is_array or type_.is_struct)


class LeftOutError(Exception):
    """Code was about to use a feature that may not appear."""


class Habits:
    """How one program, or one pass of checked code, draws its expressions."""

    def __init__(self, rng: Rng, rates: Mapping[str, int], left_out: Container[str]) -> None:
        """`rates` has the percentage of places that take each feature. None of `left_out` may appear."""
        self.rng, self.rates, self.left_out = rng, rates, left_out
        #: The features that it has used, in order.
        self.used: dict[str, None] = {}

    def roll(self, feature: str) -> bool:
        """Whether to use the feature at this place."""
        if feature in self.rates and self.rng.percent(self.rates[feature]):
            self.used[feature] = None
            return True
        return False

    def use(self, *features: str) -> None:
        """Notes that they are in the module. Raises `LeftOutError` if one may not be."""
        for feature in features:
            if feature not in self.used:
                if feature in self.left_out:
                    raise LeftOutError(feature)
                self.used[feature] = None

    def allows(self, *features: str) -> bool:
        return not any(map(self.left_out.__contains__, features))

    def takes(self, operation: Operation, result: Type, *operands: Type) -> bool:
        """Whether such an instruction may appear."""
        return self.allows(*features_of(operation, result, operands))

    def takes_all(self, expression: Expression) -> bool:
        """A composite among the constants is no instruction."""
        nodes = (n for n in applications(expression) if not (n.is_global and n.name == "CompositeConstruct"))
        return all(self.takes(node.operation, node.type, *node.signature.operands) for node in nodes)

    def draws(self, operation: Operation, signature: Signature) -> bool:
        """Whether to test such an instruction for its own sake."""
        moved = (signature.result, *signature.operands) if Fact.MOVES in operation.facts else ()
        is_taken = self.takes(operation, signature.result, *signature.operands)
        return is_taken and all(self.allows(*type_features(type_)) for type_ in moved)
