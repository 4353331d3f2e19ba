"""Writes a `Run` as AmberScript's `PIPELINE` and `RUN`."""

import re
from collections.abc import Callable, Iterator, Mapping

from harness.bundles.amber_words import InexpressibleError, number
from harness.model.shader import Binding, Draw, Run, Stage, State

_USES = {"UNIFORM_BUFFER": "uniform", "STORAGE_BUFFER": "storage"}
_USES |= {f"{kind}_DYNAMIC": f"{use}_dynamic" for kind, use in _USES.items()}
#: Amber's parser knows these only as it spells them.
_MISSPELT = {
    "constant_alpha": "costant_alpha",
    "subtract": "substract",
    "reverse_subtract": "reverse_substract",
}
#: Vulkan's values for the fields that a state leaves out, which are not all Amber's.
_STENCIL: State = {"compareOp": "never", "compareMask": 0, "writeMask": 0, "reference": 0}
_STENCIL |= dict.fromkeys(("failOp", "passOp", "depthFailOp"), "keep")
_BLEND: State = {f"{side}{part}BlendFactor": "zero" for side in ("src", "dst") for part in ("Color", "Alpha")}
_BLEND |= dict.fromkeys(("colorBlendOp", "alphaBlendOp"), "add")
_SAMPLER_FIELDS = re.compile("(mag|min)Filter|addressMode.|borderColor|compareOp")


def _word(value: object, prefix: str) -> str:
    return str(value).removeprefix(f"{prefix}_").lower()


def _switch(value: object) -> str:
    return "on" if value else "off"


def _shout(field: str) -> str:
    return re.sub("(?=[A-Z])", "_", field).upper()


def pipeline_lines(
    run: Run, name: str, codes: Mapping[str, str], buffers: Mapping[str, str], fresh: Callable[[str], str]
) -> Iterator[str]:
    body = [line for stage in run.stages for line in _stage(stage, codes[stage.code], run)]
    for binding in run.bindings:
        samplers = []
        if binding.kind != "SAMPLER" and any(
            d.sampler != binding.descriptors[0].sampler for d in binding.descriptors
        ):
            raise InexpressibleError("an array of images with different samplers")
        for descriptor in binding.descriptors[: None if binding.kind == "SAMPLER" else 1]:
            if descriptor.sampler is not None:
                samplers.append(fresh("sampler"))
                yield " ".join(["SAMPLER", samplers[-1], *_sampler({"maxLod": 0.0} | descriptor.sampler)])
        body.append(_binding(binding, buffers, samplers))
    if run.push_constants:
        body.append(f"BIND BUFFER {buffers[run.push_constants]} AS push_constant")
    for address in run.addresses:
        body.append("# Amber has no way to pass a buffer's address. This line is shadefuzz's own.")
        body.append(
            f"ADDRESS_OF {buffers[address.buffer]} IN {buffers[address.holder]} OFFSET {address.offset}"
        )
    if run.draw:
        body += _draw(run.draw, buffers)
    yield from (
        f"PIPELINE {'graphics' if run.draw else 'compute'} {name}",
        *(f"  {line}" for line in body),
        "END",
    )


def run_line(run: Run, name: str) -> str:
    draw = run.draw
    if draw is None:
        return f"RUN {name} {' '.join(map(str, run.groups))}"
    line = f"RUN {name} DRAW_ARRAY AS {draw.topology}{' INDEXED' if draw.indices else ''}"
    line += f" START_IDX {draw.first} COUNT {max(1, draw.count)}"
    if (draw.first_instance, draw.instances) != (0, 1):
        line += f" START_INSTANCE {draw.first_instance} INSTANCE_COUNT {draw.instances}"
    return line


def _stage(stage: Stage, name: str, run: Run) -> Iterator[str]:
    if not re.fullmatch(r"\w+", stage.entry):
        raise InexpressibleError("such a name of an entry point")
    is_multi = sum(other.code == stage.code for other in run.stages) > 1
    type_ = f" TYPE {stage.stage.lower()}" if is_multi else ""
    line = f"ATTACH {name}{type_} ENTRY_POINT {stage.entry}"
    constants = {id_: int.from_bytes(raw, "little") for id_, raw in stage.specialization.items()}
    yield line + "".join(f" SPECIALIZE {id_} AS uint32 {bits}" for id_, bits in constants.items())
    settings = ["FULLY_POPULATED on"] if stage.full_subgroups else []
    if stage.varying_subgroups:
        settings.append("VARYING_SIZE on")
    if stage.subgroup_size:
        settings.append(f"REQUIRED_SIZE {str(stage.subgroup_size).upper()}")
    if settings:
        yield from (f"SUBGROUP {name}", *settings, "END")


