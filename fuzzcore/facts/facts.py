"""The seven kinds of fact, in one place."""

from collections.abc import Iterable, Sequence

from fuzzcore.analysis.index import Index
from fuzzcore.facts.synonyms import Path, Synonyms
from fuzzcore.facts.uniforms import UniformFact, resolve
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block, Function
from fuzzcore.spirv.opcodes import DERIVES_POINTER


class Facts:
    """Facts outlive ids. No id is ever used twice, so a fact about one that has gone is harmless."""

    def __init__(self, index: Index, uniforms: Iterable[UniformFact] = ()) -> None:
        self._index = index
        self._dead_blocks: dict[Id, None] = {}
        self._irrelevant: dict[Id, None] = {}
        self._irrelevant_pointees: dict[Id, None] = {}
        self._livesafe: dict[Id, None] = {}
        #: For queries. Record through `add_synonym` and `add_equation`, which know what may not be one.
        self.synonyms = Synonyms(index)
        self.uniforms = resolve(index, uniforms)

    # A dead block never runs.

    def mark_dead(self, block: Block) -> None:
        self._dead_blocks[block.id] = None

    def is_dead(self, block: Block | None) -> bool:
        return block is not None and block.id in self._dead_blocks

    def dead_blocks(self) -> list[Block]:
        return [block for label in self._dead_blocks if (block := self._index.block(label))]

    # No use of an irrelevant id can affect the result, so any use may get another value of its type.

    def mark_irrelevant(self, id_: Id) -> None:
        self._irrelevant[id_] = None

    def is_irrelevant(self, id_: Id) -> bool:
        if id_ in self._irrelevant:
            return True
        found = self._index.places.get(id_)
        return found is not None and found.block is not None and found.block.id in self._dead_blocks

    def irrelevant_values(self) -> list[Instruction]:
        ids = dict(self._irrelevant)
        for block in self.dead_blocks():
            ids.update((instruction.result, None) for instruction in block.instructions)
        return [value for id_ in ids if (value := self._index.value(id_))]

    # What an irrelevant pointee holds cannot affect the result.

    def mark_pointee_irrelevant(self, pointer: Id) -> None:
        self._irrelevant_pointees[pointer] = None

    def is_pointee_irrelevant(self, pointer: Id) -> bool:
        """Holds for access chains into such memory, and for copies of the pointer, too."""
        while pointer not in self._irrelevant_pointees:
            found = self._index.places.get(pointer)
            if found is None or found.opcode not in DERIVES_POINTER:
                return False
            pointer = found.pointer
        return True

    def irrelevant_pointees(self) -> list[Instruction]:
        return [value for id_ in self._irrelevant_pointees if (value := self._index.value(id_))]

    # A livesafe function ends, stays in bounds and writes only irrelevant memory, whatever its arguments.

    def mark_livesafe(self, function: Function) -> None:
        self._livesafe[function.id] = None

    def is_livesafe(self, function: Function) -> bool:
        return function.id in self._livesafe

    # Synonyms hold the same bits wherever both are available.

    def can_be_synonym(self, id_: Id) -> bool:
        """Not an irrelevant id, whose uses may change, and not an undef, whose uses may differ."""
        value = self._index.value(id_)
        return value is not None and value.opcode != Op.Undef and not self.is_irrelevant(id_)

    def add_synonym(self, a: Id, b: Id, a_path: Path = (), b_path: Path = ()) -> None:
        """Does nothing if either cannot be a synonym."""
        if self.can_be_synonym(a) and self.can_be_synonym(b):
            self.synonyms.add(a, b, a_path, b_path)

    def add_equation(self, result: Id, opcode: int, operands: Sequence[Id]) -> None:
        """Record `result = opcode(operands)`. Only an operand that is marked as defined cancels out."""
        if all(self.can_be_synonym(id_) for id_ in (result, *operands)):
            self.synonyms.add_equation(result, opcode, operands)

    def inherit(self, copy: Id, original: Id) -> None:
        """Give the clone of a block or an instruction the facts that hold for both. It is no synonym."""
        for marked in (self._dead_blocks, self._irrelevant, self._irrelevant_pointees):
            if original in marked:
                marked[copy] = None
