"""The stages that work on whole triangles. The interpreter has none of them, so they are only compiled."""

import abc
from collections.abc import Iterable, Sequence

from fuzzcore.expressions import types
from fuzzcore.expressions.types import FLOAT, UINT, VOID, vector
from fuzzcore.generator.builder import Builder
from fuzzcore.generator.draws import VARYINGS, VEC4, Draw, copier
from fuzzcore.generator.mix import Mix
from fuzzcore.generator.resources import Resource
from fuzzcore.generator.varyings import Varying, declare, per_vertex
from fuzzcore.spirv.enums import (
    BuiltIn,
    Capability,
    Decoration,
    ExecutionMode,
    ExecutionModel,
    Op,
    StorageClass,
)
from fuzzcore.spirv.instruction import Id
from fuzzcore.spirv.types import Type

_CORNERS = 3


class _Primitive(Draw):
    _model: int
    _capability: int
    _modes: Sequence[Sequence[int]]
    #: For how many vertices it has each output, or 0 if it writes one vertex at a time.
    _vertices_out = 0

    def __init__(self, builder: Builder, mix: Mix, varyings: int = VARYINGS) -> None:
        super().__init__(builder, mix, varyings)
        builder.require(self._capability)

    def number(self) -> Id:
        return self.built_in(BuiltIn.PrimitiveId)

    def _vertex(self) -> Id:
        """The number of the vertex that it reads or writes next."""
        return self.builder.number(self.mix.rng.below(_CORNERS))

    def _part(self, variable: Id, storage: int, type_: Type, *indices: Id) -> Id:
        return self.builder.emit_typed(
            Op.AccessChain, self.builder.pointer(storage, type_), variable, *indices
        )

    def input_at(self, varying: Varying) -> Id:
        variable = declare(self.builder, StorageClass.Input, varying, vertices=_CORNERS)
        return self._part(variable, StorageClass.Input, varying.type, self._vertex())

    def output_at(self, varying: Varying) -> Id:
        if not self._vertices_out:
            return super().output_at(varying)
        if varying not in self._outputs:
            self._outputs[varying] = declare(self.builder, StorageClass.Output, varying, vertices=_CORNERS)
        return self._part(self._outputs[varying], StorageClass.Output, varying.type, self._vertex())

    def _built_in_output(self, built_in: int, type_: Type) -> Id:
        variable = self.builder.global_variable(StorageClass.Output, self.builder.type(type_))
        self.builder.decorate(variable, Decoration.BuiltIn, built_in)
        return variable

    def _set_position(self, number: Id) -> None:
        """To what no compiler can know, so that it keeps the later stages."""
        builder = self.builder
        place = self._built_in_output(BuiltIn.Position, per_vertex(VEC4, self._vertices_out))
        if self._vertices_out:
            place = self._part(place, StorageClass.Output, VEC4, self._vertex())
        x = builder.emit(Op.ConvertUToF, FLOAT, number)
        builder.do(Op.Store, place, builder.emit(Op.CompositeConstruct, VEC4, x, x, x, x))

    def begin(self, number: Id) -> None:
        self._set_position(number)

    @abc.abstractmethod
    def _add_partners(self) -> None: ...

    def finish(self, entry: Id, binding: int) -> tuple[bytes, list[Resource]]:
        self._add_partners()
        self.partners["FRAGMENT"] = copier(self._outputs)
        return self.builder.finish(self._model, entry, self._modes), self._attachments()

    def _passing_on(self, kind: type["_Primitive"], varyings: Iterable[Varying]) -> bytes:
        """A shader of that stage, which only copies these from its inputs to its outputs."""
        stage = kind(builder := Builder(0), self.mix)
        main, _ = builder.begin_function(VOID, ())
        stage.begin(stage.number())
        for varying in varyings:
            value = builder.emit(Op.Load, varying.type, stage.input_at(varying))
            builder.do(Op.Store, stage.output_at(varying), value)
        builder.do(Op.Return)
        builder.end_function()
        return builder.finish(kind._model, main, kind._modes)


class Geometry(_Primitive):
    _model, _capability = ExecutionModel.Geometry, Capability.Geometry
    _modes = (
        *((ExecutionMode.Triangles,), (ExecutionMode.Invocations, 1)),
        *((ExecutionMode.OutputTriangleStrip,), (ExecutionMode.OutputVertices, _CORNERS)),
    )

    def end(self) -> None:
        super().end()
        for opcode in (*[Op.EmitVertex] * _CORNERS, Op.EndPrimitive):
            self.builder.do(opcode)

    def _add_partners(self) -> None:
        self.partners["VERTEX"] = self._feeder()


class TessellationControl(_Primitive):
    _model, _capability = ExecutionModel.TessellationControl, Capability.Tessellation
    _modes, _vertices_out = ((ExecutionMode.OutputVertices, _CORNERS),), _CORNERS

    def _vertex(self) -> Id:
        return self.built_in(BuiltIn.InvocationId)

    def begin(self, number: Id) -> None:
        for built_in, count in ((BuiltIn.TessLevelOuter, 4), (BuiltIn.TessLevelInner, 2)):
            levels = self._built_in_output(built_in, type_ := types.array(FLOAT, count))
            self.builder.decorate(levels, Decoration.Patch)
            self.builder.do(Op.Store, levels, self.builder.constant(type_, (1.0,) * count))

    def _add_partners(self) -> None:
        self.partners["VERTEX"] = self._feeder()
        self.partners["TESSELLATION_EVALUATION"] = self._passing_on(TessellationEvaluation, self._outputs)


class TessellationEvaluation(_Primitive):
    _model, _capability = ExecutionModel.TessellationEvaluation, Capability.Tessellation
    _modes = ((ExecutionMode.Triangles,), (ExecutionMode.SpacingEqual,), (ExecutionMode.VertexOrderCcw,))

    def _add_partners(self) -> None:
        self.partners["VERTEX"] = self._feeder()
        self.partners["TESSELLATION_CONTROL"] = self._passing_on(TessellationControl, self._given)


class Mesh(_Primitive):
    _model, _capability, _vertices_out = ExecutionModel.MeshEXT, Capability.MeshShadingEXT, _CORNERS
    _modes = (
        *((ExecutionMode.LocalSize, _CORNERS, 1, 1), (ExecutionMode.OutputTrianglesEXT,)),
        *((ExecutionMode.OutputVertices, _CORNERS), (ExecutionMode.OutputPrimitivesEXT, 1)),
    )

    def __init__(self, builder: Builder, mix: Mix) -> None:
        super().__init__(builder, mix, varyings=0)
        builder.require(None, "SPV_EXT_mesh_shader")

    def number(self) -> Id:
        return self.built_in(BuiltIn.WorkgroupId, vector(UINT, 3))

    def _vertex(self) -> Id:
        return self.built_in(BuiltIn.LocalInvocationIndex)

    def begin(self, number: Id) -> None:
        builder, corners = self.builder, vector(UINT, _CORNERS)
        builder.do(Op.SetMeshOutputsEXT, builder.number(_CORNERS), builder.number(1))
        indices = self._built_in_output(BuiltIn.PrimitiveTriangleIndicesEXT, types.array(corners, 1))
        first = self._part(indices, StorageClass.Output, corners, builder.number(0))
        builder.do(Op.Store, first, builder.constant(corners, tuple(range(_CORNERS))))
        self._set_position(number)

    def _add_partners(self) -> None:
        """Nothing comes before it."""
