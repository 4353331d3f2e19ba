from fuzzcore.transformations.hints.set_selection_control import SetSelectionControl
from tests.support.listing import Listing

LISTING = """
    - OpSelectionMerge %merge Flatten
    + OpSelectionMerge %merge DontFlatten
      OpSwitch %i0 %merge
      %merge = OpLabel
"""


def test_sets_the_control():
    m = Listing(LISTING)
    m.check(SetSelectionControl(m.at("OpSelectionMerge"), "dont_flatten"))


def test_refuses_the_control_that_there_is():
    m = Listing(LISTING)
    assert m.refuses(SetSelectionControl(m.at("OpSelectionMerge"), "flatten"))


def test_refuses_what_is_no_selection_merge():
    m = Listing(LISTING)
    for place in (m.at("OpSwitch"), "9.9"):
        assert m.refuses(SetSelectionControl(place, "none"))
