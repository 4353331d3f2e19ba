"""Brings what version 0.1.0 stored up to format 2. It kept in prose what now has fields."""

import dataclasses
import re
from typing import Any

from harness.model.signature import Frame, Signature

Fields = dict[str, Any]
_SIGNAL = re.compile(r"(SIG[A-Z]+|signal \d+|exit status \d+|\w+Sanitizer [\w-]+|.*DEVICE_LOST)(?: in (.*))?")


def upgraded(fields: Fields) -> Fields:
    """Of a shader, a qualification, a case that waits for triage, or a bundle's reproducer."""
    if "codes" in fields:
        return _shader(fields)
    if "log_bytes" in fields:
        return _case(fields)
    if "case" in fields:
        return _reproducer(fields)
    return _qualification(fields)


def _shader(fields: Fields) -> Fields:
    return fields | {"inputs": "made_up", "mode": "compile"} if fields.get("made_up") else fields


def _qualification(fields: Fields) -> Fields:
    return fields | {"grade": fields["verdict"], "baseline": fields.get("reference")}


def _case(fields: Fields) -> Fields:
    failure = fields["failure"]
    signature = _signature(failure["kind"], failure["signature"])
    signature = dataclasses.replace(signature, stage=fields.get("guilty_pass", ""))
    return fields | {
        "shader": _shader(fields["shader"]),
        "qualification": _qualification(fields["qualification"]),
        "failure": failure | {"signature": dataclasses.asdict(signature)},
    }


def _reproducer(fields: Fields) -> Fields:
    test = fields.get("test")
    later = {"verdict": fields.get("ruling"), "test": test and _shader(test), "stages_done": ["reduce"]}
    return _case(fields["case"]) | fields | later


def _signature(kind: str, text: str) -> Signature:
    if kind != "crash":
        return Signature(message=text)
    found = _SIGNAL.fullmatch(text)
    if found is None:
        return Signature(assertion=text)
    signature, where = Signature(signal=found[1]), found[2]
    if not where:
        return signature
    if where == "generated code":
        return signature.with_frames([Frame()])
    return signature.with_frames(
        [Frame(offset=name) if "+0x" in name else Frame(name) for name in where.split(" < ")]
    )
