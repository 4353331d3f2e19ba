from typing import Any

from fastapi import APIRouter

from api import queries
from api.dependencies import ADMIN, Admin, Db, Id, PublicUrl
from api.schemas import (
    DeliveryOut,
    Items,
    Name,
    NewToken,
    NewWebhook,
    TokenIn,
    TokenOut,
    TrackerIn,
    TrackerOut,
    WebhookIn,
    WebhookOut,
)
from store import access, paging, trackers, webhooks
from store.errors import NotFoundError

router = APIRouter(tags=["admin"], dependencies=ADMIN)


@router.post("/tokens", status_code=201)
def create_token(body: TokenIn, admin: Admin, db: Db) -> NewToken:
    token, secret = access.create(db, body.name, body.role, admin.name)
    return NewToken.model_validate(token).model_copy(update={"token": secret})


@router.get("/tokens", response_model=Items[TokenOut])
def list_tokens(db: Db, query: queries.Pages) -> Any:
    return access.page(db, query.limit, query.cursor)


@router.delete("/tokens/{id}", status_code=204)
def revoke_token(id: Id, db: Db) -> None:
    access.revoke(db, id)


@router.put("/webhook")
def set_webhook(body: WebhookIn, public_url: PublicUrl, db: Db) -> NewWebhook:
    webhook = NewWebhook.model_validate(webhooks.put(db, body.url, body.secret, body.format))
    return webhook.model_copy(update={"warning": webhooks.link_warning(public_url)})


@router.get("/webhook")
def get_webhook(public_url: PublicUrl, db: Db) -> WebhookOut:
    if webhook := webhooks.get(db):
        return WebhookOut.model_validate(webhook).model_copy(
            update={"warning": webhooks.link_warning(public_url)}
        )
    raise NotFoundError(webhooks.NOT_SET)


@router.delete("/webhook", status_code=204)
def delete_webhook(db: Db) -> None:
    webhooks.remove(db)


@router.post("/webhook/test", status_code=201, response_model=DeliveryOut)
def test_webhook(db: Db) -> Any:
    return webhooks.send_test(db)


@router.get("/webhook/deliveries", response_model=Items[DeliveryOut])
def list_deliveries(db: Db, query: queries.Deliveries) -> Any:
    return webhooks.page(db, query.limit, query.cursor, query.state)


@router.post("/webhook/deliveries/{id}/resend", response_model=DeliveryOut)
def resend_delivery(id: Id, db: Db) -> Any:
    return webhooks.resend(db, id)


@router.get("/trackers", response_model=Items[TrackerOut])
def list_trackers(db: Db, query: queries.Pages) -> Any:
    return paging.of_list(trackers.every(db), query.limit, query.cursor)


@router.put("/trackers/{target}", response_model=TrackerOut)
def set_tracker(target: Name, body: TrackerIn, db: Db) -> Any:
    """That target's findings then have a `new_issue_url`."""
    return trackers.put(db, target, body.kind, body.url)


@router.delete("/trackers/{target}", status_code=204)
def delete_tracker(target: Name, db: Db) -> None:
    trackers.remove(db, target)
