"""Which operands may be exchanged for another id, and for which."""

from fuzzcore.analysis.effects import is_pure
from fuzzcore.analysis.flow import Flow
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.grammar import FORMS, opcodes_in
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.opcodes import ACCESS_CHAINS, ATOMICS
from fuzzcore.spirv.types import Type

_ANY_VALUE = opcodes_in("Derivative") | {
    Op.Phi,
    Op.Store,
    Op.ReturnValue,
    Op.BranchConditional,
    Op.Switch,
    Op.FunctionCall,
}
_HAS_COORDINATE = frozenset(
    opcode
    for opcode, form in FORMS.items()
    if form.name.startswith(("OpImageSample", "OpImageSparseSample")) and form.category == "Image"
) | {Op.ImageFetch, Op.ImageGather, Op.ImageDrefGather, Op.ImageRead, Op.ImageWrite}
COORDINATE_SLOT = 1
_ATOMICS_WITH_VALUE = ATOMICS - {Op.AtomicLoad, Op.AtomicIIncrement, Op.AtomicIDecrement}
_OWN_MEMORY = (StorageClass.Function, StorageClass.Private, StorageClass.Workgroup)
_BUFFERS = (StorageClass.Uniform, StorageClass.StorageBuffer, StorageClass.PushConstant)
_IGNORES_SIGNEDNESS = frozenset(
    {Op.IAdd, Op.ISub, Op.IMul, Op.SNegate, Op.SDiv, Op.SRem, Op.SMod, Op.Not}
    | {Op.BitwiseAnd, Op.BitwiseOr, Op.BitwiseXor}
    | {Op.ShiftLeftLogical, Op.ShiftRightLogical, Op.ShiftRightArithmetic}
    | {Op.IEqual, Op.INotEqual, Op.ConvertSToF, Op.ConvertUToF, Op.SConvert, Op.UConvert}
    | ACCESS_CHAINS
    | {Op.ULessThan, Op.ULessThanEqual, Op.UGreaterThan, Op.UGreaterThanEqual}
    | {Op.SLessThan, Op.SLessThanEqual, Op.SGreaterThan, Op.SGreaterThanEqual}
)


def takes_any_value(flow: Flow, user: Instruction, slot: int) -> bool:
    """Whether the operand is a plain value that need not be a constant or any particular instruction.

    This lists what is allowed, so struct indices, scopes, memory semantics, offsets, initialisers and
    everything in an instruction that we do not model stay as they are.
    """
    if user.block is None or slot not in user.id_slots:
        return False
    value = flow.value(user.operands[slot])
    if value is None or not flow.types[value.type_id].is_plain:
        return False
    opcode = user.opcode
    if opcode == Op.Store:
        return slot == 1
    if opcode in _ANY_VALUE or is_pure(flow, user):
        return True
    if opcode in ACCESS_CHAINS:
        return _takes_any_index(flow, user, slot)
    if opcode in _ATOMICS_WITH_VALUE:
        return slot == len(user.operands) - 1 and opcode not in (Op.AtomicFlagTestAndSet, Op.AtomicFlagClear)
    return opcode in _HAS_COORDINATE and slot == COORDINATE_SLOT and opcode != Op.ImageRead


def ignores_signedness(user: Instruction) -> bool:
    """Whether each integer operand may be signed or unsigned, with the same result."""
    return user.opcode in _IGNORES_SIGNEDNESS


def accepts_type(flow: Flow, user: Instruction, slot: int, type_: Type) -> bool:
    """Whether the operand may be exchanged for one with the same bits and this type."""
    current = flow.type_of(user.operands[slot])
    return current is type_ or (ignores_signedness(user) and current.same_but_for_sign(type_))


def is_out_of_bounds(flow: Flow, user: Instruction, slot: int, id_: Id) -> bool:
    """Whether the id, as this operand, would be a constant index that selects nothing.

    The validator refuses a negative one, and a compiler may refuse any, even where it never runs.
    """
    index = flow.integer(id_) if user.opcode in ACCESS_CHAINS else None
    if index is None:
        return False
    # An index is read as signed, which is all that limits it in an array of unknown length.
    limit = indexed_types(flow, user)[slot - 1].count or 1 << flow.type_of(id_).width - 1
    return not 0 <= index < limit


def indexed_types(flow: Flow, chain: Instruction) -> list[Type]:
    """The composite that each index of an access chain selects from."""
    found = []
    current = flow.type_of(chain.pointer).pointee
    for index in chain.indices:
        found.append(current)
        current = current.members[flow.integer(index) or 0] if current.is_struct else current.element
    return found


def _takes_any_index(flow: Flow, chain: Instruction, slot: int) -> bool:
    """Arrays of descriptors need a feature to be indexed at run time, and stage interfaces have rules."""
    pointer = flow.type_of(chain.pointer)
    if not pointer.is_pointer:
        return False
    composites = indexed_types(flow, chain)[:slot]
    if composites[-1].is_struct:
        return False
    if pointer.storage_class in _BUFFERS:
        return composites[-1].is_plain or any(composite.is_struct for composite in composites)
    return pointer.storage_class in _OWN_MEMORY
