"""A generated program as a shader that holds its own expectations."""

import dataclasses
import hashlib
from collections.abc import Collection
from typing import NamedTuple

from fuzzcore import FuzzerFaultError, Log
from fuzzcore.facts.uniforms import digest
from fuzzcore.garbage import collected_afterwards
from fuzzcore.generator.program import generate
from fuzzcore.generator.resources import Generated, Resource
from fuzzcore.interpreter.values import Cause
from harness.model import elements
from harness.model.shader import (
    Attribute,
    Binding,
    Buffer,
    Code,
    Descriptor,
    DeviceAddress,
    Draw,
    ExpectValues,
    Run,
    Shader,
    Stage,
)
from harness.reference.expecting import expectations_of
from harness.reference.interpretation import interpret

SUBJECT, PARTNER = "generated", "partner"


class Judged(NamedTuple):
    shader: Shader
    #: How many of its slots some invocation writes a value to that the interpreter can bound.
    expressions: int


def generated_shader(
    seed: int, features: Collection[str] | None = None, avoided: Collection[str] = ()
) -> Shader:
    """`features` are those of a target's build. With none, every device of Vulkan 1.1 can run it.

    A run meets its expectations exactly when each result that has bounds is lawful.
    """
    return generate_and_judge(seed, features, avoided).shader


@collected_afterwards
def generate_and_judge(
    seed: int, features: Collection[str] | None = None, avoided: Collection[str] = ()
) -> Judged:
    try:
        return judged(generate(seed, features, avoided))
    except Exception as error:
        log = Log(original_sha256=hashlib.sha256().hexdigest(), uniforms_sha256=digest(()), seed=seed)
        raise FuzzerFaultError(f"generated program {seed}: {type(error).__name__}: {error}", log) from error


def judged(program: Generated) -> Judged:
    """Raises `ValueError` if the interpreter does not find it well defined."""
    shader = _shader_of(program)
    found = interpret(shader)
    doubt = found.gravest(shader.results)
    if doubt and (found.stop or doubt.cause >= Cause.UNMODELLED):
        raise ValueError(f"the interpreter objects to {doubt}")
    expected: list[ExpectValues] = []
    for resource in program.resources:
        expected += expectations_of(
            resource.name, found.memory[resource.name], resource.checked, resource.has_floats
        )
    covered = {(e.buffer, e.offset + 4 * n) for e in expected for n in range(len(e.values))}
    count = sum(
        any((name, offset) in covered and offset in found.memory[name].stores for offset in offsets)
        for name, offsets in program.slots
    )
    return Judged(dataclasses.replace(shader, commands=(*shader.commands, *expected)), count)


def _buffer_of(resource: Resource) -> Buffer:
    if not resource.format:
        return Buffer(resource.data, elements.scalars("SFLOAT" if resource.has_floats else "UINT", 32))
    extent = resource.size and (*resource.size, 1)
    return Buffer(resource.data, elements.texel(resource.format), resource.format, extent)


def _shader_of(program: Generated) -> Shader:
    facts = tuple(fact for resource in program.resources for fact in resource.facts)
    codes, stages = {SUBJECT: Code(program.spirv, facts)}, [Stage(program.stage, SUBJECT)]
    bindings, push, colors, attributes = [], "", {}, []
    for resource in program.resources:
        if resource.kind == "PUSH_CONSTANT":
            push = resource.name
        elif resource.kind == "COLOR":
            colors[resource.number] = resource.name
        elif resource.kind == "POSITIONS":
            attributes.append(Attribute(0, resource.name, resource.format, 16))
        elif resource.kind != "ADDRESSED":
            descriptor = Descriptor(resource.name, {} if resource.kind.endswith("SAMPLER") else None)
            bindings.append(Binding(0, resource.number, resource.kind, (descriptor,)))
    draw = None
    if program.partner:
        codes[PARTNER] = Code(program.partner, is_users=False)
        stages = [
            Stage(name, SUBJECT if name == program.stage else PARTNER) for name in ("VERTEX", "FRAGMENT")
        ]
        size = (program.invocations, 1)
        draw = Draw(3 * program.invocations, attributes=tuple(attributes), colors=colors, size=size)
    addresses = tuple(DeviceAddress(r.name, *r.address_at) for r in program.resources if r.address_at)
    run = Run(tuple(stages), tuple(bindings), push, draw, (program.groups, 1, 1), addresses=addresses)
    buffers = {resource.name: _buffer_of(resource) for resource in program.resources}
    return Shader(codes, SUBJECT, buffers, (run,), program.needs, inputs="generated")
