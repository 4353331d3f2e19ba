"""What makes two failures one bug, and what that bug is called.

The kinds of step in a log say how we got there, not what is wrong. So they are the last resort.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple, get_args

from harness.model.signature import MISMATCHED_TYPES
from harness.triage.case import Case
from harness.triage.kinds import are_one_bug, telling_kinds

#: From what says most about the cause to what says least:
#: place     the assertion, or the innermost function of the target's own code
#: offset    where a stripped program died, which holds for one build
#: message   a refusal, or a validator's complaint
#: culprit   the first instruction whose value is wrong
#: pass      the target's pass at fault, with the culprit if that is only a victim of its surroundings
#: original  the shader that fails unchanged
#: kinds     the kinds of step that the shrunk log needs
#: symptom   only how it fails
#: hint      what a case looks like before it is reduced, which other bugs may look like too
#: unshrunk  how a case fails that triage did not finish; the next one that it does finish takes its place
Basis = Literal[
    "place", "offset", "message", "culprit", "pass", "original", "kinds", "symptom", "hint", "unshrunk"
]
STRONGEST_FIRST: tuple[Basis, ...] = get_args(Basis)
#: A log that was not shrunk to the end, and has more kinds than this, says nothing by them.
_MOST_KINDS = 4


class Fingerprint(NamedTuple):
    basis: Basis
    value: str

    def matches(self, other: "Fingerprint") -> bool:
        if self.basis == other.basis == "kinds":
            return are_one_bug(set(self.value.split()), set(other.value.split()))
        return self == other


def fingerprints_of(case: Case) -> list[Fingerprint]:
    """The strongest first. They get better as triage goes on."""
    signature, culprit = case.failure.signature, case.culprit
    if signature.place:
        return [Fingerprint("place", signature.place)]
    if case.failure.kind in ("rejected", "invalid_output") and signature.message != MISMATCHED_TYPES:
        return [Fingerprint("message", signature.message)]
    found = [Fingerprint("offset", signature.offset)] if signature.offset else []
    if culprit and culprit.stands_alone:
        found.append(Fingerprint("culprit", culprit.key))
        if not case.is_triaged:
            # With fewer passes its proof may get another key, and this one has to lead there too.
            found.append(Fingerprint("hint", culprit.key))
    elif signature.stage and (case.failure.kind != "wrong_result" or case.is_triaged):
        found.append(Fingerprint("pass", _stage_and_culprit(case)))
    is_generated = case.shader.inputs == "generated"
    if not (case.log.steps or is_generated or signature.offset):
        found.append(Fingerprint("original", case.shader_name))
    if found:
        return found
    if not case.is_triaged:
        return _hints(case)
    if kinds := _kinds(case):
        return [Fingerprint("kinds", " ".join(kinds))]
    return [Fingerprint("culprit", culprit.key) if culprit else Fingerprint("symptom", str(signature))]


def _hints(case: Case) -> list[Fingerprint]:
    if "judge" in case.stages_done and not case.failure.signature.stage and (kinds := " ".join(_kinds(case))):
        return [Fingerprint("kinds", kinds), Fingerprint("hint", kinds)]
    if case.suspected_kinds:
        return [Fingerprint("hint", " ".join(case.suspected_kinds))]
    hint = _stage_and_culprit(case)
    if not hint and not case.log.steps:
        hint = str(case.failure.signature)
    return [Fingerprint("hint", hint)] if hint else []


def hints_to_keep(case: Case, earlier: Iterable[Case]) -> tuple[Fingerprint, ...]:
    """What a case looked like on its way through triage, so that the next like it need not go all the way.

    Surroundings are no hint of a fault that turns out to stand alone. They would hide bugs that need them.
    """
    if case.culprit and case.culprit.stands_alone:
        earlier = (
            e for e in earlier if e.culprit and e.culprit.stands_alone and e.culprit.key != case.culprit.key
        )
    return tuple(dict.fromkeys(f for each in earlier for f in fingerprints_of(each) if f.basis == "hint"))


def _stage_and_culprit(case: Case) -> str:
    return ": ".join(filter(None, (case.failure.signature.stage, case.culprit.key if case.culprit else "")))


def _kinds(case: Case) -> tuple[str, ...]:
    kinds = telling_kinds(case)
    return kinds if case.is_minimal or len(kinds) <= _MOST_KINDS else ()


def title_of(case: Case) -> str:
    signature, culprit = case.failure.signature, case.culprit
    strongest = next(iter(fingerprints_of(case)), None)
    if culprit and (culprit.stands_alone or case.shader.inputs == "generated"):
        return f"{culprit.title}, in {signature.stage}" if signature.stage else culprit.title
    if strongest is None or (strongest.basis in ("hint", "symptom") and case.log.steps):
        return f"{signature}, not shrunk"
    if strongest.basis == "original":
        return f"{signature} on the unchanged {case.shader_name}"
    if strongest.basis == "kinds":
        return f"{signature} after {', '.join(strongest.value.split())}"
    return str(signature)
