from fuzzcore.analysis.exits import can_carry_result, returns
from fuzzcore.analysis.operands import is_out_of_bounds, takes_any_value
from fuzzcore.analysis.splitting import can_split_before
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block, Function
from fuzzcore.spirv.opcodes import BRANCHES, CONSTANTS, RETURNS, SPEC_CONSTANTS, VARIABLES
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.functions.merge_function_returns import merge_returns

#: What a pointer parameter may say about its accesses that its argument does not.
_SAYS_HOW_TO_ACCESS = (Decoration.Volatile, Decoration.Coherent, Decoration.NonUniform)
#: How many instructions one run of the pass may copy.
_BUDGET = 500


class InlineFunction(Transformation, kind="inline_function"):
    """Exchange a call for a copy of the function's body.

    The function needs one reachable return, outside every construct, since the copy leaves by a branch.
    """

    call: Id

    def applicable(self, ctx: Context) -> bool:
        call = ctx.in_body(self.call)
        if call is None or call.opcode != Op.FunctionCall or not ctx.can_insert_before(call):
            return False
        callee = ctx.functions[call.callee]
        found = returns(ctx, callee)
        return (
            len(found) == 1
            and ctx.constructs(callee).innermost[found[0]] is None
            and can_carry_result(ctx, callee)
            and all(_can_bind(ctx, *pair) for pair in zip(callee.parameters, call.arguments, strict=True))
            and (len(callee.blocks) == 1 or _can_add_blocks(ctx, call, callee, found[0]))
        )

    def apply(self, ctx: Context) -> None:
        call = ctx.places[self.call]
        _Inliner(ctx, call, ctx.functions[call.callee]).inline()


def _can_bind(ctx: Context, parameter: Instruction, argument: Id) -> bool:
    return ctx.types[parameter.type_id].is_plain or not (
        ctx.places[argument].opcode == Op.SampledImage
        or any(ctx.is_decorated(parameter.result, decoration) for decoration in _SAYS_HOW_TO_ACCESS)
    )


def _needs_copy(ctx: Context, parameter: Instruction, argument: Id) -> bool:
    """The uses of an irrelevant id or an undef may differ, and those of a parameter may not.

    Some operands have rules that bind a constant alone, and a copy of a constant is not one.
    """
    if ctx.annotations(parameter.result) or not ctx.facts.can_be_synonym(argument):
        return True
    return ctx.places[argument].opcode in CONSTANTS | SPEC_CONSTANTS and any(
        not takes_any_value(ctx, user, slot) or is_out_of_bounds(ctx, user, slot, argument)
        for user, slot in ctx.uses(parameter.result)
    )


def _can_add_blocks(ctx: Context, call: Instruction, callee: Function, returning: Block) -> bool:
    """Nothing may leave a continue construct but its back-edge block, not even unreachable code."""
    return can_split_before(ctx, call) and (
        all(block.terminator.opcode in BRANCHES for block in callee.blocks if block is not returning)
        or not ctx.constructs(call.owner.function).in_continue_construct(call.owner)
    )


class _Inliner:
    def __init__(self, ctx: Context, call: Instruction, callee: Function) -> None:
        self._ctx = ctx
        self._call = call
        self._callee = callee
        (self._returning,) = returns(ctx, callee)
        self._renamed: dict[Id, Id] = {}

    def inline(self) -> None:
        ctx, call, callee = self._ctx, self._call, self._callee
        for parameter, argument in zip(callee.parameters, call.arguments, strict=True):
            self._bind(parameter, argument)
        # Phis and branches name ids that come later.
        for instruction in callee.body():
            if instruction.result and not _describes_source(ctx, instruction):
                self._renamed[instruction.result] = ctx.fresh(instruction.result)
        if len(callee.blocks) == 1:
            self._copy_body(callee.entry, call)
        else:
            self._copy_blocks()
        return_ = self._returning.terminator
        if return_.opcode == Op.Return:
            ctx.edit.remove(call)
        else:
            ctx.edit.rewrite(call, Op.CopyObject, self._renamed.get(return_.returned, return_.returned))

    def _bind(self, parameter: Instruction, argument: Id) -> None:
        ctx = self._ctx
        if ctx.types[parameter.type_id].is_plain and _needs_copy(ctx, parameter, argument):
            result = ctx.fresh(parameter.result)
            argument = ctx.edit.emit(self._call, Op.CopyObject, parameter.type_id, argument, result=result)
            ctx.edit.copy_decorations(parameter.result, argument)
            ctx.facts.inherit(argument, parameter.result)
        self._renamed[parameter.result] = argument

    def _copy_blocks(self) -> None:
        ctx, head = self._ctx, self._call.owner
        tail = ctx.edit.split_block(self._call, ctx.fresh("after"))
        copies: dict[Block, Block] = {}
        previous = head
        for block in self._callee.blocks:
            previous = copies[block] = ctx.edit.add_block(previous, ctx.fresh(block.id))
            self._renamed[block.id] = previous.id
            ctx.facts.inherit(previous.id, block.id)
            ctx.facts.inherit(previous.id, head.id)
        for block, copy in copies.items():
            self._copy_body(block, copy)
            if block is self._returning:
                ctx.edit.emit(copy, Op.Branch, 0, tail.id)
            elif block.terminator.opcode in RETURNS:
                ctx.edit.emit(copy, Op.Unreachable, 0)
        ctx.edit.retarget(head, tail, copies[self._callee.entry])

    def _copy_body(self, block: Block, where: Instruction | Block) -> None:
        """All but a return. A variable joins the caller's, and its initialiser runs on every call."""
        ctx, entry = self._ctx, self._call.owner.function.entry
        for instruction in block.instructions:
            if instruction.opcode in VARIABLES:
                variable = ctx.edit.clone(entry.instructions[0], instruction, self._renamed)
                if initializer := _initializer(variable):
                    ctx.edit.emit(where, Op.Store, 0, variable.result, initializer)
            elif instruction.opcode not in RETURNS and not _describes_source(ctx, instruction):
                ctx.edit.clone(where, instruction, self._renamed)


def _initializer(variable: Instruction) -> Id:
    """An untyped variable names its data type first."""
    slot = 1 if variable.opcode == Op.Variable else 2
    return variable.operands[slot] if slot < len(variable.operands) else 0


def _describes_source(ctx: Context, instruction: Instruction) -> bool:
    """Scopes and declarations would be wrong in another function. A debug print is no such instruction."""
    return (
        instruction.opcode == Op.ExtInst and "DebugInfo" in ctx.instruction_sets[instruction.instruction_set]
    )


@fuzzer_pass(chance=(20, 80), recommends=("outline_functions", "merge_blocks", "obfuscate_constants"))
def inline_functions(run: PassRun) -> None:
    """Inline calls, after merging the returns of a function that has several."""
    ctx, budget = run.ctx, _BUDGET
    for call in run.sample(ctx.instructions(Op.FunctionCall)):
        callee = ctx.functions[call.callee]
        size = sum(len(block.instructions) for block in callee.blocks)
        if size <= budget:
            merge_returns(run, callee)
            budget -= size * run.attempt(InlineFunction(call.result))
