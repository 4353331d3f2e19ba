"""Gives every output of the shader under test a use, since a compiler drops the code behind the others."""

import dataclasses

from fuzzcore.spirv.enums import BuiltIn, Decoration, StorageClass
from harness.model import elements
from harness.model.declarations import declarations, variables
from harness.model.shader import Buffer, Run, Shader, Stage, State
from harness.readers import reflection
from harness.readers.pipelines import partners
from harness.readers.reflection import number_kind

_SINK, _DEPTH_FORMAT = "our sink", "D32_SFLOAT"
_BEFORE_RASTERISER = ("VERTEX", "TESSELLATION_EVALUATION", "GEOMETRY", "MESH")


def with_outputs_consumed(shader: Shader) -> Shader:
    """For a target that only compiles: it changes what a draw would write. Each pipeline is kept once."""
    shader = dataclasses.replace(shader, codes=dict(shader.codes), buffers=dict(shader.buffers))
    return dataclasses.replace(
        shader, commands=tuple(_consuming(shader, run) for run in shader.distinct_runs)
    )


def _consuming(shader: Shader, run: Run) -> Run:
    """Adds to the shader's modules and buffers what the new run needs."""
    if run.draw is None:
        return run
    state = {name: value for name, value in run.draw.state.items() if not name.endswith(".colorWriteMask")}
    state |= {"colorWriteMask": 0xF, "rasterizerDiscardEnable": False}
    run = dataclasses.replace(run, draw=dataclasses.replace(run.draw, state=state))
    stages = {stage.stage: stage for stage in run.stages}
    fragment = stages.get("FRAGMENT")
    if fragment and fragment.code == shader.subject:
        return _with_attachments(shader, run, fragment)
    last = [stages[name] for name in _BEFORE_RASTERISER if name in stages][-1]
    if last.code != shader.subject:
        return run
    outputs = _varyings(shader, last, StorageClass.Output)
    read = {v[:2] for v in _varyings(shader, fragment, StorageClass.Input)} if fragment else set()
    if all(output[:2] in read for output in outputs):
        return run
    shader.codes[_SINK] = partners.sink(outputs)
    assert run.draw
    return dataclasses.replace(
        run,
        stages=(*(stage for stage in run.stages if stage is not fragment), Stage("FRAGMENT", _SINK)),
        draw=dataclasses.replace(run.draw, colors={}),
    )


def _with_attachments(shader: Shader, run: Run, fragment: Stage) -> Run:
    assert run.draw
    draw, index = run.draw, declarations(shader.codes[fragment.code].spirv)

    def attachment(format_: str) -> str:
        shader.buffers[f"our {format_}"] = Buffer(b"", elements.texel(format_), format_, (1, 1, 1))
        return f"our {format_}"

    colors = {
        output.location: attachment(elements.vector_format(number_kind(output.type), 32, 4))
        for output in _varyings(shader, fragment, StorageClass.Output)
        if output.location not in draw.colors
    }
    draw = dataclasses.replace(draw, colors=draw.colors | colors)
    built_ins = [
        index.decoration(v.result, Decoration.BuiltIn) for v in variables(index, StorageClass.Output)
    ]
    if (BuiltIn.FragDepth,) in built_ins and not draw.depth_stencil:
        test: State = {"depthTestEnable": True, "depthWriteEnable": True, "depthCompareOp": "COMPARE_OP_LESS"}
        draw = dataclasses.replace(draw, depth_stencil=attachment(_DEPTH_FORMAT), state=draw.state | test)
    return dataclasses.replace(run, draw=draw)


def _varyings(shader: Shader, stage: Stage, storage_class: int) -> list[reflection.Varying]:
    index = declarations(shader.codes[stage.code].spirv)
    return reflection.varyings(index, reflection.entry_of(index, stage), storage_class)
