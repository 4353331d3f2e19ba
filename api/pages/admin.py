import functools
from typing import Any, get_args

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from api import queries
from api.dependencies import ADMIN, Admin, Db, Id, SignedForm
from api.pages.forms import attempt, filled
from api.rendering import render, see
from api.schemas import DeliveryState, Name, TokenIn, TrackerIn, WebhookIn
from store import access, fleet, trackers, webhooks

router = APIRouter(dependencies=ADMIN)


def _page(
    request: Request, db: Session, cursor: str | None = None, status: int = 200, **more: Any
) -> Response:
    return render(
        request,
        "admin.html",
        status,
        page=access.page(db, 50, cursor),
        roles=access.ROLES,
        webhook=webhooks.get(db),
        link_warning=webhooks.link_warning(request.app.state.settings.public_url),
        failing=len(webhooks.failing(db)),
        trackers=trackers.every(db),
        targets=fleet.target_names(db),
        **{"secret": None} | more,
    )


def _with_secret(request: Request, db: Session, whose: str, secret: str) -> Response:
    """No secret goes into an address, so this page answers the form. A reload leads to one without it."""
    see(request, "/admin")
    return _page(request, db, secret=(whose, secret))


@router.get("/admin")
def admin_page(request: Request, db: Db, query: queries.Pages) -> Response:
    return _page(request, db, query.cursor)


@router.post("/admin/tokens")
def create_token(request: Request, admin: Admin, form: SignedForm, db: Db) -> Response:
    def act() -> Response:
        wanted = TokenIn.model_validate(filled(form, "name", "role"))
        token, secret = access.create(db, wanted.name, wanted.role, admin.name)
        return _with_secret(request, db, f"Token {token.id}, {token.name},", secret)

    return attempt(db, form, act, functools.partial(_page, request, db))


@router.post("/admin/tokens/{id}/revoke")
def revoke_token(request: Request, id: Id, form: SignedForm, db: Db) -> Response:
    access.revoke(db, id)
    return see(request, "/admin")


@router.post("/admin/webhook")
def set_webhook(request: Request, form: SignedForm, db: Db) -> Response:
    """A new address keeps the secret, unless a new one is asked for."""

    def act() -> Response:
        wanted, old = WebhookIn.model_validate(filled(form, "url", "format")), webhooks.get(db)
        kept = old.secret if old and "renew" not in form else None
        version = str(form["version"]) if "version" in form else None
        secret = webhooks.put(db, wanted.url, kept, wanted.format, version).secret
        return see(request, "/admin") if kept else _with_secret(request, db, "The webhook's secret", secret)

    return attempt(db, form, act, functools.partial(_page, request, db))


@router.post("/admin/webhook/delete")
def delete_webhook(request: Request, form: SignedForm, db: Db) -> Response:
    webhooks.remove(db)
    return see(request, "/admin")


@router.post("/admin/webhook/test")
def test_webhook(request: Request, form: SignedForm, db: Db) -> Response:
    webhooks.send_test(db)
    return see(request, "/admin/deliveries")


@router.get("/admin/deliveries")
def delivery_list(request: Request, db: Db, query: queries.Deliveries) -> Response:
    page = webhooks.page(db, 50, query.cursor, query.state)
    return render(request, "deliveries.html", page=page, query=query, states=get_args(DeliveryState))


@router.post("/admin/deliveries/{id}/resend")
def resend(request: Request, id: Id, form: SignedForm, db: Db) -> Response:
    webhooks.resend(db, id)
    return see(request, "/admin/deliveries")


@router.post("/admin/trackers")
def set_tracker(request: Request, form: SignedForm, db: Db) -> Response:
    def act() -> Response:
        wanted = TrackerIn.model_validate(filled(form, "kind") | {"url": form.get("project")})
        trackers.put(db, str(form.get("target") or "none"), wanted.kind, wanted.url)
        return see(request, "/admin")

    return attempt(db, form, act, functools.partial(_page, request, db))


@router.post("/admin/trackers/{name}/delete")
def delete_tracker(request: Request, name: Name, form: SignedForm, db: Db) -> Response:
    trackers.remove(db, name)
    return see(request, "/admin")
