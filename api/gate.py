"""What every request passes before its body is read: the rate, the caller, and the size."""

import functools
import logging
import math
import threading
import time
from urllib.parse import quote

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from sqlalchemy.exc import SQLAlchemyError
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from api import problems
from api.rendering import COOKIE
from api.transactions import Transactions
from harness.model import limits
from store import access
from store.models import Token

log = logging.getLogger(__name__)

_OPEN = ("/healthz", "/docs", "/openapi.json", "/sign-in")
_UPLOADS = ("/api/v1/corpora", "/corpora")
_REFUSALS_PER_MINUTE = 300
_MOST_CALLERS = 10_000
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' data:; connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class Buckets:
    """Each caller may make a minute's requests at once, and then has to keep to the rate."""

    def __init__(self, per_minute: int) -> None:
        self._size, self._lock = per_minute, threading.Lock()
        self._levels: dict[object, tuple[float, float]] = {}

    def take(self, caller: object) -> None:
        now = time.monotonic()
        with self._lock:
            level, then = self._levels.pop(caller, (self._size, now))
            level = min(self._size, level + (now - then) * self._size / 60)
            self._levels[caller] = (level - (level >= 1), now)
            if len(self._levels) > _MOST_CALLERS:
                del self._levels[next(iter(self._levels))]
        if level < 1:
            wait = math.ceil((1 - level) * 60 / self._size)
            raise HTTPException(
                429, f"the limit is {self._size} requests a minute", {"Retry-After": str(wait)}
            )


class Gate:
    def __init__(self, app: ASGIApp, transactions: Transactions, per_minute: int) -> None:
        self._app, self._transactions = app, transactions
        self._known, self._strangers = Buckets(per_minute), Buckets(min(per_minute, _REFUSALS_PER_MINUTE))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request, start = Request(scope), time.monotonic()
        path = scope["path"]

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_HEADERS)
                headers.setdefault("Cache-Control", "no-cache" if path.startswith("/static/") else "no-store")
                if request.method != "GET" or message["status"] >= 500:
                    fields = {"method": request.method, "path": path, "status": message["status"]}
                    log.info("request", extra=fields | {"seconds": round(time.monotonic() - start, 3)})
            await send(message)

        app = self._app
        try:
            if not await self._admit(request, path):
                app = RedirectResponse(f"/sign-in?next={quote(_page_of(request, path))}", 303)
            receive = _limited(request, receive, limits.UPLOAD_BYTES if path in _UPLOADS else limits.MIB)
        except (HTTPException, SQLAlchemyError) as error:
            app = problems.of_error(request, error)
        await app(scope, receive, send_guarded)

    async def _admit(self, request: Request, path: str) -> bool:
        """False sends a browser to sign in. REST takes only a bearer token, and pages only the cookie.

        Only refusals count against an address, so strangers who share it keep nobody from signing in.
        """
        request.state.token = None
        address = request.client and request.client.host
        request.state.count_refusal = functools.partial(self._strangers.take, address)
        if path.startswith("/static/") or (path in _OPEN and request.method == "GET"):
            return True
        is_rest = path.startswith("/api/") or path == "/metrics"
        scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
        if is_rest:
            secret = bearer.strip() if scheme.lower() == "bearer" else ""
        else:
            secret = request.cookies.get(COOKIE, "")
        token = request.state.token = await self._find(secret, is_rest) if secret else None
        if token:
            self._known.take(token.id)
            return True
        if is_rest:
            request.state.count_refusal()
            detail = (
                "the token is wrong or revoked" if secret else "send a token: Authorization: Bearer TOKEN"
            )
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})
        return path in _OPEN

    async def _find(self, secret: str, is_rest: bool) -> Token | None:
        async with self._transactions.begin() as session:
            return await run_in_threadpool(access.by_secret if is_rest else access.by_cookie, session, secret)


def _page_of(request: Request, path: str) -> str:
    """Where to go after signing in: the page that was asked for, or the one that a form was sent from."""
    if request.method == "GET":
        return f"{quote(path)}?{request.url.query}".rstrip("?")
    return "/" + "".join(request.headers.get("referer", "").split("/", 3)[3:])


def _limited(request: Request, receive: Receive, limit: int) -> Receive:
    """A body that does not say its size is counted as it comes."""
    too_large = HTTPException(413, f"the request is over the limit of {limit // limits.MIB} MiB")
    stated, received = request.headers.get("content-length", "0"), 0
    if not stated.isdecimal() or len(stated) > 18 or int(stated) > limit:
        raise too_large

    async def receive_counted() -> Message:
        nonlocal received
        message = await receive()
        received += len(message.get("body", b""))
        if received > limit:
            raise too_large
        return message

    return receive_counted
