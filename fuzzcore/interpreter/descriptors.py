"""All the invocations of a workgroup or a draw have to pick the same descriptor of an array."""

from collections.abc import Callable

from fuzzcore.interpreter.lanes import Lane
from fuzzcore.interpreter.site import Site
from fuzzcore.interpreter.values import typical
from fuzzcore.spirv.enums import Decoration, Op, StorageClass
from fuzzcore.spirv.opcodes import ACCESS_CHAINS

_BUFFERS = (StorageClass.Uniform, StorageClass.StorageBuffer)
#: Vulkan wants the decoration only on the operand of an access, which these lead to.
_HANDING_ON = ACCESS_CHAINS | {Op.Load, Op.CopyObject, Op.SampledImage, Op.Image, Op.ImageTexelPointer}


def has_to_be_uniform(site: Site) -> bool:
    """Whether it picks a descriptor by an index that is no constant, and nothing there is `NonUniform`."""
    chain, index = site.instruction, site.index
    if chain.opcode not in ACCESS_CHAINS or not chain.indices or index.integer(chain.indices[0]) is not None:
        return False
    base = site.operand_type(0)
    is_buffer = base.storage_class in _BUFFERS and index.places[chain.pointer].opcode == Op.Variable
    if not (is_buffer or base.storage_class == StorageClass.UniformConstant):
        return False
    made = [chain.result]
    for id_ in made:
        if index.type_of(id_).is_pointer or index.type_of(id_).is_image:
            made += (user.result for user in index.users(id_) if user.opcode in _HANDING_ON)
    return not any(index.is_decorated(id_, Decoration.NonUniform) for id_ in (chain.indices[0], *made))


def checking_its_index(site: Site, step: Callable[[Lane], object]) -> Callable[[Lane], None]:
    """The nth time that one invocation runs it is taken to be the nth time of the others."""
    result, id_ = site.instruction.result, site.instruction.indices[0]

    def checked(lane: Lane) -> None:
        group, n = lane.group, typical(lane.values[id_])
        turn = group.turns[lane, result] = group.turns.get((lane, result), 0) + 1
        if group.picks.setdefault((result, turn), n) != n:
            site.stray("a descriptor's index differs by invocation, and is not NonUniform")
        step(lane)

    return checked
