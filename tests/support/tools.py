"""The SPIR-V tools, called directly so that tests of the core do not lean on the harness."""

import os
import subprocess

from fuzzcore.analysis.objections import broken_rule

#: Another `spirv-val` than the one on PATH, to run the tests against a newer validator.
VALIDATOR = os.environ.get("SHADEFUZZ_TEST_VALIDATOR", "spirv-val")
ENVIRONMENTS = {0: "vulkan1.0", 1: "vulkan1.1", 2: "vulkan1.1", 3: "vulkan1.1", 4: "vulkan1.1spv1.4"}
ENVIRONMENTS |= {5: "vulkan1.2", 6: "vulkan1.3"}


def _run(command, data):
    return subprocess.run(command, input=data, capture_output=True, check=False)


def assemble(text, environment="vulkan1.0"):
    command = ["spirv-as", "--preserve-numeric-ids", "--target-env", environment, "-o", "-", "-"]
    done = _run(command, text.encode())
    assert done.returncode == 0, done.stderr.decode() + text
    return done.stdout


def disassemble(spirv):
    done = _run(["spirv-dis", "--raw-id", "--no-indent", "--no-header", "-"], spirv)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


def complaint(spirv):
    """What the validator has against a module, or the rule that it does not check; "" if it is valid."""
    done = _run([VALIDATOR, "--target-env", ENVIRONMENTS[spirv[5]], "-"], spirv)
    if done.returncode:
        return (done.stdout + done.stderr).decode() or "invalid"
    return broken_rule(spirv)
