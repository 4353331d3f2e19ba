import pytest

from fuzzcore.analysis import memory
from fuzzcore.transformations.memory.access_chain import AccessChain, ChainIndex, add_access_chains
from tests.support.listing import Listing
from tests.support.memories import MEMORIES, with_dead_block


def test_a_constant_index():
    m = Listing(MEMORIES + "+ %part = OpAccessChain %uniform_int %buffer %u1")
    m.check(AccessChain(m["buffer"], (ChainIndex(1),), m.before("OpReturn")))


def test_a_value_is_clamped():
    m = Listing(f"""{MEMORIES}
        + %glsl = OpExtInstImport "GLSL.std.450"
        + %clamped = OpExtInst %int %glsl UMin %n %i1
        + %part = OpAccessChain %local_int %array %clamped
    """)
    m.check(AccessChain(m["array"], (ChainIndex(0, m["n"]),), m.before("OpReturn")))
    assert memory.is_in_bounds(m.ctx, m["part"])


def test_only_a_dead_block_indexes_with_what_may_be_undefined():
    m = Listing(with_dead_block()).dead("dead")
    indices = (ChainIndex(0, m["garbage"]),)
    assert m.refuses(AccessChain(m["array"], indices, m.before("OpReturn")))
    assert not m.refuses(AccessChain(m["array"], indices, m.before("OpBranch %merge")))


@pytest.mark.parametrize(
    ("base", "indices"),
    [
        ("array", []),
        ("array", [2]),
        ("array", [0, 0]),
        ("array", ["f1"]),
        ("array", ["int"]),
        ("buffer", ["n"]),
        ("unused", [0]),
        ("n", [0]),
    ],
)
def test_refuses(base, indices):
    m = Listing(MEMORIES)
    indices = tuple(ChainIndex(0, m[i]) if isinstance(i, str) else ChainIndex(i) for i in indices)
    assert m.refuses(AccessChain(m[base], indices, m.before("OpReturn")))


def test_leaves_a_block_of_built_ins_alone():
    m = Listing("""
        OpEntryPoint Vertex %main "main" %vertex
        OpDecorate %Vertex Block
        OpMemberDecorate %Vertex 0 BuiltIn Position
        OpMemberDecorate %Vertex 1 BuiltIn PointSize
        %Vertex = OpTypeStruct %vec4 %float
        %to_vertex = OpTypePointer Output %Vertex
        %to_vec4 = OpTypePointer Output %vec4
        %vertex = OpVariable %to_vertex Output
        %position = OpAccessChain %to_vec4 %vertex %i0
    """)
    assert m.refuses(AccessChain(m["vertex"], (ChainIndex(1),), m.before("OpReturn")))
    assert m.refuses(AccessChain(m["position"], (ChainIndex(0, m["i1"]),), m.before("OpReturn")))
    assert not m.refuses(AccessChain(m["position"], (ChainIndex(1),), m.before("OpReturn")))


def test_the_pass_makes_both_kinds_of_index():
    chains = [chain for seed in range(4) for chain in Listing(MEMORIES).run_pass(add_access_chains, seed)]
    assert {bool(index.value) for chain in chains for index in chain.indices} == {False, True}
