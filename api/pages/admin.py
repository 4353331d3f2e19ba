from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from api.dependencies import ADMIN, Cursor, Db, Id, SignedForm
from api.pages.forms import REFUSALS, filled, refusal
from api.rendering import render, see
from api.schemas import TokenIn, WebhookIn
from store import access, webhooks

router = APIRouter(dependencies=ADMIN)


def _page(
    request: Request, db: Session, cursor: str | None = None, status: int = 200, **more: Any
) -> Response:
    values = {"page": access.page(db, 50, cursor), "roles": access.ROLES, "secret": None}
    return render(
        request,
        "admin.html",
        status,
        webhook=webhooks.get(db),
        deliveries=webhooks.latest(db),
        **values | more,
    )


@router.get("/admin")
def admin_page(request: Request, db: Db, cursor: Cursor = None) -> Response:
    return _page(request, db, cursor)


@router.post("/admin/tokens")
def create_token(request: Request, form: SignedForm, db: Db) -> Response:
    try:
        wanted = TokenIn.model_validate(filled(form, "name", "role"))
    except REFUSALS as error:
        return _page(request, db, status=422, **refusal(db, error, form))
    return _page(
        request, db, secret=(f"The token {wanted.name}", access.create(db, wanted.name, wanted.role)[1])
    )


@router.post("/admin/tokens/{id}/revoke")
def revoke_token(id: Id, form: SignedForm, db: Db) -> Response:
    access.revoke(db, id)
    return see("/admin")


@router.post("/admin/webhook")
def set_webhook(request: Request, form: SignedForm, db: Db) -> Response:
    try:
        wanted = WebhookIn.model_validate(filled(form, "url"))
    except REFUSALS as error:
        return _page(request, db, status=422, **refusal(db, error, form))
    return _page(request, db, secret=("The webhook's secret", webhooks.put(db, wanted.url, None).secret))


@router.post("/admin/webhook/delete")
def delete_webhook(form: SignedForm, db: Db) -> Response:
    webhooks.remove(db)
    return see("/admin")
