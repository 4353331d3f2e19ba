"""A buffer's block, which gains members while the program is written and is declared at the end."""

from collections.abc import Iterator, Sequence

from fuzzcore.facts.uniforms import UniformFact
from fuzzcore.generator import types
from fuzzcore.generator.builder import Builder
from fuzzcore.generator.layouts import Layout, Placed, round_up, scalars_of
from fuzzcore.generator.policy import Policy
from fuzzcore.generator.resources import UNWRITTEN, Kind, Resource
from fuzzcore.interpreter.pointers import part_at
from fuzzcore.interpreter.storage import Codec
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.enums import Capability, Decoration, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

#: The feature and the capability for scalars of each narrow width.
_NARROW = {
    ("STORAGE_BUFFER", 8): ("storageBuffer8BitAccess", Capability.StorageBuffer8BitAccess),
    ("STORAGE_BUFFER", 16): ("storageBuffer16BitAccess", Capability.StorageBuffer16BitAccess),
    ("UNIFORM_BUFFER", 8): (
        "uniformAndStorageBuffer8BitAccess",
        Capability.UniformAndStorageBuffer8BitAccess,
    ),
    ("UNIFORM_BUFFER", 16): (
        "uniformAndStorageBuffer16BitAccess",
        Capability.UniformAndStorageBuffer16BitAccess,
    ),
    ("PUSH_CONSTANT", 8): ("storagePushConstant8", Capability.StoragePushConstant8),
    ("PUSH_CONSTANT", 16): ("storagePushConstant16", Capability.StoragePushConstant16),
}
#: Vulkan's least limits, in bytes.
_ROOM = {"PUSH_CONSTANT": 128, "UNIFORM_BUFFER": 16384}


def _most_bytes(type_: Type) -> int:
    """That a member can take, with the widest gaps before it and in it."""
    if type_.is_scalar_or_vector:
        return 5 * round_up(type_.size, 2) * type_.scalar.width // 8
    return 256 + 2 * sum(max(64, _most_bytes(type_.component(n))) for n in range(type_.count))


