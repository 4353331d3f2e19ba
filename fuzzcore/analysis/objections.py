"""What a maintainer could hold against a module that `spirv-val` passes.

A text names a kind of objection and holds no ids, so those of two modules can be compared. Code that never
runs counts too, since a compiler folds it all the same.
"""

from collections.abc import Iterator

from fuzzcore.analysis.folding import Folder
from fuzzcore.analysis.index import Index
from fuzzcore.analysis.undefined_results import SHIFTS, UNDEFINED_COMPONENT
from fuzzcore.interpreter.semantics.images import TEXEL_OFFSETS
from fuzzcore.interpreter.values import Approx, scalars, signed, typical
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Capability, Decoration, ImageOperands, Op, StorageClass
from fuzzcore.spirv.grammar import FORMS
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.opcodes import ACCESS_CHAINS, BIT_FIELDS

STRAY_IMAGE = "an image or a sampler is used outside the block that loads it"
_OUT_OF_BOUNDS = "an index is out of bounds"

_POINTER_CHAINS = frozenset({Op.PtrAccessChain, Op.InBoundsPtrAccessChain})
_SIGNED_DIVISIONS = frozenset({Op.SDiv, Op.SRem, Op.SMod})
_DIVISIONS = _SIGNED_DIVISIONS | {Op.UDiv, Op.UMod}
_DYNAMIC = frozenset({Op.VectorExtractDynamic, Op.VectorInsertDynamic})
_LITERAL = frozenset({Op.CompositeExtract, Op.CompositeInsert})
_CONVERSIONS = frozenset({Op.ConvertFToS, Op.ConvertFToU})
_BRANCHES = frozenset({Op.BranchConditional, Op.Switch})
_NON_UNIFORM_IMAGES = frozenset(
    getattr(Capability, f"{kind}ArrayNonUniformIndexing")
    for kind in (
        "SampledImage",
        "StorageImage",
        "InputAttachment",
        "UniformTexelBuffer",
        "StorageTexelBuffer",
    )
)
#: The third operand of each picks one of four.
_ONE_OF_FOUR = frozenset({Op.ImageGather, Op.GroupNonUniformQuadBroadcast})
#: The slot of each one's image operands.
_IMAGE_MASKS = {
    opcode: 3 if "Dref" in FORMS[opcode].name or opcode == Op.ImageGather else 2
    for opcode in range(Op.ImageSampleImplicitLod, Op.ImageRead)
}
_CHECKED = ACCESS_CHAINS | _POINTER_CHAINS | _DIVISIONS | _DYNAMIC | _LITERAL | _BRANCHES | _ONE_OF_FOUR
_CHECKED |= SHIFTS | BIT_FIELDS | _CONVERSIONS | {Op.Undef}


def broken_rule(spirv: bytes) -> str:
    """A validation rule of the specification that the module breaks and `spirv-val` misses, or ""."""
    return next(_broken_rules(Index(read_module(spirv))), "")


def objections(spirv: bytes) -> frozenset[str]:
    """The broken rules, and the undefined behaviour that folding constants exposes."""
    index = Index(read_module(spirv))
    found, folder = set(_broken_rules(index)), Folder(index)
    for instruction in (*(each.unwrapped for each in index.module.globals), *index.instructions(*_CHECKED)):
        if instruction.opcode in _CHECKED:
            found.update(_undefined_behaviour(index, folder, instruction))
        elif instruction.opcode == Op.TypeArray:
            length, type_ = instruction.operands[1], index.type_of(instruction.operands[1])
            if any(n == 0 or (type_.signed and signed(n, type_.width) < 0) for n in folder.integers(length)):
                found.add("the length of an array is not positive")
    if any(_has_far_offset(index, folder, access) for access in index.instructions(*_IMAGE_MASKS)):
        found.add("a texel offset is past Vulkan's least limit")
    return frozenset(found.union(_lost_non_uniformity(index)))


def _lost_non_uniformity(index: Index) -> Iterator[str]:
    """Vulkan wants the decoration on the very operand of an access, and a capability for that."""
    has_capability = not _NON_UNIFORM_IMAGES.isdisjoint(index.capabilities)
    for made in index.instructions(Op.Load, Op.SampledImage, Op.Image, Op.CopyObject):
        if index.type_of(made.result).is_image:
            if not index.is_decorated(made.result, Decoration.NonUniform):
                if index.is_decorated(made.operands[0], Decoration.NonUniform):
                    yield "an image is made from a NonUniform one, and is not NonUniform itself"
            elif not has_capability:
                yield "an image is NonUniform, with no capability for such indexing"


def _has_far_offset(index: Index, folder: Folder, access: Instruction) -> bool:
    mask, *ids = access.operands[_IMAGE_MASKS[access.opcode] :] or (0,)
    if not mask & (ImageOperands.ConstOffset | ImageOperands.Offset | ImageOperands.ConstOffsets):
        return False
    before = (mask & (ImageOperands.Bias | ImageOperands.Lod)).bit_count() + 2 * bool(
        mask & ImageOperands.Grad
    )
    width = index.type_of(ids[before]).element.scalar.width
    return any(signed(n, width) not in TEXEL_OFFSETS for n in folder.integers(ids[before]))


