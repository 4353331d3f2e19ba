"""A tool need not keep the name of an entry point, nor a binding that nothing uses."""

from fuzzcore.spirv.enums import Decoration, Op
from fuzzcore.spirv.instruction import Instruction, string_words
from tests.support.lawful.compilation import Compilation

_MENTIONS = frozenset({Op.Name, Op.Decorate, Op.DecorateString, Op.EntryPoint})


def rename_entry_point(run: Compilation, entry: Instruction) -> bool:
    if entry.opcode != Op.EntryPoint:
        return False
    name = string_words(f"{entry.entry_name}_{run.rng.below(100)}")
    run.ctx.edit.rewrite(entry, Op.EntryPoint, *entry.operands[:2], *name, *entry.interface)
    return True


def drop_unused_binding(run: Compilation, variable: Instruction) -> bool:
    """The editor removes no declarations, so this edits the module itself, and must come last."""
    ctx, module = run.ctx, run.ctx.module
    if variable.opcode != Op.Variable or not ctx.is_decorated(variable.result, Decoration.Binding):
        return False
    users = list(ctx.users(variable.result))
    if any(user.opcode not in _MENTIONS for user in users):
        return False
    module.globals.remove(variable)
    for user in users:
        if user.opcode == Op.EntryPoint:
            head = user.operands[: len(user.operands) - len(user.interface)]
            ctx.edit.rewrite(user, Op.EntryPoint, *head, *(i for i in user.interface if i != variable.result))
        else:
            (module.preamble if user.opcode == Op.Name else module.annotations).remove(user)
    return True
