"""Where a block may be cut in two."""

from fuzzcore.analysis.flow import Flow
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Instruction

_DEBUG_FUNCTION_DEFINITION = 101


def can_split_before(flow: Flow, before: Instruction) -> bool:
    """A loop header stays whole, because its back edge has to reach its merge instruction's block."""
    if not flow.can_insert_before(before) or before.owner.is_loop_header:
        return False
    is_entry = before.owner is before.owner.function.entry
    for instruction in before.owner.instructions:
        if instruction.order >= before.order:
            if is_entry and stays_in_entry_block(flow, instruction):
                return False
        elif instruction.opcode == Op.SampledImage and any(
            user.order >= before.order for user, _ in flow.uses(instruction.result)
        ):
            return False
    return True


def stays_in_entry_block(flow: Flow, instruction: Instruction) -> bool:
    """`DebugFunctionDefinition` has to be in its function's first block."""
    return (
        instruction.opcode == Op.ExtInst
        and instruction.extended_opcode == _DEBUG_FUNCTION_DEFINITION
        and flow.is_debug(instruction)
    )