def _sampler(state: State) -> Iterator[str]:
    for field, value in state.items():
        if field == "unnormalizedCoordinates":
            yield "UNNORMALIZED_COORDS" if value else "NORMALIZED_COORDS"
        elif field == "compareEnable":
            yield f"COMPARE {_switch(value)}"
        elif field in ("minLod", "maxLod"):
            yield f"{_shout(field)} {number(float(value))}"
        elif _SAMPLER_FIELDS.fullmatch(field):
            word = re.sub("^(FILTER|SAMPLER_ADDRESS_MODE|BORDER_COLOR|COMPARE_OP)_", "", str(value))
            yield f"{_shout(field)} {word.lower()}"
        elif value and not str(value).endswith("NEAREST"):
            raise InexpressibleError(f"a sampler's {field}")


def _binding(binding: Binding, buffers: Mapping[str, str], samplers: list[str]) -> str:
    descriptors, place = binding.descriptors, f"DESCRIPTOR_SET {binding.set} BINDING {binding.binding}"
    array = "_ARRAY" if len(descriptors) > 1 else ""
    if binding.kind == "SAMPLER":
        return f"BIND SAMPLER{array} {' '.join(samplers)} {place}"
    line = f"BIND BUFFER{array} {' '.join(buffers[d.buffer] for d in descriptors)}"
    line += f" AS {_USES.get(binding.kind, binding.kind.lower())}"
    line += f" SAMPLER {samplers[0]} {place}" if samplers else f" {place}"
    if binding.kind.endswith("DYNAMIC"):
        line += f" OFFSET {' '.join(str(d.dynamic_offset) for d in descriptors)}"
    if any(descriptor.offset for descriptor in descriptors):
        line += f" DESCRIPTOR_OFFSET {' '.join(str(d.offset) for d in descriptors)}"
    if any(descriptor.size for descriptor in descriptors):
        line += f" DESCRIPTOR_RANGE {' '.join(str(d.size or -1) for d in descriptors)}"
    return line


def _draw(draw: Draw, buffers: Mapping[str, str]) -> Iterator[str]:
    yield f"FRAMEBUFFER_SIZE {draw.size[0]} {draw.size[1]}"
    yield from (f"BIND BUFFER {buffers[name]} AS color LOCATION {n}" for n, name in draw.colors.items())
    for a in draw.attributes:
        line = f"VERTEX_DATA {buffers[a.buffer]} LOCATION {a.location} FORMAT {a.format}"
        yield line + f" OFFSET {a.offset} STRIDE {a.stride}" + " RATE instance" * a.per_instance
    if draw.indices:
        yield f"INDEX_DATA {buffers[draw.indices]}"
    if draw.viewport:
        yield "VIEWPORT {} {} SIZE {} {} MIN_DEPTH {} MAX_DEPTH {}".format(
            *(number(float(n)) for n in draw.viewport)
        )
    if draw.depth_stencil:
        yield f"BIND BUFFER {buffers[draw.depth_stencil]} AS depth_stencil"
    yield from _state(draw.state, bool(draw.depth_stencil))


def _state(state: State, has_depth: bool) -> Iterator[str]:
    """With no attachment for them, the depth and stencil tests do nothing, and Amber would add one."""
    if "polygonMode" in state:
        yield f"POLYGON_MODE {_word(state['polygonMode'], 'POLYGON_MODE')}"
    if "patchControlPoints" in state:
        yield f"PATCH_CONTROL_POINTS {state['patchControlPoints']}"
    if depth := list(_depth(state, has_depth)):
        yield from ("DEPTH", *depth, "END")
    for face in ("front", "back") if has_depth and state.get("stencilTestEnable") else ():
        yield from (f"STENCIL {face}", "TEST on")
        for field, default in _STENCIL.items():
            value = state.get(f"{face}.{field}", default)
            word = value & 0xFF if isinstance(value, int) else _word(_word(value, "STENCIL_OP"), "compare_op")
            yield f"{_shout(field)} {word}"
        yield "END"
    if state.get("blendEnable"):
        yield "BLEND"
        for field, default in _BLEND.items():
            name = _word(_word(state.get(field, default), "BLEND_FACTOR"), "blend_op")
            yield f"{_shout(field.replace('Blend', ''))} {_MISSPELT.get(name, name)}"
        yield "END"


def _depth(state: State, has_depth: bool) -> Iterator[str]:
    if has_depth and state.get("depthTestEnable"):
        yield from ("TEST on", f"WRITE {_switch(state.get('depthWriteEnable'))}")
        yield f"COMPARE_OP {_word(state.get('depthCompareOp', 'never'), 'COMPARE_OP')}"
    if state.get("depthClampEnable"):
        yield "CLAMP on"
    if state.get("depthBiasEnable"):
        factors = (state.get(f"depthBias{name}", 0) for name in ("ConstantFactor", "Clamp", "SlopeFactor"))
        yield "BIAS constant {} clamp {} slope {}".format(*(number(float(n)) for n in factors))
