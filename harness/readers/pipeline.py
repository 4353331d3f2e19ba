"""Builds a pipeline for modules that come without a script, from what they declare."""

import dataclasses
from collections.abc import Mapping, Sequence

from fuzzcore import InputError, UniformFact
from fuzzcore.spirv.enums import Capability, StorageClass
from fuzzcore.spirv.instruction import Instruction
from harness.model import elements, limits
from harness.model.result import UnsupportedError
from harness.model.shader import (
    FRAMEBUFFER,
    Attribute,
    Binding,
    Buffer,
    Code,
    Descriptor,
    Draw,
    Run,
    Shader,
    Stage,
)
from harness.readers import blocks, geometry, reflection
from harness.readers.given import Job
from harness.readers.modules import Checked
from harness.readers.reflection import PUSH_CONSTANT, Resource
from harness.readers.textures import texture_for

_DEFAULT_SIZE = (256, 256)
_POSITIONS = "positions"


def build_shader(
    modules: Mapping[str, Checked], subject: str, job: Job | None, facts: Sequence[UniformFact]
) -> Shader:
    """`modules` is one module, or a fragment shader and its vertex shader."""
    builder = _Builder(modules, job, facts)
    notes = tuple(note for module in modules.values() for note in module.notes)
    try:
        run = builder.run(subject)
    except UnsupportedError as error:
        codes = {name: code for name, code in builder.codes.items() if code.is_users}
        return Shader(codes, subject, cannot_run=str(error), notes=notes)
    limits.check(
        "the size of the buffers", sum(len(b.data) for b in builder.buffers.values()), limits.BUFFER_BYTES
    )
    made_up = list(dict.fromkeys(builder.made_up))
    return Shader(
        builder.codes,
        subject,
        builder.buffers,
        (run,),
        inputs="made_up" if made_up else "given",
        mode="compile" if made_up else "run",
        made_up=", ".join(made_up[:6] + ["and more"] * (len(made_up) > 6)),
        may_crop=bool(run.draw and not (job and job.size)),
        notes=notes,
    )


def _entry(module: Checked) -> Instruction:
    return min(module.index.entry_points, key=lambda entry: entry.entry_name != "main")


