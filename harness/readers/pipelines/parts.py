"""The modules that a pipeline is to be built from, and what their files say about it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from fuzzcore import UniformFact
from fuzzcore.spirv.enums import Op, StorageClass
from fuzzcore.spirv.instruction import Instruction
from harness.model.shader import Attribute, Stage
from harness.readers import reflection
from harness.readers.given import Job
from harness.readers.modules import Checked
from harness.readers.reflection import Varying
from harness.system.config import Tools


@dataclass(frozen=True)
class Part:
    module: Checked
    entry: Instruction
    #: Its specialisation and its subgroups, where a recorded pipeline gives them.
    settings: Stage = field(default_factory=lambda: Stage("", ""))

    @staticmethod
    def of(module: Checked) -> "Part":
        """With the entry point named main, or else its first."""
        return Part(module, min(module.index.entry_points, key=lambda entry: entry.entry_name != "main"))

    @property
    def stage(self) -> str:
        return reflection.stage_of(self.entry)

    @property
    def inputs(self) -> list[Varying]:
        return reflection.varyings(self.module.index, self.entry, StorageClass.Input)

    @property
    def outputs(self) -> list[Varying]:
        return reflection.varyings(self.module.index, self.entry, StorageClass.Output)

    @property
    def modes(self) -> dict[int, Sequence[int]]:
        declared = self.module.index.module.declared(Op.ExecutionMode)
        return {m.operands[1]: m.operands[2:] for m in declared if m.operands[0] == self.entry.entry_function}

    def as_stage(self, code: str) -> Stage:
        return replace(self.settings, stage=self.stage, code=code, entry=self.entry.entry_name)

    def feeds(self, later: "Part") -> bool:
        return {varying.shape for varying in later.inputs} <= {varying.shape for varying in self.outputs}


@dataclass(frozen=True)
class Parts:
    tools: Tools
    #: By the names that their modules get. No two are of one stage.
    named: Mapping[str, Part]
    subject: str
    job: Job | None = None
    facts: Sequence[UniformFact] = ()
    #: The type and the count of descriptors at each set and binding, where a recorded layout gives them.
    layout: Mapping[tuple[int, int], tuple[str, int]] = field(default_factory=dict)
    control_points: int = 3
    #: How a recorded pipeline fetches the vertex input at each location. They name no buffers.
    attributes: Mapping[int, Attribute] = field(default_factory=dict)

    @property
    def by_stage(self) -> dict[str, Part]:
        return {part.stage: part for part in self.named.values()}
