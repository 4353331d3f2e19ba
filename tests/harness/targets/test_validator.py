"""A validator that aborts as it quotes a source line, as that of SPIRV-Tools 2026.4 does."""

import dataclasses

from fuzzcore.generator.policy import policy_for
from fuzzcore.generator.program import generate
from fuzzcore.spirv.binary import read_module, write_module
from fuzzcore.spirv.enums import Op
from harness.system.config import Tools
from harness.system.validator import validate
from tests.support.surveys import VALIDATED_DEVICE


def test_an_error_is_found_without_the_lines_but_a_pass_is_not_believed(tmp_path):
    program = tmp_path / "validator"
    program.write_text(
        '#!/bin/sh\nspirv-dis in | grep -q " DebugLine " && kill -ABRT $$\nexec spirv-val "$@"\n'
    )
    program.chmod(0o755)
    tools = dataclasses.replace(Tools(), validator=str(program))
    spirv = generate(1, policy_for(VALIDATED_DEVICE), ("debug.variables", "size.12")).spirv
    module = read_module(spirv)
    store = next(instruction for instruction in module if instruction.opcode == Op.Store)
    store.operands = store.operands[1::-1]
    assert "OpStore Pointer" in validate(tools, write_module(module)).error
    assert validate(tools, spirv).unchecked == "spirv-val failed: SIGABRT"
