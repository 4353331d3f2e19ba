"""Which invocations run an instruction together, and which branches would change that.

Derivatives, implicit-LOD samples, barriers and subgroup operations are *convergent*: what they do depends
on the other invocations that run them. No step may put one under a condition that differs between
invocations, take one out from under such a condition, or add one to live code unless its result is the same
whoever takes part. A branch that all invocations take the same way, such as one on a constant, changes
nothing, even if a compiler cannot see that they do.
"""

from collections.abc import Iterable

from fuzzcore.analysis.effects import CONVERGENT, LAST_CORE_OPCODE, is_pure
from fuzzcore.analysis.flow import Flow
from fuzzcore.analysis.memory import is_constant
from fuzzcore.spirv.enums import Capability, Glsl, Op, StorageClass
from fuzzcore.spirv.grammar import FORMS, opcodes_in
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Function
from fuzzcore.spirv.opcodes import ACCESS_CHAINS, CONSTANTS, EXTENDED, SPEC_CONSTANTS

#: These are defined in divergent control flow too, for whichever invocations happen to be together.
_SUBGROUP = tuple(code for code, form in FORMS.items() if form.category in ("Group", "Non-Uniform"))
#: An original has a subgroup operation of the core only with one of these capabilities.
_ENABLING = frozenset({Capability.GroupNonUniform, Capability.GroupNonUniformPartitionedEXT})
_CORE_SUBGROUP = frozenset(code for code in opcodes_in("Non-Uniform") if code <= LAST_CORE_OPCODE)
_OTHER_SUBGROUP = tuple(code for code in _SUBGROUP if code not in _CORE_SUBGROUP)
_HARMLESS_EXTENSIONS = frozenset({Op.TerminateInvocation, Op.DemoteToHelperInvocation})
#: An instruction of an extension that we do not model may be convergent.
_CONVERGENT = (
    CONVERGENT | {code for code in FORMS if code > LAST_CORE_OPCODE} - _HARMLESS_EXTENSIONS - EXTENDED
)
_INTERPOLATIONS = frozenset({Glsl.InterpolateAtCentroid, Glsl.InterpolateAtSample, Glsl.InterpolateAtOffset})
_UNIFORM_MEMORY = (StorageClass.Uniform, StorageClass.PushConstant)
#: How many instructions `is_uniform` may look at. The answer is no when they run out.
_BUDGET = 64


def is_convergent(flow: Flow, instruction: Instruction) -> bool:
    """A call is, if its callee or anything that it calls holds such an instruction."""
    if instruction.opcode == Op.FunctionCall:
        return is_convergent_function(flow, flow.functions[instruction.callee])
    return _is_convergent_itself(flow, instruction)


def is_convergent_function(flow: Flow, function: Function) -> bool:
    """Whether a call of the function may come to a convergent instruction. Dead blocks count."""
    return any(
        not callee.blocks or any(_is_convergent_itself(flow, i) for i in callee.body())
        for callee in flow.calls.reachable_from(function)
    )


def any_convergent(flow: Flow, instructions: Iterable[Instruction]) -> bool:
    return any(is_convergent(flow, instruction) for instruction in instructions)


def _is_convergent_itself(flow: Flow, instruction: Instruction) -> bool:
    if instruction.opcode not in EXTENDED:
        return instruction.opcode in _CONVERGENT
    glsl = flow.glsl_opcode(instruction)
    return glsl in _INTERPOLATIONS if glsl else not flow.is_debug(instruction)


def may_diverge(flow: Flow) -> bool:
    """Whether invocations may part, or stop parting, at a selection that holds nothing convergent.

    Vulkan promises that they meet again at its merge block only if control flow was uniform at its header.
    Derivatives and barriers need uniform control flow anyway. A subgroup operation does not, so it could
    tell that they did not meet. Those that steps add cannot tell, or are in uniform control flow.
    """
    return not flow.instructions(*(_SUBGROUP if flow.capabilities & _ENABLING else _OTHER_SUBGROUP))


def is_uniform(flow: Flow, id_: Id) -> bool:
    """Whether all invocations get the same value: one computed from constants and uniforms alone."""
    seen, pending = {id_}, [id_]
    while pending:
        value = flow.places[pending.pop()]
        if value.opcode in CONSTANTS or value.opcode in SPEC_CONSTANTS:
            continue
        if value.opcode == Op.Variable:
            if value.storage_class not in _UNIFORM_MEMORY or not is_constant(flow, value.result):
                return False
            continue
        if len(seen) > _BUDGET or not (
            value.opcode == Op.Load or value.opcode in ACCESS_CHAINS or is_pure(flow, value)
        ):
            return False
        operands = value.arguments if value.opcode == Op.ExtInst else value.ids
        pending += [operand for operand in operands if operand not in seen]
        seen.update(operands)
    return True


def keeps_convergence(flow: Flow, condition: Id, controlled: Iterable[Instruction] = ()) -> bool:
    """Whether a selection on the condition may come to control these instructions."""
    return is_uniform(flow, condition) or (may_diverge(flow) and not any_convergent(flow, controlled))
