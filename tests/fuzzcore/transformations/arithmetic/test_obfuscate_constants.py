import pytest

from fuzzcore.spirv.enums import Op
from fuzzcore.transformations.arithmetic.obfuscate_constants import (
    obfuscate_branch_conditions,
    obfuscate_constants,
)
from tests.support.listing import Listing
from tests.support.uniform_block import BLOCK, FACTS, USE

BRANCH = """
    OpSelectionMerge %merge None
    OpBranchConditional %true %merge %arm
    %arm = OpLabel
    OpBranch %merge
    %merge = OpLabel
"""


def sources(ctx, id_):
    """The opcodes of everything that a value is computed from."""
    found = ctx.places[id_]
    return [found.opcode, *(opcode for operand in found.ids for opcode in sources(ctx, operand))]


@pytest.mark.parametrize("propose", [obfuscate_constants, obfuscate_branch_conditions])
@pytest.mark.parametrize("seed", range(3))
def test_a_branch_comes_to_depend_on_a_uniform(propose, seed):
    m = Listing(BLOCK + USE + BRANCH, uniforms=FACTS)
    m.run_pass(propose, seed)
    assert Op.Load in sources(m.ctx, m.block("entry").terminator.condition)


def test_the_index_of_a_uniform_is_hidden_in_its_turn():
    m = Listing(BLOCK + USE + "".join(f"%c{n} = OpFNegate %float %f1\n" for n in range(16)), uniforms=FACTS)
    m.run_pass(obfuscate_constants)
    loads = {sources(m.ctx, m[f"c{n}"]).count(Op.Load) for n in range(16)}
    assert min(loads) == 1
    assert max(loads) > 1


def test_compares_plain_constants_where_no_uniform_may_be_used():
    m = Listing(BLOCK + BRANCH, uniforms=FACTS)
    m.run_pass(obfuscate_constants)
    assert sources(m.ctx, m.block("entry").terminator.condition)[1:] == [Op.Constant, Op.Constant]
