"""Where a new subgroup operation may go, and what it needs around it.

Vulkan says little about which invocations run one together. So a step never relies on any other
invocation being there, nor on two operations meeting the same ones.
"""

from collections.abc import Mapping
from typing import TypeVar

from fuzzcore.context import Context
from fuzzcore.passes import PassRun
from fuzzcore.spirv.enums import BuiltIn, Capability, ExecutionModel, Op, Scope
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.types import Type
from fuzzcore.transformations.opaque._built_ins import can_load_built_in, load_built_in, sole_entry_point
from fuzzcore.transformations.opaque._code import WIDTH, Code

T = TypeVar("T")

_FIRST_VERSION = (1, 3)


def can_add_subgroup_operation(ctx: Context, before: Instruction) -> bool:
    """In a compute shader, or in a fragment shader whose invocations never turn into helpers."""
    entry = sole_entry_point(ctx, before) if ctx.version >= _FIRST_VERSION else None
    if entry is None or not can_load_built_in(ctx, entry, BuiltIn.SubgroupLocalInvocationId):
        return False
    return entry.execution_model == ExecutionModel.GLCompute or (
        entry.execution_model == ExecutionModel.Fragment
        and Capability.DemoteToHelperInvocation not in ctx.capabilities
        and can_load_built_in(ctx, entry, BuiltIn.HelperInvocation)
    )


def is_subgroup_type(type_: Type) -> bool:
    """Other widths need a feature of the device."""
    return type_.is_scalar_or_vector and (type_.scalar.is_bool or type_.scalar.width == WIDTH)


def is_in_fragment_shader(ctx: Context, before: Instruction) -> bool:
    return ctx.calls.stages(before.owner.function) == {ExecutionModel.Fragment}


def permitted(run: PassRun, capabilities: Mapping[T, int]) -> list[T]:
    """The keys whose capability the original has or the settings allow, or none if no stage could use one."""
    stages = {entry.execution_model for entry in run.ctx.entry_points}
    if run.ctx.version < _FIRST_VERSION or not stages & {ExecutionModel.GLCompute, ExecutionModel.Fragment}:
        return []
    usable = run.ctx.capabilities | run.allowed_capabilities
    return [name for name, capability in capabilities.items() if capability in usable]


class SubgroupCode(Code):
    def across(self, opcode: int, type_: Type, *operands: int) -> Id:
        return self.emit(opcode, type_, self.uint(Scope.Subgroup), *operands)

    def ballot(self, predicate: Id) -> Id:
        declare = self.ctx.declare
        return self.across(Op.GroupNonUniformBallot, declare.vector_type(declare.int_type(), 4), predicate)

    def own_index(self) -> Id:
        index = load_built_in(self, BuiltIn.SubgroupLocalInvocationId)
        if self.ctx.type_of(index).signed:
            return self.emit(Op.Bitcast, self.ctx.declare.int_type(), index, key="index")
        return index

    def replace_use(self, result: Id) -> None:
        """A helper invocation may sit an operation out and get anything, so it keeps the old operand.

        Its values matter: it branches, indexes memory and feeds its neighbours' derivatives.
        """
        if is_in_fragment_shader(self.ctx, self.before):
            is_helper = load_built_in(self, BuiltIn.HelperInvocation, key="is helper")
            result = self.select(is_helper, self.value, result, key="unless helper")
        super().replace_use(result)
