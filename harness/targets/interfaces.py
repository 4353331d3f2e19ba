"""Fits a tool's output into its input's place in a pipeline. It may have dropped or moved bindings.

How a tool moves bindings is learnt from a probe, and never guessed: a wrong guess would be a wrong result.
"""

import functools
import struct
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from fuzzcore import InputError
from fuzzcore.analysis.index import Index
from fuzzcore.expressions.types import UINT, VOID
from fuzzcore.generator.builder import Builder
from fuzzcore.interpreter.float_controls import controls_of
from fuzzcore.spirv.binary import read_module, scan
from fuzzcore.spirv.enums import BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass
from harness.model import elements
from harness.model.declarations import declarations
from harness.model.result import UnsupportedError
from harness.model.shader import Binding, Buffer, Code, Descriptor, Run, Shader, Stage
from harness.readers import reflection
from harness.readers.reflection import PUSH_CONSTANT, Resource
from harness.reference.interpretation import interpret

#: A set and a binding.
Place = tuple[int, int]
#: Gives the input's resource for each that the output uses, in order. Where it cannot tell, it gives fewer.
Rule = Callable[["_Resources", "_Resources"], list[Resource]]
_IMAGES_AND_SAMPLERS = ("COMBINED_IMAGE_SAMPLER", "SAMPLED_IMAGE", "SAMPLER")
#: The probe's buffers, as it declares them. It reads the uniform one, and does not use the last.
_PROBED: dict[str, Place] = {"a": (0, 6), "b": (1, 1), "uniform": (0, 4), "c": (0, 2), "unused": (0, 0)}


class MismatchError(Exception):
    """The output cannot be given the input's data."""


class _Resources(NamedTuple):
    declared: list[Resource]
    used: list[Resource]


def _place(resource: Resource) -> Place:
    return resource.set, resource.binding


def _by(key: Callable[[Resource], object]) -> Rule:
    def rule(given: _Resources, made: _Resources) -> list[Resource]:
        places = [{_place(r): r for r in given.declared if key(r) == key(own)} for own in made.used]
        return [next(iter(found.values())) for found in places if len(found) == 1]

    return rule


def _in_order(ordered: Callable[[Iterable[Place]], list[Place]]) -> Rule:
    def rule(given: _Resources, made: _Resources) -> list[Resource]:
        for ours, theirs in ((given.used, made.used), (given.declared, made.declared)):
            old, new = ({_place(r): r for r in resources} for resources in (ours, theirs))
            if len(old) == len(new):
                moves = dict(zip(ordered(new), ordered(old), strict=True))
                return [old[moves[_place(own)]] for own in made.used]
        return []

    return rule


UNMOVED = (_by(_place),)
_RULES = (
    *UNMOVED,
    _by(lambda resource: resource.variable),
    _by(lambda resource: resource.name or object()),
    _in_order(sorted),
    _in_order(list),
)


def put_back(given: bytes, made: bytes, has_hlsl: bool, rules: Callable[[], Sequence[Rule]]) -> bytes:
    """The valid module `made` with the bindings of `given`. Raises `MismatchError` if that cannot be done."""
    try:
        if has_hlsl and _locations(given) != _locations(made):
            raise MismatchError("its output has other locations, since HLSL keeps only their order")
        if _bindings(made) <= _bindings(given):
            return made
        if found := next(filter(None, (_moved(given, made, rule) for rule in rules())), None):
            return found
    except (InputError, UnsupportedError) as error:
        raise MismatchError(f"shadefuzz cannot read its output: {error}") from None
    raise MismatchError("its output uses a binding that cannot be matched with one of the input's")


def _bindings(spirv: bytes) -> set[tuple[int, Place]]:
    index = declarations(spirv)
    found = ((v.result, index.decoration(v.result, Decoration.Binding)) for v in index.module.globals)
    return {
        (id_, ((index.decoration(id_, Decoration.DescriptorSet) or (0,))[0], binding[0]))
        for id_, binding in found
        if binding
    }


def _locations(spirv: bytes) -> set[object]:
    index, kinds = declarations(spirv), (StorageClass.Input, StorageClass.Output)
    return {
        (entry.execution_model, kind, *varying[:2])
        for entry in index.entry_points
        for kind in kinds
        for varying in reflection.varyings(index, entry, kind)
    }


@functools.lru_cache(4)
def _resources(spirv: bytes) -> _Resources:
    index = Index(read_module(spirv))
    used = {r.variable for entry in index.entry_points for r in reflection.resources(index, entry)}
    declared = [r for r in reflection.declared_resources(index) if r.kind != PUSH_CONSTANT]
    return _Resources(declared, [resource for resource in declared if resource.variable in used])


