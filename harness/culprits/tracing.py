"""Runs a shader in the interpreter, and finds where the value at a spot came from."""

from collections.abc import Callable, Collection

from fuzzcore.interpreter.lanes import Lane
from fuzzcore.interpreter.pointers import Address
from fuzzcore.interpreter.site import Site
from fuzzcore.interpreter.values import Value, scalars
from fuzzcore.spirv.enums import Decoration, ExecutionModel, Op, StorageClass
from fuzzcore.spirv.opcodes import VARIABLES, WRITES
from harness.culprits.graph import Event, Graph, Node, ancestors, bytes_of, variable_of
from harness.model.shader import Shader
from harness.reference.interpretation import interpret
from harness.reference.lawful import Spot

#: The events that are kept, of all invocations together. Later ones are left out of the graph.
_MOST_EVENTS = 1_000_000


def pixels_of(shader: Shader, spots: Collection[Spot]) -> list[tuple[int, int]] | None:
    """Those that a draw has to compute for these spots. None if they are not drawn."""
    drawn = {name for run in shader.runs if run.draw for name in run.draw.colors.values()}
    return [spot.pixel for spot in spots if spot.pixel and spot.name in drawn] or None


class Trace:
    """The typical run of a shader. Of a draw, only the pixels among `spots`."""

    def __init__(self, shader: Shader, spots: Collection[Spot], steps: int) -> None:
        self._shader, self._left = shader, _MOST_EVENTS
        self._events: dict[Lane, list[Event]] = {}
        self._graphs: dict[Lane, Graph] = {}
        #: Who wrote to each word, of whichever buffer. None stands for images and outputs.
        self._writers: dict[int | None, dict[Lane, None]] = {}
        #: Who wrote to each texel, of whichever image.
        self._texel_writers: dict[tuple[Value, ...], dict[Lane, None]] = {}
        found = interpret(
            shader, pixels_of(shader, spots), is_thorough=False, steps=steps, observer=self._observer
        )
        #: Enough for the shader after a cut, which may well make a loop endless.
        self.steps_after_cuts = 4 * found.steps + 20_000

    def _observer(self, site: Site) -> Callable[[Lane], None]:
        result, (first, second) = site.instruction.result, (*site.arguments, 0, 0)[:2]
        is_write, is_texel = site.instruction.opcode in WRITES, site.instruction.opcode == Op.ImageWrite

        def observe(lane: Lane) -> None:
            if self._left:
                self._left -= 1
                values = lane.values
                event = (site, values[result], values[first], values[second], lane.came_from)
                self._events.setdefault(lane, []).append(event)
                if is_write:
                    for word in _words_at(values[first]):
                        self._writers.setdefault(word, {})[lane] = None
                if is_texel:
                    self._texel_writers.setdefault(_texel_at(values[second]), {})[lane] = None

        return observe

    def _graph(self, lane: Lane) -> Graph:
        if lane not in self._graphs:
            self._graphs[lane] = Graph(self._events[lane])
        return self._graphs[lane]

    def stores_to(self, spot: Spot) -> list[Node]:
        """Those of one invocation that may have written there."""
        # A buffer with no extent may be bound as a texel buffer.
        words = (None,) if spot.buffer.extent else (*_words_in(spot.span), None)
        texel = spot.pixel or (spot.number, 0)
        lanes = [*self._texel_writers.get(texel, ())]
        lanes += (lane for word in words for lane in self._writers.get(word, ()))
        for lane in dict.fromkeys(lanes):
            writes = (
                node for node in self._graph(lane).writes if any(w in words for w in _words_at(node.pointer))
            )
            if found := [node for node in writes if self._names(node, spot) and _may_write(node, texel)]:
                return found[::-1]
        return []

    def _names(self, write: Node, spot: Spot) -> bool:
        """Whether the variable that is written stands for the spot's buffer."""
        index, target = write.index, write.sources[0]
        if target.instruction.opcode in (Op.Load, Op.ImageTexelPointer) and not target.same_as:
            target = target.sources[0]
        variable = variable_of(target).instruction
        if variable.opcode not in VARIABLES:
            return not spot.pixel
        if variable.storage_class == StorageClass.Output:
            stages = [entry.execution_model for entry in index.entry_points]
            location = (index.decoration(variable.result, Decoration.Location) or (-1,))[0]
            return ExecutionModel.Fragment in stages and any(
                run.draw and run.draw.colors.get(location) == spot.name for run in self._shader.runs
            )
        place = tuple(
            index.decoration(variable.result, kind) for kind in (Decoration.DescriptorSet, Decoration.Binding)
        )
        return any(
            place == ((binding.set,), (binding.binding,)) and descriptor.buffer == spot.name
            for run in self._shader.runs
            for binding in run.bindings
            for descriptor in binding.descriptors
        )

    def steering(self, stores: list[Node]) -> list[Node]:
        """What else may have spoilt their values: conditions, other stores to shared memory, other stages."""
        own = [lane for lane, graph in self._graphs.items() if stores and stores[0] in graph.writes]
        stages: dict[object, Lane] = {}
        for lane in (*own, *self._events):
            stages.setdefault(self._events[lane][0][0].program, lane)
        roots: list[Node] = []
        for lane in stages.values():
            graph = self._graph(lane)
            roots += graph.branches[::-1]
            for write in graph.writes:
                storage_class = write.index.type_of(write.sources[0].instruction.result).storage_class
                whole = lane not in own or storage_class == StorageClass.Workgroup
                roots.append(write if whole else write.sources[0])
        tried = set(ancestors(stores))
        return [node for node in ancestors(roots) if node not in tried]


def _texel_at(coordinate: Value) -> tuple[Value, ...]:
    return (*scalars(coordinate), 0)[:2]


def _may_write(write: Node, texel: tuple[int, int]) -> bool:
    """The layers of an image lie one below the other, so only a column is sure."""
    return write.instruction.opcode != Op.ImageWrite or _texel_at(write.sources[1].value)[0] == texel[0]


def _words_at(pointer: Value) -> Collection[int | None]:
    return _words_in(bytes_of(pointer)) if isinstance(pointer, Address) else (None,)


def _words_in(span: range) -> range:
    return range(span.start // 4, -(-span.stop // 4))
