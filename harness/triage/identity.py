"""What makes two failures one bug, what related ones have in common, and what a bug is called.

An identity is only ever compared with those seen on the same build, so it may hold lines and offsets.
"""

import hashlib
import re

from fuzzcore.reduction.shape import shape_of
from harness.culprits.surroundings import described
from harness.model.signature import HEAP_DAMAGE
from harness.triage.case import Case, Trait

#: A validator names what it met first, so one fault has many such messages.
_COMPLAINTS = {
    "mismatched types": re.compile(r"(?=.*\b[Tt]ypes?\b).*\b(?:match|same|equal to|to be of)\b"),
    "a misplaced decoration": re.compile(r"\w+ decoration may not be applied to"),
}


def identities_of(case: Case) -> tuple[str, ...]:
    """Two failures that share one are one bug. Empty until triage has the evidence for one.

    | The failure | Its identity |
    |---|---|
    | has a culprit | the culprit's key |
    | says where or why it fails | that place and those words together |
    | has been shrunk | its shader, the kinds of step that it needs, and its very result |
    | has been reduced | also the shape of its test |

    The languages that it went through are part of each, unless it failed in the first step.
    """
    signature = case.failure.signature
    texts = (step.writes for step in case.setup.steps if step.writes not in (None, "spirv"))
    kind = " through ".join([case.failure.kind, *filter(None, texts)])
    if case.culprit:
        return (f"{kind}: {case.culprit.key}",)
    words = signature.assertion or signature.signal or signature.message
    if _says_which(case):
        stage = signature.stage if case.failure.kind == "invalid_output" else ""
        place = (signature.file, signature.line, signature.function, signature.offset, stage)
        where = f"{kind}, in step {case.failure.step + 1}" if case.failure.step else case.failure.kind
        return (f"{where}: {words!a} | {_digest(*place)}",)
    found = []
    if case.shrunk and (case.shrunk.is_minimal or case.judgement):
        found.append(_digest(case.log.original_sha256, sorted(set(case.log.kinds)), case.failure.actual))
    if case.reduced.spirv:
        modules = (
            [case.test.codes[name].spirv for name in case.test.subjects] if case.test else [case.smallest]
        )
        found.append(_digest(*map(shape_of, modules)))
    return tuple(f"{kind}: {words!a} | {digest}" for digest in found)


def _says_which(case: Case) -> bool:
    """That an output is undefined, or never ends, says as little as a wrong result does."""
    failure, signature = case.failure, case.failure.signature
    has_complaint = failure.kind == "rejected" or (
        failure.kind == "invalid_output" and failure.phase != "run"
    )
    return case.is_attributed and (
        signature.is_placed or has_complaint or signature.assertion not in ("", HEAP_DAMAGE)
    )


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


def queue_key(case: Case) -> str:
    """Cases with one key could make the same finding, so they are triaged one after another."""
    return next(iter(identities_of(case)), f"{case.failure.kind}: {str(case.failure.signature)!a}")


def traits_of(case: Case) -> tuple[Trait, ...]:
    """Generous guesses at its cause. They group findings, and never file a failure."""
    target, signature = case.target, case.failure.signature
    found = list(case.judged.traits_elsewhere)
    if culprit := case.culprit or case.judged.spoiler:
        found.append(Trait(target, "operation", culprit.operation, culprit.operands))
    elif _says_which(case):
        if place := signature.function or signature.offset:
            found.append(Trait(target, "place", place))
        if case.failure.kind != "hang" and (words := signature.assertion or signature.message):
            complaints = _COMPLAINTS if case.failure.kind == "invalid_output" else {}
            kinds = (kind for kind, pattern in complaints.items() if pattern.match(words))
            found.append(Trait(target, "message", next(kinds, words)))
    elif case.is_flaky:
        found.append(Trait(target, "flaky", signature.signal or case.failure.kind))
    else:
        if code := _code_of(case):
            found.append(
                Trait(target, "surroundings", code, signature.stage if case.test else str(signature))
            )
        if case.shrunk and (case.log.steps or not code):
            step = case.log.kinds[-1] if case.log.steps else case.shader_name
            found.append(Trait(target, "step", step, str(signature)))
    return tuple(dict.fromkeys(found))


def _code_of(case: Case) -> str:
    """What is in its reduced test, if that is one that runs."""
    if case.reduced.has_to_run:
        return described(case.shader.with_spirv(case.smallest))
    return described(case.test) if case.test else ""


def title_of(case: Case) -> str:
    signature = case.failure.signature
    if title := case.culprit.title if case.culprit else case.reduced.title:
        return f"{title}, in {signature.stage}" if signature.stage else title
    if spoiler := case.judged.spoiler:
        return f"{signature}, since {spoiler.title}"
    if _says_which(case):
        return str(signature)
    if code := _code_of(case):
        return f"{code} gives {signature}"
    if not case.log.steps:
        return f"{signature} on the unchanged {case.shader_name}"
    if not (case.shrunk and case.shrunk.is_minimal):
        return f"{signature}, not shrunk"
    return f"{signature} after {', '.join(dict.fromkeys(case.log.kinds))}"
