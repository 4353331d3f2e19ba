"""The shape of a module: what is left of it without its ids and its numbers."""

from fuzzcore.spirv.binary import read_module
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction

#: Their literals are values or positions. Any other literal is a mask, an enumerant or a size.
_NUMBERED = frozenset(
    {Op.Constant, Op.SpecConstant, Op.CompositeExtract, Op.CompositeInsert, Op.VectorShuffle}
    | {Op.Switch, Op.BranchConditional}
)


def shape_of(spirv: bytes) -> tuple[object, ...]:
    """Equal for two modules whose functions are alike but for ids, numbers and the order of declarations."""
    module = read_module(spirv)
    declared = {instruction.result: instruction for instruction in module.globals if instruction.result}
    decorations: dict[Id, set[int]] = {}
    for annotation in module.annotations:
        kind = annotation.operands[1 + (annotation.opcode == Op.MemberDecorate) :][:1]
        decorations.setdefault(annotation.operands[0], set()).update(kind)
    numbers: dict[object, int] = {}
    named: dict[Id, int] = {}
    shapes: list[object] = []

    def name(id_: Id) -> int:
        if id_ not in named:
            named[id_] = -1  # A pointer to a struct may be part of that struct.
            own = id_ not in declared or declared[id_].opcode == Op.Variable
            key = (id_ if own else 0, shape(declared[id_]) if id_ in declared else None)
            if key not in numbers:
                numbers[key] = len(numbers)
                shapes.append(key[1])
            named[id_] = numbers[key]
        return named[id_]

    def shape(instruction: Instruction) -> object:
        slots, is_numbered = instruction.id_slots, instruction.opcode in _NUMBERED
        words = (
            name(w) if n in slots else 0 if is_numbered else w for n, w in enumerate(instruction.operands)
        )
        marks = tuple(sorted(decorations.get(instruction.result, ())))
        return instruction.opcode, instruction.type_id and name(instruction.type_id), tuple(words), marks

    outside = {*module.preamble, *module.annotations, *module.globals}
    for instruction in (instruction for instruction in module if instruction not in outside):
        shapes.append((shape(instruction), instruction.result and name(instruction.result)))
    # A test with no code at all shows its bug by what it declares.
    shapes.append(sorted({instruction.opcode for instruction in module.globals}))
    return tuple(shapes)
