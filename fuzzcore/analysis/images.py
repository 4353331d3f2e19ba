"""An image or a sampler has to be used in the block that loads or makes it.

`spirv-val` checks this for `OpSampledImage` alone, so some originals break the rule. No step may.
"""

from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.types import IMAGE_TYPES


def has_stray_image(spirv: bytes) -> bool:
    """Whether the module breaks the rule."""
    module = read_module(spirv)
    types = {found.result for found in module.globals if found.opcode in IMAGE_TYPES}
    body = [instruction for function in module.functions for instruction in function.body()] if types else []
    homes = {made.result: made.block for made in body if made.type_id in types}
    return any(homes.get(id_, user.block) is not user.block for user in body for id_ in user.ids)
