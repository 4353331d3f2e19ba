import math

import pytest

from fuzzcore import InputError, Log, Settings, fuzz, replay, shrink
from fuzzcore.reduction.cuts import ALL_CUTTERS
from fuzzcore.reduction.donations import simplify_donations
from fuzzcore.reduction.modules import cutting, instruction_count, size_of
from fuzzcore.reduction.reducer import Reducer
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Op
from tests.support.modules import donors, own_shader
from tests.support.tools import complaint


def has(spirv, *opcodes):
    return set(opcodes) <= {instruction.opcode for instruction in read_module(spirv)}


def variant_with(*opcodes, **settings):
    original = own_shader("early_exits.frag").code.spirv
    variants = (fuzz(original, seed, Settings(**settings), donors=donors()) for seed in range(50))
    return original, next(variant for variant in variants if has(variant.spirv, *opcodes))


def test_leaves_only_steps_that_are_needed_and_tests_no_module_twice():
    wanted = (Op.CopyMemory, Op.CompositeInsert)
    (original, variant), tested = variant_with(*wanted), []
    log = shrink(original, variant.log, lambda spirv: tested.append(spirv) or has(spirv, *wanted)).log
    assert has(replay(original, log).spirv, *wanted)
    for step in log.steps:
        assert not has(replay(original, log.with_steps(s for s in log.steps if s is not step)).spirv, *wanted)
    most = 2 * (len(log.steps) + math.log2(len(variant.log.steps)))
    assert len(set(tested)) == len(tested) < most < len(variant.log.steps) / 5


def test_shrinks_to_nothing_if_the_original_is_interesting():
    original, variant = variant_with()
    assert shrink(original, variant.log, lambda spirv: True).spirv == original


def test_says_so_if_the_variant_is_not_interesting():
    original, variant = variant_with()
    with pytest.raises(InputError, match="not interesting"):
        shrink(original, variant.log, lambda spirv: False)


def test_reduces_a_module_to_what_is_interesting():
    spirv = own_shader("fall_through.frag").code.spirv
    reducer = Reducer(spirv, lambda module: has(module, Op.BitwiseXor) and not complaint(module), size_of)
    assert reducer.run(cutting(ALL_CUTTERS))
    reduced = reducer.best
    assert has(reduced, Op.BitwiseXor)
    assert not has(reduced, Op.Switch)
    assert instruction_count(reduced) < 16 < instruction_count(spirv) / 8


def test_simplifies_a_donated_function():
    original, variant = variant_with(Op.BitwiseXor, passes=("donate_modules",))
    log = shrink(original, variant.log, lambda spirv: has(spirv, Op.BitwiseXor)).log

    def is_interesting(candidate):
        spirv = replay(original, candidate).spirv
        return has(spirv, Op.BitwiseXor) and not complaint(spirv)

    simpler = Log.from_bytes(simplify_donations(log, is_interesting).to_bytes())
    assert is_interesting(simpler)
    assert len(simpler.steps[0].transformation.code) < 20 < len(log.steps[0].transformation.code)
