"""Matches a script's runs to what its modules declare."""

import dataclasses
from collections.abc import Mapping

from fuzzcore import InputError, UniformFact
from fuzzcore.facts.uniforms import facts_from_data
from fuzzcore.spirv.instruction import Instruction
from harness.model import execution
from harness.model.result import UnsupportedError
from harness.model.shader import Buffer, Copy, Run, Shader, Stage, Write
from harness.readers import reflection
from harness.readers.modules import Checked

_ALSO_SERVED_BY = {"SAMPLER": "COMBINED_IMAGE_SAMPLER", "SAMPLED_IMAGE": "COMBINED_IMAGE_SAMPLER"}
_MOST_RUNS_READ = 64


def entry_point(module: Checked, stage: Stage) -> Instruction:
    for entry in module.index.entry_points:
        if entry.entry_name == stage.entry and reflection.stage_of(entry) == stage.stage:
            return entry
    raise InputError(f"{stage.code} has no {stage.stage.lower()} entry point named {stage.entry!r}")


def check_bindings(run: Run, modules: Mapping[str, Checked], buffers: Mapping[str, Buffer]) -> None:
    """A driver may crash on a descriptor that is missing or of the wrong kind, and that is not its fault."""
    bound = {(binding.set, binding.binding): binding for binding in run.bindings}
    for binding in run.bindings:
        for descriptor in binding.descriptors if binding.kind != "SAMPLER" else ():
            buffer = buffers[descriptor.buffer]
            if "IMAGE" in binding.kind and (buffer.extent is None or descriptor.base_level >= buffer.levels):
                raise InputError(
                    f"{descriptor.buffer} is bound as an image, and has no size or not that level"
                )
            if descriptor.offset + descriptor.dynamic_offset + max(1, descriptor.size) > len(buffer.data):
                raise InputError(f"{descriptor.buffer} is bound past its end")
    for stage in run.stages:
        if stage.code not in modules:
            continue
        module = modules[stage.code]
        try:
            resources = reflection.resources(module.index, entry_point(module, stage))
        except UnsupportedError as error:
            raise InputError(f"{stage.code} is not supported: {error}") from None
        for resource in resources:
            if resource.kind == reflection.PUSH_CONSTANT:
                if not run.push_constants:
                    raise InputError(f"{stage.code} uses push constants, and none are given")
                continue
            found = bound.get((resource.set, resource.binding))
            kinds = (resource.kind, f"{resource.kind}_DYNAMIC", _ALSO_SERVED_BY.get(resource.kind))
            if found is None or found.kind not in kinds or len(found.descriptors) < resource.length:
                wanted = resource.kind.lower().replace("_", " ")
                raise InputError(
                    f"{stage.code} needs a {wanted} at set {resource.set}, binding {resource.binding}"
                )


def with_uniform_facts(shader: Shader, modules: Mapping[str, Checked]) -> Shader:
    """A module's facts are those that hold in every run of it, in buffers that no run can change."""
    if len(shader.runs) > _MOST_RUNS_READ:
        return shader
    unknown = {name for run in shader.runs for name in run.written}
    unknown |= {address.holder for run in shader.runs for address in run.addresses}
    unknown |= {command.buffer for command in shader.commands if isinstance(command, Copy)}
    memory = execution.initial_memory(shader)
    facts: dict[str, list[UniformFact]] = {}
    for command in shader.commands:
        if isinstance(command, Write) and command.buffer not in unknown:
            execution.change(memory, command)
        elif isinstance(command, Run):
            for name in (stage.code for stage in command.stages if stage.code in modules):
                now = _facts_in(command, modules[name], memory, unknown)
                facts[name] = [fact for fact in facts.get(name, now) if fact in now]
    codes = {
        n: dataclasses.replace(code, uniforms=tuple(facts.get(n, ()))) for n, code in shader.codes.items()
    }
    return dataclasses.replace(shader, codes=codes)


def _facts_in(run: Run, module: Checked, memory: execution.Memory, unknown: set[str]) -> list[UniformFact]:
    facts = []
    if run.push_constants and run.push_constants not in unknown:
        facts += facts_from_data(module.index, None, bytes(memory[run.push_constants]))
    for binding in run.bindings:
        first = binding.descriptors[0]
        if binding.kind.startswith("UNIFORM_BUFFER") and first.buffer not in unknown:
            data = memory[first.buffer][first.offset + first.dynamic_offset :][: first.size or None]
            facts += facts_from_data(module.index, (binding.set, binding.binding), bytes(data))
    return facts
