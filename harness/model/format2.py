"""Brings what version 0.2.0 stored up to the current format."""

import dataclasses
import re
from typing import Any

from harness.model import outputs
from harness.model.result import Result, Status

Fields = dict[str, Any]
_SOURCES = {"results": "baseline", "expectations": "script"}
_STATUSES: dict[str, Status] = {"crash": "crash", "rejected": "error", "invalid_output": "invalid_output"}
#: The grades of a rank, which was once: proven, confirmed, unconfirmed, unshrunk and flaky.
_GRADES = (0, 0, 1, 3, 2)


def upgraded(fields: Fields) -> Fields:
    """Of a case or a hunt's state. Shaders and qualifications have not changed."""
    if "log_bytes" in fields:
        return _case(fields)
    for finding in fields["findings"].values() if "lanes" in fields else ():
        grade, steps = finding["known"]["rank"]
        finding["known"]["rank"] = _GRADES[grade], steps
        finding["summary"]["step"] = finding["summary"]["target"]
    return fields


def _case(old: Fields) -> Fields:
    """One that waited for triage starts it afresh, from as far as it was shrunk. That also hides its keys."""
    qualification, inputs = old["qualification"], old["shader"].get("inputs", "given")
    has_answers = inputs != "given" and qualification["grade"] == "expectations"
    setup = {"kind": old.get("target_kind", "vulkan"), "runs_shaders": old.get("target_runs", True)}
    setup |= {"version": "", "build": ""}
    if setup["kind"] == "spirv-cross":
        setup["way"], old["options"] = next(iter(old["options"]), "glsl"), []
    new: Fields = {
        name: old[name] for name in ("target", "shader_name", "shader", "log_bytes", "options")
    } | {
        "setup": setup | _kept(old, "version", "build"),
        "oracle": {
            "source": "interpreter" if has_answers else _SOURCES.get(qualification["grade"], "none"),
            "baseline": qualification.get("baseline"),
            "is_qualified": inputs != "generated" and qualification["grade"] != "failed",
        },
        "seconds": min(120, 3 + 20 * (qualification["compile_seconds"] + qualification["run_seconds"])),
        "failure": _failure(old["failure"]) | {"actual": old.get("actual")},
    }
    if "reduce" not in old.get("stages_done", ()):
        return new
    reduced = {"spirv": old.get("reduced"), "title": (old.get("culprit") or {}).get("title", "")}
    reduced |= {"from_variant": old.get("translated"), "translated": old.get("reduced_translated")}
    return new | {
        "setup": new["setup"] | _kept(old, "commands", "env", "config"),
        "is_attributed": True,
        "shrunk": {"runs": old.get("runs", 0), "is_minimal": old.get("is_minimal", False)},
        "verdict": old.get("verdict"),
        "reduced": reduced | _kept(old, "test", "shown_by"),
        "judgement": _kept(old, "status", "reason", "second_opinions"),
    }


def _kept(fields: Fields, *names: str) -> Fields:
    return {name: fields[name] for name in names if name in fields}


def _failure(old: Fields) -> Fields:
    """Its output is read again, for the place and the last words that its signature left out."""
    if old["kind"] not in _STATUSES:
        return old
    before, output = old["signature"], old["output"]
    # The debugger's frames follow what the target printed. A sanitizer indents its own.
    printed = re.split("^#0 ", output, maxsplit=1, flags=re.M)[0]
    found = outputs.signature(Result(_STATUSES[old["kind"]], old["message"], printed))
    found = found.with_frames(outputs.own_frames(output[len(printed) :]))
    words = before["assertion"] or before["message"]
    if old["kind"] != "invalid_output" and words not in ("", found.assertion, found.message):
        return old  # The target's own settings picked them.
    return old | {"signature": dataclasses.asdict(dataclasses.replace(found, stage=before["stage"]))}
