"""What running an instruction does besides giving its result. What we do not model does everything."""

from fuzzcore.analysis.index import Index
from fuzzcore.spirv.enums import Decoration, Glsl, Op
from fuzzcore.spirv.grammar import FORMS, opcodes_in
from fuzzcore.spirv.instruction import Id, Instruction

#: Opcodes above this belong to extensions.
LAST_CORE_OPCODE = Op.PtrDiff

#: The result depends on the operands alone.
COMPUTATIONS = frozenset(
    opcode
    for opcode in opcodes_in("Arithmetic", "Bit", "Relational_and_Logical", "Conversion", "Composite")
    if opcode <= LAST_CORE_OPCODE
)

#: Computations whose behaviour, and not only their result, may be undefined for some operands.
PARTIAL = frozenset(
    {Op.UDiv, Op.SDiv, Op.UMod, Op.SRem, Op.SMod, Op.VectorExtractDynamic, Op.VectorInsertDynamic}
    | {Op.ConvertFToU, Op.ConvertFToS}
)

#: What these do depends on which other invocations run them at the same time.
CONVERGENT = (
    opcodes_in("Derivative", "Barrier", "Group", "Non-Uniform")
    | {opcode for opcode, form in FORMS.items() if "ImplicitLod" in form.name}
    | {Op.ImageQueryLod}
)

_GLSL_WITH_POINTERS = frozenset(
    {Glsl.Modf, Glsl.Frexp, Glsl.InterpolateAtCentroid, Glsl.InterpolateAtSample, Glsl.InterpolateAtOffset}
)

#: The others make promises about operands or about invocations, or tie a value to its user.
_PORTABLE = (Decoration.RelaxedPrecision, Decoration.NonUniform, Decoration.NoContraction)


def is_pure(index: Index, instruction: Instruction) -> bool:
    """Touches no memory and no other invocation, so it gives the same result wherever it runs."""
    if instruction.opcode in COMPUTATIONS:
        return True
    glsl = index.glsl_opcode(instruction)
    return glsl != 0 and glsl not in _GLSL_WITH_POINTERS


def can_speculate(index: Index, instruction: Instruction) -> bool:
    """Pure, and harmless to run on a path where the original did not run it."""
    return (
        instruction.opcode not in PARTIAL
        and is_pure(index, instruction)
        and has_portable_decorations(index, instruction.result)
    )


def has_portable_decorations(index: Index, id_: Id) -> bool:
    """Whether a value's decorations hold wherever it is computed, and whatever uses it."""
    return all(annotation.operands[1] in _PORTABLE for annotation in index.annotations(id_))


def can_pass_through_phi(index: Index, value: Instruction) -> bool:
    """A conversion with a rounding mode may be used by stores alone."""
    return index.types[value.type_id].is_plain and not index.is_decorated(
        value.result, Decoration.FPRoundingMode
    )