class Buffer:
    """With `records`, it is an array of structs, and each invocation has its own."""

    def __init__(
        self,
        builder: Builder,
        policy: Policy,
        name: str,
        kind: Kind,
        records: int = 0,
        is_written: bool = False,
    ) -> None:
        self._builder, self._policy, self._is_written = builder, policy, is_written
        self.name, self.kind, self.records = name, kind, records
        self.layout = Layout(policy.rules(kind == "UNIFORM_BUFFER"), policy.rng, policy.gaps)
        self.storage = {
            "PUSH_CONSTANT": StorageClass.PushConstant,
            "ADDRESSED": StorageClass.PhysicalStorageBuffer,
            "STORAGE_BUFFER": StorageClass.StorageBuffer if policy.version else StorageClass.Uniform,
        }.get(kind, StorageClass.Uniform)
        #: With more than one, they are aliases.
        self.variables: list[Id] = [builder.fresh()]
        self.decorations: list[int] = []
        self.address_at: tuple[str, int] | None = None
        self.members: list[Placed] = []
        self.offsets: list[int] = []
        self._contents: list[Sequence[Value] | None] = []
        self._end = 0
        self._block: Placed | None = None
        #: Of the records, once the block is declared.
        self.stride = 0

    def can_hold(self, type_: Type) -> bool:
        room = _ROOM.get(self.kind, 1 << 20) // max(1, self.records)
        if self._end + _most_bytes(type_) > room:
            return False
        return all(map(self._can_hold_scalar, types.scalar_types(type_)))

    def _can_hold_scalar(self, scalar: Type) -> bool:
        if scalar.width >= 32 or scalar.is_bool:
            return not scalar.is_bool
        return bool(self._policy.version) and self._narrow(scalar)[0] in self._policy.features

    def _narrow(self, scalar: Type) -> tuple[str, int]:
        return _NARROW["STORAGE_BUFFER" if self.kind == "ADDRESSED" else self.kind, scalar.width]

    def add(self, type_: Type, contents: Sequence[Value] | None, alignment: int = 1) -> int:
        """Gives the member's number. `contents` repeat over the records; with none it is left unwritten."""
        for scalar in types.scalar_types(type_):
            if scalar.width < 32:
                self._builder.require(
                    self._narrow(scalar)[1],
                    f"SPV_KHR_{scalar.width}bit_storage",
                    5 if scalar.width == 8 else 3,
                )
        placed = self.layout.place(type_)
        return self.add_placed(placed._replace(alignment=max(alignment, placed.alignment)), contents)

    def add_placed(self, placed: Placed, contents: Sequence[Value] | None) -> int:
        self.offsets.append(self.layout.offset_after(self._end, placed.alignment))
        self.members.append(placed)
        self._contents.append(contents)
        self._end = self.offsets[-1] + placed.size
        return len(self.members) - 1

    def block(self) -> Placed:
        """No member may be added after this."""
        if self._block is None:
            self._block = record = self.layout.struct(self.members, self.offsets)
            if self.records:
                is_runtime = self.kind == "STORAGE_BUFFER" and self._policy.rng.coin()
                array = self.layout.array(record, self.records)
                self.stride, array.type.count = array.size // self.records, 0 if is_runtime else self.records
                self._block = self.layout.struct([array], [0])
            is_old = self.kind == "STORAGE_BUFFER" and self.storage == StorageClass.Uniform
            id_ = self._builder.type(self._block.type)
            self._builder.decorate(id_, Decoration.BufferBlock if is_old else Decoration.Block)
            if self.kind == "STORAGE_BUFFER" and not self._is_written:
                for n in range(self._block.type.count):
                    self._builder.decorate_member(id_, n, Decoration.NonWritable)
        return self._block

    def path(self, number: Id, member: int, variable: int = 0) -> tuple[Id, ...]:
        """The base and the indices of an access chain to a member, in that invocation's record."""
        record = (self._builder.number(0), number) if self.records else ()
        return (self.variables[variable], *record, self._builder.number(member))

    def starts(self, member: int) -> tuple[int, ...]:
        """In each record."""
        return tuple(self.offsets[member] + n * self.stride for n in range(max(1, self.records)))

    def finish(self, binding: int, has_floats: bool = False) -> Resource:
        builder, block = self._builder, self.block()
        for variable in self.variables if self.kind != "ADDRESSED" else ():
            builder.global_variable(self.storage, builder.type(block.type), id_=variable)
            if self.kind != "PUSH_CONSTANT":
                builder.bind(variable, binding)
            for decoration in dict.fromkeys(self.decorations):
                builder.decorate(variable, decoration)
        data, words, facts = bytearray([UNWRITTEN]) * round_up(block.size, 4), set[int](), list[UniformFact]()
        slot = None if self.kind == "PUSH_CONSTANT" else (0, binding)
        for path, offset, scalar, value in self._scalars():
            if self._is_written:
                words.update(range(offset & ~3, offset + scalar.width // 8, 4))
            if value is not None:
                data[offset : offset + scalar.width // 8] = Codec.of(scalar).encode(value)
                if self.kind in ("UNIFORM_BUFFER", "PUSH_CONSTANT"):
                    facts.append(UniformFact(slot, path, scalar.encode(value)))
        checked, address_at = tuple(sorted(words)), self.address_at
        return Resource(
            self.name,
            self.kind,
            bytes(data),
            binding,
            has_floats,
            checked,
            address_at=address_at,
            facts=tuple(facts),
        )

    def _scalars(self) -> Iterator[tuple[tuple[int, ...], int, Type, Value]]:
        """The indices, the offset, the type and the value of each, or None for a value."""
        for member, (placed, contents) in enumerate(zip(self.members, self._contents, strict=True)):
            for n, start in enumerate(self.starts(member)):
                prefix = (0, n, member) if self.records else (member,)
                for path, scalar, offset in scalars_of(placed.type, (), start, placed.matrix):
                    value = part_at(contents[n % len(contents)], path) if contents else None
                    yield prefix + path, offset, scalar, value
