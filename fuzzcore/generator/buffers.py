"""A buffer's block, which gains members while the program is written and is declared at the end."""

import functools
from collections.abc import Iterator, Sequence

from fuzzcore.expressions.columns import write_column
from fuzzcore.expressions.types import has_matrix
from fuzzcore.facts.uniforms import UniformFact
from fuzzcore.generator.builder import Builder
from fuzzcore.generator.layouts import Layout, Placed, round_up, scalars_of
from fuzzcore.generator.mix import Mix
from fuzzcore.generator.resources import UNWRITTEN, Kind, Resource
from fuzzcore.interpreter.values import Value
from fuzzcore.spirv.enums import Capability, Decoration, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

#: For each kind of buffer: its word in the features `storage.*`, and the capability for each narrow width.
_NARROW = {
    "STORAGE_BUFFER": ("buffer", Capability.StorageBuffer8BitAccess, Capability.StorageBuffer16BitAccess),
    "UNIFORM_BUFFER": (
        "uniform",
        Capability.UniformAndStorageBuffer8BitAccess,
        Capability.UniformAndStorageBuffer16BitAccess,
    ),
    "PUSH_CONSTANT": ("push", Capability.StoragePushConstant8, Capability.StoragePushConstant16),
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
        mix: Mix,
        name: str,
        kind: Kind,
        records: int = 0,
        is_written: bool = False,
    ) -> None:
        self._builder, self._mix, self._is_written = builder, mix, is_written
        self.name, self.kind, self.records = name, kind, records
        self.layout = Layout(mix.rules(kind == "UNIFORM_BUFFER"), mix)
        self._features = () if is_written else (f"inputs.{kind.lower()}",)
        self._narrow = _NARROW.get(kind, _NARROW["STORAGE_BUFFER"])
        self.storage = {
            "PUSH_CONSTANT": StorageClass.PushConstant,
            "ADDRESSED": StorageClass.PhysicalStorageBuffer,
            "STORAGE_BUFFER": StorageClass.StorageBuffer if mix.version else StorageClass.Uniform,
        }.get(kind, StorageClass.Uniform)
        #: With more than one, they are aliases.
        self.variables: list[Id] = [builder.fresh()]
        #: One more, whose pointer has no type.
        self.untyped: Id = 0
        self.decorations: list[int] = []
        self.address_at: tuple[str, int] | None = None
        self.members: list[Placed] = []
        self.offsets: list[int] = []
        self._contents: list[Sequence[Value] | None] = []
        self._end = 0
        self._block: Placed | None = None
        #: Of the records, once the block is declared.
        self.stride, self._has_any_length = 0, False

    @property
    def is_wanted(self) -> bool:
        narrow = (f"storage.{self._narrow[0]}.{width}" for width in (8, 16))
        return any(name in self._mix.wanted for name in (*self._features, *narrow))

    def takes(self, type_: Type) -> bool:
        """Whether it may hold that type, if it has the room."""
        if any(scalar.is_bool for scalar in type_.scalars):
            return False
        return self._mix.allows(*self._features, *self._features_of(type_))

    def can_hold(self, type_: Type) -> bool:
        room = _ROOM.get(self.kind, 1 << 24) // max(1, self.records)
        return self._end + _most_bytes(type_) <= room and self.takes(type_)

    def _features_of(self, type_: Type) -> list[str]:
        found = [f"storage.{self._narrow[0]}.{scalar.width}" for scalar in type_.scalars if scalar.width < 32]
        # Each narrow result starts a word, which leaves gaps that few languages can have inside a row.
        found += ["layout.gaps"] * bool(found and self._is_written and self.records)
        is_nested = not type_.scalar.is_scalar or (self.records and self.kind == "UNIFORM_BUFFER")
        return found + ["layout.nested"] * bool(is_nested) + ["layout.matrix"] * has_matrix(type_)

    def add(self, type_: Type, contents: Sequence[Value] | None, alignment: int = 1) -> int:
        """Gives the member's number. `contents` repeat over the records; with none it is left unwritten."""
        self._mix.use(*self._features_of(type_))
        for width in (scalar.width for scalar in type_.scalars if scalar.width < 32):
            self._builder.require(
                self._narrow[1] if width == 8 else self._narrow[2],
                f"SPV_KHR_{width}bit_storage",
                5 if width == 8 else 3,
            )
        placed = self.layout.place(type_)
        if self._is_written and not self.members:
            alignment = max(4, alignment)  # So that each row is whole words.
        return self.add_placed(placed._replace(alignment=max(alignment, placed.alignment)), contents)

    def add_placed(self, placed: Placed, contents: Sequence[Value] | None) -> int:
        rules = self.layout.rules
        self._mix.use(*self._features, *[f"layout.{rules}"] * (rules != "std140"))
        self.offsets.append(self.layout.offset_after(self._end, placed.alignment))
        self.members.append(placed)
        self._contents.append(contents)
        self._end = self.offsets[-1] + placed.size
        return len(self.members) - 1

    @functools.cached_property
    def block_id(self) -> Id:
        """For code that names the block's type before it is declared."""
        return self._builder.fresh()

    def block(self) -> Placed:
        """No member may be added after this."""
        if self._block is None:
            self._block = record = self.layout.struct(self.members, self.offsets)
            if self.records:
                mix = self._mix
                is_runtime = self.kind == "STORAGE_BUFFER" and (mix.amount == "many" or mix.rng.coin())
                self._has_any_length = is_runtime or self.kind == "ADDRESSED"
                array = self.layout.array(record, self.records)
                self.stride, array.type.count = array.size // self.records, 0 if is_runtime else self.records
                self._block = self.layout.struct([array], [0])
            is_old = self.kind == "STORAGE_BUFFER" and self.storage == StorageClass.Uniform
            id_ = self._builder.declare_type(self._block.type, self.block_id if self.untyped else 0)
            self._builder.decorate(id_, Decoration.BufferBlock if is_old else Decoration.Block)
            if self.kind == "STORAGE_BUFFER" and not self._is_written:
                for n in range(self._block.type.count):
                    self._builder.decorate_member(id_, n, Decoration.NonWritable)
        return self._block

    def path(self, number: Id, member: int, variable: int = 0) -> tuple[Id, ...]:
        """The base and the indices of an access chain to a member, in that invocation's record."""
        record = (self._builder.number(0), number) if self.records else ()
        return (self.variables[variable], *record, self._builder.number(member))

    def finish(self, binding: int, has_floats: bool = False) -> Resource:
        builder, block = self._builder, self.block()
        for variable in filter(None, (*self.variables, self.untyped)) if self.kind != "ADDRESSED" else ():
            declare = builder.untyped_variable if variable == self.untyped else builder.global_variable
            declare(self.storage, builder.type(block.type), id_=variable)
            if self.kind != "PUSH_CONSTANT":
                builder.bind(variable, binding)
            for decoration in dict.fromkeys(self.decorations):
                builder.decorate(variable, decoration)
        data, words, facts = bytearray([UNWRITTEN]) * round_up(block.size, 4), set[int](), list[UniformFact]()
        slot = None if self.kind == "PUSH_CONSTANT" else (0, binding)
        for path, offset, scalar, numbers in self._scalars():
            if self._is_written:
                words.update(range(offset & ~3, offset + scalar.width // 8, 4))
            if numbers:
                write_column(
                    data,
                    range(offset, len(data), self.stride or len(data))[: self.records or 1],
                    scalar,
                    numbers,
                )
            for n in range(max(1, self.records)) if numbers and self.kind in _ROOM else ():
                indices = (0, n, *path) if self.records else path
                facts.append(UniformFact(slot, indices, scalar.encode(numbers[n % len(numbers)])))
        return Resource(
            *(self.name, self.kind, bytes(data), binding, has_floats, tuple(sorted(words))),
            address_at=self.address_at,
            facts=tuple(facts),
            stride=self.stride,
            has_any_length=self._has_any_length,
        )

    def _scalars(self) -> Iterator[tuple[tuple[int, ...], int, Type, Sequence[Value]]]:
        """Within a record: the indices, the offset, the type and the column of each, which may be empty."""
        for member, (placed, contents) in enumerate(zip(self.members, self._contents, strict=True)):
            for path, scalar, offset in scalars_of(placed.type, (), self.offsets[member], placed.matrix):
                numbers = contents or ()
                for index in path:
                    numbers = [value[index] for value in numbers]
                yield (member, *path), offset, scalar, numbers