class _Builder:
    def __init__(self, modules: Mapping[str, Checked], job: Job | None, facts: Sequence[UniformFact]) -> None:
        self._modules, self._job, self._facts = modules, job, facts
        self.codes = {name: Code(module.spirv, tuple(facts)) for name, module in modules.items()}
        self.buffers: dict[str, Buffer] = {}
        self.made_up: list[str] = []
        self._bindings: dict[tuple[int, int], Binding] = {}

    def run(self, subject: str) -> Run:
        stages = [
            Stage(reflection.stage_of(_entry(m)), name, _entry(m).entry_name)
            for name, m in self._modules.items()
        ]
        kind = reflection.stage_of(_entry(self._modules[subject]))
        if kind not in ("COMPUTE", "FRAGMENT", "VERTEX"):
            raise UnsupportedError(f"the runner builds no pipeline for a lone {kind.lower()} shader")
        for name, module in self._modules.items():
            for resource in reflection.resources(module.index, _entry(module)):
                self._bind(name, module, resource)
            if Capability.PhysicalStorageBufferAddresses in module.index.capabilities:
                self.made_up.append("physical addresses")
        draw = None if kind == "COMPUTE" else self._draw(stages)
        pushed = PUSH_CONSTANT.lower() * (PUSH_CONSTANT.lower() in self.buffers)
        groups = self._job.groups if self._job else (1, 1, 1)
        return Run(tuple(stages), tuple(self._bindings.values()), pushed, draw, groups)

    def _bind(self, code: str, module: Checked, resource: Resource) -> None:
        limits.check("the length of an array of descriptors", resource.length, limits.DESCRIPTORS)
        slot, kind = (resource.set, resource.binding), resource.kind
        name = (
            PUSH_CONSTANT.lower() if kind == PUSH_CONSTANT else f"set{resource.set}_binding{resource.binding}"
        )
        if resource.image:
            self.buffers[name] = texture_for(resource.image, kind)
            job = self._job
            if kind.startswith("STORAGE") or not (
                job and (resource.name in job.uniforms or slot in job.slots)
            ):
                self.made_up.append(resource.name or f"binding {resource.binding}")
        elif kind != "SAMPLER":
            filled = blocks.fill(module.index, resource, self._job, self._facts)
            if self.buffers.setdefault(name, filled.buffer) != filled.buffer:
                raise UnsupportedError(f"two different blocks share {name}")
            self.made_up += filled.made_up
            uniforms = tuple(dict.fromkeys((*self.codes[code].uniforms, *filled.facts)))
            self.codes[code] = dataclasses.replace(self.codes[code], uniforms=uniforms)
        if kind == PUSH_CONSTANT:
            return
        if slot in self._bindings and self._bindings[slot].kind != kind:
            # HLSL's compilers put a texture and its sampler at one binding.
            if not {kind, self._bindings[slot].kind} <= {
                "SAMPLER",
                "SAMPLED_IMAGE",
                "COMBINED_IMAGE_SAMPLER",
            }:
                raise UnsupportedError(f"descriptors of two kinds share {name}")
            kind = "COMBINED_IMAGE_SAMPLER"
        descriptor = Descriptor("" if kind == "SAMPLER" else name, {} if kind.endswith("SAMPLER") else None)
        self._bindings[slot] = Binding(*slot, kind, (descriptor,) * resource.length)

    def _draw(self, stages: list[Stage]) -> Draw:
        by_stage = {stage.stage: self._modules[stage.code] for stage in stages}
        fragment, vertex = by_stage.get("FRAGMENT"), by_stage.get("VERTEX")
        size = (self._job and self._job.size) or _DEFAULT_SIZE
        grid = self._job.grid if self._job else (1, 1)
        self.buffers[_POSITIONS] = geometry.rectangle(-1, -1, 2, 2, grid)
        draw = dataclasses.replace(geometry.draw_of(_POSITIONS, grid), size=size)
        if vertex:
            attributes = self._attributes(vertex, draw.count, has_position=fragment is not None)
            draw = dataclasses.replace(draw, attributes=tuple(attributes))
        else:
            assert fragment
            inputs = reflection.varyings(fragment.index, _entry(fragment), StorageClass.Input)
            self.made_up += ["the inputs from a vertex shader"] * bool(inputs)
            self.codes["passthrough"] = geometry.passthrough(inputs)
            stages.insert(0, Stage("VERTEX", "passthrough"))
        if fragment is None:
            assert vertex
            self.made_up.append("the vertices")
            self.codes["sink"] = geometry.sink(
                reflection.varyings(vertex.index, _entry(vertex), StorageClass.Output)
            )
            stages.append(Stage("FRAGMENT", "sink"))
            return draw
        outputs = reflection.varyings(fragment.index, _entry(fragment), StorageClass.Output)
        colors = {output.location: self._attachment(output, size) for output in outputs}
        # What a shader does not write is undefined, so it is not stored.
        written = min((output.component + output.type.size for output in outputs), default=4)
        return dataclasses.replace(draw, colors=colors, state={"colorWriteMask": (1 << written) - 1})

    def _attributes(self, vertex: Checked, count: int, has_position: bool) -> list[Attribute]:
        found: dict[int, Attribute] = {}
        for varying in sorted(
            reflection.varyings(vertex.index, _entry(vertex), StorageClass.Input), key=lambda v: v[:2]
        ):
            location, scalar = varying.location, varying.type.scalar
            if has_position and not found and scalar.is_float and scalar.width == 32:
                found[location] = geometry.position(_POSITIONS, location)
                continue
            format_ = elements.vector_format(blocks.number_kind(scalar), scalar.width, 4)
            self.buffers["zeros"] = Buffer(bytes(32 * count), elements.scalars("UINT", 32))
            found[location] = Attribute(location, "zeros", format_, 32)
            self.made_up.append("the vertices")
        return list(found.values())

    def _attachment(self, output: reflection.Varying, size: tuple[int, int]) -> str:
        if output.location > 31:
            raise InputError(f"no device has an output at location {output.location}")
        kind = blocks.number_kind(output.type)
        format_ = "R8G8B8A8_UNORM" if kind == "SFLOAT" else elements.vector_format(kind, 32, 4)
        element = elements.texel(format_)
        limits.check("the size of the framebuffer", element.stride * size[0] * size[1], limits.BUFFER_BYTES)
        name = FRAMEBUFFER + f"{output.location}" * bool(output.location)
        black = elements.pack_color(element, "RGBA", (0, 0, 0, 1))
        self.buffers[name] = Buffer(black * size[0] * size[1], element, format_, (*size, 1))
        return name
