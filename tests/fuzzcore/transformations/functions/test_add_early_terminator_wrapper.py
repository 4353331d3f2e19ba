import pytest

from fuzzcore.transformations.functions.add_early_terminator_wrapper import AddEarlyTerminatorWrapper
from tests.support.listing import Listing


@pytest.mark.parametrize("terminator", ["Kill", "Unreachable", "TerminateInvocation"])
def test_adds_one_wrapper_although_an_entry_point_looks_like_one(terminator):
    m = Listing(f"""
          OpExtension "SPV_KHR_terminate_invocation"
          Op{terminator}
        + %wrapper = OpFunction %void None %action
        + %only = OpLabel
        + Op{terminator}
        + OpFunctionEnd
    """)
    m.check(AddEarlyTerminatorWrapper(terminator))
    assert m.refuses(AddEarlyTerminatorWrapper(terminator))


def test_refuses_a_terminator_that_the_module_does_not_use():
    assert Listing("OpKill").refuses(AddEarlyTerminatorWrapper("TerminateInvocation"))
