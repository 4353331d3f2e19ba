from fuzzcore import catalogue
from scripts import generate_catalogue, generate_enums, generate_opcodes
from tests.support.corpora import CHECKOUT


def test_each_kind_has_one_source_file_one_test_file_and_a_summary():
    for kind, transformation in catalogue.transformations().items():
        described = catalogue.describe(transformation)
        assert transformation.__module__ == f"fuzzcore.transformations.{described['family']}.{kind}"
        assert (
            CHECKOUT / "tests/fuzzcore/transformations" / described["family"] / f"test_{kind}.py"
        ).is_file()
        assert described["summary"].endswith(".")


def test_passes_recommend_only_passes_that_exist():
    assert {name for found in catalogue.passes().values() for name in found.recommends} <= set(
        catalogue.passes()
    )


def test_the_generated_files_are_current():
    assert (CHECKOUT / "fuzzcore/spirv/enums.py").read_text() == generate_enums.render() + "\n"
    assert (CHECKOUT / "docs/transformations.md").read_text() == generate_catalogue.render()
    assert (CHECKOUT / "docs/opcodes.md").read_text() == generate_opcodes.render()
