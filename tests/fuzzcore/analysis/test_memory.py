import pytest

from fuzzcore.analysis import memory, new_accesses
from tests.support.listing import Listing

MODULE = """
    %glsl = OpExtInstImport "GLSL.std.450"
    OpDecorate %Uniforms Block
    OpMemberDecorate %Uniforms 0 Offset 0
    OpDecorate %Buffer BufferBlock
    OpMemberDecorate %Buffer 0 Offset 0
    OpMemberDecorate %Buffer 1 Offset 4
    OpMemberDecorate %Buffer 1 NonWritable
    OpMemberDecorate %Buffer 1 Volatile
    OpDecorate %uniforms DescriptorSet 0
    OpDecorate %uniforms Binding 0
    OpDecorate %buffer DescriptorSet 0
    OpDecorate %buffer Binding 1
    %Uniforms = OpTypeStruct %int
    %Buffer = OpTypeStruct %int %int
    %pair = OpTypeArray %int %i2
    %local_pair = OpTypePointer Function %pair
    %to_uniforms = OpTypePointer Uniform %Uniforms
    %to_buffer = OpTypePointer Uniform %Buffer
    %uniform_int = OpTypePointer Uniform %int
    %uniforms = OpVariable %to_uniforms Uniform
    %buffer = OpVariable %to_buffer Uniform
    %takes_two = OpTypeFunction %void %local_int %local_int
    %array = OpVariable %local_pair Function
    %other = OpVariable %local_int Function
    %uniform = OpAccessChain %uniform_int %uniforms %i0
    %open = OpAccessChain %uniform_int %buffer %i0
    %locked = OpAccessChain %uniform_int %buffer %i1
    %n = OpLoad %int %uniform
    %clamp = OpExtInst %int %glsl UMin %n %i1
    %loose = OpExtInst %int %glsl UMin %n %i2
    %first = OpAccessChain %local_int %array %i0
    %second = OpAccessChain %local_int %array %i1
    %copy = OpCopyObject %local_int %second
    %any = OpAccessChain %local_int %array %n
    %clamped = OpAccessChain %local_int %array %clamp
    %too_far = OpAccessChain %local_int %array %loose
    %f = OpFunction %void None %takes_two
    %p = OpFunctionParameter %local_int
    %q = OpFunctionParameter %local_int
    %start = OpLabel
    %own = OpVariable %local_int Function
    OpReturn
    OpFunctionEnd
"""
POINTERS = ("uniform", "open", "locked", "first", "copy", "any", "clamped", "too_far", "p")


@pytest.fixture(scope="module")
def m():
    return Listing(MODULE)


def test_follows_chains_and_copies_to_the_root(m):
    assert memory.locate(m.ctx, m["copy"]) == (m.instruction("%array"), (m["i1"],))
    assert memory.root(m.ctx, m["p"]) is m.instruction("%p")


@pytest.mark.parametrize(
    ("question", "holds_for"),
    [
        (memory.is_memory_object_declaration, {"p"}),
        (memory.is_constant, {"uniform"}),
        (memory.is_read_only, {"uniform", "locked"}),
        (memory.is_shared, {"open", "locked"}),
        (memory.is_volatile, {"locked"}),
        (memory.is_in_bounds, set(POINTERS) - {"any", "too_far"}),
    ],
)
def test_kinds_of_pointer(m, question, holds_for):
    assert {name for name in POINTERS if question(m.ctx, m[name])} == holds_for


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        ("first", "second", False),
        ("second", "copy", True),
        ("first", "any", True),
        ("first", "array", True),
        ("first", "other", False),
        ("first", "open", False),
        ("open", "locked", False),
        ("open", "uniform", True),
        ("p", "q", True),
        ("p", "own", False),
    ],
)
def test_aliasing(m, a, b, expected):
    assert memory.may_alias(m.ctx, m[a], m[b]) == memory.may_alias(m.ctx, m[b], m[a]) == expected


def test_a_buffer_may_be_shorter_than_its_type_until_it_has_been_read(m):
    assert not memory.is_dereferenceable(m.ctx, m["uniform"], m.instruction("%n"))
    assert memory.is_dereferenceable(m.ctx, m["uniform"], m.instruction("%clamp"))


def test_a_buffer_that_the_original_never_writes_gains_no_store(m):
    assert new_accesses.may_gain_use(m.ctx, m["open"], m.function("main"))
    assert not new_accesses.may_gain_store(m.ctx, m["open"], m.function("main"))
    assert new_accesses.may_gain_store(m.ctx, m["first"], m.function("main"))
