from fuzzcore.analysis.effects import can_pass_through_phi, has_portable_decorations
from fuzzcore.analysis.memory import is_volatile_access
from fuzzcore.analysis.reaching_stores import Origin, ReachingStores
from fuzzcore.context import Context
from fuzzcore.passes import PassRun, fuzzer_pass
from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Id, Instruction
from fuzzcore.spirv.module import Block
from fuzzcore.spirv.opcodes import ANNOTATIONS, DERIVES_POINTER, NAMES
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.round_trips._zeros import zeros

#: The most scalars in the variable, since each phi carries all of them.
_LARGEST = 32
_MOST_USES = 96

#: Loads, stores, access chains and copies of the pointer, each with the part of the variable that it names.
_Uses = dict[Instruction, tuple[int, ...]]


class ReplaceVariableWithOpphis(Transformation, kind="replace_variable_with_opphis"):
    """Remove a local variable that is only loaded and stored, and carry its value in phis.

    Each load keeps its result, as a copy or an extract. A store to a part becomes an insert.
    """

    variable: Id
    #: Whether a variable with no initialiser starts as an undef, and not as zero.
    starts_undefined: bool = False

    def applicable(self, ctx: Context) -> bool:
        variable = ctx.in_body(self.variable)
        if variable is None or variable.opcode != Op.Variable:
            return False
        type_ = ctx.types[variable.type_id].pointee
        uses = _uses(ctx, variable) if type_.is_small and type_.size <= _LARGEST else None
        return uses is not None and any(user.opcode == Op.Load for user in uses)

    def apply(self, ctx: Context) -> None:
        variable = ctx.places[self.variable]
        uses = _uses(ctx, variable)
        assert uses is not None
        _Promoter(ctx, variable, uses, self.starts_undefined).promote()


def _uses(ctx: Context, variable: Instruction) -> _Uses | None:
    """None if there is one that values cannot stand in for."""
    found: _Uses = {}
    whole = ctx.types[variable.type_id].pointee
    pointers = [variable]
    for pointer in pointers:
        if not has_portable_decorations(ctx, pointer.result):
            return None
        for user in ctx.users(pointer.result):
            if user.opcode in NAMES or user.opcode in ANNOTATIONS:
                continue
            if user.block is None or not ctx.is_reachable(user.block) or len(found) == _MOST_USES:
                return None
            found[user] = found.get(pointer, ())
            if user.opcode in DERIVES_POINTER:
                indices = [ctx.integer(index) for index in user.indices]
                found[user] += tuple(index for index in indices if index is not None)
                if None in indices or whole.at(found[user]) is None:
                    return None
                pointers.append(user)
            elif not _is_plain_access(ctx, user, pointer.result):
                return None
    return found


def _is_plain_access(ctx: Context, user: Instruction, pointer: Id) -> bool:
    if user.opcode not in (Op.Load, Op.Store) or user.pointer != pointer or is_volatile_access(ctx, user):
        return False
    if user.opcode == Op.Load:
        return has_portable_decorations(ctx, user.result)
    return can_pass_through_phi(ctx, ctx.places[user.stored])


class _Promoter:
    def __init__(self, ctx: Context, variable: Instruction, uses: _Uses, starts_undefined: bool) -> None:
        self._ctx = ctx
        self._variable = variable
        self._type = ctx.types[variable.type_id].pointee
        self._uses = uses
        self._starts_undefined = starts_undefined
        self._accesses = sorted(
            (user for user in uses if user.opcode in (Op.Load, Op.Store)),
            key=lambda access: (access.owner.id, access.order),
        )
        reading = {access for access in self._accesses if access.opcode == Op.Load or uses[access]}
        self._reaching = ReachingStores(ctx, variable, self._accesses, reading)
        #: The variable's whole value at each origin. A phi may name one before it is made.
        self._values: dict[Origin, Id] = {}

    def promote(self) -> None:
        ctx, reaching = self._ctx, self._reaching
        for join, origins in reaching.joins.items():
            incoming = {source.id: self._value(origin) for source, origin in origins.items()}
            phi = ctx.edit.add_phi(join, self._type.id, incoming, self._value(join))
            ctx.edit.copy_decorations(self._variable.result, phi, Decoration.RelaxedPrecision)
        for access in self._accesses:
            path = self._uses[access]
            if access.opcode == Op.Load:
                whole = self._value(reaching.seen_by[access])
                ctx.edit.rewrite(access, Op.CompositeExtract if path else Op.CopyObject, whole, *path)
            elif path:
                operands = (access.stored, self._value(reaching.seen_by[access]), *path)
                ctx.edit.emit(
                    access, Op.CompositeInsert, self._type.id, *operands, result=self._value(access)
                )
            elif self._needs_copy(access):
                ctx.edit.emit(access, Op.CopyObject, self._type.id, access.stored, result=self._value(access))
        for user in [*reversed(self._uses), self._variable]:
            if user.opcode == Op.Store or ctx.types[user.type_id].is_pointer:
                ctx.edit.remove(user)

    def _value(self, origin: Origin) -> Id:
        ctx = self._ctx
        if origin not in self._values:
            if isinstance(origin, Block):
                value = ctx.fresh(f"phi {origin.id}")
            elif origin is self._variable:
                value = origin.initializer or (
                    ctx.declare.undef(self._type) if self._starts_undefined else zeros(ctx, self._type)
                )
            elif self._uses[origin] or self._needs_copy(origin):
                value = ctx.fresh(f"stored {origin.place}")
            else:
                value = origin.stored
            self._values[origin] = value
        return self._values[origin]

    def _needs_copy(self, store: Instruction) -> bool:
        """The uses of an irrelevant id or an undef may differ, and the loads of one store may not."""
        facts = self._ctx.facts
        return not facts.can_be_synonym(store.stored) and not facts.is_dead(store.block)


@fuzzer_pass(
    chance=(20, 80),
    recommends=("flatten_conditional_branches", "propagate_instructions_up", "add_opphi_synonyms"),
)
def replace_variables_with_opphis(run: PassRun) -> None:
    """Put local variables in registers, one at a time."""
    for variable in run.sample(run.ctx.instructions(Op.Variable)):
        run.attempt(ReplaceVariableWithOpphis(variable.result, run.rng.coin()))
