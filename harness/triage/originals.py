"""Failures of shaders that we have not changed. Each is reported once, as that."""

import dataclasses
import hashlib
from collections.abc import Collection, Mapping, Sequence

from fuzzcore import Log
from fuzzcore.facts.uniforms import digest
from harness.model.shader import Shader
from harness.oracle.comparison import Reference, agree
from harness.oracle.judge import Failure, Judge
from harness.oracle.qualification import Qualification, depends_on_device
from harness.targets.base import Target
from harness.targets.program import ProgramTarget
from harness.targets.registry import Targets
from harness.triage import verdicts
from harness.triage.case import Case
from harness.triage.grouping import Group
from harness.triage.proofs import with_proof
from harness.triage.triage import Budget, Known, Triaged, as_it_is, triage
from harness.trials.loop import Original

_SECONDS = 5


def _unchanged(
    member: Original, target: Target, shader: Shader, qualification: Qualification, failure: Failure
) -> Case:
    code = shader.code
    log = Log(original_sha256=hashlib.sha256(code.spirv).hexdigest(), uniforms_sha256=digest(code.uniforms))
    return Case(
        target.name, member.name, shader, qualification, log.to_bytes(), target.options_for(0), failure
    )


def triage_original(
    member: Original,
    name: str,
    qualification: Qualification,
    targets: Targets,
    known: Mapping[Group, Known],
    budget: Budget,
    fuzzed_too: Collection[str] = (),
) -> Triaged | None:
    """None if nothing is wrong. If two drivers disagree and both are `fuzzed_too`, one reports it."""
    target = targets[name]
    if qualification.verdict == "failed":
        shader = qualification.prepare(member.shader)
        failure = Judge(target, shader, qualification).failure(shader.code.spirv)
        case = failure and _unchanged(member, target, shader, qualification, failure)
        return triage(case, targets, known, budget) if case else None
    if qualification.verdict == "too_slow":
        return _too_slow(member, target, qualification, targets.second_opinions(target), known)
    checker = getattr(target, "checker", None)
    others = [checker] if checker else targets.second_opinions(target)
    if not (checker or _fails_script(member, qualification)):
        others = [other for other in others if other.name > name or other.name not in fuzzed_too]
    found = _disagreement(member, target, qualification, others)
    if not (found and found.reproducer) or found.group in known:
        return found and Triaged(found.group)
    reproducer = found.reproducer
    ruling = verdicts.rule(reproducer.case, target, reproducer.actual, targets.second_opinions(target))
    if ruling.fault == "shader" and reproducer.status != "confirmed":
        return None  # Two correct drivers may differ on it.
    if ruling.fault != "unknown":
        status, reason = verdicts.status_by(ruling)
        reproducer = dataclasses.replace(reproducer, status=status, reason=reason)
    reproducer = dataclasses.replace(reproducer, ruling=ruling)
    return Triaged(found.group, with_proof(reproducer, targets, budget.reducing))


def _too_slow(
    member: Original,
    target: Target,
    qualification: Qualification,
    others: Sequence[Target],
    known: Mapping[Group, Known],
) -> Triaged | None:
    """Worth a look only if a software driver is quick with it, and never proven to be a hang."""
    shader, group = (
        qualification.prepare(member.shader),
        Group(target.name, "hang", "no end", shader=member.name),
    )
    if group in known:
        return Triaged(group)
    quick = next((other for other in others if other.run(shader, 1).status == "ok"), None)
    if quick is None:
        return None
    case = _unchanged(member, target, shader, qualification, Failure("hang", "no end", qualification.reason))
    reason = f"{quick.name} takes under a second, but the target may only be slow"
    return Triaged(group, dataclasses.replace(as_it_is(case, target), reason=reason, is_minimal=True))


def _fails_script(member: Original, qualification: Qualification) -> bool:
    return qualification.fails_expectations and "expect_fail" not in member.name


def _disagreement(
    member: Original, target: Target, qualification: Qualification, others: Sequence[Target]
) -> Triaged | None:
    """Another driver gives another result for an exact original, or meets expectations that it fails."""
    reference = qualification.reference
    fails_script = _fails_script(member, qualification)
    is_exact = qualification.verdict == "results" and not qualification.meets_expectations
    if not reference or not (fails_script or (is_exact and not depends_on_device(member.shader))):
        return None
    shader = qualification.prepare(member.shader)
    for other in others:
        theirs = other.run(shader, _SECONDS)
        if theirs.status != "ok" or theirs.failed or agree(shader, reference.buffers, theirs.buffers or {}):
            continue
        expected = Reference(theirs.buffers or {})
        difference = expected.difference(shader, reference.buffers)
        assert difference
        verdict = "expectations" if fails_script else "results"
        compared = dataclasses.replace(qualification, verdict=verdict, reference=expected)  # type: ignore[arg-type]
        case = _unchanged(
            member,
            target,
            shader,
            compared,
            Failure("wrong_result", "wrong result", difference.description, phase="run"),
        )
        reason = (
            f"{other.name} meets the script's own expectations"
            if fails_script
            else f"{other.name} gives another result, and either driver or the shader may be at fault"
        )
        made = (
            target.translate(shader.code.spirv, _SECONDS, case.options)
            if isinstance(target, ProgramTarget)
            else None
        )
        reproducer = dataclasses.replace(
            as_it_is(case, target),
            status="confirmed" if fails_script else "unconfirmed",
            reason=reason,
            actual=reference.buffers,
            is_minimal=True,
            translated=made.spirv if made else None,
        )
        return Triaged(Group(target.name, "wrong_result", "wrong result", shader=member.name), reproducer)
    return None