def _broken_rules(index: Index) -> Iterator[str]:
    for type_ in index.types.images:
        for made in index.values_of_type(type_.id):
            if made.block and any(user.block is not made.block for user, _ in index.uses(made.result)):
                yield STRAY_IMAGE
    if any(_is_unconnected(index, v) for v in index.module.globals if v.opcode == Op.Variable):
        yield "an input or an output has no location, and is no built-in"
    for constant in index.module.globals:
        if constant.opcode in (Op.Constant, Op.SpecConstant) and _has_stray_bits(index, constant):
            yield "a narrow constant has the wrong high bits"
        if constant.opcode != Op.SpecConstantOp:
            continue
        type_, operation = index.types[constant.type_id], constant.unwrapped
        if type_.is_array or type_.is_struct:
            yield "an OpSpecConstantOp gives an aggregate"
        if _has_literal_out_of_range(index, operation):
            yield "a literal component of an OpSpecConstantOp is out of range"


def _is_unconnected(index: Index, variable: Instruction) -> bool:
    """The validator does not ask this of a compute shader's inputs."""
    if variable.storage_class not in (StorageClass.Input, StorageClass.Output):
        return False
    type_ = index.type_of(variable.result).pointee
    while type_.is_array or type_.opcode == Op.TypeRuntimeArray:
        type_ = type_.element
    ids, kinds = (variable.result, type_.id), (Decoration.BuiltIn, Decoration.Location)
    return bool(index.uses(variable.result)) and not any(index.is_decorated(id_, *kinds) for id_ in ids)


def _has_stray_bits(index: Index, constant: Instruction) -> bool:
    type_, word = index.types[constant.type_id], constant.operands[0]
    if type_.width >= 32:
        return False
    bits = word & (1 << type_.width) - 1
    return word != (signed(bits, type_.width) & 0xFFFFFFFF if type_.is_int and type_.signed else bits)


def _has_literal_out_of_range(index: Index, operation: Instruction) -> bool:
    if operation.opcode == Op.VectorShuffle:
        count = sum(index.type_of(vector).count for vector in operation.ids)
        return any(count <= n != UNDEFINED_COMPONENT for n in operation.operands[2:])
    if operation.opcode in _LITERAL:
        type_ = index.type_of(operation.composite)
        for n in operation.indices:
            if n >= type_.count and (type_.count or not type_.is_array):
                return True
            type_ = type_.component(n)
    return False


def _undefined_behaviour(index: Index, folder: Folder, instruction: Instruction) -> Iterator[str]:
    opcode, operands = instruction.opcode, instruction.operands
    if opcode == Op.Undef:
        type_ = index.types[instruction.type_id]
        if (type_.is_pointer or type_.is_image) and index.uses(instruction.result):
            yield "a pointer or an image is undefined"
    elif opcode in _BRANCHES:
        if folder.is_undefined(instruction.condition):
            yield "a branch depends on an undefined value"
    elif opcode in ACCESS_CHAINS or opcode in _POINTER_CHAINS:
        type_ = index.type_of(instruction.pointer).pointee
        for id_ in instruction.indices[opcode in _POINTER_CHAINS :]:
            yield from _bad_index(index, folder, id_, folder.length(type_))
            type_ = type_.component(index.integer(id_) or 0)
    elif opcode in _DYNAMIC:
        yield from _bad_index(index, folder, operands[-1], index.type_of(operands[0]).count)
    elif opcode in _CONVERSIONS:
        width = index.types[instruction.type_id].scalar.width
        least = -(opcode == Op.ConvertFToS) << width - 1
        numbers = (typical(x) for x in scalars(folder.value(operands[0])) if isinstance(x, float | Approx))
        if not all(least - 1 < number < least + (1 << width) for number in numbers):
            yield "a float does not fit the integer that it is converted to"
    elif opcode in _ONE_OF_FOUR:
        yield from _bad_index(index, folder, operands[2], 4)
    elif opcode in _LITERAL:
        type_ = index.type_of(instruction.composite)
        for n in instruction.indices:
            if n >= folder.length(type_):
                yield _OUT_OF_BOUNDS
                break
            type_ = type_.component(n)
    else:
        yield from _bad_arithmetic(folder, instruction, index.types[instruction.type_id].scalar.width)


def _bad_index(index: Index, folder: Folder, id_: Id, length: int) -> Iterator[str]:
    """A `length` of 0 is one that is not known."""
    if folder.is_undefined(id_):
        yield "an index is undefined"
    for bits in folder.integers(id_):
        if signed(bits, index.type_of(id_).width) < 0 or 0 < length <= bits:
            yield _OUT_OF_BOUNDS


def _bad_arithmetic(folder: Folder, instruction: Instruction, width: int) -> Iterator[str]:
    opcode, (*_, left, right) = instruction.opcode, instruction.operands
    if opcode in _DIVISIONS:
        if folder.is_undefined(right):
            yield "a divisor is undefined"
        if 0 in folder.integers(right):
            yield "a divisor is zero"
        overflow = (1 << width - 1, (1 << width) - 1)
        if opcode in _SIGNED_DIVISIONS and overflow[1] in folder.integers(right):
            if overflow in zip(scalars(folder.value(left)), scalars(folder.value(right)), strict=False):
                yield "a signed division overflows"
    elif opcode in SHIFTS:
        if any(count >= width for count in folder.integers(right)):
            yield "a shift is too wide"
    elif sum(folder.integers(left) + folder.integers(right)) > width:
        yield "a bit field is too wide"
