from fuzzcore.analysis.operands import ignores_signedness, takes_any_value
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.opcodes import CONSTANTS
from fuzzcore.spirv.types import Type
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.synonyms.replace_id_with_synonym import ReplaceIdWithSynonym

#: The most components of a null that the pass spells out.
_LARGEST_SPELLED = 16


class RecordSynonymousConstants(Transformation, kind="record_synonymous_constants"):
    """Record that two constants hold the same bits: a zero and a null, or a signed and an unsigned twin.

    The module stays as it is.
    """

    first: Id
    second: Id

    def applicable(self, ctx: Context) -> bool:
        return (
            ctx.facts.can_be_synonym(self.first)
            and ctx.facts.can_be_synonym(self.second)
            and ctx.type_of(self.first).is_plain
            and ctx.type_of(self.first).same_but_for_sign(ctx.type_of(self.second))
            and not ctx.facts.synonyms.hold(self.first, self.second)
            and _same_bits(ctx, ctx.places[self.first], ctx.places[self.second])
        )

    def apply(self, ctx: Context) -> None:
        ctx.facts.add_synonym(self.first, self.second)


def _same_bits(ctx: Context, a: Instruction, b: Instruction) -> bool:
    if a.opcode == b.opcode == Op.ConstantComposite:
        return all(_same_bits(ctx, ctx.places[x], ctx.places[y]) for x, y in zip(a.ids, b.ids, strict=True))
    if a.opcode == b.opcode == Op.Constant:
        return _bits(ctx, a) == _bits(ctx, b)
    return a.opcode == b.opcode == Op.ConstantTrue or (_is_zero(ctx, a) and _is_zero(ctx, b))


def _bits(ctx: Context, constant: Instruction) -> int:
    """Without the copies of the sign bit that fill the word of a narrow signed integer."""
    bits = sum(word << 32 * n for n, word in enumerate(constant.operands))
    return bits & ((1 << ctx.types[constant.type_id].width) - 1)


def _is_zero(ctx: Context, constant: Instruction) -> bool:
    """In every bit, so -0.0 is not."""
    if constant.opcode == Op.ConstantComposite:
        return all(_is_zero(ctx, ctx.places[id_]) for id_ in dict.fromkeys(constant.ids))
    if constant.opcode == Op.Constant:
        return not any(constant.operands)
    return constant.opcode in (Op.ConstantNull, Op.ConstantFalse)


@fuzzer_pass(chance=(10, 90), recommends=("apply_id_synonyms", "add_opphi_synonyms"))
def interchange_zero_like_constants(run: PassRun) -> None:
    """Use `OpConstantNull` for zeros that are spelled out, and the other way round."""
    ctx = run.ctx
    zeros = [constant for constant in _constants(ctx) if _is_zero(ctx, constant)]
    for user, slot in run.sample(use for zero in zeros for use in ctx.uses(zero.result)):
        if takes_any_value(ctx, user, slot):
            zero = ctx.places[user.operands[slot]]
            type_ = ctx.types[zero.type_id]
            if zero.opcode != Op.ConstantNull:
                _interchange(run, user, slot, run.declare.null(type_))
            elif type_.count <= _LARGEST_SPELLED:
                _interchange(run, user, slot, _spelled_zero(run, type_))


def _spelled_zero(run: PassRun, type_: Type) -> Id:
    if type_.is_scalar_or_vector:
        return run.declare.zero(type_)
    return run.declare.composite(type_, [run.declare.zero(type_.component(n)) for n in range(type_.count)])


@fuzzer_pass(chance=(10, 90), recommends=("apply_id_synonyms",))
def interchange_signedness_of_integer_operands(run: PassRun) -> None:
    """Use unsigned constants for signed ones, and the other way round, where an instruction does not care."""
    ctx = run.ctx
    integers = [constant for constant in _constants(ctx) if ctx.types[constant.type_id].scalar.is_int]
    uses = (use for integer in integers for use in ctx.uses(integer.result) if ignores_signedness(use[0]))
    for user, slot in run.sample(uses):
        if takes_any_value(ctx, user, slot) and (twin := _twin(run, ctx.places[user.operands[slot]])):
            _interchange(run, user, slot, twin)


def _twin(run: PassRun, constant: Instruction) -> Id:
    """With the other signedness. 0 for a vector with a component whose value is not known."""
    ctx, type_ = run.ctx, run.ctx.types[constant.type_id]
    is_composite = constant.opcode == Op.ConstantComposite
    numbers = [ctx.integer(id_) for id_ in (constant.ids if is_composite else [constant.result])]
    if is_composite and None in numbers:
        return 0
    scalar = run.declare.int_type(type_.scalar.width, not type_.scalar.signed)
    other = run.declare.shaped_like(type_, scalar)
    if constant.opcode == Op.ConstantNull:
        return run.declare.null(other)
    components = [run.declare.constant(scalar, number or 0) for number in numbers]
    return run.declare.composite(other, components) if is_composite else components[0]


def _constants(ctx: Context) -> list[Instruction]:
    return [i for i in ctx.module.globals if i.opcode in CONSTANTS and ctx.facts.can_be_synonym(i.result)]


def _interchange(run: PassRun, user: Instruction, slot: int, twin: Id) -> None:
    run.attempt(RecordSynonymousConstants(user.operands[slot], twin))
    run.attempt(ReplaceIdWithSynonym(user.place, slot, twin))
