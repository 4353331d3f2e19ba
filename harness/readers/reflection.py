"""What a module takes and gives: its descriptors, push constants, inputs and outputs."""

from collections.abc import Callable
from typing import NamedTuple

from fuzzcore.analysis.call_graph import CallGraph
from fuzzcore.analysis.index import Index
from fuzzcore.analysis.locations import located
from fuzzcore.spirv.enums import Decoration, Dim, Op, StorageClass
from fuzzcore.spirv.grammar import FORMS, enumerant_name
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type
from harness.model.declarations import variables
from harness.model.result import UnsupportedError
from harness.model.shader import Stage, stage_name

PUSH_CONSTANT = "PUSH_CONSTANT"
ACCELERATION_STRUCTURE = "ACCELERATION_STRUCTURE_KHR"
#: The inputs and outputs that have an element for each vertex.
_ARRAYED: dict[int, tuple[str, ...]] = {
    StorageClass.Input: ("TESSELLATION_CONTROL", "TESSELLATION_EVALUATION", "GEOMETRY"),
    StorageClass.Output: ("TESSELLATION_CONTROL", "MESH"),
}
_COMPARING = [opcode for opcode, form in FORMS.items() if "Dref" in form.name]
_CHAINS = (Op.AccessChain, Op.InBoundsAccessChain)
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
    #: How many descriptors it needs. For an unsized array, as many as its constant indices reach.
    length: int
    image: Image | None
    is_unsized: bool = False

    @property
    def is_single(self) -> bool:
        return self.length == 1 and not self.is_unsized


class Varying(NamedTuple):
    """A scalar or a vector at one location."""

    location: int
    component: int
    type: Type
    is_patch: bool = False

    @property
    def shape(self) -> object:
        """What has to be the same in the stage that writes it and the stage that reads it."""
        return *self[:2], number_kind(self.type), self.type.scalar.width, self.type.size, self.is_patch


def number_kind(type_: Type) -> str:
    return "SFLOAT" if type_.scalar.is_float else "SINT" if type_.scalar.signed else "UINT"


def stage_of(entry: Instruction) -> str:
    return stage_name(entry.execution_model)


def entry_named(index: Index, stage: str, name: str) -> Instruction:
    for entry in index.entry_points:
        if entry.entry_name == name and stage_of(entry) == stage:
            return entry
    raise UnsupportedError(f"the module has no {stage.lower()} entry point named {name!r}")


def entry_of(index: Index, stage: Stage) -> Instruction:
    return entry_named(index, stage.stage, stage.entry)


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
    for variable in variables(index, *_BOUND):
        users = [user for user, _ in index.uses(variable.result) if not index.is_debug(user)]
        if any(user.owner.function in reached for user in users):
            found.append(_resource(index, variable))
    return found


def declared_resources(index: Index) -> list[Resource]:
    return [_resource(index, variable) for variable in variables(index, *_BOUND)]


def used_members(index: Index, block: Resource) -> set[int]:
    used = set()
    for user, _ in index.uses(block.variable):
        is_chain = user.opcode in _CHAINS and user.indices and block.is_single
        member = index.integer(user.indices[0]) if is_chain else None
        used |= set(range(block.type.count)) if member is None else {member}
    return used


def _resource(index: Index, variable: Instruction) -> Resource:
    type_, length = index.held_by(variable), 1
    if is_unsized := type_.opcode == Op.TypeRuntimeArray:
        chains = [user for user, _ in index.uses(variable.result) if user.opcode in _CHAINS and user.indices]
        length += max([0, *(index.integer(chain.indices[0]) or 0 for chain in chains)])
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
    elif type_.opcode == Op.TypeAccelerationStructureKHR:
        kind = ACCELERATION_STRUCTURE
    elif type_.opcode in (Op.TypeImage, Op.TypeSampledImage):
        kind, image = _image(index, index.places[type_.id])
    else:
        raise UnsupportedError(f"the runner has no descriptor for {index.places[type_.id].name}")
    (group,) = index.decoration(variable.result, Decoration.DescriptorSet) or (0,)
    (binding,) = index.decoration(variable.result, Decoration.Binding) or (0,)
    name = name_of(index, variable.result)
    return Resource(variable.result, name, kind, group, binding, type_, length, image, is_unsized)


def _image(index: Index, declaration: Instruction) -> tuple[str, Image]:
    is_combined = declaration.opcode == Op.TypeSampledImage
    if is_combined:
        declaration = index.places[declaration.operands[0]]
    scalar, dim, depth, arrayed, multisampled, sampled, format_ = declaration.operands[:7]
    if dim == Dim.Buffer:
        kind = "STORAGE_TEXEL_BUFFER" if sampled == 2 else "UNIFORM_TEXEL_BUFFER"
    elif dim == Dim.SubpassData:
        kind, dim = "INPUT_ATTACHMENT", 1
    elif dim in _VIEWS:
        kind = (
            "COMBINED_IMAGE_SAMPLER" if is_combined else "STORAGE_IMAGE" if sampled == 2 else "SAMPLED_IMAGE"
        )
    else:
        raise UnsupportedError(f"the runner has no image of dimension {enumerant_name('Dim', dim)}")
    view = _VIEWS.get(dim, "1D") + "_ARRAY" * arrayed
    format_name = enumerant_name("ImageFormat", format_)
    return kind, Image(view, index.types[scalar], depth == 1, bool(multisampled), format_name)


def varyings(
    index: Index, entry: Instruction, storage_class: int, only: Callable[[Id], bool] | None = None
) -> list[Varying]:
    """An entry point's inputs or outputs, without the built-in ones."""
    found: list[Varying] = []
    for id_ in filter(only, dict.fromkeys(entry.interface)):
        type_ = index.type_of(id_)
        own = (id_, type_.pointee.id, type_.pointee.element.id)
        if type_.storage_class != storage_class or any(
            index.is_decorated(n, kind)
            for n in own
            for kind in (Decoration.BuiltIn, Decoration.PerPrimitiveEXT)
        ):
            continue
        is_patch = any(index.is_decorated(n, Decoration.Patch) for n in own)
        is_arrayed = stage_of(entry) in _ARRAYED[storage_class] and not is_patch
        is_arrayed |= index.is_decorated(id_, Decoration.PerVertexKHR)
        if (type_.pointee.element if is_arrayed else type_.pointee).size > 256:
            raise UnsupportedError("an input or an output has more locations than any device")
        found += [Varying(*part[1:], is_patch) for part in located(index, id_, is_arrayed)]
    return found


def compared_variables(index: Index) -> set[Id]:
    """The images and the samplers that a depth comparison is made with."""
    found, pending = set(), [use.operands[0] for use in index.instructions(*_COMPARING)]
    while pending:
        if (id_ := pending.pop()) in found:
            continue
        found.add(id_)
        source = index.places[id_]
        if source.opcode == Op.SampledImage:
            pending += source.operands
        elif source.opcode in (Op.Load, Op.AccessChain, Op.CopyObject, Op.Image):
            pending.append(source.operands[0])
        elif source.opcode == Op.FunctionParameter:
            for call in index.instructions(Op.FunctionCall):
                passed = zip(index.functions[call.callee].parameters, call.arguments, strict=True)
                pending += [argument for parameter, argument in passed if parameter is source]
    return found
