from fuzzcore.transformations.declarations.add_type_boolean import AddTypeBoolean
from tests.support.listing import Listing

BARE = "%void = OpTypeVoid\n%action = OpTypeFunction %void\n"


def test_declares_it_once():
    m = Listing("+ %bool = OpTypeBool", common=BARE)
    m.check(AddTypeBoolean())
    assert m.refuses(AddTypeBoolean())
