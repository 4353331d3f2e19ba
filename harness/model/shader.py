"""A shader: modules, with all that is needed to run them. Every input format is read into this.

The bytes of the buffers are the whole state. A `Run` takes them to a device and brings them back, and every
other command works on them alone. The service stores shaders by these field names, so add fields with a
default, and rename none.
"""

import dataclasses
from dataclasses import dataclass, field
from typing import Literal

from fuzzcore import InputError, UniformFact
from fuzzcore.rng import Rng
from fuzzcore.spirv.enums import ExecutionModel
from fuzzcore.spirv.grammar import enumerant_name
from harness.model.entry_points import EntryPoint, new_names

#: Vulkan's names for the fields of pipeline and sampler state. An enumerant is given by its name. A field
#: of one face, or of one colour attachment alone, is named like "front.passOp" or "1.blendEnable".
State = dict[str, bool | int | float | str]

#: The buffer that `run` saves as a picture, if there is one of this name.
FRAMEBUFFER = "framebuffer"
RAY_STAGES = ("RAYGEN", "INTERSECTION", "ANY_HIT", "CLOSEST_HIT", "MISS", "CALLABLE")
MESH_STAGES = ("TASK", "MESH")
_STAGES: dict[int, str] = {
    ExecutionModel.GLCompute: "COMPUTE",
    ExecutionModel.TessellationControl: "TESSELLATION_CONTROL",
    ExecutionModel.TessellationEvaluation: "TESSELLATION_EVALUATION",
    ExecutionModel.TaskEXT: "TASK",
    ExecutionModel.MeshEXT: "MESH",
    **dict(enumerate(RAY_STAGES, ExecutionModel.RayGenerationKHR)),
}


def stage_name(execution_model: int) -> str:
    return _STAGES.get(execution_model) or enumerant_name("ExecutionModel", execution_model).upper()


@dataclass(frozen=True)
class Code:
    spirv: bytes
    uniforms: tuple[UniformFact, ...] = ()
    #: False for the vertex shaders that we supply, which are not worth fuzzing.
    is_users: bool = True


@dataclass(frozen=True)
class Field:
    """A number in an element of a buffer. `kind` is the last part of a Vulkan format, such as "SFLOAT"."""

    kind: str
    bits: int
    #: In bits, from the start of the element.
    offset: int
    channel: str = ""


@dataclass(frozen=True)
class Element:
    fields: tuple[Field, ...]
    #: In bytes.
    stride: int


@dataclass(frozen=True)
class Buffer:
    """A buffer or an image. An image's levels follow one another, and its layers count as depth."""

    data: bytes
    element: Element
    #: A Vulkan format without its prefix, where the elements have one.
    format: str = ""
    #: Width, height and depth. None unless it is used as an image.
    extent: tuple[int, int, int] | None = None
    view: str = "2D"
    levels: int = 1
    samples: int = 1
    #: The bytes of a row, if each invocation of a dispatch has its own and no module counts the rows.
    row_bytes: int = 0


@dataclass(frozen=True)
class Descriptor:
    buffer: str = ""
    sampler: State | None = None
    offset: int = 0
    #: In bytes; 0 reaches to the end.
    size: int = 0
    dynamic_offset: int = 0
    base_level: int = 0


@dataclass(frozen=True)
class Binding:
    set: int
    binding: int
    #: A Vulkan descriptor type without its prefix, such as "STORAGE_BUFFER".
    kind: str
    descriptors: tuple[Descriptor, ...]


@dataclass(frozen=True)
class Stage:
    #: A Vulkan shader stage without its prefix and suffix, such as "FRAGMENT".
    stage: str
    code: str
    entry: str = "main"
    #: The bytes of each specialisation constant, by its id.
    specialization: dict[int, bytes] = field(default_factory=dict)
    full_subgroups: bool = False
    varying_subgroups: bool = False
    subgroup_size: int | Literal["min", "max"] = 0


@dataclass(frozen=True)
class Attribute:
    location: int
    buffer: str
    format: str
    stride: int
    offset: int = 0
    per_instance: bool = False


