"""The lines inside AmberScript's `PIPELINE`."""

import dataclasses
from collections.abc import Callable, Mapping

from fuzzcore import InputError
from fuzzcore.settings import check_name
from harness.model import elements, limits
from harness.model.shader import Attribute, Binding, Descriptor, DeviceAddress, Stage, State
from harness.readers.amber.buffers import COMPARE_OPS
from harness.readers.amber.data_types import amber_type
from harness.readers.amber.script import Pipeline, Script
from harness.readers.amber.tokens import Tokens

STAGES = ("vertex", "tessellation_control", "tessellation_evaluation", "geometry", "fragment", "compute")
_DESCRIPTOR_TYPES = {
    "uniform": "UNIFORM_BUFFER",
    "storage": "STORAGE_BUFFER",
    "uniform_dynamic": "UNIFORM_BUFFER_DYNAMIC",
    "storage_dynamic": "STORAGE_BUFFER_DYNAMIC",
    **{name: name.upper() for name in ("uniform_texel_buffer", "storage_texel_buffer")},
    **{name: name.upper() for name in ("storage_image", "sampled_image", "combined_image_sampler")},
}
_STENCIL_OPS = (
    *("keep", "zero", "replace", "invert"),
    *(f"{way}_and_{end}" for way in ("increment", "decrement") for end in ("clamp", "wrap")),
)
_BLEND_FACTORS = (
    *("zero", "one", "src_alpha_saturate", "costant_alpha"),
    *(
        f"{a}{b}_{c}"
        for a in ("", "one_minus_")
        for b in ("src", "dst", "constant", "src1")
        for c in ("color", "alpha")
    ),
)
_BLEND_OPS = ("add", "subtract", "reverse_subtract", "substract", "reverse_substract", "min", "max")
_UNSUPPORTED = ("SHADER_OPTIMIZATION", "COMPILE_OPTIONS", "SET", "SHADER_GROUP", "SHADER_BINDING_TABLE")


def _camel(word: str) -> str:
    first, *rest = word.lower().split("_")
    return first + "".join(part.title() for part in rest)


