"""A generated program as a shader that holds its own expectations."""

import dataclasses
import hashlib
from typing import NamedTuple

from fuzzcore import FuzzerFaultError, Log
from fuzzcore.facts.uniforms import digest
from fuzzcore.garbage import collected_afterwards
from fuzzcore.generator.policy import Policy, policy_for
from fuzzcore.generator.program import generate
from fuzzcore.generator.resources import Generated, Resource
from harness.model import elements
from harness.model.shader import (
    MESH_STAGES,
    Attribute,
    Binding,
    Buffer,
    Code,
    Descriptor,
    DeviceAddress,
    Draw,
    Expectation,
    Run,
    Shader,
    Stage,
)
from harness.oracle.preparing import compile_only
from harness.readers.pipelines.building import INTERPRETED
from harness.readers.pipelines.drawing import STAGES
from harness.reference.ranges import Ranges, well_defined_run

SUBJECT = "generated"
#: One straight program in this many is interpreted too, and has to give what its columns say.
_INTERPRETED = 64


class Judged(NamedTuple):
    shader: Shader
    #: How many of its slots get a value that has bounds: from any invocation, and from each.
    expressions: int
    values: int


def generated_shader(seed: int, policy: Policy | None = None) -> Shader:
    """With no policy, every device of Vulkan 1.1 can run it.

    A run meets its expectations exactly when each result that has bounds is lawful.
    """
    return generate_and_judge(seed, policy).shader


@collected_afterwards
def generate_and_judge(seed: int, policy: Policy | None = None) -> Judged:
    try:
        program = generate(seed, policy or policy_for())
        found = judged(program)
        if program.is_straight and not seed % _INTERPRETED:
            run = well_defined_run(found.shader)
            if complaints := run.failed + run.unsure:
                raise ValueError(f"the interpreter and the columns differ: {complaints[0]}")
        return found
    except Exception as error:
        log = Log(original_sha256=hashlib.sha256().hexdigest(), uniforms_sha256=digest(()), seed=seed)
        raise FuzzerFaultError(f"generated program {seed}: {type(error).__name__}: {error}", log) from error


def judged(program: Generated) -> Judged:
    """Raises `ValueError` if the interpreter does not find it well defined."""
    shader = unjudged(program)
    if shader.mode == "compile":
        return Judged(shader, 0, 0)
    memory = None if program.is_straight else well_defined_run(shader).memory
    expected, counts = list[Expectation](), list[int]()
    for resource in (resource for resource in program.resources if resource.checked):
        stride, name = resource.stride or len(resource.data), resource.name
        slots = [slot for slot in program.slots if slot.resource == name]
        ranges = Ranges(name, bytes(memory[name].data) if memory else resource.data, resource.has_floats)
        ranges.check_only(resource.checked, stride)
        if memory:
            ranges.add_stored(memory[name])
        for slot in slots if not memory else ():
            ranges.add_column(slot.offset, stride, slot.type, slot.values)
        for slot in (slot for slot in slots if slot.is_counted):
            offsets = ranges.bounded(slot.offset, stride)
            counts.append(
                sum(offset in memory[name].stores for offset in offsets) if memory else len(offsets)
            )
        expected += ranges.expectations()
    shader = dataclasses.replace(shader, commands=(*shader.commands, *expected))
    return Judged(shader, sum(map(bool, counts)), sum(counts))


def _buffer_of(resource: Resource) -> Buffer:
    row_bytes = resource.stride if resource.has_any_length else 0
    if not resource.format:
        word = elements.scalars("SFLOAT" if resource.has_floats else "UINT", 32)
        return Buffer(resource.data, word, row_bytes=row_bytes)
    shape = (resource.extent, resource.view, resource.levels)
    return Buffer(
        resource.data, elements.texel(resource.format), resource.format, *shape, row_bytes=row_bytes
    )


def unjudged(program: Generated) -> Shader:
    """With no expectations."""
    facts = tuple(fact for resource in program.resources for fact in resource.facts)
    codes, stages = {SUBJECT: Code(program.spirv, facts)}, [Stage(program.stage, SUBJECT)]
    bindings, push, colors, attributes = dict[int, Binding](), "", {}, []
    for resource in program.resources:
        if resource.kind == "PUSH_CONSTANT":
            push = resource.name
        elif resource.kind == "COLOR":
            colors[resource.number] = resource.name
        elif resource.kind == "POSITIONS":
            attributes.append(Attribute(0, resource.name, resource.format, 16))
        elif resource.kind != "ADDRESSED":
            earlier = bindings[resource.number].descriptors if resource.number in bindings else ()
            descriptors = (*earlier, Descriptor(resource.name, resource.sampler))
            bindings[resource.number] = Binding(0, resource.number, resource.kind, descriptors)
    draw = None
    if program.partners:
        codes |= {name.lower(): Code(spirv, is_users=False) for name, spirv in program.partners.items()}
        stages += (Stage(name, name.lower()) for name in program.partners)
        stages.sort(key=lambda stage: STAGES.index(stage.stage))
        size = (program.invocations, 1)
        draw = Draw(3 * program.invocations, attributes=tuple(attributes), colors=colors, size=size)
        if "TESSELLATION" in program.stage:
            draw = dataclasses.replace(draw, topology="PATCH_LIST", state={"patchControlPoints": 3})
    addresses = tuple(DeviceAddress(r.name, *r.address_at) for r in program.resources if r.address_at)
    run = Run(tuple(stages), tuple(bindings.values()), push, draw, (program.groups, 1, 1))
    run = dataclasses.replace(run, addresses=addresses, is_only_made=program.stage in MESH_STAGES)
    buffers = {resource.name: _buffer_of(resource) for resource in program.resources if resource.name}
    shader = Shader(
        codes, SUBJECT, buffers, (run,), program.needs, inputs="generated", features=program.features
    )
    return shader if program.stage in INTERPRETED else compile_only(shader, is_undefined=True)
