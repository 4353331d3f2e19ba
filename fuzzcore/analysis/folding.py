"""What a compiler that folds constants can know of a value, with no inputs."""

from fuzzcore.analysis.index import Index
from fuzzcore.interpreter.evaluation import meaning_of
from fuzzcore.interpreter.semantics import GLSL, PURE
from fuzzcore.interpreter.values import Cause, Doubt, StoppedError, Unknown, Value, is_same, scalars, tainted
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

_OPAQUE = Doubt(Cause.VARIES, "a value that does not fold")
_UNDEFINED = Doubt(Cause.UNDEFINED, "an undefined value")
_MOST_SCALARS = 1024
_BOOLEANS = {Op.ConstantTrue: True, Op.SpecConstantTrue: True, Op.ConstantFalse: False}
_BOOLEANS |= {Op.SpecConstantFalse: False}


class Folder:
    """Folds on demand, by the interpreter's meanings. A specialisation constant has its default."""

    def __init__(self, index: Index) -> None:
        self._index = index
        self._values: dict[Id, Value] = {}

    def value(self, id_: Id) -> Value:
        """A scalar that does not fold is `Unknown`. None stands for a type that is not plain, or is huge."""
        pending, sources = [id_], dict[Id, list[Id]]()
        while pending:
            top = pending[-1]
            if top in sources:
                self._values[top] = self._fold(top, sources.pop(pending.pop()))
            elif top in self._values:
                pending.pop()
            else:
                # What a loop carries round finds this value, and so does not fold.
                self._values[top] = _filled(self._index.type_of(top), _OPAQUE)
                sources[top] = [] if self._values[top] is None else self._sources(top)
                pending += [source for source in sources[top] if source not in self._values]
        return self._values[id_]

    def integers(self, id_: Id) -> list[int]:
        """The components that fold, read as unsigned."""
        return [scalar for scalar in scalars(self.value(id_)) if scalar.__class__ is int]

    def is_undefined(self, id_: Id) -> bool:
        return any(
            s.__class__ is Unknown and s.doubt.cause == Cause.UNDEFINED for s in scalars(self.value(id_))
        )

    def length(self, type_: Type) -> int:
        """Of a composite. 0 if it is not known."""
        if type_.is_array and not type_.count:
            return next(iter(self.integers(self._index.places[type_.id].operands[1])), 0)
        return type_.count

    def _sources(self, id_: Id) -> list[Id]:
        instruction = self._index.places[id_].unwrapped
        if instruction.opcode == Op.Phi:
            return list(instruction.incoming.values())
        if instruction.opcode == Op.Load:
            return self._stored(instruction.pointer) or []
        if instruction.opcode == Op.ExtInst:
            return list(instruction.arguments) if self._index.glsl_opcode(instruction) in GLSL else []
        return instruction.ids if instruction.opcode in PURE else []

    def _stored(self, pointer: Id) -> list[Id] | None:
        """All that an invocation's own variable may hold. None unless it is only loaded and stored whole."""
        variable = self._index.places[pointer]
        own = (StorageClass.Function, StorageClass.Private)
        if variable.opcode != Op.Variable or variable.storage_class not in own:
            return None
        uses = self._index.uses(pointer)
        if any(slot or user.opcode not in (Op.Load, Op.Store) for user, slot in uses):
            return None
        return variable.ids + [user.stored for user, _ in uses if user.opcode == Op.Store]

    def _fold(self, id_: Id, sources: list[Id]) -> Value:
        instruction, type_ = self._index.places[id_].unwrapped, self._index.type_of(id_)
        opcode, opaque, operands = instruction.opcode, self._values[id_], [self._values[s] for s in sources]
        if opaque is None or None in operands:
            return opaque
        if opcode in _BOOLEANS:
            return _BOOLEANS[opcode]
        if opcode in (Op.Constant, Op.SpecConstant):
            number = type_.decode(instruction.operands)
            return number % (1 << type_.width) if type_.is_int else number
        if opcode == Op.ConstantNull:
            return _filled(type_, None)
        if opcode == Op.Undef or (opcode == Op.Load and self._stored(instruction.pointer) == []):
            return _filled(type_, _UNDEFINED)
        if not operands:
            return opaque
        if opcode in (Op.Phi, Op.Load):
            return operands[0] if all(is_same(operands[0], other) for other in operands) else opaque
        glsl = self._index.glsl_opcode(instruction)
        literals = () if glsl else instruction.operands[len(sources) :]
        types = [self._index.type_of(source) for source in sources]
        try:
            found = meaning_of(glsl or opcode, type_, types, literals, is_glsl=bool(glsl))(*operands)
        except (StoppedError, IndexError):
            return opaque
        doubts = {s.doubt for s in scalars(tuple(operands)) if s.__class__ is Unknown}
        return _without_guesses(found, doubts) if _OPAQUE in doubts else found


def _filled(type_: Type, doubt: Doubt | None) -> Value:
    if not type_.is_plain or type_.size > _MOST_SCALARS:
        return None
    if type_.is_composite:
        return tuple(_filled(type_.component(n), doubt) for n in range(type_.count))
    return tainted(0.0 if type_.is_float else 0 if type_.is_int else False, doubt)


def _without_guesses(value: Value, inherited: set[Doubt]) -> Value:
    """Drops the doubts that only the stand-in for an opaque operand has raised."""
    if value.__class__ is tuple:
        return tuple(_without_guesses(part, inherited) for part in value)
    is_guess = value.__class__ is Unknown and value.doubt not in inherited
    return Unknown(value.typical, _OPAQUE) if is_guess else value
