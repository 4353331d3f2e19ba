"""The interpreter as a target."""

import time
from collections.abc import Iterator, Sequence

from fuzzcore.interpreter.storage import Storage
from fuzzcore.interpreter.values import Cause
from fuzzcore.version import VERSION
from harness.model.result import Result
from harness.model.shader import Shader
from harness.reference.drawing import Pixel
from harness.reference.interpretation import interpret
from harness.reference.lawful import Lawful, Spot
from harness.targets.base import Build, Options, Target, digest_of


class ReferenceTarget(Target):
    """Undefined behaviour is an "error". Where it cannot tell, the shader is "unsupported"."""

    kind = "reference"

    def __init__(self, name: str, pixels: Sequence[Pixel] | None = None) -> None:
        super().__init__(name)
        self.pixels = pixels

    def only_pixels(self, pixels: Sequence[Pixel]) -> Target:
        return ReferenceTarget(self.name, pixels)

    @property
    def own_build(self) -> Build:
        return Build(f"the interpreter of shadefuzz {VERSION}", digest_of(VERSION))

    def run(self, shader: Shader, seconds: float, options: Options = ()) -> Result:
        start = time.monotonic()
        found = interpret(shader, self.pixels, is_thorough=bool(self.pixels), steps=1 << 62, seconds=seconds)
        result = Result(phase="run", run_seconds=time.monotonic() - start)
        if not found.stop:
            result.buffers = {name: bytes(found.memory[name].data) for name in shader.results}
            result.passed, result.failed = found.passed, found.failed
            result.output = "".join(self._lines(shader, found.memory[shader.picture])) if self.pixels else ""
        doubt = found.gravest(shader.results)
        if doubt and doubt.cause == Cause.UNDEFINED:
            result.status, result.message = "error", f"its result is undefined: {doubt}"
        elif found.unsure or (doubt and doubt.cause == Cause.UNMODELLED):
            result.status, result.message = (
                "unsupported",
                f"cannot tell: {found.unsure[0] if found.unsure else doubt}",
            )
        elif doubt:
            result.message = f"this is one lawful result; others may come from {doubt}"
        return result

    def _lines(self, shader: Shader, picture: Storage) -> Iterator[str]:
        buffer = shader.buffers[shader.picture]
        assert buffer.extent
        for x, y in self.pixels or ():
            spot = Spot(shader.picture, buffer, y * buffer.extent[0] + x)
            yield f"{spot} must be {Lawful(picture, spot)}\n"
