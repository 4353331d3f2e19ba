"""Gives every resource that a pipeline's modules use a buffer or an image."""

import dataclasses
import itertools

from fuzzcore import UniformFact
from fuzzcore.facts.uniforms import facts_from_data
from fuzzcore.spirv.enums import Capability, Decoration
from harness.model import elements, limits
from harness.model.result import UnsupportedError
from harness.model.shader import Binding, Buffer, Descriptor, State
from harness.readers import reflection
from harness.readers.pipelines import blocks
from harness.readers.pipelines.guesses import Guess
from harness.readers.pipelines.parts import Part, Parts
from harness.readers.pipelines.textures import guessed_texture, texture_for
from harness.readers.reflection import ACCELERATION_STRUCTURE, PUSH_CONSTANT, Resource

PUSHED = PUSH_CONSTANT.lower()
_COMPARING: State = {"compareEnable": True, "compareOp": "COMPARE_OP_LESS_OR_EQUAL"}
_TEXTURE_KINDS = {"SAMPLER", "SAMPLED_IMAGE", "COMBINED_IMAGE_SAMPLER"}
#: An unsized array gets this many. So does, at most, a recorded layout with room for all a game's textures.
_SPARE_DESCRIPTORS = 8


class Bound:
    def __init__(self, parts: Parts, guess: Guess | None) -> None:
        self._parts, self._guess = parts, guess
        self.buffers: dict[str, Buffer] = {}
        self.bindings: dict[tuple[int, int], Binding] = {}
        self.subpass_inputs: dict[int, str] = {}
        #: What the files gave no value, in words.
        self.made_up: list[str] = []
        #: By module.
        self.facts: dict[str, list[UniformFact]] = {name: list(parts.facts) for name in parts.named}
        uniforms = []
        for name, part in parts.named.items():
            index = part.module.index
            compared = reflection.compared_variables(index)
            for resource in reflection.resources(index, part.entry):
                self._bind(name, part, resource, resource.variable in compared)
                if resource.kind in (PUSH_CONSTANT, "UNIFORM_BUFFER") and resource.is_single:
                    uniforms.append((name, index, resource))
            if Capability.PhysicalStorageBufferAddresses in index.capabilities:
                self.made_up.append("physical addresses")
        for name, index, block in uniforms if guess else ():
            self.facts[name] += facts_from_data(index, blocks.slot_of(block), self.buffers[_name(block)].data)

    def _bind(self, code: str, part: Part, resource: Resource, compares: bool) -> None:
        limits.check("the length of an array of descriptors", resource.length, limits.DESCRIPTORS)
        name = _name(resource)
        if resource.image:
            self._add_image(part, resource, compares)
        elif resource.kind == ACCELERATION_STRUCTURE:
            self.made_up.append(resource.name or "an acceleration structure")
        elif resource.kind != "SAMPLER":
            filled = blocks.fill(part.module.index, resource, self._parts.job, self._parts.facts, self._guess)
            earlier = self.buffers.setdefault(name, filled.buffer)
            if earlier != filled.buffer:
                if self._parts.job or self._parts.facts:
                    raise UnsupportedError(f"two different blocks share {name}")
                self.buffers[name] = _overlaid(earlier, filled.buffer)
            self.made_up += filled.made_up
            self.facts[code] += filled.facts
        if resource.kind != PUSH_CONSTANT:
            self._add_binding(resource, compares)

    def _add_image(self, part: Part, resource: Resource, compares: bool) -> None:
        assert resource.image
        job, name, kind = self._parts.job, _name(resource), resource.kind
        image = resource.image._replace(is_depth=compares or resource.image.is_depth)
        is_given = job and (resource.name in job.uniforms or (resource.set, resource.binding) in job.slots)
        is_made_up = kind.startswith("STORAGE") or not is_given
        if is_made_up:
            self.made_up.append(resource.name or f"binding {resource.binding}")
        if kind == "INPUT_ATTACHMENT":
            format_ = elements.vector_format(reflection.number_kind(image.sampled_type), 32, 4)
            self.buffers[name] = Buffer(b"", elements.texel(format_), format_, (1, 1, 1))
            (first,) = part.module.index.decoration(resource.variable, Decoration.InputAttachmentIndex) or (
                0,
            )
            limits.check("the index of an input attachment", first + resource.length, 64)
            if image.is_multisampled:
                raise UnsupportedError("the runner has no multisampled input attachment")
            self.subpass_inputs |= dict.fromkeys(range(first, first + resource.length), name)
        elif self._guess and is_made_up and not image.is_multisampled:
            self.buffers[name] = guessed_texture(image, kind, self._guess)
        else:
            self.buffers[name] = texture_for(image, kind)

    def _add_binding(self, resource: Resource, compares: bool) -> None:
        slot, kind, length = (resource.set, resource.binding), resource.kind, resource.length
        if earlier := self.bindings.get(slot):
            length, first = max(length, len(earlier.descriptors)), earlier.descriptors[0]
            compares |= bool(first.sampler)
            if earlier.kind.removesuffix("_DYNAMIC") != kind:
                # HLSL's compilers put a texture and its sampler at one binding.
                if not {kind, earlier.kind} <= _TEXTURE_KINDS:
                    raise UnsupportedError(f"descriptors of two kinds share {_name(resource)}")
                kind = "COMBINED_IMAGE_SAMPLER"
        usual = _SPARE_DESCRIPTORS if resource.is_unsized else length
        recorded, count = self._parts.layout.get(slot, (kind, usual))
        if recorded == f"{kind}_DYNAMIC" or (kind, recorded) == ("SAMPLED_IMAGE", "COMBINED_IMAGE_SAMPLER"):
            kind = recorded
        descriptor = Descriptor(
            "" if kind in ("SAMPLER", ACCELERATION_STRUCTURE) else _name(resource),
            (_COMPARING if compares else {}) if kind.endswith("SAMPLER") else None,
        )
        length = max(length, min(count, _SPARE_DESCRIPTORS))
        self.bindings[slot] = Binding(*slot, kind, (descriptor,) * length)


def _name(resource: Resource) -> str:
    return PUSHED if resource.kind == PUSH_CONSTANT else f"set{resource.set}_binding{resource.binding}"


def _overlaid(one: Buffer, other: Buffer) -> Buffer:
    """Two stages may each declare a part of one block. The first has the say wherever it is not zero."""
    words = itertools.zip_longest(
        *(memoryview(buffer.data).cast("I") for buffer in (one, other)), fillvalue=0
    )
    return dataclasses.replace(one, data=b"".join((a or b).to_bytes(4, "little") for a, b in words))