class PipelineReader:
    def __init__(
        self,
        tokens: Tokens,
        script: Script,
        pipeline: Pipeline,
        stages: Mapping[str, str],
        samplers: Mapping[str, State],
    ) -> None:
        """`stages` has the declared stage of each shader."""
        self._tokens, self._script, self._pipeline = tokens, script, pipeline
        self._stages, self._samplers = stages, samplers

    def read(self) -> None:
        readers: dict[str, Callable[[], None]] = {
            "ATTACH": self._attach,
            "BIND": self._bind,
            "ADDRESS_OF": self._address,
            "SUBGROUP": self._subgroup,
            "VERTEX_DATA": self._vertex_data,
            "INDEX_DATA": self._index_data,
            "FRAMEBUFFER_SIZE": self._size,
            "VIEWPORT": self._viewport,
            "POLYGON_MODE": self._polygon_mode,
            "PATCH_CONTROL_POINTS": self._control_points,
            "DEPTH": self._depth,
            "STENCIL": self._stencil,
            "BLEND": self._blend,
        }
        for word in self._tokens.block("PIPELINE"):
            if word in _UNSUPPORTED:
                raise InputError(f"{word} is not supported")
            check_name("pipeline setting", word, readers)
            readers[word]()

    def _attach(self) -> None:
        tokens = self._tokens
        name = tokens.one_of("shader", self._stages)
        kind, entry, constants = self._stages[name], "main", {}
        while tokens.peek():
            word = tokens.one_of("word", ("TYPE", "ENTRY_POINT", "SPECIALIZE"))
            if word == "TYPE":
                kind = tokens.one_of("shader type", STAGES).upper()
            elif word == "ENTRY_POINT":
                entry = tokens.word()
            else:
                constant = tokens.integer()
                tokens.expect("AS")
                type_ = amber_type(tokens.one_of("type", ("uint32", "int32", "float")))
                assert type_
                constants[constant] = elements.pack(type_.element(False), [tokens.number()])
        if kind == "MULTI" or (kind == "COMPUTE") == self._pipeline.is_graphics:
            raise InputError(f"a {kind.lower()} shader cannot be attached to this pipeline")
        earlier = self._pipeline.stages.get(kind)
        if earlier and earlier.code == name:
            constants = earlier.specialization | constants
        self._pipeline.stages[kind] = Stage(kind, name, entry, constants)

    def _subgroup(self) -> None:
        tokens, stages = self._tokens, self._pipeline.stages
        name = tokens.one_of("attached shader", [stage.code for stage in stages.values()])
        stage = next(stage for stage in stages.values() if stage.code == name)
        for word in tokens.block("SUBGROUP"):
            check_name("subgroup setting", word, ("FULLY_POPULATED", "VARYING_SIZE", "REQUIRED_SIZE"))
            self._script.needs.append("computeFullSubgroups" if word[0] == "F" else "subgroupSizeControl")
            if word == "FULLY_POPULATED":
                stage = dataclasses.replace(stage, full_subgroups=tokens.switch())
            elif word == "VARYING_SIZE":
                stage = dataclasses.replace(stage, varying_subgroups=tokens.switch())
            elif tokens.peek() in ("MIN", "MAX"):
                stage = dataclasses.replace(stage, subgroup_size="min" if tokens.word() == "MIN" else "max")
            else:
                stage = dataclasses.replace(stage, subgroup_size=tokens.integer(1, 128))
        stages[stage.stage] = stage

    def _bind(self) -> None:
        tokens, pipeline = self._tokens, self._pipeline
        what = tokens.word("BUFFER or SAMPLER")
        if what not in ("BUFFER", "BUFFER_ARRAY", "SAMPLER", "SAMPLER_ARRAY"):
            raise InputError(f"BIND {what:.40} is not supported")
        names = [tokens.word()]
        while what.endswith("ARRAY") and tokens.peek() not in ("AS", "DESCRIPTOR_SET"):
            names.append(tokens.word())
        limits.check("the length of an array of descriptors", len(names), limits.DESCRIPTORS)
        if what.startswith("SAMPLER"):
            self._descriptors("SAMPLER", [Descriptor(sampler=self._sampler(name)) for name in names])
            return
        for name in names:
            self._script.buffer(name)
        if tokens.peek() == "KERNEL":
            raise InputError("OpenCL's KERNEL arguments are not supported")
        tokens.expect("AS")
        use = tokens.one_of("use", (*_DESCRIPTOR_TYPES, "color", "depth_stencil", "resolve", "push_constant"))
        if use == "resolve":
            raise InputError("a multisampled attachment is not supported")
        if use == "color":
            pipeline.colors[tokens.integer_after("LOCATION", 0, 31)] = names[0]
            pipeline.levels.pop(names[0], None)
            if tokens.accept("BASE_MIP_LEVEL"):
                pipeline.levels[names[0]] = tokens.integer(0, 13)
        elif use == "depth_stencil":
            pipeline.depth_stencil = names[0]
        elif use == "push_constant":
            pipeline.push_constants = names[0]
        else:
            for name in names if "texel" in use else ():
                self._script.as_texels(name)
            sampler = None
            if use == "combined_image_sampler":
                tokens.expect("SAMPLER")
                sampler = self._sampler(tokens.word())
            self._descriptors(_DESCRIPTOR_TYPES[use], [Descriptor(name, sampler) for name in names])

    def _address(self) -> None:
        """Ours. Amber has no way to pass a buffer's address."""
        tokens, buffers = self._tokens, self._script.buffers
        name = tokens.one_of("buffer", buffers)
        tokens.expect("IN")
        holder = tokens.one_of("buffer", buffers)
        offset = tokens.integer_after("OFFSET")
        if offset + 8 > len(buffers[holder].data):
            raise InputError(f"an address at byte {offset} does not fit in {holder}")
        self._script.needs.append("bufferDeviceAddress")
        self._pipeline.addresses += (DeviceAddress(name, holder, offset),)

    def _sampler(self, name: str) -> State:
        check_name("sampler", name, self._samplers)
        return self._samplers[name]

    def _descriptors(self, kind: str, descriptors: list[Descriptor]) -> None:
        tokens = self._tokens
        slot = (tokens.integer_after("DESCRIPTOR_SET", 0, 63), tokens.integer_after("BINDING", 0, 65535))
        fields = {"OFFSET": "dynamic_offset", "DESCRIPTOR_OFFSET": "offset", "DESCRIPTOR_RANGE": "size"}
        while tokens.peek():
            word = tokens.one_of("word", (*fields, "BASE_MIP_LEVEL"))
            if word == "OFFSET" and not kind.endswith("DYNAMIC"):
                raise InputError("OFFSET is for dynamic buffers")
            level = tokens.integer(0, 13) if word == "BASE_MIP_LEVEL" else None
            for n, descriptor in enumerate(descriptors):
                value = max(0, tokens.integer(-(word == "DESCRIPTOR_RANGE"))) if level is None else level
                descriptors[n] = dataclasses.replace(descriptor, **{fields.get(word, "base_level"): value})  # type: ignore[arg-type]
        self._pipeline.bindings[slot] = Binding(*slot, kind, tuple(descriptors))

    def _vertex_data(self) -> None:
        tokens = self._tokens
        name = tokens.word()
        buffer, location = self._script.buffer(name), tokens.integer_after("LOCATION", 0, 255)
        format_, stride, offset, per_instance = buffer.format, 0, 0, False
        while tokens.peek():
            word = tokens.one_of("word", ("RATE", "FORMAT", "OFFSET", "STRIDE"))
            if word == "RATE":
                per_instance = tokens.one_of("rate", ("vertex", "instance")) == "instance"
            elif word == "FORMAT":
                format_ = tokens.word("a format")
            elif word == "OFFSET":
                offset = tokens.integer(0, 2047)
            else:
                stride = tokens.integer(1, 2048)
        if not format_:
            raise InputError(f"{name} has no format that vertex data can have")
        stride = stride or (buffer.element if format_ == buffer.format else elements.texel(format_)).stride
        self._pipeline.attributes[location] = Attribute(location, name, format_, stride, offset, per_instance)

    def _index_data(self) -> None:
        self._pipeline.indices = self._tokens.one_of("buffer", self._script.buffers)

    def _size(self) -> None:
        self._pipeline.size = (
            self._tokens.integer(1, limits.IMAGE_SIDE),
            self._tokens.integer(1, limits.IMAGE_SIDE),
        )

    def _viewport(self) -> None:
        tokens = self._tokens
        x, y = tokens.finite(), tokens.finite()
        tokens.expect("SIZE")
        width, height, depths = tokens.finite(), tokens.finite(), {"MIN_DEPTH": 0.0, "MAX_DEPTH": 1.0}
        while tokens.peek():
            word = tokens.one_of("word", depths)
            depths[word] = tokens.finite()
        self._pipeline.viewport = (x, y, width, height, depths["MIN_DEPTH"], depths["MAX_DEPTH"])

    def _polygon_mode(self) -> None:
        self._set("polygonMode", "POLYGON_MODE", ("fill", "line", "point"))

    def _control_points(self) -> None:
        self._pipeline.state["patchControlPoints"] = self._tokens.integer(1, 32)

    def _set(self, field: str, prefix: str, known: tuple[str, ...]) -> None:
        word = self._tokens.one_of(prefix.lower().replace("_", " "), known)
        # Amber misspells these.
        word = word.replace("substract", "subtract").replace("costant", "constant")
        self._pipeline.state[field] = f"{prefix}_{word.upper()}"

    def _depth(self) -> None:
        tokens, state = self._tokens, self._pipeline.state
        numbers = {
            "BOUNDS": {"min": "minDepthBounds", "max": "maxDepthBounds"},
            "BIAS": {
                "constant": "depthBiasConstantFactor",
                "clamp": "depthBiasClamp",
                "slope": "depthBiasSlopeFactor",
            },
        }
        for word in tokens.block("DEPTH"):
            check_name("depth setting", word, ("TEST", "WRITE", "CLAMP", "COMPARE_OP", *numbers))
            if word == "COMPARE_OP":
                self._set("depthCompareOp", word, COMPARE_OPS)
            elif word not in numbers:
                state[f"depth{word.title()}Enable"] = tokens.switch()
            elif word == "BIAS":
                state["depthBiasEnable"] = True
            for keyword, field in numbers.get(word, {}).items():
                tokens.expect(keyword)
                state[field] = tokens.finite()

    def _stencil(self) -> None:
        tokens, state = self._tokens, self._pipeline.state
        first, *others = tokens.one_of("face", ("front", "back", "front_and_back")).split("_and_")
        operations = ("FAIL_OP", "PASS_OP", "DEPTH_FAIL_OP")
        for word in tokens.block("STENCIL"):
            known = ("TEST", "COMPARE_OP", "COMPARE_MASK", "WRITE_MASK", "REFERENCE", *operations)
            check_name("stencil setting", word, known)
            field = f"{first}.{_camel(word)}"
            if word == "TEST":
                state["stencilTestEnable"] = tokens.switch()
                continue
            if word.endswith("_OP"):
                self._set(
                    field, *(("STENCIL_OP", _STENCIL_OPS) if word in operations else (word, COMPARE_OPS))
                )
            else:
                state[field] = tokens.integer(0, 255)
            state |= {f"{face}.{_camel(word)}": state[field] for face in others}

    def _blend(self) -> None:
        self._pipeline.state["blendEnable"] = True
        factors = [f"{side}_{part}_FACTOR" for side in ("SRC", "DST") for part in ("COLOR", "ALPHA")]
        for word in self._tokens.block("BLEND"):
            check_name("blend setting", word, (*factors, "COLOR_OP", "ALPHA_OP"))
            field = _camel(word.replace("_FACTOR", "_BLEND_FACTOR").replace("_OP", "_BLEND_OP"))
            self._set(
                field, *(("BLEND_FACTOR", _BLEND_FACTORS) if word in factors else ("BLEND_OP", _BLEND_OPS))
            )
