"""What each file of a corpus is good for, as `inspect`, a hunt's report and the service all say it."""

from dataclasses import dataclass
from typing import Literal

from harness.oracle.qualification import Qualification, why_only_compiled
from harness.readers.entries import PART_OF, Entry


@dataclass(frozen=True)
class Account:
    name: str
    status: Literal["results", "crashes", "refused", "ignored"]
    reason: str

    @property
    def is_unused(self) -> bool:
        return self.status in ("refused", "ignored") and not self.reason.startswith(PART_OF)


def account_of(entry: Entry, found: Qualification | None = None, target: str = "") -> Account:
    """With no qualification, by what the file itself shows."""
    shader = entry.shader
    if shader is None:
        return Account(entry.name, "refused" if entry.refusal else "ignored", entry.refusal or entry.remark)
    if not shader.subjects:
        return Account(entry.name, "refused", "it has no shader of its own to fuzz")
    if found:
        is_compared = found.grade in ("results", "expectations")
        reason = f"on {target}: {found.reason}" if found.reason else ""
    else:
        is_compared = shader.mode == "run" and not shader.cannot_run
        reason = "" if is_compared else shader.cannot_run or why_only_compiled(shader)
    remarks = [reason, *shader.notes]
    if is_compared and shader.made_up:
        remarks.append(f"on inputs that we made up: {shader.made_up}")
    if shader.inputs == "made_up" and (
        others := [name for name in shader.subjects if name != shader.subject]
    ):
        remarks.append(f"linked with its {' and '.join(others).replace('_', ' ')} shader")
    return Account(entry.name, "results" if is_compared else "crashes", "; ".join(filter(None, remarks)))
