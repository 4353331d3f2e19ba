import pytest

from fuzzcore.spirv.enums import Capability
from fuzzcore.transformations.hints.add_no_contraction_decoration import AddNoContractionDecoration
from tests.support.listing import Listing


@pytest.mark.parametrize(
    ("operation", "dead", "inexact"),
    [
        ("OpFMul %float %f1 %f1", (), True),
        ("OpFMul %float %f1 %f1", ("entry",), False),
        ("OpIMul %int %i1 %i1", (), False),
    ],
)
def test_decorates_once_and_is_inexact_on_floats_that_matter(operation, dead, inexact):
    m = Listing(f"+ OpDecorate %x NoContraction\n%x = {operation}").dead(*dead)
    (step,) = m.check(AddNoContractionDecoration(m["x"]))
    assert step.inexact == inexact
    assert m.refuses(AddNoContractionDecoration(m["x"]))


def test_refuses_what_is_no_arithmetic():
    m = Listing("%x = OpCopyObject %float %f1")
    for id_ in (m["x"], m["f1"], 999):
        assert m.refuses(AddNoContractionDecoration(id_))


def test_refuses_a_module_with_fast_math_modes():
    m = Listing("%x = OpFMul %float %f1 %f1")
    # Older assemblers do not know the capability.
    m.ctx.capabilities |= {Capability.FloatControls2}
    assert m.refuses(AddNoContractionDecoration(m["x"]))
