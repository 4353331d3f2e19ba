import re

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import PlainTextResponse

from api.dependencies import Db, Form, SignedForm
from api.rendering import COOKIE, csrf_token, render, see
from store import access, overview

router = APIRouter()


def _own_page(wanted: object) -> str:
    """Never another site."""
    return wanted if isinstance(wanted, str) and re.fullmatch(r"/(?![/\\])[!-~]*", wanted) else "/"


@router.get("/sign-in")
def sign_in_page(request: Request, next: str = "/") -> Response:
    return render(request, "sign_in.html", next=_own_page(next))


@router.post("/sign-in")
def sign_in(request: Request, form: Form, db: Db) -> Response:
    if request.headers.get("sec-fetch-site", "same-origin") not in ("same-origin", "none"):
        raise HTTPException(403, "another site cannot sign you in")
    wanted, token = _own_page(form.get("next")), access.by_secret(db, str(form.get("token", "")).strip())
    if token is None:
        request.state.count_refusal()
        return render(request, "sign_in.html", 401, next=wanted, error="That token is wrong or revoked.")
    response = see(request, wanted)
    overview.mark_seen(db, token.id)
    is_secure = request.url.scheme == "https" or request.app.state.settings.public_url.startswith("https:")
    life = int(access.SIGN_IN_LIFE.total_seconds())
    response.set_cookie(
        COOKIE, access.sign_in(db, token), life, httponly=True, samesite="lax", secure=is_secure
    )
    return response


@router.get("/csrf")
def current_csrf(request: Request) -> Response:
    """A page asks before it sends a form, so that the end of a sign-in loses nothing that was typed."""
    return PlainTextResponse(csrf_token(request))


@router.post("/sign-out")
def sign_out(request: Request, form: SignedForm, db: Db) -> Response:
    access.sign_out(db, request.cookies[COOKIE])
    response = see(request, "/sign-in")
    response.delete_cookie(COOKIE)
    return response
