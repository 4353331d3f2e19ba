import pytest

from fuzzcore.transformations.memory.replace_copy_object_with_store_load import ReplaceCopyObjectWithStoreLoad
from tests.support.listing import Listing


@pytest.mark.parametrize(
    ("private", "variable"),
    [(False, "OpVariable %local_int Function %i0"), (True, "OpVariable %private_int Private %i0")],
)
def test_goes_through_a_new_variable(private, variable):
    m = Listing(f"""
          %private_int = OpTypePointer Private %int
        + %variable = {variable}
        - %copy = OpCopyObject %int %i2
        + OpStore %variable %i2
        + %copy = OpLoad %int %variable
    """)
    m.check(ReplaceCopyObjectWithStoreLoad(m["copy"], private))
    assert not m.ctx.facts.is_pointee_irrelevant(m["variable"])


@pytest.mark.parametrize("copy", ["sum", "pointer", "i1"])
def test_refuses(copy):
    m = Listing("""
        %variable = OpVariable %local_int Function
        %sum = OpIAdd %int %i1 %i1
        %pointer = OpCopyObject %local_int %variable
    """)
    assert m.refuses(ReplaceCopyObjectWithStoreLoad(m[copy]))


def test_a_livesafe_function_gets_no_private_variable():
    m = Listing("""
        %f = OpFunction %void None %action
        %start = OpLabel
        %copy = OpCopyObject %int %i2
        OpReturn
        OpFunctionEnd
    """)
    m.ctx.facts.mark_livesafe(m.function("f"))
    assert m.refuses(ReplaceCopyObjectWithStoreLoad(m["copy"], private=True))
    assert not m.refuses(ReplaceCopyObjectWithStoreLoad(m["copy"]))
