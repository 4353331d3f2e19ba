"""Builds a shader from modules that come without a script, by what they declare."""

import dataclasses

from harness.model import limits
from harness.model.result import UnsupportedError
from harness.model.shader import MESH_STAGES, RAY_STAGES, Code, Run, Shader, Stage
from harness.readers.pipelines import drawing
from harness.readers.pipelines.binding import PUSHED, Bound
from harness.readers.pipelines.guesses import Guess
from harness.readers.pipelines.neighbours import missing_stages
from harness.readers.pipelines.parts import Parts
from harness.readers.reflection import ACCELERATION_STRUCTURE

_ORDER = (*drawing.STAGES, "COMPUTE", *RAY_STAGES)
#: A pipeline with none but these can be run and judged.
INTERPRETED = frozenset({"VERTEX", "FRAGMENT", "COMPUTE"})


def build_shader(parts: Parts, guess: Guess | None = None) -> Shader:
    """With no guess, what the files leave open is zero. It is only compiled if there is any such thing."""
    notes = tuple(dict.fromkeys(note for part in parts.named.values() for note in part.module.notes))
    try:
        shader = _built(parts, guess)
    except UnsupportedError as error:
        codes = {name: Code(part.module.spirv, tuple(parts.facts)) for name, part in parts.named.items()}
        return Shader(codes, parts.subject, cannot_run=str(error), notes=notes)
    size = sum(len(buffer.data) for buffer in shader.buffers.values())
    limits.check("the size of the buffers", size, limits.BUFFER_BYTES)
    return dataclasses.replace(shader, notes=notes)


def _built(users: Parts, guess: Guess | None) -> Shader:
    if unknown := users.by_stage.keys() - set(_ORDER):
        raise UnsupportedError(f"the runner builds no pipeline for a {min(unknown).lower()} shader")
    ours = {part.stage.lower(): part for part in missing_stages(users)}
    parts, bound = dataclasses.replace(users, named={**users.named, **ours}), Bound(users, guess)
    codes = {
        name: Code(part.module.spirv, tuple(dict.fromkeys(bound.facts.get(name, ()))), name not in ours)
        for name, part in parts.named.items()
    }
    stages = [part.as_stage(name) for name, part in parts.named.items()]
    buffers, made_up, draw = bound.buffers, bound.made_up, None
    if stages[0].stage in drawing.STAGES:
        completed = drawing.Completed(parts, guess)
        buffers, made_up = buffers | completed.buffers, made_up + completed.made_up
        draw = dataclasses.replace(completed.draw, subpass_inputs=bound.subpass_inputs)
        for stage, (name, code) in completed.supplied.items():
            codes[name] = code
            stages.append(Stage(stage, name))
    run = Run(
        tuple(sorted(stages, key=lambda stage: _ORDER.index(stage.stage))),
        tuple(bound.bindings.values()),
        PUSHED if PUSHED in buffers else "",
        draw,
        parts.job.groups if parts.job else (1, 1, 1),
        is_only_made=any(stage.stage in RAY_STAGES + MESH_STAGES for stage in stages)
        or any(b.kind in (ACCELERATION_STRUCTURE, "INPUT_ATTACHMENT") for b in bound.bindings.values()),
    )
    if not users.by_stage.keys() <= INTERPRETED and not made_up:
        made_up.append("the other stages")
    names = list(dict.fromkeys(made_up))
    return Shader(
        codes,
        parts.subject,
        buffers,
        (run,),
        inputs="made_up" if names else "given",
        mode="compile" if names else "run",
        made_up=", ".join([*names[:6], "and more"] if len(names) > 6 else names),
        may_crop=bool(draw and not guess and not (parts.job and parts.job.size)),
    )
