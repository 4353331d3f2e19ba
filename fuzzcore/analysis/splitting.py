"""Where a block may be cut in two."""

from fuzzcore.analysis.flow import Flow
from fuzzcore.spirv.debug_info import Debug
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Instruction


def can_split_before(flow: Flow, before: Instruction) -> bool:
    """A loop header stays whole, because its back edge has to reach its merge instruction's block."""
    if not flow.can_insert_before(before) or before.owner.is_loop_header:
        return False
    block, order = before.owner, before.order
    for type_ in flow.types.images:
        for made in flow.values_of_type(type_.id):
            if made.block is block and made.order < order:
                if any(user.block is block and user.order >= order for user in flow.users(made.result)):
                    return False
    return block is not block.function.entry or not any(
        call.block is block and call.order >= order and _stays_in_entry_block(flow, call)
        for call in flow.instructions(Op.ExtInst)
    )


def _stays_in_entry_block(flow: Flow, call: Instruction) -> bool:
    """`DebugFunctionDefinition` has to be in its function's first block."""
    return call.extended_opcode == Debug.FunctionDefinition and flow.is_debug(call)
