"""What every target can do. Code outside this package asks a target, and never looks at its class."""

import abc
import contextlib
import functools
import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import NamedTuple

from fuzzcore import InputError
from fuzzcore.settings import ADDABLE_CAPABILITIES
from harness.model.control import CONTROL_SECONDS, complaint_about, known_answer_shader
from harness.model.languages import Language
from harness.model.result import Result
from harness.model.shader import Shader
from harness.system import environment
from harness.system.coverage import EdgeMap
from harness.targets.output_rules import OutputRules

#: What a trial draws for a target, such as an optimiser's list of passes.
Options = tuple[str, ...]
Command = tuple[str, ...]
#: Whether a module fails, in the way that is being looked into, on a target that is used with these options.
FailsOn = Callable[["Target", bytes, Options], bool]


class TargetError(Exception):
    """The target cannot be used for now, whatever the shader."""

    def __init__(self, target: str, cause: str) -> None:
        super().__init__(f"target {target}: {cause}")
        self.target, self.cause = target, cause


@dataclass(frozen=True)
class Build:
    """Exactly what gave a result. Development builds share version strings, so `digest` tells them apart."""

    version: str
    digest: str
    features: tuple[str, ...] = ()


class StepFacts(NamedTuple):
    name: str
    version: str
    #: None for a driver, and for a step that only takes its input.
    writes: Language | None = None


class Artifact(NamedTuple):
    """What a step wrote. Steps are counted from 0."""

    step: int
    language: Language
    data: bytes


class Translated(NamedTuple):
    result: Result
    #: A valid module that should do what the input does, if the target makes one.
    spirv: bytes | None = None
    artifacts: tuple[Artifact, ...] = ()


class Swap(NamedTuple):
    """The first `kept` steps of a line, and then something else than its own."""

    kept: int
    line: "Target"
    #: The number of the later step that has a part in it, if one has.
    goes_on_at: int | None = None
    #: Whether it may get a text right that is wrong by the rules of its language.
    is_lenient: bool = False


class Blame(NamedTuple):
    """The stage of a target at which a failure first shows, and the options that end with that stage."""

    stage: str
    options: Options


class Configured(abc.ABC):  # noqa: B024
    """What a table of the config file can set, of a target or of a step."""

    rules = OutputRules()
    #: The generator's features that it is never given, as names or patterns.
    avoid: tuple[str, ...] = ()

    def __init__(self, name: str, env: Mapping[str, str] = {}) -> None:
        self.name = name
        #: The variables that it needs beyond the usual ones, as they may be shown: some values are hidden.
        self.env: Mapping[str, str] = environment.shown(env)
        #: The same with all their values, which only its own processes get.
        self._whole_env = env

    def close(self) -> None:  # noqa: B027
        """End its processes. The next run starts fresh ones."""

    def take_edges(self) -> int:
        """Those of its own code that have run since it was last asked. 0 unless it is instrumented."""
        return self._edge_map.take()

    @functools.cached_property
    def _edge_map(self) -> EdgeMap:
        return EdgeMap()

    def _masked(self, text: str) -> str:
        return environment.masked(text, self._whole_env)

    def _reported(self, result: Result) -> Result:
        """Of one of its own processes. The rules read the output before the hidden values leave it."""
        result = self.rules.applied(result)
        texts = (result.message, result.output, result.signature)
        result.message, result.output, result.signature = map(self._masked, texts)
        return result