@dataclass(frozen=True)
class Draw:
    count: int
    topology: str = "TRIANGLE_LIST"
    #: The first vertex. In an indexed draw it is added to each index, as in Amber.
    first: int = 0
    instances: int = 1
    first_instance: int = 0
    attributes: tuple[Attribute, ...] = ()
    indices: str = ""
    #: The buffer at each location.
    colors: dict[int, str] = field(default_factory=dict)
    #: The level of each attachment that is not drawn at level 0.
    levels: dict[str, int] = field(default_factory=dict)
    depth_stencil: str = ""
    size: tuple[int, int] = (256, 256)
    #: x, y, width, height, least and greatest depth. None is the whole framebuffer.
    viewport: tuple[float, float, float, float, float, float] | None = None
    state: State = field(default_factory=dict)
    #: The buffer of each input attachment, by its index.
    subpass_inputs: dict[int, str] = field(default_factory=dict)


@dataclass(frozen=True)
class DeviceAddress:
    """During a run, the buffer's address on the device is in the 8 bytes at `offset` of `holder`."""

    buffer: str
    holder: str
    offset: int


@dataclass(frozen=True)
class Run:
    """A draw if `draw` is given, otherwise a dispatch or a ray tracing pipeline."""

    stages: tuple[Stage, ...]
    bindings: tuple[Binding, ...] = ()
    push_constants: str = ""
    draw: Draw | None = None
    groups: tuple[int, int, int] = (1, 1, 1)
    op: Literal["run"] = "run"
    addresses: tuple[DeviceAddress, ...] = ()
    #: The pipeline is made and never used, since it needs what the runner has not, such as rays to trace.
    is_only_made: bool = False

    @property
    def written(self) -> list[str]:
        """The buffers that the device may change."""
        names = [d.buffer for b in self.bindings if b.kind.startswith("STORAGE") for d in b.descriptors]
        names += [address.buffer for address in self.addresses]
        if self.draw:
            names += [*self.draw.colors.values(), self.draw.depth_stencil]
        return [name for name in dict.fromkeys(names) if name]


@dataclass(frozen=True)
class Write:
    """Put `data` at `offset`, `times` times in a row."""

    buffer: str
    offset: int
    data: bytes
    times: int = 1
    op: Literal["write"] = "write"


@dataclass(frozen=True)
class Copy:
    source: str
    buffer: str
    op: Literal["copy"] = "copy"


@dataclass(frozen=True)
class Tolerance:
    amount: float
    is_percent: bool = False


@dataclass(frozen=True)
class ExpectValues:
    line: int
    buffer: str
    offset: int
    element: Element
    comparator: str
    values: tuple[int | float, ...]
    tolerances: tuple[Tolerance, ...] = ()
    op: Literal["expect_values"] = "expect_values"


@dataclass(frozen=True)
class ExpectColor:
    line: int
    buffer: str
    #: x, y, width and height.
    rectangle: tuple[int, int, int, int]
    #: Red, green, blue and perhaps alpha.
    color: tuple[float, ...]
    tolerances: tuple[Tolerance, ...] = ()
    op: Literal["expect_color"] = "expect_color"
    #: What its script writes for a full channel.
    scale: int = 1


@dataclass(frozen=True)
class ExpectSame:
    line: int
    buffer: str
    other: str
    measure: Literal["equal", "rmse", "histogram"] = "equal"
    tolerance: float = 0.0
    op: Literal["expect_same"] = "expect_same"


@dataclass(frozen=True)
class ExpectRanges:
    """Each word of a buffer lies from that of `low` to that of `high`, unless those are reversed."""

    buffer: str
    is_float: bool
    low: bytes
    high: bytes
    line: int = 0
    op: Literal["expect_ranges"] = "expect_ranges"


Expectation = ExpectValues | ExpectColor | ExpectSame | ExpectRanges
Command = Run | Write | Copy | Expectation


