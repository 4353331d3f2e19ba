"""A target that can be used in several ways, such as with other languages or environments."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager

from harness.model.result import Result
from harness.model.shader import Shader
from harness.targets.base import Build, Options, Target, Translated, digest_of


class Ways(Target):
    """Each way is a target of its own, with the name and the build of the whole. A trial takes one."""

    def __init__(self, ways: Mapping[str, Target]) -> None:
        self._ways = list(ways.values())
        first = self._first = self._ways[0]
        super().__init__(first.name)
        self.kind, self.checker, self.avoid = first.kind, first.checker, first.avoid
        self.env = {name: value for name, value in first.env.items() if self._is_in_all(name, value)}
        for name, way in ways.items():
            way.way, way.whole = name, self

    def _is_in_all(self, name: str, value: str) -> bool:
        return all(way.env.get(name) == value for way in self._ways)

    @property
    def ways(self) -> Sequence[Target]:
        return self._ways

    @property
    def runs_shaders(self) -> bool:
        return any(way.runs_shaders for way in self._ways)

    @property
    def own_build(self) -> Build:
        builds = [way.own_build for way in self._ways]
        versions = dict.fromkeys(part for build in builds for part in build.version.split(", then "))
        features = tuple(name for name in builds[0].features if all(name in b.features for b in builds))
        return Build("; ".join(versions), digest_of([build.digest for build in builds]), features)

    @property
    def reading_rules(self) -> object:
        return [(way.way, way.reading_rules) for way in self._ways]

    @property
    def driver(self) -> Target | None:
        return self if self._first.driver is self._first else self._first.driver

    @property
    def is_gpu(self) -> bool:
        return self._first.is_gpu

    @property
    def capabilities(self) -> tuple[str, ...]:
        return tuple(c for c in self._first.capabilities if all(c in w.capabilities for w in self._ways))

    @property
    def features(self) -> tuple[str, ...]:
        return self._first.features

    def alone(self) -> AbstractContextManager[None]:
        return self._first.alone()

    def run(self, shader: Shader, seconds: float, options: Options = ()) -> Result:
        """In the first way that takes it."""
        results = []
        for way in self._ways:
            results.append(result := way.run(shader, seconds, options))
            if result.status != "unsupported":
                return result
        return results[0]

    def translate(self, spirv: bytes, seconds: float, options: Options) -> Translated:
        return self._first.translate(spirv, seconds, options)

    def describe(self) -> dict[str, str]:
        ways = (f"{way.way} ({', then '.join(step.name for step in way.steps)})" for way in self._ways)
        own = {"ways": "; ".join(ways)}
        return own | {heading: text for heading, text in self._first.describe().items() if heading != "steps"}

    def check_health(self) -> None:
        for way in self._ways:
            way.check_health()

    def close(self) -> None:
        for way in self._ways:
            way.close()
