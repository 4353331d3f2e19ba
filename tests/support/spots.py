"""What the interpreter allows at some of a shader's pixels or elements."""

from collections.abc import Iterable, Iterator

from fuzzcore.interpreter.values import Doubt
from fuzzcore.rng import Rng
from harness.model.shader import Shader
from harness.reference.interpretation import interpret
from harness.reference.lawful import Lawful, Spot

STEPS = 10_000_000
_MOST_ELEMENTS = 2048


def _is_drawn(shader: Shader) -> bool:
    return any(run.draw for run in shader.runs)


def some_spots(shader: Shader, count: int, seed: int = 0) -> list[Spot]:
    """Random pixels of a draw, or the elements of a dispatch."""
    rng, spots = Rng(seed), []
    for name in shader.results:
        buffer = shader.buffers[name]
        total = len(buffer.data) // buffer.element.stride
        numbers = (
            [rng.below(total) for _ in range(count)]
            if _is_drawn(shader)
            else range(0, total, 1 + total // _MOST_ELEMENTS)
        )
        spots += [Spot(name, buffer, number) for number in numbers]
    return spots


def lawful_at(shader: Shader, spots: Iterable[Spot]) -> Iterator[tuple[Lawful | None, Doubt | None]]:
    """What each may be if the run ends, and why it has no bounds if it has none."""
    whole = None if _is_drawn(shader) else interpret(shader, steps=STEPS)
    for spot in spots:
        found = whole or interpret(shader, [spot.pixel or (0, 0)], steps=STEPS)
        lawful = None if found.stop else Lawful(found.memory[spot.name], spot)
        yield lawful, found.stop or (lawful.doubt if lawful else None)


def lawful_spots(shader: Shader, count: int, seed: int = 0) -> Iterator[tuple[Spot, Lawful | None, str]]:
    """`lawful_at` some spots, with the doubt as text."""
    spots = some_spots(shader, count, seed)
    for spot, (lawful, doubt) in zip(spots, lawful_at(shader, spots), strict=True):
        yield spot, lawful, f"{doubt.cause.name}: {doubt}" if doubt else ""
