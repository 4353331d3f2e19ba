"""A livesafe function's result is irrelevant, so these tests draw it to see what the function did."""

import pytest

from fuzzcore.passes import PassRun
from fuzzcore.rng import Rng
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import Op
from fuzzcore.transformations.functions.add_function import AddFunction
from fuzzcore.transformations.functions.function_call import FunctionCall
from harness.readers.inputs import read_shader
from harness.system.config import Tools
from harness.targets.drivers import software_drivers
from tests.support.donors import code_of
from tests.support.listing import Listing

HOST = """
    OpEntryPoint Fragment %main "main" %colour
    OpDecorate %colour Location 0
    %to_vec4 = OpTypePointer Output %vec4
    %colour = OpVariable %to_vec4 Output
    %full = OpConstant %float 255
    %number = OpConvertSToF %float %i0
    %level = OpFDiv %float %number %full
    %grey = OpCompositeConstruct %vec4 %level %level %level %level
    OpStore %colour %grey
"""
#: Two loops that never end, one in the other, count their trips far outside an array.
DONOR = """
    %gives_int = OpTypeFunction %int
    %far = OpConstant %int 100000
    %pair = OpTypeArray %int %i2
    %local_pair = OpTypePointer Function %pair
    %f = OpFunction %int None %gives_int
    %start = OpLabel
    %array = OpVariable %local_pair Function
    %index = OpIAdd %int %far %far
    %counter = OpAccessChain %local_int %array %index
    OpBranch %outer
    %outer = OpLabel
    OpLoopMerge %end %back None
    OpBranchConditional %true %inner %end
    %inner = OpLabel
    %old = OpLoad %int %counter
    %new = OpIAdd %int %old %i1
    OpStore %counter %new
    OpLoopMerge %after %inner None
    OpBranchConditional %true %inner %after
    %after = OpLabel
    OpBranch %back
    %back = OpLabel
    OpBranch %outer
    %end = OpLabel
    %last = OpAccessChain %local_int %array %i1
    %trips = OpLoad %int %last
    OpReturnValue %trips
    OpFunctionEnd
"""


@pytest.fixture(scope="module")
def swiftshader():
    driver = {driver.name: driver for driver in software_drivers()}["swiftshader"]
    yield driver
    driver.close()


@pytest.mark.parametrize("limit", [2, 20])
def test_endless_loops_stop_at_the_limit_and_stay_in_bounds(swiftshader, tmp_path, limit):
    m = Listing(HOST)
    run = PassRun(m.ctx, Rng(0))
    function = run.make(AddFunction(code_of(DONOR, "f"), loop_limit=limit))
    result = run.make(FunctionCall(function, (), m.before("%number")))
    m.ctx.edit.rewrite(m.instruction("%number"), Op.ConvertSToF, result)
    (tmp_path / "variant.spv").write_bytes(write_module(m.ctx.module))
    shader = read_shader(tmp_path / "variant.spv", Tools())
    assert set(swiftshader.run(shader, 30).buffers[shader.picture]) == {limit}