@dataclass(frozen=True)
class Shader:
    codes: dict[str, Code]
    #: The name of the module under test. A script may have none.
    subject: str
    buffers: dict[str, Buffer] = field(default_factory=dict)
    commands: tuple[Command, ...] = ()
    #: Features, by Vulkan's field names, and extensions, beyond those that the modules declare.
    needs: tuple[str, ...] = ()
    #: Why no driver can be given this shader, if none can.
    cannot_run: str = ""
    #: Where its inputs came from: its own files, our guesses, or the generator that made the shader too.
    inputs: Literal["given", "made_up", "generated"] = "given"
    #: "compile" is for a shader that may be undefined. It is given no work to do, and no result counts.
    mode: Literal["run", "compile"] = "run"
    #: Which inputs we made up, in words for a user.
    made_up: str = ""
    #: Why no made-up inputs would do, so that it is only compiled.
    why_not_run: str = ""
    #: Whether the framebuffer's size is our own default, which nothing in the shader's files asked for.
    may_crop: bool = False
    #: What a user should know about how the files were read.
    notes: tuple[str, ...] = ()
    #: Those of the generator's that it uses, if the generator wrote it.
    features: tuple[str, ...] = ()

    @property
    def code(self) -> Code:
        return self.codes[self.subject]

    @property
    def has_known_answers(self) -> bool:
        """Whether the interpreter has followed all its work, and wrote its expectations."""
        return self.inputs == "generated" or (self.inputs == "made_up" and self.mode == "run")

    @property
    def size(self) -> int:
        """In bytes."""
        return sum(len(c.spirv) for c in self.codes.values()) + sum(
            len(b.data) for b in self.buffers.values()
        )

    @property
    def runs(self) -> list[Run]:
        return [command for command in self.commands if isinstance(command, Run)]

    @property
    def distinct_runs(self) -> list[Run]:
        """A script may repeat one many thousand times."""
        runs = self.runs
        if len(runs) < 2:
            return runs
        return list({repr(run): run for run in {id(run): run for run in runs}.values()}.values())

    @property
    def subjects(self) -> list[str]:
        """The modules that can be fuzzed."""
        return [name for name, code in self.codes.items() if code.is_users]

    @property
    def picture(self) -> str:
        """The name of the image that stands for the result, or "" if nothing is drawn."""
        if FRAMEBUFFER in self.buffers and self.buffers[FRAMEBUFFER].extent:
            return FRAMEBUFFER
        drawn = [name for run in self.runs if run.draw for name in run.draw.colors.values()]
        return drawn[-1] if drawn else ""

    @property
    def results(self) -> list[str]:
        """The buffers that hold what it computes."""
        changed = [name for run in self.runs for name in run.written] + [self.picture]
        return [name for name in dict.fromkeys(changed) if name]

    def without_expectations(self) -> "Shader":
        return dataclasses.replace(
            self, commands=tuple(c for c in self.commands if not isinstance(c, Expectation))
        )

    def about(self, subject: str) -> "Shader":
        return dataclasses.replace(self, subject=subject)

    def for_seed(self, seed: int) -> "Shader":
        """With the module that this seed fuzzes as the subject."""
        if not self.subjects:
            raise InputError("it has no shader of its own to fuzz")
        return self.about(Rng(seed).choice(self.subjects))

    def with_spirv(self, spirv: bytes) -> "Shader":
        """With another module in the subject's place. Its stages follow entry points that were renamed."""
        code = dataclasses.replace(self.code, spirv=spirv)
        renamed = {old: new for old, new in new_names(self.code.spirv, spirv).items() if new != old.name}
        commands = self.commands
        if renamed:
            commands = tuple(self._renamed(c, renamed) if isinstance(c, Run) else c for c in commands)
        return dataclasses.replace(self, codes=self.codes | {self.subject: code}, commands=commands)

    def _renamed(self, run: Run, names: dict[EntryPoint, str]) -> Run:
        by_stage = {(self.subject, stage_name(old.model), old.name): new for old, new in names.items()}
        stages = (
            dataclasses.replace(s, entry=by_stage.get((s.code, s.stage, s.entry), s.entry))
            for s in run.stages
        )
        return dataclasses.replace(run, stages=tuple(stages))
