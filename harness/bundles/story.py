"""The few lines that a finding's page, its report and its issue text all lead with.

They are about the smallest test alone. What the shader that it was found with gave goes further down.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from harness.triage.case import Case
from harness.triage.identity import title_of

HEADLINES = {
    "crash": "crashes",
    "hang": "does not finish",
    "wrong_result": "gives a wrong result",
    "invalid_output": "writes invalid output",
    "rejected": "refuses a valid module",
}
_WHY = {
    "crash": "The module is valid, and no compiler may crash on a valid module.",
    "hang": "The module is valid, and nothing in it accounts for the time.",
    "wrong_result": "The module is valid and well defined, and Vulkan allows no such result.",
    "invalid_output": "The module is valid, so what is made of it has to be valid and do the same.",
    "rejected": "The module is valid, and the message does not say that a feature is unsupported.",
}
_FOLDERS = re.compile(r"""(?<![\w./])/(?:[^\s/:'"`()<>,;]+/)+""")


class Paragraph(NamedTuple):
    #: Our own words. Whatever a target or a shader has a say in is `quoted`, and is shown as code.
    text: str
    quoted: str = ""
    language: str = ""
    #: Whether a text that is too long can do without it.
    is_extra: bool = False


def without_folders(text: str) -> str:
    """Of each absolute path, only its last part is left."""
    return _FOLDERS.sub("", text)


def headline_of(case: Case) -> str:
    """Of a text that does not compile, it says what the step at fault does."""
    failure, steps = case.failure, case.setup.steps
    if len(steps) < 2 or not case.judged.steps:
        return f"{case.target} {HEADLINES[failure.kind]}"
    if not (failure.is_refusal and failure.step and (text := steps[failure.step - 1].writes) != "spirv"):
        return f"{case.step} {HEADLINES[failure.kind]}"
    writer, reader, language = steps[failure.step - 1].name, steps[failure.step].name, str(text).upper()
    if reader not in case.judged.steps:
        return f"{case.step} writes invalid {language}"
    return f"{reader} refuses {f'valid {language}' if case.step == reader else f'the {language} of {writer}'}"


def story_of(case: Case) -> list[Paragraph]:
    steps = case.setup.steps
    versions = [f"{s.name}: {s.version}" for s in steps] or [f"{case.target}: {case.setup.version}"]
    return [
        *_what_happens(case),
        *_in_other_forms(case),
        _why(case),
        Paragraph("Versions:" if len(steps) > 1 else "Version:", without_folders("\n".join(versions))),
    ]


def _what_happens(case: Case) -> Iterator[Paragraph]:
    reduced = case.reduced
    if reduced.example:
        yield Paragraph("", reduced.example)
    elif (message := reduced.complaint or case.failure.message) not in title_of(case):
        yield Paragraph("What happens:", without_folders(message))


def _in_other_forms(case: Case) -> Iterator[Paragraph]:
    reduced = case.reduced
    texts = [artifact for artifact in reduced.artifacts if artifact.language != "spirv"]
    for step, language, data in texts:
        about = f"{case.setup.steps[step].name} writes this {language.upper()}:"
        yield Paragraph(about, data.decode(errors="replace"), language, is_extra=True)
    if reduced.written and not texts:
        yield Paragraph(f"{case.step} writes this in its place:", reduced.written, is_extra=True)
    if reduced.glsl:
        yield Paragraph("This GLSL shows it too, once glslang has compiled it:", reduced.glsl, "glsl", True)


def _why(case: Case) -> Paragraph:
    if case.judged.status != "confirmed":
        return Paragraph(f"It is {case.judged.status}:", without_folders(case.judged.reason))
    return Paragraph(f"{_WHY[case.failure.kind]} {case.culprit.remark if case.culprit else ''}".strip())
