"""A module under transformation: its analyses, its facts and its editor."""

from collections.abc import Iterable

from fuzzcore.analysis.flow import Flow
from fuzzcore.analysis.static_use import StaticUse
from fuzzcore.analysis.work import Work
from fuzzcore.declare import Declarer
from fuzzcore.editor import Editor
from fuzzcore.errors import InputError
from fuzzcore.facts.facts import Facts
from fuzzcore.facts.uniforms import UniformFact
from fuzzcore.fresh import FreshIds
from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.grammar import FORMS
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Module
from fuzzcore.spirv.opcodes import VARIABLES


class Context(Flow):
    def __init__(self, original: bytes | Module, uniforms: Iterable[UniformFact] = ()) -> None:
        module = original if isinstance(original, Module) else read_module(original)
        try:
            super().__init__(module)
            self.static_use = StaticUse(self)
            self.facts = Facts(self, uniforms)
            self.work = Work(self, self.facts)
        except KeyError as missing:
            raise InputError(f"the module is invalid: id {missing} is not defined as its use needs") from None
        #: Ids below this are the original's.
        self.original_bound = module.bound
        self.fresh = FreshIds(module)
        self.edit = Editor(self, self.facts, self.fresh)
        self.declare = Declarer(self, self.facts, self._declare)

    def is_available(self, id_: Id, before: Instruction) -> bool:
        """Whether a new use of this value may go in front of `before`."""
        value = self.value(id_)
        if value is None or not self.reaches(value, before):
            return False
        if value.block is None:
            return value.opcode not in VARIABLES or self.static_use.may_use(value, before.owner.function)
        return not self.types[value.type_id].is_image

    def available_value(self, id_: Id, before: Instruction | None) -> Instruction | None:
        """The definition of a plain value that is available there. None if `before` is None."""
        if before is None or not self.is_available(id_, before):
            return None
        return self.places[id_] if self.type_of(id_).is_plain else None

    def _declare(self, opcode: int, type_id: Id, operands: tuple[int, ...], irrelevant: bool) -> Id:
        words = (type_id, *operands) if type_id else operands
        key = " ".join([FORMS[opcode].name, *map(str, words)]) + (" irrelevant" if irrelevant else "")
        return self.edit.add_global(opcode, type_id, *operands, result=self.fresh(key), irrelevant=irrelevant)
