"""What the interpreter makes of a shader in a short time: all of a dispatch, or a few pixels of a draw."""

from collections.abc import Iterator

from fuzzcore.interpreter.values import Cause, Doubt
from fuzzcore.rng import Rng
from harness.model.shader import ExpectColor, Shader
from harness.oracle.arbiter import Answers
from harness.oracle.comparison import Baseline, Buffers
from harness.reference.interpretation import interpret
from harness.reference.lawful import Lawful, Spot

_PIXELS = 8
_STEPS = 400_000
_MOST_SUSPECTS = 16


def is_defined_throughout(shader: Shader) -> bool:
    """Whether every lawful way through all of its work ends soon, and has no undefined behaviour."""
    found = interpret(shader)
    doubt = found.gravest(shader.results)
    return not (found.stop or found.unexplored or (doubt and doubt.cause == Cause.UNDEFINED))


class Sample:
    """Only the typical way through the shader is followed. A suspicion is then checked along every way."""

    def __init__(self, shader: Shader, steps: int = _STEPS) -> None:
        self._shader = shader
        rng, sizes = Rng(0), [run.draw.size for run in shader.runs if run.draw]
        pixels = [(rng.below(width), rng.below(height)) for width, height in sizes[-1:] * _PIXELS]
        expected = [c.rectangle[:2] for c in shader.commands if isinstance(c, ExpectColor)]
        self._pixels = list(dict.fromkeys(pixels + expected[:_PIXELS])) if pixels else []
        self._found = [
            interpret(shader, [pixel], is_thorough=False, steps=steps // _PIXELS) for pixel in self._pixels
        ] or [interpret(shader, is_thorough=False, steps=steps)]

    @property
    def undefined(self) -> Doubt | None:
        doubts = (found.gravest(self._shader.results) for found in self._found)
        return next((doubt for doubt in doubts if doubt and doubt.cause == Cause.UNDEFINED), None)

    @property
    def is_stopped(self) -> bool:
        """Whether some of its work was undefined, endless or beyond the interpreter."""
        return any(found.stop for found in self._found)

    def wrong_spot(self, actual: Buffers) -> Spot | None:
        """A place where this result is one that no correct driver gives."""
        answers = Answers(self._shader)
        for _, spot in zip(range(_MOST_SUSPECTS), self._suspects(actual), strict=False):
            lawful, doubt = answers.at(spot)
            if lawful and not doubt and not lawful.admits(actual[spot.name]):
                return spot
        return None

    def _suspects(self, actual: Buffers) -> Iterator[Spot]:
        for n, found in enumerate(self._found):
            for name in self._shader.results if not found.stop else ():
                buffer, storage = self._shader.buffers[name], found.memory[name]
                if not self._pixels:
                    differing = Baseline({name: bytes(storage.data)}).wrong_elements(
                        name, buffer, actual[name]
                    )
                    numbers = list(map(int, differing))
                elif buffer.extent and all(
                    a < b for a, b in zip(self._pixels[n], buffer.extent, strict=False)
                ):
                    numbers = [self._pixels[n][1] * buffer.extent[0] + self._pixels[n][0]]
                else:
                    continue
                for number in numbers:
                    lawful = Lawful(storage, spot := Spot(name, buffer, number))
                    if not (lawful.doubt or lawful.admits(actual[name])):
                        yield spot
