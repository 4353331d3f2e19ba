"""Compilers that copy a module, but lack some features or get one pair of values wrong."""

import functools
import random
from typing import NamedTuple

from fuzzcore.context import Context
from fuzzcore.expressions.numbers import edges
from fuzzcore.expressions.operations import NAMED, OPERATIONS, Fact
from fuzzcore.expressions.tree import Application, constant
from fuzzcore.expressions.trust import Trust, trust_in
from fuzzcore.expressions.types import width_name
from fuzzcore.generator.enumerating import typings_of
from fuzzcore.generator.features import FEATURES
from fuzzcore.generator.filtering import features_in
from fuzzcore.generator.probes import BASE
from fuzzcore.spirv.binary import write_module
from fuzzcore.spirv.enums import Capability, ExecutionModel, Op
from tests.support import in_process
from tests.support.planted import write_files

_BY_CAPABILITY = {
    Capability.StorageBuffer8BitAccess: "storage.buffer.8",
    Capability.StorageBuffer16BitAccess: "storage.buffer.16",
    Capability.UniformAndStorageBuffer8BitAccess: "storage.uniform.8",
    Capability.UniformAndStorageBuffer16BitAccess: "storage.uniform.16",
    Capability.StoragePushConstant8: "storage.push.8",
    Capability.StoragePushConstant16: "storage.push.16",
    Capability.ImageBuffer: "results.texel_buffer",
    Capability.VariablePointersStorageBuffer: "memory.variable_pointer",
    Capability.PhysicalStorageBufferAddresses: "memory.address",
}
_BY_OPCODE = {Op.ControlBarrier: "memory.barrier", Op.ImageFetch: "image.fetch", Op.TypeMatrix: "type.matrix"}
_BY_MODEL = {ExecutionModel.Vertex: "stage.vertex", ExecutionModel.Fragment: "stage.fragment"}


@functools.cache
def a_third(seed):
    """Of all features, but for those of the plainest program. Each is drawn by itself."""
    return frozenset(n for n in FEATURES if n not in BASE and not random.Random(f"{seed} {n}").randrange(3))


def features_shown(spirv):
    """It reads the module, and so cannot see a feature that is only a habit of the generator."""
    ctx = Context(spirv)
    opcodes = {instruction.opcode for instruction in (*ctx.module.globals, *ctx.instructions())}
    found = {
        name
        for capability, name in _BY_CAPABILITY.items()
        if any(i.operands[0] == capability for i in ctx.module.declared(Op.Capability))
    }
    found |= {name for opcode, name in _BY_OPCODE.items() if opcode in opcodes}
    found |= {_BY_MODEL.get(entry.execution_model, "stage.compute") for entry in ctx.entry_points}
    return found | features_in(spirv) | {f"spirv.1.{spirv[5]}"}


def lacking(spirv, *names):
    """A name may be a number, which stands for `a_third` of that seed."""
    lacked = {name for word in names for name in (a_third(word) if word.isdigit() else [word])}
    if found := features_shown(spirv) & lacked:
        raise in_process.RefusalError(f"error: {min(found)} is not supported")
    return spirv


def lacking_config(folder, *names):
    """Its target is named partial."""
    in_process.install()
    text = in_process.target_config("partial", lacking, *names, unsupported="is not supported")
    return write_files(folder, {"config.toml": text})


class EdgeBug(NamedTuple):
    """An operation on scalars of one width, and the numbers of the two edges that it gets wrong."""

    name: str
    width: str
    first: int
    second: int


def edge_bugs(seed, count):
    """Of different operations, each on a pair of edges for which it has one right value."""
    rng, found = random.Random(seed), {}
    typings = [
        typed
        for operation in OPERATIONS
        if Fact.TWO_RESULTS not in operation.facts
        for typed in typings_of(operation, 5)
        if typed.is_scalar and len(typed.signature.operands) == 2 and typed.signature.result.is_scalar
    ]
    while len(found) < count:
        typed = rng.choice(typings)
        operands = typed.signature.operands
        picks = [rng.randrange(len(edges(type_))) for type_ in operands]
        values = [constant(type_, edges(type_)[n]) for type_, n in zip(operands, picks, strict=True)]
        node = Application(
            typed.operation.name, typed.signature.result, tuple(values), typed.signature.literals
        )
        if operands[0].width == operands[1].width and not typed.signs and trust_in(node) == Trust.EXACT:
            found.setdefault(node.name, EdgeBug(*typed.features[0].split(".")[1:], *picks))
    return list(found.values())


def with_edge_bug(spirv, name, width, first, second):
    """It is wrong only where neither operand is a constant."""
    ctx, operation = Context(spirv), NAMED[name]
    for instruction in list(ctx.instructions(Op.ExtInst if operation.is_glsl else operation.opcode)):
        ids = instruction.arguments if operation.is_glsl else instruction.ids
        if operation.is_glsl and ctx.glsl_opcode(instruction) != operation.opcode:
            continue
        types, result = [ctx.type_of(id_) for id_ in ids], ctx.type_of(instruction.result)
        is_chosen = all(t.is_scalar and width_name(t) == width for t in types)
        if is_chosen and all(ctx.places[id_].block for id_ in ids):
            _spoil(ctx, instruction, result, zip(ids, types, (int(first), int(second)), strict=True))
    return write_module(ctx.module)


def _spoil(ctx, instruction, result, operands):
    block, truth = instruction.block.instructions, ctx.declare.bool_type().id
    following, made = block[block.index(instruction) + 1], set()

    def emit(opcode, type_id, *words):
        made.add(id_ := ctx.edit.emit(following, opcode, type_id, *words))
        return id_

    tests = [
        emit(
            Op.IEqual if type_.is_int else Op.FOrdEqual if type_.is_float else Op.LogicalEqual,
            truth,
            id_,
            ctx.declare.constant(type_, edges(type_)[n]),
        )
        for id_, type_, n in operands
    ]
    if result.is_float:
        wrong = emit(Op.FSub, result.id, ctx.declare.constant(result, 77), instruction.result)
    else:
        wrong = emit(Op.Not if result.is_int else Op.LogicalNot, result.id, instruction.result)
    spoilt = emit(Op.Select, result.id, emit(Op.LogicalAnd, truth, *tests), wrong, instruction.result)
    ctx.edit.replace_uses(
        instruction.result, spoilt, lambda user, slot: user.block and user.result not in made
    )


def edge_bug_config(folder, bug):
    """Its target is named planted."""
    in_process.install()
    return write_files(folder, {"config.toml": in_process.target_config("planted", with_edge_bug, *bug)})
