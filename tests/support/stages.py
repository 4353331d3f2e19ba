"""Listings of a given stage, and shaders that are new enough for subgroup operations."""

from tests.support.listing import Listing

SUBGROUP = "+ %subgroup = OpConstant %uint 3"


def compute(listing, environment="vulkan1.1"):
    """With no entry point in the listing, it gets one that has no interface."""
    entry = "" if "OpEntryPoint" in listing else 'OpEntryPoint GLCompute %main "main"'
    return Listing(f"{entry}\nOpExecutionMode %main LocalSize 8 1 1\n{listing}", environment)


def in_version_1_3(shader):
    """Whatever is valid in an older version is valid in 1.3, with the same meaning."""
    spirv = shader.code.spirv
    return shader.with_spirv(spirv[:5] + bytes([max(3, spirv[5])]) + spirv[6:])
