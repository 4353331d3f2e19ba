"""What a module takes and gives: its descriptors, push constants, inputs and outputs."""

from typing import NamedTuple

from fuzzcore.analysis.call_graph import CallGraph
from fuzzcore.analysis.index import Index
from fuzzcore.analysis.locations import located
from fuzzcore.spirv.enums import Decoration, Dim, Op, StorageClass
from fuzzcore.spirv.grammar import enumerant_name
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type
from harness.model.result import UnsupportedError
from harness.model.shader import Stage

PUSH_CONSTANT = "PUSH_CONSTANT"
_STAGES = {"GLCompute": "COMPUTE", "TessellationControl": "TESSELLATION_CONTROL"}
_STAGES |= {"TessellationEvaluation": "TESSELLATION_EVALUATION"}
_VIEWS = {0: "1D", 1: "2D", 2: "3D", 3: "CUBE"}
_BOUND = (
    StorageClass.PushConstant,
    StorageClass.Uniform,
    StorageClass.StorageBuffer,
    StorageClass.UniformConstant,
)


class Image(NamedTuple):
    view: str
    sampled_type: Type
    is_depth: bool
    is_multisampled: bool
    #: SPIR-V's name for the format, such as "Rgba8".
    format: str


class Resource(NamedTuple):
    variable: Id
    name: str
    #: A descriptor type, or `PUSH_CONSTANT`.
    kind: str
    set: int
    binding: int
    #: Inside the array of descriptors, if there is one.
    type: Type
    length: int
    image: Image | None


class Varying(NamedTuple):
    """A scalar or a vector at one location."""

    location: int
    component: int
    type: Type


def stage_of(entry: Instruction) -> str:
    name = enumerant_name("ExecutionModel", entry.execution_model)
    return _STAGES.get(name, name.upper())


def entry_of(index: Index, stage: Stage) -> Instruction:
    for entry in index.entry_points:
        if entry.entry_name == stage.entry and stage_of(entry) == stage.stage:
            return entry
    raise UnsupportedError(f"{stage.code} has no {stage.stage.lower()} entry point named {stage.entry!r}")


def name_of(index: Index, id_: Id, member: int | None = None) -> str:
    for user in index.users(id_):
        if member is None and user.opcode == Op.Name:
            return user.string(1)
        if user.opcode == Op.MemberName and user.operands[1] == member:
            return user.string(2)
    return ""


def resources(index: Index, entry: Instruction) -> list[Resource]:
    """Those that the entry point uses. The rest need not be bound."""
    found, reached = [], CallGraph(index).reachable_from(index.functions[entry.entry_function])
    for variable in index.module.globals:
        if variable.opcode != Op.Variable or variable.storage_class not in _BOUND:
            continue
        users = [user for user, _ in index.uses(variable.result) if not index.is_debug(user)]
        if any(user.owner.function in reached for user in users):
            found.append(_resource(index, variable))
    return found


def used_members(index: Index, block: Resource) -> set[int]:
    used = set()
    for user, _ in index.uses(block.variable):
        is_chain = (
            user.opcode in (Op.AccessChain, Op.InBoundsAccessChain) and user.indices and block.length == 1
        )
        member = index.integer(user.indices[0]) if is_chain else None
        used |= set(range(block.type.count)) if member is None else {member}
    return used


def _resource(index: Index, variable: Instruction) -> Resource:
    type_, length = index.type_of(variable.result).pointee, 1
    while type_.is_array or type_.opcode == Op.TypeRuntimeArray:
        type_, length = type_.element, length * (type_.count or 1)
    image = None
    if variable.storage_class == StorageClass.PushConstant:
        kind = PUSH_CONSTANT
    elif type_.is_struct:
        is_uniform = variable.storage_class == StorageClass.Uniform
        is_uniform &= not index.is_decorated(type_.id, Decoration.BufferBlock)
        kind = "UNIFORM_BUFFER" if is_uniform else "STORAGE_BUFFER"
    elif type_.opcode == Op.TypeSampler:
        kind = "SAMPLER"
    elif type_.opcode in (Op.TypeImage, Op.TypeSampledImage):
        kind, image = _image(index, index.places[type_.id])
    else:
        raise UnsupportedError(f"the runner has no descriptor for {index.places[type_.id].name}")
    (group,) = index.decoration(variable.result, Decoration.DescriptorSet) or (0,)
    (binding,) = index.decoration(variable.result, Decoration.Binding) or (0,)
    return Resource(
        variable.result, name_of(index, variable.result), kind, group, binding, type_, length, image
    )


def _image(index: Index, declaration: Instruction) -> tuple[str, Image]:
    is_combined = declaration.opcode == Op.TypeSampledImage
    if is_combined:
        declaration = index.places[declaration.operands[0]]
    scalar, dim, depth, arrayed, multisampled, sampled, format_ = declaration.operands[:7]
    if dim == Dim.Buffer:
        kind = "STORAGE_TEXEL_BUFFER" if sampled == 2 else "UNIFORM_TEXEL_BUFFER"
    elif dim in _VIEWS:
        kind = (
            "COMBINED_IMAGE_SAMPLER" if is_combined else "STORAGE_IMAGE" if sampled == 2 else "SAMPLED_IMAGE"
        )
    else:
        raise UnsupportedError(f"the runner has no image of dimension {enumerant_name('Dim', dim)}")
    view = _VIEWS.get(dim, "1D") + "_ARRAY" * arrayed
    format_name = enumerant_name("ImageFormat", format_)
    return kind, Image(view, index.types[scalar], depth == 1, bool(multisampled), format_name)


def varyings(index: Index, entry: Instruction, storage_class: int) -> list[Varying]:
    """An entry point's inputs or outputs, without the built-in ones."""
    found: list[Varying] = []
    for id_ in dict.fromkeys(entry.interface):
        type_ = index.type_of(id_)
        built_in = any(index.is_decorated(n, Decoration.BuiltIn) for n in (id_, type_.pointee.id))
        if type_.storage_class == storage_class and not built_in:
            if type_.pointee.size > 256:
                raise UnsupportedError("an input or an output has more locations than any device")
            found += [Varying(*part[1:]) for part in located(index, id_)]
    return found
