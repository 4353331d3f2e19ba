"""An entry point's global variables: its resources, inputs, outputs and shared memory."""

from collections.abc import Callable, Mapping, Sequence

from fuzzcore.analysis.layout import byte_size
from fuzzcore.analysis.locations import located
from fuzzcore.interpreter.lanes import Group, Lane
from fuzzcore.interpreter.lockstep import Lockstep, Observer
from fuzzcore.interpreter.pointers import SLOT, Address, Local, Region, part_at, slots_in, with_part
from fuzzcore.interpreter.program import Program
from fuzzcore.interpreter.semantics.subgroups import words_of
from fuzzcore.interpreter.site import Site
from fuzzcore.interpreter.storage import Storage
from fuzzcore.interpreter.values import Cause, Doubt, Value, scalars
from fuzzcore.spirv.enums import BuiltIn, Decoration, Op, StorageClass
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.opcodes import ATOMICS, VARIABLES
from fuzzcore.spirv.types import Type

#: By set and binding, each descriptor's `Region`, image, sampler or texture.
Resources = Mapping[tuple[int, int], Sequence[Value]]
PUSH_CONSTANTS, ADDRESSED = (-1, -1), (-1, -2)
#: A built-in's whole value by its number, and any other scalar by its location and component.
Interface = dict[int | tuple[int, int], Value]

#: Copying this many values takes about as long as an instruction.
_IDS_PER_STEP = 200
_RESOURCE_CLASSES = {
    StorageClass.Uniform,
    StorageClass.StorageBuffer,
    StorageClass.Image,
    StorageClass.PhysicalStorageBuffer,
}
_MASKS: dict[int, Callable[[int, int], range]] = {
    BuiltIn.SubgroupEqMask: lambda place, size: range(place, place + 1),
    BuiltIn.SubgroupGeMask: lambda place, size: range(place, size),
    BuiltIn.SubgroupGtMask: lambda place, size: range(place + 1, size),
    BuiltIn.SubgroupLeMask: lambda place, size: range(place + 1),
    BuiltIn.SubgroupLtMask: lambda place, size: range(place),
}
SUBGROUP_BUILT_INS = frozenset(
    {
        *_MASKS,
        BuiltIn.SubgroupSize,
        BuiltIn.SubgroupLocalInvocationId,
        BuiltIn.SubgroupId,
        BuiltIn.NumSubgroups,
    }
)
#: Where a part of an input or output variable is, and its key in an `Interface`.
_Slot = tuple[tuple[int, ...], int | tuple[int, int]]


