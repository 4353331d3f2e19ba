from harness.targets.chain import ChainTarget
from harness.targets.optimiser import OptimiserTarget

from fuzzcore import Settings
from fuzzcore.settings import ADDABLE_CAPABILITIES
from harness.system.config import Tools
from harness.targets.requirements import addable_capabilities
from harness.targets.vulkan import VulkanTarget

OPERATIONS = ["SubgroupSupportedOperations.basic", "SubgroupSupportedOperations.shuffleRelative"]
STAGES = ["SubgroupSupportedStages.compute", "SubgroupSupportedStages.fragment"]


def test_a_device_needs_an_operation_in_both_stages():
    assert addable_capabilities(OPERATIONS + STAGES) == ("GroupNonUniform", "GroupNonUniformShuffleRelative")
    assert addable_capabilities(OPERATIONS + STAGES[:1]) == ()


def test_widths_need_no_subgroups():
    assert addable_capabilities(["shaderInt16", "shaderFloat64", *OPERATIONS]) == ("Int16", "Float64")


def test_a_drivers_capabilities_are_valid_settings(targets):
    assert "GroupNonUniformBallot" in Settings(capabilities=targets["swiftshader"].capabilities).capabilities


def test_a_tool_has_those_of_its_driver_or_else_all():
    driver = VulkanTarget("small", "small.json")
    driver._greeting = {"features": OPERATIONS[:1] + STAGES}
    alone, checked = (OptimiserTarget("tool", Tools(), "spirv-opt", {}, found) for found in (None, driver))
    assert alone.capabilities == ADDABLE_CAPABILITIES
    assert checked.capabilities == ChainTarget("both", [alone, driver]).capabilities == ("GroupNonUniform",)
