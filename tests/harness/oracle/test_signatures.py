"""The files in outputs/ are what real programs, the address sanitizer and gdb printed."""

import re
from pathlib import Path

import pytest

from harness.model import outputs
from harness.model.result import Result
from harness.model.signature import Signature
from harness.system import debugger


def text_of(result):
    return str(outputs.signature(result))


def at(backtrace):
    return Signature("SIGSEGV").with_frames(outputs.own_frames(backtrace))


def saved(name):
    return (Path(__file__).parent / "outputs" / f"{name}.txt").read_text()


@pytest.mark.parametrize(
    ("status", "name", "expected"),
    [
        ("crash", "assertion", 'Assertion `k != N && "phi has N operand"\' failed in run_pass'),
        (
            "crash",
            "spirv-cross-assertion",
            "Assertion `loop_header_block.merge == SPIRBlock::MergeLoop' failed "
            "in spirv_cross::Compiler::analyze_variable_scope",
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
    ],
)
def test_takes_the_top_of_a_backtrace(name, expected):
    assert str(at(saved(name))) == f"SIGSEGV in {expected}"


def test_a_stripped_program_keeps_its_name():
    """It is what gdb 18 and /proc gave for a shell that killed itself."""
    backtrace = debugger.backtrace_in(*saved("stripped").split("--- maps ---"))
    assert str(at(backtrace)) == "SIGSEGV in dash+0xd6aa"


def test_takes_ids_out_of_a_validators_complaint():
    message = (
        "instruction 151: The continue construct with the continue target '317[%317]' is not structurally "
        "post dominated by the back-edge block '426[%426]' %426 = OpLabel"
    )
    expected = "The continue construct with the continue target ID is not structurally post dominated by "
    expected += "the back-edge block ID"
    assert text_of(Result("invalid_output", message)) == expected


def aborted(output, *functions):
    backtrace = "".join(f"#{n} {name} ()\n" for n, name in enumerate(("raise", "abort", *functions)))
    found = outputs.signature(Result("crash", "SIGABRT", output))
    return found if found.is_placed else found.with_frames(outputs.own_frames(backtrace))


@pytest.mark.parametrize(
    ("output", "functions", "expected"),
    [
        ("cc: a/b.c:7: int *fold(T<int>): Assertion `0' failed.", (), "Assertion `N' failed in fold"),
        ("thread 'main' panicked at src/nak/mod.rs:9:5:\nNone unwrapped", (), "None unwrapped in nak/mod.rs"),
        ("thread 'main' panicked at 'None unwrapped', src/ra.rs:9:5", (), "None unwrapped in ra.rs"),
        ("reading\nphi 12 has no block\n", ("die", "lower_phis", "main"), "phi N has no block in lower_phis"),
        (
            "LLVM ERROR: no",
            ("llvm::report_fatal_error", "llvm::ISel::run"),
            "LLVM ERROR: no in llvm::ISel::run",
        ),
        ("terminate called\n  what():  vector::at", ("Cfg::block", "main"), "vector::at in Cfg::block"),
        ("", ("cc+0x10", "cc+0x99", "cc+0x200"), "SIGABRT in cc+0x10 < cc+0x99"),
    ],
)
def test_an_abort_is_its_words_and_the_place_that_called_the_helper(output, functions, expected):
    assert str(aborted(output, *functions)) == expected


def test_a_line_tells_two_failures_apart_only_on_one_build():
    one, other = (aborted(f"cc: b.c:{line}: fold: Assertion `0' failed.") for line in (7, 9))
    assert (one.is_like(other), one.is_like(other, is_same_build=False)) == (False, True)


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
        return at("".join(f"#{n} {name} (this=...)\n" for n, name in enumerate(functions))).function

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
        (
            "ACO ERROR:\n    In file a/b.cpp:8\n    Wrong operand size: v1: %3 = v_mov",
            "Wrong operand size in b.cpp",
        ),
        (
            "ACO ERROR:\n    In file a/b.cpp:8\n    RA error found in BB27:\n",
            "RA error found in a block in b.cpp",
        ),
        ("error\n", "error"),
    ],
)
def test_a_refusal_is_named_by_its_cause_and_not_its_heading(output, expected):
    assert str(outputs.signature(Result("error", "exit status 1", output))) == expected


@pytest.mark.parametrize(
    ("address", "title"), [("0x0", "SIGSEGV in libcc.so+0x210"), ("0x9010", "SIGSEGV in generated code")]
)
def test_a_call_through_a_bad_pointer_is_placed_at_its_caller(address, title):
    frames = ",".join(f'frame={{addr="{at}",func="??"}}' for at in (address, "0x1210"))
    maps = "1000-2000 r-xp 0000 08:01 7   /usr/lib/libcc.so\n9000-a000 r-xp 0000 00:00 0 \n"
    backtrace = debugger.backtrace_in(f"^done,stack=[{frames}]", maps)
    assert str(Signature("SIGSEGV").with_frames(outputs.own_frames(backtrace))) == title


def test_one_sample_that_is_too_deep_does_not_take_a_hangs_place():
    def stack(*names):
        frames = ",".join(f'frame={{addr="0x1",func="{name}"}}' for name in names)
        return f"--- sample ---\n^done,stack=[{frames}]\n"

    samples = stack("copy", "unroll", "main") + stack(*["walk"] * 200) + stack("fold", "unroll", "main")
    assert debugger.shared_frames(samples, "") == "#0 unroll ()\n#1 main ()"
