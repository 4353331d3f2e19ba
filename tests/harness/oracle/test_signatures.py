"""The files in outputs/ are what real programs, the address sanitizer and gdb printed."""

import re
from pathlib import Path

import pytest

from harness.oracle import signatures
from harness.result import Result


def saved(name):
    return (Path(__file__).parent / "outputs" / f"{name}.txt").read_text()


@pytest.mark.parametrize(
    ("status", "name", "expected"),
    [
        ("crash", "assertion", 'Assertion `k != N && "phi has N operand"\' failed'),
        (
            "crash",
            "spirv-cross-assertion",
            "Assertion `loop_header_block.merge == SPIRBlock::MergeLoop' failed",
        ),
        ("crash", "sanitizer", "AddressSanitizer heap-use-after-free in fold_constant < run_pass < main"),
        ("error", "spirv-cross-error", "Use of undeclared variable on a switch statement."),
    ],
)
def test_takes_the_cause_whatever_the_numbers(status, name, expected):
    for output in (saved(name), re.sub(r"(?<=[:=])\d+", "777", saved(name))):
        assert signatures.signature(Result(status, "SIGABRT", output)) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("backtrace", "fold_constant < run_pass < main"),
        ("recursion", "endless recursion through walk_block"),
        ("stripped", "spirv-opt+0x24bed9"),
    ],
)
def test_takes_the_top_of_a_backtrace(name, expected):
    assert signatures.top_frames(signatures.backtrace_in(saved(name))) == expected


def test_takes_ids_out_of_a_validators_complaint():
    message = (
        "instruction 151: The continue construct with the continue target '317[%317]' is not structurally "
        "post dominated by the back-edge block '426[%426]' %426 = OpLabel"
    )
    expected = "The continue construct with the continue target ID is not structurally post dominated by "
    expected += "the back-edge block ID"
    assert signatures.signature(Result("invalid_output", message)) == expected


def test_a_lost_device_and_a_hang_have_signatures():
    lost = "vkQueueWaitIdle gave VK_ERROR_DEVICE_LOST"
    assert signatures.signature(Result("crash", lost)) == lost
    assert signatures.signature(Result("hang", "it did not finish in time")) == "no end"
