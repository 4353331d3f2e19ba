from fuzzcore import Settings
from fuzzcore.settings import ADDABLE_CAPABILITIES
from harness.system.config import Tools
from harness.targets.line import Line, Surroundings
from harness.targets.requirements import addable_capabilities
from harness.targets.steps.optimiser import Optimiser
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
    steps = [Optimiser("tool", "spirv-opt", (), {})]
    alone, checked = (Line("t", "spirv-opt", steps, Surroundings(Tools(), found)) for found in ([], [driver]))
    chain = Line("t", "chain", steps, Surroundings(Tools()), driver)
    assert alone.capabilities == ADDABLE_CAPABILITIES
    assert checked.capabilities == chain.capabilities == ("GroupNonUniform",)