class Target(Configured):
    kind: str
    #: The driver that runs a tool's output. It is not under test, and its own failures count for nothing.
    checker: "Target | None" = None
    #: Those with which people commonly use it. A report says which of them show a bug.
    common_options: tuple[Options, ...] = ()
    #: If it is one of the ways of a target: its name among them, and that target.
    way = ""
    whole: "Target | None" = None

    @property
    @abc.abstractmethod
    def own_build(self) -> Build:
        """Without the target's other ways."""

    @property
    def build(self) -> Build:
        """What is installed at this moment. It is cheap enough to ask for each trial."""
        return (self.whole or self).own_build

    @property
    def ways(self) -> Sequence["Target"]:
        """Each has its own survey, and qualifies shaders by itself."""
        return (self,)

    def way_named(self, name: str) -> "Target":
        """Its first, if it has none of that name."""
        return next((way for way in self.ways if way.way == name), self.ways[0])

    @property
    def steps(self) -> tuple[StepFacts, ...]:
        return (StepFacts(self.name, self.own_build.version),)

    @property
    def runs_shaders(self) -> bool:
        """Whether it gives buffers, which can be compared. If not, it only compiles."""
        return True

    @property
    def reading_rules(self) -> object:
        """All that decides what its output is taken to mean."""
        return self.rules

    @abc.abstractmethod
    def run(self, shader: Shader, seconds: float, options: Options = ()) -> Result:
        """`options` is one of `options_for`'s answers."""

    def opinion(self, shader: Shader, seconds: float) -> Result:
        """A run on behalf of another target, whose work must not stop if this one cannot be used."""
        try:
            return self.run(shader, seconds)
        except TargetError as error:
            return Result("unsupported", error.cause)

    def options_for(self, seed: int, shader: Shader | None = None) -> Options:
        """Those of this seed's trial."""
        return ()

    def translate(self, spirv: bytes, seconds: float, options: Options) -> Translated:
        """The module that it makes of this one. A driver makes none."""
        return Translated(Result())

    def passes_in(self, options: Options) -> Options:
        """The options as single passes, any of which may be left out. Empty if it has no passes."""
        return ()

    def blame(self, spirv: bytes, seconds: float, options: Options, fails: FailsOn) -> Blame | None:
        """None if it has no stages that can be told apart."""
        return None

    def swaps(self) -> Iterator[Swap]:
        """What can tell its steps apart, with the fewest of them first."""
        return iter(())

    def backtrace(self, shader: Shader, seconds: float, options: Options, step: int, is_hang: bool) -> str:
        """The frames in which that step dies, or which it does not leave once it has had `seconds`.

        Empty if they cannot be had.
        """
        return ""

    def describe(self) -> dict[str, str]:
        """What a user should know of it beyond its build, by heading."""
        return {}

    def commands(self, spirv: bytes, options: Options) -> tuple[Command, ...]:
        """What a maintainer runs to see a failure with the bare tools. A driver has none."""
        return ()

    def failing_in(self, output: str) -> Sequence[str]:
        """The expressions that make a failure of this output, whatever the exit status."""
        return self.rules.failing_in(output)

    def config_text(self) -> str:
        """A config file that defines it, for a driver. A program's `commands` say as much."""
        return ""

    def only_pixels(self, pixels: Sequence[tuple[int, int]]) -> "Target":
        raise InputError("it is for --target reference", place="--pixel")

    @property
    def driver(self) -> "Target | None":
        """The driver that its buffers come from, which may be itself."""
        return self.checker.driver if self.checker else None

    @property
    def family(self) -> str:
        """Two builds of one driver have the same, and may well have the same bug."""
        return self.name

    @property
    def libraries(self) -> Sequence[str]:
        """The files that a driver's process has loaded."""
        return ()

    @property
    def is_gpu(self) -> bool:
        return False

    @property
    def capabilities(self) -> tuple[str, ...]:
        """The SPIR-V capabilities that a variant for this target may gain."""
        return self.checker.capabilities if self.checker else ADDABLE_CAPABILITIES

    @property
    def features(self) -> tuple[str, ...]:
        """What a program that is generated for it may use."""
        return self.own_build.features

    def alone(self) -> AbstractContextManager[None]:
        """While it lasts, no other process of ours uses the target's device."""
        return self.checker.alone() if self.checker else contextlib.nullcontext()

    def check_health(self) -> None:
        """Raises `TargetError` if it fails on a shader that is known to be good."""
        if complaint := complaint_about(self.run(known_answer_shader(), CONTROL_SECONDS)):
            self.close()
            raise TargetError(self.name, f"it is unwell: {complaint}")


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
