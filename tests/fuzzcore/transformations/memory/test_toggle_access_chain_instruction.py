import pytest

from fuzzcore.transformations.memory.toggle_access_chain_instruction import ToggleAccessChainInstruction
from tests.support.listing import Listing
from tests.support.memories import MEMORIES


@pytest.mark.parametrize(
    ("old", "new", "index"),
    [("OpAccessChain", "OpInBoundsAccessChain", "i1"), ("OpInBoundsAccessChain", "OpAccessChain", "n")],
)
def test_toggles(old, new, index):
    m = Listing(f"""{MEMORIES}
        - %part = {old} %local_int %array %{index}
        + %part = {new} %local_int %array %{index}
    """)
    m.check(ToggleAccessChainInstruction(m["part"]))


@pytest.mark.parametrize("chain", ["anywhere", "n", "int"])
def test_refuses(chain):
    m = Listing(MEMORIES)
    assert m.refuses(ToggleAccessChainInstruction(m[chain]))
