import pytest

from fuzzcore.transformations.composites.make_vector_operation_dynamic import MakeVectorOperationDynamic
from tests.support.listing import Listing

VALUES = """
    %mat2 = OpTypeMatrix %vec2 2
    %v = OpConstantComposite %vec2 %f0 %f1
    %matrix = OpConstantComposite %mat2 %v %v
"""


@pytest.mark.parametrize(
    "change",
    [
        """
        - %x = OpCompositeExtract %float %v 1
        + %x = OpVectorExtractDynamic %float %v %u1
        """,
        """
        - %x = OpCompositeInsert %vec2 %f1 %v 0
        + %x = OpVectorInsertDynamic %vec2 %v %f1 %u0
        """,
        """
        - %x = OpCompositeExtract %float %matrix 0 1
        + %column = OpCompositeExtract %vec2 %matrix 0
        + %x = OpVectorExtractDynamic %float %column %u1
        """,
        """
        - %x = OpCompositeInsert %mat2 %f1 %matrix 1 0
        + %column = OpCompositeExtract %vec2 %matrix 1
        + %changed = OpVectorInsertDynamic %vec2 %column %f1 %u0
        + %x = OpCompositeInsert %mat2 %changed %matrix 1
        """,
    ],
    ids=["extract", "insert", "nested extract", "nested insert"],
)
def test_rewrites(change):
    m = Listing(VALUES + change)
    m.check(MakeVectorOperationDynamic(m["x"]))


def test_the_index_is_never_an_irrelevant_constant():
    m = Listing(f"""{VALUES}
        + %index = OpConstant %int 1
        - %x = OpCompositeExtract %float %v 1
        + %x = OpVectorExtractDynamic %float %v %index
    """)
    m.ctx.facts.mark_irrelevant(m["i1"])
    m.check(MakeVectorOperationDynamic(m["x"], signed_index=True))


@pytest.mark.parametrize("operation", ["v", "copy", "column", "unreachable"])
def test_refuses(operation):
    m = Listing(f"""{VALUES}
        %copy = OpCopyObject %vec2 %v
        %column = OpCompositeExtract %vec2 %matrix 0
        OpReturn
        %lost = OpLabel
        %unreachable = OpCompositeExtract %float %v 1
    """)
    assert m.refuses(MakeVectorOperationDynamic(m[operation]))
