"""The files in outputs/ are what real programs, the address sanitizer and gdb printed."""

import re
from pathlib import Path

import pytest

from harness.model.result import Result
from harness.model.signature import Signature
from harness.oracle import signatures
from harness.system import debugger


def text_of(result):
    return str(signatures.signature(result))


def at(backtrace):
    return Signature("SIGSEGV").with_frames(signatures.own_frames(backtrace))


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
        assert text_of(Result(status, "SIGABRT", output)) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("backtrace", "fold_constant < run_pass < main"),
        ("recursion", "endless recursion through walk_block"),
        ("stripped", "spirv-opt+0x24bed9"),
    ],
)
def test_takes_the_top_of_a_backtrace(name, expected):
    assert str(at(debugger.backtrace_in(saved(name)))) == f"SIGSEGV in {expected}"


def test_takes_ids_out_of_a_validators_complaint():
    message = (
        "instruction 151: The continue construct with the continue target '317[%317]' is not structurally "
        "post dominated by the back-edge block '426[%426]' %426 = OpLabel"
    )
    expected = "The continue construct with the continue target ID is not structurally post dominated by "
    expected += "the back-edge block ID"
    assert text_of(Result("invalid_output", message)) == expected


@pytest.mark.parametrize(
    "message",
    [
        "OpStore Pointer <id> '1[%index]'s type does not match Object <id> '9[%9]'s type. OpStore %index %9",
        "instruction 7: OpPhi's result type <id> '1[%int]' does not match incoming value <id> '2[%2]'",
        "instruction 6: The Result Type must be the same as Composite type in OpCompositeInsert",
    ],
)
def test_a_value_of_the_wrong_type_is_one_fault_whatever_uses_it(message):
    assert text_of(Result("invalid_output", message)) == "mismatched types"


@pytest.mark.parametrize(
    ("said", "expected"),
    [
        (
            "'=' : global const initializers must be constant ' const 9-element array of highp float'",
            "global const initializers must be constant",
        ),
        (
            "'!' :  wrong operand type no operation '!' exists that takes an operand of type  const bool",
            "wrong operand type no operation '!' exists that takes an operand",
        ),
        ("'=' :  cannot convert from ' temp int' to ' temp uint'", "cannot convert"),
        ("'const' : constant type does not match", "constant type does not match"),
    ],
)
def test_takes_names_and_types_out_of_a_compilers_complaint(said, expected):
    result = Result("invalid_output", f"does not compile: {said}")
    assert text_of(result) == f"does not compile: {expected}"


def test_a_lost_device_and_a_hang_have_signatures():
    lost = "vkQueueWaitIdle gave VK_ERROR_DEVICE_LOST"
    assert text_of(Result("crash", lost)) == lost
    assert text_of(Result("hang", "it did not finish in time")) == "no end"


@pytest.mark.parametrize("status", ["crash", "error"])
def test_colour_codes_leave_a_signature(status):
    plain = "LLVM ERROR: cannot select"
    coloured = "\x1b[1m\x1b[38;5;9mLLVM ERROR\x1b[0m: cannot \x1b[31mselect\x1b[0m"
    assert text_of(Result(status, "SIGABRT", coloured)) == text_of(Result(status, "SIGABRT", plain)) == plain


def test_a_crash_is_placed_by_its_innermost_function_whoever_called_it():
    def place(*functions):
        return at("".join(f"#{n} {name} (this=...)\n" for n, name in enumerate(functions))).place

    inner = "opt::Loop::IsLCSSA"
    assert place(inner, "opt::PeelingPass::Process") == place(inner, "opt::UnswitchPass::Process") == inner
    assert place("opt::Instruction::GetOperand", "opt::Manager::WhileEachUser", inner, "main") == inner


NAGA = """Validation Error

Caused by:
  In wgpuDeviceCreateShaderModule

Shader validation error: Function [0] 'main' is invalid
  ┌─ :1:1
  │
      Expression [475] is invalid
        Operation Negate can't work with [474]
"""


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        (NAGA, "Operation Negate can't work with [N]"),
        ("Validation Error\n  phi 12 has no block\n  in main\n", "phi N has no block"),
        (
            "compiling\nerror: no registers left\nerror: so no code\n2 errors generated.",
            "error: no registers left",
        ),
        ("reading\nbad operand %7\nCompilation failed.", "bad operand ID"),
        ("ACO ERROR:\n    In file a/b.cpp:8\n    Wrong operand size: v1: %3 = v_mov", "Wrong operand size"),
        ("ACO ERROR:\n    In file a/b.cpp:8\n    RA error found in BB27:\n", "RA error found in a block"),
        ("error\n", "error"),
    ],
)
def test_a_refusal_is_named_by_its_cause_and_not_its_heading(output, expected):
    assert str(signatures.signature(Result("error", "exit status 1", output))) == expected
