import pytest

from fuzzcore import Settings, fuzz
from fuzzcore.spirv.debug_info import EXTENSION, Debug
from fuzzcore.transformations.debug.add_debug_function import AddDebugFunction
from tests.support.debug_info import debug_counts, debug_instructions, described


@pytest.mark.parametrize(
    ("style", "entry_points", "without_scope"), [("glslang", 0, 0), ("dxc", 1, 2), ("slang", 1, 0)]
)
def test_each_block_gets_the_scope_of_its_construct(style, entry_points, without_scope):
    m = described(
        lambda m: AddDebugFunction(m["main"], style, 1), lambda m: AddDebugFunction(m["helper"], style, 1)
    )
    counts = debug_counts(m)
    assert (counts["CompilationUnit"], counts["FunctionDefinition"], counts["Scope"]) == (1, 2, 8)
    assert (counts["LexicalBlock"], counts["EntryPoint"], counts["NoScope"]) == (
        3,
        entry_points,
        without_scope,
    )
    assert m.refuses(AddDebugFunction(m["main"], style, 1))


def test_a_selection_may_be_said_to_be_inlined():
    m = described(lambda m: AddDebugFunction(m["main"], "dxc", 2, has_inlined_code=True))
    (site,) = debug_instructions(m, Debug.InlinedAt)
    assert [s.block for s in debug_instructions(m, Debug.Scope) if site.result in s.ids] == [m.block("arm")]


@pytest.mark.parametrize("allowed", [(), (EXTENSION,)])
def test_a_variant_gains_the_extension_only_if_the_settings_allow_it(allowed):
    settings = Settings(passes=("add_debug_info",), capabilities=allowed)
    original = described().spirv
    assert any(fuzz(original, seed, settings).log.steps for seed in range(30)) == bool(allowed)
