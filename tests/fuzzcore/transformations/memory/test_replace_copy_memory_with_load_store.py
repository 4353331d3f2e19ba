import pytest

from fuzzcore.transformations.memory.replace_copy_memory_with_load_store import ReplaceCopyMemoryWithLoadStore
from tests.support.listing import Listing

MODULE = """
    OpCapability VulkanMemoryModel
    OpMemoryModel Logical Vulkan
    OpEntryPoint GLCompute %main "main" %a %b
    OpExecutionMode %main LocalSize 1 1 1
    %u2 = OpConstant %uint 2
    %shared_int = OpTypePointer Workgroup %int
    %a = OpVariable %shared_int Workgroup
    %b = OpVariable %shared_int Workgroup
"""


@pytest.mark.parametrize(
    ("copying", "loading", "storing"),
    [
        ("", "", ""),
        ("Volatile|Aligned 4", "Volatile|Aligned 4", "Volatile|Aligned 4"),
        ("Aligned 4 Volatile", "Volatile", "Aligned 4"),
        (
            "MakePointerAvailable|MakePointerVisible|NonPrivatePointer %u2 %u2",
            "MakePointerVisible|NonPrivatePointer %u2",
            "MakePointerAvailable|NonPrivatePointer %u2",
        ),
    ],
)
def test_shares_out_the_memory_operands(copying, loading, storing):
    m = Listing(
        f"""{MODULE}
        - OpCopyMemory %a %b {copying}
        + %value = OpLoad %int %b {loading}
        + OpStore %a %value {storing}
        """,
        "vulkan1.2",
    )
    m.check(ReplaceCopyMemoryWithLoadStore(m.at("OpCopyMemory")))


def test_refuses_another_instruction():
    m = Listing("")
    assert m.refuses(ReplaceCopyMemoryWithLoadStore(m.at("OpReturn")))


def test_refuses_a_type_that_has_no_values():
    m = Listing("""
        %length = OpSpecConstant %int 2
        %some = OpTypeArray %int %length
        %local_some = OpTypePointer Function %some
        %a = OpVariable %local_some Function
        %b = OpVariable %local_some Function
        OpCopyMemory %a %b
    """)
    assert m.refuses(ReplaceCopyMemoryWithLoadStore(m.at("OpCopyMemory")))