class Entry:
    def __init__(self, program: Program, observer: Observer | None = None) -> None:
        self.program, self._index, self._lockstep = program, program.index, Lockstep(program, observer)
        reached = program.index.calls.reachable_from(program.function)
        self._length = sum(len(block.instructions) for function in reached for block in function.blocks)
        self.variables = [
            variable
            for variable in program.index.module.globals
            if variable.opcode in VARIABLES
            and (
                any(user.owner.function in reached for user, _ in self._index.uses(variable.result))
                or (
                    variable.storage_class == StorageClass.Output
                    and variable.result in program.entry.interface
                )
            )
        ]
        self._inputs, self._outputs = (
            {v.result: self._slots(v) for v in self.variables if v.storage_class == storage_class}
            for storage_class in (StorageClass.Input, StorageClass.Output)
        )
        own = (StorageClass.Input, StorageClass.Output, StorageClass.Private)
        self._initial = {v.result: self._initial_value(v) for v in self.variables if v.storage_class in own}
        self.output_keys = {key for slots in self._outputs.values() for _, key in slots}
        self.input_keys = {key: id_ for id_, slots in self._inputs.items() for _, key in slots}

    @property
    def coverage(self) -> float:
        """The share of its instructions that have run."""
        return self._lockstep.reached / self._length

    @property
    def may_write_resources(self) -> bool:
        index = self._index
        writes = index.instructions(Op.Store, Op.CopyMemory, *ATOMICS)
        classes = {index.type_of(write.pointer).storage_class for write in writes}
        return bool(classes & _RESOURCE_CLASSES or index.instructions(Op.ImageWrite))

    def is_decorated(self, variable: Id, decoration: int) -> bool:
        """The variable, or a member of its block."""
        block = self._index.type_of(variable).pointee.id
        return any(self._index.is_decorated(id_, decoration) for id_ in (variable, block))

    def _slots(self, variable: Instruction) -> list[_Slot]:
        index, type_ = self._index, self._index.type_of(variable.result).pointee
        if built_in := index.decoration(variable.result, Decoration.BuiltIn):
            return [((), built_in[0])]
        if index.is_decorated(type_.id, Decoration.BuiltIn):
            members = [index.decoration(type_.id, Decoration.BuiltIn, n) for n in range(type_.count)]
            return [((n,), built_in[0]) for n, built_in in enumerate(members) if built_in]
        slots: list[_Slot] = []
        for path, location, component, part in located(index, variable.result):
            step = max(1, part.scalar.width // 32)
            slots += [((*path, n), (location, component + n * step)) for n in range(part.count)]
            if part.is_scalar:
                slots.append((path, (location, component)))
        return slots

    def _initial_value(self, variable: Instruction) -> Value:
        if variable.initializer:
            return self.program.constants[variable.initializer]
        cause, text = {
            StorageClass.Input: (Cause.UNMODELLED, "an input that is not modelled"),
            StorageClass.Output: (Cause.UNDEFINED, "an output that is not written"),
        }.get(variable.storage_class, (Cause.UNDEFINED, "a variable that is read before it is written"))
        site = Site(self.program, variable)
        return self.program.filled(site.type.pointee, site.doubt(cause, text))

    def bound(self, resources: Resources) -> list[Value]:
        """The values that every invocation starts with."""
        values, self.program.addressed = self.program.constants.copy(), resources.get(ADDRESSED, ())
        for variable in self.variables:
            if variable.result not in self._initial and variable.storage_class != StorageClass.Workgroup:
                values[variable.result] = self._resource(Site(self.program, variable), resources)
        return values

    def _resource(self, site: Site, resources: Resources) -> Value:
        variable, type_ = site.instruction, self._index.held_by(site.instruction)
        (group,), (binding,) = (
            self._index.decoration(variable.result, kind) or (0,)
            for kind in (Decoration.DescriptorSet, Decoration.Binding)
        )
        found = resources.get(
            PUSH_CONSTANTS if variable.storage_class == StorageClass.PushConstant else (group, binding)
        )
        if not found:
            site.refuse("a resource that is not bound")
        is_array = type_.is_array or type_.opcode == Op.TypeRuntimeArray
        element = type_.element if is_array else type_
        if variable.storage_class == StorageClass.UniformConstant:
            return Local([tuple(found) if is_array else found[0]])
        if not element.is_struct or not isinstance(found[0], Region):
            site.refuse("such a resource")
        blocks = tuple(Address(region, region.start, element) for region in found)
        return blocks if is_array else blocks[0]

    def shared_memory(self) -> dict[Id, Address]:
        """For one workgroup. Blocks with an explicit layout all lie at the same place."""
        variables = [v for v in self.variables if v.storage_class == StorageClass.Workgroup]
        types = {v.result: self._index.held_by(v) for v in variables}
        is_explicit = any(self._index.is_decorated(type_.id, Decoration.Block) for type_ in types.values())

        def region(size: int, among: list[Instruction]) -> Region:
            unset: Doubt | None = Site(self.program, among[0]).doubt(
                Cause.UNDEFINED, "shared memory that is read before it is written"
            )
            storage = Storage(bytearray(size), unset)
            for variable in among:
                if variable.initializer:
                    storage.overwrite(0, bytes(min(size, self._size(types[variable.result], is_explicit))))
            return Region(storage, 0, size, has_layout=is_explicit)

        if is_explicit:
            whole = region(max(self._size(type_, True) for type_ in types.values()), variables)
            return {id_: Address(whole, 0, type_) for id_, type_ in types.items()}
        return {
            v.result: Address(region(self._size(types[v.result], False), [v]), 0, types[v.result])
            for v in variables
        }

    def _size(self, type_: Type, is_explicit: bool) -> int:
        size = byte_size(self._index, type_) if is_explicit else SLOT * slots_in(type_)
        self.program.budget.spend(size // SLOT)
        return size

    def lane(self, group: Group, number: int, values: list[Value], inputs: Interface) -> Lane:
        """`number` is its place among the subgroups."""
        self.program.budget.spend(len(values) // _IDS_PER_STEP)
        lane, size = Lane(group, number, values.copy()), group.subgroup_size
        if not SUBGROUP_BUILT_INS.isdisjoint(self.input_keys):
            inputs = inputs | {
                built_in: words_of(mask(lane.place, size)) for built_in, mask in _MASKS.items()
            }
            inputs |= {BuiltIn.SubgroupSize: size, BuiltIn.SubgroupLocalInvocationId: lane.place}
            inputs[BuiltIn.SubgroupId] = lane.subgroup
        for id_, value in self._initial.items():
            for path, key in self._inputs.get(id_, ()):
                if key in inputs:
                    value = with_part(value, path, inputs[key])
            lane.values[id_] = Local([value])
        return lane

    def run(self, group: Group) -> list[Lane]:
        """Gives the invocations that were not killed."""
        return self._lockstep.call(self.program.function, group.lanes.copy())

    def outputs(self, lane: Lane) -> Interface:
        found: Interface = {}
        for id_, slots in self._outputs.items():
            site = Site(self.program, self._index.places[id_])
            value = lane.values[id_].cell[0]
            if self.program.is_relaxed(id_):
                value = site.relax(value, site.type.pointee)
            found.update((key, part_at(value, path)) for path, key in slots)
            for scalar in scalars(value):
                self.program.choices.note_output(scalar)
        return found
