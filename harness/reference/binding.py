"""A run's descriptors, as the interpreter takes them."""

from fuzzcore.interpreter.dispatch import Memory
from fuzzcore.interpreter.entry import ADDRESSED, PUSH_CONSTANTS, Resources
from fuzzcore.interpreter.pointers import Region
from fuzzcore.interpreter.sampling import Sampler, Texture
from fuzzcore.interpreter.values import Value
from harness.model.shader import Descriptor, Run, Shader, State
from harness.reference.texels import Texels

_BORDERS = {"OPAQUE_BLACK": (0, 0, 0, 1), "OPAQUE_WHITE": (1, 1, 1, 1)}


def resources_of(shader: Shader, run: Run, memory: Memory) -> Resources:
    found = {
        (b.set, b.binding): [
            _resource(shader, memory, b.kind, d, d.buffer in run.written) for d in b.descriptors
        ]
        for b in run.bindings
    }
    if run.push_constants:
        storage = memory[run.push_constants]
        found[PUSH_CONSTANTS] = [Region(storage, 0, len(storage.data), is_writable=False)]
    addressed = [memory[address.buffer] for address in run.addresses]
    return found | {ADDRESSED: [Region(storage, 0, len(storage.data)) for storage in addressed]}


def _resource(shader: Shader, memory: Memory, kind: str, descriptor: Descriptor, is_writable: bool) -> Value:
    if kind == "SAMPLER":
        return _sampler(descriptor.sampler or {})
    storage = memory[descriptor.buffer]
    if "IMAGE" in kind or "TEXEL" in kind:
        image = Texels(shader.buffers[descriptor.buffer], storage, descriptor.base_level, is_writable)
        return Texture(image, _sampler(descriptor.sampler or {})) if kind.endswith("SAMPLER") else image
    start, length = descriptor.offset + descriptor.dynamic_offset, len(storage.data)
    return Region(storage, start, min(length, start + (descriptor.size or length)), is_writable)


def _sampler(state: State) -> Sampler:
    modes = (str(state.get(f"addressMode{axis}", "REPEAT")) for axis in "UVW")
    return Sampler(
        magnifies_linearly=state.get("magFilter") == "FILTER_LINEAR",
        minifies_linearly=state.get("minFilter") == "FILTER_LINEAR",
        address_modes=tuple(mode.removeprefix("SAMPLER_ADDRESS_MODE_") for mode in modes),
        border=_BORDERS.get(str(state.get("borderColor"))[-12:], (0, 0, 0, 0)),
        lods=(float(state.get("minLod", 0)), float(state.get("maxLod", 0))),
        comparison=str(state.get("compareOp", "NEVER")).removeprefix("COMPARE_OP_")
        if state.get("compareEnable")
        else "",
        is_normalised=not state.get("unnormalizedCoordinates"),
    )
