"""Pages from templates. Everything is escaped, and no template marks users' text as safe."""

import hashlib
import secrets
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import jinja2
from fastapi import Request
from fastapi.responses import HTMLResponse, RedirectResponse
from starlette.datastructures import FormData

from fuzzcore import Settings
from fuzzcore.version import VERSION
from harness.trials.survey import summary_of
from store.access import ROLES

COOKIE = "shadefuzz"
_UNITS = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))


def duration(seconds: float) -> str:
    """In its two largest units."""
    parts: list[str] = []
    left = round(seconds)
    for name, size in _UNITS:
        if left >= size or parts:
            parts.append(f"{left // size} {name}" if left >= size else "")
            left %= size
    return " ".join(filter(None, parts[:2])) or "0 s"


def relative(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    amount = " ".join(duration(abs(seconds)).split()[: 2 if abs(seconds) < 3600 else 4])
    return "just now" if -1 < seconds < 10 else f"{amount} ago" if seconds > 0 else f"in {amount}"


def _rate(per_second: float) -> str:
    return f"{per_second:.2g}" if per_second < 1 else f"{per_second:,.1f}"


_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters |= {"duration": duration, "relative": relative, "rate": _rate, "number": "{:,}".format}
_TEMPLATES.globals["defaults"] = Settings()
_TEMPLATES.filters["summary"] = summary_of
_TEMPLATES.filters["words"] = lambda name: name.replace("_", " ")


def csrf_token(request: Request) -> str:
    """Only a page that was sent with this browser's cookie can have it."""
    return hashlib.sha256(b"form " + request.cookies.get(COOKIE, "").encode(errors="replace")).hexdigest()


def render(request: Request, template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    token = getattr(request.state, "token", None)
    rank = ROLES.index(token.role) if token else -1
    common = {"request": request, "token": token, "csrf": csrf_token(request), "version": VERSION}
    common |= {
        "may_submit": rank >= 1,
        "is_admin": rank >= 2,
        "error": "",
        "given": FormData(),
        "is_stale": False,
        "once": secrets.token_hex(16),
    }
    return HTMLResponse(_TEMPLATES.get_template(template).render(common | values), status)


def see(request: Request, path: str) -> RedirectResponse:
    """The answer to a form that has done its work."""
    if submission := getattr(request.state, "submission", None):
        submission.location = path
    return RedirectResponse(path, 303)
