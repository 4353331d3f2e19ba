"""What the interpreter allows at some of a shader's pixels or elements."""

from collections.abc import Iterator

from fuzzcore.rng import Rng
from harness.model.shader import Shader
from harness.reference.interpretation import interpret
from harness.reference.lawful import Lawful, Spot

STEPS = 10_000_000
_MOST_ELEMENTS = 2048


def lawful_spots(shader: Shader, count: int, seed: int = 0) -> Iterator[tuple[Spot, Lawful | None, str]]:
    """Random pixels of a draw, or the elements of a dispatch. The text says why one has no bounds."""
    rng, is_drawn = Rng(seed), any(run.draw for run in shader.runs)
    whole = None if is_drawn else interpret(shader, steps=STEPS)
    for name in shader.results:
        buffer = shader.buffers[name]
        total = len(buffer.data) // buffer.element.stride
        numbers = (
            [rng.below(total) for _ in range(count)]
            if is_drawn
            else range(0, total, 1 + total // _MOST_ELEMENTS)
        )
        for number in numbers:
            spot = Spot(name, buffer, number)
            found = whole or interpret(shader, [spot.pixel or (0, 0)], steps=STEPS)
            lawful = None if found.stop else Lawful(found.memory[name], spot)
            doubt = found.stop or (lawful.doubt if lawful else None)
            yield spot, lawful, f"{doubt.cause.name}: {doubt}" if doubt else ""
