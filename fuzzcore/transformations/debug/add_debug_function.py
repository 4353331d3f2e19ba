from typing import Literal

from fuzzcore.analysis.constructs import Construct
from fuzzcore.context import Context
from fuzzcore.spirv.debug_info import Debug
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.module import Function
from fuzzcore.transformation import Transformation
from fuzzcore.transformations.debug._writer import Writer, after_declarations, function_with_body, line_of

Style = Literal["glslang", "dxc", "slang"]
_LANGUAGES: dict[Style, int] = {"glslang": 2, "dxc": 5, "slang": 11}
#: One line in this many is a `DebugNoLine`, where the style has those.
_WITHOUT_LINE = 5


class AddDebugFunction(Transformation, kind="add_debug_function"):
    """Describe a function in `NonSemantic.Shader.DebugInfo.100`, with a scope for each construct, and lines.

    In the style of DXC and Slang an entry point is described too, and some code has no line or no scope.
    """

    function: Id
    style: Style
    #: One instruction in this many gets a line.
    every: int
    #: Whether the bodies of selections are said to come from a function that was inlined there.
    has_inlined_code: bool = False

    def applicable(self, ctx: Context) -> bool:
        function = function_with_body(ctx, self.function)
        if function is None or self.every < 1 or any(map(ctx.debug_opcode, function.body())):
            return False
        return not any(
            name.endswith(("OpenCL.DebugInfo.100", "DebugInfo")) for name in ctx.instruction_sets.values()
        )

    def apply(self, ctx: Context) -> None:
        function, writer = ctx.functions[self.function], Writer(ctx)
        unit, type_ = writer.unit(_LANGUAGES[self.style]), ctx.types[function.function_type]
        given = tuple(member.pointee if member.is_pointer else member for member in type_.members)
        signature = writer.signature(ctx.types[function.return_type], given)
        own = writer.function(f"f{function.id}", signature, function.id)
        if self.style != "glslang" and any(e.entry_function == function.id for e in ctx.entry_points):
            writer.declare(Debug.EntryPoint, own, unit, writer.string(self.style), writer.string("-g"))
            if self.style == "slang":
                writer.declare(Debug.BuildIdentifier, writer.string("0" * 32), writer.number(0))
        self._write_body(ctx, writer, function, own)

    def _write_body(self, ctx: Context, writer: Writer, function: Function, own: Id) -> None:
        constructs, first, count = ctx.constructs(function), after_declarations(ctx, function), 0
        scopes: dict[Construct | None, tuple[Id, ...]] = {None: (own,)}

        def scope_for(construct: Construct | None) -> tuple[Id, ...]:
            """With where it was inlined, if it was."""
            if construct and construct not in scopes:
                (outer, *inlined), place = scope_for(construct.parent), writer.at(construct.header.id)
                if self.has_inlined_code and construct.kind == "selection":
                    void = writer.signature(ctx.declare.void_type(), ())
                    callee = writer.function(f"f{construct.header.id}", void, construct.header.id)
                    scopes[construct] = callee, writer.declare(Debug.InlinedAt, place[1], outer, *inlined)
                else:
                    scopes[construct] = writer.declare(Debug.LexicalBlock, *place, outer), *inlined
            return scopes[construct]

        for block in filter(ctx.is_reachable, function.blocks):
            sites = list(filter(ctx.can_insert_before, block.instructions))
            writer.emit(sites[0], Debug.Scope, *scope_for(constructs.innermost.get(block)))
            if sites[0] is first:
                writer.emit(first, Debug.FunctionDefinition, own, function.id)
            for count, site in enumerate(sites[:: self.every], count + 1):  # noqa: B020
                line, column = writer.number(line_of(count)), writer.number(0)
                if self.style == "glslang" or count % _WITHOUT_LINE:
                    writer.emit(site, Debug.Line, writer.source, line, line, column, column)
                else:
                    writer.emit(site, Debug.NoLine)
            if self.style == "dxc" and block.merge:
                writer.emit(block.merge, Debug.NoScope)
