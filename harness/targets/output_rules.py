"""What a target's own settings say that its output means."""

import dataclasses
import re
from dataclasses import dataclass

from harness.model.result import Result
from harness.model.signature import ABORTS

#: A driver may catch one, and go on or give an error code.
_PANIC = r"^thread '.*'(?: \(\d+\))? panicked at "


@dataclass(frozen=True)
class OutputRules:
    """Each is a regular expression that is searched for in the output, where ^ and $ match at each line."""

    #: A failure, whatever the exit status. Like a failed assertion, it counts as a crash.
    fail_on: str = ""
    #: A refusal that is no bug.
    unsupported: str = ""
    #: What tells failures apart: its groups if it has any, or else the line.
    signature: str = ""

    def failing_in(self, output: str) -> list[str]:
        """The expressions that make a failure of this output, whatever the exit status."""
        return [pattern for pattern in (self.fail_on, _PANIC) if _search(pattern, output)]

    def applied(self, result: Result) -> Result:
        if result.status == "unsupported" or result.checker:
            return result
        if result.status in ("ok", "error") and _search(_PANIC, result.output):
            result = dataclasses.replace(result, status="crash", message="a panic", doubt="")
        if failed := _search(self.fail_on, result.output):
            statement = _statement(failed)
            result = dataclasses.replace(result, status="crash", message=_line(failed), signature=statement)
        elif _may_be_refusal(result) and (refused := _search(self.unsupported, result.output)):
            return dataclasses.replace(result, status="unsupported", message=_line(refused))
        if result.status not in ("ok", "hang") and (named := _search(self.signature, result.output)):
            groups = [group.strip() for group in named.groups() if group]
            return dataclasses.replace(result, signature=": ".join(groups) or _line(named))
        return result


def _may_be_refusal(result: Result) -> bool:
    """Some compilers say no by aborting. A stray access is a bug whatever was printed before it."""
    is_abort = result.message in ABORTS or result.message.startswith("exit status")
    return result.status == "error" or (result.status == "crash" and is_abort)


def _search(pattern: str, output: str) -> re.Match[str] | None:
    return re.search(pattern, output, re.M) if pattern else None


def _lines_from(found: re.Match[str]) -> list[str]:
    return found.string[found.string.rfind("\n", 0, found.start()) + 1 :].splitlines() or [""]


def _line(found: re.Match[str]) -> str:
    return _lines_from(found)[0].strip()


def _statement(found: re.Match[str]) -> str:
    """A line that ends in a colon is a heading. Mesa's are followed by a place, and then the complaint."""
    first, *rest = (line.strip() for line in _lines_from(found))
    if not first.endswith(":"):
        return first
    complaint = next((line for line in rest if line and not line.startswith("In file ")), "")
    return f"{first} {complaint.partition(': ')[0]}".strip()