def _moved(given: bytes, made: bytes, rule: Rule) -> bytes | None:
    theirs = _resources(made)
    found = rule(_resources(given), theirs)
    if len(found) != len(theirs.used) or not all(map(_can_stand_for, theirs.used, found)):
        return None
    places = {own.variable: _place(old) for own, old in zip(theirs.used, found, strict=True)}
    for _, opcode, words in scan(changed := bytearray(made)):
        if opcode == Op.Function:
            break
        if (
            opcode == Op.Decorate
            and words[0] in places
            and words[1] in (Decoration.DescriptorSet, Decoration.Binding)
        ):
            words[2] = places[words[0]][words[1] == Decoration.Binding]
    return bytes(changed)


def _can_stand_for(own: Resource, old: Resource) -> bool:
    return own.kind == old.kind or (own.kind in _IMAGES_AND_SAMPLERS and old.kind in _IMAGES_AND_SAMPLERS)


@functools.cache
def probe() -> Shader:
    """It stores another number in each of three buffers, whose bindings have gaps and are out of order."""
    builder, members = Builder(0), {}
    main, _ = builder.begin_function(VOID, ())
    storage, uniform = (builder.shared_type(Op.TypeStruct, *[builder.type(UINT)] * n) for n in (1, 2))
    builder.decorate(storage, Decoration.BufferBlock)
    builder.decorate(uniform, Decoration.Block)
    for block, member in ((storage, 0), (uniform, 0), (uniform, 1)):
        builder.decorate_member(block, member, Decoration.Offset, 4 * member)
    for name, (set_, binding) in _PROBED.items():
        block = uniform if name == "uniform" else storage
        builder.name(variable := builder.global_variable(StorageClass.Uniform, block), f"probe_{name}")
        builder.decorate(variable, Decoration.DescriptorSet, set_)
        builder.decorate(variable, Decoration.Binding, binding)
        if name != "unused":
            pointer = builder.pointer(StorageClass.Uniform, UINT)
            members[name] = builder.emit_typed(Op.AccessChain, pointer, variable, builder.number(0))
    values = builder.emit(Op.Load, UINT, members["uniform"]), builder.number(22), builder.number(33)
    for name, value in zip("abc", values, strict=True):
        builder.do(Op.Store, members[name], value)
    builder.do(Op.Return)
    builder.end_function()
    spirv = builder.finish(ExecutionModel.GLCompute, main, [(ExecutionMode.LocalSize, 1, 1, 1)])
    kinds = {name: "UNIFORM_BUFFER" if name == "uniform" else "STORAGE_BUFFER" for name in members}
    bindings = tuple(Binding(*_PROBED[name], kind, (Descriptor(name),)) for name, kind in kinds.items())
    return Shader(
        {"probe": Code(spirv)},
        "probe",
        {name: Buffer(struct.pack("<4I", 11, 0, 0, 0), elements.scalars("UINT", 32)) for name in members},
        (Run((Stage("COMPUTE", "probe"),), bindings),),
    )


def rules_that_fit(made: bytes) -> Sequence[Rule]:
    """Those with which the module that was made of the probe does what the probe does.

    A tool that leaves bindings alone needs no other rule, which could only match one that it has added.
    """

    def results(spirv: bytes) -> list[bytes] | None:
        found = interpret(probe().with_spirv(spirv))
        return None if found.stop else [bytes(found.memory[name].data) for name in "abc"]

    given = probe().code.spirv
    moved = {rule: _moved(given, made, rule) for rule in _RULES}
    if moved[UNMOVED[0]] and len(set(filter(None, moved.values()))) == 1:
        return UNMOVED  # Even if it miscompiles the probe.
    right = results(given)
    fitting = [rule for rule, spirv in moved.items() if spirv and results(spirv) == right]
    return UNMOVED if UNMOVED[0] in fitting else fitting


def lost_setting(shader: Shader, made: bytes) -> str:
    """What the shader's pipelines set that would not reach the output as it does the input, or ""."""
    wanted = {
        n
        for run in shader.distinct_runs
        for s in run.stages
        if s.code == shader.subject
        for n in s.specialization
    }
    if wanted & _decorations(shader.code.spirv, Decoration.SpecId):
        if wanted.isdisjoint(_decorations(made, Decoration.SpecId)):
            return "its output has none of the specialisation constants that are set"
    if controls_of(declarations(shader.code.spirv)) - controls_of(declarations(made)):
        return "its output lacks the float controls that are set"
    if any(run.draw and (run.draw.first or run.draw.first_instance) for run in shader.distinct_runs):
        added = _decorations(made, Decoration.BuiltIn) - _decorations(shader.code.spirv, Decoration.BuiltIn)
        if added & {BuiltIn.BaseVertex, BuiltIn.BaseInstance}:
            return "its output counts vertices and instances from 0, as HLSL does"
    return ""


def _decorations(spirv: bytes, decoration: int) -> set[int]:
    """Their values."""
    decorating = (a for a in declarations(spirv).module.annotations if a.opcode == Op.Decorate)
    return {a.operands[2] for a in decorating if a.operands[1] == decoration}
