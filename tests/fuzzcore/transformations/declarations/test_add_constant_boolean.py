from fuzzcore.transformations.declarations.add_constant_boolean import AddConstantBoolean
from tests.support.listing import Listing

BARE = "%void = OpTypeVoid\n%action = OpTypeFunction %void\n"


def test_declares_the_type_too():
    m = Listing(
        """
        + %bool = OpTypeBool
        + %true = OpConstantTrue %bool
        + %false = OpConstantFalse %bool
    """,
        common=BARE,
    )
    m.check(AddConstantBoolean(True), AddConstantBoolean(False, irrelevant=True))
    assert not m.ctx.facts.is_irrelevant(m["true"])
    assert m.ctx.facts.is_irrelevant(m["false"])
