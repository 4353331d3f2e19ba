import pytest

from fuzzcore.transformations.composites.add_image_sample_unused_components import (
    AddImageSampleUnusedComponents,
)
from tests.support.listing import Listing


def texture(dimensions, code):
    return Listing(f"""
        OpCapability Sampled1D
        OpDecorate %texture DescriptorSet 0
        OpDecorate %texture Binding 0
        %image = OpTypeImage %float {dimensions} 0 0 0 1 Unknown
        %sampled = OpTypeSampledImage %image
        %pointer = OpTypePointer UniformConstant %sampled
        %texture = OpVariable %pointer UniformConstant
        %uv = OpConstantComposite %vec2 %f0 %f1
        %loaded = OpLoad %sampled %texture
        {code}
    """)


def test_lengthens_a_vector():
    m = texture(
        "2D",
        """
        + %any = OpConstant %float 0
        + %longer = OpCompositeConstruct %vec4 %uv %any %any
        - %colour = OpImageSampleImplicitLod %vec4 %loaded %uv
        + %colour = OpImageSampleImplicitLod %vec4 %loaded %longer
        """,
    )
    m.check(AddImageSampleUnusedComponents(m["colour"], 2))
    assert m.ctx.facts.is_irrelevant(m["any"])


def test_lengthens_a_scalar():
    m = texture(
        "1D",
        """
        + %any = OpConstant %float 0
        + %longer = OpCompositeConstruct %vec2 %f1 %any
        - %colour = OpImageSampleExplicitLod %vec4 %loaded %f1 Lod %f0
        + %colour = OpImageSampleExplicitLod %vec4 %loaded %longer Lod %f0
        """,
    )
    m.check(AddImageSampleUnusedComponents(m["colour"], 1))


@pytest.mark.parametrize(
    ("sample", "extra"), [("colour", 0), ("colour", 3), ("gathered", 1), ("uv", 1), ("unreachable", 1)]
)
def test_refuses(sample, extra):
    m = texture(
        "2D",
        """
        %colour = OpImageSampleImplicitLod %vec4 %loaded %uv
        %gathered = OpImageGather %vec4 %loaded %uv %i0
        OpReturn
        %lost = OpLabel
        %again = OpLoad %sampled %texture
        %unreachable = OpImageSampleImplicitLod %vec4 %again %uv
        """,
    )
    assert m.refuses(AddImageSampleUnusedComponents(m[sample], extra))
