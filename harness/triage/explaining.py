"""What a reader needs beside a reduced test: what a tool wrote in its place, or the same test as GLSL."""

import contextlib
import dataclasses

from fuzzcore import InputError
from harness.culprits.examples import functions_in
from harness.oracle.interpreted import is_defined_throughout
from harness.reference.interpretation import interpret
from harness.targets.base import TargetError
from harness.targets.steps.translators import glslang, spirv_cross
from harness.targets.translation import Translation
from harness.triage.case import Case
from harness.triage.context import Context
from harness.triage.searching import Search

_SECONDS = 20


def explained(case: Case, context: Context) -> Case:
    reduced = case.reduced
    with contextlib.suppress(InputError):
        if case.test and reduced.translated:
            reduced = dataclasses.replace(reduced, written=functions_in(context.tools, reduced.translated))
        elif reduced.spirv and not case.setup.commands and case.failure.kind != "hang":
            reduced = dataclasses.replace(reduced, glsl=_glsl(case, context))
    return dataclasses.replace(case, reduced=reduced)


def _glsl(case: Case, context: Context) -> str:
    """Empty unless glslang makes a module of it that is as sound as the test, and fails in the same way."""
    steps = (spirv_cross("spirv-cross", "spirv-cross", "glsl"), glslang(context.tools.glslang, "glsl"))
    try:
        _, made, texts = Translation(steps, steps, context.tools, case.smallest, ()).run(_SECONDS)
    except TargetError:
        return ""
    if made is None or len(texts) != len(steps):
        return ""
    judge = case.smallest_judge(context.target, context.tools)
    shader = judge.shader.with_spirv(made)
    if case.test:
        found = interpret(shader)
        is_sound = not (found.stop or found.unexplored or found.failed or found.unsure)
        ours, theirs = (is_sound and judge.failure(spirv) for spirv in (case.smallest, made))
        shows = bool(ours and theirs and ours.message == theirs.message)
    else:
        is_sound = not case.reduced.has_to_run or is_defined_throughout(shader)
        shows = is_sound and Search(case, judge).shows(made, is_exact=True)
    return texts[0].data.decode(errors="replace") if shows else ""
