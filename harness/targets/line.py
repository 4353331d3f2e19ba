"""A target that is a line of steps. A driver may end it. If not, its last module is run only to check it."""

import bisect
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

from fuzzcore.generator.features import ANY_DEVICE
from harness.model.languages import Language
from harness.model.result import Result
from harness.model.shader import Shader
from harness.system.config import Tools
from harness.system.coverage import MAP_BYTES
from harness.targets import interfaces
from harness.targets.base import (
    Blame,
    Build,
    Command,
    FailsOn,
    Options,
    StepFacts,
    Swap,
    Target,
    Translated,
    digest_of,
)
from harness.targets.checking import OutputCheck
from harness.targets.steps.step import Step
from harness.targets.translation import Translation


@dataclasses.dataclass(frozen=True)
class Surroundings:
    """What a line uses that is not under test."""

    tools: Tools
    #: The drivers that run its last module: the first, and the others if that fails.
    checkers: Sequence[Target] = ()
    #: The compilers that can take the place of a step that reads this language.
    readers: Callable[[Language], Sequence[Step]] = lambda language: ()
    #: The steps that were added to compile its text, whose refusal makes that text invalid.
    helpers: Sequence[Step] = ()


class Line(Target):
    """Its options are the first step's. The other steps are used in their usual way."""

    def __init__(
        self, name: str, kind: str, steps: Sequence[Step], around: Surroundings, last: Target | None = None
    ) -> None:
        super().__init__(name)
        self.kind, self._steps, self.around, self._last = kind, steps, around, last
        parts = [*steps, *filter(None, [last])]
        self.avoid = tuple(pattern for part in parts for pattern in part.avoid)
        self.env = {name: value for part in parts for name, value in part.env.items()}
        self.checker = None if last or steps[-1].writes != "spirv" else next(iter(around.checkers), None)
        self.common_options = steps[0].common_options
        self._binding_rules: dict[str, Sequence[interfaces.Rule]] = {}

    @property
    def runs_shaders(self) -> bool:
        driver = self._last or self.checker
        return bool(driver and driver.runs_shaders and all(step.gives_output for step in self._steps))

    @property
    def steps(self) -> tuple[StepFacts, ...]:
        own = (StepFacts(step.name, step.build.version, step.writes) for step in self._steps)
        return (*own, *(self._last.steps if self._last else ()))

    @property
    def own_build(self) -> Build:
        builds = [step.build for step in self._steps] + ([self._last.own_build] if self._last else [])
        version = ", then ".join(dict.fromkeys(build.version for build in builds))
        digests = [build.digest for build in builds], self.checker and self.checker.build.digest
        return Build(version, digest_of(*digests), builds[-1].features)

    @property
    def reading_rules(self) -> object:
        return self.rules, [step.rules for step in self._steps], self._last and self._last.reading_rules

    @property
    def driver(self) -> Target | None:
        return self._last.driver if self._last else super().driver

    @property
    def is_gpu(self) -> bool:
        return bool(self._last and self._last.is_gpu)

    @property
    def capabilities(self) -> tuple[str, ...]:
        offered = self._last.capabilities if self._last else super().capabilities
        for step in self._steps:
            offered = step.capabilities_among(offered)
        return offered

    @property
    def features(self) -> tuple[str, ...]:
        return self._last.features if self._last else tuple(sorted(ANY_DEVICE))

    def alone(self) -> AbstractContextManager[None]:
        return self._last.alone() if self._last else super().alone()

    def options_for(self, seed: int, shader: Shader | None = None) -> Options:
        return self._steps[0].options_for(seed, shader)

    def passes_in(self, options: Options) -> Options:
        return self._steps[0].passes_in(options)

    def describe(self) -> dict[str, str]:
        names = [step.name for step in self.steps]
        own = {"steps": ", then ".join(names)} if len(names) > 1 else {}
        return own | (self._last.describe() if self._last else {})

    def close(self) -> None:
        """Its checkers are not under test, so a fresh run needs no fresh ones."""
        for part in (*self._steps, *filter(None, [self._last])):
            part.close()

    def take_edges(self) -> int:
        parts = (*self._steps, *filter(None, [self._last]))
        return sum(part.take_edges() << n * MAP_BYTES for n, part in enumerate(parts))

    def _translation(self, spirv: bytes, options: Options) -> Translation:
        around = self.around
        return Translation(self._steps, around.helpers, around.tools, spirv, options or self.options_for(0))

    def translate(self, spirv: bytes, seconds: float, options: Options) -> Translated:
        result, made, artifacts = self._translation(spirv, options).run(seconds)
        result = self.rules.applied(result)
        if result.status != "ok" or made is None:
            return Translated(result, None, artifacts)
        if self._last or self.checker:
            has_hlsl = any(step.writes == "hlsl" for step in self._steps)
            try:
                made = interfaces.put_back(spirv, made, has_hlsl, lambda: self._rules_for_bindings(seconds))
            except interfaces.MismatchError as error:
                return Translated(Result("unsupported", str(error)), None, artifacts)
        return Translated(result, made, artifacts)

    def _rules_for_bindings(self, seconds: float) -> Sequence[interfaces.Rule]:
        """They are learnt once for each build, as soon as it makes a module of the probe."""
        build = digest_of([step.build.digest for step in self._steps])
        if build not in self._binding_rules:
            made = self._translation(interfaces.probe().code.spirv, ()).run(max(seconds, 10)).spirv
            if made is None:
                return interfaces.UNMOVED
            self._binding_rules = {build: interfaces.rules_that_fit(made)}
        return self._binding_rules[build]

    def run(self, shader: Shader, seconds: float, options: Options = ()) -> Result:
        result, made, _ = self.translate(shader.code.spirv, seconds, options)
        if made is None:
            is_stranded = self._last and result.status == "ok"
            return Result("unsupported", f"{self._steps[-1].name} makes no module") if is_stranded else result
        output = shader.with_spirv(made)
        if self._last:
            if shader.mode == "run" and (lost := interfaces.lost_setting(shader, made)):
                return Result("unsupported", lost)
            ran = self.rules.applied(self._last.run(output, seconds))
            ran.step = len(self._steps)
        elif self.checker is None or shader.mode == "compile":
            return result
        elif lost := interfaces.lost_setting(shader, made):
            return dataclasses.replace(result, message=lost)
        else:
            ran = OutputCheck(shader, output, self.around.checkers, seconds).result()
            if ran.status == "unsupported":
                return dataclasses.replace(result, message=f"nothing can run its output: {ran.message}")
        ran.compile_seconds += result.compile_seconds
        return ran

    def backtrace(self, shader: Shader, seconds: float, options: Options, step: int, is_hang: bool) -> str:
        if self._last is None or step < len(self._steps):
            return self._translation(shader.code.spirv, options).backtrace(step, seconds, is_hang)
        made = self.translate(shader.code.spirv, seconds, options).spirv
        return self._last.backtrace(shader.with_spirv(made), seconds, (), 0, is_hang) if made else ""

    def commands(self, spirv: bytes, options: Options) -> tuple[Command, ...]:
        return self._translation(spirv, options).commands()

    def failing_in(self, output: str) -> Sequence[str]:
        return [pattern for part in (self, *self._steps) for pattern in part.rules.failing_in(output)]

    def _part(self, steps: Sequence[Step], *helpers: Step) -> "Line":
        around = dataclasses.replace(self.around, helpers=(*self.around.helpers, *helpers))
        return Line(self.name, self.kind, steps, around)

    def blame(self, spirv: bytes, seconds: float, options: Options, fails: FailsOn) -> Blame | None:
        """The pass, in the first step that fails by itself on the module that it is given."""
        for n, step in enumerate(self._steps):
            own = options if options and not n else step.options_for(0)
            passes, part = step.passes_in(own), self if len(self.steps) == 1 else self._part([step])
            given = (
                self._part(self._steps[:n]).translate(spirv, seconds, options).spirv
                if n and passes
                else spirv
            )
            if passes and given and fails(part, given, passes):
                count = _fewest(passes, lambda first: fails(part, given, first))  # noqa: B023
                return Blame(passes[count - 1], options if n else passes[:count])
        return None

    def swaps(self) -> Iterator[Swap]:
        steps = self._steps
        for count in range(1, len(self.steps)):
            first, language = steps[:count], steps[count - 1].writes
            if language == "spirv":
                yield Swap(count, self._part(first))
                continue
            assert language
            own = next((s for s in steps[count:] if (s.reads, s.writes) == (language, "spirv")), None)
            taken = {step.family for step in steps[count:] if step.reads != "spirv"}
            for other in (step for step in self.around.readers(language) if step.family not in taken):
                yield Swap(count, self._part([*first, other], other), is_lenient=other.is_lenient)
            if own and own is not steps[count]:
                yield Swap(count, self._part([*first, own]), steps.index(own))


def _fewest(passes: Options, fails: Callable[[Options], bool]) -> int:
    """How many of them it takes, from the first."""
    return bisect.bisect_left(range(len(passes)), True, 1, key=lambda count: fails(passes[:count]))
